"""Finding the header of a table, and which column has which role."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from reachcurve.errors import InvalidInput
from reachcurve.formats.reading import Ambiguous
from reachcurve.formats.spellings import Cell
from reachcurve.formats.times import UNIT_WORDS
from reachcurve.notices import quote, quote_some
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.files import ReadOptions

Row = tuple[int, Sequence[Cell]]  # its number in the file, and its cells
Found = tuple[tuple[int, int], Row]  # the row most like a header, after its score
FindHeader = Callable[[Sequence[Row]], Found]


class Grid(NamedTuple):
    """A table's cells, from text or from a sheet."""

    header: Row
    below: Iterator[Row]
    separator: str | None = None
    sheet: str | None = None
    sheets: Sequence[str] = ()

    @property
    def row_word(self) -> str:
        return "line" if self.sheet is None else "row"


_OFFSET_NAMES = "offset, delay, elapsed, elapsed time, lag, time offset, relative time, since start, time since start"
# For each role, names in falling order of trust. They are compared without case, punctuation, `id`, `name` or a unit.
_USUAL = {
    "cascade": ["cascade", "campaign, post, message, tweet, story, item, topic, meme, thread, diffusion", "id"],
    "source": ["source, sources", "seed, seeds, channel, channels, influencer, influencers"],
    "node": ["node", "user, person, actor, adopter, account, customer, member, site"],
    "time": [
        "time",
        "t, timestamp, time stamp, ts, date, datetime, date time, event time, event date, response time, "
        f"response date, created at, occurred at, adoption time, adoption date, {_OFFSET_NAMES}",
        "",  # a unit alone, such as `hours`
    ],
    "start": ["start", "start time, start date, started, started at, launch, launch date, launch time, sent at"],
    "window": ["window", "observation window, watched for, observed for"],
    "reached": ["reached", "responder, respondent, recipient"],
    "time_unit": ["time unit"],
}
_TRUST = {
    role: {name: rank for rank, names in enumerate(ranks) for name in names.split(", ")}
    for role, ranks in _USUAL.items()
}
_UNITS = dict(UNIT_WORDS)
_UNITS["month"] = _UNITS["months"] = ("years", 1 / Decimal(12))
del _UNITS["m"], _UNITS["y"]  # too easily something else
_MOST_SHOWN = 30
_LONGEST_NAME = 300


@dataclass(frozen=True)
class Header:
    row: int
    names: list[str]
    index: dict[str, int]  # of each role that has a column

    def name(self, role: str) -> str:
        return self.names[self.index[role]]

    def unit(self, role: str) -> tuple[TimeUnit, Decimal] | None:
        """The unit that a name such as `delay (min)` or `adopt_year` states, and how many of it a number counts."""
        return _UNITS.get(_split_unit(self.name(role))[0]) if role in self.index else None

    def names_offsets(self) -> bool:
        return "time_unit" in self.index or _core(self.name("time"), "time") in _OFFSET_NAMES.split(", ")

    def unused(self, role: str | None = None) -> list[str]:
        """The columns without a role; with `role`, those that have one of its usual names."""
        names = [name for at, name in enumerate(self.names) if name and at not in self.index.values()]
        return [name for name in names if role is None or _core(name, role) in _TRUST[role]]


def likeness(cells: Sequence[Cell], options: ReadOptions) -> int:
    """How many of the three columns that every table needs are named in this row."""
    names = _names(cells)
    found = {role for role in ("cascade", "source", "node", "time") if _candidates(names, role, options)}
    return len({"source" if role == "node" else role for role in found})


def best_row(rows: Sequence[Row], options: ReadOptions) -> Found:
    """The row most like a header, after its score. It is the first with all three names, or else the widest."""
    best: Found = ((0, 0), (0, []))
    for row in rows:
        width = sum(cell != "" for cell in row[1])
        score = (likeness(row[1], options) if width >= 3 else 0, width)
        if score[0] == 3:
            return (3, -row[0]), row
        # A single usual name, such as `post` or `user`, is as likely to be a value.
        best = max(best, ((score[0] if score[0] > 1 else 0, width), row), key=lambda scored: scored[0])
    return best


