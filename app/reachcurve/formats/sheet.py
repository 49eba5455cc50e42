"""An answer as a table. Its columns are declared once, and serve CSV, data frames and the terminal."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reachcurve import figures
from reachcurve.formats.id_cells import LONGEST_REPEATED, write_ids
from reachcurve.notices import Notice

Row = Mapping[str, Any]
Cells = Sequence[str | float | None]
Rows = tuple[Sequence[str], Iterable[Cells]]  # with their header


@dataclass(frozen=True)
class Column:
    """`name` is its key in a row, and its header in CSV. All else is for a terminal, which shows it if it has a title.

    Neighbours with one title are shown as a range, in one column.
    """

    name: str
    title: str | None = None
    write: Callable[[Any], str] = figures.about
    is_text: bool = False
    adds_up: bool = False  # rounded so that it still does
    place: int = 0  # moves it to the left or the right


class Part(NamedTuple):
    """Rows, the cells that they have in `common`, and the warnings about them. Ids are a list."""

    rows: Sequence[Row]
    common: Row
    warnings: Sequence[Notice]


@dataclass(frozen=True)
class Sheet:
    columns: Sequence[Column]
    parts: Iterable[Part]
    totals: Row = field(default_factory=dict)  # further columns of a file, the same in every row

    def flat(self) -> Rows:
        """The last column holds each part's warnings, in its first row."""
        return (*(column.name for column in self.columns), *self.totals, "warnings"), self._cells()

    def _cells(self) -> Iterator[Cells]:
        names = [column.name for column in self.columns]
        for part in self.parts:
            common = {name: _written(cell) for name, cell in part.common.items()}
            warnings: str | None = " ".join(f"[{warning.code}] {warning.message}" for warning in part.warnings)
            for row in part.rows or [{}]:  # the warnings say why there are none, and need a row
                cells = (common[name] if name in common else _written(row.get(name)) for name in names)
                yield *cells, *self.totals.values(), warnings
                warnings = None
                if len(common.get("sources", "")) > LONGEST_REPEATED:
                    common["sources"] = ""


def untitled(names: str) -> list[Column]:
    return [Column(name) for name in names.split()]


def interval(title: str = "90% interval") -> list[Column]:
    return [Column("lower", title), Column("upper", title)]


def ids(name: str, title: str | None = None, most: int = 8, place: int = 0) -> Column:
    return Column(name, title, lambda listed: figures.some(listed[:most], len(listed), " | "), True, place=place)


def prefixed(prefix: str, holder: object, names: str) -> dict[str, Any]:
    return {f"{prefix}_{name}": getattr(holder, name) for name in names.split()}


def _written(cell: Any) -> Any:
    return write_ids(cell) if isinstance(cell, list | tuple) else cell
