"""What context and region do to a cascade's level: a log-linear regression of the cascades' sizes.

Each name, and the region, is a block of coefficients with a normal prior whose scale is learned, so one that tells
nothing drops out. The sources' reach, their return on an amount, the baseline and the drift move along, as far as a
rough fit's derivatives say. So a context that goes with certain sources, amounts or dates is not taken for them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.progress import Progress
from reachcurve.learning.regression.fitting import Fitting, rough_fit
from reachcurve.learning.regression.priors import PRIORS
from reachcurve.learning.regression.tweedie import Tweedie
from reachcurve.learning.settings import FitSettings

_PASSES, _STEPS, _SETTLED = 3, 25, 0.02  # a pass is a rough fit and then Fisher's steps, until logarithms settle
_LONGEST_STEP = 1.5
_MOST_COLUMNS, _MOST_CELLS = 1_200, 10_000_000  # of columns times sources; the rarest categories count as usual
_OFTEN_LEFT_OUT = 0.05  # of the cascades: then leaving a text out is a category of its own
_HIT = 4.0  # a cascade counts as at most so many standard deviations, and so many responses, above its mean
_FEWEST_SPARE = 3.0  # degrees of freedom, for a dispersion of its own
_FREE, _OUT = 10.0, 1e-3  # scales
_SLOPE = 0.3  # the deviation of a source's own elasticity
_UNSEEN = 0.25  # the scale at which the report bounds an effect that dropped out


@dataclass(frozen=True)
class ContextFit:
    """For the columns of `Circumstances.matrix`. What a cascade leaves out has the factor 1."""

    coefficients: FloatArray
    covariance: FloatArray
    bounding: FloatArray  # the covariance if no block had dropped out
    spreads: FloatArray  # as in `Factors`

    def factors(self, table: CascadeTable) -> FloatArray:
        return np.asarray(np.exp(np.clip(table.circumstances.matrix() @ self.coefficients, -30, 30)))


def fit_context(data: Binned, settings: FitSettings, progress: Progress) -> tuple[Binned, ContextFit | None]:
    """The data with the learned factors in its levels. None if no cascade has a context or a region."""
    table = data.table
    if not len(table.circumstances.blocks):
        return data, None
    layout, found, factors = _Layout.of(table), data, np.ones(table.n_cascades)
    for part in progress.split(*[1] * _PASSES):
        fit = _regress(rough_fit(found, settings, part.part(0, 0.5)), layout, data, factors, part.part(0.5, 1))
        factors, before = fit.factors(table), factors
        found = data.reweighed(table.weights, table.levels * factors)
        if np.abs(np.log(factors / before)).max() < _SETTLED:
            break
    return found, fit


@dataclass(frozen=True)
class _Layout:
    """The columns that are fitted: the commonest of `matrix`, and one for each text that is often left out."""

    matrix: sparse.csr_array  # (n_cascades, n_columns)
    names: IndexArray  # of each column, as a number
    texts: list[IndexArray]  # the columns of each text that is nearly always given
    spanned: sparse.csr_array  # (n_columns, n_fitted): the fitted columns are matrix @ spanned
    blocks: IndexArray  # (n_fitted,)

    @classmethod
    def of(cls, table: CascadeTable) -> _Layout:
        matrix, names = table.circumstances.matrix(), table.circumstances.blocks
        counts, is_category = np.bincount(matrix.indices, minlength=len(names)), table.circumstances.is_category
        most = int(np.clip(_MOST_CELLS // len(table.design.ran), 100, _MOST_COLUMNS))
        kept = np.sort(np.lexsort((-counts, is_category))[:most])
        kept = kept[counts[kept] > 0]
        texts = np.unique(names[is_category])
        is_optional = np.bincount(names, counts)[texts] < (1 - _OFTEN_LEFT_OUT) * table.n_cascades
        given = sparse.csr_array((names[:, None] == texts[is_optional]) * 1.0)
        spanned = sparse.hstack([sparse.eye_array(len(names), format="csr")[:, kept], given], "csr")
        blocks = np.append(names[kept], names.max() + 1 + np.arange(is_optional.sum()))
        usual = [np.flatnonzero(names == name) for name in texts[~is_optional]]
        return cls(matrix, names, usual, spanned, np.unique(blocks, return_inverse=True)[1])

    def finished(self, fitted: FloatArray, covariances: list[FloatArray], expected: FloatArray) -> ContextFit:
        """A text that is nearly always given has a mean factor of 1, each cascade weighing as it is `expected`."""
        coefficients, moves = self.spanned @ fitted, self.spanned.toarray()
        totals, spreads = self.matrix.T @ expected + 1e-300, np.zeros(len(coefficients))
        for own in self.texts:
            parts = totals[own] / totals[own].sum() * np.exp(coefficients[own])
            coefficients[own] -= np.log(parts.sum())
            moves[own] -= parts / parts.sum() @ moves[own]
        given = self.matrix.sign().power(2).mean(axis=0)
        for name, first in zip(*np.unique(self.names, return_index=True), strict=True):
            if given[own := self.names == name].sum() > 1 - _OFTEN_LEFT_OUT:
                spreads[first] = np.var(self.matrix @ (coefficients * own))
        covariance, bounding = (moves @ each @ moves.T for each in covariances)
        return ContextFit(coefficients, covariance, bounding, spreads)


def _regress(rough: Fitting, layout: _Layout, data: Binned, factors: FloatArray, progress: Progress) -> ContextFit:
    """`rough` was fitted with these `factors`. The sources' many parameters are sparse, and solved for apart."""
    table, n_fitted = data.table, len(layout.blocks)
    plain = rough.readings.today[:, -1] * data.tied(table.widths()) * table.levels + 1e-12
    weights = (~table.odd_amounts & (rough.readings.today[:, -1] > 1e-8)) * 1.0
    by_sources, precisions, offsets = _of_sources(rough)
    common, common_scales = _common(rough)
    z = sparse.hstack([layout.matrix @ layout.spanned, *common], "csr")
    n_blocks = int(layout.blocks.max(initial=-1)) + 1
    blocks = np.append(layout.blocks, n_blocks + np.repeat(np.arange(len(common)), [each.shape[1] for each in common]))
    scales = np.append(np.full(n_blocks, _OUT), np.nan_to_num(common_scales, nan=_OUT))
    learned = np.flatnonzero(np.isnan(np.append(np.full(n_blocks, np.nan), common_scales)))[::-1]  # drift goes first

    beta, moves, dispersion = np.zeros(z.shape[1]), np.zeros(len(precisions)), rough.fit.seen.sizes
    followed, means = np.zeros((len(precisions), z.shape[1] + 1)), plain * factors
    for number in range(_STEPS):
        progress(number / _STEPS)
        sizes = np.minimum(data.sizes, means + _HIT * (np.sqrt(dispersion.variance(means)) + 1))
        information = weights * means**2 / dispersion.variance(means)
        working = np.log(means / plain) + sizes / means - 1 + by_sources @ offsets
        gram, followed = _beside_sources(
            sparse.hstack([z, sparse.csr_array(working[:, None])], "csr"), by_sources, information, precisions, followed
        )
        scales, covariance = _learned_scales(gram[:-1, :-1], gram[:-1, -1], blocks, scales, learned)
        before, beta = beta, covariance @ gram[:-1, -1]
        moves = followed[:, -1] - followed[:, :-1] @ beta - offsets
        step = z @ beta + by_sources @ moves - np.log(means / plain)
        means = means * np.exp(np.clip(step, -_LONGEST_STEP, _LONGEST_STEP))
        told = by_sources.power(2).T @ information
        spare = (
            weights.sum() - (told / (told + precisions)).sum() - (1 - np.diag(covariance) / scales[blocks] ** 2).sum()
        )
        if spare > _FEWEST_SPARE:
            dispersion = Tweedie.fit(means, weights * (sizes - means) ** 2, weights * spare / weights.sum())
        if max(np.abs(beta - before).max(), np.sqrt(np.average(step**2, weights=information + 1e-300))) < _SETTLED / 4:
            break
    kept = scales[layout.blocks] > _OUT
    scales[:n_blocks] = np.maximum(scales[:n_blocks], _UNSEEN)
    bounding = np.linalg.inv(gram[:-1, :-1] + np.diag(scales[blocks] ** -2))[:n_fitted, :n_fitted]
    covariances = [covariance[:n_fitted, :n_fitted] * np.outer(kept, kept), bounding]
    return layout.finished(beta[:n_fitted] * kept, covariances, plain)


