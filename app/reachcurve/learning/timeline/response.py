"""What a region's cells are expected to bring, and how that moves with each parameter.

    cell = week * (baseline level * duration + sum over periods so far of their level * the cell's step of f)
    f = total * (1 - exp(-fullness * h / total)) / (1 - exp(-fullness)),    h = sum over s of dose_s * return_s * G_s

`total` is what the usual mix brings. So a source's return is its part of that, whatever the overlap, and the data that
cannot show the overlap still pins the returns.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray
from reachcurve.learning.timeline.history import History, Track
from reachcurve.learning.timeline.parameters import Layout, Sources
from reachcurve.learning.timeline.priors import PRIORS
from reachcurve.model.dose import dose

_MOST_CELLS = 400  # that one period's responses may fall in


@dataclass(frozen=True)
class Expected:
    cells: FloatArray
    added: FloatArray  # the sources' part of them
    unrecorded: FloatArray  # and that of the missing periods' sources
    jacobian: FloatArray  # (n_cells, size), if it was asked for


class Response:
    """Of some periods that follow one another in one region."""

    def __init__(self, history: History, layout: Layout, region: int, track: Track, features: FloatArray) -> None:
        self.layout, self.track, self.features, self._rate = layout, track, features, history.rates[region]
        n_periods, n_cells, step = len(track.starts), len(track.ends), history.calendar.step
        reached = np.searchsorted(track.ends, track.starts + history.longest_wait - history.step_slack - 1e-6 * step)
        width = min(int((reached - track.firsts).max()) + 1, _MOST_CELLS)
        cells = track.firsts[:, None] + np.arange(width)
        ages = np.append(track.ends, track.ends[-1] + step * np.arange(1, width))[cells] - track.starts[:, None]
        delays = 0 if track.delays is None or track.pacing is not None else track.delays[:, None]
        self._ages = history.in_steps(ages[..., None] - delays)
        if (self._ages == self._ages[0]).all():
            self._ages = self._ages[:1]
        # From each period's f by the ends of its cells to what it brings in each cell.
        points = np.arange(cells.size).reshape(cells.shape)
        rows, columns = np.append(cells, cells[:, 1:]), np.append(points, points[:, :-1])
        signs, kept = np.repeat([1.0, -1.0], [cells.size, cells.size - n_periods]), rows < n_cells
        self._steps = sparse.csr_array((signs[kept], (rows[kept], columns[kept])), (n_cells, cells.size))
        self._slots = history.calendar.slot_of(track.ends - track.durations / 2)
        self._in_a_slot = (track.durations < 1.5 * step) * bool(history.calendar.slots)
        self._lasted = layout.baseline * track.durations / step

    def _paced(self, by_age: FloatArray) -> FloatArray:
        """What is spent in a later cell of its period is that many cells younger."""
        if (pacing := self.track.pacing) is None:
            return by_age
        found = np.zeros((len(pacing), *by_age.shape[1:]))
        for cell in np.flatnonzero(pacing[:, : found.shape[1]].any(axis=(0, 2))).tolist():
            found[:, cell:] += pacing[:, cell, None] * by_age[:, : found.shape[1] - cell]
        return found

    def expected(self, weights: FloatArray, derive: bool = False) -> Expected:
        layout, track, places, sources = self.layout, self.track, self.layout.places, Sources.of(self.layout, weights)
        powers = layout.powers(weights)
        logs = np.clip(self.features @ (weights[:, None] * powers), -30, 30) + track.log_sizes[:, None]
        of_baseline, of_sources = self._rate * np.exp(logs).T
        pattern = np.append(weights[places["week"]], 0)
        week = np.exp(np.clip(pattern[self._slots], -30, 30) * self._in_a_slot)
        regional = np.exp(np.clip(weights[places["region returns"]], -30, 30)) if "region returns" in places else 1.0
        hazards = dose(track.amounts, sources.exponents, sources.saturations) * (sources.returns * regional)
        log_waited = sources.log_waited(self._ages)
        waited = np.exp(log_waited)
        arrived, total, fullness = self._paced(-np.expm1(-waited)), sources.parts.sum(), sources.fullness
        sums = (arrived @ hazards[:, :, None])[..., 0] / total
        audience = sources.audience * of_sources[:, None]
        curves = -audience * np.expm1(-fullness * sums)
        baseline = week * self._lasted * of_baseline[track.period_of]
        added = week * np.maximum(self._steps @ curves.ravel(), 0)
        cells = baseline + added + 1e-9 * self._rate
        unrecorded = week * np.maximum(self._steps @ (curves * (track.cascades < 0)[:, None]).ravel(), 0)
        if not derive:
            return Expected(cells, added, unrecorded, self.features[:0])

        def spread(of_points: FloatArray) -> FloatArray:
            return np.asarray(week[:, None] * (self._steps @ of_points.reshape(curves.size, -1)))

        # The level's blocks.
        steps, shape = self._steps, (len(cells), len(curves))
        owners = steps.indices // curves.shape[1]
        by_period = sparse.csr_array((steps.data * curves.ravel()[steps.indices], owners, steps.indptr.copy()), shape)
        by_period.sum_duplicates()
        jacobian = week[:, None] * (by_period @ self.features)
        by_follows = jacobian @ (weights[:, None] * layout.kinds[:, 2:])
        jacobian *= powers[:, 1]
        jacobian += baseline[:, None] * self.features[track.period_of] * powers[:, 0]
        jacobian[:, places["follows"]] = by_follows * (following := layout.following(weights)) * (1 - following)
        if self._in_a_slot.any():
            jacobian[np.arange(len(cells)), places["week"].start + self._slots] = cells * self._in_a_slot

        # The sources' blocks, in the order of `Sources`.
        slopes = (audience - curves) * fullness
        by_hazards = slopes[..., None] * (hazards / total)[:, None]
        by_doses, by_waited = by_hazards * arrived, waited * np.exp(-waited)
        g, c = sources.exponents, sources.saturations
        bent = 1 / (1 + c * track.amounts**g)
        own = [
            spread(by_doses),
            spread(by_doses * (np.log(np.maximum(track.amounts, 1e-300)) * g * (1 - g) * bent)[:, None]),
            spread(by_doses * (bent - 1 / (1 + c))[:, None]),
            -sources.shapes * spread(by_hazards * self._paced(by_waited)),
            spread(by_hazards * self._paced(by_waited * log_waited)),
        ]
        if "region returns" in places:
            jacobian[:, places["region returns"]] = own[0]
        by_sums = own[0].sum(axis=1)
        own[0] = own[0] + np.outer(added - by_sums, sources.parts / total)
        jacobian[:, places["returns"].start : places["shapes"].stop] = np.hstack(own)
        jacobian[:, places["sources"]] = np.column_stack([each.sum(axis=1) for each in own])
        by_fullness = (by_sums - added * fullness / np.expm1(fullness)) * (1 - fullness / PRIORS.most_fullness)
        jacobian[:, places["fullness"]] = by_fullness[:, None]
        return Expected(cells, added, unrecorded, jacobian)
