"""The units in which a data set can count time."""

from typing import Literal

TimeUnit = Literal["seconds", "minutes", "hours", "days", "years"]

SECONDS: dict[TimeUnit, int] = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "years": 31_557_600}
EARLIEST_EPOCH = 5e8  # 1985 in seconds: a larger offset is more likely a Unix time
