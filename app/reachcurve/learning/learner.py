"""The one entry to training, for every method."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade
from reachcurve.learning.candidates.registry import Fit, Lineup, fit_candidate, fit_curves, named_people
from reachcurve.learning.candidates.tcoverage.candidate import fit_features
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.descent import worst
from reachcurve.learning.diagnostics import model_warnings
from reachcurve.learning.marginals.extrapolation import extended
from reachcurve.learning.marginals.marginals import SourceCurves
from reachcurve.learning.progress import Progress
from reachcurve.learning.selection.cross_validation import Validation
from reachcurve.learning.selection.folds import make_folds
from reachcurve.learning.settings import FitSettings, Method, check_population
from reachcurve.learning.uncertainty.history import source_history
from reachcurve.learning.uncertainty.intervals import make_intervals, overlap_doubt
from reachcurve.learning.uncertainty.residuals import Measured
from reachcurve.model.blend import Blend
from reachcurve.model.component import Component
from reachcurve.model.model import Model
from reachcurve.model.report import CandidateName, DataUsed, Fitted, OverlapOrigin, Report
from reachcurve.model.segments import SegmentCoverage


@dataclass(frozen=True, kw_only=True)
class Learner(FitSettings):
    """Settings of a fit. The same cascades, in any order or time unit, and the same settings give the same model.

    method: `segments` learns its features, `tcoverage` is the paper's, and `auto` blends what does best held out.
    horizon: later events are left out. Default: the longest window if all cascades have one, else the latest event.
    population: how many could respond at all. Default: learned where the data shows it, else assumed large.
    holdout: `date` scores on the latest quarter of the cascades, which all need a `start`.
    n_features: W of tcoverage. Default: 8,192, or two for each source if that is more.
    bandwidth: h of tcoverage, as a share of the warped time axis. Default: chosen on held-out cascades.
    """

    def fit(self, cascades: Iterable[Cascade], on_progress: Callable[[float], None] = lambda _: None) -> Model:
        """Learn a model. `on_progress` is called often with the share done, and may raise to stop the fit."""
        return fit_table(self, CascadeTable.of(cascades), Progress(on_progress))


@dataclass(frozen=True, kw_only=True)
class TCoverageLearner(Learner):
    """The method of Du, Liang, Balcan and Song (NIPS 2014): the same as `Learner(method="tcoverage")`."""

    method: Method = field(default="tcoverage", init=False)


def fit_table(settings: FitSettings, whole: CascadeTable, progress: Progress, n_bins: int | None = None) -> Model:
    check_population(settings.population, int(whole.sizes().max()))
    progress(0.0)
    horizon = whole.default_horizon() if settings.horizon is None else float(settings.horizon)
    data = Binned.of(whole, horizon, n_bins)
    lineup, folds = Lineup.of(data, settings), make_folds(data, settings.holdout)
    paper_only = settings.method == "tcoverage"
    fold_cost = 0.75 * len(folds.held) * (sum(lineup.cost(rough=True)) + (not paper_only))
    measuring, searching, validating, fitting = progress.split(
        1, 4 * paper_only, fold_cost, max(lineup.cost(rough=False))
    )
    curves = fit_curves(data, settings, measuring)

    if paper_only:
        features = fit_features(data, settings, lineup.n_features, searching, search=True)
        validation = Validation.run(data, lineup, folds, settings, validating, features.choice)
        shares = validation.shares(curves)
        fits = {lineup.preferred: Fit(features.function, features.convergence, features)}
    else:
        validation = Validation.run(data, lineup, folds, settings, validating)
        shares = validation.shares(curves)
        costs = np.array(lineup.cost(rough=False)) * (shares > 0)
        fits = {
            name: fit_candidate(name, data, curves, settings, lineup.n_features, part, rough=False)
            for name, part, share in zip(lineup.names, fitting.split(*costs), shares, strict=True)
            if share
        }

    share_of = dict(zip(fits, shares[shares > 0].tolist(), strict=True))
    function = _blended(fits, share_of, curves, horizon)
    origin = _overlap_origin(fits, curves, settings)
    history = source_history(data.table, uses_ids=origin == "ids")
    doubt = sum(share_of[name] * overlap_doubt(name, fits[name].function, validation.first_fit(name)) for name in fits)
    measured = None if curves is None else Measured.of(data, function, curves)
    intervals = make_intervals(
        data, function, curves, measured, history, origin, doubt, settings.population, follows_curves=not paper_only
    )
    report = _report(settings, whole, data, function, fits, origin, validation, shares)
    if measured:
        report = replace(report, warnings=(*report.warnings, *measured.warnings(data.table.source_ids)))
    responder_ids = fits["relays"].responder_ids if "relays" in fits else ()
    return Model(data.table.source_ids, history, function, intervals, report, responder_ids)


def _blended(
    fits: dict[CandidateName, Fit], share_of: dict[CandidateName, float], curves: SourceCurves | None, horizon: float
) -> Blend:
    extending = sum(share for name, share in share_of.items() if isinstance(fits[name].function, SegmentCoverage))
    parts: list[Component] = []
    for name, fit in fits.items():
        function = fit.function
        if isinstance(function, SegmentCoverage) and curves is not None and horizon > 0:
            function = extended(function, curves, horizon, speed=1 / extending)
        parts.append(function.scaled(share_of[name]))
    return Blend(tuple(parts))


def _overlap_origin(
    fits: dict[CandidateName, Fit], curves: SourceCurves | None, settings: FitSettings
) -> OverlapOrigin:
    if "people" in fits or "relays" in fits:
        return "ids"
    if "combinations" in fits:
        return "combinations"
    if settings.method == "tcoverage" and (features := fits["tcoverage"].features):
        return features.audience.origin
    if curves is None:
        return "assumed" if settings.population is None else "population"
    return curves.levels.saturation.origin


def _report(
    settings: FitSettings,
    whole: CascadeTable,
    data: Binned,
    function: Blend,
    fits: dict[CandidateName, Fit],
    origin: OverlapOrigin,
    validation: Validation,
    shares: FloatArray,
) -> Report:
    table = data.table
    used = DataUsed(
        cascades=table.n_cascades,
        events=len(table.times),
        events_past_horizon=len(whole.times) - len(table.times),
        sources=len(table.source_ids),
        source_sets=table.n_sets,
        largest_set=int(np.diff(table.members.indptr).max()),
        cascades_with_reached=int(table.named.sum()),
        cascades_with_start=int(np.isfinite(table.starts).sum()),
    )
    features = next((fit.features.settings for fit in fits.values() if fit.features), None)
    fitted = Fitted(origin, sum(part.audience for part in function.parts), validation.candidates(shares), features)
    convergence = worst(fit.convergence for fit in fits.values())
    report = Report(settings.method, data.horizon, used, fitted, validation.held_out(shares), convergence, ())
    too_many = settings.method != "tcoverage" and named_people(data) > (settings.population or np.inf)
    return replace(report, warnings=tuple(model_warnings(report, float(table.windows.max()), too_many)))
