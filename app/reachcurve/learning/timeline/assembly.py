"""From a timeline's cascades to a model: the fits, the curves, the report and the checks."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
from scipy.special import logit

from reachcurve.errors import InvalidInput
from reachcurve.learning.checks import against_rules, check_warnings, ranges_held, soundness
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.diagnostics import model_warnings
from reachcurve.learning.progress import Progress
from reachcurve.learning.settings import FitSettings
from reachcurve.learning.summaries import MOST_UNUSUAL, amounts_tried, data_used
from reachcurve.learning.timeline import checks, summaries
from reachcurve.learning.timeline.curves import curves, intervals
from reachcurve.learning.timeline.experiments import tests_of
from reachcurve.learning.timeline.fitting import Fit
from reachcurve.learning.timeline.history import History
from reachcurve.learning.timeline.holidays import missed_holidays
from reachcurve.learning.timeline.levels import Levels
from reachcurve.learning.timeline.mistakes import without_mistakes
from reachcurve.learning.timeline.pacing import with_pacing
from reachcurve.learning.timeline.priors import PRIORS
from reachcurve.learning.timeline.validation import Trials, cuts
from reachcurve.learning.uncertainty.history import source_history
from reachcurve.model.intervals import gamma_bounds
from reachcurve.model.model import Model
from reachcurve.model.report import Baseline, CandidateScore, Fitted, Report, UnusualCascade
from reachcurve.notices import advise

_TOGETHER = 3  # neighbouring periods miss together, so this many count as one
_SCREENING_STEPS = 6  # of a fit that only has to tell two readings of the data apart
_FULLEST = 0.94  # of a population, that the usual mix may reach


def fit_timeline(settings: FitSettings, table: CascadeTable, unit: float, progress: Progress) -> Model:
    history, given, most_steps = History.of(table, unit), settings.half_life, settings.max_iterations
    half_life = given.total_seconds() if isinstance(given, timedelta) else given and np.inf
    tests, end, dates = tests_of(settings.experiments, table, history), history.calendar.end, cuts(history)
    screening, fitting, *validating, levelling, refuting = progress.split(0.1, *[1] * (len(dates) + 3))

    def new_fit(of: History) -> Fit:
        return Fit(of, tests, settings.baseline is not False, half_life)

    def screened(of: History) -> Fit:
        return new_fit(of).until(end).solve(_SCREENING_STEPS, screening.part(0, 0))

    history, mistakes = without_mistakes(table, with_pacing(table, history, screened), screened)
    # This fit does not go on from the trials, or it could keep a reading that only shorter histories bore out.
    fit = new_fit(history).until(end).solve(most_steps, fitting)
    if holidays := missed_holidays(fit):
        fit = new_fit(replace(history, holidays=holidays)).until(end).solve(most_steps, fitting.part(1, 1))
    earlier, trials = new_fit(fit.history), []
    for date, next_date, part in zip(dates, [*dates[1:], end], validating, strict=False):
        earlier = earlier.until(date).solve(most_steps, part.part(0, 0.7))  # it goes on from the one before
        trials.append(Trials.of(earlier, next_date, table.worth, part.part(0.7, 1)))
    later = Trials.joined(trials)
    levels = _within_population(Levels(table, fit, fit.for_forecasts(levelling), later.widening), settings, levelling)
    model = _model(settings, levels, later, mistakes)
    found = (
        against_rules(*later.deviances(), table.worth, "later periods", _TOGETHER),
        ranges_held(later.held, "later periods", _TOGETHER),
        checks.placebo_gets_little(fit, most_steps, refuting),
        checks.baseline_is_credible(levels.causes),
        checks.agrees_with_experiments(levels.causes, [table.source_ids[row] for row in history.sources], table.worth),
        soundness(model.report),
    )
    report = replace(model.report, checks=found, warnings=(*model.report.warnings, *check_warnings(found)))
    return replace(model, report=report)


def _within_population(levels: Levels, settings: FitSettings, progress: Progress) -> Levels:
    """If the audience of the usual region's sources is larger than the population, they must overlap more."""
    if (population := settings.population) is None or settings.measure == "value":
        return levels
    waiting = progress.part(1, 1)
    for _ in range(2):  # the usual mix's total moves a little with the overlap
        level, sources = levels.today[:, 1].mean(), levels.causes.sources
        if level * sources.audience <= population and levels.causes.free.all():
            break
        if (usual := float(level * sources.parts.sum())) > _FULLEST * population:
            cause = f"the population is {population:,.0f}, but the sources of one period usually bring {usual:,.0f}"
            facts = advise(cause, "give the number of all who could respond as {}, or leave it out", "population")
            raise InvalidInput(*facts, code="population_too_small", field="population")
        weight = logit(-np.log1p(-usual / population) / PRIORS.most_fullness) - PRIORS.fullness[0]
        causes = levels.causes.holding("fullness", weight).solve(settings.max_iterations, waiting)
        levels = replace(levels, causes=causes, fit=causes.for_forecasts(waiting))
    return levels


def _model(settings: FitSettings, levels: Levels, later: Trials, mistakes: list[UnusualCascade]) -> Model:
    table, causes, fit, history = levels.table, levels.causes, levels.fit, levels.fit.history
    of_baseline, of_sources = levels.today.mean(axis=0).tolist()
    axis, crowd, doses = curves(fit, of_sources)
    function, horizon = crowd.function(axis), float(settings.horizon or axis.knots[-1])
    errors = intervals(causes, function)
    rate = fit.layout.baseline * of_baseline * history.unit / history.calendar.step
    baseline = Baseline(rate, *gamma_bounds(rate, summaries.baseline_error(causes))) if fit.has_baseline else None
    counts = table.unit * np.concatenate([track.outcomes for track in history.tracks])
    timeline = levels.timeline(crowd, whole=settings.measure == "responses" and np.allclose(counts, counts.round(), 0))
    fitted = Fitted(
        overlap_from="combinations" if causes.free.all() else "population",
        audience=crowd.audience,
        candidates=(CandidateScore("timeline", 1.0, None),),
        tcoverage=None,
        baseline=baseline,
        amounts=amounts_tried(table, table.amounts and doses, errors),
        context=summaries.context_effects(table, fit),
        regions=summaries.region_effects(table, timeline),
        timeline=summaries.learned(levels, errors),
    )
    report = Report(
        method=settings.method,
        horizon=horizon,
        data=data_used(table, table),
        fitted=fitted,
        held_out=later.held_out(),
        convergence=causes.convergence,
        warnings=(),
        measure=settings.measure,
        unusual_cascades=(*mistakes, *summaries.unusual_periods(table, fit))[:MOST_UNUSUAL],
    )
    # Later periods show each curve's end, and every source is in the one crowd.
    data = Binned(replace(table, windows=np.full(table.n_cascades, horizon)), horizon, axis, fit.has_baseline, None)
    every = np.ones(len(table.source_ids), dtype=bool)
    past = replace(source_history(data, uses_ids=False), watched_until=horizon * every, linked=every, rarely_off=None)
    usual = of_sources * float(fit.sources.parts.sum()) / table.worth
    report = replace(
        report, warnings=(*model_warnings(report, data, settings, past, usual), *summaries.warnings(report))
    )
    return Model(
        table.source_ids, past, function, errors, report, (), table.amounts and doses, baseline, timeline=timeline
    )
