"""SciPy's L-BFGS, stopped when steps no longer matter statistically."""

from collections import deque
from collections.abc import Callable, Iterable

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from reachcurve.arrays import FloatArray
from reachcurve.model.report import Convergence

Loss = Callable[[FloatArray], tuple[float, FloatArray]]

_PATIENCE = 6
_FLAT = 0.01  # the slope, in nats a standard deviation, below which no step is worth taking
_PROBE = 0.01  # standard deviations
_STUCK = 0.1  # nats that one step in a random direction could still gain
_NO_NUMBER = 1e300  # for the gap, as JSON has no infinity


def descend(loss: Loss, size: int, max_iterations: int, tolerance: float) -> tuple[FloatArray, Convergence]:
    """Minimise a negative log-posterior from 0, until a few steps gain less than `tolerance` nats a parameter.

    Parameters are in about their standard deviations. Whether the end is a minimum is checked by values alone.
    """
    recent: deque[float] = deque(maxlen=_PATIENCE + 1)

    def gain() -> float:
        return (recent[0] - recent[-1]) / size if len(recent) > 1 else 1.0

    def watch(intermediate_result: OptimizeResult) -> None:
        recent.append(float(intermediate_result.fun))
        if len(recent) > _PATIENCE and gain() < tolerance:
            raise StopIteration

    options = {"maxiter": max_iterations, "ftol": 0, "gtol": _FLAT}
    found = minimize(loss, np.zeros(size), jac=True, method="L-BFGS-B", callback=watch, options=options)  # type: ignore[call-overload]
    probes, here = _PROBE * np.random.default_rng(0).normal(size=(2, size)), found.fun
    behind, ahead = (np.array([loss(found.x + probe)[0] for probe in way * probes]) for way in (-1, 1))
    if not np.isfinite([*behind, here, *ahead, found.jac.sum()]).all():
        return np.zeros(size), Convergence(False, _NO_NUMBER, tolerance, found.nit)
    left = float(((ahead - behind) ** 2 / 8 / np.maximum(ahead + behind - 2 * here, _PROBE**2)).mean())  # Newton's gain
    stuck = left > _STUCK + tolerance * size + 1e-12 * abs(here)
    finished = found.nit < max_iterations or bool(found.success)
    gap = left if stuck else min(gain(), tolerance) if finished else gain()
    return found.x, Convergence(finished and not stuck, gap, tolerance, found.nit)


def worst(found: Iterable[Convergence]) -> Convergence:
    return max(found, key=lambda convergence: (not convergence.converged, convergence.iterations))
