"""Businesses whose channels run week after week, with seasons, prices and regions. The truth is exact.

A week brings level * baseline, plus level^follows * what its own and earlier weeks' spend adds. The channels either
share hidden segments of an audience, or add up as in a marketing mix model, which saturates their carried-over spend.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import numpy as np
from scipy.signal import lfilter

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade

Kind = Literal["overlapping", "additive"]

FIRST_DAY = datetime(2022, 1, 3)
_LAGS = 16
_SEGMENTS = 5


@dataclass(frozen=True, eq=False)
class Business:
    kind: Kind
    days: int  # in a period
    spend: FloatArray  # (n_regions, n_periods, n_channels)
    context: dict[str, FloatArray]  # (n_regions, n_periods), like the next two
    levels: FloatArray
    luck: FloatArray
    sizes: FloatArray  # (n_regions,): the outcome of a usual period
    usual: FloatArray  # (n_channels,), like the next two: the spend in a region of size 1
    bends: FloatArray
    decays: FloatArray
    hazards: FloatArray  # (n_channels, n_segments)
    share: float  # of the usual outcome, that the channels bring
    follows: float

    @property
    def channels(self) -> list[str]:
        return [f"channel{column}" for column in range(len(self.usual))]

    def expected(self, spend: FloatArray) -> FloatArray:
        """(n_regions, n_periods), for any spend in those periods."""
        usual = self._added(self.spend).mean()
        added = self.share * self._added(spend) / usual
        return np.asarray(self.sizes[:, None] * ((1 - self.share) * self.levels + added))

    def contributions(self, first: int, end: int) -> FloatArray:
        """What those periods would have lost without each channel alone in that time."""
        off = np.zeros(self.spend.shape[1:] + self.usual.shape, dtype=bool)
        off[first:end] = np.eye(len(self.usual), dtype=bool)
        whole = self.expected(self.spend)
        return np.array(
            [(whole - self.expected(self.spend * ~each))[:, first:end].sum() for each in np.moveaxis(off, -1, 0)]
        )

    def start(self, period: int) -> datetime:
        return FIRST_DAY + timedelta(days=self.days * period)

    def cascades(self, first: int = 0, end: int | None = None) -> list[Cascade]:
        """With times in days, in the order of their dates."""
        outcomes, found = (self.expected(self.spend) * self.luck).round(), []
        for period, region in np.ndindex(outcomes.T.shape):
            if first <= period < (len(outcomes.T) if end is None else end):
                amounts = {id: x for id, x in zip(self.channels, self.spend[region, period].tolist(), strict=True) if x}
                cascade = Cascade(
                    list(amounts),
                    [float(self.days)],
                    float(self.days),
                    start=self.start(period),
                    counts=[float(outcomes[region, period])],
                    amounts=amounts or None,
                    context={name: float(values[region, period]) for name, values in self.context.items()},
                    region=f"region{region}" if len(outcomes) > 1 else None,
                )
                found.append(cascade)
        return found

    def _added(self, spend: FloatArray) -> FloatArray:
        relative, levels = spend / self.usual / self.sizes[:, None, None], self.levels**self.follows
        if self.kind == "additive":
            stocks = [
                lfilter([1 - d], [1, -d], x) for d, x in zip(self.decays, np.moveaxis(relative, -1, 0), strict=True)
            ]
            stock = np.stack(stocks, axis=-1)
            return np.asarray(levels * ((stock / (self.bends + (1 - self.bends) * stock)) @ self.hazards.sum(axis=1)))
        added, before = np.zeros(levels.shape), np.zeros(levels.shape)
        for lag in range(min(_LAGS, levels.shape[1])):
            exposure = (relative**self.bends * (1 - self.decays ** (lag + 1))) @ self.hazards
            reached = -levels * np.expm1(-exposure).sum(axis=-1)
            added[:, lag:] += (reached - before)[:, : levels.shape[1] - lag]
            before = reached
        return added


def random_business(
    rng: np.random.Generator,
    kind: Kind = "overlapping",
    *,
    n_periods: int = 182,
    n_channels: int = 6,
    n_regions: int = 1,
    days: int = 7,
    noise: float = 0.04,
    chasing: int = 0,
) -> Business:
    """A third of the channels run in bursts. The spend of the first few, which are `chasing`, follows demand."""
    shape, years = (n_regions, n_periods), (np.arange(n_periods) + 0.5) * days / 365.25

    def drifting(shape: tuple[int, ...], kept: float) -> FloatArray:
        return np.asarray(lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.normal(size=shape), axis=1))

    season = rng.uniform(0, 0.2) * np.cos(2 * np.pi * (years - rng.random()))
    season += rng.uniform(0, 0.5) * np.exp(-(((years % 1 - 0.93) / 0.03) ** 2))
    walks = np.cumsum(rng.normal(size=n_periods) + 0.5 * rng.normal(size=shape), axis=1) * 0.08 * np.sqrt(days / 365)
    unseen = walks + rng.normal(0, 0.08) * years + 0.7 * noise * drifting(shape, 0.5)
    week = rng.normal(0, 0.15, 7)[np.arange(n_periods) % 7] * (days == 1)
    context = {"price": (10 * np.exp(0.06 * drifting(shape, 0.7))).round(2), "sale": 1.0 * (rng.random(shape) < 0.08)}
    logs = season + unseen + week - rng.uniform(0, 1.5) * np.log(context["price"] / 10) + 0.15 * context["sale"]

    sizes, usual = 20_000 * rng.lognormal(0, 0.7, n_regions), 0.02 * rng.lognormal(0, 0.7, n_channels)
    spend = np.exp(rng.uniform(0.2, 0.6, n_channels) * drifting((*shape, n_channels), 0.5))
    spend *= (drifting(spend.shape, 0.6) > 0.2) | (np.arange(n_channels) % 3 != 2)
    spend[..., :chasing] = spend[..., :chasing] ** 0.4 * np.exp(2 * (logs - logs.mean()))[..., None]
    hazards = rng.dirichlet(np.full(_SEGMENTS, 0.5), n_channels) * (usual * rng.lognormal(0, 0.6, n_channels))[:, None]
    return Business(
        kind=kind,
        days=days,
        spend=(spend * usual * sizes[:, None, None]).round(),
        context=context,
        levels=np.exp(logs - logs.mean()),
        luck=rng.lognormal(-(noise**2) / 2, noise, shape),
        sizes=sizes,
        usual=usual,
        bends=rng.uniform(0.4, 0.85, n_channels),
        decays=rng.uniform(0.02, 0.65, n_channels),
        hazards=hazards * _SEGMENTS * rng.uniform(0.2, 1) / hazards.sum(),
        share=rng.uniform(0.15, 0.55),
        follows=1.0 if kind == "overlapping" else float(rng.integers(2)),
    )
