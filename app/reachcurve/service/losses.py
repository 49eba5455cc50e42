"""What an upload changes in stored cascades, and above all what it takes from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.batch import CascadeBatch
from reachcurve.figures import number
from reachcurve.formats.records import Records
from reachcurve.notices import Notice, quote
from reachcurve.schemas.cascades import Sums, as_total
from reachcurve.schemas.fields import TimeUnit
from reachcurve.time_units import SECONDS

_ROUNDING = 1 - 1e-12
_ONLY_NEW = "If this upload has only the new days, merge it instead."
_LOSSES = {  # by code: what is counted, and what to do
    "responses_fell": ("responses", _ONLY_NEW),
    "names_fell": ("responses that name their responder", "Check that this upload says who responded."),
    "values_fell": ("in value", "Check that this upload has the values, and in the same column."),
    "amounts_fell": ("in amounts", "Check that this upload has the amounts, and in the same column."),
    "context_fell": ("facts of context, region and size", "Check that this upload has their columns."),
    "days_fell": ("days of their record", _ONLY_NEW),
}


@dataclass
class _Loss:
    """Of the cascades that have less of something."""

    count: int
    cascade: str | None  # the first
    before: float = 0
    after: float = 0


class Changes:
    """Each cascade is compared with its own successor, so that gains elsewhere hide no loss."""

    def __init__(self, unit: TimeUnit) -> None:
        self._unit = SECONDS[unit]
        self._losses: dict[str, _Loss] = {}
        self._sums = np.zeros((2, 3))

    def add(self, old: Records, new: Records, was_stored: Sequence[bool]) -> None:
        """Those that were not stored before came earlier in the same upload."""
        before, after = _measures(old), _measures(new)
        before["days_fell"], after["days_fell"] = self._days(old.batch, new.batch)
        for code in _LOSSES:
            if (fell := (after[code] < _ROUNDING * before[code]) & np.array(was_stored)).any():
                loss = self._losses.setdefault(code, _Loss(0, old.ids[fell.argmax()]))
                loss.count += int(fell.sum())
                loss.before += float(before[code][fell].sum())
                loss.after += float(after[code][fell].sum())
        for sums, measures in zip(self._sums, (before, after), strict=True):
            sums += [measures[code] @ was_stored for code in ("responses_fell", "values_fell", "amounts_fell")]

    def sums(self) -> list[Sums]:
        """Before and after."""
        return [Sums(events=events, value=value, amount=amount) for events, value, amount in self._sums.tolist()]

    def losses(self) -> Iterator[Notice]:
        for code, (what, advice) in _LOSSES.items():
            if loss := self._losses.get(code):
                yield Notice(
                    code,
                    f"This takes {loss.count:,} cascade(s), such as {quote(loss.cascade)}, from {number(loss.before)} "
                    f"{what} to {number(loss.after)}. {advice}",
                    vars(loss) | {"before": as_total(loss.before), "after": as_total(loss.after)},
                )

    def _days(self, old: CascadeBatch, new: CascadeBatch) -> tuple[FloatArray, FloatArray]:
        """How many days each old one was watched, and how many of those the new one covers."""
        shift = np.nan_to_num(new.start_seconds() - old.start_seconds()) / self._unit
        watched = np.nan_to_num(_watched(old))
        kept = np.fmin(shift + _watched(new), watched) - np.maximum(shift, 0)
        return watched * self._unit / SECONDS["days"], np.maximum(kept, 0) * self._unit / SECONDS["days"]


def _watched(batch: CascadeBatch) -> FloatArray:
    """NaN where that is open."""
    last_period = np.full(len(batch), np.nan)
    counted = batch.has("counts")
    last_period[counted] = batch["events"][batch.event_offsets[1:][counted] - 1]
    return np.asarray(np.fmax(batch["window"], last_period))


def _measures(records: Records) -> dict[str, FloatArray]:
    batch = records.batch
    return {
        "responses_fell": np.array(records.responses, np.float64),
        "context_fell": np.array([len(own or ()) for own in batch["context"]])
        + batch.has("region")
        + batch.has("size"),
        "names_fell": batch.n_filled("reached").astype(np.float64),
        "values_fell": sum_by(batch.cascade_of_event, np.nan_to_num(batch["values"]), len(batch)),
        "amounts_fell": sum_by(batch.cascade_of_source, np.nan_to_num(batch["amounts"]), len(batch)),
    }
