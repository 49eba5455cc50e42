"""When a source spent within a period that has several counts, such as a week of days."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.learning.data.table import CascadeTable, PeriodAmounts
from reachcurve.learning.timeline.fitting import Fit
from reachcurve.learning.timeline.history import History, Track


def with_pacing(table: CascadeTable, history: History, fit: Callable[[History], Fit]) -> History:
    """Spend that `period_amounts` does not place goes out at its start or evenly from then, as fits better."""
    if history.steps_in_a_period == 1:
        return history
    at_once, evenly = (_paced(table, history, table.period_amounts, even) for even in (False, True))
    is_placed = _alike(at_once, evenly)
    if _alike(at_once, _paced(table, history, {}, even=False)):
        at_once = history  # its delays say the same, and are quicker
    return at_once if is_placed else min((at_once, evenly), key=lambda each: fit(each).surprise())


def _alike(one: History, other: History) -> bool:
    """In the periods in which each source ran."""
    for mine, theirs in zip(one.tracks, other.tracks, strict=True):
        ran = (mine.amounts * (mine.cascades >= 0)[:, None] > 0)[:, None]
        if not np.allclose(ran * np.asarray(mine.pacing), ran * np.asarray(theirs.pacing)):
            return False
    return True


def _paced(table: CascadeTable, history: History, given: PeriodAmounts, even: bool) -> History:
    column_of = {table.source_ids[row]: column for column, row in enumerate(history.sources)}
    width = max(int(np.bincount(track.period_of).max()) for track in history.tracks)

    def paced(track: Track) -> Track:
        edges = np.zeros((len(track.starts), width + 1))
        edges[track.period_of, np.arange(len(track.ends)) - track.firsts[track.period_of] + 1] = (
            track.ends - track.starts[track.period_of]
        )
        edges = np.maximum.accumulate(edges, axis=1)[..., None]
        begun = (0 * track.amounts if track.delays is None else track.delays)[:, None]
        shares = np.diff(np.clip(edges - begun, 0, np.inf if even else history.calendar.step), axis=1)
        for period in np.flatnonzero(track.cascades >= 0).tolist():
            for source, amounts in given.get(int(table.numbers[track.cascades[period]]), {}).items():
                if source in column_of and any(amounts):
                    shares[period, :, column_of[source]] = np.pad(amounts, (0, width))[:width]
        return replace(track, pacing=shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-300))

    return replace(history, tracks=tuple(map(paced, history.tracks)))


def usual_arrival(fit: Fit) -> FloatArray:
    """(n_sources, n_steps + 1): G by each whole step from a source's start, when it spends at its usual pace."""
    history, step = fit.history, fit.history.calendar.step
    arrived = fit.sources.arrived(np.arange(round(history.longest_wait / step) + 1.0)[:, None]).T
    usual = np.zeros_like(arrived)
    for track in history.tracks:
        if track.pacing is not None:
            spent = track.pacing * (track.amounts * (track.cascades >= 0)[:, None])[:, None]
            periods, cells, sources = np.nonzero(spent)
            waited = 0 if track.delays is None else (track.delays[periods, sources] // step).astype(np.int64)
            np.add.at(usual, (sources, np.clip(cells - waited, 0, usual.shape[1] - 1)), spent[periods, cells, sources])
    usual[:, 0] += ~usual.any(axis=1)
    return np.array([np.convolve(own, pace / pace.sum())[: len(own)] for own, pace in zip(arrived, usual, strict=True)])
