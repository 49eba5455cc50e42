"""Fit every candidate without some cascades, and predict those."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray
from reachcurve.learning.calibration import fit_calibrated
from reachcurve.learning.candidates.interface import Candidate, Fit, Task
from reachcurve.learning.candidates.means import Means, simple_means, with_means
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.progress import Progress
from reachcurve.learning.regression.marginals import Effects, Marginals, fit_marginals
from reachcurve.learning.regression.trust import DISTRUSTED
from reachcurve.learning.selection.folds import Fold
from reachcurve.learning.selection.scores import Predictions, TestSet
from reachcurve.learning.settings import FitSettings
from reachcurve.model.blend import Blend
from reachcurve.model.observed import poisson_deviances
from reachcurve.model.report import Errors, HeldOut, Split
from reachcurve.model.terms import RivalName


@dataclass(frozen=True)
class Mixture:
    """The fits that have a share of a model, by the place of their candidate."""

    fits: dict[int, Fit]
    shares: dict[int, float]

    @classmethod
    def of(
        cls, candidates: list[Candidate], shares: FloatArray, rules: list[Means], task: Task, done: dict[int, Fit]
    ) -> Mixture:
        """The shares past the candidates' are those of `rules`, which the first candidate takes in with its own."""
        own, of_rules = shares[: len(candidates)].copy(), shares[len(candidates) :]
        own[0] += of_rules.sum()
        chosen, fits = np.flatnonzero(own).tolist(), {}
        for index, part in zip(chosen, task.progress.split(*(candidates[i].cost for i in chosen)), strict=True):
            taken = [
                (share / own[0], rule) for share, rule in zip(of_rules, rules, strict=True) if share and index == 0
            ]
            given = replace(task, marginals=with_means(task.marginals, taken), progress=part)
            fits[index] = done[index] if index in done and not taken else fit_calibrated(candidates[index], given)
        return cls(fits, {index: float(own[index]) for index in chosen})

    @cached_property
    def function(self) -> Blend:
        extending = sum(self.shares[index] for index, fit in self.fits.items() if fit.component.extends)
        return Blend(tuple(fit.component.scaled(self.shares[i], 1 / (extending or 1)) for i, fit in self.fits.items()))

    @cached_property
    def effects(self) -> Effects:
        return Effects.average([fit.effects for fit in self.fits.values()], [*self.shares.values()])


@dataclass(frozen=True)
class Validated:
    """One fold."""

    held: BoolArray
    known_share: float
    test: TestSet
    factors: FloatArray  # (n_cascades,): of each one's context and region, as the known cascades teach them
    task: Task | None  # None if the known cascades hold nothing to learn from
    fits: dict[int, Fit]
    rules: list[Means]
    predicted: list[Predictions]  # of each candidate, and then of each rule


