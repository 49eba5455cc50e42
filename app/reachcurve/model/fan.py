"""The quantiles of what campaigns still bring, as one table from which every time and every level is read.

The table's columns depend on the campaign alone, and its quantiles rise along both axes. So no quantile falls with
time, an answer does not depend on what else was asked, and chances agree with quantiles.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.model.outcomes import SCORES, TINY, OutcomeLaw, Situation

_OF_THE_REST = np.array([1 / 1024, 1 / 128, 1 / 32, 1 / 12, 1 / 5, 0.4, 0.7, 1])  # expected until the horizon
_OF_THE_TOTAL = np.array([1 / 64, 1 / 8, 1 / 2, 4])  # and then past it


@dataclass(frozen=True, eq=False)
class Fan:
    """Answers have a row for each campaign and a column for each time."""

    law: OutcomeLaw
    means: FloatArray  # (n_campaigns * n_columns,)
    table: FloatArray  # (n_campaigns * n_columns, n_scores)
    columns: IndexArray  # the column before each time
    into: FloatArray  # and how far the time lies toward the next
    beyond: FloatArray  # 1, or the factor by which all grows past the last column

    @classmethod
    def of(cls, law: OutcomeLaw, at: Situation) -> Fan:
        """`at.ahead` has shape (n_campaigns, n_times), and its other arrays one column."""
        knots = np.hstack([at.rest * _OF_THE_REST, at.rest + np.maximum(at.total, TINY) * _OF_THE_TOTAL])
        means, table = map(_rising_from_zero, law.quantiles(replace(at, ahead=knots)))
        before = (at.ahead[:, :, None] > knots[:, None, :-1]).sum(axis=2)
        knots = np.hstack([np.zeros((len(knots), 1)), knots])
        columns = before + knots.shape[1] * np.arange(len(knots))[:, None]
        first, last = knots.take(columns), knots.take(columns + 1)
        into = (np.minimum(at.ahead, last) - first) / np.maximum(last - first, 1e-300)
        return cls(law, means.ravel(), table.reshape(-1, len(SCORES)), columns, into, np.maximum(at.ahead / last, 1))

    def mean(self) -> FloatArray:
        return self._read(self.means, self.columns, 1)

    def quantile(self, level: float) -> FloatArray:
        place = float(np.interp(ndtri(level), SCORES, np.arange(len(SCORES))))
        index = min(int(place), len(SCORES) - 2)
        low, high = self._at_score(index), self._at_score(index + 1)
        outcomes = low + (place - index) * (high - low)
        return np.floor(outcomes + 0.5) if self.law.whole else outcomes * (outcomes >= self.law.least)

    def chance(self, needed: FloatArray) -> FloatArray:
        """Of at least so much more."""
        bar = np.ceil(needed - 1e-9) - 0.5 if self.law.whole else np.maximum(needed, self.law.least)
        below, above = np.zeros_like(self.columns), np.full_like(self.columns, len(SCORES) - 1)
        for _ in range(len(SCORES).bit_length()):
            middle = (below + above) // 2
            reaches = self._at_score(middle) >= bar
            below, above = np.where(reaches, below, middle), np.where(reaches, middle, above)
        low, high = self._at_score(below), self._at_score(above)
        into = np.clip(bar - low, 0, high - low) / np.maximum(high - low, 1e-300)
        chances = ndtr(-(SCORES[below] + into * (SCORES[above] - SCORES[below])))
        return np.where((needed <= 1e-9) | (low >= bar), 1.0, np.where(high < bar, 0.0, chances))

    def _at_score(self, index: int | IndexArray) -> FloatArray:
        return self._read(self.table, self.columns * len(SCORES) + index, len(SCORES))

    def _read(self, values: FloatArray, cells: IndexArray, step: int) -> FloatArray:
        first = values.take(cells)
        return np.asarray((first + self.into * (values.take(cells + step) - first)) * self.beyond)


def _rising_from_zero(values: FloatArray) -> FloatArray:
    """Along the second axis, with a first column of zeros. The column of the horizon stays as it is."""
    horizon = len(_OF_THE_REST) - 1
    earlier = np.minimum.accumulate(values[:, horizon::-1], axis=1)[:, :0:-1]
    later = np.maximum.accumulate(values[:, horizon:], axis=1)
    return np.concatenate([np.zeros_like(values[:, :1]), earlier, later], axis=1)
