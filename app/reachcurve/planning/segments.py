"""Planning on a `SegmentsAt`. A step reads one row's segments and fans, never every fan."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.model.snapshot import SegmentsAt
from reachcurve.planning.part import Layout

_CERTAIN = 50.0  # a larger hazard changes no chance, and would cost sums of hazards their precision
_GROUPS_AT_ONCE = 1024


@dataclass
class Unreached:
    missed: FloatArray  # (n_segments,): the chance to escape the shared hazards
    fans: FloatArray  # (n_fans,): those who escaped their own hazards
    people: FloatArray  # (n_segments,): the rest and those fans


@dataclass(frozen=True, eq=False)
class SegmentPart:
    rest: FloatArray
    sizes: FloatArray
    segment_of: IndexArray
    people: FloatArray  # (n_segments,): the rest and the fans
    shared: FloatArray  # (n_rows, n_segments)
    chance: FloatArray  # 1 - exp(-shared)
    layout: Layout
    # For each entry:
    own: FloatArray
    segments: IndexArray
    extra: FloatArray  # the chance that the own hazard reaches the fan and the shared one does not

    @classmethod
    def of(cls, part: SegmentsAt) -> SegmentPart:
        matrix = part.own.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        layout, own = Layout.of(matrix), np.minimum(matrix.data, _CERTAIN, dtype=np.float64)
        shared = np.minimum(part.shared, _CERTAIN, dtype=np.float64, order="C")
        chance = np.negative(shared)
        np.negative(np.expm1(chance, out=chance), out=chance)
        segments = part.segment_of[layout.columns]
        extra = np.exp(-shared[layout.rows(), segments]) * -np.expm1(-own)
        sizes = np.asarray(part.sizes, dtype=np.float64)
        people = part.rest + sum_by(part.segment_of, sizes, len(part.rest))
        return cls(part.rest, sizes, part.segment_of, people, shared, chance, layout, own, segments, extra)

    @property
    def work(self) -> int:
        return self.shared.size // 3 + 2 * len(self.own) + 2 * len(self.shared) + len(self.sizes) // 4

    @property
    def nbytes(self) -> int:
        return 2 * self.shared.nbytes + 4 * self.own.nbytes + 2 * self.sizes.nbytes + 32 * len(self.shared)

    def take(self, rows: IndexArray) -> SegmentPart:
        layout, entries = self.layout.take(rows)
        shared, chance = self.shared[rows], self.chance[rows]
        own, segments, extra = self.own[entries], self.segments[entries], self.extra[entries]
        return SegmentPart(
            self.rest, self.sizes, self.segment_of, self.people, shared, chance, layout, own, segments, extra
        )

    def compact(self) -> SegmentPart:
        layout, used = self.layout.compact()
        sizes, segment_of = self.sizes[used], self.segment_of[used]
        rest = np.maximum(self.people - sum_by(segment_of, sizes, len(self.rest)), self.rest)
        return replace(self, rest=rest, sizes=sizes, segment_of=segment_of, layout=layout)

    def beyond(self, state: Unreached) -> SegmentPart:
        """Nobody is ever reached for sure, so nothing can be dropped."""
        return self

    def by_segment(self, of_fans: FloatArray) -> FloatArray:
        return sum_by(self.segment_of, of_fans, len(self.rest))

    def of_all(self) -> tuple[Unreached, float]:
        columns, fans, shared = self.layout.columns, self.sizes.copy(), self.shared.sum(axis=0)
        own, sizes = sum_by(columns, self.own, len(fans))[columns], fans[columns]
        reached = sizes * -np.expm1(-own)
        fans[columns] = sizes - reached
        won = sum_by(self.segments, reached * (self.own / own), len(shared))  # a fan's entries share the credit
        people = np.maximum(self.people - won, self.rest)
        return Unreached(np.exp(-shared), fans, people), float(won.sum() - people @ np.expm1(-shared))

    def add(self, state: Unreached, row: int) -> float:
        span = self.layout.span(row)
        fans = self.layout.columns[span]
        before = state.fans[fans]
        won = before * -np.expm1(-self.own[span])
        state.fans[fans] = before - won
        won = sum_by(self.segments[span], won, len(self.rest))
        state.people = np.maximum(state.people - won, self.rest)
        gain = float(state.missed @ (won + state.people * self.chance[row]))
        state.missed = state.missed * np.exp(-self.shared[row])
        return gain

    def gains(self, state: Unreached) -> FloatArray:
        of_fans = state.fans.take(self.layout.columns)
        of_fans *= state.missed.take(self.segments)
        of_fans *= self.extra
        return self.chance @ (state.missed * state.people) + self.layout.row_sums(of_fans)

    def losses(self) -> FloatArray:
        fans = self.layout.columns
        missed_by_others = np.exp(self.shared - self.shared.sum(axis=0))
        own_of_others = sum_by(fans, self.own, len(self.sizes))[fans] - self.own
        won = self.sizes[fans] * np.exp(-own_of_others) * -np.expm1(-self.own)
        of_fans = self.layout.row_sums(won * missed_by_others[self.layout.rows(), self.segments])
        return np.asarray((missed_by_others * self.chance) @ self.of_all()[0].people + of_fans)

    def subset_gains(self, state: Unreached) -> FloatArray:
        """A subset is a subset of each half of the rows, so all of them come from one matrix product."""
        people, segments, groups, own_chances = self._groups(state)
        n_rows, rows = len(self.shared), self.layout.rows()
        order = np.argsort(groups, kind="stable")
        ends = np.searchsorted(groups[order], np.arange(0, len(people) + _GROUPS_AT_ONCE, _GROUPS_AT_ONCE))
        gains = np.zeros((1 << (n_rows - n_rows // 2), 1 << (n_rows // 2)))
        for index, first in enumerate(range(0, len(people), _GROUPS_AT_ONCE)):
            block, entries = slice(first, first + _GROUPS_AT_ONCE), order[ends[index] : ends[index + 1]]
            chances = self.chance[:, segments[block]]
            np.add.at(chances, (rows[entries], groups[entries] - first), own_chances[entries])
            low, high = _subset_chances(chances[: n_rows // 2]), _subset_chances(chances[n_rows // 2 :])
            gains += (high @ people[block])[:, None] + ((1 - high) * people[block]) @ low.T
        return gains.ravel()

    def _groups(self, state: Unreached) -> tuple[FloatArray, IndexArray, IndexArray, FloatArray]:
        """Unreached people and segment of each group; for each entry its group, and what it adds to the chance there.

        Reach is linear in the chance of a fan whom only one row has, so a row's such fans form one group a segment.
        """
        n_segments, n_fans, fans = len(self.rest), len(self.sizes), self.layout.columns
        sole = np.bincount(fans, minlength=n_fans)[fans] == 1
        names = np.where(sole, n_fans + self.layout.rows() * n_segments + self.segments, fans)
        _, firsts, groups = np.unique(names, return_index=True, return_inverse=True)
        left = state.fans[fans]
        sizes = np.where(sole[firsts], sum_by(groups, left, len(firsts)), left[firsts])
        own_chances = self.extra * left / np.maximum(sizes[groups], 1e-300)
        untouched = state.fans.copy()
        untouched[fans] = 0
        segments = np.concatenate([self.segments[firsts], np.arange(n_segments)])
        people = np.concatenate([sizes, self.rest + self.by_segment(untouched)]) * state.missed[segments]
        return people, segments, groups, own_chances

    def envelope(self, state: Unreached) -> SegmentEnvelope:
        return SegmentEnvelope(self, state)


def _subset_chances(chances: FloatArray) -> FloatArray:
    table = np.zeros((1 << len(chances), chances.shape[1]))
    for row, chance in enumerate(chances):
        table[1 << row : 2 << row] = table[: 1 << row] * (1 - chance) + chance
    return table


class SegmentEnvelope:
    """Replace g(H) = 1 - exp(-H), below a level L, by its tangent at L. That lies above g and is concave, so

        g(sum of h) <= intercept + sum of exp(-L) * bent(h),    bent(h) = min(h, L) + g(max(h - L, 0)).

    Each segment and fan has its own level. Small hazards get the tangent's bound, and sure ones that of coverage.
    """

    def __init__(self, part: SegmentPart, state: Unreached) -> None:
        self._part = part
        self._largest = part.shared.max(axis=0, initial=0)
        self._beneath = part.shared[part.layout.rows(), part.segments]
        fan_largest = part.layout.column_maxima(part.own, len(part.sizes)) + self._largest[part.segment_of]
        fan_missed = state.missed[part.segment_of] * state.fans / np.maximum(part.sizes, 1e-300)
        self._levels = _first_levels(state.missed, self._largest)
        self._fan_levels = _first_levels(fan_missed, fan_largest)

    def cut(self) -> tuple[float, FloatArray]:
        part, fans = self._part, self._part.layout.columns
        slopes, fan_slopes = part.rest * np.exp(-self._levels), part.sizes * np.exp(-self._fan_levels)
        base = part.rest @ _intercept(self._levels) + part.sizes @ _intercept(self._fan_levels)
        bends = self._largest > self._levels
        # For other sources' fans the plain tangent stands in, which keeps this pass sparse.
        worth = part.shared @ (slopes * ~bends + part.by_segment(fan_slopes))
        worth += _bent(part.shared[:, bends], self._levels[bends]) @ slopes[bends]
        more = _bent(self._beneath + part.own, self._fan_levels[fans]) - self._beneath
        return float(base), np.maximum(worth + part.layout.row_sums(fan_slopes[fans] * more), 0)

    def lower_at(self, rows: IndexArray, shares: FloatArray, step: float) -> None:
        """The best level for a plan solves L = sum of share * min(h, L)."""
        plan = self._part.take(rows)
        fans, beneath = plan.layout.columns, plan.shared[plan.layout.rows(), plan.segments]
        more = (np.minimum(beneath + plan.own, self._fan_levels[fans]) - beneath) * shares[plan.layout.rows()]
        of_fans = (shares @ plan.shared)[plan.segment_of] + sum_by(fans, more, len(plan.sizes))
        self._levels = _toward(self._levels, shares @ np.minimum(plan.shared, self._levels), step)
        self._fan_levels = _toward(self._fan_levels, of_fans, step)


def _first_levels(missed: FloatArray, largest: FloatArray) -> FloatArray:
    """The plan's own hazards, kept off zero, from where a level could not grow."""
    hazards = -np.log(np.maximum(missed, 1e-20))
    hazards = np.where(largest > 2, np.minimum(hazards, 2), hazards)
    return np.maximum(hazards, np.clip(largest, 1e-100, 1) / 8)


def _toward(levels: FloatArray, wanted: FloatArray, step: float) -> FloatArray:
    return np.minimum(levels + step * (np.clip(wanted, 0, 5 * levels) - levels), _CERTAIN)


def _intercept(levels: FloatArray) -> FloatArray:
    return np.asarray(-np.expm1(-levels) - levels * np.exp(-levels))


def _bent(hazards: FloatArray, levels: FloatArray) -> FloatArray:
    below = np.minimum(hazards, levels)
    return np.asarray(below - np.expm1(below - hazards))
