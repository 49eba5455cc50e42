"""Forecasts of the last quarters, each from a fit that knew only what came before it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.learning.progress import Progress
from reachcurve.learning.timeline.fitting import Fit
from reachcurve.learning.timeline.history import History
from reachcurve.learning.timeline.rules import timeline_rules
from reachcurve.model.intervals import Z_90
from reachcurve.model.observed import poisson_deviances
from reachcurve.model.report import HeldOut
from reachcurve.model.terms import RivalName
from reachcurve.model.timeline.calendar import WEEK

_FOLDS, _AHEAD, _FEWEST_AHEAD = 3, 13 * WEEK, 3
_FEWEST_KNOWN = 8  # periods


def cuts(history: History) -> list[float]:
    """Dates that leave at least half of the periods before them."""
    starts = np.unique(np.concatenate([track.starts[track.cascades >= 0] for track in history.tracks]))
    count = len(starts)
    in_a_quarter = round(count * _AHEAD / (history.calendar.end - history.start))
    ahead = max(min(in_a_quarter, count // (2 * _FOLDS)), _FEWEST_AHEAD)
    places = count - ahead * np.arange(_FOLDS, 0, -1)
    return starts[places[places >= max(_FEWEST_KNOWN, count // 2)]].tolist()  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Trials:
    """Of the later periods, in the measure's unit."""

    starts: FloatArray
    observed: FloatArray
    expected: FloatArray
    variances: FloatArray
    rivals: dict[RivalName, FloatArray]

    @classmethod
    def of(cls, fit: Fit, end: float, worth: float, progress: Progress) -> Trials:
        """Of the periods that begin from the fit's date up to `end`."""
        fit, rows = fit.for_forecasts(progress), []
        calibration = fit.calibrations()[0]
        for region, (track, found) in enumerate(zip(fit.history.tracks, fit.expected, strict=True)):
            n = len(track.starts)
            noise = fit.noise.law(region).variance(found.cells)
            observed, expected, noise = (
                sum_by(track.period_of, each, n) for each in (track.outcomes, found.cells, noise)
            )
            variances = noise + fit.mean_variances(region, np.add.reduceat(found.jacobian, track.firsts))
            columns = np.full(n, region), track.starts, track.windows, observed, calibration * expected, variances
            rows.append(np.column_stack(columns)[(track.cascades >= 0) & (track.starts < end)])
        regions, starts, lengths, observed, expected, variances = np.vstack(rows).T
        later = starts >= fit.date
        known = fit.history.ended(starts + lengths, fit.date)
        rivals = timeline_rules(regions.astype(np.int64), starts, lengths, observed, known)
        rivals = {name: worth * each[later] for name, each in rivals.items()}
        return cls(starts[later], worth * observed[later], worth * expected[later], worth**2 * variances[later], rivals)

    @classmethod
    def joined(cls, parts: list[Trials]) -> Trials:
        rules = {name: None for part in parts for name in part.rivals}
        rivals = {
            name: np.concatenate([part.rivals.get(name, part.rivals["last_quarter"]) for part in parts])
            for name in rules
        }
        names = "starts", "observed", "expected", "variances"
        columns = {name: np.concatenate([np.zeros(0), *(getattr(part, name) for part in parts)]) for name in names}
        return cls(**columns, rivals=rivals)

    @property
    def misses(self) -> FloatArray:
        """In standard deviations, on the scale of cube roots, where a gamma law is about normal."""
        means = np.maximum(self.expected, 1e-100)
        spreads = np.sqrt(self.variances) / means + 1e-12
        scores = (np.cbrt(self.observed / means) - 1 + spreads**2 / 9) * 3 / spreads
        return np.asarray(np.abs(np.where((self.observed == 0) & (spreads > 0.6), 0, scores)))

    @property
    def held(self) -> np.ndarray:
        return self.misses <= Z_90

    @property
    def widening(self) -> float:
        """The factor on variances that would have held nine in ten, half believed, as neighbours miss together."""
        return float(np.clip(np.quantile(self.misses, 0.9) / Z_90, 1, 4)) if len(self.starts) >= _FEWEST_KNOWN else 1.0

    def deviances(self) -> tuple[FloatArray, dict[RivalName, FloatArray]]:
        theirs = {name: poisson_deviances(self.observed, each) for name, each in self.rivals.items()}
        return poisson_deviances(self.observed, self.expected), theirs

    def held_out(self) -> HeldOut | None:
        """Beside the last quarter's average."""
        if not len(self.starts):
            return None
        (ours, theirs), rival = self.deviances(), self.rivals["last_quarter"]
        total = max(float(self.observed.sum()), 1e-300)
        error, rival_error = (float(np.abs(each - self.observed).mean()) for each in (self.expected, rival))
        return HeldOut(
            sets=len(ours),
            error=error,
            baseline_error=rival_error,
            relative_error=error / rival_error if rival_error > 0 else None,
            split="date",
            split_id=hashlib.sha256(self.starts.tobytes() + self.observed.round(6).tobytes()).hexdigest()[:12],
            cascades=len(ours),
            combined=None,
            deviance=float(ours.mean()),
            predicted_over_observed=float(self.expected.sum() / total) if self.observed.any() else None,
            baseline_deviance=float(theirs["last_quarter"].mean()),
            baseline_predicted_over_observed=float(rival.sum() / total) if self.observed.any() else None,
            absolute_error=error,
            baseline_absolute_error=rival_error,
        )
