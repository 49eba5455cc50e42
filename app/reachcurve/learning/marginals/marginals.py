"""Each source's curve alone, with its variance. Every candidate, and every interval, starts here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.likelihood import Effects
from reachcurve.learning.marginals.audience import Audience
from reachcurve.learning.marginals.laplace import Laplace
from reachcurve.learning.marginals.reach import Evidence
from reachcurve.learning.tweedie import Tweedie
from reachcurve.model.intervals import SharedErrors
from reachcurve.model.report import AttributeEffect, Convergence

_CHECKPOINTS = np.array([0.1, 0.3, 0.6, 1.0])  # on the warped axis


@dataclass(frozen=True)
class Marginals:
    """Arrays have a row for each source, and a last one for a typical source."""

    reach: FloatArray  # by the horizon, at the usual amount
    effects: Effects
    audience: Audience
    checkpoints: IndexArray  # edges; the last is the horizon
    variances: FloatArray  # (n_rows, n_checkpoints): of the reach, but for what `shared_errors` holds
    prior_shape: FloatArray  # of the gamma prior, around `reach`, under which a candidate may fit the sets again
    smooth_timing: FloatArray  # before it was bent to meet the checkpoints
    timing_events: FloatArray  # how many events the timing is worth
    evidence: Evidence  # by the horizon
    timing_dispersion: Tweedie
    attributes: tuple[AttributeEffect, ...]
    convergence: Convergence
    laplace: Laplace | None = None  # where they were fitted jointly, like the next two
    shared_errors: SharedErrors | None = None
    baseline_deviation: float = 0.0  # of its logarithm

    def with_noise(self, noise: float) -> "Marginals":
        """With the Laplace approximation's variances for that multiple of the noise, and binomial ones for timing."""
        if self.laplace is None:
            return self
        errors, arrived = self.laplace.errors(noise), self.effects.arrived[:, self.checkpoints]
        variances = (
            self.reach[:, None] ** 2
            * arrived
            * (errors.own[:, None] * arrived + noise * (1 - arrived) / self.timing_events[:, None])
        )
        return replace(self, variances=variances, shared_errors=errors.shared, baseline_deviation=errors.baseline)

    def expected(self, data: Binned) -> Iterator[tuple[slice, FloatArray]]:
        """What the sources add in each bin of one cascade of each set, in one crowd; some sets at a time."""
        design, crowd = data.table.design, self.audience.crowd
        sources, delays, _ = design.launches
        arrived = self.effects.arrived[sources]
        if design.delays is None:
            arrived = arrived[:, 1:]
        else:
            bins, into = data.axis.locate(data.axis.bin_ends - delays[:, None])
            arrived = (1 - into) * np.take_along_axis(arrived, bins, 1) + into * np.take_along_axis(
                arrived, bins + 1, 1
            )
        return crowd.steps(design.by_launch(self.effects.doses(design)), self.reach[sources, None] * arrived)

    def expected_sizes(self, data: Binned) -> FloatArray:
        """Of each cascade over its own window, with the baseline, at today's level."""
        table, (bins, into) = data.table, data.axis.locate(data.table.windows)
        sizes = self.effects.baseline * table.windows
        for part, steps in self.expected(data):
            own = slice(*np.searchsorted(table.set_of, [part.start, part.stop]))
            cells = table.set_of[own] - part.start, bins[own]
            sizes[own] += np.cumsum(steps, axis=1)[cells] - (1 - into[own]) * steps[cells]
        return sizes


def checkpoints_of(data: Binned) -> IndexArray:
    nearest = 1 + np.abs(data.counts.edges[1:] - _CHECKPOINTS[:, None]).argmin(axis=1)
    return np.union1d(nearest, len(data.counts.widths))
