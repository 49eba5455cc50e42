"""How often each source reached each person, from the cascades that name who responded."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, concatenated_ranges, sum_by
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.progress import Progress

_MOST_CLAIMS = 4_000_000  # a combined set's people times its members; sets past this are left out, at random
_ROUNDS = 6
_STRANGER = 0.3  # in cascades: how much the belief that a source reaches people by their popularity is worth


@dataclass(frozen=True)
class Responses:
    counts: sparse.csr_array  # (n_sources, n_people): cascades in which the source reached the person
    cascades: FloatArray  # (n_sources,): whole cascades that this rests on

    @classmethod
    def of(cls, data: Binned, reach: FloatArray, rng: np.random.Generator, progress: Progress) -> Responses:
        table, members = data.table, data.table.design.members
        known = table.events.people >= 0
        cells = (table.set_of[table.events.cascade_of[known]].astype(np.int32), table.events.people[known])
        by_set = sparse.csr_array(
            (np.ones(len(cells[0]), dtype=np.float32), cells), shape=(table.n_sets, table.events.people.max() + 1)
        )
        watched = np.round(data.axis.position(table.windows) * 2**20) / 2**20  # so that sums are exact in any order
        repeats = sum_by(table.set_of, watched * table.named, table.n_sets)
        progress(0.3)

        lengths = np.diff(members.indptr)
        alone, combined = np.flatnonzero(lengths == 1), rng.permutation(np.flatnonzero((lengths > 1) & (repeats > 0)))
        claims = np.cumsum((lengths * np.diff(by_set.indptr))[combined])
        combined = np.sort(combined[claims <= _MOST_CLAIMS])
        counts = sparse.csr_array(members[alone].T.tocsr() @ by_set[alone])
        cascades = members[alone].T @ repeats[alone] + members[combined].T @ repeats[combined]
        if len(combined):
            popularity = np.bincount(by_set.indices, minlength=by_set.shape[1]) / by_set.nnz
            sets = members[combined], by_set[combined], repeats[combined]
            counts = counts + _shared_out(*sets, counts, cascades, reach, popularity, rng, progress.part(0.3, 1))
        return cls(counts, cascades)


def _shared_out(
    members: sparse.csr_array,
    by_set: sparse.csr_array,
    repeats: FloatArray,
    alone: sparse.csr_array,
    cascades: FloatArray,
    reach: FloatArray,
    popularity: FloatArray,
    rng: np.random.Generator,
    progress: Progress,
) -> sparse.csr_array:
    """Credit for the people whom combined sets reached, by what each member did in its other sets.

    One member is drawn as the one who surely reached the person. An even split would make all members look like
    twins, and their union too small. The others get credit at the rate at which they would have done so too.
    """
    sets, people = (index.astype(np.int64) for index in by_set.tocoo().coords)
    lengths = np.diff(members.indptr)[sets].astype(np.int64)
    pair = np.repeat(np.arange(len(sets)), lengths)
    firsts = np.cumsum(lengths) - lengths
    source = members.indices[concatenated_ranges(members.indptr[sets].astype(np.int64), lengths)].astype(np.int64)
    keys, cell = np.unique(source * alone.shape[1] + people[pair], return_inverse=True)
    cells = np.divmod(keys, alone.shape[1])
    solo_counts = np.asarray(alone[cells]).ravel() if len(keys) else np.zeros(0)
    count, here = by_set.data[pair], repeats[sets][pair]
    elsewhere, stranger = cascades[source] - here, _STRANGER * reach[source] * popularity[people[pair]]
    luck = rng.exponential(size=len(pair))

    credit = np.zeros(len(pair))
    for round in range(_ROUNDS):
        progress(round / _ROUNDS)
        seen = np.maximum((solo_counts + sum_by(cell, credit, len(keys)))[cell] - credit, 0)
        chance = np.minimum((seen + stranger) / (elsewhere + _STRANGER), 1)
        claim = chance / luck
        owner = claim == np.maximum.reduceat(claim, firsts)[pair]
        fresh = count * np.where(owner, 1, np.minimum(seen / (elsewhere + _STRANGER), 1))
        # Sets take turns: all at once, two that share a source would swap their credit back and forth.
        credit = (
            fresh if round == _ROUNDS - 1 else np.where((rng.random(len(repeats)) < 0.6)[sets][pair], fresh, credit)
        )
    shared = sparse.csr_array((sum_by(cell, credit, len(keys)), cells), shape=alone.shape)
    shared.eliminate_zeros()
    return shared
