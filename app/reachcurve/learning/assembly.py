"""From the chosen fits to a model: their blend, its intervals, its law of outcomes and its report."""

from dataclasses import dataclass, replace

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.errors import ReachcurveError
from reachcurve.learning.calibration import hit_factor, predicted_total
from reachcurve.learning.candidates.interface import Candidate
from reachcurve.learning.checks import CHECKS, Exam, check_warnings
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.diagnostics import model_warnings
from reachcurve.learning.outcomes.law import fit_outcomes, held_by_ranges
from reachcurve.learning.outcomes.trials import held_out_trials
from reachcurve.learning.progress import Progress
from reachcurve.learning.regression.descent import worst
from reachcurve.learning.regression.laplace import laplace_errors
from reachcurve.learning.regression.marginals import Effects, Marginals
from reachcurve.learning.selection.cross_validation import CrossValidation, Mixture
from reachcurve.learning.settings import FitSettings
from reachcurve.learning.summaries import amounts_tried, data_used, drift_over_time, unusual_cascades
from reachcurve.learning.uncertainty.context import reported, size_warnings, with_context
from reachcurve.learning.uncertainty.history import source_history
from reachcurve.learning.uncertainty.intervals import bare_intervals, with_variances
from reachcurve.learning.uncertainty.jackknife import noise_of_sizes, overlap_deviation
from reachcurve.learning.uncertainty.residuals import Residuals
from reachcurve.model.background import Level
from reachcurve.model.blend import Blend
from reachcurve.model.component import Activation
from reachcurve.model.dose import DoseResponse
from reachcurve.model.intervals import gamma_bounds
from reachcurve.model.model import Model
from reachcurve.model.report import Baseline, CandidateScore, Fitted, OverlapOrigin, Report

_BEST_EVIDENCE_FIRST: tuple[OverlapOrigin, ...] = ("ids", "combinations", "population", "assumed")


@dataclass(frozen=True)
class Choice:
    """What selection ended with."""

    data: Binned
    marginals: Marginals | None  # None if there was nothing to fit
    candidates: list[Candidate]
    shares: FloatArray
    scores: tuple[CandidateScore, ...]
    mixture: Mixture
    validation: CrossValidation | None
    refits: list[Mixture | None]  # the same mixture, without each fold


