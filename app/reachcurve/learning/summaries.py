"""The parts of a report that describe the data, the amounts, and the level over time."""

from datetime import UTC, datetime, timedelta

import numpy as np

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.preparation import Prepared
from reachcurve.model.dose import DoseResponse
from reachcurve.model.intervals import Intervals, gamma_bounds
from reachcurve.model.report import Amounts, DataUsed, Drift, Period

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
        source_sets=len({sources.tobytes() for sources in np.split(table.design.sources, np.cumsum(widths)[:-1])})
        if table.amounts is not None or table.design.delays is not None
        else table.n_sets,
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


def drift_over_time(prepared: Prepared) -> Drift | None:
    """In periods of about equally many cascades."""
    table, half_lives = prepared.data.table, prepared.half_lives
    dated = np.flatnonzero(np.isfinite(table.starts))
    if prepared.marginals is None or len(dated) == 0:
        return None
    starts, sizes, expected = (
        table.starts[dated],
        table.sizes()[dated],
        prepared.marginals.expected_sizes(prepared.data)[dated],
    )
    n_periods = int(np.clip(len(dated) // _PERIOD_CASCADES, 1, _MOST_PERIODS))
    firsts = np.unique(np.quantile(starts, np.arange(n_periods) / n_periods, method="higher"))
    period_of = np.searchsorted(firsts, starts, side="right") - 1

    def summed(values: FloatArray | None) -> FloatArray:
        return sum_by(period_of, values, len(firsts))

    levels = summed(sizes) / np.maximum(summed(expected), 1e-9)
    squares = np.maximum(summed((sizes - levels[period_of] * expected) ** 2), summed(sizes))
    spreads = np.sqrt(squares) / np.maximum(summed(sizes), 1e-9)
    periods = tuple(
        Period(_date(first), _date(starts[period_of == number].max()), int(count), level, *gamma_bounds(level, spread))
        for number, (first, count, level, spread) in enumerate(
            zip(firsts, summed(None), levels.tolist(), spreads.tolist(), strict=True)
        )
    )
    weight, level = (None if half_life == np.inf else half_life for half_life in (half_lives.weight, half_lives.level))
    return Drift(weight, level, periods)


def _date(seconds: float) -> str:
    try:
        return (_EPOCH + timedelta(seconds=float(seconds))).isoformat()
    except OverflowError:  # within a day of the calendar's ends, in another zone
        return (datetime.max if seconds > 0 else datetime.min).replace(tzinfo=UTC).isoformat()
