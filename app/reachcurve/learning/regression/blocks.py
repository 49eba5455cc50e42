"""The blocks that turn the sources' reach into a set's curve as it was run: timing, dose and baseline.

A block owns its parameters and their prior. It is moved in steps of about one standard deviation each, which is what
makes the descent quick, and it gives a `Term`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.regression.observations import Rows
from reachcurve.learning.regression.priors import PRIORS
from reachcurve.model.dose import dose

Doses = sparse.csr_array | FloatArray  # (n_rows, n_launches)
Pair = tuple[FloatArray, FloatArray]

_IMAGINED_MODES = 2.0  # that hold the scale of a learned prior near its first value


class Term(NamedTuple):
    value: Any
    penalty: float  # the negative logarithm of the prior
    pullback: Callable[..., Any]  # from the loss's derivatives by `value` to those by the block's steps


class Block(Protocol):
    @property
    def size(self) -> int: ...

    def moved(self, steps: FloatArray) -> Self: ...


@dataclass(frozen=True)
class Pooled:
    """Some numbers for each source: common ones plus its own, each with a normal prior around 0."""

    common: FloatArray  # (d,)
    own: FloatArray  # (n_sources, d)
    common_precision: FloatArray  # (d,), like the next
    precision: FloatArray
    told: FloatArray  # like `own`: the share of its precision that comes from the data
    scales: FloatArray  # (1 + n_sources, d): the lengths of steps

    @classmethod
    def at_zero(cls, n_sources: int, common_precision: FloatArray, precision: FloatArray) -> Pooled:
        zeros = np.zeros((n_sources + 1, len(precision)))
        return cls(zeros[0], zeros[1:], common_precision, precision, zeros[1:], zeros)

    def informed(self, information: FloatArray) -> Pooled:
        """With steps for so much of Fisher's information on each source's numbers."""
        own = information[:, None] + self.precision
        told = information[:, None] / own
        common = (told * self.precision).sum(axis=0) + self.common_precision
        return replace(self, told=told, scales=np.vstack([common, own]) ** -0.5)

    def moved(self, steps: FloatArray) -> Pooled:
        """A step of the common numbers leaves each source where its own data holds it, so no two steps interact."""
        moves = steps.reshape(self.scales.shape) * self.scales
        return replace(self, common=self.common + moves[0], own=self.own + moves[1:] - self.told * moves[0])

    def penalty(self) -> float:
        return float(self.common_precision @ self.common**2 + np.vdot(self.own * self.precision, self.own)) / 2

    def pullback(self, by_numbers: FloatArray, by_common_alone: FloatArray | float = 0.0) -> FloatArray:
        by_own = by_numbers + self.precision * self.own
        by_common = (
            (by_numbers - self.told * by_own).sum(axis=0) + self.common_precision * self.common + by_common_alone
        )
        return np.asarray(np.vstack([by_common, by_own]) * self.scales).ravel()


@dataclass(frozen=True)
class Timing:
    """Each source's share of its responses in each period: the typical one, times exp(a random walk).

    The walk is held in the modes that are independent under both its prior and the data.
    """

    tilts: Pooled
    widths: FloatArray  # (n_periods,)
    modes: FloatArray  # (n_periods - 1, n_periods)
    owners: IndexArray  # the source of each launch
    clocks: (
        tuple[sparse.csr_array, sparse.csr_array] | None
    )  # with delays: from the sources' G to the launches', and back
    watching: FloatArray  # (n_sources, n_periods): how far each source was watched in each period

    @classmethod
    def of(cls, rows: Rows, exposure: FloatArray) -> Timing:
        widths, (sources, delays, _) = rows.widths, rows.design.launches
        n, steps = len(rows.design.ran), np.diff(np.eye(len(widths)), axis=0)
        walk = steps.T @ (steps * (2 / (widths[1:] + widths[:-1]))[:, None])
        trend = steps.sum(axis=0) / np.sqrt(1 - (widths[0] + widths[-1]) / 2 + 1e-300)
        stiffness, modes = linalg.eigh(walk - PRIORS.free_fading * np.outer(trend, trend), np.diag(widths))
        precisions = (stiffness[1:] / deviation**2 for deviation in (PRIORS.common_timing, PRIORS.timing))
        owners, clocks = np.searchsorted(rows.design.ran, sources), None
        if rows.design.delays is not None:
            periods, into = rows.axis.locate((rows.axis.bin_ends - delays[:, None]).ravel())
            cells, into = np.repeat(owners, len(widths)) * len(widths) + periods, np.round(into, 9)
            entries = (
                np.column_stack([(1 - into) * (periods > 0), into]),
                np.column_stack([cells - (periods > 0), cells]),
            )
            starts = 2 * np.arange(len(cells) + 1)
            clock = sparse.csr_array((*(part.ravel() for part in entries), starts), (len(cells), n * len(widths)))
            clocks = clock, clock.T.tocsr()
        watching = (rows.design.members.T @ exposure)[rows.design.ran] + 1e-9
        return cls(Pooled.at_zero(n, *precisions), widths, modes.T[1:], owners, clocks, watching)

    @property
    def size(self) -> int:
        return self.tilts.scales.size

    def moved(self, steps: FloatArray) -> Timing:
        return replace(self, tilts=self.tilts.moved(steps))

    def learned(self, events: FloatArray) -> Timing:
        """With the prior's scale that the sources' differences bear out (MacKay), and steps for so many events each."""
        tilts = self.tilts
        growth = (np.vdot(tilts.own * tilts.precision, tilts.own) + _IMAGINED_MODES) / (
            tilts.told.sum() + _IMAGINED_MODES
        )
        return replace(self, tilts=replace(tilts, precision=tilts.precision / growth).informed(events))

    def tilted(self, logs: FloatArray) -> Timing:
        """With every source's share of each period multiplied by exp(logs), before they are made to add up."""
        return replace(self, tilts=replace(self.tilts, common=self.tilts.common + self.modes @ (self.widths * logs)))

    def shares(self, tilts: FloatArray) -> FloatArray:
        shares = self.widths * np.exp(np.clip(tilts @ self.modes, -30, 30))
        return np.asarray(shares / shares.sum(axis=-1, keepdims=True))

    def term(self) -> Term:
        """G of each launch by each period's end, and each source's share that was watched, over the common timing's.

        The prior is on a source's reach times that ratio. Or a source could seem average by a tail that nobody saw.
        """
        shares, common = self.shares(self.tilts.common + self.tilts.own), self.shares(self.tilts.common)
        arrived = np.minimum(np.cumsum(shares, axis=1), 1)
        if self.clocks is not None:
            arrived = (self.clocks[0] @ arrived.ravel()).reshape(len(self.owners), -1)
        watched, usual = np.einsum("sp,sp->s", shares, self.watching), self.watching @ common

        def pullback(by_arrived: FloatArray, by_log_ratios: FloatArray) -> FloatArray:
            if self.clocks is not None:
                by_arrived = (self.clocks[1] @ by_arrived.ravel()).reshape(shares.shape)
            by_shares = (
                np.cumsum(by_arrived[:, ::-1], axis=1)[:, ::-1] + (by_log_ratios / watched)[:, None] * self.watching
            )
            by_logs, by_common = (
                shares * by_shares,
                common * (by_log_ratios.sum() - (by_log_ratios / usual) @ self.watching),
            )
            by_logs -= shares * by_logs.sum(axis=1, keepdims=True)
            return self.tilts.pullback(by_logs @ self.modes.T, self.modes @ by_common)

        return Term((arrived, watched / usual), self.tilts.penalty(), pullback)

    def leverages(self, rows: Rows) -> FloatArray:
        """For each row, about the share of one cascade's own timing that the fit follows."""
        told = self.tilts.told[:, : len(rows.checkpoints) - 1]
        of_sources = told.sum(axis=1) / max(told.shape[1], 1) / np.maximum(self.watching[:, 0], 1)
        return sum_by(rows.design.sets, of_sources[rows.owners], len(rows.sets)) / np.maximum(rows.design.widths, 1)


