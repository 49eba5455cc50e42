"""Where the entries of a sparse matrix lie. SciPy's own row selection takes longer than a whole greedy step."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, IndexArray


class Layout:
    """The entries of row r are at starts[r]:starts[r + 1] of `columns`, and of any array of values beside it."""

    def __init__(self, starts: IndexArray, columns: IndexArray) -> None:
        self.starts, self.columns = starts, columns
        self.lengths = starts[1:] - starts[:-1]
        self._filled = self.lengths.nonzero()[0]
        self._firsts = starts[self._filled]

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Layout:
        return cls(np.asarray(matrix.indptr, dtype=np.int64), np.asarray(matrix.indices, dtype=np.int64))

    def take(self, rows: IndexArray) -> tuple[Layout, IndexArray]:
        """Those rows, and where their entries were."""
        lengths = self.lengths[rows]
        starts = np.zeros(len(rows) + 1, dtype=np.int64)
        lengths.cumsum(out=starts[1:])
        entries = (self.starts[rows] - starts[:-1]).repeat(lengths)
        entries += np.arange(len(entries))
        return Layout(starts, self.columns.take(entries)), entries

    def compact(self) -> tuple[Layout, IndexArray]:
        """The same without empty columns, and which columns remain."""
        used, columns = np.unique(self.columns, return_inverse=True)
        return Layout(self.starts, columns), used

    def span(self, row: int) -> slice:
        return slice(self.starts[row], self.starts[row + 1])

    def rows(self) -> IndexArray:
        """The row of each entry."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def row_sums(self, values: FloatArray) -> FloatArray:
        if len(self._filled) == len(self.lengths):
            return np.add.reduceat(values, self._firsts)
        sums = np.zeros(len(self.lengths))
        sums[self._filled] = np.add.reduceat(values, self._firsts)
        return sums

    def column_maxima(self, values: FloatArray, n_columns: int) -> FloatArray:
        maxima = np.zeros(n_columns)
        np.maximum.at(maxima, self.columns, values)
        return maxima
