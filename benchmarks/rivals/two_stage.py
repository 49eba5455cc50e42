"""CIC, DIC and LT: learn a network from who was reached, then simulate it.

Settings are chosen on a held-out quarter of the cascades. Each method has an L1 penalty, without which rarely seen
nodes get strong false edges. The discrete ones choose their number of steps. CIC, whose edges never give up, may fit
an early part of the time axis and stop there.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from benchmarks.rivals import continest, edges
from benchmarks.rivals.observed import NodeSets, Observed, interpolate
from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.simulation import diffusion
from reachcurve.simulation.diffusion import Diffusion

_TUNING_CASCADES = 15  # simulated for a trial of settings, as a multiple of the held-out ones
# Each setting's values, and where the search starts.
_STEPS = (1, 2, 3, 5, 10, 20, 40, 80, 160), 10
_PENALTIES_IN_TRIES = (0, 0.5, 2, 8, 32, 128, 512), 2
_PENALTIES_IN_SPANS = (0, 0.1, 0.3, 1, 3, 10, 30, 100), 1
_SPANS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 1), 1  # of the horizon
_LEAST_CHANCES = (0.003, 0.01, 0.025, 0.05, 0.1, 0.2, 0.4), 0.05
_SETTINGS = {
    "CIC": {"penalty": _PENALTIES_IN_SPANS, "span": _SPANS},
    "DIC": {"penalty": _PENALTIES_IN_TRIES, "steps": _STEPS},
    "LT": {"least_chance": _LEAST_CHANCES, "penalty": _PENALTIES_IN_TRIES, "steps": _STEPS},
}


@dataclass(frozen=True, eq=False)
class LearnedNetwork:
    network: Diffusion
    step: float | None  # the length of a step, if time is discrete
    end: float  # curves are flat from here on
    settings: dict[str, float]
    runs: int
    rng: np.random.Generator
    whole: Callable[[], Diffusion] | None = None  # fitted to the whole axis, where `network` stops early

    def influence(self, sets: NodeSets, times: FloatArray) -> FloatArray:
        if self.step is None:
            return continest.influence(self.network, sets, np.minimum(times, self.end), self.runs, self.rng)
        return self.sampled(sets, times)

    def sampled(self, sets: NodeSets, times: FloatArray) -> FloatArray:
        if self.step is None:
            return self.network.influence(sets, np.minimum(times, self.end), self.runs, self.rng)
        steps = np.arange(1.0, self._deadline(times[-1]) + 1)
        return interpolate(self.network.influence(sets, steps, self.runs, self.rng), steps * self.step, times)

    def seeds(self, k: int, t: float, candidates: IndexArray) -> list[int]:
        network = self.whole() if self.whole else self.network
        return continest.seeds(network, k, self._deadline(t), candidates, self.runs // 2, self.rng)

    def _deadline(self, t: float) -> float:
        """On the network's own clock."""
        return t if self.step is None else float(np.ceil(round(t / self.step, 9)))


def tuned(model: str, data: Observed, rng: np.random.Generator, runs: int) -> LearnedNetwork:
    train, test = data.split(0.75, rng)
    learn, draws = learner(model, train), rng.integers(2**32)
    trial_runs = min(runs, _TUNING_CASCADES * test.n_cascades // len(test.sets))

    def error(**settings: float) -> float:
        trial = LearnedNetwork(*learn(**settings), settings, trial_runs, np.random.default_rng(draws))
        return test.squared_error(trial.sampled(test.sets, test.grid))

    settings = descend(_SETTINGS[model], error)
    final = learner(model, data)
    # Stopping early gives better curves, but seeds for the horizon should know of late responses.
    whole = (lambda: final(settings["penalty"])[0]) if settings.get("span", 1) < 1 else None
    return LearnedNetwork(*final(**settings), settings, runs, rng, whole)


def learner(model: str, data: Observed) -> Callable[..., tuple[Diffusion, float | None, float]]:
    """From settings to a network, its step and its end. Trials of settings share what work they can."""

    @lru_cache(maxsize=1)
    def evidence(steps: int | None, end: float) -> edges.Evidence:
        if steps is None:
            return edges.netrate(data.until(end), data.has_relays)
        return edges.discrete(data, steps, data.has_relays)

    @cache
    def fit(steps: int | None, end: float, penalty: float) -> edges.Edges:
        return evidence(steps, end).fit(penalty * (end if steps is None else 1))

    def learn(
        penalty: float, steps: int | None = None, span: float = 1, least_chance: float = 0
    ) -> tuple[Diffusion, float | None, float]:
        end = span * data.horizon
        found = fit(steps, end, penalty)
        if model == "CIC":
            delays = diffusion.exponential_delays(1 / found.hazards)
            return Diffusion(data.n_nodes, found.tails, found.heads, delays), None, end
        chances = -np.expm1(-found.hazards)
        kept = chances > least_chance
        heads = found.heads[kept]
        delays = diffusion.independent_steps(chances[kept]) if model == "DIC" else diffusion.threshold_steps(heads)
        return Diffusion(data.n_nodes, found.tails[kept], heads, delays), end / steps, end

    return learn


def descend(ranges: dict[str, tuple[Sequence[float], float]], error: Callable[..., float]) -> dict[str, float]:
    """Move one setting at a time to a neighbouring value, until no such move lowers the error."""
    error = cache(error)
    best = {name: start for name, (_, start) in ranges.items()}
    while True:
        before = best
        for name, (values, _) in ranges.items():
            for direction in (1, -1):
                while 0 <= (place := values.index(best[name]) + direction) < len(values):
                    if error(**best) <= error(**(moved := best | {name: values[place]})):
                        break
                    best = moved
        if best == before:
            return best
