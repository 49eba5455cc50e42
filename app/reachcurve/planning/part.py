"""What planning needs of each kind of part in a snapshot. A state stands for a set of sources."""

from __future__ import annotations

from typing import Protocol, Self, TypeVar

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, IndexArray

State = TypeVar("State")


class Envelope(Protocol):
    """A family of linear functions that all lie above the part: f(S) <= base + sum over s in S of worth[s]."""

    def cut(self) -> tuple[float, FloatArray]:
        """The base and worth of the current member."""

    def lower_at(self, rows: IndexArray, shares: FloatArray, step: float) -> None:
        """Move to a member that is lower at the plan which holds those shares of those rows."""


class Part(Protocol[State]):
    @property
    def work(self) -> int:
        """The cost of one pass, in numbers read."""

    @property
    def nbytes(self) -> int: ...

    def take(self, rows: IndexArray) -> Self:
        """Those rows. States of the whole hold for the result too."""

    def compact(self) -> Self:
        """The same function with smaller states, which do not hold for the original."""

    def beyond(self, state: State) -> Self:
        """The same gains for that set and any larger one, without what cannot add to them."""

    def of_all(self) -> tuple[State, float]:
        """The state and value of the set of all rows."""

    def add(self, state: State, row: int) -> float:
        """Change the state, and give the gain."""

    def gains(self, state: State) -> FloatArray:
        """What each row would add."""

    def losses(self) -> FloatArray:
        """What the set of all rows would lose without each."""

    def subset_gains(self, state: State) -> FloatArray:
        """What each of the 2^n subsets would add. Bit r of the index stands for row r."""

    def envelope(self, state: State) -> Envelope:
        """Starting from a member that is low near that state."""


class Layout:
    """Where the entries of a sparse matrix lie. SciPy's own row selection takes longer than a whole greedy step.

    The entries of row r are at starts[r]:starts[r + 1] of `columns`, and of any array of values beside it.
    """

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


def subset_sums(values: FloatArray) -> FloatArray:
    sums = np.zeros(1)
    for value in values:
        sums = np.concatenate([sums, sums + value])
    return sums
