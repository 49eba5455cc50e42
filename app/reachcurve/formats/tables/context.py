"""What a cascade's rows say of it as a whole: its region, its size and its context."""

from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic_core import from_json

from reachcurve.errors import InvalidInput
from reachcurve.formats.id_cells import read_id
from reachcurve.formats.spellings import UNKNOWN, Cell, is_quantity, read_quantity, without_percent
from reachcurve.formats.tables.cells import read_ids_of
from reachcurve.formats.tables.contents import Contents
from reachcurve.formats.tables.drafts import Draft, check_single
from reachcurve.formats.tables.rows import exported_columns
from reachcurve.formats.tables.vocabulary import FLAGS

_VALUE = pl.col("value")


def circumstances(draft: Draft, contents: Contents) -> dict[str, NDArray[Any]]:
    """By the field of a cascade, a value for each."""
    layout, found = draft.layout, dict[str, NDArray[Any]]()
    for name, own_column in exported_columns(draft.part.table).items():
        values, codes = draft.part.distinct(own_column, _object)
        first = draft.first((draft.part.cells(own_column) != "").to_numpy())
        found[name] = np.fromiter((values[codes[at]] if at >= 0 else None for at in first.tolist()), object)
    if column := layout.region_column:
        found["region"] = _region(draft, column).to_numpy()
    if column := layout.size_column:
        sizes = _numbers(draft, column)
        found["size"] = _typical(draft, sizes.set(sizes.eq_missing(0), None)).to_numpy()
    if names := layout.context_columns:
        rows = zip(*(_context(draft, name, contents).to_list() for name in names), strict=True)
        exported = found.get("context", np.full(len(draft.ids), None))
        own = ((known or {}) | dict(zip(names, row, strict=True)) for known, row in zip(exported, rows, strict=True))
        found["context"] = np.fromiter(own, object)
    return found


def _context(draft: Draft, column: str, contents: Contents) -> pl.Series:
    part, empty = draft.part, (draft.layout.empty_context or {}).get(column)
    if contents.holds_numbers(column):
        values = _numbers(draft, column)
    elif contents.holds_truths(column):
        values = part.read(column, lambda cell: FLAGS.get(str(cell).lower()), pl.Boolean)
    else:
        values = part.read(column, lambda cell: None if cell in UNKNOWN else read_id(cell), pl.String)
    if empty is None:
        return _typical(draft, values)
    if not values.count():  # the column's kind is not known from this file
        return pl.Series([empty] * len(draft.ids))
    if isinstance(empty, float) and values.dtype == pl.Float64 and draft.layout.cuts():
        values = values.set(part.frame[part.key(column)].eq_missing(""), empty)
    return pl.Series([empty if value is None else value for value in _typical(draft, values)], dtype=pl.Object)


def _numbers(draft: Draft, column: str) -> pl.Series:
    def read(cell: Cell) -> float | None:
        return read_quantity(bare, draft.layout.decimal) if is_quantity(bare := without_percent(cell)) else None

    numbers = draft.part.read(column, read, pl.Float64)
    unread = numbers.is_null() & ~draft.part.cells(column).is_in(["", *UNKNOWN])
    draft.warn("not_a_number", unread.arg_true().to_frame("at"), column, "it was taken as not known.")
    return numbers


def _typical(draft: Draft, values: pl.Series) -> pl.Series:
    """Of each cascade: the mean of its numbers, whether any row is true, or its commonest text."""
    known = _VALUE.drop_nulls()
    if values.dtype == pl.Float64:
        typical = pl.when(known.min() < known.max()).then(known.sort().mean().round_sig_figs(12)).otherwise(known.max())
    else:
        typical = known.max() if values.dtype == pl.Boolean else known.mode().min()
    rows = pl.DataFrame({"cascade": draft.cascade, "value": values})
    return rows.group_by("cascade").agg(value=typical).sort("cascade")["value"]


def _region(draft: Draft, column: str) -> pl.Series:
    regions = read_ids_of(draft.part, column)
    first = regions[np.maximum(draft.first(regions.is_not_null().to_numpy()), 0)]
    check_single(draft, regions.ne(first[draft.cascade]).fill_null(False).to_numpy(), column, "region")
    return _typical(draft, regions)


def _object(cell: Cell) -> Any:
    with suppress(ValueError):
        if isinstance(value := from_json(str(cell)), dict):
            return value
    raise InvalidInput("that is not a JSON object")
