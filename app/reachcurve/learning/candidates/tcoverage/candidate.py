"""TCoverageLearner's fit (Du, Liang, Balcan and Song, NIPS 2014), with the corrections listed in docs/method.md."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from reachcurve.learning.candidates.tcoverage.audience import Audience, find_audience
from reachcurve.learning.candidates.tcoverage.problem import Problem
from reachcurve.learning.candidates.tcoverage.tuning import LEAST_EXPLAINED, Choice, choose, usual_choice
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.progress import Progress
from reachcurve.learning.settings import FitSettings
from reachcurve.model.features import FeatureCoverage
from reachcurve.model.report import Convergence, FeatureSettings

DEFAULT_FEATURES = 8192
TOLERANCE = 1e-3  # on the optimality gap, in nats an event
_ROUGH_TOLERANCE, _ROUGH_ITERATIONS = 1e-2, 40


@dataclass(frozen=True)
class FeatureFit:
    function: FeatureCoverage
    audience: Audience
    choice: Choice
    settings: FeatureSettings
    convergence: Convergence


def default_features(n_sources: int) -> int:
    return max(DEFAULT_FEATURES, 2 * n_sources)


def fit_features(
    data: Binned,
    settings: FitSettings,
    n_features: int,
    progress: Progress,
    *,
    search: bool = False,
    choice: Choice | None = None,
    rough: bool = False,
) -> FeatureFit:
    """The bandwidth and the cap are cross-validated if `search` is set, else those of `choice`, else the usual ones.

    A `rough` fit stops early, which is good enough to be scored on held-out cascades.
    """
    audience = find_audience(data.table, data.axis, data.counts, settings.population)
    # Separate streams: giving the bandwidth that was chosen must not change the features.
    selection_rng, feature_rng = np.random.default_rng(settings.random_state).spawn(2)
    searching, solving = progress.split(3 if search else 0, 1)
    if search:
        choice = choose(data, audience, n_features, settings.bandwidth, selection_rng, searching)
    choice = choice or usual_choice(data.counts, audience, settings.bandwidth)
    problem = Problem(data.counts, audience, n_features, feature_rng)
    likelihood = problem.likelihood(choice.bandwidth)
    steps = itertools.count()

    def on_step() -> None:  # the number of steps is not known ahead, so the bar only nears its end
        solving(1 - 1 / (1 + next(steps) / 50))

    tolerance = _ROUGH_TOLERANCE if rough else TOLERANCE
    iterations = min(_ROUGH_ITERATIONS, settings.max_iterations) if rough else settings.max_iterations
    for cap in choice.caps:
        solution = problem.solve(likelihood, cap, tolerance, iterations, on_step)
        if (explained := likelihood.explained_share(solution.weights)) >= LEAST_EXPLAINED:
            break
    return FeatureFit(
        problem.features.coverage(data.axis, choice.bandwidth, solution.weights),
        audience,
        choice,
        FeatureSettings(
            n_features,
            float(choice.bandwidth),
            cap if math.isfinite(cap) else None,
            float(solution.weights.sum()),
            explained,
            choice.trials,
        ),
        Convergence(solution.converged, solution.gap, tolerance, solution.iterations),
    )
