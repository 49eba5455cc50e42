"""The one entry to training, for every method."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Attributes, Cascade
from reachcurve.errors import InvalidInput
from reachcurve.learning.assembly import Chosen, assemble
from reachcurve.learning.calibration import fit_calibrated
from reachcurve.learning.candidates.interface import Candidate, Task
from reachcurve.learning.candidates.registry import METHODS
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.reader import read_table
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.preparation import Prepared, nobody, prepare
from reachcurve.learning.progress import Progress
from reachcurve.learning.selection.cross_validation import CrossValidation
from reachcurve.learning.selection.folds import Folds, make_folds
from reachcurve.learning.selection.stacking import is_blind, stack
from reachcurve.learning.settings import FitSettings, Method, check_population
from reachcurve.model.model import Model
from reachcurve.model.report import CandidateScore


@dataclass(frozen=True, kw_only=True)
class Learner(FitSettings):
    """Settings of a fit. The same cascades, in any order or time unit, and the same settings give the same model.

    method: `auto` and `segments` blend the candidates that do best held out, and `tcoverage` is the paper's method.
    measure: whether the model counts `responses`, or adds up their `value`.
    baseline: whether to learn what comes with no campaign. Default: if there are controls.
    half_life: how fast old cascades lose weight, as a timedelta or "none". Default: as later cascades bear out.
    horizon: later events are left out. Default: the longest window if all cascades have one, else the latest event.
    population: how many could respond at all. Default: learned where the data shows it, else assumed large.
    holdout: `date` scores on the latest quarter of the cascades, which all need a `start`.
    n_features: W of tcoverage. Default: 8,192, or two for each source if that is more.
    bandwidth: h of tcoverage, as a share of the warped time axis. Default: chosen on held-out cascades.
    """

    def fit(
        self,
        cascades: Iterable[Cascade],
        on_progress: Callable[[float], None] = lambda _: None,
        *,
        attributes: Attributes | None = None,
    ) -> Model:
        """Learn a model. `on_progress` is called often with the share done, and may raise to stop the fit.

        `attributes` gives each source's by name. The model knows such a source even if it never ran.
        """
        if not isinstance(cascades, Iterable):
            raise InvalidInput(f"cascades is a {type(cascades).__name__}; give a list of reachcurve.Cascade")
        return fit_table(self, read_table(cascades, attributes, self.measure), Progress(on_progress))


@dataclass(frozen=True, kw_only=True)
class TCoverageLearner(Learner):
    """The method of Du, Liang, Balcan and Song (NIPS 2014): the same as `Learner(method="tcoverage")`."""

    method: Method = field(default="tcoverage", init=False)


def fit_table(settings: FitSettings, whole: CascadeTable, progress: Progress, n_bins: int | None = None) -> Model:
    is_control = whole.design.widths[whole.set_of] == 0
    has_baseline = bool(is_control.any()) if settings.baseline is None else settings.baseline
    if is_control.any() and not has_baseline:
        whole = whole.only(~is_control)
    if settings.measure == "responses" and not has_baseline:
        check_population(settings.population, float(whole.sizes().max()))
    progress(0.0)
    horizon = whole.default_horizon() if settings.horizon is None else float(settings.horizon)
    data = Binned.of(whole, horizon, has_baseline, n_bins)
    reasons = {candidate: candidate.unavailable(data, settings) for candidate in METHODS[settings.method]}
    if not (candidates := [candidate for candidate, reason in reasons.items() if reason is None]):
        raise InvalidInput(" ".join(map(str, reasons.values())), code="method_cannot", field="method")

    folds, costs = make_folds(data.table, settings.holdout), [candidate.cost for candidate in candidates]
    preparing, choosing, assembling = progress.split(1, 0.75 * len(folds.held) * (1 + sum(costs) / 2) + max(costs), 0.5)
    prepared = prepare(data, settings, preparing)
    chosen, validation, shares = _choose(prepared, candidates, folds, settings, choosing)
    scores = [_score(index, candidates, validation, shares) for index in range(len(candidates))]
    scores += [CandidateScore(candidate.name, 0.0, None, reason) for candidate, reason in reasons.items() if reason]
    return assemble(settings, whole, prepared, chosen, validation, shares, tuple(scores), assembling)


def _choose(
    prepared: Prepared, candidates: list[Candidate], folds: Folds, settings: FitSettings, progress: Progress
) -> tuple[list[Chosen], CrossValidation | None, FloatArray]:
    """The fits that have a share, their cross-validation, and every candidate's share."""
    data, marginals, shares = prepared.data, prepared.marginals, np.eye(len(candidates))[0]
    if marginals is None:
        return [Chosen(candidates[0], 1.0, nobody(data, settings), [])], None, shares
    costs = np.array([candidate.cost for candidate in candidates])
    alone = len(candidates) == 1  # it is then fitted first, so that the folds can use what it tuned
    early, validating, late = progress.split(
        alone * costs[0], 0.75 * len(folds.held) * (1 + costs.sum() / 2), (not alone) * costs.max()
    )
    fits = {0: fit_calibrated(candidates[0], Task(data, marginals, settings, early))} if alone else {}
    tuned = (alone and fits[0].tuned) or settings
    validation = CrossValidation.run(prepared, candidates, folds, tuned, validating) if folds.held else None
    if not alone:
        shares = stack(candidates, validation, marginals)
        for index, part in zip(np.flatnonzero(shares).tolist(), late.split(*costs[shares > 0]), strict=True):
            fits[index] = fit_calibrated(candidates[index], Task(data, marginals, settings, part))
    of_folds = validation.fits if validation else []
    chosen = [Chosen(candidates[i], float(shares[i]), fit, [fold[i] for fold in of_folds]) for i, fit in fits.items()]
    return chosen, validation, shares


def _score(
    index: int, candidates: list[Candidate], validation: CrossValidation | None, shares: FloatArray
) -> CandidateScore:
    score = CandidateScore(candidates[index].name, float(shares[index]), None)
    if is_blind(candidates[index], candidates, validation):
        score = replace(score, note="It ignores who responded, and no held-out set could show what that costs.")
    alone = np.eye(len(candidates))[index]
    if validation is None or (errors := validation.errors(alone, validation.is_real)) is None:
        return score
    return replace(score, held_out_error=errors.error, held_out_deviance=float(validation.deviances(alone)[0].mean()))
