"""What the training cascades show of each source."""

import numpy as np

from reachcurve.arrays import BoolArray
from reachcurve.learning.data.table import CascadeTable
from reachcurve.model.history import History


def source_history(table: CascadeTable, uses_ids: bool) -> History:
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
    return History(
        (by_source @ np.bincount(table.set_of)).astype(np.int64),
        np.maximum.reduceat(longest[by_source.indices], by_source.indptr[:-1]),
        in_any(sizes > 0),
        in_any(mixed[table.set_of] | (table.named & uses_ids)),
        company,
    )
