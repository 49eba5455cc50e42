"""What a region's cells are expected to bring, and how that moves with each parameter.

    cell = week * (baseline level * duration + sum over periods so far of their level * the cell's step of f)
    f = total * (1 - exp(-fullness * h / total)) / (1 - exp(-fullness)),    h = sum over s of dose_s * return_s * G_s

`total` is what the usual mix brings. So a source's return is its part of that, whatever the overlap, and the data that
cannot show the overlap still pins the returns.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import expit

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.learning.timeline.effects import Block
from reachcurve.learning.timeline.history import History, Track
from reachcurve.learning.timeline.priors import PRIORS
from reachcurve.model.dose import dose
from reachcurve.model.timeline.calendar import DAY

_MOST_CELLS = 400  # that one period's responses may fall in


@dataclass(frozen=True)
class Layout:
    """A region's parameters are the common ones, and then its own."""

    blocks: tuple[Block, ...]
    n_common: int
    spend: FloatArray  # each source's mean, zeros included, like the next
    usual_doses: FloatArray
    centres: FloatArray  # (5, n_sources): the priors' means of what `Sources` holds
    follows: float
    baseline: float  # its first share of the outcome

    @classmethod
    def of(cls, history: History, common: list[Block], regional: list[Block], has_baseline: bool) -> Layout:
        amounts = np.vstack([track.amounts[track.cascades >= 0] for track in history.tracks])
        doses = dose(amounts, expit(PRIORS.dose_shape[:1]), np.exp(PRIORS.dose_shape[1:])).mean(axis=0)
        spend = amounts.mean(axis=0) * history.prices + 1e-300
        returns = (PRIORS.share if has_baseline else 1) * spend / spend.sum() / (doses + 1e-9)
        wait = PRIORS.wait_power * np.log(PRIORS.wait_days * DAY / history.calendar.step)
        centres = np.array(np.broadcast_arrays(np.log(returns), *PRIORS.dose_shape, wait, 0.0))
        size, follows = sum(len(block.deviations) for block in common), PRIORS.follows[0] if has_baseline else 30.0
        return cls((*common, *regional), size, spend, doses + 1e-9, centres, follows, has_baseline * (1 - PRIORS.share))

    @cached_property
    def places(self) -> dict[str, slice]:
        ends = np.cumsum([len(block.deviations) for block in self.blocks]).tolist()
        return {
            block.name: slice(end - len(block.deviations), end) for block, end in zip(self.blocks, ends, strict=True)
        }

    def columns(self, *names: str) -> IndexArray:
        """Of those of these blocks that there are."""
        return np.flatnonzero(self.of_columns([block.name in names for block in self.blocks]))

    def total(self, values: FloatArray) -> float:
        """The sum over all parameters, of which the common ones stand in every region's row."""
        return float(values[0, : self.n_common].sum() + values[:, self.n_common :].sum())

    def of_columns(self, values: list[object]) -> np.ndarray:
        """From a value for each block."""
        return np.repeat(np.array(values), [len(block.deviations) for block in self.blocks], axis=0)

    @cached_property
    def kinds(self) -> FloatArray:
        """(size, 4): whether each column scales the baseline, the sources, or the sources by `time` or by `context`."""
        kinds = [block.scales if block.features else None for block in self.blocks]
        rows = [
            [kind not in (None, "sources"), kind in ("sources", "both"), kind == "time", kind == "context"]
            for kind in kinds
        ]
        return self.of_columns([*rows]).astype(np.float64)

    def features(self, track: Track) -> FloatArray:
        """(n_periods, size), with zeros for the blocks that are no part of the level."""
        n = len(track.starts)
        return np.hstack([b.features(track) if b.features else np.zeros((n, len(b.deviations))) for b in self.blocks])

    def of_sources(self) -> FloatArray:
        """(5, n_sources, n_common): the rows that give the logarithms of what `Sources` holds, less their centres."""
        rows = np.zeros((*self.centres.shape, self.n_common))
        rows[:, :, self.places["sources"]] = np.eye(len(rows))[:, None]
        rows[:, :, self.places["returns"].start : self.places["shapes"].stop] = np.eye(self.centres.size).reshape(
            *self.centres.shape, -1
        )
        return rows

    def summing(self, name: str) -> FloatArray:
        """The rows that add a block's coefficients to a region's own."""
        found = [np.eye(len(self.kinds))[self.places[each]] for each in (name, f"region {name}") if each in self.places]
        return np.sum(found, axis=0) if found else np.zeros((0, len(self.kinds)))

    def powers(self, weights: FloatArray) -> FloatArray:
        """(size, 2): how far each coefficient counts in the level of the baseline, and in that of the sources."""
        return np.column_stack([self.kinds[:, 0], self.kinds[:, 1:] @ [1, *self.following(weights)]])

    def following(self, weights: FloatArray) -> FloatArray:
        """How far the sources' level follows time, and context."""
        return np.asarray(expit(self.follows + weights[self.places["follows"]]))


