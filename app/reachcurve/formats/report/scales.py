"""From numbers to places in a plot."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_MOST_STEPS = 6


@dataclass(frozen=True)
class Scale:
    """From 0, which lies at `start`, to `most`, which lies at `end`."""

    most: float
    start: float
    end: float

    @classmethod
    def over(cls, values: Iterable[float], start: float, end: float) -> "Scale":
        return cls(max(values, default=0) or 1, start, end)

    def __call__(self, value: float) -> float:
        return round(self.start + (self.end - self.start) * min(max(value / self.most, 0), 1), 1)

    @property
    def ticks(self) -> list[float]:
        """Round numbers."""
        unit = 10.0 ** math.floor(math.log10(self.most / _MOST_STEPS))
        step = next(unit * size for size in (1, 2, 5, 10) if unit * size * _MOST_STEPS >= self.most * (1 - 1e-9))
        return [step * count for count in range(int(self.most / step + 1e-9) + 1)]


def points(x: Scale, y: Scale, xs: Sequence[float], ys: Sequence[float], back: Sequence[float] = ()) -> str:
    """Of a line or, with the values on the way `back`, of a band."""
    pairs = [*zip(xs, ys, strict=True), *reversed([*zip(xs, back, strict=False)])]
    return " ".join(f"{x(across)},{y(up)}" for across, up in pairs)
