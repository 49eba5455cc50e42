"""SciPy's L-BFGS, stopped when steps no longer matter statistically."""

from collections import deque
from collections.abc import Callable, Iterable

from scipy.optimize import Bounds, OptimizeResult, minimize

from reachcurve.arrays import FloatArray
from reachcurve.model.report import Convergence

_PATIENCE = 10


def descend(
    loss: Callable[[FloatArray], tuple[float, FloatArray]],
    start: FloatArray,
    max_iterations: int,
    bounds: Bounds | None = None,
    tolerance: float = 1e-4,
) -> tuple[FloatArray, Convergence]:
    """Minimise a negative log-posterior. Noise alone is worth half a nat a parameter."""
    recent: deque[float] = deque(maxlen=_PATIENCE + 1)
    recent.append(loss(start)[0])

    def gain() -> float:
        return (recent[0] - recent[-1]) / len(start)

    def watch(intermediate_result: OptimizeResult) -> None:
        recent.append(float(intermediate_result.fun))
        if len(recent) > _PATIENCE and gain() < tolerance:
            raise StopIteration

    found = minimize(
        loss,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        callback=watch,
        options={"maxiter": max_iterations, "ftol": 1e-13, "gtol": 1e-4},
    )
    converged = found.nit < max_iterations or bool(found.success)
    return found.x, Convergence(converged, min(gain(), tolerance) if converged else gain(), tolerance, found.nit)


def worst(found: Iterable[Convergence]) -> Convergence:
    return max(found, key=lambda convergence: (not convergence.converged, convergence.iterations))
