"""Speed and memory, as ratios within one run. Every module here with a `measure` function is one part."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass(frozen=True)
class Options:
    cascades: Path | None
    scale: float = 1.0

    def scaled(self, count: int) -> int:
        return round(self.scale * count)


@dataclass(frozen=True)
class Figure:
    """One line of the report. Without a bound it is only reported."""

    name: str
    value: float
    detail: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def missed(self) -> bool:
        return (self.at_least is not None and self.value < self.at_least) or (
            self.at_most is not None and self.value > self.at_most
        )


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    work()
    return median(seconds(work) for _ in range(repeats))


def interleaved(repeats: int, *works: Callable[[], object]) -> list[float]:
    """Median CPU milliseconds of each, taking turns so that a busy machine slows all alike."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(1 + repeats):
        for work, taken in zip(works, times, strict=True):
            started = time.thread_time()
            work()
            taken.append(1000 * (time.thread_time() - started))
    return [median(taken[1:]) for taken in times]
