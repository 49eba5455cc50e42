"""The quasi-likelihood that every continuous fit minimises, whatever its model of overlap.

A set's events in each period of time, y[i, p], have the means

    m[i, p] = exposure[i, p] * (baseline * duration[p] + f_i(end of p) - f_i(start of p))

f_i is a function of the sum of its sources' hazards, each times its dose and on its own clock. The loss is

    sum over sets of cascades[i] * half_deviance(total of y[i] / cascades[i], total of m[i] / cascades[i])
    + sum over sets of weight[i] * sum over p of y[i, p] * log(share of y[i] in p / share of m[i] in p)

The first term is the Tweedie deviance of the sizes. The second is a multinomial one of the timing, which a lucky or
unlucky campaign leaves as it is, so it has a dispersion of its own. This module holds the parameters that all
models of overlap share, with their normal priors: timing, the return on amounts, and the baseline.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import expit, kl_div, softmax

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.design import Design
from reachcurve.learning.tweedie import Tweedie
from reachcurve.model.dose import dose

# A source's timing is a common one times exp(a random walk over the periods), with this deviation from end to end.
_TIMING_DEVIATION, _COMMON_TIMING_DEVIATION = 1.5, 6.0
_FREE_TREND = 0.9  # a steady fading is penalised this much less, or quick sources would take over part of the baseline
# logit(exponent) and log(saturation): the prior mean of the common value, its deviation, and a source's from it.
_DOSE_MEAN, _COMMON_DOSE_DEVIATION, _DOSE_DEVIATION = np.array([0.8, -2.0]), np.array([2.5, 2.5]), np.array([0.7, 0.7])
_LONG_PERIODS = 3
_MOST_DENSE = 12_000  # cells; below it, a sparse matrix takes longer to set up than a dense one to multiply
BASELINE_DEVIATION = 2.0  # of its logarithm


@dataclass(frozen=True)
class Effects:
    """What turns the sources' reach into the curve of a set as it was run."""

    timing: FloatArray  # (n_rows, n_bins): each source's share of its events in each bin, from its own start
    dose_shape: FloatArray  # (n_rows, 2): logit(exponent) and log(saturation); the typical source has the common ones
    baseline: float = 0.0  # events in one unit of time

    @classmethod
    def of_timing(cls, timing: FloatArray, baseline: float = 0.0) -> Effects:
        return cls(timing, np.tile(_DOSE_MEAN, (len(timing), 1)), baseline)

    @classmethod
    def average(cls, fits: list[Effects], weights: list[float] | None = None) -> Effects:
        timing, dose_shape, baseline = (
            np.average([getattr(fit, name) for fit in fits], axis=0, weights=weights)
            for name in ("timing", "dose_shape", "baseline")
        )
        return cls(timing, dose_shape, float(baseline))

    @property
    def exponent(self) -> FloatArray:
        return np.asarray(expit(self.dose_shape[:, 0]))

    @property
    def saturation(self) -> FloatArray:
        return np.exp(self.dose_shape[:, 1])

    @cached_property
    def arrived(self) -> FloatArray:
        return cumulative(self.timing)

    def doses(self, design: Design) -> FloatArray | None:
        """For each entry of the design."""
        if design.amounts is None:
            return None
        return dose(design.amounts, self.exponent[design.sources], self.saturation[design.sources])


def cumulative(timing: FloatArray) -> FloatArray:
    """G[s, e]: the share of its events that a source has brought by edge e."""
    arrived = np.zeros((len(timing), timing.shape[1] + 1))
    np.cumsum(timing, axis=1, out=arrived[:, 1:])
    return np.minimum(arrived, 1, out=arrived)


