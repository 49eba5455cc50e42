"""The variances of a fitted model, in the form that `model/intervals.py` makes bounds from."""

from dataclasses import replace

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.regression.laplace import Errors
from reachcurve.learning.regression.marginals import Marginals
from reachcurve.learning.regression.posterior import grid_shares
from reachcurve.learning.uncertainty.jackknife import UNLINKED_DEVIATION
from reachcurve.learning.uncertainty.residuals import Residuals
from reachcurve.learning.uncertainty.unidentified import hidden_in_sets, unsplit_variances, unwatched_variances
from reachcurve.model.blend import Blend
from reachcurve.model.history import History
from reachcurve.model.intervals import Intervals, SharedErrors, spread_of_hits
from reachcurve.model.report import OverlapOrigin

_NO_EVENT_BOUND = 1.92  # events: the 95% quantile of a Poisson mean after a count of 0, under Jeffreys' prior
_SURER_TOGETHER = 0.8
_ENOUGH_TO_GO_BY = 10  # sources whose overlap is known, for the others' to be taken as like theirs


def bare_intervals(data: Binned, function: Blend, history: History, origin: OverlapOrigin, overlap: float) -> Intervals:
    """With all but the sources' variances, in the units of the measure."""
    n_rows, worth, alone = len(history.cascades) + 1, data.table.worth, function.alone(data.checkpoints)
    unheard = _NO_EVENT_BOUND / np.maximum(history.cascades, 1) * (~history.answered & (history.cascades > 0))
    unheard = np.append(unheard, 0.0) / (data.table.usual_sizes.shares if data.table.usual_sizes else 1)
    if not history.answered.any():
        unheard[unheard == 0] = unheard.max()
    linked = np.append(history.linked, False)
    nothing_to_go_by = ~linked & (origin != "population") & (linked.sum() < _ENOUGH_TO_GO_BY)
    return Intervals(
        times=np.append(data.axis.bin_ends[data.checkpoints[:-1] - 1], data.table.windows.max()),
        alone=worth * alone,
        deviations=0 * alone,
        group=np.full(n_rows, -1),
        correlations=np.zeros(0),
        least_upper=worth
        * np.maximum(unheard[:, None], hidden_in_sets(data.table.design, alone) * (origin == "assumed")),
        overlap_deviation=np.where(linked & (origin != "population"), overlap, max(overlap, UNLINKED_DEVIATION))
        * (origin != "assumed"),
        overlap_unknown=nothing_to_go_by | (origin == "assumed"),
        ceiling=np.inf,
    )


def with_variances(
    bare: Intervals, marginals: Marginals, errors: Errors, residuals: Residuals, history: History, hits: float
) -> Intervals:
    """A source's variance is the grid's, or Laplace's where it is sure. How errors go together is Laplace's."""
    data, readings, arrived = marginals.data, marginals.fitting.readings, marginals.effects.arrived
    alone, relative = bare.alone / data.table.worth, marginals.relative_variances.copy()
    rescaled = errors.variances / (readings.variances * readings.kept**2)
    relative[readings.ran] *= (1 + (1 - grid_shares(readings)) * (rescaled - 1))[:, None]
    level = errors.level * np.sqrt(relative[readings.ran].min(axis=1) / errors.variances)[:, None]
    level, slope = readings.of_all(level, 0.0), readings.of_all(errors.slope, 0.0)
    correlated = (level**2).sum(axis=1, keepdims=True)
    # Where the function is far from the marginals, as that of `tcoverage` may be, either could be right.
    distance = np.abs(alone - hits * marginals.reach[:, None] * arrived[:, data.checkpoints])
    own = np.maximum(relative * alone**2, np.maximum(distance - 2 * np.sqrt(relative) * alone, 0) ** 2)
    own = np.maximum(own, unsplit_variances(data.table.design, marginals.evidence.exposures, alone))
    own = np.maximum(own - correlated * alone**2, 0)
    own += unwatched_variances(data, history.watched_until, arrived, alone) + residuals.variances()
    common = np.sqrt(readings.fit.level.variance + spread_of_hits(hits) ** 2)
    level, slope = np.column_stack([level, np.full(len(level), common)]), np.column_stack([slope, np.zeros(len(level))])
    used = level.any(axis=0) | (data.table.amounts is not None)
    shared = SharedErrors(level[:, used], slope[:, used], readings.of_all(errors.own_slope, errors.new_slope))
    group, correlations = _groups(marginals, np.sqrt(own[:, -1]), correlated[:, 0] * alone[:, -1] ** 2)
    deviations = data.table.worth * np.sqrt(own)
    return replace(
        bare, deviations=deviations, group=group, correlations=correlations, shared=shared if used.any() else None
    )


def _groups(marginals: Marginals, deviations: FloatArray, shared: FloatArray) -> tuple[IndexArray, FloatArray]:
    """Each source joins the set that it ran in most. If that set's size pins its group's sum, their errors cancel.

    The correlations are those of the `deviations`. The sources' `shared` variances cancel by themselves.
    """
    evidence, crowd, design = marginals.evidence, marginals.crowd, marginals.evidence.design
    order = np.lexsort((-evidence.cascades[design.sets], design.sources))
    home = design.sets[order[np.searchsorted(design.sources[order], design.ran)]]
    n_sets, own = len(evidence.sizes), deviations[design.ran]
    members, squares, sums = (sum_by(home, values, n_sets) for values in (None, own**2, own))
    predicted = evidence.expected(crowd, marginals.reach)
    kept = (predicted - evidence.offsets + 1e-9) / (design.members @ marginals.reach + 1e-9)
    noise = (
        evidence.dispersion.variance(predicted) / np.maximum(evidence.cascades, 1e-9)
        + (predicted - evidence.sizes) ** 2
    )
    together = noise / kept**2 + np.maximum(design.members @ deviations**2 - squares, 0)
    groups = np.flatnonzero(
        (members > 1) & (together < _SURER_TOGETHER * (squares + sum_by(home, shared[design.ran], n_sets)))
    )
    correlations = (together - squares)[groups] / np.maximum((sums**2 - squares)[groups], 1e-100)
    numbers, group = np.full(n_sets, -1), np.full(len(deviations), -1)
    numbers[groups] = np.arange(len(groups))
    group[design.ran] = numbers[home]
    return group, np.clip(correlations, -1 / (members[groups] - 1), 0)