@dataclass(frozen=True)
class Sources:
    """In the usual region. Returns are shares of its outcome in one step."""

    returns: FloatArray  # (n_sources,), like the next five
    exponents: FloatArray
    saturations: FloatArray
    waits: FloatArray  # Weibull's scale, in steps,
    shapes: FloatArray  # and its shape
    parts: FloatArray  # of the usual mix's total
    fullness: float

    @classmethod
    def of(cls, layout: Layout, weights: FloatArray) -> Sources:
        own = weights[layout.places["returns"].start : layout.places["shapes"].stop].reshape(layout.centres.shape)
        logs = layout.centres + weights[layout.places["sources"], None] + own
        returns, (saturations, waits, shapes) = np.exp(np.clip(logs[0], -60, 30)), np.exp(np.clip(logs[2:], -8, 8))
        fullness = PRIORS.most_fullness * expit(
            np.clip(PRIORS.fullness[0] + weights[layout.places["fullness"]][0], -12, 12)
        )
        return cls(returns, expit(logs[1]), saturations, waits, shapes, returns * layout.usual_doses, float(fullness))

    @property
    def audience(self) -> float:
        return float(self.parts.sum() / -np.expm1(-self.fullness))

    def log_waited(self, ages: FloatArray) -> FloatArray:
        """log(-log(1 - G)) at these ages in steps, with the sources on the last axis."""
        return np.asarray(np.clip(self.shapes * np.log(np.maximum(ages, 1e-100) / self.waits), -200, 5))

    def arrived(self, ages: FloatArray) -> FloatArray:
        return np.asarray(-np.expm1(-np.exp(self.log_waited(ages))))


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
        pattern = weights[places["week"]]
        week = (
            np.exp(np.clip(pattern[self._slots], -30, 30) * self._in_a_slot)
            if len(pattern)
            else np.ones(len(self._slots))
        )
        regional = np.exp(np.clip(weights[places["region returns"]], -30, 30)) if "region returns" in places else 1.0
        hazards = dose(track.amounts, sources.exponents, sources.saturations) * (sources.returns * regional)
        log_waited = sources.log_waited(self._ages)
        waited = np.exp(log_waited)
        arrived, total, fullness = self._paced(-np.expm1(-waited)), sources.parts.sum(), sources.fullness
        sums = (arrived @ hazards[:, :, None])[..., 0] / total
        audience = sources.audience * of_sources[:, None]
        curves = -audience * np.expm1(-fullness * sums)
        baseline, added = (
            week * self._lasted * of_baseline[track.period_of],
            week * np.maximum(self._steps @ curves.ravel(), 0),
        )
        cells = baseline + added + 1e-9 * self._rate
        unrecorded = week * np.maximum(self._steps @ (curves * (track.cascades < 0)[:, None]).ravel(), 0)
        if not derive:
            return Expected(cells, added, unrecorded, self.features[:0])

        def spread(of_points: FloatArray) -> FloatArray:
            return np.asarray(week[:, None] * (self._steps @ of_points.reshape(curves.size, -1)))

        steps, shape = self._steps, (len(cells), len(curves))
        owners = steps.indices // curves.shape[1]
        by_period = sparse.csr_array((steps.data * curves.ravel()[steps.indices], owners, steps.indptr.copy()), shape)
        by_period.sum_duplicates()
        jacobian = week[:, None] * (by_period @ self.features)
        by_follows = jacobian @ (weights[:, None] * layout.kinds[:, 2:])
        jacobian *= powers[:, 1]
        jacobian += baseline[:, None] * self.features[track.period_of] * powers[:, 0]
        jacobian[:, places["follows"]] = by_follows * (following := layout.following(weights)) * (1 - following)
        if len(pattern):
            jacobian[np.arange(len(cells)), places["week"].start + self._slots] = cells * self._in_a_slot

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
