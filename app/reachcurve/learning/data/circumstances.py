"""What was true of each cascade beside its sources: its context, its region and its size."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from scipy import sparse

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.batch import CascadeBatch
from reachcurve.context import Variety
from reachcurve.model.context import Context, ContextColumns
from reachcurve.model.factors import REGION

_AT_ONCE = 2_000  # contexts
_MOST_COLUMNS = 1_000  # of the context, as their covariance is dense. Rarer categories count as never seen


@dataclass(frozen=True)
class Circumstances:
    region_ids: tuple[str | None, ...]  # sorted; None is first, if some cascade has no region
    contexts: tuple[Context | None, ...]  # the distinct ones
    columns: ContextColumns
    region_columns: ContextColumns  # the same for the regions
    encoded: sparse.csr_array  # (n_distinct, n_columns): `ContextColumns.plain` of the contexts, with 0 for NaN
    regions: IndexArray  # (n_cascades,), like the next two: its place in `region_ids`
    context_of: IndexArray
    people: FloatArray  # its `size`; NaN where there is none

    def matrix(self) -> sparse.csr_array:
        """A row for each cascade: the `plain` columns of the context and then of the regions."""
        n_ids = len(self.region_ids)
        regions = sparse.eye_array(n_ids, format="csr")[:, n_ids - len(self.region_columns.names) :]
        return sparse.hstack([self.encoded[self.context_of], regions[self.regions]], "csr")

    @property
    def is_category(self) -> BoolArray:
        """For each column of `matrix`."""
        return np.append(self.columns.is_category, self.region_columns.is_category)

    @property
    def blocks(self) -> IndexArray:
        """For each column of `matrix`, a number that the categories of one name share."""
        names = np.unique(self.columns.names, return_inverse=True)[1]
        return np.append(2 * names + self.columns.is_category, np.full(len(self.region_columns.names), 2 * len(names)))

    def sort_keys(self) -> list[FloatArray | IndexArray]:
        return [each for each in (self.context_of, self.regions, self.people) if each.strides != (0,)]

    def take(self, chosen: BoolArray | IndexArray) -> Circumstances:
        """The ids and the columns stay."""
        n, taken = int(chosen.sum()) if chosen.dtype == bool else len(chosen), dict[str, Any]()
        for name in ("regions", "context_of", "people"):
            column = getattr(self, name)
            taken[name] = np.broadcast_to(column[:1], n) if column.strides == (0,) else column[chosen]
        return replace(self, **taken)


@dataclass
class CircumstanceReader:
    """Gathers them from batches. A field that no cascade has takes no memory."""

    lengths: list[int] = field(default_factory=list)
    given: dict[tuple[str, int], np.ndarray] = field(default_factory=dict)  # by name and batch

    def add(self, batch: CascadeBatch) -> None:
        for name in ("region", "context", "size"):
            if batch.has(name).any():
                self.given[name, len(self.lengths)] = batch[name]
        self.lengths.append(len(batch))

    def finished(self) -> Circumstances:
        (region_ids, regions), (contexts, context_of) = self._distinct("region"), self._distinct("context")
        Variety().add(contexts, region_ids)
        people = self._column("size", np.nan)
        columns = ContextColumns.of([contexts[each] for each in context_of.tolist()] if any(contexts) else [])
        columns = _commonest(columns)
        of_regions = ContextColumns.of([{REGION: id} for id in region_ids])
        parts = (columns.plain(contexts[first : first + _AT_ONCE]) for first in range(0, len(contexts), _AT_ONCE))
        encoded = sparse.vstack([sparse.csr_array(np.nan_to_num(part)) for part in parts], "csr")
        return Circumstances(region_ids, contexts, columns, of_regions, encoded, regions, context_of, people)

    def _column(self, name: str, missing: float | None) -> np.ndarray:
        if not any(name == given for given, _ in self.given):
            return np.broadcast_to(np.array(missing), sum(self.lengths))
        return np.concatenate([self.given.get((name, i), np.full(n, missing)) for i, n in enumerate(self.lengths)])

    def _distinct(self, name: str) -> tuple[tuple[Any, ...], IndexArray]:
        """The values in order, and the place of each cascade's."""
        if (values := self._column(name, None)).strides == (0,):
            return (None,), np.broadcast_to(np.int64(0), len(values))
        spell: Callable[[Any], str] = json.JSONEncoder(sort_keys=True).encode if name == "context" else " {}".format
        keys = ["" if each is None else spell(each) for each in values]
        _, firsts, places = np.unique(np.array(keys, dtype=object), return_index=True, return_inverse=True)
        return tuple(values[firsts]), places


def _commonest(columns: ContextColumns) -> ContextColumns:
    kept = np.sort(np.lexsort((-columns.centres, columns.is_category))[:_MOST_COLUMNS])
    return ContextColumns(*(getattr(columns, each.name)[kept] for each in fields(columns)))
