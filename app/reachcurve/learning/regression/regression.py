"""The one model. In a period, a cascade of the set S brings

    level * (baseline * duration + the step of f(S, t)),    f = a coverage function of dose_s and G_s(t - delay_s)

Each factor is a block with its own parameters and prior, and `observations.py` has the likelihood.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, Protocol, TypeVar

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.learning.progress import Progress
from reachcurve.learning.regression.blocks import Background, Block, Dose, Doses, Term, Timing
from reachcurve.learning.regression.descent import descend
from reachcurve.learning.regression.level import Levels
from reachcurve.learning.regression.observations import Observations
from reachcurve.model.report import Convergence

_BLOCKS = "coverage", "timing", "dose", "baseline", "level"


class Coverage(Block, Protocol):
    def term(self, arrived: FloatArray, watched: FloatArray, doses: Doses) -> Term:
        """f of each row by each period's end.

        The pullback gives the derivatives by the steps, and the arguments of the timing's and the dose's pullbacks.
        """


C = TypeVar("C", bound=Coverage)


@dataclass(frozen=True)
class Regression(Generic[C]):
    seen: Observations
    coverage: C
    timing: Timing
    dose: Dose
    baseline: Background
    level: Levels

    @property
    def size(self) -> int:
        return sum(getattr(self, name).size for name in _BLOCKS)

    def moved(self, steps: FloatArray) -> Regression[C]:
        blocks = [getattr(self, name) for name in _BLOCKS]
        ends = itertools.pairwise(itertools.accumulate((block.size for block in blocks), initial=0))
        return Regression(self.seen, *(block.moved(steps[a:b]) for block, (a, b) in zip(blocks, ends, strict=True)))

    @cached_property
    def _terms(self) -> tuple[Term, Term, Term, Term, Term]:
        timing, dose = self.timing.term(), self.dose.term()
        return (
            self.coverage.term(timing.value[0], timing.value[1], dose.value),
            timing,
            dose,
            self.baseline.term(),
            self.level.term(),
        )

    @property
    def arrived(self) -> FloatArray:
        """G of each launch by each period's end."""
        return np.asarray(self._terms[1].value[0])

    @property
    def doses(self) -> Doses:
        doses: Doses = self._terms[2].value
        return doses

    @property
    def levels(self) -> FloatArray:
        return np.asarray(self._terms[4].value)

    @cached_property
    def added(self) -> FloatArray:
        """What each row's sources bring in each period, at today's level."""
        curves = self._terms[0].value
        steps: FloatArray = curves.copy()
        steps[:, 1:] -= curves[:, :-1]
        return np.maximum(steps, 0, out=steps)

    @cached_property
    def background(self) -> FloatArray:
        """What comes in each period without them. A trace is always there, as a rate of 0 has no logarithm."""
        rows = self.seen.rows
        return self.baseline.rate * rows.durations + 1e-9 * rows.widths

    @cached_property
    def rates(self) -> FloatArray:
        return np.asarray((self.added + self.background) * self.levels)

    def loss(self) -> tuple[float, FloatArray]:
        """The negative log-posterior, and its derivatives by the blocks' steps."""
        coverage, timing, dose, baseline, level = self._terms
        value, by_logs = self.seen.loss(self.rates)
        by_steps = by_logs / (self.added + self.background)
        by_rate = float(by_steps.sum(axis=0) @ self.seen.rows.durations)
        by_steps[:, :-1] -= by_steps[:, 1:]
        by_coverage, of_timing, of_doses = coverage.pullback(by_steps)
        gradient = by_coverage, timing.pullback(*of_timing), dose.pullback(*of_doses), baseline.pullback(by_rate)
        return value + sum(term.penalty for term in self._terms), np.concatenate([*gradient, level.pullback(by_logs)])

    def solved(self, max_iterations: int, tolerance: float, progress: Progress) -> tuple[Regression[C], Convergence]:
        """At the posterior's mode."""
        calls = itertools.count()

        def loss(steps: FloatArray) -> tuple[float, FloatArray]:
            progress(1 - 1 / (1 + next(calls) / 60) ** 2)  # the number of steps is not known ahead
            return self.moved(steps).loss()

        steps, convergence = descend(loss, self.size, max_iterations, tolerance)
        return self.moved(steps), convergence

    def observing(self, seen: Observations) -> Regression[C]:
        return replace(self, seen=seen)