def assemble(settings: FitSettings, whole: CascadeTable, horizon: float, choice: Choice, progress: Progress) -> Model:
    """`horizon` is the one that was asked for, which the data's may pass by a part of a period."""
    data, marginals, mixture, validation = choice.data, choice.marginals, choice.mixture, choice.validation
    table, fits, effects = data.table, list(mixture.fits.values()), mixture.effects
    room = data.room(mixture.function.audience, min(fit.most_audience for fit in fits))
    hits = min(hit_factor(marginals), room) if marginals else 1.0
    function = Blend(tuple(part.scaled(hits) for part in mixture.function.parts))
    origin = min((fit.overlap_from for fit in fits), key=_BEST_EVIDENCE_FIRST.index)
    history = source_history(data, uses_ids=origin == "ids")

    model_error, roughness = (
        sum(share * getattr(choice.candidates[index], name) for index, share in mixture.shares.items())
        for name in ("model_error", "roughness")
    )
    refits = [
        (refit, fold.known_share / (1 - fold.known_share) / roughness)
        for refit, fold in zip(choice.refits, validation.folds if validation else [], strict=True)
        if refit
    ]
    overlap = overlap_deviation(mixture, refits, table.design.ran, model_error)
    intervals, baseline_deviation, misses = bare_intervals(data, function, history, origin, overlap), 0.0, []
    factors, context = None, marginals.context if marginals else None
    if marginals:
        errors = laplace_errors(readings := marginals.fitting.readings)
        if (noise := noise_of_sizes(marginals, errors.n_parameters, mixture, refits)) < 1:
            errors = laplace_errors(readings, noise)
        residuals = Residuals.of(mixture.function, effects, marginals)
        intervals = with_variances(intervals, marginals, errors, residuals, history, hits)
        baseline_deviation, misses = errors.baseline, list(residuals.warnings(table.source_ids, table.worth))
        misses += size_warnings(marginals)
        if context:
            intervals, factors = with_context(intervals, context, marginals)
    if settings.population and settings.measure == "responses":
        intervals = replace(intervals, ceiling=settings.population)
    everyone = function.curve(Activation(np.arange(function.n_rows)), np.array([data.horizon, 2 * data.horizon]))
    if not all(
        np.isfinite(each).all() for each in (everyone, intervals.alone, intervals.deviations, effects.dose_shape)
    ):
        message = "the fit broke down on numbers that are not finite, so no model was made; look for extreme values"
        raise ReachcurveError(message, code="not_finite")

    doses, rate = _doses(table, effects, marginals), table.worth * effects.baseline
    size = table.usual_sizes.largest if table.usual_sizes else None
    baseline = Baseline(rate, *gamma_bounds(rate, baseline_deviation), size) if data.has_baseline else None
    level, predicted_over_observed = _level(marginals, function, effects) if marginals else (None, None)
    shown = 0 if data.names_too_many or settings.measure == "value" else data.n_named / table.unit
    of_context, of_regions = reported(context, table) if context else ((), ())
    fitted = Fitted(
        overlap_from=origin,
        audience=table.worth * max(function.audience, shown, 0 if baseline else float(data.sizes.max())),
        candidates=choice.scores,
        tcoverage=next((fit.features for fit in fits if fit.features), None),
        predicted_over_observed=predicted_over_observed,
        baseline=baseline,
        amounts=amounts_tried(table, doses, intervals),
        attributes=marginals.fitting.prior.effects if marginals else (),
        drift=drift_over_time(marginals) if marginals else None,
        context=of_context,
        regions=of_regions,
    )
    report = Report(
        method=settings.method,
        horizon=horizon,
        data=data_used(whole, table),
        fitted=fitted,
        held_out=validation.held_out(choice.shares) if validation else None,
        convergence=worst(fit.convergence for fit in fits),
        warnings=(),
        measure=settings.measure,
        unusual_cascades=unusual_cascades(marginals) if marginals else (),
    )
    report = replace(report, warnings=(*model_warnings(report, data, settings, history, float(everyone[0])), *misses))

    trying, fitting = progress.split(1, 1)
    launches, running = held_out_trials(data, validation, choice.refits, settings.half_life is None, trying)
    outcomes = fit_outcomes(launches, running, data, settings.measure, hits, fitting)
    if marginals:
        held = held_by_ranges(outcomes, launches, data, by_date=validation is not None and validation.split == "date")
        exam = Exam(report, settings, marginals, effects, validation, choice.shares, held)
        checks = tuple(check(exam) for check in CHECKS)
        report = replace(report, checks=checks, warnings=(*report.warnings, *check_warnings(checks)))
    function = Blend(tuple(part.scaled(table.worth) for part in function.parts))
    responder_ids = max((fit.responder_ids for fit in fits), key=len)
    model = Model(
        table.source_ids, history, function, intervals, report, responder_ids, doses, baseline, level, outcomes
    )
    model = replace(model, factors=factors, sizes=table.usual_sizes)
    return model.thinned(model.sizes.shares) if model.sizes else model


def _doses(table: CascadeTable, effects: Effects, marginals: Marginals | None) -> DoseResponse | None:
    """An amount that seems mistyped does not count as tried."""
    if (tried := table.amounts) is None:
        return None
    design = table.only(~marginals.set_aside).design if marginals and marginals.set_aside.any() else None
    if design is not None and design.amounts is not None:
        kept = DoseResponse.tried(design.sources, design.amounts * tried.usual[design.sources], len(tried.usual))
        tried = replace(tried, least=np.fmax(tried.least, kept.least), most=np.fmin(tried.most, kept.most))
    return replace(tried, exponent=effects.exponent, saturation=effects.saturation)


def _level(marginals: Marginals, function: Blend, effects: Effects) -> tuple[Level | None, float]:
    """The level at past dates, scaled so that old cascades add up too, and predicted over observed responses."""
    data, table, fitting = marginals.data, marginals.data.table, marginals.fitting
    counted, dated = ~marginals.set_aside, np.isfinite(table.starts)
    observed = max(float(data.sizes @ counted), 1e-300)
    known = data.tied(table.widths()) * fitting.data.table.levels  # all that scales a cascade but its date
    if not dated.any() or not (fitting.fit.level.size or data.ties or fitting.half_life < np.inf):
        return None, predicted_total(function, effects, marginals, counted * known) / observed
    cell_of, today = fitting.cells.of_cascades[dated], (fitting.readings.today[:, -1] * known)[dated] + 1e-12
    dates = np.bincount(cell_of, table.starts[dated]) / np.bincount(cell_of)
    levels = np.bincount(cell_of, today * (table.levels / known)[dated]) / np.bincount(cell_of, today)
    dates, levels = np.append(dates, table.starts[dated].max()), np.append(levels, levels[-1])
    factors = counted * known * np.where(dated, np.interp(table.starts, dates, levels), 1)
    past, undated = (predicted_total(function, effects, marginals, factors * part) for part in (dated, ~dated))
    factor = float(np.clip((observed - undated) / max(past, 1e-300), 1e-3, 1e3))
    return Level(dates, factor * levels, data.ties), (factor * past + undated) / observed
