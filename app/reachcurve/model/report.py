"""What a fit used, tried, chose and reached."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from reachcurve.notices import Notice

CandidateName = Literal["crowd", "combinations", "people", "relays", "tcoverage"]
OverlapOrigin = Literal["ids", "population", "combinations", "assumed"]
Split = Literal["cascades", "sets", "date"]


@dataclass(frozen=True)
class DataUsed:
    cascades: int
    events: int
    events_past_horizon: int
    sources: int
    source_sets: int
    largest_set: int
    cascades_with_reached: int
    cascades_with_start: int


@dataclass(frozen=True)
class Candidate:
    """One way to model the data. `share` is its part in the model, and `note` says why it had none to win."""

    name: CandidateName
    share: float
    held_out_error: float | None
    note: str | None = None


@dataclass(frozen=True)
class Trial:
    """One bandwidth and cap in the cross-validation of `tcoverage`. A `weight_cap` of None is no cap."""

    bandwidth: float
    weight_cap: float | None
    held_out_loss: float
    explained_share: float


@dataclass(frozen=True)
class FeatureSettings:
    """The values that `tcoverage` ran with, whether given or chosen."""

    n_features: int
    bandwidth: float
    weight_cap: float | None
    total_weight: float
    explained_share: float
    trials: tuple[Trial, ...]


@dataclass(frozen=True)
class Fitted:
    overlap_from: OverlapOrigin
    audience: float  # the most that any set can reach
    candidates: tuple[Candidate, ...]
    tcoverage: FeatureSettings | None


@dataclass(frozen=True)
class Errors:
    """Mean absolute error of a set's curve against its held-out cascades, whose own noise is part of it."""

    sets: int
    error: float
    baseline_error: float  # of the sum of each source's mean curve
    relative_error: float | None  # below 1 beats the baseline


@dataclass(frozen=True)
class HeldOut(Errors):
    """Versions with the same `split_id` were scored on the same cascades."""

    split: Split
    split_id: str
    cascades: int
    combined: Errors | None  # the sets of several sources among them, or else unions of cascades with `reached`


@dataclass(frozen=True)
class Convergence:
    """Of the part that came off worst. Only `tcoverage` is convex, so only its `gap` is a proven bound."""

    converged: bool
    gap: float
    tolerance: float
    iterations: int


@dataclass(frozen=True)
class Report:
    method: str
    horizon: float
    data: DataUsed
    fitted: Fitted
    held_out: HeldOut | None
    convergence: Convergence
    warnings: tuple[Notice, ...]
    time_unit: str | None = None  # the service knows it; the learner does not need it

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Report:
        fitted, held_out = stored["fitted"], stored["held_out"]
        if features := fitted["tcoverage"]:
            features = FeatureSettings(**{**features, "trials": tuple(Trial(**trial) for trial in features["trials"])})
        candidates = tuple(Candidate(**candidate) for candidate in fitted["candidates"])
        return cls(
            stored["method"],
            stored["horizon"],
            DataUsed(**stored["data"]),
            Fitted(fitted["overlap_from"], fitted["audience"], candidates, features),
            held_out and HeldOut(**{**held_out, "combined": held_out["combined"] and Errors(**held_out["combined"])}),
            Convergence(**stored["convergence"]),
            tuple(Notice(**notice) for notice in stored["warnings"]),
            stored["time_unit"],
        )