@dataclass(frozen=True)
class Dose:
    """Each source's return on its amount: logit(exponent) and log(saturation), as in `model/dose.py`."""

    shapes: Pooled  # without numbers if no amount ever varied
    rows: Rows
    usual: Doses  # with every dose at 1

    @classmethod
    def of(cls, rows: Rows) -> Dose:
        design = rows.design
        varied = slice(0 if design.amounts is None else 2)
        precisions = (np.full(2, deviation**-2.0)[varied] for deviation in (PRIORS.common_dose, PRIORS.dose))
        return cls(Pooled.at_zero(len(design.ran), *precisions), rows, design.by_launch(design.members.data))

    @property
    def size(self) -> int:
        return self.shapes.scales.size

    def moved(self, steps: FloatArray) -> Dose:
        return replace(self, shapes=self.shapes.moved(steps)) if len(steps) else self

    def learned(self, information: FloatArray) -> Dose:
        """`information` is on the logarithm of each entry's dose."""
        amounts = 1.0 if self.rows.design.amounts is None else self.rows.design.amounts
        return replace(self, shapes=self.shapes.informed(self.rows.by_source(information * (np.log(amounts) / 5) ** 2)))

    def of_all(self, n_rows: int) -> FloatArray:
        """(n_rows, 2). A source that did not run has the common shape."""
        shapes = np.tile(PRIORS.dose_shape, (n_rows, 1))
        if self.size:
            shapes += self.shapes.common
            shapes[self.rows.design.ran] += self.shapes.own
        return shapes

    @cached_property
    def _arguments(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        own = np.clip(PRIORS.dose_shape + self.shapes.common + self.shapes.own, -30, 30)[self.rows.owners]
        return np.asarray(self.rows.design.amounts), expit(own[:, 0]), np.exp(own[:, 1])

    @cached_property
    def entries(self) -> FloatArray:
        """The dose of each entry of the design."""
        return dose(*self._arguments) if self.size else self.rows.design.members.data

    def term(self) -> Term:
        """The doses as a matrix. The pullback takes the launches' hazards, and the derivatives by their sums."""
        design = self.rows.design
        if not self.size:
            return Term(self.usual, 0.0, lambda *_: np.zeros(0))

        def pullback(hazards: FloatArray, by_sums: FloatArray) -> FloatArray:
            if isinstance(self.usual, np.ndarray):
                by_doses = (by_sums @ hazards.T)[design.sets, design.launches[2]]
            else:
                by_doses = np.einsum("em,em->e", by_sums[design.sets], hazards[design.launches[2]])
            (x, g, c), by_logs = self._arguments, by_doses * self.entries
            bent = 1 / (1 + c * x**g)
            parts = np.log(x) * g * (1 - g) * bent, bent - 1 / (1 + c)
            return self.shapes.pullback(np.column_stack([self.rows.by_source(by_logs * part) for part in parts]))

        return Term(design.by_launch(self.entries), self.shapes.penalty(), pullback)


@dataclass(frozen=True)
class Background:
    """The baseline: responses in one unit of time with no campaign. It stays 0 if its first guess is."""

    guess: float
    log_ratio: float = 0.0  # to that guess
    scale: float = 1.0

    @property
    def size(self) -> int:
        return int(self.guess > 0)

    @property
    def rate(self) -> float:
        return self.guess * float(np.exp(min(self.log_ratio, 300)))

    def moved(self, steps: FloatArray) -> Background:
        return replace(self, log_ratio=self.log_ratio + self.scale * float(steps.sum()))

    def learned(self, information: float) -> Background:
        return replace(self, scale=(information + PRIORS.baseline**-2) ** -0.5)

    def term(self) -> Term:
        pull, rate = self.log_ratio / PRIORS.baseline**2, self.rate
        return Term(rate, self.log_ratio * pull / 2, lambda by: np.full(self.size, (by * rate + pull) * self.scale))


def gamma_prior(reach: FloatArray, mean: FloatArray, shape: float) -> tuple[float, FloatArray]:
    """The negative logarithm of a gamma density on log(reach), and its derivative by reach.

    Its mode is `mean` times the factor that fits all sources best, so that together they do not pin the level.
    """
    ratios = np.append(reach / mean, 1.0)  # an imagined source keeps the factor near 1 if there are few
    factor = float(ratios.mean())
    return -shape * float(np.log(ratios / factor).sum()), shape * (1 / (factor * mean) - 1 / reach)


def by_owner(owners: IndexArray, of_launches: FloatArray, n_sources: int) -> FloatArray:
    """The sums of the launches' rows for each source."""
    if len(owners) == n_sources:
        return of_launches
    width = of_launches.shape[1]
    cells = (owners[:, None] * width + np.arange(width)).ravel()
    return sum_by(cells, of_launches.ravel(), n_sources * width).reshape(n_sources, width)
