"""Gauss-Newton steps to the posterior's mode. Between them, the noise and the priors' scales are learned (MacKay)."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.learning.progress import Progress
from reachcurve.learning.regression.recency import recency
from reachcurve.learning.regression.tweedie import Tweedie
from reachcurve.learning.timeline.demand import Following
from reachcurve.learning.timeline.effects import common_blocks, regional_blocks
from reachcurve.learning.timeline.experiments import Test
from reachcurve.learning.timeline.history import History
from reachcurve.learning.timeline.noise import Noise
from reachcurve.learning.timeline.parameters import Layout, Sources
from reachcurve.learning.timeline.posterior import Posterior
from reachcurve.learning.timeline.priors import PRIORS
from reachcurve.learning.timeline.response import Expected, Response
from reachcurve.model.report import Convergence

_TOLERANCE, _CONVERGED = 1e-3, 3e-2  # nats that the next step would gain, for each parameter that the data determines
_FEWEST_STEPS, _MOST_STEPS = 6, 100
_LONGEST_STEP = 1.5  # in a logarithm or a logit of the sources
_OTHER_UNIT = 3.0  # standard errors
_MIRACLE = 3.0  # times the common return
_NONE = 1e-12  # the variance of a coefficient that is left out
_OF_SOURCES = "sources", "returns", "shapes", "fullness", "follows", "region returns", "region response"


class Fit:
    """The state of one fit. Arrays of parameters have a row for each region, as in `Posterior`."""

    posterior: Posterior
    expected: list[Expected]
    following: Following
    convergence: Convergence

    def __init__(self, history: History, tests: Sequence[Test], has_baseline: bool, half_life: float | None) -> None:
        """A `half_life` of None lets the level drift, and an infinite one does not."""
        self.history, self.tests, self.has_baseline, self.half_life = history, tests, has_baseline, half_life
        self._lay_out(history.calendar.end)
        self.scales = np.array([block.deviations[:1].sum() for block in self.layout.blocks]) ** 2
        self.weights = np.zeros((len(history.tracks), len(self.layout.kinds)))
        self.variances = self.weights + np.concatenate([block.deviations for block in self.layout.blocks]) ** 2
        self.free = np.ones(len(self.layout.kinds), dtype=bool)
        self.noise, self.suspected = Noise.at_first(history), np.zeros(len(self.layout.spend), dtype=bool)

    def until(self, date: float) -> Fit:
        """A fit that goes on from this one, and knows the outcomes up to that date. It is still to be solved."""
        other = self._copy()
        other._lay_out(date)
        other.following = Following.of(other.responses, date, self.history.calendar.period)
        other._allow_for_demand()
        return other

    def for_forecasts(self, progress: Progress) -> Fit:
        """With the same sources, and a level that takes over all that their spend told of demand."""
        if self.variances[0, (columns := self.layout.places["demand"])].max() <= _NONE:
            return self
        other = self._copy()
        other.weights[:, columns], other.variances[:, columns], other.lifts = 0, _NONE, []
        other.free[self.layout.columns(*_OF_SOURCES)] = False
        return other.solve(_MOST_STEPS, progress)

    def holding(self, name: str, weight: float) -> Fit:
        """With a block that stays at that value. It is still to be solved."""
        other, columns = self._copy(), self.layout.places[name]
        other.weights[:, columns], other.free[columns] = weight, False
        return other

    def solve(self, most_steps: int, progress: Progress) -> Fit:
        settled, steps, gap = 0, 0, np.inf
        while (settled < 2 or steps < _FEWEST_STEPS) and steps < min(most_steps, _MOST_STEPS):
            progress(1 - 1 / (1 + steps / 10) ** 2)
            gap, steps = self._step(), steps + 1
            settled = (settled + 1) * (gap < _TOLERANCE)
            if steps == _FEWEST_STEPS and self._moved_other_units():
                settled = 0
            if steps >= _FEWEST_STEPS and self._doubted_miracles():
                settled = 0
        self._linearise()
        self.convergence = Convergence(gap < _CONVERGED, gap, _CONVERGED, steps)
        return self

    @property
    def sources(self) -> Sources:
        return Sources.of(self.layout, self.weights[0])

    @property
    def credit(self) -> float:
        """The sources' share of the outcome."""
        pairs = zip(self.counted, self.expected, strict=True)
        added, whole = np.sum([np.array([found.added, found.cells]) @ (weights > 0) for weights, found in pairs], 0)
        return float(added / whole)

    def surprise(self) -> float:
        """Minus the logarithm of the evidence (Laplace), but for what any fit of these outcomes has alike."""
        noise, of_cells = self.noise, 0.0
        for region, (track, found) in enumerate(zip(self.history.tracks, self.expected, strict=True)):
            law = noise.law(region)
            variances = law.variance(np.maximum(track.outcomes, 0.1 * found.cells))
            misses = 2 * noise.trust[region] * law.half_deviance(track.outcomes, found.cells)
            of_cells += float(self.counted[region] @ (np.log(variances) + misses))
        of_priors = self.layout.total(self.weights**2 / self.variances + np.log(self.variances))
        return (
            of_cells
            + of_priors
            - sum(np.linalg.slogdet(each)[1] for each in (self.posterior.common, *self.posterior.own))
        ) / 2

    def lasting(self, region: int) -> FloatArray:
        """The region's parameters without its cascades' luck, which no forecast knows."""
        weights: FloatArray = self.weights[region].copy()
        weights[self.layout.columns("luck")] = 0
        return weights

    def calibrations(self) -> tuple[float, float]:
        """The factors that make the trusted periods' totals agree, which distrust and luck leave a little off.

        The first is for coming periods, and the second for those recorded.
        """
        sums = np.full((2, 2), 1e-300)
        for region, (response, counted) in enumerate(zip(self.responses, self.counted, strict=True)):
            track, found = response.track, response.expected(self.lasting(region))
            weights = counted * ~np.isin(track.period_of, track.period_of[self.noise.distrusted(region)])
            recorded = found.cells - found.unrecorded * (not self.has_baseline)
            sums += [
                [weights @ track.outcomes, weights @ found.cells],
                np.array([track.outcomes, recorded]) @ (weights > 0),
            ]
        coming, past = (sums[:, 0] / sums[:, 1]).tolist()
        return max(coming, 1e-3), max(past, 1e-3)

    def mean_variances(self, region: int, jacobian: FloatArray) -> FloatArray:
        """Of the expected outcomes that have these derivatives."""
        return self.posterior.variances_of(region, jacobian * self.free)

    def spread(self, name: str, region: int) -> float:
        """The variance of a new coefficient of that block, and of the region's own, if they are like those so far."""
        blocks = (self.layout.places.get(each) for each in (name, f"region {name}"))
        return sum(float(self.variances[region, columns].mean()) for columns in blocks if columns)

    def _copy(self) -> Fit:
        other = copy.copy(self)
        for name in ("weights", "variances", "scales", "free"):
            setattr(other, name, getattr(self, name).copy())
        return other

    def _lay_out(self, until: float) -> None:
        history, drifts = self.history, self.half_life != np.inf
        common = list(common_blocks(history, drifts, self.has_baseline, until))
        layout = Layout.of(history, common, list(regional_blocks(history, drifts, until)), self.has_baseline)
        self.date, self.layout = until, layout
        self.responses, self.counted = list[Response](), list[FloatArray]()
        for region, track in enumerate(history.tracks):
            self.responses.append(Response(history, layout, region, track, layout.features(track)))
            known = track.known & history.ended(track.ends, until) & history.whole(track)[track.period_of]
            self.counted.append(known * recency(track.ends, self.half_life or np.inf, until))
        ended = (test for test in self.tests if test.end <= until + history.calendar.slack)
        self.lifts = [test.lift(history, self.responses) for test in ended]

    def _linearise(self) -> tuple[FloatArray, list[FloatArray]]:
        """Makes the posterior. Returns the likelihood's gradient, and the weights of the cells' deviances."""
        self.expected = [each.expected(own, True) for each, own in zip(self.responses, self.weights, strict=True)]
        jacobians, residuals, weights = [], [], []
        for region, (found, track) in enumerate(zip(self.expected, self.history.tracks, strict=True)):
            precisions = self.counted[region] * self.noise.precisions(region, found)
            jacobians.append(found.jacobian * np.outer(np.sqrt(precisions), self.free))
            residuals.append((track.outcomes - found.cells) * np.sqrt(precisions))
            weights.append(precisions * found.cells**self.noise.power)
        for region, row, residual in (each for lift in self.lifts for each in lift.rows(self.weights)):
            jacobians[region] = np.vstack([jacobians[region], row * self.free])
            residuals[region] = np.append(residuals[region], residual)
        self.posterior = Posterior.of(jacobians, self.variances, self.layout.n_common)
        return np.array([residual @ jacobian for residual, jacobian in zip(residuals, jacobians, strict=True)]), weights

    def _step(self) -> float:
        """Returns what Newton's step promised."""
        (pulls, cell_weights), layout, law = self._linearise(), self.layout, Tweedie(1.0, self.noise.power)
        prior, n = self.free * self.weights / self.variances, layout.n_common
        gradient = pulls - prior
        gradient[:, :n] = pulls[:, :n].sum(axis=0) - prior[0, :n]
        step = self.posterior.solve(gradient[0, :n], gradient[:, n:])
        promise = layout.total(gradient * step) / 2

        def loss(weights: FloatArray, expected: list[Expected]) -> float:
            parts = zip(cell_weights, self.history.tracks, expected, strict=True)
            of_cells = sum(each @ law.half_deviance(track.outcomes, found.cells) for each, track, found in parts)
            of_tests = sum(each.loss(weights) for each in self.lifts)
            return float(of_cells + of_tests + layout.total(weights**2 / self.variances) / 2)

        before, longest = loss(self.weights, self.expected), np.abs(step[:, layout.columns(*_OF_SOURCES)]).max()
        for length in _LONGEST_STEP / max(longest, _LONGEST_STEP) * 0.4 ** np.arange(8):
            weights = self.weights + length * step
            tried = [each.expected(own) for each, own in zip(self.responses, weights, strict=True)]
            if loss(weights, tried) <= before - 0.25 * length * promise:
                self.weights, self.expected = weights, tried
                break
        told = np.maximum(1 - self.posterior.variances() / self.variances, 0)
        parameters = told[:, n:].sum(axis=1) + told[0, :n].sum() / len(told)
        self.noise = self.noise.learned(self.history, self.expected, self.counted, parameters)
        self._learn_scales(told)
        return promise / (layout.total(told) + 10)

    def _allow_for_demand(self) -> None:
        deviations = PRIORS.demand * self.following.strengths
        deviations[self.suspected] = deviations[[lift.source for lift in self.lifts]] = PRIORS.demand
        self.variances[:, self.layout.places["demand"]] = self.has_baseline * deviations**2 + _NONE

    def _doubted_miracles(self) -> bool:
        """Where spend may follow demand, that is the likelier cause of a return far above the others'."""
        columns = self.layout.columns("returns")
        new = self.following.possible(self.sources.parts / self.history.steps_in_a_period) & ~self.suspected
        new &= self.weights[0, columns] > np.log(_MIRACLE)
        new[[lift.source for lift in self.lifts]] = False
        if not (new.any() and self.has_baseline and self.free[columns].all()):
            return False
        self.suspected = self.suspected | new
        self.weights[:, columns[new]], self.variances[:, columns[new]] = 0, PRIORS.own_return**2
        self._allow_for_demand()
        return True

    def _learn_scales(self, told: FloatArray) -> None:
        """Under Student's law each coefficient has a scale of its own, and the block's stands in for imagined ones."""
        for index, block in enumerate(self.layout.blocks):
            columns = self.layout.places[block.name]
            if block.imagined is None or not self.free[columns].any():
                continue
            own = (slice(1 if columns.start < self.layout.n_common else None), columns)
            squares, tails = self.weights[own] ** 2, self.variances[own] / self.scales[index]
            summed = (squares / tails).sum() + block.imagined * block.deviations[0] ** 2
            scale = self.scales[index] = max(summed / (told[own].sum() + block.imagined + 1e-9), PRIORS.least_scale**2)
            if block.freedom < np.inf:
                tails = (block.freedom + squares / scale) / (block.freedom + told[own])
            self.variances[:, columns] = scale * tails

    def _moved_other_units(self) -> bool:
        """Amounts that are not money can make a prior so low that no step finds what the data clearly says."""
        columns, parts = self.layout.places["returns"], self.sources.parts
        self._linearise()
        variances, weights = self.variances[0, columns].copy(), self.weights[0, columns]
        information = np.maximum(1 / np.diag(self.posterior.common)[columns] - 1 / variances, 1e-100)
        ratios = 1 + weights / variances / information
        moved = (np.minimum(ratios * np.sqrt(information), ratios) > _OTHER_UNIT) & self.free[columns]
        self.weights[:, columns] += np.log(np.where(moved, np.clip(ratios, 1, parts.sum() / parts), 1))
        self.variances[:, columns] = np.maximum(moved * self.weights[0, columns] ** 2 / 4, variances)
        return bool(moved.any())
