"""When a source spent within a period that has several counts, such as a week of days."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.timeline.fitting import Fit
from reachcurve.learning.timeline.history import History, Track


def with_pacing(table: CascadeTable, history: History, fit: Callable[[History], Fit]) -> History:
    """Spend that `period_amounts` does not place goes out at its start or evenly from then, as fits better."""
    if history.calendar.period < 1.5 * history.calendar.step:
        return history
    at_once, evenly = (_paced(table, history, even) for even in (False, True))
    recorded = [track.cascades >= 0 for track in history.tracks]
    pairs = zip(at_once.tracks, evenly.tracks, recorded, strict=True)
    if all(np.array_equal(one.pacing[own], other.pacing[own]) for one, other, own in pairs):  # type: ignore[index]
        return at_once
    return min((at_once, evenly), key=lambda each: float(np.log(fit(each).noise_shares()).sum()))


def _paced(table: CascadeTable, history: History, even: bool) -> History:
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
            for source, amounts in table.period_amounts.get(int(table.numbers[track.cascades[period]]), {}).items():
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
