"""Each set's mean size by one time, with all that is not its sources' reach taken as known."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.learning.data.design import Design
from reachcurve.learning.regression.crowd import Crowd
from reachcurve.learning.regression.tweedie import Tweedie


@dataclass(frozen=True)
class Evidence:
    """size of set i ~ offsets[i] + crowd.reach(sum over its entries of exposure * the source's hazard)"""

    design: Design
    exposures: FloatArray  # for each entry: its dose, times the share of its curve that its delay leaves time for
    sizes: FloatArray  # (n_sets,), like the next two: at today's level
    offsets: FloatArray  # the baseline's part
    cascades: FloatArray  # how many whole cascades the size rests on
    dispersion: Tweedie

    @cached_property
    def added(self) -> FloatArray:
        """The sizes without the baseline."""
        return np.maximum(self.sizes - self.offsets, 0.05 * self.sizes) * (self.design.widths > 0)

    def expected(self, crowd: Crowd, reach: FloatArray) -> FloatArray:
        """From the reach of every row of the design."""
        return self.offsets + crowd.reach(self.design.weighted(self.exposures) @ crowd.hazard(reach))
