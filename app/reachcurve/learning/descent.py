"""SciPy's L-BFGS, stopped when steps no longer matter statistically."""

from collections import deque
from collections.abc import Callable, Iterable

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from reachcurve.arrays import FloatArray
from reachcurve.model.report import Convergence

Loss = Callable[[FloatArray], tuple[float, FloatArray]]

_PATIENCE = 10
_PROBE = 0.01  # standard deviations
_STUCK = 0.1  # nats that one step in a random direction could still gain
_NO_NUMBER = 1e300  # for the gap, as JSON has no infinity


def descend(
    loss: Loss,
    start: FloatArray,
    scale: FloatArray,
    max_iterations: int,
    first_within: tuple[float, float] | None = None,
    tolerance: float = 1e-4,
) -> tuple[FloatArray, Convergence]:
    """Minimise a negative log-posterior, until ten steps gain less than `tolerance` nats a parameter.

    `scale` is about each parameter's standard deviation: steps in those units are what makes L-BFGS quick here.
    `first_within` bounds the first parameter. Whether the end is a minimum is checked by values of the loss alone.
    """

    def scaled(steps: FloatArray) -> tuple[float, FloatArray]:
        value, gradient = loss(start + scale * steps)
        return value, scale * gradient

    origin, bounds = np.zeros(len(start)), None
    recent = deque([scaled(origin)[0]], maxlen=_PATIENCE + 1)

    def gain() -> float:
        return float(recent[0] - recent[-1]) / len(start)

    def watch(intermediate_result: OptimizeResult) -> None:
        recent.append(float(intermediate_result.fun))
        if len(recent) > _PATIENCE and gain() < tolerance:
            raise StopIteration

    directions = _PROBE * np.random.default_rng(0).normal(size=(2, len(start)))
    if first_within:
        lowest, highest = np.full(len(start), -np.inf), np.full(len(start), np.inf)
        lowest[0], highest[0] = (np.array(first_within) - start[0]) / scale[0]
        bounds, directions[:, 0] = Bounds(lowest, highest), 0
    options = {"maxiter": max_iterations, "ftol": 1e-13, "gtol": 1e-4}
    found = minimize(scaled, origin, jac=True, method="L-BFGS-B", bounds=bounds, callback=watch, options=options)  # type: ignore[call-overload]

    here, gradient = scaled(found.x)
    behind, ahead = (np.array([scaled(found.x + step)[0] for step in way * directions]) for way in (-1, 1))
    if not np.isfinite([here, gradient.sum(), *behind, *ahead]).all():
        return start, Convergence(False, _NO_NUMBER, tolerance, found.nit)
    left = float(((ahead - behind) ** 2 / 8 / np.maximum(ahead + behind - 2 * here, _PROBE**2)).mean())  # Newton's gain
    stuck = left > _STUCK + tolerance * len(start)
    finished = found.nit < max_iterations or bool(found.success)
    gap = left if stuck else min(gain(), tolerance) if finished else gain()
    return start + scale * found.x, Convergence(finished and not stuck, gap, tolerance, found.nit)


def worst(found: Iterable[Convergence]) -> Convergence:
    return max(found, key=lambda convergence: (not convergence.converged, convergence.iterations))
