"""Channels that reach overlapping groups of people, each at its own pace. The true curves are exact."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade


@dataclass(frozen=True)
class Channel:
    chances: tuple[float, ...]  # of reaching a person of each group, in the end
    delay: float  # the scale of a Weibull wait
    shape: float = 1.0  # 1 makes the wait exponential, with mean `delay`


@dataclass(frozen=True)
class AudienceWorld:
    group_sizes: tuple[int, ...]
    channels: dict[str, Channel]

    @property
    def population(self) -> int:
        return sum(self.group_sizes)

    def influence(self, sources: Sequence[str], times: FloatArray) -> FloatArray:
        missed = np.ones((len(self.group_sizes), len(times)))
        for channel in (self.channels[source] for source in sources):
            missed *= 1 + np.outer(channel.chances, np.expm1(-((times / channel.delay) ** channel.shape)))
        return np.asarray(np.array(self.group_sizes) @ (1 - missed))

    def first_contacts(self, sources: Sequence[str], rng: np.random.Generator) -> FloatArray:
        """When each person is first reached; infinite for never."""
        first = np.full(self.population, np.inf)
        for channel in (self.channels[source] for source in sources):
            reached = rng.random(self.population) < np.repeat(channel.chances, self.group_sizes)
            waits = channel.delay * rng.standard_exponential(self.population) ** (1 / channel.shape)
            first = np.minimum(first, np.where(reached, waits, np.inf))
        return first

    def cascade(self, sources: Sequence[str], window: float, rng: np.random.Generator) -> Cascade:
        first = self.first_contacts(sources, rng)
        return Cascade(list(sources), np.sort(first[first <= window]), window)

    def campaigns(self, count: int, window: float, rng: np.random.Generator) -> list[Cascade]:
        """Cascades of one to three channels each."""
        sets = (rng.choice(list(self.channels), rng.integers(1, 4), replace=False).tolist() for _ in range(count))
        return [self.cascade(sources, window, rng) for sources in sets]


SHOP = AudienceWorld(
    group_sizes=(400, 300, 300),  # regulars, bargain hunters, newcomers
    channels={
        "newsletter": Channel((0.30, 0.05, 0.00), delay=4),
        "app-push": Channel((0.25, 0.02, 0.00), delay=1),
        "coupon-site": Channel((0.02, 0.28, 0.02), delay=10),
        "podcast": Channel((0.03, 0.02, 0.30), delay=30),
        "search-ads": Channel((0.02, 0.08, 0.10), delay=15),
        "video-review": Channel((0.01, 0.04, 0.16), delay=20),
        "forum-post": Channel((0.04, 0.04, 0.01), delay=8),
        "flyer": Channel((0.01, 0.02, 0.02), delay=24),
    },
)
