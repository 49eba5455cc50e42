"""Answers as text for people, and what all of them share."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from reachcurve import figures
from reachcurve.cli.terminal import table
from reachcurve.formats.sheet import Column, Row
from reachcurve.schemas.queries import FromModel


def show_rows(columns: Sequence[Column], rows: Sequence[Row], bars: Sequence[str] = ()) -> None:
    """The columns that have a title, and then a bar for each row."""
    titled = sorted((column for column in columns if column.title is not None), key=attrgetter("place"))
    groups = [list(same) for _, same in groupby(titled, attrgetter("title"))]
    cells = [[" to ".join(filter(None, ends)) for ends in _ends(same, rows)] for same in groups]
    header, left = [same[0].title or "" for same in groups], [at for at, same in enumerate(groups) if same[0].is_text]
    if bars:
        header, cells, left = [*header, ""], [*cells, list(bars)], [*left, len(header)]
    table(header, zip(*cells, strict=True), left=left)


def _ends(columns: Sequence[Column], rows: Sequence[Row]) -> list[tuple[str, ...]]:
    return list(zip(*(_texts(column, [row.get(column.name) for row in rows]) for column in columns), strict=True))


def _texts(column: Column, cells: list[Any]) -> list[str]:
    return figures.parts(cells) if column.adds_up else ["" if cell is None else column.write(cell) for cell in cells]


def of_version(answer: FromModel) -> str:
    """An answer made with no server has no version."""
    return f" (model version {answer.model_version})" if answer.model_version else ""
