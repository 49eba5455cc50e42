"""TCoverageLearner (Du, Liang, Balcan and Song, NIPS 2014), with the corrections listed in docs/method.md."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np

from reachcurve.errors import InvalidInput
from reachcurve.learning.audience import find_audience
from reachcurve.learning.cascades import Cascade, CascadeTable
from reachcurve.learning.counts import Counts
from reachcurve.learning.coverage import FeatureCoverage
from reachcurve.learning.model import Model
from reachcurve.learning.problem import Problem
from reachcurve.learning.report import Convergence, DataUsed, Fitted, Report
from reachcurve.learning.selection import LEAST_EXPLAINED, choose
from reachcurve.learning.time_axis import N_BINS, TimeAxis
from reachcurve.limits import MAX_FEATURES, MAX_ITERATIONS, MAX_POPULATION, MAX_TIME, MIN_BANDWIDTH
from reachcurve.notices import Notice, quote

DEFAULT_FEATURES = 8192
DEFAULT_ITERATIONS = 5000
TOLERANCE = 1e-3  # on the optimality gap, in nats an event
_SELECTION_SHARE = 0.75  # of the progress bar


@dataclass(frozen=True, kw_only=True)
class TCoverageLearner:
    """Settings of a fit. The same cascades, in any order or time unit, and the same settings give the same model.

    horizon: later events are left out. Default: the longest window if all cascades have one, else the latest event.
    population: how many could respond at all. Default: estimated from multi-source cascades, or assumed large.
    n_features: W. Default: 8,192, or two for each source if that is more.
    bandwidth: h, as a share of the warped time axis. Default: chosen on held-out cascades.
    """

    horizon: float | None = None
    population: float | None = None
    n_features: int | None = None
    bandwidth: float | None = None
    max_iterations: int = DEFAULT_ITERATIONS
    random_state: int = 0

    def __post_init__(self) -> None:
        for name, kind, low, high in (
            ("horizon", Real, math.ulp(0), MAX_TIME),
            ("population", Real, 1, MAX_POPULATION),
            ("n_features", Integral, 1, MAX_FEATURES),
            ("bandwidth", Real, MIN_BANDWIDTH, 1),
            ("max_iterations", Integral, 1, MAX_ITERATIONS),
            ("random_state", Integral, 0, math.inf),
        ):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, kind) and low <= float(value) <= high):
                number = "a whole number" if kind is Integral else "a number"
                start = "above 0" if name == "horizon" else f"from {low:g}"
                raise InvalidInput(f"{name} is {quote(value)}; give {number} {start} up to {high:,}")

    def fit(self, cascades: Iterable[Cascade], on_progress: Callable[[float], None] = lambda _: None) -> Model:
        """Learn a model. `on_progress` is called often with the share done, and may raise to stop the fit."""
        return fit_table(self, CascadeTable.of(cascades), on_progress)


def check_population(population: float | None, largest_cascade: int) -> None:
    if population is not None and population < largest_cascade:
        raise InvalidInput(
            f"population is {population:,.0f}, but one cascade alone has {largest_cascade:,} events; "
            "give the number of all who could respond, or leave it out"
        )


def fit_table(
    settings: TCoverageLearner, whole: CascadeTable, on_progress: Callable[[float], None], n_bins: int = N_BINS
) -> Model:
    check_population(settings.population, whole.largest_cascade())
    horizon = whole.default_horizon() if settings.horizon is None else float(settings.horizon)
    table = whole.until(horizon)
    n_sources = len(table.source_ids)
    n_features = int(settings.n_features or max(DEFAULT_FEATURES, 2 * n_sources))
    axis = TimeAxis.fit(table, n_bins)
    counts = Counts.of(table, axis)
    audience = find_audience(table, axis, counts, settings.population)
    # Separate streams: giving the bandwidth that was chosen must not change the features.
    selection_rng, feature_rng = np.random.default_rng(settings.random_state).spawn(2)
    on_progress(0.0)

    choice = choose(
        table,
        axis,
        counts,
        audience,
        n_features,
        settings.bandwidth,
        selection_rng,
        lambda done: on_progress(_SELECTION_SHARE * done),
    )
    problem = Problem(counts, audience, n_features, feature_rng)
    likelihood = problem.likelihood(choice.bandwidth)
    steps = itertools.count()

    def on_step() -> None:  # the number of steps is not known ahead, so the bar only nears its end
        on_progress(1 - (1 - _SELECTION_SHARE) / (1 + next(steps) / 50))

    for cap in choice.caps:
        solution = problem.solve(likelihood, cap, TOLERANCE, settings.max_iterations, on_step)
        if likelihood.explained_share(solution.weights) >= LEAST_EXPLAINED:
            break

    function = FeatureCoverage.of(axis, problem.features, choice.bandwidth, solution.weights)
    report = Report(
        "tcoverage",
        horizon,
        DataUsed(table.n_cascades, len(table.times), len(whole.times) - len(table.times), n_sources, table.n_sets),
        Fitted(
            n_features,
            float(choice.bandwidth),
            cap if math.isfinite(cap) else None,
            float(solution.weights.sum()),
            audience.size,
            audience.origin,
            choice.trials,
        ),
        Convergence(
            solution.converged,
            solution.gap,
            TOLERANCE,
            solution.iterations,
            likelihood.explained_share(solution.weights),
        ),
        warnings=(),
    )
    report = replace(report, warnings=tuple(_warnings(report, float(table.windows.max()))))
    return Model(table.source_ids, *table.per_source(), function, report)


def _warnings(report: Report, longest_window: float) -> Iterator[Notice]:
    data, fitted, convergence = report.data, report.fitted, report.convergence
    if data.events == 0:
        yield Notice("no_events", "No cascade has an event within the horizon, so the model answers 0 for every set.")
        return
    if not convergence.converged:
        yield Notice(
            "not_converged",
            f"The fit stopped after {convergence.iterations} iterations with an optimality gap of "
            f"{convergence.gap:.2g}, above the tolerance of {convergence.tolerance:g}. Raise max_iterations.",
        )
    if fitted.overlap_from == "assumed" and data.sources > 1:
        yield Notice(
            "overlap_assumed",
            "The cascades do not show how much the sources' audiences overlap, so little overlap is assumed and "
            "sets may be overestimated. Train with `population`, or add cascades that combine sources.",
        )
    if fitted.n_features < data.sources:
        yield Notice(
            "few_features",
            f"{fitted.n_features:,} features cannot tell {data.sources:,} sources apart. Raise n_features.",
        )
    if convergence.explained_share < 0.95:
        yield Notice(
            "events_unexplained",
            f"The model accounts for only {convergence.explained_share:.0%} of the events, so its answers run low. "
            "Check that `population` counts everyone who could respond.",
        )
    if longest_window < report.horizon:
        yield Notice(
            "horizon_unwatched",
            f"No cascade was watched past t = {longest_window:g}, so curves stay flat from there to the horizon.",
        )
