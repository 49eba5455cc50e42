"""Projected quasi-Newton on {w >= 0, sum(w) <= cap}, started by multiplicative (EM) steps.

The projection is of the two-metric kind: weights about to hit zero follow their scaled gradient, the others follow
L-BFGS within the cap, and the line search runs along the projected path.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray

_MEMORY = 8
_RESCALE_EVERY = 10
_ARMIJO = 1e-4
_MAX_HALVINGS = 30


class Objective(Protocol):
    """cost . w - sum over events of log(a non-negative linear form in w)."""

    cost: FloatArray
    n_events: float

    def value_and_gradient(self, weights: FloatArray) -> tuple[float, FloatArray]: ...

    def curvature(self, weights: FloatArray) -> FloatArray: ...


@dataclass(frozen=True)
class Solution:
    weights: FloatArray
    converged: bool
    gap: float  # per event: the objective is at most this far above its minimum
    iterations: int


def multiplicative_step(objective: Objective, weights: FloatArray, cap: float) -> FloatArray:
    """EM: every feature gets the events that it explains, divided by its cost plus the cap's price."""
    _, gradient = objective.value_and_gradient(weights)
    explained = weights * np.maximum(objective.cost - gradient, 0)
    cost = objective.cost
    while (total := (weights := explained / cost).sum()) > cap * (1 + 1e-9):
        cost = cost + (total / cap - 1) * total / (weights / cost).sum()  # a Newton step on 1 / total
    return weights


def minimise(
    objective: Objective,
    start: FloatArray,
    cap: float,
    *,
    tolerance: float,
    max_iterations: int,
    on_step: Callable[[], None],
) -> Solution:
    weights = project(start, np.maximum(start, 1e-12), cap)
    value, gradient = objective.value_and_gradient(weights)
    history: deque[tuple[FloatArray, FloatArray]] = deque(maxlen=_MEMORY)
    iteration = 0
    while (gap := optimality_gap(objective, weights, gradient, cap)) > tolerance and iteration < max_iterations:
        on_step()
        if iteration % _RESCALE_EVERY == 0 or not history:
            scale = _inverse_curvature(objective, weights)
        direction = _direction(weights, gradient, scale, cap, history)
        found = _search(objective, weights, value, gradient, direction, scale, cap)
        iteration += 1
        if found is not None:
            history.append((found[0] - weights, found[2] - gradient))
            weights, value, gradient = found
        elif history:
            history.clear()  # without it the direction is the scaled gradient, which always descends
        else:
            break
    return Solution(weights, converged=gap <= tolerance, gap=gap, iterations=iteration)


def project(point: FloatArray, scale: FloatArray, cap: float) -> FloatArray:
    """The feasible point nearest in sum((w - point)^2 / scale): max(point - price * scale, 0)."""
    return np.maximum(point - _price(point, scale, cap) * scale, 0)


def optimality_gap(objective: Objective, weights: FloatArray, gradient: FloatArray, cap: float) -> float:
    """A proven bound on (objective - minimum) / n_events.

    The objective lies above its tangent, and a minimiser never expects more events than were seen
    (cost . w <= n_events). Any price on the cap bounds the tangent's fall over those two constraints.
    """
    slope = float(gradient @ weights)

    def bound(price: float) -> float:
        steepest = float(np.max(-(gradient + price) / objective.cost, initial=0.0))
        return slope + (price * cap if price else 0.0) + objective.n_events * steepest

    prices = [0.0] if np.isinf(cap) else [0.0, max(-slope / cap, 0.0), float(np.max(-gradient, initial=0.0))]
    return max(min(map(bound, prices)), 0.0) / max(objective.n_events, 1.0)


def _price(point: FloatArray, scale: FloatArray, cap: float) -> float:
    """The least price >= 0 with sum(max(point - price * scale, 0)) <= cap, by Newton steps from below."""
    price = 0.0
    while True:
        positive = point > price * scale
        point, scale = point[positive], scale[positive]
        total = point.sum()
        if total <= cap or (higher := float((total - cap) / scale.sum())) <= price:
            return price
        price = higher


def _inverse_curvature(objective: Objective, weights: FloatArray) -> FloatArray:
    # The floor keeps steps finite for features that explain nothing, where the objective is linear.
    floor = 1e-3 * objective.cost / max(float(weights.max(initial=0.0)), 1e-12)
    return 1 / np.maximum(objective.curvature(weights), floor)


def _direction(
    weights: FloatArray,
    gradient: FloatArray,
    scale: FloatArray,
    cap: float,
    history: deque[tuple[FloatArray, FloatArray]],
) -> FloatArray:
    if not history:
        return -scale * gradient
    step, change = history[-1]
    length = float(step @ change) / max(float(change @ (scale * change)), 1e-300)
    target = project(weights - max(length, 1e-12) * scale * gradient, scale, cap)
    free = target > 0
    direction = -weights
    descent, spread = _inverse_hessian_times(np.stack([-gradient[free], np.ones(free.sum())]), free, scale, history)
    excess = weights[free].sum() + descent.sum() - cap
    direction[free] = descent - (excess / spread.sum() if excess > 0 else 0.0) * spread
    return direction


def _inverse_hessian_times(
    vectors: FloatArray, free: BoolArray, scale: FloatArray, history: deque[tuple[FloatArray, FloatArray]]
) -> FloatArray:
    """The L-BFGS two-loop recursion on the free weights, for each row of `vectors`."""
    index = np.flatnonzero(free)
    scale = scale[index]
    pairs = [(step[index], change[index]) for step, change in history]
    usable = [(step, change, product) for step, change in pairs if (product := float(step @ change)) > 1e-14]
    shares = []
    for step, change, product in reversed(usable):
        shares.append(vectors @ step / product)
        vectors -= shares[-1][:, None] * change
    if usable:
        _, change, product = usable[-1]
        scale = scale * product / (change @ (scale * change))
    vectors *= scale
    for (step, change, product), share in zip(usable, reversed(shares), strict=True):
        vectors += (share - vectors @ change / product)[:, None] * step
    return vectors


def _search(
    objective: Objective,
    weights: FloatArray,
    value: float,
    gradient: FloatArray,
    direction: FloatArray,
    scale: FloatArray,
    cap: float,
) -> tuple[FloatArray, float, FloatArray] | None:
    """Backtrack along the projected path; None if it does not descend."""
    for halvings in range(_MAX_HALVINGS):
        trial = project(weights + direction / 2**halvings, scale, cap)
        slope = float(gradient @ (trial - weights))
        if slope < 0:
            trial_value, trial_gradient = objective.value_and_gradient(trial)
            if trial_value <= value + _ARMIJO * slope:
                return trial, trial_value, trial_gradient
    return None
