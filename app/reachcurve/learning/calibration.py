"""The fourth law: over its own cascades, each at its own window, a model's predicted total is the observed one."""

from dataclasses import replace

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray
from reachcurve.learning.candidates.interface import Candidate, Fit, Task
from reachcurve.learning.regression.marginals import Effects, Marginals
from reachcurve.model.blend import Blend
from reachcurve.model.component import Component

_MOST_SETS, _MOST_ROUGH_SETS = 300, 60  # each costs a query


def fit_calibrated(candidate: Candidate, task: Task) -> Fit:
    """The candidate's fit, with its audience and baseline scaled by the one factor that makes the totals agree."""
    fit, data = candidate.fit(task), task.data
    weights = data.table.weights
    predicted = predicted_total(fit.component, fit.effects, task.marginals, weights * data.table.levels, task.rough)
    room = data.room(fit.component.audience, fit.most_audience)
    factor = min(float(f"{weights @ data.sizes / predicted:.5g}"), room) if predicted > 0 else 1.0
    effects = replace(fit.effects, baseline=factor * fit.effects.baseline)
    return replace(fit, component=fit.component.scaled(factor), effects=effects)


def predicted_total(
    function: Component | Blend, effects: Effects, marginals: Marginals, factors: FloatArray, rough: bool = False
) -> float:
    """Of each cascade's outcome today, times its factor. Where the sets that need a query are many, a sample serves.

    That sample is drawn in proportion to the sets' totals under the regression, which the function's are close to.
    """
    data, table, design = marginals.data, marginals.data.table, marginals.data.table.design
    alone = (design.widths == 1) & design.as_usual
    own, sources = alone[table.set_of], design.first_sources[table.set_of]
    bins, into = data.axis.locate(table.windows[own])
    edges, place = np.unique(np.append(bins, bins + 1), return_inverse=True)
    before, after = function.alone(edges)[sources[own], place.reshape(2, -1)]
    total = factors[own] @ (before + into * (after - before)) + effects.baseline * factors @ table.windows

    guide = np.bincount(table.set_of, factors * marginals.fitting.readings.today[:, -1])
    sets, most = np.flatnonzero(~alone & (design.widths > 0) & (guide > 0)), _MOST_ROUGH_SETS if rough else _MOST_SETS
    weights = np.ones(len(sets))
    if len(sets) > most:
        order = sets[np.lexsort((guide[sets].round(6), design.widths[sets]))]
        ends = np.cumsum(guide[order])
        sets, times = np.unique(
            order[np.searchsorted(ends, (np.arange(most) + 0.5) / most * ends[-1])], return_counts=True
        )
        weights = times * ends[-1] / most / guide[sets]
    doses, firsts = effects.doses(design), np.searchsorted(table.set_of, [sets, sets + 1]).T.tolist()
    for set, weight, (first, end) in zip(sets.tolist(), weights.tolist(), firsts, strict=True):
        windows, window_of = np.unique(table.windows[first:end], return_inverse=True)
        total += weight * factors[first:end] @ function.curve(design.activation(set, doses), windows)[window_of]
    return float(total)


def hit_factor(marginals: Marginals, counted: BoolArray | None = None) -> float:
    """What rare hits and flops add to the sources' reach on average. Nothing says whose the next one will be."""
    data, trust = marginals.data, marginals.fitting.trust
    table, expected = data.table, marginals.fitting.readings.expected[:, -1]
    expected = expected * (table.weights @ data.sizes) / (table.weights @ expected)
    added = expected * (
        1 - marginals.effects.baseline * table.windows / (marginals.fitting.readings.today[:, -1] + 1e-300)
    )
    weights = table.weights / trust * ~marginals.set_aside * (1 if counted is None else counted)
    excess = weights @ ((1 - trust) * (data.sizes - expected))
    return max(1 + float(excess) / max(float(weights @ added), 1e-3 * float(weights @ expected), 1e-300), 0.1)
