"""Who overlaps whom, from the people that each source reached.

A source reaches its own past responders about as often as it did, and spreads the rest of its reach over everyone by
popularity, people who were never seen included. Segments are classes of popularity.
"""

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.candidates.crowd import fit_crowd
from reachcurve.learning.candidates.interface import Candidate, Fit, Task
from reachcurve.learning.candidates.people.responses import Responses
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.marginals.crowd import FULL, chances_for
from reachcurve.learning.marginals.extrapolation import extended
from reachcurve.learning.settings import FitSettings
from reachcurve.model.segments import Fans, SegmentCoverage

_MOST_ENTRIES = 2_000_000
_CLASS_RATIO = 1.7
_STRANGERS = 0.1  # imagined cascades of each source, which reach people by popularity alone


def unavailable(data: Binned, settings: FitSettings) -> str | None:
    if not (data.table.events.people >= 0).any():
        return "No cascade names who responded."
    return "`reached` names more people than `population`." if exceed_population(data, settings) else None


def exceed_population(data: Binned, settings: FitSettings) -> bool:
    return bool(np.count_nonzero(np.bincount(data.table.events.people + 1)[1:]) > (settings.population or np.inf))


def fit_people(task: Task) -> Fit:
    data, marginals, population, rng, progress = (
        task.data,
        task.marginals,
        task.settings.population,
        task.rng(),
        task.progress,
    )
    if not (data.table.events.people >= 0).any():  # all the named cascades are held out
        return fit_crowd(task)
    reach = marginals.reach
    responses = Responses.of(data, reach, rng, progress.part(0, 0.6))
    counts, cascades = responses.counts, responses.cascades
    segment_of, sizes, readiness = _popularity_classes(counts, population)
    progress(0.7)
    trust = np.minimum(reach / np.maximum(counts.sum(axis=1), 1e-300), 1 / (cascades + _STRANGERS))
    own = sparse.csr_array(sparse.diags_array(trust) @ counts)
    own.data = np.minimum(own.data, FULL)
    own, fan_sizes, fan_segments = _grouped(own, segment_of, rng)
    progress(0.9)

    starts = own.indptr.astype(np.int64)
    rows, index = np.repeat(np.arange(len(reach)), np.diff(starts)), own.indices.astype(np.int64)
    people = own.data * fan_sizes[index]
    excess = np.maximum(sum_by(rows, people, len(reach)) / reach, 1)[rows]  # sampling fans may have added some
    taken = sum_by(rows * len(sizes) + fan_segments[index], people / excess, len(reach) * len(sizes)).reshape(
        len(reach), -1
    )
    sizes = np.maximum(sizes, sum_by(fan_segments, fan_sizes, len(sizes)))
    chances = chances_for(np.maximum(reach - taken.sum(axis=1), 0), sizes - taken, readiness)
    shared = chances[rows, fan_segments[index]]
    fans = Fans(fan_sizes, fan_segments, starts, index, np.minimum(shared + own.data / excess * (1 - shared), FULL))
    function = SegmentCoverage(data.axis, sizes, chances, marginals.effects.arrived, fans)
    return Fit(extended(function, marginals, data.horizon), marginals.effects, marginals.convergence, "ids")


def _popularity_classes(
    counts: sparse.csr_array, population: float | None
) -> tuple[IndexArray, FloatArray, FloatArray]:
    """Each person's class, and the classes' sizes and readiness. The last class is the people never seen.

    Popularity is the number of sources that reached someone, less a discount that goes to the unseen (Good-Turing).
    """
    sources = np.bincount(counts.indices, minlength=counts.shape[1])
    seen, once, twice = float((sources > 0).sum()), float((sources == 1).sum()), float((sources == 2).sum())
    discount = (once + 1) / (once + 2 * twice + 2)
    unseen = 1 + once**2 / (2 * twice + 2) if population is None else max(population - seen, 0.0)  # Chao's estimate
    unseen_share = min(discount * seen, once + 1)
    _, segment_of = np.unique(np.floor(np.log(np.maximum(sources, 1)) / np.log(_CLASS_RATIO)), return_inverse=True)
    sizes = np.append(np.bincount(segment_of, sources > 0), unseen)
    mass = np.append(
        np.bincount(segment_of, np.maximum(sources - unseen_share / max(seen, 1), 0) + 1e-3 * (sources > 0)),
        unseen_share,
    )
    return segment_of, sizes, np.minimum(mass / np.maximum(sizes, 1e-300), sources.max(initial=1))


def _grouped(
    own: sparse.csr_array, segment_of: IndexArray, rng: np.random.Generator
) -> tuple[sparse.csr_array, FloatArray, IndexArray]:
    """People with the same chances become one fan. If too many remain, a sample stands for them all."""
    by_person = own.T.tocsr()
    people = np.flatnonzero(np.diff(by_person.indptr))
    if len(people) == 0:
        return own[:, :0], np.zeros(0), np.zeros(0, dtype=np.int64)
    marks = rng.integers(2**63, size=own.shape[0], dtype=np.uint64)[by_person.indices]
    marks *= by_person.data.astype(np.float32).view(np.uint32).astype(np.uint64) | np.uint64(1)
    _, first, alike = np.unique(np.add.reduceat(marks, by_person.indptr[people]), return_index=True, return_counts=True)
    people, sizes = people[first], alike.astype(np.float64)
    lengths = np.diff(by_person.indptr)[people]
    if lengths.sum() > _MOST_ENTRIES:
        weight = sizes * by_person.sum(axis=1)[people] / np.sqrt(lengths)
        factor = _MOST_ENTRIES / (weight @ lengths)
        for _ in range(20):
            factor *= _MOST_ENTRIES / (np.minimum(factor * weight, 1) @ lengths)
        odds = np.minimum(factor * weight, 1)
        kept = rng.random(len(people)) < odds
        totals = [np.bincount(segment_of[people], part) for part in (sizes, kept * sizes / odds)]
        people, sizes = people[kept], (sizes / odds)[kept]
        sizes *= np.minimum(totals[0] / np.maximum(totals[1], 1e-300), 1)[segment_of[people]]
    return by_person[people].T.tocsr(), sizes, segment_of[people]


PEOPLE = Candidate("people", unavailable, fit_people, cost=0.3, model_error=0.01, uses_ids=True)
