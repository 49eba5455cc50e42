"""The plain terms of questions and answers. It imports no NumPy, so that a client starts quickly."""

from dataclasses import dataclass
from typing import Literal

Unknown = Literal["error", "ignore", "typical", "infer"]
RivalName = Literal["average", "recent_average", "shrunk_mean", "rate", "last_quarter", "last_year"]
Status = Literal["ahead", "on_track", "behind"]

DEFAULT_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True)
class Standing:
    """A running campaign at its window, against what was forecast for that time before launch."""

    window: float
    observed: float
    expected: float
    percentile: float  # from 0 to 1: the share of such campaigns that have less by now, and half of those with as much
    status: Status  # `on_track` in the middle half
