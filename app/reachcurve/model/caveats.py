"""Warnings: what a reader of a whole model should know, and what a reader of one set's curve should."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING

import numpy as np

from reachcurve.arrays import IndexArray
from reachcurve.model.report import Report
from reachcurve.notices import Notice, quote_some

if TYPE_CHECKING:
    from reachcurve.model.model import Model

_ROUNDING = 1 + 1e-12
_NO_EVENT = 0.01  # over all of a source's cascades
_FEW_CASCADES = 3
_SILENT, _ACCOMPANIED, _THIN, _HIDDEN, _UNLINKED = 1, 2, 4, 8, 16


def model_warnings(report: Report, longest_window: float, ids_exceed_population: bool) -> Iterator[Notice]:
    data, features, convergence = report.data, report.fitted.tcoverage, report.convergence
    if data.events == 0:
        yield Notice("no_events", "No cascade has an event within the horizon, so the model answers 0 for every set.")
        return
    if not convergence.converged:
        yield Notice(
            "not_converged",
            f"The fit stopped after {convergence.iterations} iterations, {convergence.gap:.2g} from its goal of "
            f"{convergence.tolerance:g}. Raise max_iterations.",
        )
    if report.fitted.overlap_from == "assumed" and data.sources > 1:
        yield Notice(
            "overlap_assumed",
            "The cascades do not show how much the sources' audiences overlap, so little overlap is assumed and "
            "sets may be overestimated. Add `reached` or cascades that combine sources, or train with `population`.",
        )
    if ids_exceed_population:
        yield Notice(
            "population_too_small",
            "`reached` names more people than `population`, so the ids were not used. Raise it, or leave it out.",
        )
    if features and features.n_features < data.sources:
        yield Notice(
            "few_features",
            f"{features.n_features:,} features cannot tell {data.sources:,} sources apart. Raise n_features.",
        )
    if features and features.explained_share < 0.95:
        yield Notice(
            "events_unexplained",
            f"The model accounts for only {features.explained_share:.0%} of the events, so its answers run low. "
            "Check that `population` counts everyone who could respond.",
        )
    if longest_window < report.horizon:
        yield Notice(
            "horizon_unwatched",
            f"No cascade was watched past t = {longest_window:g}, so curves stay flat from there to the horizon.",
        )


class Caveats:
    def __init__(self, model: Model) -> None:
        history, report = model.history, model.report
        self._model, self._history, self._report = model, history, report
        self._longest_window = float(history.watched_until.max())
        self._shortest_window = float(history.watched_until.min())
        self._silent = (~history.answered | (model.solo_reach * history.cascades < _NO_EVENT)) & bool(
            report.data.events
        )
        self._accompanied = np.bincount(history.company)[history.company] > 1
        self._thin = history.cascades < _FEW_CASCADES
        self._unlinked = ~history.linked & (report.fitted.overlap_from in ("ids", "combinations"))
        self._hidden = (model.intervals.least_upper[:-1, -1] > 0) & history.answered & ~self._accompanied
        kinds = self._silent, self._accompanied, self._thin, self._hidden, self._unlinked
        self._remarks = np.append(2 ** np.arange(len(kinds)) @ kinds, 0)  # a bit for each, so that one look serves
        largest = report.data.largest_set
        self._large = max(2 * largest, largest + 3)

    def of(self, rows: IndexArray, latest: float) -> list[Notice]:
        """For the curve of these rows, up to `latest`."""
        horizon = self._report.horizon
        applies = {"overlap_assumed": len(rows) > 1, "horizon_unwatched": latest > self._longest_window}
        found = [notice for notice in self._report.warnings if applies.get(notice.code, True)]
        if latest > horizon * _ROUNDING:
            found.append(self._beyond_horizon())
        if self._shortest_window * _ROUNDING < min(latest, horizon):
            found.extend(self._beyond_window(rows[rows < len(self._thin)], min(latest, horizon)))
        if remarks := reduce(or_, self._remarks.take(rows).tolist(), 0):
            found.extend(self._of_sources(rows[rows < len(self._thin)], remarks, len(rows) > 1))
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

    def _beyond_window(self, sources: IndexArray, latest: float) -> Iterator[Notice]:
        watched = self._history.watched_until
        if len(short := sources[watched[sources] * _ROUNDING < latest]):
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

    def _named(self, sources: IndexArray) -> str:
        return quote_some([self._model.source_ids[index] for index in sources.tolist()])