def _of_sources(rough: Fitting) -> tuple[sparse.csr_array, FloatArray, FloatArray]:
    """d log(size) by each source's log(hazard) and elasticity; their priors' precisions; and their offsets from those.

    The more often a source ran, the wider its prior, so that it is compared with itself and not with other sources.
    """
    readings, rows, coverage = rough.readings, rough.fit.seen.rows, rough.fit.coverage
    design, runs = rows.design, rough.data.table.runs()[readings.ran]
    entries, precisions = [readings.elasticities], [np.maximum(coverage.prior_shape / (2 * runs**2), _FREE**-2)]
    offsets = [np.log(coverage.reach / coverage.prior_mean)]
    if design.amounts is not None:
        entries.append(readings.elasticities * np.log(design.amounts))
        precisions, offsets = [*precisions, np.full(len(runs), _SLOPE**-2)], [*offsets, np.zeros(len(runs))]
    by_rows = sparse.hstack([design.weighted(each)[:, design.ran] for each in entries], "csr")
    return by_rows[rows.table.set_of], np.concatenate(precisions), np.concatenate(offsets)


def _common(rough: Fitting) -> tuple[list[sparse.csr_array], list[float]]:
    """Blocks of columns for what all sources share, with their scales. Those of the drift are NaN, to be learned."""
    fit, rows, n_dates = rough.fit, rough.fit.seen.rows, len(rough.cells.dates)
    columns = [np.ones(len(rows.sets)), rough.readings.baseline_shares]
    if rows.design.amounts is not None:
        logs = np.log(rows.design.amounts)
        columns += [rows.design.weighted(rough.readings.elasticities * logs**n).sum(axis=1) / n**2 for n in (1, 2)]
    blocks = [np.column_stack(columns[:2]), *([np.column_stack(columns[2:])] if fit.dose.size else [])]
    scales = [_FREE, _SLOPE][: len(blocks)]
    if n_dates > 1:
        walk = np.triu(np.ones((n_dates + 1, n_dates - 1))) / np.sqrt(n_dates)
        blocks, scales = (
            [*blocks, np.eye(n_dates + 1, n_dates)[rows.cells], walk[rows.cells]],
            [*scales, np.nan, np.nan],
        )
    return [sparse.csr_array(block)[rows.table.set_of] for block in blocks], scales


