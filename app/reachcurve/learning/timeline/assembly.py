"""From a timeline's cascades to a model: the fits, the curves and their errors, and the report."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.learning.checks import against_rules, check_warnings, ranges_held, soundness
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.diagnostics import model_warnings
from reachcurve.learning.progress import Progress
from reachcurve.learning.settings import FitSettings
from reachcurve.learning.summaries import MOST_UNUSUAL, amounts_tried, data_used
from reachcurve.learning.timeline import checks, summaries
from reachcurve.learning.timeline.experiments import tests_of
from reachcurve.learning.timeline.fitting import Fit
from reachcurve.learning.timeline.history import History
from reachcurve.learning.timeline.levels import RegionLevels, timeline_of
from reachcurve.learning.timeline.mistakes import without_mistakes
from reachcurve.learning.timeline.validation import Trials, cuts
from reachcurve.learning.uncertainty.history import source_history
from reachcurve.model.intervals import Intervals, SharedErrors, gamma_bounds
from reachcurve.model.model import Model
from reachcurve.model.report import Baseline, CandidateScore, Fitted, Report, UnusualCascade
from reachcurve.model.time_axis import TimeAxis
from reachcurve.model.timeline.timeline import Crowd

_COVERED = 0.98  # of each source's responses, by the default horizon
_MODEL_ERROR = 0.05  # of a source's reach: no curve of ours has quite the true shape
_UNEVEN = 0.35  # the relative error of a set's overlap: some sources share more of their audience than others
_NEW_SLOPE = 0.3  # the relative error of the elasticity of a source that never ran
_TOGETHER = 3  # neighbouring periods miss together, so this many count as one


def fit_timeline(settings: FitSettings, table: CascadeTable, unit: float, progress: Progress) -> Model:
    history, given = History.of(table, unit), settings.half_life
    half_life = given.total_seconds() if isinstance(given, timedelta) else given and np.inf
    new_fit = partial(
        Fit,
        tests=tests_of(settings.experiments, table, history),
        has_baseline=settings.baseline is not False,
        half_life=half_life,
    )
    dates, trials = [*cuts(history), history.calendar.end], []
    screening, *fitting, levelling, refuting = progress.split(0.1, *[1] * (len(dates) + 2))
    history, mistakes = without_mistakes(
        table, history, lambda rest: new_fit(rest).until(dates[-1]).solve(settings.max_iterations, screening)
    )
    fit = new_fit(history)
    for date, end, part in zip(dates, [*dates[1:], None], fitting, strict=True):  # each fit goes on from the one before
        fit = fit.until(date).solve(settings.max_iterations, part.part(0, 0.7))
        trials += [] if end is None else [Trials.of(fit, end, table.worth, part.part(0.7, 1))]
    model = _model(settings, table, fit, fit.for_forecasts(levelling), later := Trials.joined(trials), mistakes)
    found = (
        against_rules(*later.deviances(), table.worth, "later periods", _TOGETHER),
        ranges_held(later.held, "later periods", _TOGETHER),
        checks.placebo_gets_little(fit, settings.max_iterations, refuting),
        checks.baseline_is_credible(fit),
        checks.agrees_with_experiments(fit, [table.source_ids[row] for row in history.sources], table.worth),
        soundness(model.report),
    )
    return replace(
        model, report=replace(model.report, checks=found, warnings=(*model.report.warnings, *check_warnings(found)))
    )


def _model(
    settings: FitSettings, table: CascadeTable, causes: Fit, fit: Fit, later: Trials, mistakes: list[UnusualCascade]
) -> Model:
    """`causes` knows the sources' errors. `fit` has the same sources, and the levels for forecasts."""
    history, sources, n_rows = fit.history, fit.sources, len(table.source_ids) + 1
    levels = [RegionLevels.of(fit, region, n_rows) for region in range(len(history.tracks))]
    of_baseline, of_sources = table.worth * np.mean([each.today for each in levels], axis=0)

    def of_rows(values: FloatArray) -> FloatArray:
        """A source that never ran is like the median one."""
        rows = np.tile(np.median(values, axis=0), (n_rows, *[1] * (values.ndim - 1)))
        rows[history.sources] = values
        return rows

    axis, arrived, complete = _timing(fit)
    hazards = sources.returns * complete * sources.fullness / sources.parts.sum()
    crowd = Crowd(float(of_sources * sources.audience), of_rows(hazards), of_rows(arrived))
    function, horizon = crowd.function(axis), float(settings.horizon or axis.knots[-1])
    doses = replace(
        history.amounts_tried(history.tracks),
        exponent=of_rows(sources.exponents),
        saturation=of_rows(sources.saturations),
    )
    edges = np.unique(
        [
            min(
                np.searchsorted(axis.bin_ends, history.calendar.period / history.unit * (1 - 1e-9)) + 1,
                len(axis.bin_ends),
            ),
            len(axis.bin_ends),
        ]
    )
    intervals = _intervals(causes, axis.bin_ends[edges - 1], function.alone(edges))
    rate = fit.layout.baseline * of_baseline * history.unit / history.calendar.step
    baseline = Baseline(rate, *gamma_bounds(rate, summaries.baseline_error(causes))) if fit.has_baseline else None
    whole = (
        settings.measure == "responses"
        and table.unit % 1 == 0
        and not any((each.outcomes % 1).any() for each in history.tracks)
    )
    timeline = timeline_of(table, causes, fit, levels, crowd, later.widening, whole)

    data = Binned(replace(table, windows=np.full(table.n_cascades, horizon)), horizon, axis, fit.has_baseline, None)
    past = replace(source_history(data, uses_ids=False), linked=np.ones(n_rows - 1, dtype=bool), rarely_off=None)
    past = replace(past, watched_until=np.full(n_rows - 1, horizon))
    fitted = Fitted(
        overlap_from="combinations",
        audience=crowd.audience,
        candidates=(CandidateScore("timeline", 1.0, None),),
        tcoverage=None,
        predicted_over_observed=1.0,
        baseline=baseline,
        amounts=amounts_tried(table, table.amounts and doses, intervals),
        context=summaries.context_effects(table, fit),
        regions=summaries.region_effects(table, timeline),
        timeline=summaries.learned(table, causes, fit, intervals),
    )
    unusual = (*mistakes, *summaries.unusual_periods(table, fit))[:MOST_UNUSUAL]
    report = Report(
        settings.method,
        horizon,
        data_used(table, table),
        fitted,
        later.held_out(),
        causes.convergence,
        (),
        measure=settings.measure,
        unusual_cascades=unusual,
    )
    warnings = (
        *model_warnings(report, data, settings, past, float(of_sources * sources.parts.sum() / table.worth)),
        *summaries.warnings(report),
    )
    return Model(
        table.source_ids,
        past,
        function,
        intervals,
        replace(report, warnings=warnings),
        doses=table.amounts and doses,
        baseline=baseline,
        timeline=timeline,
    )


