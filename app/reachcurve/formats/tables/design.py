"""How each source of a cascade ran, from its rows: its amount, in all and in each period, and its delay."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reachcurve.formats.tables.clock import Clock
from reachcurve.formats.tables.drafts import NUMBER, TIMED, Draft, netted, summed
from reachcurve.notices import advise, quote

_MEMBER = ["cascade", "source"]


def with_amounts(draft: Draft) -> pl.DataFrame:
    """The members with their `amounts`. With a column for each source, they are those that have an amount."""
    layout, unknown = draft.layout, _unknown_amounts(draft)
    amounts = summed(draft.amounts, _MEMBER).select(*_MEMBER, amounts=NUMBER.clip(0))
    amounts = pl.concat([amounts.join(unknown, _MEMBER, "anti", maintain_order="left"), unknown], how="diagonal")
    if layout.amount_columns:
        return amounts.filter(pl.col("amounts").ne_missing(0))
    is_free = pl.col("source").is_in(layout.free_sources or []) & pl.col("amounts").eq_missing(0)
    if (free := amounts.filter(is_free)).height:
        cause = "its amounts are all 0, so it was taken for free: it ran, with no amount"
        worded = advise(cause, "If it did not run, leave it out of {}.", "free_sources")
        place = f"source {quote(free['source'][0])} in {draft.place(free['cascade'][0])}"
        draft.findings.add("free_source", place, worded, free.height)
    return draft.members.join(amounts.filter(~is_free), _MEMBER, "left", maintain_order="left")


def with_delays(draft: Draft, members: pl.DataFrame, column: str, clock: Clock) -> pl.DataFrame:
    if column == draft.layout.time_column:
        late = (pl.col("begin") != 0) & pl.col("amounts").ne_missing(0)
        members = members.join(draft.first_rows(), _MEMBER, "left", maintain_order="left")
        return members.with_columns(delays=pl.when(late).then("begin"))
    starts = draft.starts.take(draft.cascade)
    if column == draft.layout.start_column:
        given = clock.offsets(clock.starts(draft.part), starts)
        given[given == 0] = np.nan
    else:
        given = clock.lengths(draft.part, column, starts, of_delays=True)
    rows = draft.rows.with_columns(delays=pl.Series(given, nan_to_null=True)[draft.rows["at"]]).drop_nulls("delays")
    if not draft.layout.cuts():
        draft.refuse(rows.filter(pl.col("delays") < 0), column, "that is before the start of its campaign")
    delays = rows.join(draft.lists, "list").group_by(_MEMBER).agg(pl.col("delays").min().clip(0))
    return members.join(delays, _MEMBER, "left", maintain_order="left")


def period_amounts(draft: Draft, members: pl.DataFrame, periods: pl.DataFrame) -> NDArray[Any]:
    """Of each cascade, each source's amount in each period. None where some amount lies in none of its periods."""
    paid, ends = members.drop_nulls("amounts").select(_MEMBER), periods.select("cascade", period="events")
    steps = draft.amounts.filter(NUMBER != 0).join(paid, _MEMBER, "semi")
    # A row without a count may lie within a longer period of no responses.
    by_end: dict[str, Any] = {"left_on": "end", "right_on": "period", "strategy": "forward", "check_sortedness": False}
    placed = steps.filter(TIMED).sort("cascade", "end").join_asof(ends, by="cascade", **by_end)
    whole = ~draft.any(steps.filter(~TIMED)) & ~draft.any(placed.filter(pl.col("period").is_null()))
    every = paid.filter(draft.of_rows(whole)).join(ends, "cascade", maintain_order="left_right")
    every = every.join(summed(placed, [*_MEMBER, "period"]), [*_MEMBER, "period"], "left", maintain_order="left")
    every = netted(every.with_columns(NUMBER.fill_null(0)), "number", _MEMBER)
    found = np.full(len(draft.ids), None)
    for cascade, source, amounts in every.group_by(_MEMBER, maintain_order=True).agg("number").rows():
        found[cascade] = found[cascade] or {}
        found[cascade][source] = amounts
    return found


def _unknown_amounts(draft: Draft) -> pl.DataFrame:
    """The members that ran with an amount that is not known."""
    layout, found = draft.layout, [draft.members[:0]]
    unknown = layout.missing_amounts == "unknown"
    meaning = (
        "the amount is unknown, so its source counts as run at its usual one." if unknown else "it was taken for 0."
    )
    for column in layout.amounts():
        draft.warn("missing_amount", marked := draft.marked(column), column, meaning)
        if unknown and layout.amount_columns:
            found.append(marked.select("cascade", source=pl.lit((layout.source_names or {}).get(column, column))))
        elif unknown:
            found.append(marked.join(draft.lists, "list").select(_MEMBER))
    return pl.concat(found).unique(maintain_order=True)
