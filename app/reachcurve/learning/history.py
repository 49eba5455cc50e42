"""What the training cascades show of each source, for the warnings and the intervals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reachcurve.learning.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.learning.cascades import CascadeTable


@dataclass(frozen=True, eq=False)
class History:
    cascades: IndexArray
    watched_until: FloatArray  # its longest window, at most the horizon
    answered: BoolArray  # whether any of its cascades had an event
    linked: BoolArray  # whether anything shows whom it overlaps: who responded, or a set that can be compared
    company: IndexArray  # sources with the same number only ever ran together

    @classmethod
    def of(cls, table: CascadeTable, uses_ids: bool) -> History:
        by_source, lengths = table.members.T.tocsr(), np.diff(table.members.indptr)
        longest = np.zeros(table.n_sets)
        np.maximum.at(longest, table.set_of, table.windows)
        sizes = table.sizes()

        def in_any(flags: BoolArray) -> BoolArray:
            return np.asarray(by_source @ np.bincount(table.set_of, flags, minlength=table.n_sets) > 0)

        marks = np.random.default_rng(0).integers(2**63, size=table.n_sets, dtype=np.uint64)
        _, company = np.unique(np.add.reduceat(marks[by_source.indices], by_source.indptr[:-1]), return_inverse=True)
        companies = np.add.reduceat(1 / np.bincount(company)[company][table.members.indices], table.members.indptr[:-1])
        mixed = (companies > 1.5) & (lengths > 1)
        return cls(
            (by_source @ np.bincount(table.set_of)).astype(np.int64),
            np.maximum.reduceat(longest[by_source.indices], by_source.indptr[:-1]),
            in_any(sizes > 0),
            in_any(mixed[table.set_of] | (table.named & uses_ids)),
            company,
        )