def read_header(row: Row, options: ReadOptions) -> Header:
    number, names = row[0], _names(row[1])
    if not any(names):
        raise InvalidInput("the table is empty; it needs a header such as cascade,source,time and a row for each event")
    who = _shape(names, options)
    optional = ("start", "window", "reached", "time_unit") if who == "source" else ("window", "time_unit")
    roles = ("cascade", who, "time", *optional)
    index: dict[str, int] = {}
    for role in sorted(roles, key=lambda role: not _asked(role, options)):  # a named column is no other role's
        found = [at for at in _candidates(names, role, options, taken=list(index.values())) if at not in index.values()]
        if len(found) == 1:
            index[role] = found[0]
        elif found or role not in optional or _asked(role, options):
            raise _unsettled(role, number, names, [names[at] for at in found], options)
    return Header(number, names, {role: index[role] for role in roles if role in index})


def _shape(names: list[str], options: ReadOptions) -> str:
    of_sources = [name for name in ("source", "start", "reached") if _asked(name, options)]
    if options.node_column:
        if of_sources:
            raise InvalidInput(
                f"node_column does not go with {of_sources[0]}_column: in a table of nodes the earliest rows are "
                "the sources and the start, and the others are who was reached"
            )
        return "node"
    sources, nodes = ([names[at] for at in _candidates(names, role, options)] for role in ("source", "node"))
    if of_sources or not nodes:
        return "source"
    if not sources:
        return "node"
    if (by_source := _rank(sources[0], "source") == 0) != (_rank(nodes[0], "node") == 0):
        return "source" if by_source else "node"
    raise Ambiguous(
        f"the table has both {quote(sources[0])} and {quote(nodes[0])}. Pass source_column={sources[0]} if that "
        f"names what was activated (with reached_column={nodes[0]} if that is who responded), "
        f"or node_column={nodes[0]} if the earliest of those are the sources",
        "source_column",
        sources,
        [name for name in names if name],
    )


def _unsettled(role: str, row: int, names: list[str], found: list[str], options: ReadOptions) -> InvalidInput:
    names = [name for name in names if name]
    parameter, asked = f"{role}_column", _asked(role, options)
    if len(set(found)) < len(found) or role == "time_unit":
        return InvalidInput(f"row {row} has more than one column named {quote(found[0])}; rename or remove one")
    if found:
        message = f"the {role} could be in the columns {quote_some(found)}; name one with {parameter}"
        return Ambiguous(message, parameter, found, names)
    cause = f"there is no {role} column; name it with {parameter}"
    if asked:
        cause = f"{parameter} is {quote(asked)}, but no column has that name, or it has another role"
    elif role == "source":
        cause += ", or with node_column if each row is someone who acted and the earliest are the sources"
    return Ambiguous(
        f"{cause}. Row {row} was taken for the header, and has {quote_some(names, _MOST_SHOWN)}",
        parameter,
        names,
        names,
    )


def _candidates(names: list[str], role: str, options: ReadOptions, taken: Sequence[int] = ()) -> list[int]:
    asked = _asked(role, options)
    if asked is not None:
        exact = [at for at, name in enumerate(names) if name and name == asked]
        return exact or [at for at, name in enumerate(names) if words_of(name) and words_of(name) == words_of(asked)]
    ranks = {at: rank for at, name in enumerate(names) if at not in taken and (rank := _rank(name, role)) is not None}
    best = min(ranks.values(), default=None)
    exact = [at for at in ranks if words_of(names[at]) == [role]]  # `source` beside `source_name`
    return exact or [at for at, rank in ranks.items() if rank == best]


def _rank(name: str, role: str) -> int | None:
    return _TRUST[role].get(_core(name, role)) if words_of(name) else None


def _asked(role: str, options: ReadOptions) -> str | None:
    asked: str | None = getattr(options, f"{role}_column", None)
    return asked


def _names(cells: Sequence[Cell]) -> list[str]:
    return [str(cell)[:_LONGEST_NAME] for cell in cells]


def _core(name: str, role: str) -> str:
    words = words_of(name)
    if role in ("time", "start", "window"):
        return " ".join(word for word in _split_unit(name)[1] if word not in ("in", "utc"))
    return " ".join(words[:-1] if len(words) > 1 and words[-1] in ("id", "ids", "name") else words)


def _split_unit(name: str) -> tuple[str, list[str]]:
    """The unit in `delay (min)` or `hours since start`, and the other words. `min time` and `time of day` have none."""
    words = words_of(name)
    if words and words[-1] in _UNITS and words[-2:-1] != ["of"]:
        return words[-1], words[:-1]
    if len(words) > 1 and words[0] in _UNITS and words[1] in ("since", "after", "from", "to", "elapsed", "watched"):
        return words[0], words[1:]
    return "", words


@lru_cache(maxsize=1024)
def words_of(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+", spaced.casefold())