def _timing(fit: Fit) -> tuple[TimeAxis, FloatArray, FloatArray]:
    """An axis of whole periods that covers the carry-over, each source's G at its steps, and its share that ever comes.

    Where steps vary in length, as months do, nothing comes between the shortest and the longest.
    """
    history, sources, step = fit.history, fit.sources, fit.history.calendar.step
    arrived = sources.arrived(np.arange(round(history.longest_wait / step) + 1.0)[:, None]).T
    complete, steps = np.maximum(arrived[:, -1], 1e-9), max(round(history.calendar.period / step), 1)
    count = int(np.argmax((arrived >= _COVERED * arrived[:, -1:]).all(axis=0)))
    count = min(-(-max(count, 1) // steps) * steps, arrived.shape[1] - 1)
    arrived = (arrived[:, : count + 1] + 1e-9 * np.arange(count + 1)) / (arrived[:, count, None] + 1e-9 * count)
    ends, slack = step * np.arange(count + 1.0) / history.unit, history.step_slack / history.unit
    positions = 0.99 * sources.parts @ arrived / sources.parts.sum() + 0.01 * np.linspace(0, 1, count + 1)
    knots = ends
    if slack > 1e-9 * ends[1]:
        ends = ends + slack
        ends[-1] = np.ceil(ends[-1]) if ends[1] > 10 else ends[-1]
        knots, positions = np.column_stack([knots - slack, ends]).ravel()[1:], np.repeat(positions, 2)[1:]
        knots[0] = 0
    positions /= positions[-1]
    return TimeAxis(knots, positions, positions, ends[1:]), arrived, complete


def _intervals(fit: Fit, times: FloatArray, alone: FloatArray) -> Intervals:
    """The errors of each source's return and of its elasticity are the posterior's, with their correlations."""
    history, layout, sources, n_rows = fit.history, fit.layout, fit.sources, len(alone)
    n, (returns, exponents, saturations, waits, shapes) = len(history.sources), layout.of_sources()
    slopes = (1 - sources.exponents)[:, None] * exponents - (sources.saturations / (1 + sources.saturations))[
        :, None
    ] * saturations
    rows, covariance = np.vstack([returns, slopes]), fit.posterior.common
    factors = np.linalg.cholesky(rows @ covariance @ rows.T + 1e-12 * np.eye(2 * n))
    level, slope, own = np.zeros((n_rows, 2 * n)), np.zeros((n_rows, 2 * n)), np.ones((n_rows, len(times)))
    level[history.sources], slope[history.sources] = factors[:n], factors[n:]
    for column, time in enumerate(times):  # a time before the horizon has the error of the timing too
        logs = sources.log_waited(history.in_steps(np.array(time * history.unit)))
        early = (np.exp(logs) / np.expm1(np.exp(logs)))[:, None] * (
            logs[:, None] * shapes - sources.shapes[:, None] * waits
        )
        own[history.sources, column] = np.sqrt(
            _MODEL_ERROR**2 + np.einsum("sp,pq,sq->s", early, covariance, early, optimize=True)
        )
    overlap = float(np.sqrt(covariance[layout.places["fullness"], layout.places["fullness"]].sum() / 4 + _UNEVEN**2))
    return Intervals(
        times=times,
        alone=alone,
        deviations=alone * own,
        group=np.full(n_rows, -1),
        correlations=np.zeros(0),
        least_upper=0 * alone,
        overlap_deviation=np.full(n_rows, overlap),
        overlap_unknown=np.zeros(n_rows, dtype=bool),
        ceiling=np.inf,
        shared=SharedErrors(level, slope, np.where(level.any(axis=1), 0, _NEW_SLOPE)),
    )
