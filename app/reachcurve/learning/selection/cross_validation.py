"""Fit every candidate without some cascades, and predict those."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray
from reachcurve.learning.calibration import fit_calibrated
from reachcurve.learning.candidates.interface import Candidate, Fit, Task
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.marginals.marginals import Marginals
from reachcurve.learning.preparation import Prepared, fit_marginals, nobody, prepare
from reachcurve.learning.progress import Progress
from reachcurve.learning.selection.folds import Folds
from reachcurve.learning.selection.scores import Predictions, TestSet
from reachcurve.learning.settings import FitSettings
from reachcurve.model.comparison import poisson_deviances
from reachcurve.model.report import Errors, HeldOut


@dataclass(frozen=True)
class CrossValidation:
    """Arrays over sets, or over cascades, have those of all folds end to end."""

    data: Binned  # with equal weights
    folds: Folds
    tests: list[TestSet]
    predicted: Predictions  # with a first axis for the candidates
    fits: list[list[Fit]]  # the candidates', without each fold
    marginals: list[Marginals | None]  # without each fold

    @classmethod
    def run(
        cls, whole: Prepared, candidates: list[Candidate], folds: Folds, settings: FitSettings, progress: Progress
    ) -> CrossValidation:
        data, ones = whole.data, np.ones(whole.data.table.n_cascades)
        even = data if whole.level is None else data.reweighed(ones, ones)
        tests, found = [TestSet.of(even, held) for held in folds.held], []
        fold_fits, fold_marginals = [], []
        own_marginals, by_date = all(candidate.own_marginals for candidate in candidates), folds.split == "date"
        for held, test, part in zip(folds.held, tests, progress.split(*[1] * len(tests)), strict=True):
            measuring, *fitting = part.split(1 - own_marginals, *(candidate.cost / 2 for candidate in candidates))
            if by_date:  # later cascades must not show in the drift that forecasts them
                prepared = prepare(even.rebinned(~held), settings, measuring)
                training, marginals = prepared.data, prepared.marginals
            elif own_marginals:  # the whole's marginals serve, and their timing needs the whole's bins
                training = data.only(~held)
                marginals = whole.marginals if training.has_evidence else None
            else:
                marginals = fit_marginals(training := data.rebinned(~held), settings, measuring)
            fits, predictions = [], []
            for candidate, step in zip(candidates, fitting, strict=True):
                task = marginals and Task(training, marginals, settings, step.part(0, 0.9), rough=True)
                fits.append(fit_calibrated(candidate, task) if task else nobody(training, settings))
                predictions.append(
                    test.predict(data, fits[-1], ones if by_date else data.table.levels, step.part(0.9, 1))
                )
            found.append(predictions)
            fold_fits.append(fits)
            fold_marginals.append(marginals)
        of_candidates = [_joined(list(predictions)) for predictions in zip(*found, strict=True)]
        predicted = Predictions(np.array([p.curves for p in of_candidates]), np.array([p.sizes for p in of_candidates]))
        return cls(even, folds, tests, predicted, fold_fits, fold_marginals)

    @property
    def observed(self) -> Predictions:
        return _joined([test.observed for test in self.tests])

    @property
    def watched(self) -> FloatArray:
        return np.vstack([test.watched for test in self.tests])

    @property
    def is_real(self) -> BoolArray:
        """Whether a set ran, and is not an imagined union."""
        return np.concatenate([np.arange(len(test.watched)) < len(test.sets) for test in self.tests])

    @property
    def is_combined(self) -> BoolArray:
        widths = self.data.table.design.widths
        return np.concatenate([np.append(widths[test.sets], [2] * len(test.unions)) > 1 for test in self.tests])

    def deviances(self, shares: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Each cascade's Poisson deviance under that blend, under the shrunk means, and under one average."""
        rival, average = _joined([t.rival for t in self.tests]).sizes, np.concatenate([t.average for t in self.tests])
        ours, theirs, alike = (
            self.data.table.worth * poisson_deviances(self.observed.sizes, sizes)
            for sizes in (shares @ self.predicted.sizes, rival, average)
        )
        return ours, theirs, alike

    def errors(self, shares: FloatArray, chosen: BoolArray) -> Errors | None:
        if not (counted := (self.watched > 0) & chosen[:, None]).any():
            return None
        ours, theirs = (
            self.data.table.worth * float(np.abs(curves - self.observed.curves)[counted].mean())
            for curves in (
                np.tensordot(shares, self.predicted.curves, 1),
                _joined([t.rival for t in self.tests]).curves,
            )
        )
        return Errors(int(counted.any(axis=1).sum()), ours, theirs, ours / theirs if theirs > 1e-9 else None)

    def held_out(self, shares: FloatArray) -> HeldOut | None:
        if (overall := self.errors(shares, self.is_real)) is None:
            return None
        asked = [array for test in self.tests for array in (test.sets, test.observed.curves, test.watched)]
        (ours, theirs, _), observed = self.deviances(shares), float(self.observed.sizes.sum())
        rival = sum(float(test.rival.sizes.sum()) for test in self.tests)
        return HeldOut(
            **vars(overall),
            split=self.folds.split,
            split_id=hashlib.sha256(b"".join(array.tobytes() for array in asked)).hexdigest()[:12],
            cascades=int(sum(held.sum() for held in self.folds.held)),
            combined=self.errors(shares, self.is_combined),
            deviance=float(ours.mean()),
            predicted_over_observed=float((shares @ self.predicted.sizes).sum()) / observed if observed else None,
            baseline_deviance=float(theirs.mean()),
            baseline_predicted_over_observed=rival / observed if observed else None,
        )


def _joined(parts: list[Predictions]) -> Predictions:
    return Predictions(np.vstack([part.curves for part in parts]), np.concatenate([part.sizes for part in parts]))
