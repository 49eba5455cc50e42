"""A shop that spends money on channels, and counts its orders and revenue by the day. The truth is exact.

Channel s, run at x times its usual spend from day d, has exposed the shop's hidden segments k by day t to

    exposure[k] = sum over s of hazards[s, k] * law(x, bends[s]) * (1 - exp(-((t - d) / scales[s]) ** shapes[s]))

and brings sizes[k] * (1 - exp(-exposure[k])) orders from each. Without overlap it brings sizes[k] * exposure[k].
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade

Measure = Literal["responses", "value"]

# Each is 0 at no spend and 1 at the usual spend. A bend lies between 0 and 1, and a lower one flattens sooner.
LAWS: dict[str, Callable[[FloatArray, FloatArray], FloatArray]] = {
    "power": lambda x, bend: x**bend,
    "saturating": lambda x, bend: x / (bend + (1 - bend) * x),  # Michaelis-Menten
    "logarithmic": lambda x, bend: np.log1p(x / bend**3) / np.log1p(1 / bend**3),
    "exponential": lambda x, bend: np.expm1(2 * (bend - 1) * x) / np.expm1(2 * (bend - 1)),
    "s-shaped": lambda x, bend: x**2 / (bend**2 + (1 - bend**2) * x**2),  # Hill; the one that is not concave
}

_MOST_IN_A_CAMPAIGN = 4  # channels, beside those that are always on
_SPEND_SPREAD = 0.55  # of the logarithm of a campaign's spend on a channel
_LATE_SHARE = 0.3  # of the channels in a campaign
_ORDER_VALUE_SHAPE = 2.0  # of the gamma law of one order's worth


@dataclass(frozen=True)
class Mix:
    """What a campaign spends on each channel, and the days on which the late ones start."""

    amounts: dict[str, float]
    delays: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Shop:
    channels: tuple[str, ...]
    usual: FloatArray  # spend, (n_channels,)
    bends: FloatArray  # (n_channels,)
    scales: FloatArray  # of a Weibull wait in days, (n_channels,)
    shapes: FloatArray  # (n_channels,)
    hazards: FloatArray  # at the usual spend, in the end, (n_channels, n_segments)
    sizes: FloatArray  # (n_segments,)
    worth: FloatArray  # the mean revenue of an order, (n_segments,)
    daily_baseline: float  # orders that come with no campaign
    law: str = "power"
    overlap: bool = True
    always_on: int = 0  # this many of the first channels run in every campaign, from its start
    noise: float = 0.1  # the coefficient of variation of a whole campaign's luck
    days: int = 14

    def truth(self, mixes: Sequence[Mix], times: FloatArray, measure: Measure = "responses") -> FloatArray:
        """What each mix is expected to add to the baseline by each time, shape (n_mixes, n_times)."""
        weights = self.worth if measure == "value" else np.ones_like(self.worth)
        return np.array([self._orders(mix, np.asarray(times, float)) @ weights for mix in mixes])

    def baseline(self, times: FloatArray, measure: Measure = "responses") -> FloatArray:
        rate = self.daily_baseline * (self._baseline_worth if measure == "value" else 1.0)
        return rate * np.asarray(times, dtype=np.float64)

    def mixes(self, count: int, rng: np.random.Generator) -> list[Mix]:
        """Campaigns as the shop runs them: a few channels, at spends that vary, some of them late."""
        mixes, optional = [], np.arange(self.always_on, len(self.channels))
        for _ in range(count):
            size = min(len(optional), int(rng.integers(1, _MOST_IN_A_CAMPAIGN + 1)))
            chosen = np.sort(rng.choice(optional, size, replace=False)).tolist()
            amounts = {
                self.channels[row]: float(np.ceil(self.usual[row] * rng.lognormal(0, _SPEND_SPREAD)))
                for row in [*range(self.always_on), *chosen]
            }
            late = [row for row in chosen if rng.random() < _LATE_SHARE]
            mixes.append(Mix(amounts, {self.channels[row]: float(rng.integers(1, self.days // 2)) for row in late}))
        return mixes

    def campaign(self, mix: Mix, rng: np.random.Generator) -> Cascade:
        """One run of a mix, with orders and revenue for each day. An empty mix gives a control."""
        days = np.arange(self.days + 1.0)
        expected = np.column_stack([np.diff(self._orders(mix, days), axis=0), np.full(self.days, self.daily_baseline)])
        luck = rng.gamma(self.noise**-2, self.noise**2) if self.noise else 1.0
        orders = rng.poisson(luck * expected)
        revenue = rng.gamma(
            _ORDER_VALUE_SHAPE * orders, np.append(self.worth, self._baseline_worth) / _ORDER_VALUE_SHAPE
        )
        return Cascade(
            list(mix.amounts),
            days[1:],
            float(self.days),
            counts=orders.sum(axis=1).astype(float),
            values=revenue.sum(axis=1).round(2),
            amounts=mix.amounts or None,
            delays=mix.delays or None,
        )

    def _orders(self, mix: Mix, times: FloatArray) -> FloatArray:
        """Expected orders from each segment by each time, shape (n_times, n_segments)."""
        rows = np.array([self._row_of[channel] for channel in mix.amounts], dtype=np.int64)
        doses = LAWS[self.law](np.array([*mix.amounts.values()]) / self.usual[rows], self.bends[rows])
        running = np.maximum(times[:, None] - [mix.delays.get(channel, 0.0) for channel in mix.amounts], 0)
        exposure = doses * -np.expm1(-((running / self.scales[rows]) ** self.shapes[rows])) @ self.hazards[rows]
        return np.asarray(self.sizes * (-np.expm1(-exposure) if self.overlap else exposure))

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {channel: row for row, channel in enumerate(self.channels)}

    @property
    def _baseline_worth(self) -> float:
        return float(np.average(self.worth, weights=self.sizes))


def random_shop(
    rng: np.random.Generator,
    law: str = "power",
    *,
    overlap: bool = True,
    always_on: int = 0,
    n_channels: int = 10,
    n_segments: int = 5,
    noise: float = 0.1,
) -> Shop:
    """Each channel appeals to one or two segments, and a little to the rest.

    Without overlap every wait is exponential too. With the saturating law, that is exactly a marketing mix model
    with Michaelis-Menten saturation and geometric adstock.
    """
    hazards = rng.uniform(0, 0.04, (n_channels, n_segments))
    for row in hazards:
        keen = rng.choice(n_segments, min(n_segments, int(rng.integers(1, 3))), replace=False)
        row[keen] = rng.uniform(0.25, 1.1, len(keen))
    return Shop(
        channels=tuple(f"channel{row}" for row in range(n_channels)),
        usual=np.exp(rng.uniform(np.log(200), np.log(1500), n_channels)).round(-1),
        bends=rng.uniform(0.35, 0.85, n_channels),
        scales=np.exp(rng.uniform(np.log(0.8), np.log(5), n_channels)),
        shapes=rng.uniform(0.8, 2, n_channels) if overlap else np.ones(n_channels),
        hazards=hazards,
        sizes=np.round(4000 * rng.dirichlet(np.full(n_segments, 4.0))),
        worth=np.round(rng.lognormal(np.log(40), 0.6, n_segments)),
        daily_baseline=float(rng.uniform(15, 45)),
        law=law,
        overlap=overlap,
        always_on=always_on,
        noise=noise,
    )


# For the demo and the tutorial. Its segments are regulars, bargain hunters and newcomers, and all amounts are money.
DEMO_SHOP = Shop(
    channels=("newsletter", "coupon-site", "search-ads", "social-ads", "podcast", "radio"),
    usual=np.array([300.0, 500, 900, 700, 600, 1200]),
    bends=np.array([0.35, 0.5, 0.75, 0.65, 0.55, 0.7]),
    scales=np.array([1.0, 2, 3, 2.5, 5, 4]),
    shapes=np.array([1.0, 1, 1.1, 1.2, 1.3, 1.8]),
    hazards=np.array(
        [
            [0.80, 0.05, 0.00],
            [0.05, 0.70, 0.02],
            [0.30, 0.25, 0.15],
            [0.05, 0.30, 0.20],
            [0.03, 0.02, 0.35],
            [0.08, 0.05, 0.12],
        ]
    ),
    sizes=np.array([250.0, 350, 500]),
    worth=np.array([60.0, 18, 40]),
    daily_baseline=12.0,
    law="logarithmic",
)
