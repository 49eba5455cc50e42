"""What a candidate is. A new one is a file that makes a `Candidate`, and a line in `registry.py`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reachcurve.learning.data.binned import Binned
from reachcurve.learning.progress import Progress
from reachcurve.learning.regression.marginals import Effects, Marginals
from reachcurve.learning.settings import FitSettings
from reachcurve.model.component import Component
from reachcurve.model.report import Convergence, FeatureSettings, OverlapOrigin


@dataclass(frozen=True)
class Task:
    marginals: Marginals
    settings: FitSettings
    progress: Progress
    rough: bool = False  # the fit will only be scored on held-out cascades, and may stop early

    @property
    def data(self) -> Binned:
        return self.marginals.data

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.settings.random_state)


@dataclass(frozen=True)
class Fit:
    component: Component
    effects: Effects  # the doses and baseline that it was fitted with
    convergence: Convergence
    overlap_from: OverlapOrigin
    features: FeatureSettings | None = None
    responder_ids: tuple[str, ...] = ()  # of the component's rows between the sources' and the typical one
    tuned: FitSettings | None = None  # the settings with what the fit searched for, so that a refit need not
    most_audience: float = np.inf  # beyond which it may not be scaled up


@dataclass(frozen=True)
class Candidate:
    name: str
    unavailable: Callable[[Binned, FitSettings], str | None]  # why the data cannot support it
    fit: Callable[[Task], Fit]
    cost: float  # of a fit, in fits of the marginals, for the progress bar
    model_error: float  # the part of the overlap's relative standard deviation that does not shrink with more data
    roughness: float = 1.0  # how many times as much a rough fit varies as a full one, in variance
    uses_ids: bool = False
    most_share: float = 1.0  # of a blend: one that stays flat past the horizon must leave room for one that does not
