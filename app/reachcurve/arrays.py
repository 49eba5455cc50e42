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


def tidied(numbers: FloatArray) -> FloatArray:
    """Each rounded to 15 digits, exactly as writing it with so many and reading it again would."""
    with np.errstate(all="ignore"):
        places = 14 - np.floor(np.log10(np.abs(numbers)))
        scales = 10.0 ** np.arange(23)[np.nan_to_num(places).clip(0, 22).astype(np.int64)]  # all exact
        scaled = np.abs(numbers) * scales
        found = np.copysign(np.rint(scaled) / scales, numbers)
        # A product that was rounded to a half could have lain on either side of it.
        unsure = ((scaled < 1e14) & (scaled > 0)) | (scaled >= 1e15) | (scaled % 1 == 0.5)
    found[unsure] = [float(f"{number:.15g}") for number in numbers[unsure].tolist()]
    return np.asarray(found)
