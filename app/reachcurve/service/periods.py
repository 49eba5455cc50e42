"""Joining two runs of counted periods. Stored boundaries rule, and a part of a period never replaces a whole one."""

import math
from bisect import bisect_left
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from reachcurve.formats.times import tidy

Figures = dict[Hashable, float]

_ROUNDING = 1e-9
_MOST_FILLED = 10_000  # a longer gap becomes one period


class Period(NamedTuple):
    begin: float
    end: float
    figures: Figures  # such as its count, its value and each source's spend


class Misaligned(Exception):
    """The figures of one side would have to be spread over the other's periods."""

    def __init__(self, begin: float, end: float) -> None:
        self.begin, self.end = sorted((abs(begin), abs(end)))


def joined(stored: Sequence[Period], given: Sequence[Period]) -> list[Period]:
    """Both follow one another without a gap, and they touch or overlap."""
    common = sorted(_edges(stored) & _edges(given))
    if not common:
        if stored[0].begin < given[0].begin and given[-1].end < stored[-1].end:
            return list(stored)
        if len(stored) == 1 and given[0].begin < stored[0].begin and stored[0].end < given[-1].end:
            return list(given)
        raise Misaligned(max(stored[0].begin, given[0].begin), min(stored[-1].end, given[-1].end))
    old, new = _blocks(stored, common), _blocks(given, common)
    before = _mirrored(_beyond(_mirrored(old[0]), _mirrored(new[0])))
    between = (period for pair in zip(old[1:-1], new[1:-1], strict=True) for period in _restated(*pair))
    return [*before, *between, *_beyond(old[-1], new[-1])]


def with_silence(periods: Sequence[Period], until: float) -> list[Period]:
    """Followed by periods in which nothing came: as long as the last one, if that fits."""
    last = periods[-1]
    steps = (until - last.end) / (last.end - last.begin)
    count = round(steps) if math.isclose(steps, round(steps)) and steps <= _MOST_FILLED else 1
    edges = [tidy(last.end + (until - last.end) * step / count) for step in range(1, count)]
    nothing = dict.fromkeys(last.figures, 0.0)
    return [*periods, *(Period(a, b, nothing) for a, b in zip([last.end, *edges], [*edges, until], strict=True))]


def is_silent(period: Period) -> bool:
    return not any(period.figures.values())


def _edges(periods: Sequence[Period]) -> set[float]:
    return {periods[0].begin, *(period.end for period in periods)}


def _blocks(periods: Sequence[Period], edges: list[float]) -> list[list[Period]]:
    """Those before the first edge, those between each two, and those after the last."""
    blocks: list[list[Period]] = [[] for _ in range(len(edges) + 1)]
    for period in periods:
        blocks[bisect_left(edges, period.end)].append(period)
    return blocks


def _restated(stored: list[Period], given: list[Period]) -> list[Period]:
    """Of two runs that begin and end together."""
    totals = _sum(given)
    if len(stored) == 1:
        if len(given) > 1 and is_silent(stored[0]):  # a long silence is what a file that began later was filled with
            return given
        return [stored[0]._replace(figures=stored[0].figures | totals)]
    known = _sum(stored)
    if all(math.isclose(total, known.get(name, 0)) for name, total in totals.items()):
        return stored
    raise Misaligned(stored[0].begin, stored[-1].end)


def _beyond(stored: list[Period], given: list[Period]) -> list[Period]:
    """Of two runs that begin together, and share no later edge."""
    if not stored or not given:
        return stored or given
    if given[-1].end < stored[-1].end:
        return stored
    across = next(at for at, period in enumerate(given) if period.end > stored[-1].end)
    if len(stored) == 1 and across == 0:  # what is stored was the first part of this period
        return given
    known = _sum(stored)
    rest = {name: total - known.get(name, 0) for name, total in _sum(given[: across + 1]).items()}
    if min(rest.values()) < -_ROUNDING:
        raise Misaligned(stored[0].begin, given[across].end)
    last = Period(stored[-1].end, given[across].end, {name: max(round(left, 9), 0.0) for name, left in rest.items()})
    return [*stored, last, *given[across + 1 :]]


def _mirrored(periods: list[Period]) -> list[Period]:
    return [Period(-period.end, -period.begin, period.figures) for period in reversed(periods)]


def _sum(periods: Sequence[Period]) -> Figures:
    if len(periods) == 1:
        return periods[0].figures
    names = dict.fromkeys(name for period in periods for name in period.figures)
    return {name: tidy(math.fsum(period.figures.get(name, 0) for period in periods)) for name in names}
