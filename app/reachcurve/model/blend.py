"""A weighted average of coverage functions, which is one too. The weights are folded into the parts' sizes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.model.component import Activation, Component
from reachcurve.model.snapshot import Snapshot
from reachcurve.model.time_axis import TimeAxis


@dataclass(frozen=True, eq=False)
class Blend:
    """Rows are the sources in the order of their ids, and last a typical source, which a set may hold many times.

    One part may have rows in between, for people who only ever responded. The other parts take them as typical.
    """

    parts: tuple[Component, ...]

    @property
    def axis(self) -> TimeAxis:
        return self.parts[0].axis

    @cached_property
    def n_rows(self) -> int:
        return max(part.n_rows for part in self.parts)

    @property
    def audience(self) -> float:
        return sum(part.audience for part in self.parts)

    @cached_property
    def extends(self) -> bool:
        return any(part.extends for part in self.parts)

    def curve(self, activation: Activation, times: FloatArray) -> FloatArray:
        values = np.zeros(len(times))
        for part in self.parts:
            values += part.curve(self._within(part, activation), times)
        order = times.argsort()
        values[order] = np.maximum.accumulate(values.take(order))  # rounding must not make the curve dip
        return values

    def at(self, time: float, activation: Activation) -> Snapshot:
        return tuple(piece for part in self.parts for piece in part.at(time, self._within(part, activation)))

    def alone(self, edges: IndexArray) -> FloatArray:
        """The reach alone by those edges of the bins: a row for each source, and one for a typical source."""
        rows = np.append(np.arange(min(part.n_rows for part in self.parts) - 1), -1)
        return np.asarray(np.sum([part.alone(edges)[rows] for part in self.parts], axis=0))

    def work(self, rows: IndexArray, n_times: int) -> int:
        return sum(part.work(np.minimum(rows, part.n_rows - 1), n_times) for part in self.parts)

    def _within(self, part: Component, activation: Activation) -> Activation:
        if part.n_rows == self.n_rows:
            return activation
        return replace(activation, rows=np.minimum(activation.rows, part.n_rows - 1))
