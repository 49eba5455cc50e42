"""From the chosen fits to a model: their blend, its intervals and its report."""

from dataclasses import dataclass, replace

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.errors import ReachcurveError
from reachcurve.learning.calibration import predicted_total
from reachcurve.learning.candidates.interface import Candidate, Fit
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.descent import worst
from reachcurve.learning.diagnostics import held_out_warnings, model_warnings
from reachcurve.learning.likelihood import Effects
from reachcurve.learning.marginals.marginals import Marginals
from reachcurve.learning.outcomes.law import fit_outcome_law
from reachcurve.learning.outcomes.trials import FinalDoubt, held_out_trials
from reachcurve.learning.preparation import Prepared
from reachcurve.learning.progress import Progress
from reachcurve.learning.selection.cross_validation import CrossValidation
from reachcurve.learning.settings import FitSettings
from reachcurve.learning.summaries import amounts_tried, data_used, drift_over_time
from reachcurve.learning.uncertainty.history import source_history
from reachcurve.learning.uncertainty.intervals import make_intervals, source_variances
from reachcurve.learning.uncertainty.jackknife import noise_of_sizes, overlap_deviation
from reachcurve.learning.uncertainty.residuals import Residuals
from reachcurve.model.background import Level
from reachcurve.model.blend import Blend
from reachcurve.model.component import Activation
from reachcurve.model.intervals import gamma_bounds
from reachcurve.model.model import Model
from reachcurve.model.report import Baseline, CandidateScore, Fitted, OverlapOrigin, Report

_BEST_EVIDENCE_FIRST: tuple[OverlapOrigin, ...] = ("ids", "combinations", "population", "assumed")


@dataclass(frozen=True)
class Chosen:
    candidate: Candidate
    share: float
    fit: Fit
    without_folds: list[Fit]


def assemble(
    settings: FitSettings,
    whole: CascadeTable,
    prepared: Prepared,
    chosen: list[Chosen],
    validation: CrossValidation | None,
    shares: FloatArray,
    scores: tuple[CandidateScore, ...],
    progress: Progress,
) -> Model:
    data, table, fits = prepared.data, prepared.data.table, [each.fit for each in chosen]
    extending = sum(each.share for each in chosen if each.fit.component.extends)
    function = Blend(tuple(each.fit.component.scaled(each.share, 1 / (extending or 1)) for each in chosen))
    effects = Effects.average([fit.effects for fit in fits], [each.share for each in chosen])
    origin = min((fit.overlap_from for fit in fits), key=_BEST_EVIDENCE_FIRST.index)
    history = source_history(data, uses_ids=origin == "ids")

    marginals, noise, overlap = _jackknifed(prepared, chosen)
    residuals = marginals and Residuals.of(data, function, effects, marginals)
    variances = None
    if marginals and residuals:
        own_marginals = all(each.candidate.own_marginals for each in chosen)
        variances = source_variances(data, function, marginals, residuals, history, own_marginals)
    ceiling = (settings.population if settings.measure == "responses" else None) or np.inf
    intervals = make_intervals(data, function, marginals, variances, history, origin, overlap, ceiling)
    everyone = function.curve(Activation(np.arange(function.n_rows)), np.array([data.horizon, 2 * data.horizon]))
    if not all(
        np.isfinite(numbers).all() for numbers in (everyone, intervals.alone, intervals.deviations, effects.dose_shape)
    ):
        message = "the fit broke down on numbers that are not finite, so no model was made; look for extreme values"
        raise ReachcurveError(message, code="not_finite")

    doses = table.amounts and replace(table.amounts, exponent=effects.exponent, saturation=effects.saturation)
    rate, deviation = table.worth * effects.baseline, marginals.baseline_deviation if marginals else 0.0
    baseline = Baseline(rate, *gamma_bounds(rate, deviation)) if data.has_baseline else None
    level, predicted_over_observed = _level(prepared, function, effects)
    fitted = Fitted(
        origin,
        table.worth * function.audience,
        scores,
        next((fit.features for fit in fits if fit.features), None),
        predicted_over_observed,
        baseline,
        amounts_tried(table, doses, intervals),
        marginals.attributes if marginals else (),
        drift_over_time(prepared),
    )
    held_out, convergence = validation.held_out(shares) if validation else None, worst(fit.convergence for fit in fits)
    report = Report(
        settings.method,
        data.horizon,
        data_used(whole, table),
        fitted,
        held_out,
        convergence,
        (),
        measure=settings.measure,
    )
    warnings = list(model_warnings(report, data, settings, history, float(everyone[0])))
    if validation and residuals:
        warnings += held_out_warnings(report, *validation.deviances(shares), table.worth)
    if residuals:
        warnings += residuals.warnings(table.source_ids, table.worth)
    function = Blend(tuple(part.scaled(table.worth) for part in function.parts))
    responder_ids = max((fit.responder_ids for fit in fits), key=len)
    report = replace(report, warnings=tuple(warnings))
    doubt, forgets = FinalDoubt(intervals, baseline, noise), settings.half_life is None
    trials = held_out_trials(data, validation, shares, doubt, forgets, progress.part(0, 0.6))
    law = fit_outcome_law(trials, whole, settings.measure, progress.part(0.6, 1))
    return Model(table.source_ids, history, function, intervals, report, responder_ids, doses, baseline, level, law)


def _jackknifed(prepared: Prepared, chosen: list[Chosen]) -> tuple[Marginals | None, float, float]:
    """The marginals with their variances scaled to the folds', that scale, and the overlap's standard deviation."""
    data, marginals, noise, overlap = prepared.data, prepared.marginals, 0.0, 0.0
    for each in chosen:
        scaled = marginals and noise_of_sizes(data, marginals, each.fit, each.without_folds)
        error = each.candidate.model_error
        if scaled is None:  # else the scaled variances hold all of the overlap's error that the folds show
            error = overlap_deviation(each.fit, each.without_folds, data.table.design.ran, error)
        noise, overlap = noise + each.share * (scaled or 1), overlap + each.share * error
    return marginals and marginals.with_noise(noise), noise, overlap


def _level(prepared: Prepared, function: Blend, effects: Effects) -> tuple[Level | None, float | None]:
    """The level at past dates, scaled so that old cascades add up too, and predicted over observed responses."""
    data, marginals, level = prepared.data, prepared.marginals, prepared.level
    if marginals is None:
        return None, None
    table, observed = data.table, float(data.table.sizes().sum())
    if level is None:
        return None, predicted_total(function, effects, marginals, data) / observed
    dated, ones = np.isfinite(table.starts), np.ones(table.n_cascades)
    past, undated = (
        predicted_total(function, effects, marginals, data.reweighed(ones * part, table.levels)) if part.any() else 0.0
        for part in (dated, ~dated)
    )
    factor = float(np.clip((observed - undated) / max(past, 1e-300), 1e-3, 1e3))
    return replace(level, levels=factor * level.levels), (factor * past + undated) / observed
