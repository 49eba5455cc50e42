"""Every method by name, behind one interface."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

import reachcurve
from benchmarks.paper.scenario import Scenario, Sizes
from benchmarks.rivals import krr, printed, two_stage
from benchmarks.rivals.means import SumOfMeans
from benchmarks.rivals.observed import Estimator, NodeSets
from reachcurve.arrays import FloatArray, IndexArray

NAMED = "auto with reached"
OURS = ("tcoverage", "auto", NAMED)
TWO_STAGE = ("CIC", "DIC", "LT")
METHODS = (*OURS, "as printed", "sum of means", "KRR", *TWO_STAGE)
ORACLE = "greedy on the truth"  # chooses seeds only

KRR_TUNINGS: dict[str, Callable[..., Estimator]] = {
    "KRR split by cascade": lambda data, rng: krr.tuned(data, rng, whole_sets=False),
    "KRR uncentred": lambda data, rng: krr.tuned(data, rng, centred=False),
    "KRR narrow": lambda data, rng: krr.tuned(data, rng, gammas=[gamma for gamma in krr.GAMMAS if gamma >= 0.3]),
    "KRR untuned": lambda data, rng: krr.KernelRidge(data, 1 / data.n_nodes, 1.0, centred=False),
}


class Product:
    """The service's own learner, through its public interface. It is told the population, as in the paper."""

    def __init__(self, scenario: Scenario, method: str, n_features: int) -> None:
        cascades = scenario.cascades if method == NAMED else [replace(c, reached=None) for c in scenario.cascades]
        settings = {"method": "tcoverage", "n_features": n_features} if method == "tcoverage" else {"method": "auto"}
        learner = reachcurve.Learner(horizon=float(scenario.grid[-1]), population=scenario.population, **settings)
        self._model, self._scenario = learner.fit(cascades), scenario
        self.settings: dict[str, float] = {}

    def influence(self, sets: NodeSets, times: FloatArray) -> FloatArray:
        named = (self._scenario.names(nodes) for nodes in sets)
        return np.array([self._model.influence(sources, times, unknown="infer").influence for sources in named])

    def seeds(self, k: int, t: float, candidates: IndexArray) -> list[int]:
        plan = reachcurve.select_seeds(self._model, k, t, candidates=self._scenario.names(candidates))
        return [self._scenario.node_of[seed.source] for seed in plan.seeds]


def fit(method: str, scenario: Scenario, sizes: Sizes, n_features: int, rng: np.random.Generator) -> Estimator:
    if method in OURS:
        return Product(scenario, method, n_features)
    data = scenario.observed
    if method in TWO_STAGE:
        # Cascades of the bundles are large and vary little, so fewer runs are as exact.
        return two_stage.tuned(method, data, rng, sizes.runs if data.has_relays else sizes.runs // 4)
    if method == "as printed":
        return printed.tuned(data, rng, n_features)
    if method == "sum of means":
        return SumOfMeans(data)
    return {"KRR": krr.tuned, **KRR_TUNINGS}[method](data, rng)
