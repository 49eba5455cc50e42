"""From a table to what every candidate starts from: binned counts that follow the drift, and the marginals."""

from dataclasses import dataclass

import numpy as np

from reachcurve.learning.candidates.interface import Fit
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.drift import DriftModel, HalfLives, may_drift, plain_pilot
from reachcurve.learning.likelihood import Effects
from reachcurve.learning.marginals.joint import fit_jointly
from reachcurve.learning.marginals.marginals import Marginals
from reachcurve.learning.marginals.staged import fit_in_stages
from reachcurve.learning.progress import Progress
from reachcurve.learning.settings import FitSettings
from reachcurve.model.background import Level
from reachcurve.model.report import Convergence
from reachcurve.model.segments import Fans, SegmentCoverage


@dataclass(frozen=True)
class Prepared:
    data: Binned
    marginals: Marginals | None  # None if there is nothing to fit
    half_lives: HalfLives
    level: Level | None


def prepare(data: Binned, settings: FitSettings, progress: Progress) -> Prepared:
    if not may_drift(data, settings.half_life):
        return Prepared(data, fit_marginals(data, settings, progress), HalfLives(), None)
    piloting, choosing, fitting = progress.split(1 - data.is_plain, 0.2, 1)
    steady = None if data.is_plain else fit_marginals(data, settings, piloting)
    drift = DriftModel(data, plain_pilot(data) if steady is None else steady.expected_sizes(data) + 1e-9)
    if (half_lives := drift.choose(settings.half_life, choosing)) == HalfLives():
        return Prepared(data, steady or fit_marginals(data, settings, fitting), half_lives, None)
    recency, level = drift.follow(half_lives)
    data = data.reweighed(recency, level.at(data.table.starts))
    return Prepared(data, fit_marginals(data, settings, fitting), half_lives, level)


def fit_marginals(data: Binned, settings: FitSettings, progress: Progress) -> Marginals | None:
    if not data.has_evidence:
        return None
    return (fit_in_stages if data.is_plain else fit_jointly)(data, settings, progress)


def nobody(data: Binned, settings: FitSettings) -> Fit:
    """The fit of cascades without events."""
    n_rows = data.table.design.members.shape[1]
    effects = Effects.of_timing(np.tile(data.counts.widths, (n_rows, 1)))
    function = SegmentCoverage(data.axis, np.zeros(1), np.zeros((n_rows, 1)), effects.arrived, Fans.none(n_rows))
    return Fit(function, effects, Convergence(True, 0.0, 0.0, 0), "population" if settings.population else "assumed")
