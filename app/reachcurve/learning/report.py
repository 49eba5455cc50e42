"""What a fit used, chose and reached."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from reachcurve.learning.audience import OverlapOrigin
from reachcurve.notices import Notice


@dataclass(frozen=True)
class DataUsed:
    cascades: int
    events: int
    events_past_horizon: int
    sources: int
    source_sets: int


@dataclass(frozen=True)
class Trial:
    """One candidate of the cross-validation. A `weight_cap` of None is no cap."""

    bandwidth: float
    weight_cap: float | None
    held_out_loss: float
    explained_share: float


@dataclass(frozen=True)
class Fitted:
    """The values that the fit ran with, whether given or chosen."""

    n_features: int
    bandwidth: float
    weight_cap: float | None
    total_weight: float
    population: float
    overlap_from: OverlapOrigin
    trials: tuple[Trial, ...]


@dataclass(frozen=True)
class Convergence:
    converged: bool
    gap: float
    tolerance: float
    iterations: int
    explained_share: float


@dataclass(frozen=True)
class Report:
    method: str
    horizon: float
    data: DataUsed
    fitted: Fitted
    convergence: Convergence
    warnings: tuple[Notice, ...]
    time_unit: str | None = None  # the service knows it; the learner does not need it

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Report:
        fitted = stored["fitted"]
        return cls(
            stored["method"],
            stored["horizon"],
            DataUsed(**stored["data"]),
            Fitted(**{**fitted, "trials": tuple(Trial(**trial) for trial in fitted["trials"])}),
            Convergence(**stored["convergence"]),
            tuple(Notice(**notice) for notice in stored["warnings"]),
            stored["time_unit"],
        )
