"""Gauss-Newton steps to the posterior's mode. Between them, the noise and the priors' scales are learned (MacKay)."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray
from reachcurve.learning.progress import Progress
from reachcurve.learning.regression.recency import recency
from reachcurve.learning.regression.tweedie import Tweedie
from reachcurve.learning.timeline.demand import following
from reachcurve.learning.timeline.effects import common_blocks, regional_blocks
from reachcurve.learning.timeline.experiments import Test
from reachcurve.learning.timeline.history import History
from reachcurve.learning.timeline.posterior import Posterior
from reachcurve.learning.timeline.priors import PRIORS
from reachcurve.learning.timeline.response import Expected, Layout, Response, Sources
from reachcurve.model.report import Convergence

_TOLERANCE = 1e-3  # nats a parameter that the data determines, which the next step would gain
_MOST_STEPS, _SETTLING = 60, 4
_POWERS = np.array([1.05, 1.3, 1.6, 1.95])  # of the mean, in the noise's variance
_IMAGINED_CELLS = 12.0  # with the noise of all regions, beside a region's own
_UNRECORDED = 0.5  # the relative error of what a missing period's sources brought
_DISTRUSTED = 0.12  # a miss of 7 scales
_OTHER_UNIT = 3.0  # standard errors
_NONE = 1e-12  # the variance of a coefficient that is left out
_LEAST_NOISE = 1e-3  # of the mean: no model is this exact


class Fit:
    """The state of one fit. Arrays of parameters have a row for each region, as in `Posterior`."""

    posterior: Posterior
    expected: list[Expected]
    follows_demand: FloatArray

    def __init__(self, history: History, tests: Sequence[Test], has_baseline: bool, half_life: float | None) -> None:
        """A `half_life` of None lets the level drift, and an infinite one does not."""
        self.history, self.tests, self.has_baseline, self.half_life = history, tests, has_baseline, half_life
        self._lay_out(history.calendar.end)
        deviations = np.concatenate([block.deviations for block in self.layout.blocks])
        self.weights = np.zeros((len(history.tracks), len(deviations)))
        self.variances = self.weights + deviations**2
        self.scales = np.array([block.deviations[:1].sum() for block in self.layout.blocks]) ** 2
        self.power, self.noise = 1.6, PRIORS.first_noise**2 * history.rates**0.4
        self.trust = [np.ones(len(track.ends)) for track in history.tracks]
        self.convergence = Convergence(False, 0.0, _TOLERANCE, 0)
        self.pinned = 0  # how many of the first parameters stay as they are

    def until(self, date: float) -> Fit:
        """A fit that goes on from this one, and knows the outcomes up to that date."""
        other = self._copy()
        other._lay_out(date)
        other.follows_demand = following(other.responses, date, self.history.calendar.period)
        deviations = PRIORS.demand * other.follows_demand
        deviations[[lift.source for lift in other.lifts]] = PRIORS.tested_demand
        other.variances[:, other.layout.places["demand"]] = self.has_baseline * deviations**2 + _NONE
        return other

    def for_forecasts(self, progress: Progress) -> Fit:
        """With the same sources, and a level that takes over all that their spend told of demand."""
        if self.variances[0, (columns := self.layout.places["demand"])].max() <= _NONE:
            return self
        other = self._copy()
        other.weights[:, columns], other.variances[:, columns] = 0, _NONE
        other.pinned, other.lifts = self.layout.places["follows"].stop, []
        return other.solve(_MOST_STEPS, progress)

    def _copy(self) -> Fit:
        other = copy.copy(self)
        other.weights, other.variances, other.scales = self.weights.copy(), self.variances.copy(), self.scales.copy()
        return other

    def _lay_out(self, until: float) -> None:
        history, drifts = self.history, self.half_life != np.inf
        common, regional = (
            common_blocks(history, drifts, self.has_baseline, until),
            regional_blocks(history, drifts, until),
        )
        self.date, self.layout = until, Layout.of(history, list(common), list(regional), self.has_baseline)
        self.responses = [
            Response(history, self.layout, region, track, self.layout.features(track))
            for region, track in enumerate(history.tracks)
        ]
        self.counted = [
            (track.known & (track.ends <= until + history.step_slack + 1))
            * recency(track.ends, self.half_life or np.inf, until)
            for track in history.tracks
        ]
        self.lifts = [
            test.lift(history, self.responses) for test in self.tests if test.end <= until + history.calendar.slack
        ]

    @property
    def sources(self) -> Sources:
        return Sources.of(self.layout, self.weights[0])

    def solve(self, most_steps: int, progress: Progress) -> Fit:
        settled, steps, gap = 0, 0, np.inf
        while settled < 2 and steps < min(most_steps, _MOST_STEPS):
            progress(1 - 1 / (1 + steps / 10) ** 2)
            gap, steps = self._step(learn=hasattr(self, "posterior") or steps > 1), steps + 1
            settled = (settled + 1) * (gap < _TOLERANCE and steps > _SETTLING)
            if not self.pinned and (steps == 2 * _SETTLING or (settled == 2 and steps < 2 * _SETTLING)):
                settled *= not self._moved_other_units()
        self._linearise()
        self.convergence = Convergence(gap < 30 * _TOLERANCE, gap, 30 * _TOLERANCE, steps)
        return self

    def variance(self, region: int, means: FloatArray) -> FloatArray:
        """Of outcomes with these means, if they were normal with the information that Student's law has."""
        freedom = PRIORS.noise_freedom
        return np.asarray(self.noise[region] * means**self.power * (freedom + 3) / (freedom + 1))

    def mean_variances(self, region: int, jacobian: FloatArray) -> FloatArray:
        """Of the expected outcomes that have these derivatives."""
        return self.posterior.variances_of(region, jacobian * (np.arange(jacobian.shape[1]) >= self.pinned))

    def spread(self, name: str, region: int) -> float:
        """The variance of a new coefficient of that block, and of the region's own, if they are like those so far."""
        blocks = (self.layout.places.get(each) for each in (name, f"region {name}"))
        return sum(float(self.variances[region, columns].mean()) for columns in blocks if columns)

    def distrusted(self, region: int) -> BoolArray:
        """The cells that missed by more than Student's law would give once in a long history."""
        return (self.trust[region] < _DISTRUSTED) & (self.counted[region] > 0)

    @property
    def calibration(self) -> float:
        """The factor that makes the totals agree, which a fit that distrusts large misses leaves a little off."""
        came = due = 1e-300
        for region, (track, found) in enumerate(zip(self.history.tracks, self.expected, strict=True)):
            weights = self.counted[region] * ~self.distrusted(region)
            came, due = came + float(weights @ track.outcomes), due + float(weights @ found.cells)
        return float(came / due)

    @property
    def credit(self) -> float:
        """The sources' share of the outcome."""
        pairs = list(zip(self.counted, self.expected, strict=True))
        return float(
            sum((w > 0) @ found.added for w, found in pairs) / sum((w > 0) @ found.cells for w, found in pairs)
        )

    def _linearise(self) -> tuple[list[FloatArray], list[FloatArray], list[FloatArray]]:
        """Each region's Jacobian and residuals, over their standard errors, and the weights of its cells' deviances."""
        self.expected = [each.expected(own, True) for each, own in zip(self.responses, self.weights, strict=True)]
        jacobians, residuals, weights = [], [], []
        for region, (found, track) in enumerate(zip(self.expected, self.history.tracks, strict=True)):
            variance = self.variance(region, found.cells) + (_UNRECORDED * found.unrecorded) ** 2
            precision = self.counted[region] * self.trust[region] / variance
            jacobians.append(found.jacobian * np.sqrt(precision)[:, None])
            jacobians[-1][:, : self.pinned] = 0
            residuals.append((track.outcomes - found.cells) * np.sqrt(precision))
            weights.append(precision * found.cells**self.power)
        for lift in self.lifts:
            for region, row, residual in lift.rows(self.weights):
                jacobians[region], residuals[region] = (
                    np.vstack([jacobians[region], row]),
                    np.append(residuals[region], residual),
                )
        self.posterior = Posterior.of(jacobians, self.variances, self.layout.n_common)
        return jacobians, residuals, weights

    def _step(self, learn: bool) -> float:
        """Returns what Newton's step promised."""
        (jacobians, residuals, cell_weights), n = self._linearise(), self.layout.n_common
        pulls = np.array([residual @ jacobian for residual, jacobian in zip(residuals, jacobians, strict=True)])
        prior = self.weights / self.variances
        prior[:, : self.pinned] = 0
        gradient = pulls[:, :n].sum(axis=0) - prior[0, :n], (pulls - prior)[:, n:]
        step, law = self.posterior.solve(*gradient), Tweedie(1.0, self.power)
        promise = float(gradient[0] @ step[0, :n] + np.vdot(gradient[1], step[:, n:])) / 2

        def loss(weights: FloatArray, cells: list[FloatArray]) -> float:
            parts = zip(cell_weights, self.history.tracks, cells, strict=True)
            squares = weights**2 / self.variances
            value = sum(each @ law.half_deviance(track.outcomes, means) for each, track, means in parts)
            return float(
                value
                + (squares[0, :n].sum() + squares[:, n:].sum()) / 2
                + sum(each.loss(weights) for each in self.lifts)
            )

        cells = [found.cells for found in self.expected]
        before, longest = loss(self.weights, cells), float(np.abs(step[0, : self.layout.places["follows"].stop]).max())
        for length in min(1, 1.5 / max(longest, 1e-9)) * 0.4 ** np.arange(8):
            weights = self.weights + length * step
            tried = [each.expected(own).cells for each, own in zip(self.responses, weights, strict=True)]
            if loss(weights, tried) <= before - 0.25 * length * promise:
                self.weights, cells = weights, tried
                break
        posterior = self.posterior.variances()
        told = 1 - posterior / self.variances
        if learn:
            self._learn_noise(cells, told[:, n:].sum(axis=1) + told[0, :n].sum() / len(cells))
            self._learn_scales(posterior, told)
        return promise / float(told[0, :n].sum() + told[:, n:].sum() + 10)

    def _learn_noise(self, cells: list[FloatArray], parameters: FloatArray) -> None:
        """Each region's scale, drawn toward that of all, and each cell's trust under Student's law."""
        tracks, freedom = self.history.tracks, PRIORS.noise_freedom
        regions = np.repeat(np.arange(len(cells)), [len(each) for each in cells])
        outcomes, means = np.concatenate([track.outcomes for track in tracks]), np.concatenate(cells)
        counted, trust = np.concatenate(self.counted), np.concatenate(self.trust)
        unrecorded = (_UNRECORDED * np.concatenate([found.unrecorded for found in self.expected])) ** 2
        kept = 1 / (1 + unrecorded / (self.noise[regions] * means**self.power))
        counts = np.bincount(regions, counted) + 1e-9
        free = np.maximum(counts - parameters, 0.1 * counts)

        def fitted(power: float) -> tuple[float, FloatArray, FloatArray]:
            deviances = 2 * np.maximum(Tweedie(1.0, power).half_deviance(outcomes, means), 0) * kept
            squares = np.bincount(regions, counted * trust * deviances)
            sizes = self.history.rates ** (2 - power)
            common = (squares.sum() + 0.1**2 * sizes.mean()) / (free.sum() + 1)  # an imagined cell, for short histories
            noise = np.maximum((squares + _IMAGINED_CELLS * common) / (free + _IMAGINED_CELLS), _LEAST_NOISE**2 * sizes)
            spread = power * counted @ np.log(np.maximum(outcomes, 0.1 * means))
            return float(counts.sum() * np.log(common) + spread + ((power - 1.6) / 0.3) ** 2), noise, deviances

        self.power = float(min(_POWERS, key=lambda power: fitted(power)[0]))
        _, self.noise, deviances = fitted(self.power)
        followed = 1 - free / counts
        trust = (freedom + 1) / (freedom + deviances / self.noise[regions] + followed[regions])
        self.trust = np.split(np.where(counted > 0, trust, 1), np.cumsum([len(each) for each in cells])[:-1])

    def _learn_scales(self, posterior: FloatArray, told: FloatArray) -> None:
        for index, block in enumerate(self.layout.blocks):
            columns = self.layout.places[block.name]
            if block.least is None or not len(block.deviations) or columns.start < self.pinned:
                continue
            own = (slice(1 if columns.start < self.layout.n_common else None), columns)
            squares, tails = self.weights[own] ** 2, self.variances[own] / self.scales[index]
            imagined = 1.0 if block.least == block.deviations[0] else PRIORS.imagined
            scale = ((squares / tails).sum() + imagined * block.deviations[0] ** 2) / (
                told[own].sum() + imagined + 1e-9
            )
            scale = self.scales[index] = max(scale, PRIORS.least_scale**2)
            if (
                block.freedom < np.inf
            ):  # MacKay's rule for each coefficient, with the block's scale as its imagined ones
                tails = (block.freedom + squares / scale) / (block.freedom + np.maximum(told[own], 0))
            self.variances[:, columns] = scale * tails

    def _moved_other_units(self) -> bool:
        """Amounts that are not money can make a prior so low that no step finds what the data clearly says."""
        columns, parts = self.layout.places["returns"], self.sources.parts
        variances, weights = self.variances[0, columns], self.weights[0, columns]
        information = np.maximum(1 / np.diag(self.posterior.common)[columns] - 1 / variances, 1e-300)
        ratios = 1 + weights / variances / information
        moved = (ratios * np.sqrt(information) > _OTHER_UNIT) & (ratios > _OTHER_UNIT)
        self.weights[:, columns] += np.log(np.where(moved, np.clip(ratios, 1, np.maximum(parts.sum() / parts, 1)), 1))
        self.variances[:, columns] = np.where(
            moved, np.maximum(self.weights[0, columns] ** 2 / 4, variances), variances
        )
        return bool(moved.any())
