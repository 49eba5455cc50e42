"""A weighted average of coverage functions, which is one too. The weights are folded into the parts' sizes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.model.features import FeatureCoverage
from reachcurve.model.segments import SegmentCoverage
from reachcurve.model.snapshot import Snapshot
from reachcurve.model.time_axis import TimeAxis

Part = FeatureCoverage | SegmentCoverage


@dataclass(frozen=True, eq=False)
class Blend:
    """Rows are the sources in the order of their ids, and last a typical source, which a set may hold many times.

    One part may have rows in between, for people who only ever responded. The other parts take them as typical.
    """

    parts: tuple[Part, ...]

    @property
    def axis(self) -> TimeAxis:
        return self.parts[0].axis

    @cached_property
    def extends(self) -> bool:
        """Whether curves go on past the horizon."""
        return any(isinstance(part, SegmentCoverage) and part.extension is not None for part in self.parts)

    def curve(self, sources: IndexArray, times: FloatArray) -> FloatArray:
        values = np.zeros(len(times))
        for part in self.parts:
            values += part.curve(sources if len(self.parts) == 1 else np.minimum(sources, part.n_rows - 1), times)
        order = times.argsort()
        values[order] = np.maximum.accumulate(values.take(order))  # rounding must not make the curve dip
        return values

    def at(self, time: float) -> Snapshot:
        rows = np.arange(max(part.n_rows for part in self.parts))
        return tuple(
            piece if part.n_rows == len(rows) else piece.take(np.minimum(rows, part.n_rows - 1))
            for part in self.parts
            for piece in part.at(time)
        )

    def alone(self, edges: IndexArray) -> FloatArray:
        """The reach alone by those edges of the bins: a row for each source, and one for a typical source."""
        rows = np.append(np.arange(min(part.n_rows for part in self.parts) - 1), -1)
        return np.asarray(np.sum([part.alone(edges)[rows] for part in self.parts], axis=0))
