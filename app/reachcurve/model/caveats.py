"""Warnings: what a reader of one set's curve should know."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.model.component import Activation
from reachcurve.notices import Notice, quote_some

if TYPE_CHECKING:
    from reachcurve.model.model import Model

_ROUNDING = 1 + 1e-12
_NO_EVENT = 0.01  # over all of a source's cascades
_FEW_CASCADES = 3
_SILENT, _ACCOMPANIED, _THIN, _HIDDEN, _UNLINKED, _NEW = 1, 2, 4, 8, 16, 32
_BARELY_VARIED = 1.2  # the largest amount over the least
_REPORT_ONLY = {"few_cascades", "horizon_cuts_responses", "level_moved", "sources_alike"}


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
                )
            )
        if len(rows) > self._large:
            found.append(
                Notice(
                    "large_set",
                    f"This set has {len(rows):,} sources; no cascade had more than {self._report.data.largest_set:,}."
                    " The answer takes them to act independently; fatigue or reinforcement would not show.",
                )
            )
        return found

    def _beyond_horizon(self) -> Notice:
        later = "Later times repeat the value there, so they are a lower bound."
        if self._model.function.extends:
            later = "Later values carry each source's late growth forward: they are a forecast, not a measurement."
        return Notice("beyond_horizon", f"The model was trained up to t = {self._report.horizon:g}. {later}")

    def _beyond_window(self, sources: IndexArray, ran_for: FloatArray) -> Iterator[Notice]:
        watched = self._history.watched_until
        if len(short := sources[watched[sources] * _ROUNDING < ran_for]):
            yield Notice(
                "beyond_window",
                f"No cascade of {self._named(short)} was watched this long (the shortest record ends at t = "
                f"{watched[short].min():g}). The rest follows other sources' timing, if any.",
            )

    def _of_sources(self, sources: IndexArray, remarks: int, several: bool) -> Iterator[Notice]:
        if remarks & _SILENT:
            silent = sources[self._silent[sources]]
            yield Notice(
                "no_response",
                f"No response can be put down to {self._named(silent)}: their cascades were empty, or other "
                "sources explain them. With few cascades that can be chance.",
            )
        if remarks & _ACCOMPANIED:
            accompanied, company = sources[self._accompanied[sources]], self._history.company
            others = len(np.unique(company[accompanied])) - 1
            more = f" The same goes for {others:,} more group(s) with a source in this set." if others else ""
            yield Notice(
                "inseparable_sources",
                f"{self._named(np.flatnonzero(company == company[accompanied[0]]))} only ever ran together, so they "
                f"cannot be told apart: each one's part is a guess. Run them apart to learn it.{more}",
            )
        if remarks & _THIN:
            thin = sources[self._thin[sources]]
            count = "one cascade" if self._history.cascades[thin].max() == 1 else "one or two cascades"
            yield Notice(
                "thin_data",
                f"The estimate for {self._named(thin)} rests on {count}{' each' if len(thin) > 1 else ''}, "
                "so it may be far off: mind the interval.",
            )
        if remarks & _HIDDEN and not several:
            yield Notice(
                "overlap_assumed",
                f"{self._named(sources)} never ran alone, and nothing shows whom it overlaps, so its part of the sets "
                "that it ran in is a guess. Run it alone to learn it.",
            )
        if remarks & _UNLINKED and several:
            unlinked = sources[self._unlinked[sources]]
            yield Notice(
                "overlap_assumed",
                f"Nothing shows whom {self._named(unlinked)} overlap(s), so the overlap is assumed to be like that of "
                "the other sources. Add `reached`, or cascades that combine them with others.",
            )
        if remarks & _NEW:
            yield Notice(
                "new_sources",
                f"{self._named(sources[self._new[sources]])} never ran, so the estimate rests on attributes alone: "
                "mind the interval.",
            )

    def _of_amounts(self, rows: IndexArray, amounts: FloatArray) -> Iterator[Notice]:
        response = self._model.dose_response
        least, most = response.least[rows], response.most[rows]
        outside = (amounts * _ROUNDING < least) | (amounts > most * _ROUNDING)
        if (fixed := outside & (most < _BARELY_VARIED * least)).any():
            yield Notice(
                "amount_never_varied",
                f"The amount of {self._named(rows[fixed])} hardly ever varied, so the return on another amount is "
                "borrowed from the other sources, or assumed. Vary it to learn it.",
            )
        if (untried := outside & ~fixed).any():
            first = int(untried.argmax())
            yield Notice(
                "amount_untried",
                f"The amount of {self._named(rows[untried])} is outside those tried ({self._named(rows[[first]])} ran "
                f"at {least[first]:,.6g} to {most[first]:,.6g}), so its return there is extrapolated.",
            )

    def _named(self, sources: IndexArray) -> str:
        return quote_some([self._model.source_ids[index] for index in sources.tolist()])
