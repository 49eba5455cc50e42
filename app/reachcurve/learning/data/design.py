"""The design matrix: how the sources were run. A *set* is one distinct choice of sources, amounts and delays."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from reachcurve.arrays import BoolArray, FloatArray, IndexArray, concatenated_ranges, sum_by
from reachcurve.model.component import Activation

_MOST_DENSE = 20_000  # cells; below it, a sparse matrix takes longer to set up than a dense one to multiply


@dataclass(frozen=True)
class Design:
    """A column for each source, whether it ran or not, and one for a typical source. A control's row is empty."""

    members: sparse.csr_array  # (n_sets, n_rows), 1 where the set holds the source
    amounts: FloatArray | None = None  # for each entry of `members`, over the source's usual one; None if all are 1
    delays: FloatArray | None = None  # for each entry; None if all are 0

    @cached_property
    def widths(self) -> IndexArray:
        return np.diff(self.members.indptr).astype(np.int64)

    @cached_property
    def sets(self) -> IndexArray:
        """The set of each entry."""
        return np.repeat(np.arange(len(self.widths)), self.widths)

    @cached_property
    def sources(self) -> IndexArray:
        """The source of each entry."""
        return self.members.indices.astype(np.int64)

    @cached_property
    def first_sources(self) -> IndexArray:
        """Of each set: its source, if it has just one."""
        return np.append(self.sources, 0)[self.members.indptr[:-1]]

    @cached_property
    def ran(self) -> IndexArray:
        """The sources that some set holds."""
        return np.flatnonzero(np.bincount(self.sources))

    @cached_property
    def first_delays(self) -> FloatArray:
        """When each set's first source began; infinite for a control."""
        first = np.full(len(self.widths), np.inf)
        np.minimum.at(first, self.sets, 0 if self.delays is None else self.delays)
        return first

    @cached_property
    def launches(self) -> tuple[IndexArray, FloatArray, IndexArray]:
        """The distinct pairs of source and delay, as two arrays, and each entry's pair."""
        if self.delays is None:
            return self.ran, np.zeros(len(self.ran)), np.searchsorted(self.ran, self.sources)
        delays, delay_of = np.unique(self.delays, return_inverse=True)
        pairs, pair_of = np.unique(self.sources * len(delays) + delay_of, return_inverse=True)
        return pairs // len(delays), delays[pairs % len(delays)], pair_of

    @cached_property
    def keys(self) -> NDArray[np.uint64]:
        """A hash of each set's sources and amounts."""
        amounts = np.ones(len(self.sources)) if self.amounts is None else self.amounts
        return self.summed(mixed(self.sources, np.rint(1e9 * np.log(amounts)).astype(np.int64)))

    @cached_property
    def as_usual(self) -> BoolArray:
        """The sets whose sources all ran at their usual amount, from the start."""
        odd = np.zeros(len(self.sets)) + (0 if self.amounts is None else self.amounts != 1)
        return np.asarray(sum_by(self.sets, odd + (0 if self.delays is None else self.delays), len(self.widths)) == 0)

    def summed(self, hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
        """For each set, the sum of its entries' hashes."""
        return np.diff(np.append(np.uint64(0), hashes.cumsum())[self.members.indptr])

    def weighted(self, weights: FloatArray | None) -> sparse.csr_array:
        """`members`, with these weights for its entries."""
        members = self.members
        return (
            members if weights is None else sparse.csr_array((weights, members.indices, members.indptr), members.shape)
        )

    def by_launch(self, doses: FloatArray) -> sparse.csr_array | FloatArray:
        """(n_sets, n_launches): the dose of each launch in each set."""
        sources, _, launch_of = self.launches
        if len(self.widths) * len(sources) > _MOST_DENSE:
            return sparse.csr_array((doses, launch_of, self.members.indptr), shape=(len(self.widths), len(sources)))
        matrix = np.zeros((len(self.widths), len(sources)))
        matrix[self.sets, launch_of] = doses
        return matrix

    def entries_of(self, sets: IndexArray) -> IndexArray:
        """The places of these sets' members, end to end."""
        return concatenated_ranges(self.members.indptr[sets].astype(np.int64), self.widths[sets])

    def take(self, sets: IndexArray) -> Design:
        entries = self.entries_of(sets)
        return Design(self.members[sets], *(None if a is None else a[entries] for a in (self.amounts, self.delays)))

    def activation(self, set: int, doses: FloatArray | None) -> Activation:
        """`doses` has one for each entry."""
        entries = slice(*self.members.indptr[set : set + 2])
        doses, delays = (None if column is None else column[entries] for column in (doses, self.delays))
        return Activation(self.sources[entries], doses, delays)

    def least_of_own_sets(self, of_sets: FloatArray | IndexArray) -> FloatArray:
        """For each source, the least value among its sets; 0 for one that never ran."""
        order, least = np.argsort(self.sources, kind="stable"), np.zeros((self.members.shape[1], *of_sets.shape[1:]))
        least[self.ran] = np.minimum.reduceat(of_sets[self.sets[order]], np.searchsorted(self.sources[order], self.ran))
        return least


def mixed(*columns: IndexArray) -> NDArray[np.uint64]:
    """A hash of each row of these columns (SplitMix64)."""
    state = np.zeros(len(columns[0]), dtype=np.uint64)
    for column in columns:
        state = state + column.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
    return state
