"""What a cascade's sources do not explain: the baseline, and the level of responses at its date.

expected outcome = level(start) * (baseline * t + f(S, t))
"""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from reachcurve.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class Level:
    """How much a cascade of a past date brought, over what the same one would bring now."""

    dates: FloatArray  # rising, in seconds since 1970; the last is the latest start in training
    levels: FloatArray
    ties: float = 0.0  # a past set of w sources brought w^-ties of what they bring when they are run together

    def at(self, start: float, width: int = 1) -> float:
        """1 for a start that is NaN, or later than all of training."""
        if not start <= self.dates[-1]:
            return 1.0
        return float(np.interp(start, self.dates, self.levels) * max(width, 1) ** -self.ties)


@dataclass(frozen=True, eq=False)
class Levels:
    """How the date, region, context and size of some cascades scale what is expected of them. Arrays: (n,)."""

    sources: FloatArray  # multiplies f(S, t), wherever its responses fall
    baseline: FloatArray  # multiplies the baseline
    received: FloatArray  # multiplies all that falls in the cascade's own window: the pattern of the week
    doubts: FloatArray | float = 0.0  # on a timeline, the relative variance of what is expected at the usual amounts


def seconds(start: datetime | None) -> float:
    """Since 1970, or NaN. A time without a zone is in UTC."""
    return np.nan if start is None else start.replace(tzinfo=start.tzinfo or UTC).timestamp()
