"""How unsure a fitted model is: everything that its intervals are made from."""

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.marginals.marginals import SourceCurves
from reachcurve.learning.selection.folds import N_FOLDS
from reachcurve.learning.uncertainty.residuals import Measured
from reachcurve.learning.uncertainty.unidentified import (
    hidden_in_sets,
    misfit_variances,
    unsplit_variances,
    unwatched_variances,
)
from reachcurve.model.blend import Blend
from reachcurve.model.component import Activation, Component
from reachcurve.model.history import History
from reachcurve.model.intervals import Intervals
from reachcurve.model.report import CandidateName, OverlapOrigin

# What more data would not mend, as a share of the overlap: one crowd gives all sets alike the average overlap.
_FORM_DOUBT = {"crowd": 0.3, "tcoverage": 0.3, "relays": 0.1, "combinations": 0.02, "people": 0.01}
UNLINKED_DOUBT = 0.6
_PROBES, _LARGEST_PROBE = 40, 10
_NO_EVENT_BOUND = 1.92  # events: the 95% quantile of a Poisson mean after a count of 0, under Jeffreys' prior
_SURER_AS_A_TEAM = 0.8
_ENOUGH_TO_GO_BY = 10  # sources whose overlap is known, for the others' to be taken as like theirs


def make_intervals(
    data: Binned,
    function: Blend,
    curves: SourceCurves | None,
    measured: Measured | None,
    history: History,
    origin: OverlapOrigin,
    doubt: float,
    population: float | None,
    *,
    follows_curves: bool,
) -> Intervals:
    """`follows_curves` is false for tcoverage, whose distance from the sources' curves then counts as error too."""
    n_rows, members = len(history.cascades) + 1, data.table.members
    checkpoints = np.array([len(data.axis.bin_ends)]) if curves is None else curves.checkpoints
    alone = function.alone(checkpoints)
    variances, team, correlations = np.zeros_like(alone), np.full(n_rows, -1), np.zeros(0)
    if curves is not None and measured is not None:
        variances = curves.variances
        if not follows_curves:
            variances = variances + (alone - curves.reach[:, None] * curves.arrived[:, checkpoints]) ** 2
        variances = np.maximum(variances, unsplit_variances(members, alone))
        variances += unwatched_variances(data, history.watched_until, curves.arrived, alone)
        variances += misfit_variances(measured)
        team, correlations = _teams(curves, np.sqrt(variances[:, -1]))
    unheard = np.where(history.answered, 0.0, _NO_EVENT_BOUND / history.cascades)
    unheard = np.append(unheard, 0.0 if history.answered.any() else unheard.max())
    linked = np.append(history.linked, False)
    nothing_to_go_by = ~linked & (origin != "population") & (linked.sum() < _ENOUGH_TO_GO_BY)
    return Intervals(
        np.append(data.axis.bin_ends[checkpoints[:-1] - 1], history.watched_until.max()),
        alone,
        np.sqrt(variances),
        team,
        correlations,
        np.maximum(unheard[:, None], hidden_in_sets(members, alone) * (origin == "assumed")),
        np.where(linked & (origin != "population"), doubt, max(doubt, UNLINKED_DOUBT)) * (origin != "assumed"),
        nothing_to_go_by | (origin == "assumed"),
        population or np.inf,
    )


def overlap_doubt(
    name: CandidateName, function: Component, without_a_fold: tuple[Component, IndexArray] | None
) -> float:
    """The standard deviation of the logarithm of overlap's strength: a jackknife on random sets, and the form's own."""
    if without_a_fold is None:
        return UNLINKED_DOUBT
    other, rows = without_a_fold
    rng, last = np.random.default_rng(0), np.array([len(function.axis.bin_ends)])
    theirs = other.alone(np.array([len(other.axis.bin_ends)]))[:, 0]
    ours, common = function.alone(last)[:, 0], np.flatnonzero(rows < len(theirs) - 1)
    if len(common) < 2:
        return UNLINKED_DOUBT
    end = function.axis.bin_ends[-1:]
    lost, moved = 0.0, 0.0
    for size in rng.integers(2, min(_LARGEST_PROBE, len(common)) + 1, _PROBES):
        sources = rng.choice(common, size, replace=False)
        overlap, other_overlap = ours[sources].sum() - function.curve(Activation(sources), end)[0], 0.0
        # Overlap grows with the products of the sources' reach, whose own doubt is counted elsewhere.
        if (other_products := _products(theirs[rows[sources]])) > 0:
            other_overlap = theirs[rows[sources]].sum() - other.curve(Activation(rows[sources]), end)[0]
            other_overlap *= _products(ours[sources]) / other_products
        kept = 1 - overlap / max(ours[sources].sum(), 1e-300)
        lost, moved = lost + (kept * overlap) ** 2, moved + (overlap - other_overlap) ** 2
    return float(min(np.sqrt((N_FOLDS - 1) * moved / max(lost, 1e-12) + _FORM_DOUBT[name] ** 2), 1))


def _products(reach: FloatArray) -> float:
    return float(reach.sum() ** 2 - reach @ reach)


def _teams(curves: SourceCurves, deviations: FloatArray) -> tuple[IndexArray, FloatArray]:
    """Each source joins the set that it ran in most. If that set's size pins its team's sum, their errors cancel."""
    evidence, crowd = curves.evidence, curves.levels.saturation.crowd
    by_source = evidence.members.T.tocsr()
    sources = np.repeat(np.arange(by_source.shape[0]), np.diff(by_source.indptr))
    home = by_source.indices[
        np.lexsort((-evidence.cascades[by_source.indices], sources))[by_source.indptr[:-1]]
    ].astype(np.int64)
    n_sets, own = len(evidence.sizes), deviations[:-1]
    members, squares, sums = (sum_by(home, values, n_sets) for values in (np.ones_like(own), own**2, own))
    foretold = crowd.reach(evidence.members @ crowd.hazard(curves.reach[:-1]))
    kept = foretold / (evidence.members @ curves.reach[:-1])
    noise = evidence.noise.variance(foretold) / np.maximum(evidence.cascades, 1e-9) + (foretold - evidence.sizes) ** 2
    together = noise / kept**2 + np.maximum(evidence.members @ own**2 - squares, 0)
    teams = np.flatnonzero((members > 1) & (together < _SURER_AS_A_TEAM * squares))
    correlations = (together - squares)[teams] / np.maximum((sums**2 - squares)[teams], 1e-300)
    numbers = np.full(n_sets, -1)
    numbers[teams] = np.arange(len(teams))
    return np.append(numbers[home], -1), np.maximum(correlations, -1 / (members[teams] - 1))
