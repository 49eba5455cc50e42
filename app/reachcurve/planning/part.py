"""What planning needs of each kind of part in a snapshot. A state stands for a set of sources."""

from typing import Protocol, Self, TypeVar

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray

State = TypeVar("State")


class Envelope(Protocol):
    """A family of linear functions that all lie above the part: f(S) <= base + sum over s in S of worth[s]."""

    def cut(self) -> tuple[float, FloatArray]:
        """The base and worth of the current member."""

    def lower_at(self, rows: IndexArray, shares: FloatArray, step: float) -> None:
        """Move to a member that is lower at the plan which holds those shares of those rows."""


class Part(Protocol[State]):
    @property
    def work(self) -> int:
        """The cost of one pass, in numbers read."""

    @property
    def nbytes(self) -> int: ...

    def take(self, rows: IndexArray) -> Self:
        """Those rows. States of the whole hold for the result too."""

    def compact(self) -> Self:
        """The same function with smaller states, which do not hold for the original."""

    def beyond(self, state: State) -> Self:
        """The same gains for that set and any larger one, without what cannot add to them."""

    def of_all(self) -> tuple[State, float]:
        """The state and value of the set of all rows."""

    def add(self, state: State, row: int) -> float:
        """Change the state, and give the gain."""

    def gains(self, state: State) -> FloatArray:
        """What each row would add."""

    def losses(self) -> FloatArray:
        """What the set of all rows would lose without each."""

    def subset_gains(self, state: State) -> FloatArray:
        """What each of the 2^n subsets would add. Bit r of the index stands for row r."""

    def envelope(self, state: State) -> Envelope:
        """Starting from a member that is low near that state."""


def subset_sums(values: FloatArray) -> FloatArray:
    sums = np.zeros(1)
    for value in values:
        sums = np.concatenate([sums, sums + value])
    return sums
