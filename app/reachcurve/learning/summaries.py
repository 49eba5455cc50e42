"""The parts of a report that describe the data, the amounts, the level over time, and the odd cascades."""

from datetime import UTC, datetime, timedelta
from typing import Literal

import numpy as np

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.figures import about, outcome
from reachcurve.learning.data.design import mixed
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.regression.fitting import Fitting
from reachcurve.learning.regression.marginals import Marginals
from reachcurve.learning.regression.trust import DISTRUSTED
from reachcurve.model.dose import DoseResponse
from reachcurve.model.intervals import Intervals, gamma_bounds
from reachcurve.model.report import Amounts, DataUsed, Drift, Period, UnusualCascade

MOST_UNUSUAL, _MOST_SOURCES = 20, 5
_MOST_AMOUNTS = 1000  # the sources that ran most; the model holds those of all
_MOST_PERIODS, _PERIOD_CASCADES = 12, 8
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def data_used(whole: CascadeTable, table: CascadeTable) -> DataUsed:
    widths, responses = table.design.widths, table.events.responses()
    return DataUsed(
        cascades=table.n_cascades,
        events=responses,
        events_past_horizon=whole.events.responses() - responses,
        sources=len(table.design.ran),
        source_sets=len(np.unique(table.design.summed(mixed(table.design.sources)))),
        largest_set=int(widths.max()),
        cascades_with_reached=int(table.named.sum()),
        cascades_with_start=int(np.isfinite(table.starts).sum()),
        smallest_set=int(widths[widths > 0].min()),
        controls=int((widths[table.set_of] == 0).sum()),
        new_sources=len(table.source_ids) - len(table.design.ran),
    )


def amounts_tried(table: CascadeTable, doses: DoseResponse | None, intervals: Intervals) -> tuple[Amounts, ...]:
    if doses is None or intervals.shared is None:
        return ()
    rows = np.flatnonzero(np.isfinite(doses.usual))
    rows = np.sort(rows[np.argsort(-table.runs()[rows], kind="stable")[:_MOST_AMOUNTS]])
    elasticities = doses.exponent / (1 + doses.saturation)
    spreads = np.sqrt((intervals.shared.slope**2).sum(axis=1) + intervals.shared.own_slope**2)
    found = []
    for row in rows.tolist():
        lower, upper = gamma_bounds(elasticity := float(elasticities[row]), float(spreads[row]))
        tried = (float(column[row]) for column in (doses.usual, doses.least, doses.most))
        found.append(Amounts(table.source_ids[row], *tried, elasticity, lower, min(upper, 1.0)))  # type: ignore[call-arg]
    return tuple(found)


def unusual_cascades(marginals: Marginals) -> tuple[UnusualCascade, ...]:
    """The least trusted first."""
    table, fitting, aside, sizes = marginals.data.table, marginals.fitting, marginals.set_aside, marginals.data.sizes
    distrusted = np.flatnonzero(fitting.trust < DISTRUSTED)
    order = distrusted[np.argsort(-np.abs(sizes - fitting.foreseen)[distrusted], kind="stable")][:MOST_UNUSUAL].tolist()
    return tuple(unusual_cascade(table, index, sizes[index], fitting.foreseen[index], aside[index]) for index in order)


def unusual_cascade(table: CascadeTable, index: int, size: float, foreseen: float, odd_amount: bool) -> UnusualCascade:
    rows, start = table.design.activation(table.set_of[index], None).rows.tolist(), table.starts[index]
    observed, expected = float(table.worth * size), float(table.worth * foreseen)
    cause: Literal["large", "small", "amounts"] = "large" if observed > expected else "small"
    message = f"It brought {outcome(observed)}, where the others lead one to expect {about(expected)}."
    if odd_amount and rows:
        cause, message = "amounts", f"{message} An amount of it is far from all others, so check its unit."
    sources = tuple(table.source_ids[row] for row in rows[:_MOST_SOURCES])
    date = None if np.isnan(start) else _date(start)
    return UnusualCascade(str(table.numbers[index]), sources, date, observed, expected, cause, message)


def drift_over_time(marginals: Marginals) -> Drift | None:
    """In periods of about equally many trusted cascades."""
    table, fitting = marginals.data.table, marginals.fitting
    dated = np.flatnonzero(np.isfinite(table.starts) & (fitting.trust > DISTRUSTED))
    if len(dated) == 0:
        return None
    today = fitting.readings.today[:, -1] * marginals.data.tied(table.widths()) * fitting.data.table.levels
    starts, sizes, expected = table.starts[dated], marginals.data.sizes[dated], today[dated]
    n_periods = int(np.clip(len(dated) // _PERIOD_CASCADES, 1, _MOST_PERIODS))
    firsts = np.unique(np.quantile(starts, np.arange(n_periods) / n_periods, method="higher"))
    period_of = np.searchsorted(firsts, starts, side="right") - 1

    def summed(values: FloatArray | None) -> FloatArray:
        return sum_by(period_of, values, len(firsts))

    levels = summed(sizes) / np.maximum(summed(expected), 1e-9)
    squares = np.maximum(summed((sizes - levels[period_of] * expected) ** 2), summed(sizes))
    spreads = np.sqrt(squares) / np.maximum(summed(sizes), 1e-9)
    periods = tuple(
        Period(
            _date(first),
            _date(starts[period_of == number].max()),
            int(count),
            level,
            *gamma_bounds(level, spread),
        )
        for number, (first, count, level, spread) in enumerate(
            zip(firsts, summed(None), levels.tolist(), spreads.tolist(), strict=True)
        )
    )
    return Drift(None if fitting.half_life == np.inf else fitting.half_life, _level_half_life(fitting), periods)


def _level_half_life(fitting: Fitting) -> float | None:
    """Of the exponential smoothing that a random walk of the level's scale, seen through this noise, amounts to."""
    level, dates = fitting.fit.level, fitting.cells.dates
    scale = np.hypot.reduce(
        [s for s, effect in zip(level.scales, level.effects, strict=True) if not effect.passing] or 0.0
    )
    if not scale:
        return None
    signal = scale**2 * fitting.readings.of_rows.sum() / len(dates) ** 2  # one cell's step, over its noise
    kept = 2 / (2 + signal + np.sqrt(signal**2 + 4 * signal))
    return float(np.diff(dates)[len(dates) // 2 - 1 :].mean() * np.log(0.5) / np.log(kept))


def _date(seconds: float) -> str:
    try:
        return (_EPOCH + timedelta(seconds=float(seconds))).isoformat()
    except OverflowError:  # within a day of the calendar's ends, in another zone
        return (datetime.max if seconds > 0 else datetime.min).replace(tzinfo=UTC).isoformat()
