"""Sets that ran often enough to speak for themselves, beside what the model says of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reachcurve.arrays import BoolArray, FloatArray, sum_by
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.marginals.marginals import SourceCurves
from reachcurve.model.blend import Blend
from reachcurve.model.component import Activation
from reachcurve.notices import Notice, quote_some

_LEAST_CASCADES = 5
_MOST_COMBINED = 500  # each costs a query
_CLEAR_MISS, _GROSS_MISS = 3.5, 6.0  # standard errors
_GROSS_SHARE = 0.2


@dataclass(frozen=True)
class Measured:
    """Arrays have a row for each of these sets and a column for each checkpoint."""

    members: sparse.csr_array
    means: FloatArray  # of the cascades that were watched that long
    errors: FloatArray  # the means' standard errors; infinite with too few such cascades
    foretold: FloatArray

    @classmethod
    def of(cls, data: Binned, function: Blend, curves: SourceCurves) -> Measured:
        table, times = data.table, data.axis.bin_ends[curves.checkpoints - 1]
        repeats, combined = np.bincount(table.set_of), np.diff(table.members.indptr) > 1
        often = np.argsort(-repeats, kind="stable")[: (repeats >= _LEAST_CASCADES).sum()]
        sets = np.sort(often[~combined[often] | (np.cumsum(combined[often]) <= _MOST_COMBINED)])
        members = table.members[sets]
        foretold = members @ function.alone(curves.checkpoints)[:-1]
        for row in np.flatnonzero(combined[sets]):
            sources = members.indices[members.indptr[row] : members.indptr[row + 1]]
            foretold[row] = function.curve(Activation(sources.astype(np.int64)), times)

        def summed(power: int) -> FloatArray:
            columns = [(table.windows >= time) * table.until(time).sizes().astype(float) ** power for time in times]
            return np.column_stack([sum_by(table.set_of, column, table.n_sets)[sets] for column in columns])

        watched, events, squares = summed(0), summed(1), summed(2)
        cascades = np.maximum(watched, 2)
        means = events / cascades
        # A set's own cascades may be noisier than the common law says, or may not yet have had their lucky one.
        variances = np.maximum(
            (squares - events * means) / (cascades - 1), curves.evidence.noise.variance(np.maximum(means, foretold))
        )
        return cls(
            members, means, np.where(watched >= _LEAST_CASCADES, np.sqrt(variances / cascades), np.inf), foretold
        )

    @property
    def contradicted(self) -> BoolArray:
        return np.asarray(np.abs(self.foretold - self.means) > _CLEAR_MISS * self.errors)

    def warnings(self, source_ids: Sequence[str]) -> Iterator[Notice]:
        """Of misses too large for chance, even among thousands of sets with heavy tails."""
        seen, foretold = self.means[:, -1], self.foretold[:, -1]
        misses = np.abs(foretold - seen)
        gross = np.flatnonzero((misses > _GROSS_MISS * self.errors[:, -1]) & (misses > _GROSS_SHARE * seen))
        if len(gross):
            worst = gross[misses[gross].argmax()]
            names = quote_some([source_ids[source] for source in self.members[[worst]].indices.tolist()])
            yield Notice(
                "poor_fit",
                f"The model misses the average of {len(gross):,} often-run set(s): for {names} it gives "
                f"{foretold[worst]:.3g}, and the cascades {seen[worst]:.3g}. Sources may reinforce or put off one "
                "another, which it cannot express, or the campaigns may differ in more than their sources.",
            )
