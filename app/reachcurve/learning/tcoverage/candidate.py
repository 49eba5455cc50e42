"""TCoverageLearner's fit (Du, Liang, Balcan and Song, NIPS 2014), with the corrections listed in docs/method.md."""

import itertools
import math
from dataclasses import replace

import numpy as np

from reachcurve.learning.candidates.interface import Candidate, Fit, Task
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.regression.crowd import Crowd
from reachcurve.learning.regression.marginals import Marginals
from reachcurve.learning.settings import FitSettings
from reachcurve.learning.tcoverage.problem import Problem
from reachcurve.learning.tcoverage.profiles import Population
from reachcurve.learning.tcoverage.tuning import LEAST_EXPLAINED, choose, of_those_that_ran, usual_choice
from reachcurve.model.report import Convergence, FeatureSettings

DEFAULT_FEATURES = 8192
TOLERANCE = 1e-3  # on the optimality gap, in nats an event
_ROUGH_TOLERANCE, _ROUGH_ITERATIONS = 1e-2, 40


def default_features(n_sources: int) -> int:
    return max(DEFAULT_FEATURES, 2 * n_sources)


def unavailable(data: Binned, settings: FitSettings) -> str | None:
    for found, what, otherwise in (
        (data.table.amounts is not None, "return on `amounts`", ""),
        (data.table.design.delays is not None, "timing from `delays`", ""),
        (data.table.is_thinned, "reach of sources whose usual `size` differs", ""),
        (data.has_baseline, "baseline", ", or with baseline false to leave any controls out"),
    ):
        if found:
            return f"tcoverage cannot learn the {what}. Train with the method auto{otherwise}."
    return None


def _unless_asked_for(data: Binned, settings: FitSettings) -> str | None:
    asked = settings.n_features or settings.bandwidth
    return unavailable(data, settings) if asked else "It is tried only if n_features or bandwidth is given."


def population_of(marginals: Marginals) -> Population:
    """The given one, or else the even crowd in which two small sources overlap as they do in the marginals' crowd."""
    crowd, evidence = marginals.crowd, marginals.evidence
    largest = float(crowd.reach(evidence.design.members @ crowd.hazard(marginals.reach)).max())
    size = marginals.data.population or max(crowd.even_size, largest)
    typical = np.array(np.median(evidence.sizes[evidence.sizes > 0]))
    dispersion = max(float(evidence.dispersion.variance(typical) / typical), 1.0)
    return Population(Crowd(float(size)), marginals.data.population is not None, dispersion)


def fit_features(task: Task, search: bool) -> Fit:
    """The bandwidth and the cap are cross-validated if `search` is set and the fit is not rough."""
    data, settings, marginals, ran = task.data, task.settings, task.marginals, task.data.table.design.ran
    counts, population = of_those_that_ran(data.counts, data), population_of(marginals)
    n_features, search = settings.n_features or default_features(len(ran)), search and not task.rough
    # Separate streams: giving the bandwidth that was chosen must not change the features.
    selection_rng, feature_rng = task.rng().spawn(2)
    searching, solving = task.progress.split(3 * search, 1)
    if search:
        choice = choose(data, population, n_features, settings.bandwidth, selection_rng, searching)
    else:
        choice = usual_choice(counts, population, settings.bandwidth)
    problem = Problem(counts, population, n_features, feature_rng)
    likelihood, steps = problem.likelihood(choice.bandwidth), itertools.count()

    def on_step() -> None:  # the number of steps is not known ahead, so the bar only nears its end
        solving(1 - 1 / (1 + next(steps) / 50))

    tolerance = _ROUGH_TOLERANCE if task.rough else TOLERANCE
    iterations = min(_ROUGH_ITERATIONS, settings.max_iterations) if task.rough else settings.max_iterations
    for cap in choice.caps:
        solution = problem.solve(likelihood, cap, tolerance, iterations, on_step)
        if (explained := likelihood.explained_share(solution.weights)) >= LEAST_EXPLAINED:
            break
    bandwidth, total = float(choice.bandwidth), float(solution.weights.sum())
    return Fit(
        problem.features.coverage(data.axis, bandwidth, solution.weights, ran, marginals.reach),
        marginals.effects,
        Convergence(solution.converged, solution.gap, tolerance, solution.iterations),
        "population" if population.is_given else marginals.origin,
        FeatureSettings(n_features, bandwidth, cap if math.isfinite(cap) else None, total, explained, choice.trials),
        tuned=replace(settings, bandwidth=bandwidth),
        most_audience=cap,
    )


TCOVERAGE = Candidate(
    "tcoverage",
    unavailable,
    lambda task: fit_features(task, search=True),
    cost=2.0,
    model_error=0.3,
)
# Among the others it never earned a share that paid for its time (make bench-ablation).
TCOVERAGE_ON_REQUEST = replace(
    TCOVERAGE,
    unavailable=_unless_asked_for,
    fit=lambda task: fit_features(task, search=False),
    cost=0.6,
    most_share=0.5,
)
