"""A weighted average of coverage functions, which is one too. The weights are folded into the parts' sizes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reachcurve.learning.arrays import FloatArray, IndexArray
from reachcurve.learning.coverage import FeatureCoverage
from reachcurve.learning.segments.function import SegmentCoverage
from reachcurve.learning.snapshot import Snapshot
from reachcurve.learning.time_axis import TimeAxis

Part = FeatureCoverage | SegmentCoverage


@dataclass(frozen=True, eq=False)
class Blend:
    """Rows are the sources in the order of their ids, and last a typical source, which a set may hold many times."""

    parts: tuple[Part, ...]

    @property
    def axis(self) -> TimeAxis:
        return self.parts[0].axis

    @cached_property
    def extends(self) -> bool:
        """Whether curves go on past the horizon."""
        return any(isinstance(part, SegmentCoverage) and part.extension is not None for part in self.parts)

    def curve(self, sources: IndexArray, times: FloatArray) -> FloatArray:
        values = self.parts[0].curve(sources, times)
        for part in self.parts[1:]:
            values += part.curve(sources, times)
        order = times.argsort()
        values[order] = np.maximum.accumulate(values[order])  # rounding must not make the curve dip
        return values + 0.0  # which turns -0.0 into 0.0

    def at(self, time: float) -> Snapshot:
        return tuple(piece for part in self.parts for piece in part.at(time))

    def alone(self, edges: IndexArray) -> FloatArray:
        """Each row's reach alone by those edges of the bins, shape (n_rows, len(edges))."""
        return np.asarray(np.sum([part.alone(edges) for part in self.parts], axis=0))
