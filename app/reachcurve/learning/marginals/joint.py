"""The marginals where amounts, delays or a baseline tie reach and timing together, so that all is fitted at once.

Each round finds the posterior mode under `likelihood.py`, and then updates the dispersions and the gamma prior on the
sources' reach from its residuals. The variances are those of the Laplace approximation.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.likelihood import BASELINE_DEVIATION, Effects, Likelihood, Periods, cumulative
from reachcurve.learning.marginals.audience import guess_audience
from reachcurve.learning.marginals.crowd_fit import CrowdProblem
from reachcurve.learning.marginals.dispersion import Sizes
from reachcurve.learning.marginals.marginals import Marginals, checkpoints_of
from reachcurve.learning.marginals.prior import fit_prior_means
from reachcurve.learning.marginals.reach import NEARLY_ALL, Evidence
from reachcurve.learning.progress import Progress
from reachcurve.learning.settings import FitSettings
from reachcurve.model.intervals import SharedErrors

SLOPE_DEVIATION, COMMON_SLOPE_DEVIATION = 0.25, 0.4  # relative, of log(dose): what the priors on its shape amount to
_ROUNDS = 3
_DENSITY_DEVIATION = 2.0
_FIRST_BASELINE = 0.2  # without controls, its prior is centred on this share of all events
_PRIOR_SOURCES = 2.0  # imagined ones, whose reach has a relative variance of 1
_MOST_DENSE, _MOST_FACTORS = 400, 64  # with more sources, their errors are taken as independent


def fit_jointly(data: Binned, settings: FitSettings, progress: Progress) -> Marginals:
    table, counts, rng = data.table, data.counts, np.random.default_rng(settings.random_state)
    design, (events, cascades) = table.design, counts.totals()
    n_rows, cascade_sizes = design.members.shape[1], Sizes(data, len(counts.widths))
    first = Effects.of_timing(np.tile(counts.widths, (n_rows, 1)), _first_baseline(data))
    watched = np.flatnonzero(cascades > 1e-9)
    periods = Periods.of(data, watched, first.timing, len(counts.widths))
    ran, sizes, lasted = periods.design.ran, events / np.maximum(cascades, 1e-9), counts.exposure @ data.durations
    audience = guess_audience(design, sizes, cascades, settings.population)
    largest = (settings.population or np.inf) if audience.origin == "combinations" else None
    dispersion = timing_dispersion = cascade_sizes.dispersion(rng)
    effects, point, shape, scale = first, None, 1.0, 1.0
    for part in progress.split(*[1] * _ROUNDS):
        added = np.maximum(events - effects.baseline * lasted, 0.05 * events) / np.maximum(cascades, 1e-9)
        prior = fit_prior_means(table, design.weighted(_run_weights(data, effects)), added, cascades, dispersion, rng)
        means = np.minimum(scale * prior.means, NEARLY_ALL * audience.crowd.size)
        likelihood = Likelihood(periods, first, dispersion, timing_dispersion)
        problem = CrowdProblem(likelihood, audience.crowd, means[ran], np.full(len(ran), shape), _DENSITY_DEVIATION)
        start = problem.start(means[ran]) if point is None else point
        point, convergence = problem.solve(start, largest, settings.max_iterations, partial(part, 0.5))
        (crowd, hazards, state), curves = problem.unpack(point), problem.curves(point)
        effects, fitted = likelihood.effects(state.point, first), np.ones(table.n_sets)
        fitted[watched] = likelihood.expected(state, curves).sum(axis=1) / periods.cascades
        variances, shared, baseline_deviation = _laplace(problem, point, dispersion.variance(fitted[watched]), n_rows)
        level_variances = variances[ran] + (shared.level[ran] ** 2).sum(axis=1)
        n_parameters = np.maximum(1 - shape * level_variances, 0).sum() * (1 if design.amounts is None else 1.5)
        dispersion = cascade_sizes.dispersion_about(fitted, n_parameters + data.has_baseline)
        timing_dispersion = likelihood.timing_dispersion(state, curves) if len(counts.widths) > 1 else dispersion
        ratios = crowd.reach(hazards) / prior.means[ran]
        scale = float(ratios.mean())
        spread = ((ratios / scale - 1) ** 2 + level_variances * (ratios / scale) ** 2).sum()
        shape = float((len(ran) + _PRIOR_SOURCES) / (spread + _PRIOR_SOURCES))

    reach = np.minimum(scale * prior.means, NEARLY_ALL * crowd.size)
    reach[ran] = crowd.reach(hazards)
    variances[np.setdiff1d(np.arange(n_rows), ran)] = 1 / shape
    # The fit's timing is that of hazards. A source's own events come a little earlier, as its audience fills up.
    timing = np.maximum(
        np.diff(crowd.reach(crowd.hazard(reach)[:, None] * effects.arrived), axis=1), 1e-12 * reach[:, None]
    )
    timing /= timing.sum(axis=1, keepdims=True)
    timing_events = 2 + reach**2 / timing_dispersion.variance(reach) * (
        design.members.T @ (cascades / np.maximum(design.widths, 1))
    )
    arrived = cumulative(timing)[:, checkpoints_of(data)]
    return Marginals(
        reach,
        replace(effects, timing=timing),
        replace(audience, crowd=crowd),
        checkpoints_of(data),
        reach[:, None] ** 2 * arrived * (variances[:, None] * arrived + (1 - arrived) / timing_events[:, None]),
        np.full(n_rows, shape),
        timing,
        timing_events,
        Evidence(design, sizes, cascades, dispersion),
        timing_dispersion,
        prior.effects,
        convergence,
        shared,
        baseline_deviation,
    )


def _first_baseline(data: Binned) -> float:
    if not data.has_baseline:
        return 0.0
    events, lasted = data.counts.events.sum(axis=1), data.counts.exposure @ data.durations
    if (controls := data.table.design.widths == 0).any():
        return float((events[controls].sum() + 0.5) / max(lasted[controls].sum(), 1e-300))
    return float(_FIRST_BASELINE * events.sum() / max(lasted.sum(), 1e-300))


def _run_weights(data: Binned, effects: Effects) -> FloatArray:
    """For each entry of the design: its dose, times the share of its curve that its delay leaves time for."""
    design = data.table.design
    weights = np.ones(len(design.sources)) if (doses := effects.doses(design)) is None else doses
    if design.delays is None:
        return weights
    bins, into = data.axis.locate(data.axis.bin_ends[-1] - design.delays)
    return weights * (effects.arrived[design.sources, bins] + into * effects.timing[design.sources, bins])


def _laplace(
    problem: CrowdProblem, point: FloatArray, noise: FloatArray, n_rows: int
) -> tuple[FloatArray, SharedErrors, float]:
    """Each row's own relative variance, the errors that sources share, and the deviation of log(baseline).

    They come from the Gauss-Newton curvature of the sets' sizes, by each source's log(hazard), by a relative change of
    its log(dose), by such a change for all sources, and by log(baseline).
    """
    likelihood, (crowd, hazards, state) = problem.likelihood, problem.unpack(point)
    periods, n = likelihood.periods, len(hazards)
    design, ran, launch_of = periods.design, periods.design.ran, periods.design.launches[2]
    launched = hazards[likelihood.source_of, None] * state.arrived
    ending = -np.diff(periods.exposure, axis=1, append=0) * crowd.slope(state.doses @ launched)
    by_hazard = state.doses.data * np.einsum("ep,ep->e", ending[design.sets], launched[launch_of])
    levels, slopes = (design.weighted(by)[:, ran] for by in (by_hazard, by_hazard * np.log(state.doses.data + 1e-300)))
    common = np.column_stack([slopes.sum(axis=1), state.baseline * periods.exposure @ periods.durations])
    jacobian = sparse.diags_array((periods.cascades * noise) ** -0.5) @ sparse.hstack(
        [levels, slopes, sparse.csr_array(common)], "csr"
    )
    priors = np.concatenate(
        [problem.prior_shape**-0.5, [SLOPE_DEVIATION] * n, [COMMON_SLOPE_DEVIATION, BASELINE_DEVIATION]]
    )
    to_reach = hazards * crowd.slope(hazards) / crowd.reach(hazards)
    if n > _MOST_DENSE:
        deviations = (jacobian.multiply(jacobian).sum(axis=0) + priors**-2) ** -0.5
        own, factors = deviations[: 2 * n] ** 2, np.repeat([0, deviations[-2]], n)[:, None]
        common_deviation, baseline_deviation = deviations[-2:]
    else:
        covariance = np.linalg.inv((jacobian.T @ jacobian).toarray() + np.diag(priors**-2))
        summed = np.column_stack([np.eye(2 * n), np.repeat([0, 1], n), np.zeros(2 * n)])
        values, vectors = np.linalg.eigh(of_sources := summed @ covariance @ summed.T)
        factors = (vectors * np.sqrt(np.maximum(values, 0)))[:, -_MOST_FACTORS:]
        own = np.maximum(np.diag(of_sources) - (factors**2).sum(axis=1), 0)
        common_deviation, baseline_deviation = np.sqrt(np.diag(covariance)[-2:])
    variances, (level, slope) = np.zeros(n_rows), np.zeros((2, n_rows, factors.shape[1]))
    own_slope = np.full(n_rows, np.hypot(SLOPE_DEVIATION, common_deviation))
    variances[ran], own_slope[ran] = own[:n] * to_reach**2, np.sqrt(own[n:])
    level[ran], slope[ran] = factors[:n] * to_reach[:, None], factors[n:]
    return variances, SharedErrors(level, slope, own_slope), float(baseline_deviation)
