"""Who overlaps whom, from the people that each source reached. Source s reaches person p with

    chance[s, p] = 1 - (1 - own[s, p]) exp(-h[s] readiness[p]),    own[s, p] = counts[s, p] / exposure[s]

`own` is scaled down where it adds up to more than the marginals' reach, and h[s] makes up what it lacks.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import logit

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.candidates.crowd import fit_crowd
from reachcurve.learning.candidates.extrapolation import extended
from reachcurve.learning.candidates.interface import Candidate, Fit, Task
from reachcurve.learning.candidates.people.grouping import grouped
from reachcurve.learning.candidates.people.responses import response_counts
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.regression.crowd import FULL, chances_for
from reachcurve.learning.regression.marginals import Marginals
from reachcurve.learning.settings import FitSettings
from reachcurve.model.segments import Fans, SegmentCoverage, by_dose

_CLASS_RATIO = 1.7  # of the popularity of one segment to that of the next
_PRIOR_CASCADES = 0.1  # imagined ones of each source: a chance of 1 would leave no room to grow past the horizon
_FEW_SOURCES = 3.0  # ids of this many sources tell half of where the others' responders are


def unavailable(data: Binned, settings: FitSettings) -> str | None:
    if not data.n_named:
        return "No cascade names who responded."
    return "`reached` names more people than `population`." if data.names_too_many else None


def fit_people(task: Task) -> Fit:
    data, marginals, reach, rng = task.data, task.marginals, task.marginals.reach, task.rng()
    if not data.n_named:  # all the named cascades are held out
        return fit_crowd(task)
    counts, exposure, people = response_counts(task, rng)
    if not counts.count_nonzero():  # the named cascades are too large to share out
        return fit_crowd(task)
    task.progress(0.6)
    own = sparse.csr_array(
        counts.multiply(1 / np.maximum(counts @ people / reach, exposure + _PRIOR_CASCADES)[:, None])
    )
    # A source whose reach still grows with its amount cannot be sure of its people yet.
    effects, crowd, chances = marginals.effects, marginals.crowd, np.linspace(FULL, 1e-6, 100)
    elasticity = effects.exponent / (1 + effects.saturation) * crowd.hazard(reach) * crowd.slope(crowd.hazard(reach))
    most = np.interp(elasticity / reach * (data.table.design.amounts is not None), by_dose(chances) / chances, chances)
    own.data = np.minimum(own.data, np.repeat(most, np.diff(own.indptr)))
    own.eliminate_zeros()
    segment_of, sizes, readiness = _segments(task, own, people, exposure)
    fans, fan_sizes = grouped(own.T.tocsr(), people, segment_of, rng)
    task.progress(0.9)

    own, fan_segments = own[:, fans], segment_of[fans]
    fan_sizes *= np.minimum(sizes / (sum_by(fan_segments, fan_sizes, len(sizes)) + 1e-9), 1)[fan_segments]
    rows, index = (axis.astype(np.int64) for axis in own.tocoo().coords)
    own.data /= np.maximum(own @ fan_sizes / reach, 1)[rows]  # sampling may have added some
    taken = own @ (np.eye(len(sizes))[fan_segments] * fan_sizes[:, None])
    chances = chances_for(np.maximum(reach - taken.sum(axis=1), 0), sizes - taken, readiness)
    keen = np.minimum(1 - (1 - own.data) * (1 - chances[rows, fan_segments[index]]), FULL)
    fans_of = Fans(fan_sizes, fan_segments, own.indptr.astype(np.int64), index, keen)
    function = SegmentCoverage(data.axis, sizes, chances, effects.arrived, fans_of)
    if data.table.amounts is not None:  # the marginals' doses hold the saturation that the chances now show themselves
        slope = np.clip(elasticity / np.maximum(function.summed(by_dose), 1e-9), 1e-3, 0.98)
        saturation = np.maximum(effects.exponent / slope - 1, 1e-3)
        effects = replace(effects, dose_shape=np.column_stack([logit(slope * (1 + saturation)), np.log(saturation)]))
    return Fit(extended(function, marginals, data.horizon), effects, marginals.fitting.convergence, "ids")


def _segments(
    task: Task, own: sparse.csr_array, people: FloatArray, exposure: FloatArray
) -> tuple[IndexArray, FloatArray, FloatArray]:
    """Each person's segment, and the segments' sizes and readiness. The last two are the unseen, and all beyond.

    Readiness is the number of sources that reached someone, less a discount that goes to the unseen (Good-Turing). It
    is mixed with an even readiness, by the share of all reach that belongs to sources of which ids say nothing.
    """
    table, ran, reach = task.data.table, task.data.table.design.ran, task.marginals.reach
    sources = np.bincount(own.indices, minlength=len(people))
    seen, once, twice = (float(people[which].sum()) for which in (sources > 0, sources == 1, sources == 2))
    sets, members = table.set_of[table.events.cascade_of], table.design.members
    named, total = (members.T @ np.bincount(sets, w, table.n_sets) for w in (table.events.people >= 0, None))
    told = np.maximum(own @ people, reach * (exposure > 0) * (named + 1e-9) / (total + 1e-9))[ran].sum()
    # Sources that were named only together tell no more than one would.
    n_told = min(told * reach[ran].sum() / (reach[ran] @ reach[ran]), len(np.unique(table.set_of[table.named])))
    anonymous = max(1 - told / reach[ran].sum(), 1e-6) / (1 + (n_told / _FEW_SOURCES) ** 2)
    most = task.marginals.crowd.even_size if task.marginals.origin != "assumed" else np.inf
    unseen = min(1 + once**2 / (2 * twice + 2), max(most - seen, 0.0))  # Chao's estimate
    beyond = people_beyond(seen + unseen, task.marginals, anonymous, reach)
    discount = min((once + 1) / (once + 2 * twice + 2), (once + 1) / (seen + 1e-9))
    _, segment_of = np.unique(np.floor(np.log(np.maximum(sources, 1)) / np.log(_CLASS_RATIO)), return_inverse=True)
    sizes = np.append(sum_by(segment_of, people * (sources > 0), 0), [unseen, beyond])
    mass = np.append(np.bincount(segment_of, people * np.maximum(sources - discount, 0)), [discount * seen, 0])
    popularity = np.minimum(mass / (sizes + 1e-9), sources.max()) / (mass.sum() + 1e-9)
    return segment_of, sizes, (1 - anonymous) * popularity + anonymous / sizes.sum()


def people_beyond(named: float, marginals: Marginals, anonymous_share: float, reach: FloatArray) -> float:
    """The part of the audience that lies beyond the `named` people, of whom ids tell. It holds every source's reach.

    Unless it was given, the crowd's size is a stand-in for what ids say nothing of, and counts by that share.
    """
    beyond = (marginals.crowd.even_size - named) * (1.0 if marginals.origin == "population" else anonymous_share)
    return max(beyond, float(reach.max()) / FULL - named, 0.0)


PEOPLE = Candidate("people", unavailable, fit_people, cost=0.3, model_error=0.01, uses_ids=True)
