"""A table of sources and their prices, as it is saved or pasted."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from decimal import Decimal
from functools import partial
from itertools import chain
from typing import BinaryIO

from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.formats.columns import Found, Grid, Row, words_of
from reachcurve.formats.delimited import open_delimited
from reachcurve.formats.id_cells import NOT_CALCULATED, TOTAL, read_id
from reachcurve.formats.near_misses import NearMisses
from reachcurve.formats.reading import Ambiguous
from reachcurve.formats.records import Findings
from reachcurve.formats.spellings import Cell, Spellings, is_number
from reachcurve.formats.workbook import open_workbook
from reachcurve.limits import MAX_SOURCES
from reachcurve.notices import quote, quote_some
from reachcurve.planning.limits import MAX_AMOUNT, MIN_COST
from reachcurve.schemas.fields import checked_id
from reachcurve.schemas.files import CostOptions, CostTable, ReadOptions

# For each role, names in falling order of trust.
_USUAL = {
    "source": [
        {"source", "sources"},
        {"seed", "channel", "influencer", "node", "user", "account", "site", "id", "name"},
    ],
    "cost": [{"cost", "costs", "price", "prices"}, {"fee", "fees", "rate", "amount"}],
}
_CURRENCIES = "usd|eur|gbp|chf|jpy|cny|inr|cad|aud|nzd|sek|nok|dkk|pln|czk|brl|mxn|kr|zł"
_BESIDE_A_NAME = re.compile(rf"id|name|in|{_CURRENCIES}")
_CURRENCY = rf"(?:[a-z]{{0,2}}\$|[£¥\u20a0-\u20c0]|{_CURRENCIES})"
_PRICE = re.compile(rf"(?i)({_CURRENCY})? *(.*?) *({_CURRENCY})?")
_LONGEST_PRICE = 100
_EXAMPLE = "a header such as source,cost and a row for each source"


def read_cost_table(body: BinaryIO, options: CostOptions) -> CostTable:
    findings = Findings()
    with _open(body, options, findings) as grid:
        rows = list(_priced_rows(grid, options, findings))
        # A price seldom has three decimals, so 1.200 is taken for 1.2 only where commas separate the cells.
        prices = _Prices(Spellings(ReadOptions(decimal=options.decimal), point_is_usual=grid.separator == ","))
    for place, source, cell in rows:
        with _about(f"{place}, the cost of {quote(source)}", cell):
            prices.observe(cell)
    costs: dict[str, float] = {}
    for place, source, cell in rows:
        with _about(f"{place}, the cost of {quote(source)}", cell):
            if costs.setdefault(source, price := prices.read(cell)) != price:
                raise InvalidInput(f"an earlier row has {costs[source]:.15g}; give each source one cost")
    if not costs:
        raise InvalidInput(f"the table holds no cost; it needs {_EXAMPLE}")
    slips = NearMisses("source", findings)
    slips.add(list(costs))
    slips.warn()
    return CostTable(costs=costs, warnings=findings.notices())


def _open(body: BinaryIO, options: CostOptions, findings: Findings) -> AbstractContextManager[Grid]:
    stray = "encoding" if options.format == "xlsx" else "sheet"
    if getattr(options, stray) is not None:
        raise InvalidInput(f"{stray} does not apply to the format {options.format}; leave it out")
    find = partial(_find_header, options=options)
    if options.format == "xlsx":
        return open_workbook(body, options.sheet, find)
    return open_delimited(body, options.encoding, find, findings)


def _priced_rows(grid: Grid, options: CostOptions, findings: Findings) -> Iterator[tuple[str, str, Cell]]:
    header = grid.header[1]
    bare = _bare_pair(header, options)
    columns = bare or _columns(grid, options)
    names, count = [header[at] for at in columns], 0
    for number, cells in chain([grid.header] if bare else [], grid.below):
        place = f"{grid.row_word} {number}"
        id, price = (cells[at] if at < len(cells) else "" for at in columns)
        if id == price == "" or (not bare and [id, price] == names):  # joined files repeat their header
            continue
        if (count := count + 1) > MAX_SOURCES:
            raise TooLarge(f"the table has more than {MAX_SOURCES:,} rows of costs; keep only the candidates")
        if NOT_CALCULATED in (id, price):
            raise InvalidInput(f"{place} has a formula without a saved result; open the workbook and save it")
        if TOTAL.fullmatch(str(id)):
            findings.add("total_row", place, "it looks like a row of totals, and was left out.")
        elif price == "":
            findings.add("no_cost", place, f"{quote(id)} has no cost, and was left out. Write 0 if it is free.")
        elif id == "":
            raise InvalidInput(f"{place} has a cost but no source. Name it, or remove the row if it is a total")
        else:
            with _about(f"{place}, the source", id):
                source = checked_id(read_id(id))
            yield place, source, price


def _find_header(rows: Sequence[Row], options: CostOptions) -> Found:
    """The first row with both names; else a first row that needs no header; else the most like one."""
    filled = [row for row in rows if any(cell != "" for cell in row[1])]
    best: Found = ((0, 0), (0, []))
    for row in filled:
        width = sum(cell != "" for cell in row[1])
        named = {tuple(found) for role in _USUAL if (found := _candidates(row[1], role, options))}
        if len(named) == 2:
            return (3, -row[0]), row
        best = max(best, ((len(named) if width > 1 else 0, width), row), key=lambda scored: scored[0])
    if filled and (pair := _bare_pair(filled[0][1], options)):
        # In `a;1,5` the comma also leaves a number on its right.
        return (2, -len(re.findall("[;\t|]", str(filled[0][1][pair[0]])))), filled[0]
    return best


def _bare_pair(cells: Sequence[Cell], options: CostOptions) -> list[int] | None:
    """The columns of an id and its price, as in two columns that were copied without their header."""
    filled = [at for at, cell in enumerate(cells) if cell != ""]
    if len(filled) != 2 or options.source_column or options.cost_column or _candidates(cells, "source", options):
        return None
    price = cells[filled[1]]
    return filled if isinstance(price, int | float) or is_number(_split(str(price))[1]) else None


def _columns(grid: Grid, options: CostOptions) -> list[int]:
    number, cells = grid.header
    names = {at: str(cell) for at, cell in enumerate(cells) if cell != ""}
    if len(names) < 2:
        raise InvalidInput(f"the table needs two columns, between commas, semicolons or tabs: {_EXAMPLE}")
    columns: list[int] = []
    for role in ("cost", "source"):
        free = [at for at in names if at not in columns]
        found = [at for at in _candidates(cells, role, options) if at in free]
        parameter, asked = f"{role}_column", getattr(options, f"{role}_column")
        if len(found) != 1 and (asked or len(free) > 1):
            choices = [names[at] for at in found or free]
            if len(set(choices)) < len(found):
                raise InvalidInput(f"more than one column is named {quote(choices[0])}; rename or remove one")
            cause = f"no column is named {quote(asked)}" if asked else f"it is not clear which column has the {role}s"
            raise Ambiguous(
                f"{cause}; name it with {parameter}. {grid.row_word.title()} {number} was taken for the header, "
                f"and has {quote_some(list(names.values()), 30)}",
                parameter,
                choices,
                list(names.values()),
            )
        columns.insert(0, (found or free)[0])
    return columns


def _candidates(cells: Sequence[Cell], role: str, options: CostOptions) -> list[int]:
    names = [words_of(str(cell)) for cell in cells]
    if asked := getattr(options, f"{role}_column"):
        exact = [at for at, cell in enumerate(cells) if str(cell) == asked]
        return exact or [at for at, name in enumerate(names) if name and name == words_of(asked)]
    cores = [name[0] if name and all(map(_BESIDE_A_NAME.fullmatch, name[1:])) else None for name in names]
    ranks = ([at for at, core in enumerate(cores) if core in usual] for usual in _USUAL[role])
    return next(filter(None, ranks), [])


def _split(price: str) -> tuple[str, str]:
    """The currency and the number of `$1,200` or `12,50 EUR`."""
    parts = _PRICE.fullmatch(unicodedata.normalize("NFKC", price)) if len(price) <= _LONGEST_PRICE else None
    if parts is None or any(unicodedata.category(character) == "No" for character in price):
        return "", price
    currency = (parts[1] or parts[3] or "").upper()
    return currency, "0" if currency and parts[2] == "-" else parts[2]  # a spreadsheet's accounting format for 0


class _Prices:
    def __init__(self, spellings: Spellings) -> None:
        self._spellings, self._currency = spellings, ""

    def observe(self, cell: Cell) -> None:
        if isinstance(cell, int | float):
            return
        currency, number = _split(str(cell))
        if not isinstance(cell, str) or not is_number(number):
            raise InvalidInput("that is not a number. Write one such as 1200 or 12.50, or 0 if the source is free")
        self._currency = self._currency or currency
        if currency not in ("", self._currency):
            raise InvalidInput(f"earlier costs are in {self._currency}; give all in one currency, written one way")
        self._spellings.observe(number)

    def read(self, cell: Cell) -> float:
        price = self._spellings.read(_split(cell)[1] if isinstance(cell, str) else cell)
        if not isinstance(price, Decimal) or not (price == 0 or MIN_COST <= float(price) <= MAX_AMOUNT):
            raise InvalidInput(f"give 0, or a number from {MIN_COST:g} to {MAX_AMOUNT:.0e}")
        return abs(float(price))


@contextmanager
def _about(place: str, cell: Cell) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        message = f"{place} is {quote(str(cell))}: {error}"
        if isinstance(error, Ambiguous):
            raise Ambiguous(message, error.parameter, error.choices) from None
        raise InvalidInput(message) from None
