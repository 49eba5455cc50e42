"""Sets that ran often enough to speak for themselves, beside what the model says of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray
from reachcurve.figures import about
from reachcurve.learning.data.design import Design
from reachcurve.learning.regression.marginals import Effects, Marginals
from reachcurve.model.blend import Blend
from reachcurve.notices import Notice, quote_some, some_sources

_LEAST_CASCADES = 5
_MOST_QUERIES = 500
_CLEAR_MISS, _GROSS_MISS = 3.5, 6.0  # standard errors
_GROSS_SHARE = 0.2


@dataclass(frozen=True)
class Residuals:
    """Arrays have a row for each of these sets and a column for each checkpoint."""

    design: Design
    means: FloatArray  # of the cascades that were watched that long, at today's level
    errors: FloatArray  # the means' standard errors; infinite with too few such cascades
    predicted: FloatArray

    @classmethod
    def of(cls, function: Blend, effects: Effects, marginals: Marginals) -> Residuals:
        data, rows = marginals.data, marginals.fitting.fit.seen.rows
        table, times = data.table, data.axis.bin_ends[data.checkpoints - 1]
        repeats = np.bincount(table.set_of) * (table.design.widths > 0)
        needs_query = (table.design.widths > 1) | ~table.design.as_usual
        often = np.argsort(-repeats, kind="stable")[: (repeats >= _LEAST_CASCADES).sum()]
        sets = np.sort(often[~needs_query[often] | (np.cumsum(needs_query[often]) <= _MOST_QUERIES)])
        design = table.design.take(sets)
        predicted, doses = design.members @ function.alone(data.checkpoints), effects.doses(design)
        for row in np.flatnonzero(needs_query[sets]).tolist():
            predicted[row] = function.curve(design.activation(row, doses), times)
        predicted += effects.baseline * times

        weights = (table.windows[:, None] >= times) * rows.resolved * table.weights[:, None]
        owners = sparse.csr_array((np.ones(table.n_cascades), (table.set_of, np.arange(table.n_cascades))))[sets]
        watched, events, squares = (
            np.asarray(owners @ (weights * (rows.arrived / table.levels[:, None]) ** power)) for power in range(3)
        )
        cascades = np.maximum(watched, 2)
        means = events / cascades
        # A set's own cascades may vary more than the common law says, or may not yet have had their lucky one.
        usual = marginals.evidence.dispersion.variance(np.maximum(means, predicted))
        usual /= (table.scales * table.sureness)[sets, None]
        variances = np.maximum((squares - events * means) / (cascades - 1), usual)
        return cls(
            design, means, np.where(watched >= _LEAST_CASCADES, np.sqrt(variances / cascades), np.inf), predicted
        )

    def variances(self) -> FloatArray:
        """(n_rows, n_checkpoints): where the model clearly misses a set, its members share the squared miss."""
        misses = np.abs(self.predicted - self.means)
        shares = (misses > _CLEAR_MISS * self.errors) * misses**2 / self.design.widths[:, None]
        variances = np.zeros((self.design.members.shape[1], misses.shape[1]))
        np.maximum.at(variances, self.design.sources, shares[self.design.sets])
        return variances

    def warnings(self, source_ids: Sequence[str], worth: float) -> Iterator[Notice]:
        """Of misses too large for chance, even among thousands of sets with heavy tails."""
        seen, predicted = self.means[:, -1], self.predicted[:, -1]
        misses = np.abs(predicted - seen)
        gross = np.flatnonzero((misses > _GROSS_MISS * self.errors[:, -1]) & (misses > _GROSS_SHARE * seen))
        if len(gross):
            worst = gross[misses[gross].argmax()]
            ids = [source_ids[source] for source in self.design.members[[worst]].indices.tolist()]
            expected, came = float(worth * predicted[worst]), float(worth * seen[worst])
            yield Notice(
                "poor_fit",
                f"The model misses the average of {len(gross):,} often-run set(s): for {quote_some(ids)} it gives "
                f"{about(expected)}, and the cascades {about(came)}. Sources may reinforce or "
                "put off one another, which it cannot express, or the campaigns may differ in more than their sources.",
                some_sources(ids) | {"predicted": expected, "observed": came},
            )
