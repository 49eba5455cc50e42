"""The marginals where amounts, delays or a baseline tie reach and timing together, so that all is fitted at once.

Each round finds the posterior mode under `likelihood.py`, and then updates the dispersions and the gamma prior on the
sources' reach from its residuals. The variances are those of the Laplace approximation.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.likelihood import Effects, Likelihood, Periods
from reachcurve.learning.marginals.audience import guess_audience
from reachcurve.learning.marginals.crowd_fit import CrowdProblem
from reachcurve.learning.marginals.dispersion import Sizes
from reachcurve.learning.marginals.laplace import Laplace
from reachcurve.learning.marginals.marginals import Marginals, checkpoints_of
from reachcurve.learning.marginals.prior import fit_prior_means
from reachcurve.learning.marginals.reach import NEARLY_ALL, Evidence
from reachcurve.learning.progress import Progress
from reachcurve.learning.settings import FitSettings

_ROUNDS = 3
_DENSITY_DEVIATION = 2.0
_FIRST_BASELINE = 0.5  # without controls, its prior is centred on this share of all events
_PRIOR_SOURCES = 2.0  # imagined ones, whose reach has a relative variance of 1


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
        laplace = Laplace.of(problem, point, dispersion.variance(fitted[watched]), n_rows)
        level_variances = (errors := laplace.errors()).level_variances()[ran]
        dispersion = cascade_sizes.dispersion_about(fitted, errors.n_parameters)
        timing_dispersion = likelihood.timing_dispersion(state, curves) if len(counts.widths) > 1 else dispersion
        ratios = crowd.reach(hazards) / prior.means[ran]
        scale = float(ratios.mean())
        spread = ((ratios / scale - 1) ** 2 + level_variances * (ratios / scale) ** 2).sum()
        shape = float((len(ran) + _PRIOR_SOURCES) / (spread + _PRIOR_SOURCES))

    reach = np.minimum(scale * prior.means, NEARLY_ALL * crowd.size)
    reach[ran] = crowd.reach(hazards)
    # The fit's timing is that of hazards. A source's own events come a little earlier, as its audience fills up.
    timing = np.maximum(
        np.diff(crowd.reach(crowd.hazard(reach)[:, None] * effects.arrived), axis=1), 1e-12 * reach[:, None]
    )
    timing /= timing.sum(axis=1, keepdims=True)
    timing_events = 2 + reach**2 / timing_dispersion.variance(reach) * (
        design.members.T @ (cascades / np.maximum(design.widths, 1))
    )
    found = Marginals(
        reach,
        replace(effects, timing=timing),
        replace(audience, crowd=crowd),
        checkpoints_of(data),
        np.zeros(0),
        np.full(n_rows, shape),
        timing,
        timing_events,
        Evidence(design, sizes, cascades, dispersion),
        timing_dispersion,
        prior.effects,
        convergence,
        laplace,
    )
    return found.with_noise(1.0)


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
