"""The one entry to training, for every method."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import timedelta

import numpy as np
from threadpoolctl import threadpool_limits

from reachcurve.arrays import FloatArray
from reachcurve.batch import CascadeBatch
from reachcurve.cascade import Attributes, Cascade
from reachcurve.errors import InvalidInput
from reachcurve.learning.assembly import Choice, assemble
from reachcurve.learning.calibration import fit_calibrated
from reachcurve.learning.candidates.crowd import nobody
from reachcurve.learning.candidates.interface import Candidate, Task
from reachcurve.learning.candidates.means import simple_means
from reachcurve.learning.candidates.registry import METHODS
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.reader import read_table
from reachcurve.learning.data.sizes import with_sizes
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.diagnostics import LEAST_EXPLAINED
from reachcurve.learning.progress import Progress
from reachcurve.learning.regression.marginals import fit_marginals
from reachcurve.learning.selection.cross_validation import CrossValidation, Mixture
from reachcurve.learning.selection.folds import make_folds
from reachcurve.learning.selection.stacking import is_blind, stack
from reachcurve.learning.settings import FitSettings, Method, check_half_life, check_population
from reachcurve.learning.ties import tie_exponent
from reachcurve.learning.timeline.assembly import fit_timeline
from reachcurve.learning.timeline.detection import NoTimeline, timeline_unit
from reachcurve.model.model import Model
from reachcurve.model.report import CandidateScore
from reachcurve.notices import quote
from reachcurve.time_units import SECONDS, TimeUnit


@dataclass(frozen=True, kw_only=True)
class Learner(FitSettings):
    """Settings of a fit. The same cascades, in any order or time unit, and the same settings give the same model.

    The settings are those of `POST /train`, except that `half_life` is a timedelta or "none".
    """

    def fit(
        self,
        cascades: Iterable[Cascade | CascadeBatch],
        on_progress: Callable[[float], None] = lambda _: None,
        *,
        attributes: Attributes | None = None,
        time_unit: TimeUnit | None = None,
    ) -> Model:
        """Learn a model. `on_progress` is called often with the share done, and may raise to stop the fit.

        `attributes` gives each source's by name. The model knows such a source even if it never ran.
        `time_unit` tells a timeline from other dated counts. Default: the unit in which they follow directly, if any.
        """
        if not isinstance(cascades, Iterable):
            raise InvalidInput(f"cascades is a {type(cascades).__name__}; give a list of reachcurve.Cascade")
        if time_unit is not None and time_unit not in tuple(SECONDS):
            raise InvalidInput(f"time_unit is {quote(time_unit)}; give one of {', '.join(SECONDS)}", field="time_unit")
        table, progress = read_table(cascades, attributes, self.measure), Progress(on_progress)
        if not isinstance(found := timeline_unit(table, self, time_unit and SECONDS[time_unit]), NoTimeline):
            with threadpool_limits(1, "blas"):  # on its small matrices, threads cost many times what they save
                return fit_timeline(self, table, found, progress)
        model = fit_table(self, table, progress)
        fitted = replace(model.report.fitted, no_timeline=found.cause if np.isfinite(table.starts).any() else None)
        return replace(model, report=replace(model.report, fitted=fitted))


@dataclass(frozen=True, kw_only=True)
class TCoverageLearner(Learner):
    """The method of Du, Liang, Balcan and Song (NIPS 2014): the same as `Learner(method="tcoverage")`."""

    method: Method = field(default="tcoverage", init=False)


def fit_table(settings: FitSettings, whole: CascadeTable, progress: Progress, n_bins: int | None = None) -> Model:
    is_control = whole.widths() == 0
    if (has_baseline := settings.baseline) is None:
        has_baseline = bool(is_control.any()) or whole.share_before_sources() > 1 - LEAST_EXPLAINED
    if is_control.any() and not has_baseline:
        whole = whole.only(~is_control)
    if settings.measure == "responses" and not has_baseline:  # a baseline's responses come from outside the population
        check_population(settings.population, whole.unit * float(whole.sizes().max()))
    if isinstance(settings.half_life, timedelta):
        check_half_life(int(np.isfinite(whole.starts).sum()))
    progress(0.0)
    horizon = whole.default_horizon() if settings.horizon is None else float(settings.horizon)
    population = settings.population and settings.population / whole.unit
    data = Binned.of(with_sizes(whole), whole.watched_horizon(horizon), has_baseline, population, n_bins)
    reasons = {candidate: candidate.unavailable(data, settings) for candidate in METHODS[settings.method]}
    if not (candidates := [candidate for candidate, reason in reasons.items() if reason is None]):
        raise InvalidInput(" ".join(map(str, reasons.values())), code="method_cannot", field="method")
    if candidates[0].uses_ids:
        data = replace(data, ties=tie_exponent(data))
    choosing, assembling = progress.split(9, 1)
    choice = _choose(data, candidates, settings, choosing)
    left_out = (CandidateScore(candidate.name, 0.0, None, reason) for candidate, reason in reasons.items() if reason)
    return assemble(settings, whole, horizon, replace(choice, scores=(*choice.scores, *left_out)), assembling)


def _choose(data: Binned, candidates: list[Candidate], settings: FitSettings, progress: Progress) -> Choice:
    (split, folds), costs = make_folds(data.table, settings.holdout), np.array([each.cost for each in candidates])
    is_papers = settings.method == "tcoverage"  # it is fitted first, so that the folds can use what it tuned
    measuring, tuning, validating, fitting = progress.split(
        1, is_papers * costs[0], len(folds) * (1 + costs.sum() / 4), (not is_papers) * costs.max()
    )
    if (marginals := fit_marginals(data, settings, measuring)) is None:
        shares, mixture = np.eye(len(candidates))[0], Mixture({0: nobody(data)}, {0: 1.0})
        return Choice(data, None, candidates, shares, _scores(candidates, None, shares), mixture, None, [])
    done = {0: fit_calibrated(candidates[0], Task(marginals, settings, tuning))} if is_papers else {}
    rules, tuned = ({}, done[0].tuned) if is_papers else (simple_means(marginals), None)
    validation = CrossValidation.run(marginals, candidates, list(rules), split, folds, tuned or settings, validating)
    shares = stack(candidates, validation, marginals) if validation else np.eye(len(candidates) + len(rules))[0]
    mixture = Mixture.of(candidates, shares, list(rules.values()), Task(marginals, settings, fitting), done)
    refits = [
        Mixture.of(candidates, shares, fold.rules, fold.task, fold.fits) if fold.task else None
        for fold in (validation.folds if validation else [])
    ]
    scores = _scores(candidates, validation, shares)
    return Choice(marginals.data, marginals, candidates, shares, scores, mixture, validation, refits)


def _scores(
    candidates: list[Candidate], validation: CrossValidation | None, shares: FloatArray
) -> tuple[CandidateScore, ...]:
    if validation is None:
        return tuple(
            CandidateScore(each.name, float(share), None) for each, share in zip(candidates, shares, strict=False)
        )
    blind, scores = [each.name for each in candidates if is_blind(each, candidates, validation)], []
    for name, share, alone in zip(validation.names, shares.tolist(), np.eye(len(shares)), strict=True):
        note = (
            "It ignores who responded, and no held-out campaign could show what that costs." if name in blind else None
        )
        errors, deviances = (
            validation.errors(alone, validation.is_real),
            validation.deviances(alone @ validation.predicted.sizes),
        )
        scores.append(CandidateScore(name, share, errors.error if errors else None, note, float(deviances.mean())))
    return tuple(scores)
