"""What each source adds to each of many sets at once, and how sure sums of that are."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, IndexArray, concatenated_ranges, sum_by
from reachcurve.model.component import Activation
from reachcurve.model.intervals import Intervals, gamma_bounds
from reachcurve.model.model import Model
from reachcurve.model.snapshot import FeaturesAt, SegmentsAt

_WORK_AT_ONCE = 500_000  # numbers read; so that the arrays stay small
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Sets:
    """Sets of sources, laid end to end. A member is one source in one set, and its dose is above 0."""

    sizes: IndexArray  # (n_sets,)
    rows: IndexArray  # (n_members,), like the next two
    doses: FloatArray
    delays: FloatArray

    @property
    def set_of(self) -> IndexArray:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def members(self, sets: IndexArray) -> IndexArray:
        return concatenated_ranges((self.sizes.cumsum() - self.sizes)[sets], self.sizes[sets])

    def take(self, sets: IndexArray) -> Sets:
        members = self.members(sets)
        return Sets(self.sizes[sets], self.rows[members], self.doses[members], self.delays[members])


@dataclass(frozen=True, eq=False)
class Credit:
    totals: FloatArray  # (n_sets,): f(S)
    added: FloatArray  # (n_members,), like the next two: f(S) - f(S without s)
    alone: FloatArray  # f({s})
    slopes: FloatArray  # d f(S) / d log(dose of s)

    @classmethod
    def of(cls, model: Model, sets: Sets, ages: FloatArray) -> Credit:
        """Each set at an age of its own."""
        n_chunks = (model.function.work(sets.rows, 1) + 10 * len(sets.rows)) // _WORK_AT_ONCE + 1
        chunks = np.array_split(np.arange(len(ages)), min(n_chunks, max(len(ages), 1)))
        found = [_of_chunk(model, sets.take(chunk), ages[chunk]) for chunk in chunks]
        return cls(*map(np.concatenate, zip(*found, strict=True)))


def _of_chunk(model: Model, sets: Sets, ages: FloatArray) -> list[FloatArray]:
    """A member of age a is one that began at -a, so that one snapshot at 0 serves all ages."""
    set_of = sets.set_of
    snapshot = model.at(0.0, Activation(sets.rows, sets.doses, sets.delays - ages[set_of]))
    parts = [_of_segments(part, set_of, len(ages)) for part in snapshot if isinstance(part, SegmentsAt)]
    parts += [_of_features(part, set_of, len(ages)) for part in snapshot if isinstance(part, FeaturesAt)]
    return [sum(same[1:], same[0]) for same in zip(*parts, strict=True)]


def _of_segments(part: SegmentsAt, set_of: IndexArray, n_sets: int) -> tuple[FloatArray, ...]:
    n_members, n_segments = part.shared.shape
    exposures = np.column_stack([sum_by(set_of, hazards, n_sets) for hazards in part.shared.T])
    people = part.rest + sum_by(part.segment_of, part.sizes, n_segments)
    chances, missed_by_others = -np.expm1(-part.shared), np.exp(part.shared - exposures[set_of])

    # Fans whom a set reaches as its own leave their segment. A pair is one fan in one set.
    member, fan, hazards = _entries(part.own)
    _, first, pair = np.unique(set_of[member] * len(part.sizes) + fan, return_index=True, return_inverse=True)
    segment, own_exposures = part.segment_of[fan], sum_by(pair, hazards, len(first))
    places, gone = (
        set_of[member[first]] * n_segments + segment[first],
        part.sizes[fan[first]] * -np.expm1(-own_exposures),
    )
    left = people - sum_by(places, gone, n_sets * n_segments).reshape(n_sets, n_segments)
    totals = (people - left - left * np.expm1(-exposures)).sum(axis=1)

    open_to_it = left[set_of] * missed_by_others
    fans_open = part.sizes[fan] * missed_by_others[member, segment] * np.exp(hazards - own_exposures[pair])
    fans_missed, fan_chances = 1 - chances[member, segment], -np.expm1(-hazards)
    return (
        totals,
        (open_to_it * chances).sum(axis=1) + sum_by(member, fans_open * fan_chances, n_members),
        chances @ people + sum_by(member, part.sizes[fan] * fans_missed * fan_chances, n_members),
        (open_to_it * (1 - chances) * part.shared).sum(axis=1)
        + sum_by(member, fans_open * fans_missed * (1 - fan_chances) * hazards, n_members),
    )


def _of_features(part: FeaturesAt, set_of: IndexArray, n_sets: int) -> tuple[FloatArray, ...]:
    """Features know no amounts, so they have no slopes."""
    member, feature, covered = _entries(part.covered)
    pairs, n_members = set_of[member] * part.covered.shape[1] + feature, len(set_of)
    order = np.lexsort((-covered, pairs))
    member, covered, leads = member[order], covered[order], np.diff(pairs[order], prepend=-1) > 0
    runner_up = np.append(covered * ~leads, 0)[1:]
    only_its = sum_by(member, (covered - runner_up) * leads, n_members)
    left = part.total - sum_by(set_of[member], covered * leads, n_sets)
    exposures, chances = sum_by(set_of, part.hazard, n_sets), -np.expm1(-part.hazard)
    its = sum_by(member, covered, n_members)
    return (
        part.total - left - left * np.expm1(-exposures),
        (only_its + left[set_of] * chances) * np.exp(part.hazard - exposures[set_of]),
        its + (part.total - its) * chances,
        np.zeros(n_members),
    )


def _entries(matrix: sparse.csr_array) -> tuple[IndexArray, IndexArray, FloatArray]:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr)), matrix.indices.astype(np.int64), matrix.data


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """How sums move with the model's errors, to first order. Arrays: (n,), a source's part in a sum each.

    What a source adds to a set is in proportion to its reach, so its `reach` is a sum of what it added, and its `slope`
    the same sum with each term times its log dose.
    """

    rows: IndexArray
    reach: FloatArray  # the derivative by the logarithm of the source's reach
    slope: FloatArray  # by the slope of that logarithm in the log dose
    overlap: FloatArray  # by the logarithm of how strongly sources overlap

    def __sub__(self, other: Sensitivity) -> Sensitivity:
        rows, place = np.unique(np.append(self.rows, other.rows), return_inverse=True)
        pairs = (self.reach, other.reach), (self.slope, other.slope), (self.overlap, other.overlap)
        return Sensitivity(rows, *(sum_by(place, np.append(ours, -theirs), len(rows)) for ours, theirs in pairs))

    def bounds(self, intervals: Intervals) -> tuple[FloatArray, FloatArray]:
        """The 90% interval of each part alone, whose value is its `reach`.

        That is below 0 where a source only brought forward what others would have brought in the period.
        """
        own, own_slope, common = self._errors(intervals)
        deviations = np.sqrt(own**2 + own_slope**2 + (common**2).sum(axis=1))
        spreads = deviations / (np.abs(self.reach) + _TINY)
        ends = np.reshape(list(map(gamma_bounds, self.reach.tolist(), spreads.tolist())), (-1, 2))
        return ends.min(axis=1), ends.max(axis=1)

    def deviation(self, intervals: Intervals) -> float:
        """Of the sum of all parts."""
        own, own_slope, common = self._errors(intervals)
        groups = intervals.group[self._known_rows(intervals)] + 1
        sums, squares = (sum_by(groups, each, len(intervals.correlations) + 1)[1:] for each in (own, own**2))
        apart = max(float(own @ own + intervals.correlations @ (sums**2 - squares)), 0) + own_slope @ own_slope
        return float(np.sqrt(apart + (common.sum(axis=0) ** 2).sum()))

    def _errors(self, intervals: Intervals) -> tuple[FloatArray, FloatArray, FloatArray]:
        """A part's two errors of its own, and those that parts have in common, shape (n, n_factors)."""
        rows, shared = self._known_rows(intervals), intervals.shared
        own = self.reach * intervals.deviations[rows, -1] / np.maximum(intervals.alone[rows, -1], 1e-30)
        common = (self.overlap * intervals.overlap_deviation[rows])[:, None]
        if shared is None:
            return own, np.zeros(len(rows)), common
        factors = self.reach[:, None] * shared.level[rows] + self.slope[:, None] * shared.slope[rows]
        return own, self.slope * shared.own_slope[rows], np.hstack([common, factors])

    def _known_rows(self, intervals: Intervals) -> IndexArray:
        return np.minimum(self.rows, len(intervals.alone) - 1)


def overlapped(added: FloatArray, alone: FloatArray) -> FloatArray:
    """About how far what is added falls as the logarithm of the overlap rises by 1, as in `Intervals`."""
    return np.asarray(added * (1 - np.divide(added, alone, out=np.ones(len(added)), where=alone > 0).clip(0, 1)))
