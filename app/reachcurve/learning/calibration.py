"""The fourth law: over its own cascades, each at its own window, a model's predicted total is the observed one."""

from dataclasses import replace

import numpy as np

from reachcurve.learning.candidates.interface import Candidate, Fit, Task
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.likelihood import Effects
from reachcurve.learning.marginals.marginals import Marginals
from reachcurve.model.blend import Blend
from reachcurve.model.component import Component

_MOST_SETS, _MOST_ROUGH_SETS = 500, 100  # each costs a query


def fit_calibrated(candidate: Candidate, task: Task) -> Fit:
    """The candidate's fit, with its audience and baseline scaled by the one factor that makes the totals agree."""
    fit = candidate.fit(task)
    predicted = predicted_total(fit.component, fit.effects, task.marginals, task.data, task.rough)
    population = task.settings.population if task.settings.measure == "responses" else None
    most = min(fit.most_audience, population or np.inf) / max(fit.component.audience, 1e-300)
    factor = min(round(float(task.data.counts.events.sum()) / predicted, 4), max(most, 1)) if predicted > 0 else 1.0
    effects = replace(fit.effects, baseline=factor * fit.effects.baseline)
    return replace(fit, component=fit.component.scaled(factor), effects=effects)


def predicted_total(
    function: Component | Blend, effects: Effects, marginals: Marginals, data: Binned, rough: bool = False
) -> float:
    """Exact for sources that ran alone as usual. Where the other sets are many, a sample stands for them.

    That sample is drawn in proportion to the sets' totals under the marginals, which the function's are close to.
    """
    design, exposure = data.table.design, data.counts.exposure
    ending = -np.diff(exposure, axis=1, append=0)  # how many cascades were watched just to each bin's end
    edges = np.flatnonzero(ending.any(axis=0)) + 1
    alone = (design.widths == 1) & data.is_plain
    total = effects.baseline * (exposure @ data.durations).sum()
    total += (function.alone(edges)[design.members[alone].indices] * ending[alone][:, edges - 1]).sum()

    sets, most = np.flatnonzero(~alone & (design.widths > 0)), _MOST_ROUGH_SETS if rough else _MOST_SETS
    weights = np.ones(len(sets))
    if len(sets) > most:
        guide = np.concatenate([(steps * exposure[part]).sum(axis=1) for part, steps in marginals.expected(data)])[sets]
        order = np.lexsort((guide, design.widths[sets]))
        ends = np.cumsum(guide[order])
        drawn, times = np.unique(
            order[np.searchsorted(ends, (np.arange(most) + 0.5) / most * ends[-1])], return_counts=True
        )
        sets, weights = sets[drawn], times * ends[-1] / most / np.maximum(guide[drawn], 1e-300)
    doses = effects.doses(design)
    for set, weight in zip(sets.tolist(), weights.tolist(), strict=True):
        if len(bins := np.flatnonzero(ending[set])):
            total += (
                weight * ending[set, bins] @ function.curve(design.activation(set, doses), data.axis.bin_ends[bins])
            )
    return float(total)
