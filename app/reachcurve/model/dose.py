"""Each source's return on its amount.

    dose = (1 + c) x^g / (1 + c x^g),    x = amount / usual,    0 < g <= 1,    c >= 0

The dose multiplies the source's hazards. It is concave and 1 at the usual amount. With c = 0 it is a power law, and
with g = 1 a Michaelis-Menten curve.
"""

from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray


def dose(relative: FloatArray, exponent: FloatArray, saturation: FloatArray) -> FloatArray:
    power = relative**exponent
    return np.asarray((1 + saturation) * power / (1 + saturation * power))


@dataclass(frozen=True, eq=False)
class DoseResponse:
    """Arrays have an entry for each source and one for a typical source. Amounts are NaN where none was recorded."""

    usual: FloatArray  # the median amount
    least: FloatArray  # of the amounts tried, above 0
    most: FloatArray
    exponent: FloatArray  # g
    saturation: FloatArray  # c

    @classmethod
    def unknown(cls, n_rows: int) -> "DoseResponse":
        unknown = np.full(n_rows, np.nan)
        return cls(unknown, unknown, unknown, np.ones(n_rows), np.zeros(n_rows))

    @classmethod
    def tried(cls, rows: IndexArray, amounts: FloatArray, n_rows: int) -> "DoseResponse":
        """The median, the least and the largest of each row's amounts, with no return learned yet."""
        order = np.lexsort((amounts, rows))
        found, firsts, counts = np.unique(rows[order], return_index=True, return_counts=True)
        tried, ordered = np.full((3, n_rows), np.nan), amounts[order]
        medians = (ordered[firsts + (counts - 1) // 2] + ordered[firsts + counts // 2]) / 2
        tried[:, found] = medians, ordered[firsts], ordered[firsts + counts - 1]
        return cls(tried[0], tried[1], tried[2], np.ones(n_rows), np.zeros(n_rows))

    def dose(self, rows: IndexArray, amounts: FloatArray) -> FloatArray:
        return dose(amounts / self.usual[rows], self.exponent[rows], self.saturation[rows])

    def slope(self, rows: IndexArray, amounts: FloatArray) -> FloatArray:
        """The dose's derivative by the amount. At 0 it is infinite, unless g = 1."""
        g, c, x = self.exponent[rows], self.saturation[rows], amounts / self.usual[rows]
        with np.errstate(divide="ignore"):
            return np.asarray((1 + c) * g * x ** (g - 1) / (1 + c * x**g) ** 2 / self.usual[rows])

    def curvature(self, rows: IndexArray, amounts: FloatArray) -> FloatArray:
        """The dose's second derivative, for amounts above 0."""
        g, scaled = self.exponent[rows], self.saturation[rows] * (amounts / self.usual[rows]) ** self.exponent[rows]
        return np.asarray(self.slope(rows, amounts) * (g - 1 - 2 * g * scaled / (1 + scaled)) / amounts)