@dataclass(frozen=True)
class Periods:
    """Some sets' events in a few periods. Arrays over sources have only those that these sets hold."""

    design: Design
    events: FloatArray  # (n_sets, n_periods)
    exposure: FloatArray  # (n_sets, n_periods)
    cascades: FloatArray  # (n_sets,): whole cascades that the exposure amounts to
    durations: FloatArray  # (n_periods,)
    shares: FloatArray  # (n_sources, n_periods): the centre of the prior on timing
    firsts: IndexArray  # (n_periods,): the first bin of each
    clocks: tuple[IndexArray, FloatArray] | None = (
        None  # by each period's end, each launch's own period and share of it
    )

    @classmethod
    def of_sizes(cls, design: Design, sizes: FloatArray, cascades: FloatArray) -> Periods:
        one = np.ones((len(design.ran), 1))
        return cls(design, (sizes * cascades)[:, None], cascades[:, None], cascades, np.ones(1), one, np.zeros(1, int))

    @classmethod
    def of(cls, data: Binned, sets: IndexArray, timing: FloatArray, n_periods: int) -> Periods:
        counts, axis = data.counts, data.axis
        sets = sets[counts.exposure[sets] @ counts.widths > 1e-9]
        design, firsts = data.table.design.take(sets), np.arange(len(counts.widths))
        if n_periods < len(firsts):
            firsts = np.unique(np.searchsorted(counts.edges[:-2], np.arange(n_periods) / n_periods - 1e-9))
        watched = np.add.reduceat(counts.exposure[sets] * counts.widths, firsts, axis=1)
        shares, clocks = np.add.reduceat(timing, firsts, axis=1) + 1e-12, None
        if design.delays is not None:
            sources, delays, _ = design.launches
            bins, into = axis.locate(axis.bin_ends[np.append(firsts[1:], 0) - 1] - delays[:, None])
            arrived, rows, period = (
                cumulative(timing),
                sources[:, None],
                np.searchsorted(firsts, bins, side="right") - 1,
            )
            behind = arrived[rows, bins] + into * timing[rows, bins] - arrived[rows, firsts[period]]
            clocks = period, np.clip(behind / shares[rows, period], 0, 1)
        return cls(
            design,
            np.add.reduceat(counts.events[sets], firsts, axis=1),
            watched / np.add.reduceat(counts.widths, firsts),
            watched.sum(axis=1),
            np.add.reduceat(data.durations, firsts),
            shares[design.ran],
            firsts,
            clocks,
        )


@dataclass(frozen=True)
class State:
    """The shared parameters at one point."""

    point: FloatArray
    shares: FloatArray  # (n_sources, n_periods)
    arrived: FloatArray  # (n_launches, n_periods): G by each period's end
    entries: FloatArray  # the dose of each entry of the design
    doses: sparse.csr_array | FloatArray  # the same as a matrix, (n_sets, n_launches)
    baseline: float


