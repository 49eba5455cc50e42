"""How its context, its region and its size scale what is expected of a single campaign."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.cascade import Cascade
from reachcurve.model.context import ContextColumns

REGION = "region"  # the one name of `Factors.regions`


@dataclass(frozen=True, eq=False)
class Factors:
    """log(factor) = z . coefficients, where z holds the context's columns and then the regions'. Arrays: (n_columns,).

    z is 0 for what a cascade leaves out. The coefficients' errors are `shared_errors` times some standard normal
    numbers, plus their own. The last columns of `SharedErrors.level` give the sources' errors in the same numbers.
    """

    context: ContextColumns
    regions: ContextColumns
    coefficients: FloatArray
    shared_errors: FloatArray  # (n_columns, n_numbers)
    own_variances: FloatArray
    spreads: FloatArray  # in a name's first column: the variance of its effect, for a cascade that leaves it out

    def of(self, cascade: Cascade) -> float:
        return float(np.exp(np.clip(np.nan_to_num(self._encode(cascade)) @ self.coefficients, -30, 30)))

    def variance(self, cascade: Cascade, of_sources: FloatArray) -> float:
        """What the factor adds to the variance of the logarithm of the cascade's mean.

        It is below 0 where the sources, whose errors are `of_sources`, are known better in this context than in the
        usual one.
        """
        left_out, z = np.isnan(given := self._encode(cascade)), np.nan_to_num(given)
        together = z @ self.shared_errors + of_sources
        return float(
            together @ together - of_sources @ of_sources + z**2 @ self.own_variances + left_out @ self.spreads
        )

    def _encode(self, cascade: Cascade) -> FloatArray:
        return np.append(self.context.plain([cascade.context]), self.regions.plain([{REGION: cascade.region}]))


@dataclass(frozen=True, eq=False)
class Sizes:
    """A model is fitted at the `largest` usual size. Each source's chances are then thinned by its share of that."""

    largest: float
    shares: FloatArray  # (n_rows,): each source's usual size, over the largest
    of_controls: float  # the same

    def of_baseline(self, rows: IndexArray) -> float:
        """That of the set's largest source. No source can lower it, so the empty set has the least of all."""
        return float(self.shares[rows].max() if len(rows) else min(self.shares.min(), self.of_controls))
