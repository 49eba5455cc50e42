"""The blocks of a timeline's parameters, with the features of those that make up the level.

A block's coefficients have a prior around 0 whose scale is learned, so one that tells nothing drops out. A block is
common to all regions, or each region has its own copy, which is then drawn toward the common one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.learning.timeline.history import History, Track
from reachcurve.learning.timeline.priors import PRIORS
from reachcurve.model.timeline.calendar import DAY, MONTH, WEEK, YEAR, apart_in_the_year

# What a block of the level scales. The sources follow `time` and `context` as far as the data shows.
Scales = Literal["baseline", "sources", "both", "time", "context"]
Features = Callable[[Track], FloatArray]

_MOST_KNOTS, _MOST_REGIONAL_KNOTS, _MOST_LUCK = 80, 26, 200
_TREND_LASTS = 13 * WEEK  # past the data
_SEASON_NEEDS = 1.25 * YEAR
_SMOOTH_MODES, _WEEKS = 6, 52
_FIRST_SCALE = 0.1
# Student's degrees of freedom, by how much of a block its few largest coefficients may be.
_SPARSE, _UNEVEN, _HEAVY, _EVEN = 2.0, 3.0, 4.0, 8.0


@dataclass(frozen=True)
class Block:
    name: str
    deviations: FloatArray  # of each coefficient, at first
    freedom: float = np.inf  # of Student's t: with few, most coefficients are small, and some may be large
    imagined: float | None = None  # coefficients that hold its scale near the first; None if that is not learned
    features: Features | None = None  # (n_periods, n_coefficients), for a block of the level
    scales: Scales = "time"


def effect(name: str, size: int, features: Features, freedom: float = np.inf, scales: Scales = "time") -> Block:
    return Block(name, np.full(size, _FIRST_SCALE), freedom, 0.0, features, scales)


def common_blocks(history: History, drifts: bool, has_baseline: bool, until: float) -> Iterator[Block]:
    """`until` is the date up to which outcomes are known."""
    n_sources, calendar, span = history.tracks[0].amounts.shape[1], history.calendar, until - history.start
    waits = np.array([1, PRIORS.coarse_shape if calendar.step > 3 * DAY else 1])
    common = [
        PRIORS.common_return if has_baseline else PRIORS.baseline,
        *[PRIORS.common_dose] * 2,
        *(waits * PRIORS.common_wait),
    ]
    yield Block("sources", np.array(common))
    yield Block("returns", np.full(n_sources, PRIORS.own_return), _HEAVY, 1.0)
    yield Block("shapes", np.repeat([PRIORS.dose, PRIORS.dose, *(waits * PRIORS.wait)], n_sources))
    yield Block("fullness", np.array([PRIORS.fullness[1]]))
    yield Block("follows", np.full(2, PRIORS.follows[1] if has_baseline else 1e-6))
    yield Block("baseline", np.array([PRIORS.baseline]), features=_constant, scales="baseline")
    yield Block("demand", np.full(n_sources, 1e-6), features=lambda track: _demand(track, until))
    if n_columns := history.mean_context.shape[1]:
        yield effect("context", n_columns, lambda track: track.context, _UNEVEN, "context")
    if drifts:
        yield _walk("walk", history, _MOST_KNOTS, until)
        yield _swings("swings", history, 2 * _MOST_KNOTS, 1 if len(history.tracks) > 1 else 2)
        middle, last = history.start + span / 2, until + _TREND_LASTS
        yield effect("trend", 1, lambda track: (np.minimum(track.middles, last) - middle)[:, None] / YEAR)
    if calendar.end - history.start > _SEASON_NEEDS and calendar.period < YEAR / 2 + WEEK:
        shown, count = float(span > _SEASON_NEEDS), min(round(YEAR / calendar.period), _WEEKS)
        yield _modes("season", YEAR, min(_SMOOTH_MODES, count // 2), shown)
        yield effect("peaks", count, lambda track: shown * _around(track.middles / YEAR, count), _SPARSE)
    if history.holidays:
        yield _holidays(np.array(history.holidays), calendar.period)
    if calendar.period < WEEK + DAY:
        yield _modes("month", MONTH, 2, float(span > 4 * MONTH))
    if len(history.tracks) == 1:
        yield from _luck(history)
    yield Block("week", np.full(calendar.slots, _FIRST_SCALE), _UNEVEN, 0.0)


def regional_blocks(history: History, drifts: bool, until: float) -> Iterator[Block]:
    n_sources = history.tracks[0].amounts.shape[1]
    if len(history.tracks) == 1:
        return
    yield Block("region returns", np.full(n_sources, PRIORS.region_own_return), _HEAVY, 1.0)
    yield Block("region response", np.array([PRIORS.region_return]), np.inf, 1.0, _constant, "sources")
    yield Block("region baseline", np.array([PRIORS.region_baseline]), features=_constant, scales="baseline")
    if n_columns := history.mean_context.shape[1]:
        yield effect("region context", n_columns, lambda track: track.context, _HEAVY, "context")
    if drifts:
        yield _walk("region walk", history, _MOST_REGIONAL_KNOTS, until)
        yield _swings("region swings", history, 2 * _MOST_REGIONAL_KNOTS, 3)
    if history.calendar.end - history.start > _SEASON_NEEDS and history.calendar.period < YEAR / 4 + WEEK:
        yield _modes("region season", YEAR, 2, float(until - history.start > _SEASON_NEEDS))
    yield from _luck(history)


def _constant(track: Track) -> FloatArray:
    return np.ones((len(track.starts), 1))


def _demand(track: Track, until: float) -> FloatArray:
    """Whoever set the amounts may have seen demand coming. That explains the past, and no plan can count on it."""
    past = (track.cascades >= 0) & (track.starts < until)
    if not past.any():
        return 0 * track.amounts
    floors = track.amounts[past].mean(axis=0) * (0.05 + 2 * (track.amounts[past] == 0).mean(axis=0))
    logs = np.log(track.amounts + floors + 1e-9)
    return np.asarray((logs - logs[past].mean(axis=0)) * past[:, None])


def _knots(history: History, most: int, periods: int) -> FloatArray:
    calendar = history.calendar
    first, last = history.start + calendar.period / 2, calendar.end - calendar.period / 2
    count = int(np.clip(round((last - first) / calendar.period / periods), 1, most))
    return np.asarray(np.linspace(first, max(last, first + calendar.period), count + 1), dtype=np.float64)


def _walk(name: str, history: History, most: int, until: float) -> Block:
    """A random walk, whose scale is that of a year. It may also jump."""
    knots = _knots(history, most, 2)
    width = knots[1] - knots[0]
    means = np.clip((until - knots[:-1] - width / 2) / (until - history.start), 0, 1)

    def ramps(track: Track) -> FloatArray:
        return np.asarray(
            (np.clip((track.middles[:, None] - knots[:-1]) / width, 0, 1) - means) * np.sqrt(width / YEAR)
        )

    return effect(name, len(means), ramps, _HEAVY)


def _swings(name: str, history: History, most: int, periods: int) -> Block:
    """Good and bad spells that pass."""
    knots = _knots(history, most, periods)
    width = max(knots[1] - knots[0], 1e-9)
    return effect(
        name, len(knots), lambda track: np.maximum(1 - np.abs(track.middles[:, None] - knots) / width, 0), _EVEN
    )


def _modes(name: str, cycle: float, count: int, shown: float) -> Block:
    modes = np.arange(1, count + 1)

    def waves(track: Track) -> FloatArray:
        angles = 2 * np.pi * np.outer(track.middles / cycle % 1, modes)
        return np.asarray(shown * np.hstack([np.cos(angles) / modes, np.sin(angles) / modes]))

    return effect(name, 2 * count, waves, _HEAVY)


def _holidays(middles: FloatArray, period: float) -> Block:
    def nearest(track: Track) -> FloatArray:
        return (np.abs(apart_in_the_year(track.middles[:, None], middles)) < period / 2).astype(np.float64)

    return Block("holidays", np.ones(len(middles)), features=nearest)


def _around(turns: FloatArray, count: int) -> FloatArray:
    """Hat functions around a circle."""
    return np.asarray(
        np.maximum(1 - np.abs((turns[:, None] * count - np.arange(count) + count / 2) % count - count / 2), 0)
    )


def _luck(history: History) -> Iterator[Block]:
    """The counts of one cascade share its luck."""
    calendar = history.calendar
    if history.steps_in_a_period > 1:
        width = calendar.period * np.ceil((calendar.end - history.start) / calendar.period / _MOST_LUCK)
        count = int(np.ceil((calendar.end - history.start) / width))

        def own(track: Track) -> FloatArray:
            return np.asarray((track.middles[:, None] - history.start) // width == np.arange(count), dtype=np.float64)

        yield effect("luck", count, own, _EVEN, "both")
