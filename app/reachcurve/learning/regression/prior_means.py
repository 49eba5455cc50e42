"""Each source's prior mean, from its attributes, from how often it ran, and from its record as a responder.

    size of set i ~ width_i^-alpha * sum over its sources s of weight[i, s] * exp(x_s . beta)
    variance = tau^2 * mean^2 / width_i + the Tweedie variance / cascades_i

tau^2 is the relative variance of a source around its prior mean, and alpha stands in for overlap. Each block of
coefficients has a normal prior whose variance is learned (automatic relevance determination), so an attribute that
tells nothing drops out.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import chdtri

from reachcurve.arrays import FloatArray
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.regression.crowd import Crowd
from reachcurve.learning.regression.evidence import Evidence
from reachcurve.model.report import AttributeEffect

_FEWEST_SOURCES = 10  # with fewer, any attribute would explain their differences
_MOST_CELLS = 4_000_000  # of the Jacobian; a sample of the sets stands for more
_CAUTION = 2.0  # a block stays in only if its squared z is above this, as by Akaike's criterion
_ROUNDS, _SETTLED = 25, 0.002
_WIDE, _FAR_LESS = 10, 0.25
_TAU_SQUARED = 0.05, 20.0


@dataclass(frozen=True)
class PriorMeans:
    means: FloatArray  # (n_rows,)
    relative_variance: float  # of a source around its mean
    effects: tuple[AttributeEffect, ...]


def fit_prior_means(table: CascadeTable, given: Evidence, rng: np.random.Generator) -> PriorMeans:
    """Fisher scoring on the sets' mean sizes."""
    design, covariates, runs = table.design, table.covariates, table.runs()
    members, sizes, cascades = design.weighted(given.exposures), given.added, given.cascades
    sets = np.flatnonzero((members.sum(axis=1) > 0) & (cascades > 1e-6))
    average = max(float(cascades[sets] @ sizes[sets] / (cascades @ members.sum(axis=1) + 1e-300)), 1e-9)
    if len(design.ran) < _FEWEST_SOURCES or not sizes[sets].any():
        no_effects = tuple(AttributeEffect(name, False, 1.0) for name in sorted(set(covariates.names)))
        return PriorMeans(np.full(len(runs), average), 1.0, no_effects)
    own = sparse.csr_array(np.column_stack([np.ones(len(runs)), table.records]))
    x, n_own = sparse.hstack([own, covariates.matrix], "csr"), own.shape[1]
    # The first block, with alpha, is not shrunk.
    block_of = np.concatenate([np.arange(n_own), n_own + covariates.block_of, [0]])
    sets = np.sort(rng.permutation(sets)[: max(_MOST_CELLS // x.shape[1], 2000)])
    members, sizes, cascades, widths = members[sets], sizes[sets], cascades[sets], design.widths[sets]
    present = design.members[sets]
    shared = present @ present.sum(axis=0) / widths**2  # a source's own deviation counts once, however many sets it has

    beta, precision, tau_squared = np.zeros(len(block_of)), np.ones(block_of.max() + 1), 1.0
    for _ in range(_ROUNDS):
        precision[0] = 1e-2
        means = average * np.exp(x @ beta[:-1])
        summed = members @ means
        fitted = summed * widths ** -beta[-1]
        jacobian = (members @ (sparse.diags_array(means) @ x)).toarray() / summed[:, None]
        jacobian = np.column_stack([jacobian, -np.log(widths)])
        residuals, noise = sizes / fitted - 1, given.dispersion.variance(fitted) / fitted**2 / cascades
        weights = 1 / (tau_squared * shared + noise)
        covariance = np.linalg.inv(jacobian.T @ (weights[:, None] * jacobian) + np.diag(precision[block_of]))
        step = covariance @ (jacobian.T @ (weights * residuals) - precision[block_of] * beta)
        beta += step / max(moved := float(np.abs(jacobian @ step).max()), 1)
        if moved < _SETTLED:
            break
        told = np.bincount(block_of, 1 - precision[block_of] * np.diag(covariance))  # MacKay's update
        precision = np.clip(_CAUTION * told / (np.bincount(block_of, beta**2) + 1e-12), 0.1, 1e6)
        excess = (residuals**2 - noise) * widths
        tau_squared = float(np.clip(np.average(excess, weights=(weights / widths) ** 2), *_TAU_SQUARED))

    logs, by_attributes = x @ beta[:-1], covariates.matrix @ beta[n_own:-1]
    # The typical source has the average effect of attributes, and the record of those that ran least.
    newest = design.ran[runs[design.ran] == runs[design.ran].min()]
    logs[-1] = np.log(np.exp(logs - by_attributes)[newest].mean() * np.exp(by_attributes[design.ran]).mean())
    logs = np.clip(logs, logs[design.ran].min() - 1, logs[design.ran].max() + 1)
    return PriorMeans(
        average * np.exp(logs), tau_squared, _effects(table, beta[n_own:-1], covariance[n_own:-1, n_own:-1])
    )


def with_wide_sets(prior: PriorMeans, given: Evidence, crowd: Crowd) -> PriorMeans:
    """Sources that ran only in wide sets which bring far less than the prior says are of another kind.

    Their priors share that error. Taken as independent, many of them would outweigh what their set brought.
    """
    design = given.design
    expected = given.expected(crowd, prior.means) - given.offsets
    short = (design.widths > _WIDE) & (given.added + 1 / (given.cascades + 1e-9) < _FAR_LESS * expected)
    shares = design.least_of_own_sets((given.added + 0.5 / (given.cascades + 1e-9)) / np.maximum(design.widths, 1))
    return replace(prior, means=np.where(design.least_of_own_sets(short.astype(np.float64)) > 0, shares, prior.means))


def _effects(table: CascadeTable, beta: FloatArray, covariance: FloatArray) -> tuple[AttributeEffect, ...]:
    """An attribute mattered if a Wald test at 5% says so for one of its blocks. The strongest come first."""
    covariates, found = table.covariates, []
    matrix, names = covariates.matrix[table.design.ran], np.array(covariates.names, dtype=object)
    clear = [
        beta[block] @ np.linalg.solve(covariance[np.ix_(block, block)], beta[block]) > chdtri(block.sum(), 0.05)
        for block in (covariates.block_of == number for number in range(len(names)))
    ]
    for name in sorted(set(names)):
        effect = np.sort(matrix @ (beta * (names[covariates.block_of] == name)))
        tenth = len(effect) // 10
        ratio = float(np.exp(effect[-tenth:].mean() - effect[:tenth].mean()))
        found.append(AttributeEffect(name, bool(np.any(clear, where=names == name)), ratio))
    return tuple(sorted(found, key=lambda effect: -effect.ratio))
