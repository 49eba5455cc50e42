"""Proposing what stands for no value, how sources are listed, and which of them mark a control."""

import re

from reachcurve.formats.grid import Part
from reachcurve.formats.id_cells import BRACKETED, CONTROL, LIST, NOBODY, TOTAL, rounded_id
from reachcurve.formats.spellings import MAYBE_NO_VALUE, NEVER_AN_ID, NO_VALUE
from reachcurve.formats.tables.proposal import Proposal
from reachcurve.notices import advise, quote, quote_some
from reachcurve.schemas.layout import as_text

_MOST_COMPARED = 100_000  # different cells of sources
_MARKS = sorted(NO_VALUE | MAYBE_NO_VALUE)
_FLOAT_ID = r"^\d+\.0$"
_ROUNDED_ID = r"^\d\.\d+e\+(1[1-9]|[2-9]\d)$"  # how pandas and R write a long number


def propose_marks(proposal: Proposal) -> None:
    """What stands for no value, and how sources are listed. Our own export has neither doubt."""
    if proposal.exported:
        return
    options, table = proposal.options, proposal.table
    ids = [name for name in (options.cascade_column, options.source_column, options.node_column) if name]
    no_id, no_value = set(options.no_id or ()), set(options.no_value or ())
    doubtful: dict[str, str] = {}
    sources: set[str] = set()
    columns = [name for name in options.columns() if name not in (options.region_column, *options.circumstances())]
    for part in table.chunks(columns):
        for name in columns:
            cells = part.cells(name)
            marks = set(cells.filter(cells.is_in(_MARKS)).unique())
            if name in ids or name == options.reached_column:
                _check_numeric_ids(proposal, part, name)
            if name == options.source_column and len(sources) < _MOST_COMPARED:
                sources.update(cells.unique().to_list())
            if name in ids:
                no_id |= marks & NEVER_AN_ID
            elif name != options.reached_column:
                no_value |= marks & NO_VALUE
                doubtful |= dict.fromkeys(marks & MAYBE_NO_VALUE, name)
            elif marks:  # beside a time, as without one they say that responders were not recorded
                no_value |= marks & set(cells.filter(part.cells(options.time_column or name) != "").unique())
    if proposal.given.no_id is None and no_id:
        proposal.settle(no_id=sorted(no_id))
        if proposal.given.leave_out is None:  # the file itself says that these rows have no id
            proposal.settle(leave_out=list(dict.fromkeys([*(options.leave_out or ()), "no_cascade", "no_source"])))
    if proposal.given.no_value is None and no_value:
        proposal.settle(no_value=sorted(no_value))
    known = proposal.options.no_value or []
    if new := sorted(doubtful.keys() - known):
        choice, name = as_text([*known, *new]), doubtful[new[0]]
        cause = f"{proposal.table.first(name, new[0])}, which is not a number or a time"
        proposal.ask("no_value", "no_value", [choice], advise(cause, "Mend it, or pass {}", f"no_value={choice}"), name)
    sources -= {"", NOBODY, options.source_column, *no_id}
    if sources and not proposal.has("list_separator"):
        _propose_lists(proposal, {cell for cell in sources if not TOTAL.fullmatch(cell)})
    controls = sorted(source for source in sources if re.fullmatch(CONTROL, source))
    if controls and options.count_column and not proposal.has("control_sources"):
        cause, choice = f"the source {quote_some(controls)} may mean that no campaign ran", as_text(controls)
        worded = advise(
            cause, "Pass {}, or an empty one if it is a source like the others", f"control_sources={choice}"
        )
        proposal.ask("controls", "control_sources", [choice, ""], worded, options.source_column)


def _check_numeric_ids(proposal: Proposal, part: Part, name: str) -> None:
    cells = part.cells(name)
    if (rounded := cells.str.contains(_ROUNDED_ID)).any():
        raise part.refusal(rounded.arg_true()[0], name, rounded_id())
    of_people = name in (proposal.options.reached_column, proposal.options.node_column)
    if of_people and len(found := cells.filter(cells.str.contains(_FLOAT_ID))):
        message = f"it has ids such as {quote(found[0])}, which is not the same person as {quote(found[0][:-2])}."
        proposal.reading.findings.add("similar_ids", f"column {quote(name)}", message)


def _propose_lists(proposal: Proposal, cells: set[str]) -> None:
    column, counted = proposal.options.source_column, bool(proposal.options.count_column)

    def ask(example: str, choices: list[str]) -> None:
        terms = (f"list_separator={choice}" for choice in choices)
        worded = advise(f"{quote(example)} may be one source or a list", "pass {} or {}", *terms)
        proposal.ask("lists", "list_separator", choices, worded, column)

    bracketed = set(filter(BRACKETED.fullmatch, cells))
    if unread := sorted(cell for cell in bracketed if not LIST.fullmatch(cell)):
        several, everywhere = any(re.search("[,']", cell) for cell in bracketed), bracketed == cells
        if several and everywhere:
            return proposal.settle(list_separator="brackets")
        if several or everywhere:
            return ask(unread[0], ["brackets", "|"])
    for separator in (">", "+", ",", ";", "/", "&") if counted else (">",):
        for cell in sorted(cell for cell in cells - bracketed if separator in cell):
            if any(part.strip() in cells for part in cell.split(separator)):
                return ask(cell, [separator, "|"])
    for cell in sorted(cell for cell in cells - bracketed if " " in cell):
        if cells.issuperset(cell.split()):
            return ask(cell, [" ", "|"])
    # In paths, unlike in names such as `Search > Brand`, what comes first in one comes later in another.
    paths = [[part.strip() for part in cell.split(">")] for cell in sorted(cells - bracketed) if ">" in cell]
    if {path[0] for path in paths} & {part for path in paths for part in path[1:]}:
        return ask(" > ".join(paths[0]), [">", "|"])
    # Names such as `Search | Brand | UK` have spaces around their bars, and no part of them stands alone.
    spaced = sorted(cell for cell in cells - bracketed if " | " in cell)
    if spaced and not any(part.strip() in cells for cell in spaced for part in cell.split("|")):
        if counted:
            return ask(spaced[0], ["none", "|"])
        worded = advise("it was read as several sources", "If it is one name, pass {}.", "list_separator=none")
        proposal.reading.findings.add("split_sources", f"source {quote(spaced[0])}", worded)
    return None
