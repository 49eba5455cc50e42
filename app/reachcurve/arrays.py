"""Array types, and the one indexing idiom that several modules need."""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IndexArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]


def concatenated_ranges(starts: IndexArray, lengths: IndexArray) -> IndexArray:
    """arange(start, start + length) for every pair, end to end."""
    shifts = starts - (np.cumsum(lengths) - lengths)
    return np.asarray(np.repeat(shifts, lengths) + np.arange(lengths.sum()))


def sum_by(index: IndexArray, values: FloatArray | None, length: int) -> FloatArray:
    """The sum of `values`, or of ones, for each index below `length`."""
    return np.asarray(np.bincount(index, values, minlength=length), dtype=np.float64)
