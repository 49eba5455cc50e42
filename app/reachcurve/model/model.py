"""A trained model as callers see it: source ids and times in, a curve and its warnings out."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.errors import InvalidInput, UnknownSource
from reachcurve.model.blend import Blend
from reachcurve.model.caveats import Caveats
from reachcurve.model.history import History
from reachcurve.model.intervals import Intervals
from reachcurve.model.report import Report
from reachcurve.model.snapshot import Snapshot
from reachcurve.notices import Notice, quote, quote_some

Unknown = Literal["error", "ignore", "typical", "infer"]

_UNKNOWNS = get_args(Unknown)
_EVEN_TIMES = 51


@dataclass(frozen=True, eq=False)
class Curve:
    """`influence[i]` is the expected number of events at or before `t[i]`.

    `lower` and `upper` are a 90% interval for that expected number, not for the outcome of one campaign.
    """

    sources: tuple[str, ...]
    t: FloatArray
    influence: FloatArray
    lower: FloatArray
    upper: FloatArray
    warnings: tuple[Notice, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    source_ids: tuple[str, ...]  # sorted
    history: History
    function: Blend
    intervals: Intervals
    report: Report
    responder_ids: tuple[str, ...] = ()  # never sources, but seen to pass responses on, or not to

    def __repr__(self) -> str:
        return f"<Model {self.report.method}: {len(self.source_ids):,} sources, horizon {self.horizon:g}>"

    @property
    def horizon(self) -> float:
        return self.report.horizon

    @cached_property
    def index_of(self) -> dict[str, int]:
        return {source: index for index, source in enumerate(self.source_ids)}

    @property
    def cascades_seen(self) -> IndexArray:
        return self.history.cascades

    @property
    def solo_reach(self) -> FloatArray:
        """f({s}, horizon) for every source."""
        return self.intervals.alone[:-1, -1]

    @cached_property
    def _grows_unwatched(self) -> bool:
        """Whether curves go on from the longest window. If that ends before the horizon, they are flat in between."""
        return self.function.extends and bool(self.intervals.times[-1] >= self.horizon)

    @cached_property
    def _whole_curve(self) -> FloatArray:
        """Even steps for the plot's sake, and the bins' ends, which lie where the events do."""
        return np.union1d(np.linspace(0, self.horizon, _EVEN_TIMES), self.function.axis.bin_ends)

    @cached_property
    def _caveats(self) -> Caveats:
        return Caveats(self)

    def influence(self, sources: Iterable[str], t: ArrayLike | None = None, unknown: Unknown = "error") -> Curve:
        """The curve of a source set at one time, at several, or without `t` from 0 to the horizon."""
        times = self.times(t)
        sources = distinct_sources(sources)
        _, rows, ignored = self.resolve(sources, unknown)
        warnings = (*ignored, *self.caveats(rows, float(times[times.argmax()])))
        if not sources:
            warnings = (Notice("empty_set", "No source was named, so the curve is zero."), *warnings)
        values = self.function.curve(rows, np.concatenate((times, self.intervals.times)))
        curve, at_checkpoints = values[: len(times)], values[len(times) :]
        bounds = self.intervals.bounds(self._as_sources(rows), times, curve, at_checkpoints, self._grows_unwatched)
        return Curve(sources, times, curve, *bounds, warnings)

    def times(self, t: ArrayLike | None) -> FloatArray:
        if t is None:
            return self._whole_curve.copy()
        times = np.array(t, ndmin=1)
        if times.dtype.kind not in "fiu" or times.ndim != 1 or len(times) == 0:
            raise InvalidInput(f"t is {quote(t)}; give a number or a list of numbers")
        for extreme in (times[times.argmin()], times[times.argmax()]):  # either is the first NaN, if there is one
            if not 0 <= extreme < np.inf:
                raise InvalidInput(f"t holds {extreme:g}; a time must be finite and at least 0")
        return times.astype(np.float64, copy=False)

    def resolve(
        self, sources: Iterable[str], unknown: Unknown
    ) -> tuple[tuple[str, ...], IndexArray, tuple[Notice, ...]]:
        """The ids that count, their rows, and a warning about unseen ones. The last row is a typical source."""
        if unknown not in _UNKNOWNS:
            raise InvalidInput(f"unknown is {quote(unknown)}; give 'error', 'ignore', 'typical' or 'infer'")
        ids, known = distinct_sources(sources), len(self.source_ids)
        rows = self.rows(ids, unknown)
        if not ids or rows[rows.argmax()] < known:
            return ids, rows, ()
        unseen = quote_some([source for source in ids if source not in self.index_of])
        if unknown == "error":
            raise UnknownSource(
                f"the model never saw {unseen} as a source{self._near_misses(ids)}. "
                "Check the spelling, train on cascades that have it, "
                "or pass unknown=ignore to leave it out or unknown=typical to take it for an average source"
            )
        if unknown == "ignore":
            left_out = Notice("unknown_sources", f"Left out, as the model never saw them: {unseen}.")
            return tuple(source for source in ids if source in self.index_of), rows[rows < known], (left_out,)
        typical, said = known + len(self.responder_ids), []
        if inferred := list(compress(ids, (rows >= known) & (rows < typical))):
            said.append(f"Never sources, so judged by what followed their own responses: {quote_some(inferred)}.")
        if strangers := list(compress(ids, rows == typical)):
            said.append(f"Never seen, and taken for average sources: {quote_some(strangers)}.")
        return ids, rows, (Notice("unknown_sources", " ".join(said)),)

    def _near_misses(self, ids: Iterable[str]) -> str:
        wanted = {id.strip().casefold() for id in ids if id not in self.index_of}
        near = [source for source in self.source_ids if source.strip().casefold() in wanted]
        return f", though it knows {quote_some(near)}" if near else ""

    def rows(self, ids: Iterable[str], unknown: Unknown) -> IndexArray:
        row_of = self._rows_with_responders if unknown == "infer" else self.index_of
        typical = len(self.source_ids) + len(self.responder_ids)
        return np.array([row_of.get(source, typical) for source in ids], dtype=np.int64)

    @cached_property
    def _rows_with_responders(self) -> dict[str, int]:
        return {id: row for row, id in enumerate((*self.source_ids, *self.responder_ids))}

    def _as_sources(self, rows: IndexArray) -> IndexArray:
        """For doubts and warnings, one who only responded is as unknown as a typical source."""
        return np.minimum(rows, len(self.source_ids)) if self.responder_ids else rows

    def at(self, time: float) -> Snapshot:
        return self.function.at(time)

    def caveats(self, rows: IndexArray, latest: float) -> list[Notice]:
        """What a reader of this set's curve up to `latest` should know."""
        return self._caveats.of(self._as_sources(rows), latest)


def distinct_sources(sources: Iterable[str]) -> tuple[str, ...]:
    if isinstance(sources, str):
        raise InvalidInput(f"sources is the string {quote(sources)}; give a list of ids, such as [{quote(sources)}]")
    return tuple(dict.fromkeys(sources))
