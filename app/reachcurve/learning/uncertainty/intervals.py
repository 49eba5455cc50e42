"""The variances of a fitted model, in the form that `model/intervals.py` makes bounds from."""

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.marginals.laplace import COMMON_SLOPE_DEVIATION, SLOPE_DEVIATION
from reachcurve.learning.marginals.marginals import Marginals
from reachcurve.learning.uncertainty.jackknife import UNLINKED_DEVIATION
from reachcurve.learning.uncertainty.residuals import Residuals
from reachcurve.learning.uncertainty.unidentified import hidden_in_sets, unsplit_variances, unwatched_variances
from reachcurve.model.blend import Blend
from reachcurve.model.history import History
from reachcurve.model.intervals import Intervals, SharedErrors
from reachcurve.model.report import OverlapOrigin

_NO_EVENT_BOUND = 1.92  # events: the 95% quantile of a Poisson mean after a count of 0, under Jeffreys' prior
_SURER_TOGETHER = 0.8
_ENOUGH_TO_GO_BY = 10  # sources whose overlap is known, for the others' to be taken as like theirs


def source_variances(
    data: Binned, function: Blend, marginals: Marginals, residuals: Residuals, history: History, own_marginals: bool
) -> FloatArray:
    """(n_rows, n_checkpoints). With `own_marginals`, the function's distance from ours counts as error too."""
    alone, arrived, variances = function.alone(marginals.checkpoints), marginals.effects.arrived, marginals.variances
    if own_marginals:
        variances = variances + (alone - marginals.reach[:, None] * arrived[:, marginals.checkpoints]) ** 2
    if data.is_plain:  # else the shared errors hold this
        variances = np.maximum(variances, unsplit_variances(data.table.design, alone))
    return variances + unwatched_variances(data, history.watched_until, arrived, alone) + residuals.variances()


def make_intervals(
    data: Binned,
    function: Blend,
    marginals: Marginals | None,
    variances: FloatArray | None,
    history: History,
    origin: OverlapOrigin,
    overlap: float,
    ceiling: float,
) -> Intervals:
    """In the units of the measure. Without events there are no marginals and no variances."""
    n_rows, worth = len(history.cascades) + 1, data.table.worth
    checkpoints = np.array([len(data.axis.bin_ends)]) if marginals is None else marginals.checkpoints
    alone = function.alone(checkpoints)
    deviations = np.zeros_like(alone) if variances is None else np.sqrt(variances)
    group, correlations, shared = np.full(n_rows, -1), np.zeros(0), marginals.shared_errors if marginals else None
    if marginals is not None and data.is_plain:
        group, correlations = _groups(marginals, deviations[:, -1])
    if shared is None and data.table.amounts is not None:  # no amount ever varied, so the priors stand
        common = np.full((n_rows, 1), COMMON_SLOPE_DEVIATION)
        shared = SharedErrors(0 * common, common, np.full(n_rows, SLOPE_DEVIATION))
    unheard = _NO_EVENT_BOUND / np.maximum(history.cascades, 1) * (~history.answered & (history.cascades > 0))
    unheard = np.append(unheard, 0.0)
    if not history.answered.any():
        unheard[unheard == 0] = unheard.max()
    linked = np.append(history.linked, False)
    nothing_to_go_by = ~linked & (origin != "population") & (linked.sum() < _ENOUGH_TO_GO_BY)
    return Intervals(
        np.append(data.axis.bin_ends[checkpoints[:-1] - 1], data.table.windows.max()),
        worth * alone,
        worth * deviations,
        group,
        correlations,
        worth * np.maximum(unheard[:, None], hidden_in_sets(data.table.design, alone) * (origin == "assumed")),
        np.where(linked & (origin != "population"), overlap, max(overlap, UNLINKED_DEVIATION)) * (origin != "assumed"),
        nothing_to_go_by | (origin == "assumed"),
        ceiling,
        shared,
    )


def _groups(marginals: Marginals, deviations: FloatArray) -> tuple[IndexArray, FloatArray]:
    """Each source joins the set that it ran in most. If that set's size pins its group's sum, their errors cancel."""
    evidence, crowd, design = marginals.evidence, marginals.audience.crowd, marginals.evidence.design
    order = np.lexsort((-evidence.cascades[design.sets], design.sources))
    home = design.sets[order[np.searchsorted(design.sources[order], design.ran)]]
    n_sets, own = len(evidence.sizes), deviations[design.ran]
    members, squares, sums = (sum_by(home, values, n_sets) for values in (None, own**2, own))
    predicted = crowd.reach(design.members @ crowd.hazard(marginals.reach))
    kept = predicted / (design.members @ marginals.reach)
    noise = (
        evidence.dispersion.variance(predicted) / np.maximum(evidence.cascades, 1e-9)
        + (predicted - evidence.sizes) ** 2
    )
    together = noise / kept**2 + np.maximum(design.members @ deviations**2 - squares, 0)
    groups = np.flatnonzero((members > 1) & (together < _SURER_TOGETHER * squares))
    correlations = (together - squares)[groups] / np.maximum((sums**2 - squares)[groups], 1e-300)
    numbers, group = np.full(n_sets, -1), np.full(len(deviations), -1)
    numbers[groups] = np.arange(len(groups))
    group[design.ran] = numbers[home]
    return group, np.maximum(correlations, -1 / (members[groups] - 1))
