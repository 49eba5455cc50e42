"""Joining two runs of counted periods. Stored boundaries rule, and a part of a period never replaces a whole one."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

from reachcurve.formats.times import tidy

Figures = dict[Hashable, float]

_ROUNDING = 1e-9


class Period(NamedTuple):
    begin: float
    end: float
    figures: Figures  # such as its count, its value and each source's spend; none if nothing is said of it


class Misaligned(Exception):
    """The figures of one side would have to be spread over the other's periods."""

    def __init__(self, begin: float, end: float) -> None:
        self.begin, self.end = sorted((abs(begin), abs(end)))


def joined(stored: Sequence[Period], given: Sequence[Period]) -> list[Period]:
    """Both follow one another without a gap, and they touch or overlap."""
    stored = cut_silence(stored, given)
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
    return [*periods, Period(periods[-1].end, until, dict.fromkeys(periods[-1].figures, 0.0))]


def cut_silence(periods: Sequence[Period], like: Sequence[Period]) -> list[Period]:
    """Only a period in which nothing came can be parted rightly. Those are parted at the edges of the others."""
    edges, parted = sorted(_edges(like)) if like else [], []
    for period in periods:
        inner = edges[bisect_right(edges, period.begin) : bisect_left(edges, period.end)] if is_silent(period) else []
        parted += [Period(*span, period.figures) for span in pairwise([period.begin, *inner, period.end])]
    return parted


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
    if not all(period.figures for period in given):
        return stored
    if len(stored) == 1:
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