def _beside_sources(
    z: sparse.csr_array,
    by_sources: sparse.csr_array,
    information: FloatArray,
    precisions: FloatArray,
    start: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """z' W z with the sources' parameters integrated out, and how far those follow each column of z."""
    weighted = by_sources.multiply(information[:, None]).T.tocsr()
    cross, diagonal = (weighted @ z).toarray(), weighted.multiply(by_sources.T).sum(axis=1) + precisions
    own = weighted @ by_sources + sparse.diags_array(precisions)
    shape = (start.size, start.size)
    operator = LinearOperator(shape, lambda x: own @ x.reshape(start.shape), dtype=np.float64)
    jacobi = LinearOperator(shape, lambda x: x.reshape(start.shape) / diagonal[:, None], dtype=np.float64)
    followed = cg(operator, cross.ravel(), start.ravel(), rtol=1e-8, maxiter=50, M=jacobi)[0].reshape(start.shape)
    # In this form it stays positive however early the solver stopped.
    lost = followed.T @ (2 * cross - own @ followed)
    return (z.T @ z.multiply(information[:, None])).toarray() - (lost + lost.T) / 2, followed


def _learned_scales(
    gram: FloatArray, pull: FloatArray, blocks: IndexArray, scales: FloatArray, learned: IndexArray
) -> tuple[FloatArray, FloatArray]:
    """Each block in turn takes the scale that has most evidence, given the others. With the posterior's covariance."""
    scales, options = scales.copy(), np.array([_OUT, *PRIORS.effect_scales])
    covariance = np.linalg.inv(gram + np.diag(scales[blocks] ** -2))
    for block in learned.tolist():
        own = np.flatnonzero(blocks == block)
        precision = np.linalg.inv(covariance[np.ix_(own, own)])
        told, axes = np.linalg.eigh(precision - np.eye(len(own)) / scales[block] ** 2)
        pulls, ratios = axes.T @ precision @ covariance[own] @ pull, 1 + np.outer(options**2, np.maximum(told, 0))
        evidence = (np.outer(options, pulls) ** 2 / ratios - np.log(ratios)).sum(axis=1) / 2
        if (best := options[(evidence - PRIORS.effect_evidence * (options > _OUT)).argmax()]) != scales[block]:
            scales[block] = best
            covariance = np.linalg.inv(gram + np.diag(scales[blocks] ** -2))
    return scales, np.asarray(covariance)
