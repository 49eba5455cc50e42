"""From rows of counts to each cascade's periods: their ends, counts and values."""

from dataclasses import replace

import numpy as np
import polars as pl

from reachcurve.arrays import BoolArray
from reachcurve.formats.grid import ROW, Part
from reachcurve.formats.tables.drafts import NUMBER, SPAN, Draft, Drafts, netted
from reachcurve.formats.tables.vocabulary import words_of
from reachcurve.notices import advise, quote

_PEOPLE = {"reach", "unique", "uniques", "users", "visitors", "people", "reichweite", "alcance"}
_PERIOD = ["cascade", *SPAN]


def periods_of(draft: Draft, drafts: Drafts, column: str, counted: BoolArray) -> tuple[Draft, pl.DataFrame]:
    """The `events`, `counts` and `values` of the `counted` cascades. That may set or shorten their windows."""
    layout = draft.layout
    uncounted = counted & ~draft.any(draft.filled(column))  # such as one that is only in the table of campaigns
    may_have_gaps = counted if drafts.by_periods and column not in (layout.running_totals or ()) else uncounted
    if layout.missing_days == "zero" and (open_ended := may_have_gaps & np.isnan(draft.windows)).any():
        # It was watched as long as the longest one, or to the table's end.
        usual = np.fmin(drafts.longest, drafts.clock.offsets(drafts.extent[1], draft.starts))
        draft = replace(draft, windows=np.where(open_ended, usual, draft.windows))
    gaps = draft.gaps(column, may_have_gaps)
    if layout.missing_days != "zero":
        first_gap = -draft.greatest(-gaps["begin"].to_numpy(), gaps["cascade"])
        draft, gaps = draft.without(pl.col("begin") >= draft.of_rows(first_gap), "after_gap"), gaps[:0]
    counts = draft.by_period(column).drop_nulls().rename({"number": "counts"})
    cause = advise("no period can end at the start", "If it is the first day, pass {}", "period=unit")
    draft.refuse(counts.filter(pl.col("end") == 0), str(layout.time_column), cause)
    periods = pl.concat([counts.drop("at"), gaps.with_columns(counts=0.0)]).sort(_PERIOD)
    if drafts.by_periods:
        last = draft.latest(periods)
        draft = replace(draft, windows=np.where(np.isnan(last), draft.windows, last))
        _warn_of_slips(draft, drafts, column, periods)
    if layout.value_column:
        idle = ~draft.any(periods.filter(pl.col("counts") != 0)) & (drafts.by_periods | uncounted)
        periods = _with_values(draft, periods, layout.value_column, idle)
    periods = netted(periods, "counts", ["cascade"]).select("cascade", pl.col("^(counts|values)$"), events="end")
    return draft.without_cascades(counted & ~draft.any(periods), "after_gap"), periods


def _with_values(draft: Draft, periods: pl.DataFrame, column: str, idle: BoolArray) -> pl.DataFrame:
    """A cascade has values if any of its rows has one, or if it is `idle`: without any response."""
    values = draft.by_period(column).filter(draft.of_rows(draft.any(periods)))
    stray = values.filter(NUMBER != 0).join(periods, _PERIOD, "anti")
    draft.refuse(stray, str(draft.layout.count_column), "its row has a value, so give a count")
    periods = periods.join(values, _PERIOD, "left", maintain_order="left")
    valued = draft.of_rows(draft.any(values) | idle)
    periods = netted(periods.with_columns(values=pl.when(valued).then(NUMBER.fill_null(0))), "values", ["cascade"])
    lacking = valued & NUMBER.is_null() & (pl.col("counts") > 0)
    if not (n_lacking := periods.filter(lacking).height) or draft.layout.unit_column:
        return periods
    typical = draft.layout.missing_values == "typical"
    worth = "as much as the others of their campaign" if typical else "nothing"
    message = f"{n_lacking:,} periods have responses whose value is missing. They were taken to be worth {worth}."
    draft.findings.add("missing_value", f"column {quote(column)}", message)
    each = (pl.col("values").sum() / pl.col("counts").filter(~lacking).sum()).over("cascade")
    guess = (each * pl.col("counts")).round_sig_figs(12)
    return periods.with_columns(values=pl.when(lacking & typical, each.is_finite()).then(guess).otherwise("values"))


def _warn_of_slips(draft: Draft, drafts: Drafts, column: str, periods: pl.DataFrame) -> None:
    again = draft.rows.filter(pl.struct("list", *_PERIOD).is_duplicated(), pl.col(Part.key(column)) != 0)
    copies = again.filter(~draft.part.frame[again["at"]].drop(ROW).to_struct().is_first_distinct())
    message = "it has the same day, source and numbers as an earlier row. Check that it is not a copy."
    draft.warn("repeated_rows", copies, None, message)
    draft.warn("missing_count", draft.marked(column).drop_nulls("end"), column, "it was taken for 0.")
    for name in drafts.quantities:
        message = "it was set off against other periods of its campaign, whose total stays the same."
        draft.warn("negative_number", draft.filled(name).filter(NUMBER < 0), name, message)
    words = set(words_of(column))
    if words & _PEOPLE and "new" not in words and periods["cascade"].is_duplicated().any():
        message = "the same people may be counted in several periods, so their sum is too high."
        draft.findings.add("not_additive", f"column {quote(column)}", message)
