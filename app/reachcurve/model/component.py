"""What queries, plans and the weights file need of a coverage function."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.model.snapshot import Snapshot
from reachcurve.model.time_axis import TimeAxis
from reachcurve.notices import Notice


@dataclass(frozen=True, eq=False)
class Activation:
    """Sources as they are run. A row may repeat, and then stands for independent sources."""

    rows: IndexArray
    doses: FloatArray | None = None  # multiples of each source's hazards; None where all are 1
    delays: FloatArray | None = None  # None where all are 0
    amounts: FloatArray | None = None  # what the doses came from; NaN for the usual amount
    ids: tuple[str, ...] = ()
    notices: tuple[Notice, ...] = ()

    def take(self, places: IndexArray) -> "Activation":
        doses, delays, amounts = (None if a is None else a[places] for a in (self.doses, self.delays, self.amounts))
        ids = tuple(self.ids[place] for place in places.tolist()) if self.ids else ()
        return Activation(self.rows[places], doses, delays, amounts, ids, self.notices)

    def running(self) -> "Activation":
        """Without the sources whose amount is 0."""
        return self if self.doses is None else self.take(np.flatnonzero(self.doses))

    def own_times(self, times: FloatArray) -> FloatArray:
        """The times since each source began, shape (n_sources, n_times), or (n_times,) if all began at 0."""
        return times if self.delays is None else times - self.delays[:, None]


class Component(Protocol):
    """A time-varying coverage function. It has a row for each source, and a last one for a typical source."""

    kind: ClassVar[str]  # its name in a weights file

    @property
    def axis(self) -> TimeAxis: ...

    @property
    def n_rows(self) -> int: ...

    @property
    def audience(self) -> float:
        """The most that any set can reach."""

    @property
    def extends(self) -> bool:
        """Whether its curves go on past the horizon."""

    def curve(self, activation: Activation, times: FloatArray) -> FloatArray:
        """f(S, t), shape (n_times,)."""

    def at(self, time: float, activation: Activation) -> Snapshot:
        """The function of sets at one time, with a row for each of the activation's."""

    def alone(self, edges: IndexArray) -> FloatArray:
        """Each row's reach alone by those edges of the bins, shape (n_rows, n_edges)."""

    def work(self, rows: IndexArray, n_times: int) -> int:
        """About how many numbers `curve` reads."""

    def scaled(self, share: float, growth: float = 1.0) -> Self:
        """With `share` times the audience, and `growth` times the growth past the horizon."""