@dataclass(frozen=True)
class CrossValidation:
    """Arrays over sets, or over cascades, have those of all folds end to end. Distrusted cascades are not scored."""

    data: Binned  # with equal weights, and the levels that a forecast of each cascade may know
    split: Split
    names: list[str]  # of the candidates, and then of the rules
    folds: list[Validated]

    @classmethod
    def run(
        cls,
        whole: Marginals,
        candidates: list[Candidate],
        rules: list[str],
        split: Split,
        folds: list[Fold],
        settings: FitSettings,
        progress: Progress,
    ) -> CrossValidation | None:
        """None if no cascade can be held out."""
        even, trusted, found = whole.given, whole.fitting.trust > DISTRUSTED, []
        by_date = even.tied(even.table.widths()) * even.table.levels
        plain = by_date if split == "date" else whole.data.table.levels / whole.factors(even.table)
        levels = plain.copy()
        folds = [fold for fold in folds if (fold.held & trusted).any()]
        for fold, part in zip(folds, progress.split(*[1] * len(folds)), strict=True):
            measuring, *fitting = part.split(1, *(candidate.cost / 4 for candidate in candidates))
            test, fits, means = TestSet.of(even, fold.known & trusted, fold.held & trusted), {}, []
            marginals = fit_marginals(even.rebinned(fold.known), settings, measuring)
            task, predicted = Task(marginals, settings, Progress(), rough=True) if marginals else None, []
            factors = marginals.factors(even.table) if marginals else np.ones(len(plain))
            data, levels[fold.held] = even.reweighed(even.table.weights, plain * factors), (plain * factors)[fold.held]
            if task is None:
                predicted = [test.observed.scaled(0.0)] * (len(candidates) + len(rules))
            else:
                for index, (candidate, step) in enumerate(zip(candidates, fitting, strict=True)):
                    fits[index] = fit_calibrated(candidate, replace(task, progress=step.part(0, 0.9)))
                    predicted.append(test.predict(data, fits[index], step.part(0.9, 1)))
                own = simple_means(task.marginals) if rules else {}
                means = [own.get(name, Means(task.marginals.reach)) for name in rules]
                ratios = (each.ratios(task.marginals, test.design) for each in means)
                predicted += [test.rescaled(data, predicted[0], fits[0].effects.baseline, each) for each in ratios]
            known = float(fold.known.mean())
            found.append(Validated(fold.held & trusted, known, test, factors, task, fits, means, predicted))
        data = even.reweighed(even.table.weights, levels)
        return cls(data, split, [*(candidate.name for candidate in candidates), *rules], found) if found else None

    @cached_property
    def predicted(self) -> Predictions:
        """With a first axis for the names."""
        each = [_joined(list(own)) for own in zip(*(fold.predicted for fold in self.folds), strict=True)]
        return Predictions(np.array([own.curves for own in each]), np.array([own.sizes for own in each]))

    @cached_property
    def observed(self) -> Predictions:
        return _joined([fold.test.observed for fold in self.folds])

    @cached_property
    def watched(self) -> FloatArray:
        return np.vstack([fold.test.watched for fold in self.folds])

    @cached_property
    def is_real(self) -> BoolArray:
        """Whether a set ran, and is not an imagined union."""
        return np.concatenate([np.arange(len(fold.test.watched)) < len(fold.test.sets) for fold in self.folds])

    @cached_property
    def is_combined(self) -> BoolArray:
        return np.concatenate([fold.test.design.widths > 1 for fold in self.folds])

    @cached_property
    def rivals(self) -> dict[RivalName, FloatArray]:
        """Each simple rule's sizes. In a fold that does not allow it, a shrunk mean stands in."""
        tests = [fold.test for fold in self.folds]
        names = dict.fromkeys(name for test in tests for name in test.rivals)
        return {name: np.concatenate([t.rivals.get(name, t.rivals["shrunk_mean"]) for t in tests]) for name in names}

    @property
    def sources_alike(self) -> FloatArray:
        """The sizes if only the circumstances told campaigns apart."""
        return np.concatenate([fold.test.rivals["average"] * fold.factors[fold.test.cascades] for fold in self.folds])

    def deviances(self, sizes: FloatArray) -> FloatArray:
        """Each cascade's Poisson deviance under that forecast."""
        return self.data.table.worth * poisson_deviances(self.observed.sizes, sizes)

    def errors(self, shares: FloatArray, chosen: BoolArray) -> Errors | None:
        if not (counted := (self.watched > 0) & chosen[:, None]).any():
            return None
        ours, theirs = (
            self.data.table.worth * float(np.abs(curves - self.observed.curves)[counted].mean())
            for curves in (
                np.tensordot(shares, self.predicted.curves, 1),
                np.vstack([f.test.summed_means for f in self.folds]),
            )
        )
        return Errors(int(counted.any(axis=1).sum()), ours, theirs, ours / theirs if theirs > 1e-9 else None)

    def held_out(self, shares: FloatArray) -> HeldOut | None:
        if (overall := self.errors(shares, self.is_real)) is None:
            return None
        asked = [
            array for fold in self.folds for array in (fold.test.sets, fold.test.observed.curves, fold.test.watched)
        ]
        ours, theirs, observed = shares @ self.predicted.sizes, self.rivals["shrunk_mean"], self.observed.sizes
        return HeldOut(
            **vars(overall),
            split=self.split,
            split_id=hashlib.sha256(b"".join(array.tobytes() for array in asked)).hexdigest()[:12],
            cascades=int(sum(fold.held.sum() for fold in self.folds)),
            combined=self.errors(shares, self.is_combined),
            deviance=float(self.deviances(ours).mean()),
            predicted_over_observed=float(ours.sum() / observed.sum()) if observed.any() else None,
            baseline_deviance=float(self.deviances(theirs).mean()),
            baseline_predicted_over_observed=float(theirs.sum() / observed.sum()) if observed.any() else None,
            absolute_error=self.data.table.worth * float(np.abs(ours - observed).mean()),
            baseline_absolute_error=self.data.table.worth * float(np.abs(theirs - observed).mean()),
        )


def _joined(parts: list[Predictions]) -> Predictions:
    return Predictions(np.vstack([part.curves for part in parts]), np.concatenate([part.sizes for part in parts]))
