"""Warnings: what a reader of one set's curve should know."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.model.component import Activation
from reachcurve.notices import Notice, quote_some, some_sources

if TYPE_CHECKING:
    from reachcurve.model.model import Model

_ROUNDING = 1 + 1e-12
_NO_EVENT = 0.01  # over all of a source's cascades
_FEW_CASCADES = 3
_SILENT, _ACCOMPANIED, _THIN, _HIDDEN, _UNLINKED, _NEW = 1, 2, 4, 8, 16, 32
_BARELY_VARIED = 1.2  # the largest amount over the least
_REPORT_ONLY = {
    "cascades_distrusted",
    "sets_tied",
    "few_cascades",
    "horizon_cuts_responses",
    "level_moved",
    "sources_alike",
}


class Caveats:
    def __init__(self, model: Model) -> None:
        history, report = model.history, model.report
        self._model, self._history, self._report = model, history, report
        ran = history.cascades > 0
        self._longest_window = float(model.intervals.times[-1])
        self._shortest_window = float(history.watched_until.min())
        self._on_answers = [notice for notice in report.warnings if notice.code not in _REPORT_ONLY]
        self._silent = ran & (~history.answered | (model.solo_reach * history.cascades < _NO_EVENT))
        self._silent &= bool(report.data.events)
        self._accompanied = ran & (np.bincount(history.company)[history.company] > 1)
        self._thin, self._new = ran & (history.cascades < _FEW_CASCADES), ~ran
        self._unlinked = ~history.linked & (report.fitted.overlap_from in ("ids", "combinations")) & ran
        hidden = (model.intervals.least_upper[:-1, -1] > 0) & history.answered & ~self._accompanied
        kinds = self._silent, self._accompanied, self._thin, hidden, self._unlinked, self._new
        self._remarks = np.append(2 ** np.arange(len(kinds)) @ kinds, 0)  # a bit for each, so that one look serves
        largest = report.data.largest_set
        self._large = max(2 * largest, largest + 3)
        self._small = min(report.data.smallest_set // 2, report.data.smallest_set - 2)

    def of(self, activation: Activation, latest: float) -> list[Notice]:
        """For the curve of these sources, up to `latest`."""
        rows, horizon, known = activation.rows, self._report.horizon, len(self._thin)
        applies = {"overlap_assumed": len(rows) > 1, "horizon_unwatched": latest > self._longest_window}
        found = [notice for notice in self._on_answers if applies.get(notice.code, True)]
        if latest > horizon * _ROUNDING:
            found.append(self._beyond_horizon())
        if self._shortest_window * _ROUNDING < min(latest, horizon):
            ran_for = np.broadcast_to(activation.own_times(np.array([latest])), (len(rows), 1))[:, 0]
            found.extend(self._beyond_window(rows[rows < known], np.minimum(ran_for[rows < known], horizon)))
        if remarks := reduce(or_, self._remarks.take(rows).tolist(), 0):
            found.extend(self._of_sources(rows[rows < known], remarks, len(rows) > 1))
        if activation.amounts is not None:
            found.extend(self._of_amounts(rows, activation.amounts))
        if 0 < len(rows) <= self._small:
            found.append(
                Notice(
                    "small_set",
                    f"This set has {len(rows):,} source(s), and no campaign had fewer than "
                    f"{self._report.data.smallest_set:,}. What so few bring without the others is a guess.",
                    {"size": len(rows), "smallest": self._report.data.smallest_set},
                )
            )
        if len(rows) > self._large:
            found.append(
                Notice(
                    "large_set",
                    f"This set has {len(rows):,} sources; no cascade had more than {self._report.data.largest_set:,}."
                    " The answer takes them to act independently; fatigue or reinforcement would not show.",
                    {"size": len(rows), "largest": self._report.data.largest_set},
                )
            )
        return found

    def _beyond_horizon(self) -> Notice:
        horizon, extended = self._report.horizon, bool(self._model.function.extends)
        later = "Later times repeat the value there, so they are a lower bound."
        if extended:
            later = "Later values carry each source's late growth forward: they are a forecast, not a measurement."
        message = f"The model was trained up to t = {horizon:g}. {later}"
        if self._model.timeline:
            message = (
                f"The sources run for one period only, and little more comes of them after t = {horizon:g}. "
                "To run them for longer, forecast consecutive periods, or give a budget its dates."
            )
        return Notice("beyond_horizon", message, {"horizon": horizon, "extended": extended})

    def _beyond_window(self, sources: IndexArray, ran_for: FloatArray) -> Iterator[Notice]:
        watched = self._history.watched_until
        if len(short := sources[watched[sources] * _ROUNDING < ran_for]):
            ids, shortest = self._ids(short), float(watched[short].min())
            yield Notice(
                "beyond_window",
                f"No cascade of {quote_some(ids)} was watched this long (the shortest record ends at t = "
                f"{shortest:g}). The rest follows other sources' timing, if any.",
                some_sources(ids) | {"t": shortest},
            )

    def _of_sources(self, sources: IndexArray, remarks: int, several: bool) -> Iterator[Notice]:
        if remarks & _SILENT:
            ids = self._ids(sources[self._silent[sources]])
            yield Notice(
                "no_response",
                f"No response can be put down to {quote_some(ids)}: their cascades were empty, or other "
                "sources explain them. With few cascades that can be chance.",
                some_sources(ids),
            )
        if remarks & _ACCOMPANIED:
            accompanied, company = sources[self._accompanied[sources]], self._history.company
            ids = self._ids(np.flatnonzero(company == company[accompanied[0]]))
            others = len(np.unique(company[accompanied])) - 1
            more = f" The same goes for {others:,} more group(s) with a source in this set." if others else ""
            yield Notice(
                "inseparable_sources",
                f"{quote_some(ids)} only ever ran together, so they "
                f"cannot be told apart: each one's part is a guess. Run them apart to learn it.{more}",
                some_sources(ids) | {"other_groups": others},
            )
        if remarks & _THIN:
            thin = sources[self._thin[sources]]
            ids, most = self._ids(thin), int(self._history.cascades[thin].max())
            count = "one cascade" if most == 1 else "one or two cascades"
            yield Notice(
                "thin_data",
                f"The estimate for {quote_some(ids)} rests on {count}{' each' if len(thin) > 1 else ''}, "
                "so it may be far off: mind the interval.",
                some_sources(ids) | {"most_cascades": most},
            )
        if remarks & _HIDDEN and not several:
            ids = self._ids(sources)
            yield Notice(
                "overlap_assumed",
                f"{quote_some(ids)} never ran alone, and nothing shows whom it overlaps, so its part of the sets "
                "that it ran in is a guess. Run it alone to learn it.",
                some_sources(ids) | {"never_alone": True},
            )
        if remarks & _UNLINKED and several:
            ids = self._ids(sources[self._unlinked[sources]])
            yield Notice(
                "overlap_assumed",
                f"Nothing shows whom {quote_some(ids)} overlap(s), so the overlap is assumed to be like that of "
                "the other sources. Add who responded, or cascades that combine them with others.",
                some_sources(ids),
            )
        if remarks & _NEW:
            ids = self._ids(sources[self._new[sources]])
            yield Notice(
                "new_sources",
                f"{quote_some(ids)} never ran, so the estimate rests on attributes alone: mind the interval.",
                some_sources(ids),
            )

    def _of_amounts(self, rows: IndexArray, amounts: FloatArray) -> Iterator[Notice]:
        response = self._model.dose_response
        least, most = response.least[rows], response.most[rows]
        outside = (amounts * _ROUNDING < least) | (amounts > most * _ROUNDING)
        if (fixed := outside & (most < _BARELY_VARIED * least)).any():
            ids = self._ids(rows[fixed])
            yield Notice(
                "amount_never_varied",
                f"The amount of {quote_some(ids)} hardly ever varied, so the return on another amount is "
                "borrowed from the other sources, or assumed. Vary it to learn it.",
                some_sources(ids),
            )
        if (untried := outside & ~fixed).any():
            ids, first = self._ids(rows[untried]), int(untried.argmax())
            yield Notice(
                "amount_untried",
                f"The amount of {quote_some(ids)} is outside those tried ({quote_some(ids[:1])} ran "
                f"at {least[first]:,.6g} to {most[first]:,.6g}), so its return there is extrapolated.",
                some_sources(ids) | {"least": float(least[first]), "most": float(most[first])},
            )

    def _ids(self, sources: IndexArray) -> list[str]:
        return [self._model.source_ids[index] for index in sources.tolist()]
