"""How often each source reached each person, from the cascades that name who responded."""

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.candidates.interface import Task

_MOST_CLAIMS = 4_000_000  # a combined set's people times its members; sets past this are left out, at random
_ROUNDS = 6
_PRIOR_CASCADES = 0.3  # imagined ones, in which a source reaches people by their popularity


def response_counts(task: Task, rng: np.random.Generator) -> tuple[sparse.csr_array, FloatArray, FloatArray]:
    """counts (n_rows, n_people), the exposure (n_rows,) that they rest on, and each person's size (n_people,).

    A cascade adds weight * level * dose * G(window - delay) to the exposure of each of its sources.
    """
    data, effects, design = task.data, task.marginals.effects, task.data.table.design
    table, (by_set, sizes) = data.table, _by_set(task)
    order = rng.permutation(table.n_sets)
    claims = np.cumsum((design.widths * np.diff(by_set.indptr) * (design.widths > 1))[order])[np.argsort(order)]
    used = (design.widths == 1) | (claims <= _MOST_CLAIMS)
    cascades = np.repeat(np.arange(table.n_cascades), design.widths[table.set_of])
    entries = design.entries_of(table.set_of)
    bins, into = data.axis.locate(table.windows[cascades] - (0 if design.delays is None else design.delays[entries]))
    before, after = (effects.arrived[design.sources[entries], edges] for edges in (bins, bins + 1))
    weights = (table.weights * table.levels * table.named * used[table.set_of])[cascades]
    exposure = sum_by(entries, weights * (before + into * (after - before)), len(design.sets))
    exposure = np.round(exposure * (1 if (doses := effects.doses(design)) is None else doses), 9)

    counts = sparse.csr_array(design.members[design.widths == 1].T @ by_set[design.widths == 1])
    total = sum_by(design.sources, exposure, counts.shape[0])
    if by_set[combined := used & (design.widths > 1)].nnz:
        members = design.weighted(exposure + 1e-9)[combined]
        counts = counts + _shared_out(members, by_set[combined], counts, total, task.marginals.reach, rng)
    return counts, total, sizes


def _by_set(task: Task) -> tuple[sparse.csr_array, FloatArray]:
    """The responses (n_sets, n_people) that each set's sources brought, and what each person stands for.

    A person's size is their mean value, over the share of responses that are named: the unnamed are taken for other
    people like them. Among k names, each stands for at most k people, so that a few cannot speak for a crowd.
    """
    table, n = task.data.table, task.data.table.n_sets
    events = table.events.take(table.named[table.events.cascade_of])
    named = sum_by(table.set_of[events.cascade_of[events.people >= 0]], None, n) + 1e-9
    shares = np.clip(named / (sum_by(table.set_of[events.cascade_of], None, n) + 1e-9), np.minimum(1 / named, 1), 1)
    events = events.take(events.people >= 0)
    sets, weights = table.set_of[events.cascade_of], table.weights[events.cascade_of]
    values = np.ones(len(sets)) if events.weights is None else events.weights + 1e-9
    sizes: FloatArray = np.bincount(events.people, values) / (np.bincount(events.people, shares[sets]) + 1e-300)
    sizes *= min((task.data.population or np.inf) / sizes.sum(), 1)
    by_set = sparse.csr_array((weights, (sets, events.people)), shape=(n, len(sizes)))
    outcomes = sum_by(sets, weights * values, n) / shares
    of_set = np.repeat(np.arange(n), np.diff(by_set.indptr))
    by_set.data *= (outcomes / np.maximum(np.asarray(by_set @ sizes), 1e-300))[of_set]
    if rate := task.marginals.effects.baseline:
        # The baseline goes to those who respond in controls too, and what is left of it to all responders equally.
        lasted = sum_by(table.set_of, table.weights * table.levels * table.windows * table.named, n)
        habits = (controls := table.design.widths == 0) @ by_set / max(lasted @ controls, 1e-300)
        by_set.data = np.maximum(by_set.data - lasted[of_set] * habits[by_set.indices], 0)
        for _ in range(10):  # Newton's steps
            excess = np.maximum(by_set @ sizes - outcomes + rate * lasted, 0)
            by_set.data = np.maximum(by_set.data - (excess / (np.asarray(by_set.sign() @ sizes) + 1e-9))[of_set], 0)
        by_set.eliminate_zeros()
    return by_set, sizes


def _shared_out(
    members: sparse.csr_array,
    by_set: sparse.csr_array,
    alone: sparse.csr_array,
    exposure: FloatArray,
    reach: FloatArray,
    rng: np.random.Generator,
) -> sparse.csr_array:
    """Credit for the people whom combined sets reached, by stochastic EM. `members` holds the exposures.

    One member is drawn as the one who surely reached the person, by its rate with them in its other sets. An even
    split would make all members look like twins. The others get credit at the rate at which they would have too.
    """
    sets, people = by_set.tocoo().coords
    claims = members[sets]
    response: IndexArray = np.repeat(np.arange(len(sets)), np.diff(claims.indptr))
    keys, cell = np.unique(claims.indices.astype(np.int64) * alone.shape[1] + people[response], return_inverse=True)
    cells = np.divmod(keys, alone.shape[1])
    popularity = (np.bincount(people) / len(people))[people[response]]
    elsewhere, prior = exposure[claims.indices] - claims.data + _PRIOR_CASCADES, reach[claims.indices] * popularity
    luck, credit, own = rng.exponential(size=len(cell)) / claims.data, np.zeros(len(cell)), alone[cells]
    for _ in range(_ROUNDS):
        rate = np.maximum((own + sum_by(cell, credit, len(keys)))[cell] - credit, 0) / elsewhere
        claim = np.minimum(rate + _PRIOR_CASCADES * prior / elsewhere, 1) / luck
        owner = claim == np.maximum.reduceat(claim, claims.indptr[:-1])[response]
        credit = by_set.data[response] * np.where(owner, 1, np.minimum(rate, 1))
    return sparse.csr_array((sum_by(cell, credit, len(keys)), cells), shape=alone.shape)
