"""Tables with a row for each source: their costs, or their attributes."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.formats.grid import Found, Part, Row, Table, row_as_header
from reachcurve.formats.id_cells import NearMisses, read_id
from reachcurve.formats.json_files import checked_source
from reachcurve.formats.kinds import File, does_not_apply
from reachcurve.formats.opening import open_grid
from reachcurve.formats.reading import Findings
from reachcurve.formats.spellings import (
    CURRENCIES,
    MAYBE_NO_VALUE,
    NEVER_AN_ID,
    NO_VALUE,
    PADDED,
    UNKNOWN,
    Cell,
    Evidence,
    is_quantity,
    read_quantity,
    without_percent,
)
from reachcurve.formats.spreadsheet import unprotect
from reachcurve.formats.tables.rows import Ledger, check_calculated, is_total
from reachcurve.formats.tables.vocabulary import named, words_of
from reachcurve.limits import MAX_ATTRIBUTES, MAX_SOURCES
from reachcurve.notices import Arguments, advise, placed, quote, quote_some
from reachcurve.planning.limits import MAX_AMOUNT, MIN_COST
from reachcurve.schemas.fields import checked_id
from reachcurve.schemas.files import AttributeOptions, CostOptions, CostTable, TableOptions
from reachcurve.schemas.layout import Ambiguous, Question, RowCounts
from reachcurve.schemas.sources import SourceIn

# For each role, names in falling order of trust. The last of each are as often something else, so they count only
# where no other column could be meant.
_USUAL = {
    "source": [
        {"source", "sources"},
        {"seed", "channel", "influencer", "node", "user", "id", "name"},
        {"account", "site"},
    ],
    "cost": [{"cost", "costs", "price", "prices"}, {"fee", "fees"}, {"rate", "amount"}],
}
_RIVALS = {
    "source": {"campaign", "medium", "creator", "placement"},
    "cost": {"spend", "spent", "budget", "cost", "price"},
}
_BESIDE_A_NAME = re.compile(rf"id|name|in|{CURRENCIES}")
_YEAR = re.compile(r"20[0-4]\d(\.0)?")
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_NO_PRICE = {"tbd", "tbc", "tba", "?", "pending", "on request", *(mark.lower() for mark in NO_VALUE | MAYBE_NO_VALUE)}
_EXAMPLE = "a header such as source,cost and a row for each source"


class _Sheet:
    """What both kinds share: the columns, the rows that hold a source, and the open questions."""

    def __init__(self, table: Table, options: TableOptions, findings: Findings) -> None:
        self.table, self.options, self.findings = table, options, findings
        self.names = [name for name in table.names if name]
        self.ledger, self.evidence = Ledger(table), Evidence(options.decimal, None)
        self.questions: list[Question] = []

    def ask(self, code: str, parameter: str, choices: Sequence[str], worded: tuple[str, Arguments]) -> None:
        self.questions.append(Question.of(code, parameter, choices, worded))

    def stop_if_open(self) -> None:
        if self.questions:
            raise Ambiguous(self.questions, self.names)

    def column(self, role: str, free: list[str], likely: str) -> str:
        """`likely` is the kind of column that comes first among the choices."""
        parameter = f"{role}_column"
        asked = getattr(self.options, parameter)
        found = [name for name in _candidates(self.names, role, asked) if name in free]
        rivals = [name for name in free if name not in found and _RIVALS[role] & set(words_of(name))]
        if not asked and found and words_of(found[0])[0] in _USUAL[role][-1]:
            found = [*rivals, *found]
        if len(found) == 1 or (len(free) == 1 and not asked):
            return (found or free)[0]
        if len(set(found)) < len(found):
            raise InvalidInput(f"more than one column is named {quote(found[0])}; rename or remove one")
        choices = found or sorted(free, key=lambda name: (name not in rivals, self.table.kind(name) != likely))
        cause = f"no column is named {quote(asked)}" if asked else f"it is not clear which column has the {role}s"
        top = self.table.grid.header[0]
        header = f"{self.table.place(top).title()} was taken for the header, and has" if top else "The columns are"
        cause = f"{cause}. {header} {quote_some(self.names, 30)}"
        self.ask("which_column", parameter, choices, advise(cause, "Name it with {}", parameter))
        return choices[0]

    def parts(self, columns: list[str], what: str) -> Iterator[Part]:
        """The first of the columns is the source's."""
        self.ledger = Ledger(self.table)
        labels = [name for name in self.names if self.names.count(name) == 1][:3]  # where a row says it is a total
        for part in self.table.chunks(list(dict.fromkeys([*columns, *labels]))):
            for name in columns:
                check_calculated(part, name)
            source, left = part.cells(columns[0]), np.zeros(len(part), bool)
            unnamed = source.is_in(["", *NEVER_AN_ID]).to_numpy()
            reasons = {
                # Joined files repeat their header.
                "repeated_header": np.all([part.cells(name) == name for name in columns], 0)
                & (not self.table.headless),
                "empty": np.all([part.cells(name) == "" for name in columns], 0),
                "total": is_total(source).to_numpy() | (unnamed & np.any([is_total(part.cells(n)) for n in labels], 0)),
            }
            for reason, fits in reasons.items():
                self.ledger.leave_out(reason, part.numbers[fits & ~left])
                left |= fits
            if len(numbers := part.numbers[unnamed & ~left]):
                place = self.table.place(numbers[0])
                raise InvalidInput(f"{place} has {what} but no source. Name it, or remove the row if it is a total")
            yield part.filter(~left)

    def observe(self, cell: Cell, column: str) -> None:
        # A price seldom has three decimals, so 1.200 is taken for 1.2 only where commas separate the cells.
        self.evidence.observe_quantity(cell, column, point_is_usual=self.table.grid.separator == ",")

    def quantity(self) -> Callable[[Cell], float]:
        """Once every number has been observed."""
        for cell, doubt in self.evidence.doubts():
            worded = placed(f"a number is {quote(cell)}", doubt.message, doubt.arguments)
            self.ask(doubt.code, doubt.parameter, doubt.choices, worded)
        self.stop_if_open()
        return partial(read_quantity, decimal=self.evidence.marks[0])


