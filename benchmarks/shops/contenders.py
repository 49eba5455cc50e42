"""The two models behind one face: curves, the baseline, and a split of a budget."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from reachcurve import Cascade, Learner, allocate_budget
from reachcurve.arrays import FloatArray
from reachcurve.simulation import Mix, Shop


class Ours:
    def __init__(self, history: list[Cascade], measure: str) -> None:
        started = time.process_time()
        self._model = Learner(measure=measure, baseline=True).fit(history)
        self.seconds = time.process_time() - started
        self.baseline = self._model.baseline.rate

    def curve(self, mix: Mix, days: FloatArray) -> FloatArray:
        return self._model.influence(mix.amounts, days, amounts=mix.amounts, delays=mix.delays).influence

    def split(self, budget: float, day: int, most: dict[str, float]) -> Mix:
        limits = {channel: {"max": amount} for channel, amount in most.items()}
        return Mix(allocate_budget(self._model, budget, day, limits=limits).amounts)


@dataclass
class MixModel:
    """PyMC-Marketing's fitted model. `fit_mmm.py` checks this formula against that library's own contributions."""

    channels: tuple[str, ...]
    ceiling: FloatArray
    half: FloatArray
    lags: FloatArray
    baseline: float
    seconds: float

    def curve(self, mix: Mix, days: FloatArray) -> FloatArray:
        total = np.zeros(len(days))
        for channel, spend in mix.amounts.items():
            row, running = self.channels.index(channel), np.maximum(days - mix.delays.get(channel, 0), 0)
            arrived = np.append(0, self.lags[row].cumsum())[running.astype(int)]
            total += self.ceiling[row] * spend / (self.half[row] + spend) * arrived
        return total

    def split(self, budget: float, day: int, most: dict[str, float]) -> Mix:
        return searched_split(lambda mix: self.curve(mix, np.array([day]))[0], budget, most, starts=1)


def fit_mix_models(
    python: Path, cases: Sequence[tuple[Shop, list[Cascade]]], measure: str, adstock: str
) -> list[MixModel]:
    given = {}
    for number, (shop, history) in enumerate(cases):
        spend = np.zeros((len(history), shop.days, len(shop.channels)))
        for row, campaign in enumerate(history):
            for channel, amount in (campaign.amounts or {}).items():
                spend[row, int((campaign.delays or {}).get(channel, 0)), shop.channels.index(channel)] = amount
        outcomes = np.array([campaign.values if measure == "value" else campaign.counts for campaign in history])
        given |= {f"{number}.spend": spend, f"{number}.outcomes": outcomes}
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "given.npz"), Path(folder, "fitted.npz")
        np.savez(files[0], **given)
        subprocess.run([python, "-W", "ignore", Path(__file__).with_name("fit_mmm.py"), *files, adstock], check=True)
        names = ("ceiling", "half", "lags", "baseline", "seconds")
        with np.load(files[1]) as fitted:
            return [
                MixModel(shop.channels, *(fitted[f"{number}.{name}"][()] for name in names))
                for number, (shop, _) in enumerate(cases)
            ]


def searched_split(reach: Callable[[Mix], float], budget: float, most: dict[str, float], starts: int) -> Mix:
    """By SLSQP on the square roots of the shares, whose slopes are bounded. More starts serve a non-concave reach."""
    rng, high = np.random.default_rng(0), np.sqrt(np.array([*most.values()]) / budget)

    def mix(roots: FloatArray) -> Mix:
        return Mix(dict(zip(most, (budget * roots**2 / max(roots @ roots, 1)).tolist(), strict=True)))

    even = high / np.linalg.norm(high)
    scale, found = reach(mix(even)), []
    for start in [even, *np.sqrt(rng.dirichlet(np.full(len(most), 0.5), starts - 1))]:
        best = minimize(
            lambda roots: -reach(mix(roots)) / scale,
            np.minimum(start, high),
            method="SLSQP",
            bounds=[(0, limit) for limit in high],
            constraints={"type": "ineq", "fun": lambda roots: 1 - roots @ roots, "jac": lambda roots: -2 * roots},
            options={"ftol": 1e-10, "maxiter": 300},
        )
        found.append(mix(best.x))
    return max(found, key=reach)
