"""How outcomes scatter around what is expected: Tweedie's variance, with Student's weights against large misses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray
from reachcurve.learning.regression.tweedie import Tweedie
from reachcurve.learning.timeline.history import History
from reachcurve.learning.timeline.priors import PRIORS
from reachcurve.learning.timeline.response import Expected

_POWERS = 1.05, 1.3, 1.6, 1.95  # from nearly Poisson to nearly gamma
_IMAGINED_CELLS = 12.0  # with the noise of all regions, beside a region's own
_UNRECORDED = 0.5  # the relative error of what a missing period's sources brought
_DISTRUSTED = 0.12  # the trust of a miss of 7 scales
_LEAST = 1e-3  # of the mean: no model is this exact


@dataclass(frozen=True)
class Noise:
    power: float
    scales: FloatArray  # of each region
    trust: list[FloatArray]  # of each region's cells

    @classmethod
    def at_first(cls, history: History) -> Noise:
        power = PRIORS.noise_power[0]
        trust = [np.ones(len(track.ends)) for track in history.tracks]
        return cls(power, PRIORS.noise**2 * history.rates ** (2 - power), trust)

    def law(self, region: int) -> Tweedie:
        """The one that has the information of Student's."""
        freedom = PRIORS.noise_freedom
        return Tweedie(float(self.scales[region]) * (freedom + 3) / (freedom + 1), self.power)

    def precisions(self, region: int, found: Expected) -> FloatArray:
        return self.trust[region] / (self.law(region).variance(found.cells) + (_UNRECORDED * found.unrecorded) ** 2)

    def distrusted(self, region: int) -> BoolArray:
        return self.trust[region] < _DISTRUSTED

    def learned(
        self, history: History, expected: Sequence[Expected], weights: list[FloatArray], parameters: FloatArray
    ) -> Noise:
        """From cells with these weights, of which the fit has used up so many `parameters` in each region."""
        lengths, freedom = [len(each) for each in weights], PRIORS.noise_freedom
        regions, counted = np.repeat(np.arange(len(lengths)), lengths), np.concatenate(weights)
        outcomes = np.concatenate([track.outcomes for track in history.tracks])
        means, unrecorded = np.hstack([(found.cells, found.unrecorded) for found in expected])
        kept = 1 / (1 + (_UNRECORDED * unrecorded) ** 2 / (self.scales[regions] * means**self.power))
        counts, trusted = np.bincount(regions, counted) + 1e-9, counted * np.concatenate(self.trust)
        free = np.maximum(counts - parameters, 0.1 * counts)
        log_outcomes = float(counted @ np.log(np.maximum(outcomes, 0.1 * means)))

        def fitted(power: float) -> tuple[float, float, FloatArray, FloatArray]:
            """First comes the loss, by the extended quasi-likelihood."""
            deviances = 2 * np.maximum(Tweedie(1.0, power).half_deviance(outcomes, means), 0) * kept
            squares, sizes = np.bincount(regions, trusted * deviances), history.rates ** (2 - power)
            common = (squares.sum() + PRIORS.noise**2 * sizes.mean()) / (free.sum() + 1)
            scales = np.maximum((squares + _IMAGINED_CELLS * common) / (free + _IMAGINED_CELLS), _LEAST**2 * sizes)
            surprise = ((power - PRIORS.noise_power[0]) / PRIORS.noise_power[1]) ** 2
            return float(counts.sum() * np.log(common) + power * log_outcomes + surprise), power, scales, deviances

        _, power, scales, deviances = min(map(fitted, _POWERS))
        trust = (freedom + 1) / (freedom + deviances / scales[regions] + (1 - free / counts)[regions])
        return Noise(power, scales, np.split(np.where(counted > 0, trust, 1), np.cumsum(lengths)[:-1]))
