"""From rows that are each one response, or one act, to a cascade's events."""

from dataclasses import replace

import numpy as np
import polars as pl

from reachcurve.arrays import BoolArray
from reachcurve.errors import InvalidInput
from reachcurve.formats.grid import Part, where
from reachcurve.formats.id_cells import NOBODY, NOT_RECORDED
from reachcurve.formats.spellings import MAYBE_NO_VALUE, NO_VALUE, Cell
from reachcurve.formats.tables.cells import read_ids_of
from reachcurve.formats.tables.clock import NOWHERE, is_date, is_given, kinds
from reachcurve.formats.tables.drafts import TIMED, Draft, Drafts
from reachcurve.formats.tables.vocabulary import FLAGS
from reachcurve.formats.times import convert

_FEWEST_TO_COMPARE = 20  # responses, before one of them can lie far from the others
_FAR, _FAR_DAYS = 20, 180  # that is: so many times the delay that all but a twentieth have, and so many days
_NO_RESPONDER = ["", NOBODY, NOT_RECORDED, *NO_VALUE, *MAYBE_NO_VALUE]


def without_censored(draft: Draft, column: str) -> Draft:
    """A censored row tells how long its cascade was watched, if nothing else does."""
    flags = draft.part.read(column, _flag, pl.Boolean)[draft.rows["at"]]
    draft.refuse(draft.rows.filter(TIMED & flags.is_null()), column, "write 1 or 0")
    censored = flags == (column != draft.layout.event_column)
    latest = draft.latest(draft.rows)
    told = np.isnan(draft.windows) & (latest == draft.latest(draft.rows.filter(censored))) & (latest > 0)
    return replace(draft, windows=np.where(told, latest, draft.windows)).without(censored, "no_response")


def events_of(draft: Draft, drafts: Drafts, rows: pl.DataFrame) -> tuple[pl.DataFrame, BoolArray]:
    """The `events`, `values` and `reached` of these rows, and whether each cascade records who responded."""
    layout, named = draft.layout, np.zeros(len(draft.ids), bool)
    timed, columns = rows.filter(TIMED), {"events": pl.col("begin")}
    if layout.response_column:
        timed = _each_response_once(draft, timed, layout.response_column)
    warn_of_far_times(draft, timed)
    if layout.value_column:
        values = pl.col(Part.key(layout.value_column))
        valued = draft.any(timed.filter(values.is_not_null()))
        columns["values"] = pl.when(draft.of_rows(valued)).then(values.fill_null(0))
    if column := layout.reached_column:
        timed = timed.with_columns(reached=_people(draft, _ids(draft, timed, column)))
        draft.leave_out(timed.filter(_again(timed, "reached")), "repeated_response")  # the validator drops them
        untimed = rows.filter(~TIMED)
        untimed = untimed.with_columns(cell=draft.part.cells(column)[untimed["at"]])
        draft.leave_out(untimed.filter(~pl.col("cell").is_in(_NO_RESPONDER)), "no_time")
        columns["reached"], named = pl.col("reached"), draft.any(timed)
        if not named.all():  # one without events may say on its first row whether responders were recorded
            first = untimed.unique("cascade", keep="first")
            nobody, unrecorded = (draft.any(first.filter(cell=mark)) for mark in (NOBODY, NOT_RECORDED))
            named |= nobody | (~unrecorded & drafts.names_responders)
    return timed.select("cascade", **columns), named


def acts_of(draft: Draft, drafts: Drafts, column: str) -> Draft:
    """Of a table of who acted: each row's node as `reached`, and its time since its cascade's earliest."""
    part = draft.part
    nodes, points = read_ids_of(part, column), drafts.clock.times(part)
    if nodes.has_nulls():
        draft.ledger.faults.setdefault("no_source", part.described(nodes.is_null().arg_true()[0], column))
    points = np.where(acted := is_given(points) & nodes.is_not_null().to_numpy(), points, NOWHERE)
    if (mixed := acted & (kinds(points) != kinds(points)[draft.first(acted)][draft.cascade])).any():
        raise InvalidInput(
            f"{part.described(int(mixed.argmax()), str(draft.layout.time_column))}, unlike earlier times of its "
            "campaign. Write all as numbers, all as dates with a time zone, or all as dates without"
        )
    draft = replace(draft, starts=draft.earliest(points))
    offsets = pl.Series(drafts.clock.offsets(points, draft.starts.take(draft.cascade)), nan_to_null=True)
    rows = draft.rows.with_columns(node=nodes, reached=_people(draft, nodes), begin=offsets, end=offsets)
    draft = replace(draft, windows=drafts.windows(draft), rows=rows)
    return draft.without(pl.col("node").is_null(), "no_source").without(~TIMED, "no_time")


def without_repeats(draft: Draft) -> Draft:
    again = _again(draft.rows, "reached")
    if len(repeating := draft.rows["cascade"].filter(again).unique(maintain_order=True)):
        message = "someone appears more than once. Only their first time was kept."
        draft.findings.add("repeated_responses", draft.place(repeating[0]), message, len(repeating))
    return draft.without(again, "repeated_response")


def warn_of_far_times(draft: Draft, rows: pl.DataFrame) -> None:
    """Such as one with a mistyped year, which would stretch the horizon."""
    if rows.height >= _FEWEST_TO_COMPARE:
        least = max(_FAR * (rows["begin"].quantile(0.95) or 0), convert(_FAR_DAYS, "days", draft.reading.unit))
        far = rows.filter(pl.col("begin") > least, draft.of_rows(is_date(draft.starts)))
        message = "that is far longer after its campaign's start than the others. Check the date."
        draft.warn("far_date", far, draft.layout.time_column, message)


def _each_response_once(draft: Draft, rows: pl.DataFrame, column: str) -> pl.DataFrame:
    """At its first time. Its rows' values are its parts, such as an order's items, unless all are the same."""
    rows = rows.with_columns(id=_ids(draft, rows, column))
    if draft.layout.value_column:
        value = pl.col(Part.key(draft.layout.value_column))
        total = pl.when(value.min() < value.max()).then(value.sum().round_sig_figs(12)).otherwise(value.max())
        rows = rows.with_columns(pl.when(pl.col("id").is_null()).then(value).otherwise(total.over("cascade", "id")))
    draft.leave_out(rows.filter(again := _again(rows, "id")), "same_response")
    return rows.filter(~again)


def _again(rows: pl.DataFrame, column: str) -> pl.Series:
    """The rows whose id came at an earlier time of their cascade, or at the same time on an earlier row."""
    suspect = pl.col(column).is_not_null() & (pl.col(column).hash() ^ pl.col("cascade").hash()).is_duplicated()
    later = rows.filter(suspect).sort("begin", "at").filter(~pl.struct("cascade", column).is_first_distinct())
    return rows["at"].is_in(later["at"].implode())


def _ids(draft: Draft, rows: pl.DataFrame, column: str) -> pl.Series:
    return read_ids_of(draft.part.filter(np.bincount(rows["at"].to_numpy(), minlength=len(draft.part)) > 0), column)


def _people(draft: Draft, ids: pl.Series) -> pl.Series:
    """Without the ids that stand for many."""
    return where(~ids.is_in(draft.layout.shared_ids), ids) if draft.layout.shared_ids else ids


def _flag(cell: Cell) -> bool:
    if (flag := FLAGS.get(str(cell).lower())) is None:
        raise InvalidInput("write 1 or 0, or true or false")
    return flag
