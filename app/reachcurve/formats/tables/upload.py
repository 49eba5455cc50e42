"""A table of cascades, from its file to its cascades: find the header, propose a layout, and read by it."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import IO, Any

from reachcurve.errors import InvalidInput
from reachcurve.formats.grid import Found, Grid, Row, Table, row_as_header
from reachcurve.formats.kinds import File, is_frame
from reachcurve.formats.opening import open_grid
from reachcurve.formats.reading import Reading
from reachcurve.formats.records import Records
from reachcurve.formats.tables.drafts import Drafts
from reachcurve.formats.tables.marks import propose_marks
from reachcurve.formats.tables.meanings import propose_meanings
from reachcurve.formats.tables.periods import propose_periods
from reachcurve.formats.tables.proposal import Proposal
from reachcurve.formats.tables.reader import Reader
from reachcurve.formats.tables.roles import propose_roles
from reachcurve.formats.tables.rows import Rows, cut_short, exported_columns
from reachcurve.formats.tables.survey import Times
from reachcurve.formats.tables.vocabulary import named, roles_of, usual
from reachcurve.notices import advise, quote, quote_some
from reachcurve.schemas.files import TableFound
from reachcurve.schemas.layout import ROLES, Ambiguous, Glimpse, Layout, Remembered

_GLIMPSED_ROWS = 8
_LONGEST_GLIMPSED = 200  # characters of a cell


def read_tables(body: Any, reading: Reading) -> Iterator[Records]:
    """`body` is a binary file or a data frame. It is joined with `reading.campaigns`, if there is one."""
    options = reading.options
    with ExitStack() as stack:
        if not is_frame(body) and (options.campaigns_sheet or any(map(_how_to_open, reading.remembered))):
            shutil.copyfileobj(body, body := stack.enter_context(tempfile.TemporaryFile()))  # to read it twice
            body.seek(0)
        own = File(body, options.format or "csv")

        def load(file: File, *, of_campaigns: bool = False, **how: Any) -> Grid:
            find = partial(_find_header, reading=reading, of_campaigns=of_campaigns)
            how = {"encoding": reading.options.encoding, "sheet": options.sheet} | how
            return stack.enter_context(open_grid(file, find, reading.findings, **how))

        first = partial(load, own, other_sheet=None if reading.campaigns else options.campaigns_sheet)
        try:
            table = Table(first())
        except Ambiguous as doubt:
            table = _load_as_remembered(body, first, reading, doubt)
        if options.campaigns_sheet and not reading.campaigns:
            body.seek(0)
        if options.campaigns_sheet or reading.campaigns:
            table.join(load(reading.campaigns or own, of_campaigns=True, sheet=options.campaigns_sheet))
        yield from _read(table, reading)


def _how_to_open(known: Remembered) -> dict[str, Any]:
    return {name: value for name, value in known.layout if name in ("encoding", "sheet") and value}


def _load_as_remembered(body: IO[bytes], load: Callable[..., Grid], reading: Reading, doubt: Ambiguous) -> Table:
    """An earlier answer about the encoding or the sheet holds, if it gives the same header as it did then."""
    for known in reading.remembered if getattr(reading.options, doubt.parameter) is None else ():
        if doubt.parameter in (answers := _how_to_open(known)):
            body.seek(0)
            with suppress(InvalidInput):
                table = Table(load(**answers))
                if set(known.header) & set(known.layout.columns()) <= set(table.names):
                    reading.options = reading.options.model_copy(update=answers)
                    return table
    raise doubt


def _find_header(rows: Sequence[Row], reading: Reading, *, of_campaigns: bool = False) -> Found:
    """The first row that names a cascade, who acted and a time, or is a remembered header; else the likeliest."""
    options = reading.options
    if options.header_row is not None and not of_campaigns:
        return row_as_header(rows, options.header_row)
    best: Found = ((0, 0), (0, []))
    for row in rows:
        names = [cell.strip() for cell in row[1] if cell]
        found = set()
        for role in ("cascade", "source", "node", "time") if len(names) > 1 else ():
            asked = getattr(options, f"{role}_column")
            if named(names, asked) if asked else usual(names, role):
                found.add("source" if role == "node" else role)
        if len(found) == 3 <= len(names) or any(known.header == list(row[1]) for known in reading.remembered):
            return (3, -row[0]), row
        # A single usual name, such as `post` or `user`, is as likely to be a value. Names seldom begin with a digit.
        score = (2 if len(found) > 1 else 0, sum(not name[0].isdigit() for name in names))
        best = max(best, (score, row), key=lambda scored: scored[0])
    return best


def _read(table: Table, reading: Reading) -> Iterator[Records]:
    if not table.n_rows:
        raise InvalidInput(f"the table has a header at {table.place(table.grid.header[0])}, but no rows below it")
    reading.glimpse = _glimpse(table)
    proposal = Proposal(table, reading)
    reading.unit_remembered = proposal.options.time_unit != proposal.given.time_unit
    try:
        propose_roles(proposal)
        propose_meanings(proposal)
        propose_marks(proposal)
        times = Times(proposal, surveyed := Rows(table, proposal.options))
        proposal.ask_about(surveyed.ledger.faults)
        times.propose()  # which may find a column of starts
        with closing(Rows(table, proposal.options)) as rows:
            propose_periods(proposal, rows, times.stated_unit)
            proposal.stop_if_open()
            reading.options, reading.table = proposal.options, _found(table, proposal.options)
            reader, count = Reader(Drafts(rows, reading, times.stated_unit)), 0
            for records in reader.records():
                count += len(records)
                yield records
        proposal.ask_about(reader.ledger.faults)
        reading.rows = reader.ledger.close(reading.findings)
        _check_the_whole(proposal, count, table.n_rows - surveyed.ledger.counts.total())
    except Ambiguous:
        raise
    except InvalidInput:
        proposal.stop_if_open()  # the error may come from an answer that was only proposed
        raise
    proposal.stop_if_open()


def _check_the_whole(proposal: Proposal, count: int, n_rows: int) -> None:
    options, table, rows = proposal.options, proposal.table, proposal.reading.rows
    assert rows is not None
    if not count:
        column = str(options.time_column)
        if options.node_column and not any((part.cells(column) != "").any() for part in table.chunks([column])):
            raise InvalidInput(*advise(f"column {quote(column)} is empty", "name another with {}", "time_column"))
        reasons = ", ".join(f"{left.rows:,} as {left.reason.replace('_', ' ')}" for left in rows.left_out)
        advice = f". Send at least one whole {options.cascade_period}" * ("partial period" in reasons)
        since = f", from a {options.week_starts.title()}" if advice and options.week_starts else ""
        raise InvalidInput(f"the table has no rows that make a campaign: it leaves out {reasons}{advice}{since}")
    named_already = {left.first_row for left in rows.left_out}
    if not options.count_column and (short := [number for number in cut_short(table) if number not in named_already]):
        message = "it lacks cells that all other rows have. Check that the file is whole."
        proposal.reading.findings.add("short_row", table.place(short[0]), message, len(short))
    column, others = str(options.cascade_column), proposal.free()
    if column.casefold() == "id" and proposal.given.cascade_column is None and count == n_rows > 1 and others:
        cause = (
            f"column {quote(column)} differs on every row, so it may number rows rather than campaigns. "
            f"The others are {quote_some(others, 30)}"
        )
        worded = advise(cause, "Name the right one with {}", "cascade_column")
        proposal.ask("which_column", "cascade_column", [*others, column], worded)


def _glimpse(table: Table) -> Glimpse:
    fields = {
        name: [f"{role}_column{'s' * (role == 'context')}" for role in roles_of(name)] for name in table.names if name
    }
    return Glimpse(
        header=table.names,
        first_rows=[[cell[:_LONGEST_GLIMPSED] for cell in row] for row in table.first_rows(_GLIMPSED_ROWS)],
        roles=fields,
        sheets=list(table.grid.sheets),
    )


def _found(table: Table, layout: Layout) -> TableFound:
    columns = {role.removesuffix("_column"): name for role in ROLES if isinstance(name := getattr(layout, role), str)}
    used = {*layout.columns(), *(layout.only_rows or ()), *exported_columns(table).values()}
    return TableFound(
        shape="nodes" if layout.node_column else "sources",
        columns={"time_unit" if role == "unit" else role: name for role, name in columns.items() if name},
        other_columns=[name for name in table.names if name and name not in used],
        header_row=table.grid.header[0],
        sheet=table.grid.sheet,
        other_sheets=[name for name in table.grid.sheets if name != table.grid.sheet],
    )
