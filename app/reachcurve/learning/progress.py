"""Progress of a fit, which its steps report without knowing their place in the whole."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise


@dataclass(frozen=True)
class Progress:
    """Call it with the share done. The callback may raise, which is how a fit is cancelled."""

    report: Callable[[float], None] = lambda _: None
    start: float = 0.0
    end: float = 1.0

    def __call__(self, done: float) -> None:
        self.report(self._at(done))

    def part(self, start: float, end: float) -> Progress:
        return Progress(self.report, self._at(start), self._at(end))

    def split(self, *weights: float) -> list[Progress]:
        total = sum(weights) or 1
        return [self.part(a / total, b / total) for a, b in pairwise(accumulate(weights, initial=0.0))]

    def _at(self, done: float) -> float:
        return self.start + done * (self.end - self.start)