@contextmanager
def _opened(body: Any, options: TableOptions, findings: Findings, gzipped: bool = False) -> Iterator[_Sheet]:
    for stray in {"xlsx": ["encoding"], "parquet": ["encoding", "sheet"]}.get(options.format or "", ["sheet"]):
        if getattr(options, stray) is not None:
            raise does_not_apply(stray, options.format)
    file, find = File(body, options.format or "csv", gzipped), partial(_find_header, options=options)
    with open_grid(file, find, findings, options.encoding, options.sheet) as grid:
        if sum(map(bool, grid.header[1])) < 2:
            raise InvalidInput(f"the table needs two columns, between commas, semicolons or tabs: {_EXAMPLE}")
        yield _Sheet(Table(grid), options, findings)


def read_cost_table(body: Any, options: CostOptions, *, gzipped: bool = False) -> CostTable:
    with _opened(body, options, findings := Findings(), gzipped) as sheet:
        table, names = sheet.table, sheet.names
        filled = [name for name in names if table.kind(name)] if table.headless else []
        if options.header_row and len(names) == 2 and _YEAR.fullmatch(names[1]):
            filled = names
        if len(filled) == 2 and not (options.source_column or options.cost_column):
            source, cost = filled
        else:
            taken = named(names, options.source_column or "")
            cost = sheet.column("cost", [name for name in names if name not in taken], "number")
            source = sheet.column("source", [name for name in names if name != cost], "text")
        _check_header(sheet, options, source, cost)
        sheet.stop_if_open()
        parts, count = [], 0
        for part in sheet.parts([source, cost], "a cost"):
            if (count := count + len(part.numbers)) > MAX_SOURCES:
                raise TooLarge(f"the table has more than {MAX_SOURCES:,} rows of costs; keep only the candidates")
            unpriced = (part.cells(cost) == "").to_numpy()
            sheet.ledger.leave_out("no_cost", part.numbers[unpriced])
            parts.append(part.filter(~unpriced))
            part.distinct(cost, partial(sheet.observe, column=cost))
        costs = _costs(parts, source, cost, sheet.quantity())
        slips = NearMisses("source", findings)
        slips.add(list(costs))
        rows = sheet.ledger.close(findings)
        slips.warn()
        header = None if table.headless else table.names
        unused = [name for name in filled or names if name not in (source, cost)]
        return CostTable(costs=costs, warnings=findings.notices(), header=header, rows=rows, unused_columns=unused)


