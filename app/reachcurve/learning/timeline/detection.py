"""Whether cascades form a timeline: dated counts that do not overlap within a region, and mostly follow directly."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reachcurve.errors import InvalidInput
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.settings import FitSettings
from reachcurve.limits import MAX_TIMELINE_CELLS, MAX_TIMELINE_COUNTS, MAX_TIMELINE_SOURCES
from reachcurve.model.timeline.calendar import NEAR
from reachcurve.notices import advise
from reachcurve.time_units import SECONDS

_FEWEST_PERIODS = 4


@dataclass(frozen=True)
class NoTimeline:
    cause: str


def timeline_unit(table: CascadeTable, settings: FitSettings, unit: float | None) -> float | NoTimeline:
    """The seconds in a unit of the cascades' times. By default that is the one in which they follow directly."""
    found = _examined(table, unit, bool(settings.timeline))
    if isinstance(found, float) and settings.timeline is False:
        found = NoTimeline("the model was trained with timeline set to false")
    if isinstance(found, NoTimeline) and (settings.timeline or settings.experiments):
        field = "timeline" if settings.timeline else "experiments"
        facts = advise(f"these cascades are no timeline: {found.cause}", "mend that, or leave {} out", field)
        raise InvalidInput(*facts, code="no_timeline", field=field)
    if isinstance(found, float) and settings.method == "tcoverage":
        cause = "these cascades are a timeline, and tcoverage cannot learn its baseline, season and carry-over"
        facts = advise(cause, "train with {}, or take them for campaigns with {}", "method=auto", "timeline=false")
        raise InvalidInput(*facts, code="method_cannot", field="method")
    if isinstance(found, float):
        _check_size(len(table.design.ran), max(table.n_cascades, len(table.events.times)))
    return found


def _check_size(n_sources: int, n_counts: int) -> None:
    most = min(MAX_TIMELINE_COUNTS, MAX_TIMELINE_CELLS // n_sources)
    if n_sources > MAX_TIMELINE_SOURCES or n_counts > most:
        cause = (
            f"this timeline has {n_sources:,} sources and {n_counts:,} counts, and the limits are "
            f"{MAX_TIMELINE_SOURCES:,} sources and, with these, {most:,} counts"
        )
        advice = "join small sources or regions, use longer periods, or take them for campaigns with {}"
        raise InvalidInput(*advise(cause, advice, "timeline=false"), code="timeline_too_large", field="timeline")


def _examined(table: CascadeTable, unit: float | None, forced: bool) -> float | NoTimeline:
    events, n = table.events, table.n_cascades
    if undated := int(np.isnan(table.starts).sum()):
        return NoTimeline(f"{undated:,} of the {n:,} cascades have no start")
    if not forced and (events.begins is None or (events.begins == events.times).any()):
        return NoTimeline("they list single responses, and a timeline has counts")
    if not np.isfinite(table.windows).all():
        return NoTimeline("some of them have no window")
    order = np.lexsort((table.starts, table.circumstances.regions))
    same = np.diff(table.circumstances.regions[order]) == 0
    gaps, windows = np.diff(table.starts[order])[same], table.windows[order][:-1][same]
    if len(gaps) + 1 < _FEWEST_PERIODS:
        return NoTimeline(f"a timeline needs at least {_FEWEST_PERIODS} periods")
    if unit is None:
        ratio = max(float(np.median(gaps / windows)), 1e-300)
        unit = min(SECONDS.values(), key=lambda each: abs(np.log(each / ratio)))
        unit = ratio if forced and abs(unit / ratio - 1) > NEAR else unit
    if len(over := np.flatnonzero(gaps < (1 - NEAR) * windows * unit)):
        date = np.datetime64(int(table.starts[order][1:][same][over[0]]), "s").astype("datetime64[D]")
        return NoTimeline(f"{len(over):,} of them overlap an earlier one of their region, the first on {date}")
    if not forced and (gaps < (1 + NEAR) * windows * unit).mean() <= 0.5:
        return NoTimeline("most of them do not follow one another directly")
    if len(table.design.ran) > MAX_TIMELINE_SOURCES and table.runs().max() < n / 2:
        return NoTimeline(f"they have more than {MAX_TIMELINE_SOURCES:,} sources, none of which runs most of the time")
    return float(unit) if table.sizes().any() else NoTimeline("none of them has a response")