class Likelihood:
    """A point holds the common and each source's tilt of timing, the common and each source's dose shape, and the
    logarithm of the baseline. Those that the data does not have are left out."""

    def __init__(
        self, periods: Periods, effects: Effects | None, sizes: Tweedie, timing: Tweedie | None = None
    ) -> None:
        self.periods, self._effects, self._sizes = periods, effects, sizes
        design, (n, n_periods) = periods.design, periods.shares.shape
        self.source_of = np.searchsorted(design.ran, design.launches[0])  # of each launch
        self._owner, self._by_launch = self.source_of[design.launches[2]], self._matrix(design.members.data)
        self._totals, self._n_periods = periods.events.sum(axis=1), n_periods
        self._means = self._totals / periods.cascades
        self._floor = 1e-12 * max(float(self._means.max(initial=0)), 1e-9)
        self.weigh_timing(timing or sizes)
        shapes, baseline = np.zeros((0, 2)), []
        if effects and design.amounts is not None:
            shapes = np.vstack(
                [effects.dose_shape[-1] - _DOSE_MEAN, effects.dose_shape[design.ran] - effects.dose_shape[-1]]
            )
        if effects and effects.baseline:
            baseline = [np.log(effects.baseline)]
        self._n_tilts = (n + 1) * n_periods * (n_periods > 1)
        self._shapes = slice(self._n_tilts, self._n_tilts + shapes.size)
        self.start = np.concatenate([np.zeros(self._n_tilts), shapes.ravel(), baseline])
        self._step_precision = (
            n_periods / np.append(_COMMON_TIMING_DEVIATION, np.full(n, _TIMING_DEVIATION))[:, None] ** 2
        )
        self._shape_precision = np.vstack([_COMMON_DOSE_DEVIATION, np.tile(_DOSE_DEVIATION, (n, 1))]) ** -2.0

    def weigh_timing(self, dispersion: Tweedie) -> None:
        means = np.maximum(self._means, 1e-9)
        self._weights = np.minimum(means / dispersion.variance(means), 1)  # never surer than Poisson counts

    def information(self) -> FloatArray:
        """Roughly, the Fisher information on the logarithm of each source's reach."""
        design, means = self.periods.design, np.maximum(self._means, 1e-9)
        of_sets = self.periods.cascades * means**2 / self._sizes.variance(means)
        if design.delays is not None:  # a late start shows a source's size in the timing
            of_sets = of_sets + 0.25 * self._weights * self._totals
        return sum_by(self._owner, (of_sets / np.maximum(design.widths, 1) ** 2)[design.sets], len(design.ran))

    def scale(self, point: FloatArray) -> FloatArray:
        """Roughly, the standard deviation of each parameter."""
        design, precisions = self.periods.design, []
        weighted = self._weights * self._totals
        if self._n_tilts:
            own = sum_by(self._owner, (weighted / np.maximum(design.widths, 1) ** 1.5)[design.sets], len(design.ran))
            in_periods = own[:, None] * self.at(point).shares
            precisions.append(np.vstack([in_periods.sum(axis=0), in_periods]) + 2 * self._step_precision)
        if self._shapes.stop > self._shapes.start:
            own = 0.02 * self.information()
            precisions.append(np.append(own.sum(), own)[:, None] + self._shape_precision)
        if len(point) > self._shapes.stop:
            precisions.append(np.array([1 + 0.05 * weighted.sum()]))
        return np.concatenate([np.zeros(0), *(precision.ravel() ** -0.5 for precision in precisions)])

    def at(self, point: FloatArray) -> State:
        periods, shares = self.periods, self.periods.shares
        entries, doses = periods.design.members.data, self._by_launch
        if self._n_tilts:
            tilts = point[: self._n_tilts].reshape(-1, self._n_periods)
            shares = softmax(np.log(shares) + np.clip(tilts[0] + tilts[1:], -30, 30), axis=1)
        arrived = np.minimum(np.cumsum(shares, axis=1), 1)
        if periods.clocks is not None:
            cells = self.source_of[:, None], periods.clocks[0]
            arrived = np.maximum(arrived[cells] - (1 - periods.clocks[1]) * shares[cells], 0)
        if self._shapes.stop > self._shapes.start:
            doses = self._matrix(entries := dose(*self._dose_arguments(point)))
        baseline = float(np.exp(min(point[-1], 300))) if len(point) > self._shapes.stop else 0.0
        return State(point, shares, arrived, entries, doses, baseline)

    def expected(self, state: State, curves: FloatArray) -> FloatArray:
        """m, from f of each set at the periods' ends."""
        steps = curves.copy()
        steps[:, 1:] -= curves[:, :-1]
        return np.asarray(
            self.periods.exposure * (np.maximum(steps, 0) + state.baseline * self.periods.durations + self._floor)
        )

    def loss(self, state: State, curves: FloatArray) -> tuple[float, FloatArray]:
        """The loss with the shared parameters' priors, and its derivatives by each period's step of the curves."""
        periods, expected = self.periods, self.expected(state, curves)
        totals = expected.sum(axis=1)
        means = totals / periods.cascades
        value = periods.cascades @ self._sizes.half_deviance(self._means, means)
        by_expected = ((means - self._means) / self._sizes.variance(means))[:, None]
        if self._n_tilts:
            fitted = expected * (self._totals / totals)[:, None] + 1e-300
            value += self._weights @ kl_div(periods.events, fitted).sum(axis=1)
            by_expected = by_expected + (self._weights * self._totals / totals)[:, None] * (1 - periods.events / fitted)
        return float(value + self._prior(state.point)[0]), by_expected * periods.exposure

    def gradient(
        self, state: State, by_steps: FloatArray, by_arrived: FloatArray, hazards: FloatArray, by_sums: FloatArray
    ) -> FloatArray:
        """By the point. `hazards` has a row for each launch, and `by_sums` is by `state.doses @ hazards`."""
        periods, gradient = self.periods, self._prior(state.point)[1]
        design, n = periods.design, len(state.shares)
        if self._n_tilts:
            by_cumulative, by_shares = by_arrived, 0 * state.shares
            if periods.clocks is not None:
                cells = (self.source_of[:, None] * self._n_periods + periods.clocks[0]).ravel()
                by_cumulative, by_shares = (
                    sum_by(cells, part.ravel(), state.shares.size).reshape(n, -1)
                    for part in (by_arrived, by_arrived * (periods.clocks[1] - 1))
                )
            by_logs = state.shares * (by_shares + np.cumsum(by_cumulative[:, ::-1], axis=1)[:, ::-1])
            by_tilts = by_logs - state.shares * by_logs.sum(axis=1, keepdims=True)
            gradient[: self._n_tilts] += np.append(by_tilts.sum(axis=0), by_tilts)
        if self._shapes.stop > self._shapes.start:
            x, g, c = self._dose_arguments(state.point)
            by_log_dose = state.entries * np.einsum("em,em->e", by_sums[design.sets], hazards[design.launches[2]])
            of_shape = np.log(x) * g * (1 - g) / (1 + c * x**g), c / (1 + c) - c * x**g / (1 + c * x**g)
            by_shapes = np.column_stack([sum_by(self._owner, by_log_dose * part, n) for part in of_shape])
            gradient[self._shapes] += np.append(by_shapes.sum(axis=0), by_shapes)
        if state.baseline:
            gradient[-1] += state.baseline * by_steps.sum(axis=0) @ periods.durations
        return gradient

    def timing_dispersion(self, state: State, curves: FloatArray) -> Tweedie:
        """From how each set's events miss their shares in the periods, or in a few long ones if that shows more.

        A miss that runs through many periods is lost among their degrees of freedom.
        """
        expected = self.expected(state, curves)
        means, laws = expected.sum(axis=1) / self.periods.cascades, []
        for firsts in (
            np.arange(self._n_periods),
            np.unique(np.arange(_LONG_PERIODS) * self._n_periods // _LONG_PERIODS),
        ):
            fitted = np.add.reduceat(expected, firsts, axis=1) * (self._totals / expected.sum(axis=1))[:, None] + 1e-300
            freedom = np.maximum(
                np.minimum(fitted, 1).sum(axis=1) - 1, 0
            )  # a period without events to expect adds none
            deviances = 2 * kl_div(np.add.reduceat(self.periods.events, firsts, axis=1), fitted).sum(axis=1)
            laws.append(Tweedie.fit(means, deviances * (freedom > 0) * means, freedom))
        return max(laws, key=lambda law: float(law.variance(means.mean())))

    def effects(self, point: FloatArray, start: Effects) -> Effects:
        """`start` is what the periods were made with. Sources that these sets lack get the common values."""
        periods, ran, timing = self.periods, self.periods.design.ran, start.timing
        if self._n_tilts:
            tilts = np.tile(point[: self._n_periods], (len(timing), 1))
            tilts[ran] += point[self._n_periods : self._n_tilts].reshape(len(ran), -1)
            timing = timing * np.repeat(
                np.exp(np.clip(tilts, -30, 30)), np.diff(periods.firsts, append=timing.shape[1]), 1
            )
        found = replace(start, timing=timing / timing.sum(axis=1, keepdims=True), baseline=self.at(point).baseline)
        if self._shapes.stop == self._shapes.start:
            return found
        shapes = point[self._shapes].reshape(-1, 2)
        dose_shape = np.tile(_DOSE_MEAN + shapes[0], (len(timing), 1))
        dose_shape[ran] += shapes[1:]
        return replace(found, dose_shape=dose_shape)

    def _matrix(self, entries: FloatArray) -> sparse.csr_array | FloatArray:
        design = self.periods.design
        if len(design.widths) * len(self.source_of) > _MOST_DENSE:
            return design.by_launch(entries)
        matrix = np.zeros((len(design.widths), len(self.source_of)))
        matrix[design.sets, design.launches[2]] = entries
        return matrix

    def _dose_arguments(self, point: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        shapes = point[self._shapes].reshape(-1, 2)
        own = np.clip(_DOSE_MEAN + shapes[0] + shapes[1:], -30, 30)[self._owner]
        return np.asarray(self.periods.design.amounts), expit(own[:, 0]), np.exp(own[:, 1])

    def _prior(self, point: FloatArray) -> tuple[float, FloatArray]:
        gradient, centred = np.zeros(len(point)), point.copy()
        if self._n_tilts:
            steps = np.diff(point[: self._n_tilts].reshape(-1, self._n_periods), axis=1)
            pulls = self._step_precision * (steps - _FREE_TREND * steps.mean(axis=1, keepdims=True))
            by_tilts = gradient[: self._n_tilts].reshape(-1, self._n_periods)
            by_tilts[:, 1:] += pulls
            by_tilts[:, :-1] -= pulls
        if self._shapes.stop > self._shapes.start:
            gradient[self._shapes] = self._shape_precision.ravel() * point[self._shapes]
        if len(point) > self._shapes.stop:
            centred[-1] -= self.start[-1]
            gradient[-1] = centred[-1] / BASELINE_DEVIATION**2
        return float(centred @ gradient) / 2, gradient


def by_curves(by_steps: FloatArray) -> FloatArray:
    """Derivatives by the curves, from those by their steps."""
    derivatives = by_steps.copy()
    derivatives[:, :-1] -= by_steps[:, 1:]
    return derivatives


def gamma_prior(reach: FloatArray, mean: FloatArray, shape: FloatArray) -> tuple[float, FloatArray]:
    """The negative logarithm of a gamma density on log(reach), and its derivative by reach. Its mode is `mean`."""
    return float(shape @ (reach / mean - 1 - np.log(reach / mean))), shape * (1 / mean - 1 / reach)