def _check_header(sheet: _Sheet, options: CostOptions, source: str, cost: str) -> None:
    """A first row is dropped as a header only where its words show that it is one."""
    table, top = sheet.table, sheet.table.grid.header[0]

    def ask(number: int, readings: str) -> None:
        worded = advise(
            f"{table.place(number)} may be {readings}", "pass {} or {}", f"header_row={number}", "header_row=0"
        )
        sheet.ask("header_row", "header_row", [str(number), "0"], worded)

    if options.header_row is not None or options.source_column or options.cost_column:
        return
    if table.headless:
        first = next(at for at, cell in enumerate(table.sample(cost)) if cell != "")
        price, others = table.sample(cost)[first], table.sample(cost)[first + 1 :]
        if _YEAR.fullmatch(str(price)) and others and _is_a_name(str(table.sample(source)[first])):
            number = next(table.chunks([cost])).numbers[first]
            ask(number, f"a header that names the year {price}, or the first cost")
    elif top and not any(_is_a_name(name) for name in sheet.names):
        ask(top, "a header, or a source and its cost")


def _costs(parts: list[Part], source: str, cost: str, read: Callable[[Cell], float]) -> dict[str, float]:
    costs: dict[str, float] = {}
    for part in parts:
        rows = part.numbers, _each(part, source, _id), _each(part, cost, read), part.cells(cost).to_list()
        for number, id, price, cell in zip(*rows, strict=True):
            about = f"{part.table.place(number)}, the cost of {quote(id)} is {quote(cell.strip())}"
            if not (price == 0 or MIN_COST <= price <= MAX_AMOUNT):
                raise InvalidInput(f"{about}: give 0, or a number from {MIN_COST:g} to {MAX_AMOUNT:.0e}")
            if costs.setdefault(id, price) != price:
                raise InvalidInput(f"{about}: an earlier row has {costs[id]:.15g}; give each source one cost")
    if not costs:
        raise InvalidInput(f"the table holds no cost; it needs {_EXAMPLE}")
    return costs


class AttributeTable:
    """Iterating gives the sources; `rows` and `unused_columns` are known after that."""

    def __init__(self, body: Any, options: AttributeOptions, findings: Findings, *, gzipped: bool = False) -> None:
        self._opened, self._options = _opened(body, options, findings, gzipped), options
        self.rows: RowCounts | None = None
        self.unused_columns: list[str] = []

    def __iter__(self) -> Iterator[SourceIn]:
        with self._opened as sheet:
            table, options = sheet.table, self._options
            if table.names[0] == "source" and table.names.count("source") > 1:  # our export of an attribute so named
                table.names[0] = sheet.names[0] = "source "
            exact = table.names[0].strip() == "source" and not options.source_column
            source = table.names[0] if exact else sheet.column("source", sheet.names, "text")
            sheet.stop_if_open()
            others = [name for name in sheet.names if name != source]
            columns = others if options.attribute_columns is None else _named(options.attribute_columns, others)
            if len(columns) > MAX_ATTRIBUTES:
                cause = f"the table has more than {MAX_ATTRIBUTES} attributes"
                raise TooLarge(*advise(cause, "choose with {}", "attribute_columns"))
            self.unused_columns = [name for name in others if name not in columns]
            texts = set(_named(options.text_columns or [], columns))
            for part in sheet.parts([source, *columns], "attributes"):
                for name in set(columns) - texts:
                    if part.cells(name).str.contains(PADDED).any():
                        texts.add(name)
                    else:
                        part.distinct(name, partial(_observe_if_number, sheet, name))
            readers = [partial(self._value, None if name in texts else sheet.quantity()) for name in columns]
            slips = NearMisses("source", sheet.findings)
            for part in sheet.parts([source, *columns], "attributes"):
                ids = _each(part, source, _id)
                slips.add([id for id in ids if id])
                for number, id, *row in zip(
                    part.numbers, ids, *map(partial(_each, part), columns, readers), strict=True
                ):
                    attributes = dict(zip(map(unprotect, columns), row, strict=True))
                    yield checked_source(table.place(number), {"id": id, "attributes": attributes})
            self.rows = sheet.ledger.close(sheet.findings)
            slips.warn()
            if not self.rows.read:
                raise InvalidInput("the table has no source below its header")

    def _value(self, quantity: Callable[[Cell], float] | None, cell: Cell) -> float | str | bool | None:
        """Without `quantity`, the column holds text."""
        if cell in (UNKNOWN if self._options.no_value is None else self._options.no_value):
            return None
        if quantity and (number := _number(cell)) != "":
            return quantity(number)
        return _TRUTH[str(cell).lower()] if quantity and str(cell).lower() in _TRUTH else read_id(cell)


def _each(part: Part, column: str, read: Callable[[Cell], Any]) -> list[Any]:
    found, codes = part.distinct(column, read)
    return [found[code] for code in codes.tolist()]


def _observe_if_number(sheet: _Sheet, column: str, cell: Cell) -> None:
    if (number := _number(cell)) != "":
        sheet.observe(number, column)


def _named(asked: Sequence[str], names: list[str]) -> list[str]:
    if missing := [name for name in asked if not named(names, name)]:
        raise InvalidInput(f"no column is named {quote(missing[0])}; the table has {quote_some(names, 30)}")
    return [named(names, name)[0] for name in asked]


def _number(cell: Cell) -> Cell:
    """The cell without a percent sign, if it is a number; else nothing."""
    return bare if is_quantity(bare := without_percent(cell)) else ""


def _id(cell: Cell) -> str:
    try:
        return checked_id(read_id(cell))
    except ValueError as error:
        raise InvalidInput(str(error)) from None


def _find_header(rows: Sequence[Row], options: TableOptions) -> Found:
    """The first row that names the columns; else none, if the first row has a price; else the most like one."""
    if options.header_row is not None:
        return row_as_header(rows, options.header_row)
    filled = [(number, [cell.strip() for cell in cells if cell]) for number, cells in rows]
    roles = ("source", "cost") if isinstance(options, CostOptions) else ("source",)
    best: Found = ((0, 0), (0, []))
    for row, (_, names) in zip(rows, filled, strict=True):
        found = {
            tuple(found) for role in roles if (found := _candidates(names, role, getattr(options, f"{role}_column")))
        }
        if len(found) == len(roles) and len(names) > 1:
            return (4, -row[0]), row
        words = len(names) > 1 and all(not is_quantity(name) for name in names)
        score = (3 if words and any(map(_is_a_name, names)) else len(found) if len(names) > 1 else 0, len(names))
        best = max(best, (score, row), key=lambda scored: scored[0])
    # A first source may have no price yet.
    top, first = next(
        ((number, names) for number, names in filled if names[1:] or re.search("[;\t|]", "".join(names))), (0, [])
    )
    unpriced = any(cell.lower() in _NO_PRICE for cell in first[1:])
    named_there = not unpriced and (best[0][0] == 3 or (best[0][0] and best[1][0] == top))
    if "cost" in roles and not named_there and (unpriced or any(is_quantity(cell) for cell in first[1:])):
        # In `a;1,5` the comma also leaves a number on its right.
        return (2, -len(re.findall("[;\t|]", first[0]))), row_as_header(rows, 0)[1]
    return best


def _candidates(names: Sequence[str], role: str, asked: str | None) -> list[str]:
    if asked:
        return named(names, asked)
    cores = {
        name: words[0] for name in names if (words := words_of(name)) and all(map(_BESIDE_A_NAME.fullmatch, words[1:]))
    }
    ranks = ([name for name in names if cores.get(name) in usual] for usual in _USUAL[role])
    return next(filter(None, ranks), [])


def _is_a_name(cell: str) -> bool:
    known = {word for role in _USUAL for words in (*_USUAL[role], _RIVALS[role]) for word in words}
    return next(iter(words_of(cell)), "") in known
