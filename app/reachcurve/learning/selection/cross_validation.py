"""Fit every candidate without some cascades, score it on them, and decide each one's share of the model."""

from __future__ import annotations

import hashlib
import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.learning.candidates.registry import Lineup, fit_candidate, fit_curves
from reachcurve.learning.candidates.tcoverage.tuning import Choice
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.marginals.marginals import SourceCurves
from reachcurve.learning.progress import Progress
from reachcurve.learning.selection.folds import Folds
from reachcurve.learning.selection.scores import Exam, errors
from reachcurve.learning.settings import FitSettings
from reachcurve.model.component import Component
from reachcurve.model.report import Candidate, CandidateName, HeldOut

_STEPS = 10  # shares are tenths,
_LEAST_STEPS = 2  # and a candidate that earns less than this would only slow the queries
# In standard errors. Random features add noise that single sources hardly show, so they must win on combined sets too.
_MARGIN, _TCOVERAGE_MARGIN = 1.0, 2.5
_TRIFLE = 1e-3  # a gain that does not pay for one more part
# These two cannot go on past the horizon, so the others must keep enough to do so.
_MOST_TCOVERAGE, _MOST_WITH_RELAYS = 5, 8
_FROM_IDS = ("people", "relays")


@dataclass(frozen=True)
class Validation:
    lineup: Lineup
    folds: Folds
    exams: list[Exam]
    answers: FloatArray  # (n_candidates, n_sets, n_times), the exams end to end
    first_fits: tuple[list[Component], IndexArray] | None  # without the first fold, and each source's row in them

    @classmethod
    def run(
        cls,
        data: Binned,
        lineup: Lineup,
        folds: Folds,
        settings: FitSettings,
        progress: Progress,
        choice: Choice | None = None,
    ) -> Validation:
        exams, answers, first_fits = [], [], None
        for held, fold_progress in zip(folds.held, progress.split(*[1] * len(folds.held)), strict=True):
            needs_curves = lineup.names != ("tcoverage",)
            measuring, *fitting = fold_progress.split(float(needs_curves), *lineup.cost(rough=True))
            exams.append(Exam.of(data, held))
            table, rows = data.table.only(~held)
            training = Binned.of(table, data.horizon)
            curves = fit_curves(training, settings, measuring) if needs_curves else None
            functions, found = [], []
            for name, part in zip(lineup.names, fitting, strict=True):
                fit = fit_candidate(
                    name, training, curves, settings, lineup.n_features, part.part(0, 0.9), rough=True, choice=choice
                )
                functions.append(fit.function)
                found.append(exams[-1].answers(fit.function, rows, part.part(0.9, 1)))
            answers.append(np.array(found))
            first_fits = first_fits or (functions, rows)
        return cls(lineup, folds, exams, np.concatenate(answers, axis=1) if answers else np.zeros(0), first_fits)

    def shares(self, curves: SourceCurves | None) -> FloatArray:
        """The blend whose gain over the preferred candidate is largest, less a margin for luck."""
        names = self.lineup.names
        blends = _blends(names)
        if self._ids_alone_show_overlap:
            blends = blends[blends @ np.isin(names, _FROM_IDS, invert=True) == 0]
        if curves is None or len(blends) == 1 or not self.exams:
            return np.asarray(blends[0])
        losses = np.einsum("bi,isj,bj->bs", blends, self._error_products(curves), blends)
        gains = losses[0] - losses
        if gains.shape[1] < 2:
            return np.asarray(blends[0])
        proven, doubtful = _least(gains, _MARGIN), _least(gains, _TCOVERAGE_MARGIN)
        if (combined := self._flags("is_combined")[~self._flags("is_union")]).sum() > 1:
            doubtful = np.minimum(doubtful, _least(gains[:, combined], _TCOVERAGE_MARGIN))
        proven = np.where(blends @ np.equal(names, "tcoverage") > 0, doubtful, proven)
        return np.asarray(blends[np.argmax(proven - _TRIFLE * (blends > 0)[:, 1:].sum(axis=1))])

    def _error_products(self, curves: SourceCurves) -> FloatArray:
        """P[i, s, j]: the mean product of candidates' errors on a set, in units of how well it can be foretold."""
        real = ~self._flags("is_union")
        observed = np.vstack([exam.observed for exam in self.exams])[real]
        cascades = np.vstack([exam.cascades for exam in self.exams])[real]
        sets = itertools.compress((sources for exam in self.exams for sources in exam.sets), real)
        expected = self.answers[:, real].mean(axis=0) + 1e-9
        noise = curves.evidence.noise.variance(np.maximum(expected, 0.1 * expected[:, -1:])) / np.maximum(cascades, 1)
        unsure = np.array([[curves.variances[sources, -1].sum()] for sources in sets]) * expected / expected[:, -1:]
        misses = (self.answers[:, real] - observed) * (cascades > 0) / np.sqrt(noise + unsure + 1e-9)
        return np.asarray(np.einsum("ist,jst->isj", misses, misses) / misses.shape[2])

    def candidates(self, shares: FloatArray) -> tuple[Candidate, ...]:
        found = []
        for index, name in enumerate(self.lineup.names):
            scored = errors(self.exams, self.answers[index], ~self._flags("is_union")) if self.exams else None
            blind = name not in _FROM_IDS and self._ids_alone_show_overlap
            note = "It ignores who responded, and no held-out set could show what that costs." if blind else None
            found.append(Candidate(name, float(shares[index]), scored.error if scored else None, note))
        return (*found, *(Candidate(name, 0.0, None, note) for name, note in self.lineup.left_out.items()))

    def held_out(self, shares: FloatArray) -> HeldOut | None:
        if not self.exams:
            return None
        answers = np.tensordot(shares, self.answers, 1)
        if (overall := errors(self.exams, answers, ~self._flags("is_union"))) is None:
            return None
        asked = [array for exam in self.exams for array in (*exam.sets, exam.observed, exam.cascades)]
        return HeldOut(
            **vars(overall),
            split=self.folds.split,
            split_id=hashlib.sha256(b"".join(array.tobytes() for array in asked)).hexdigest()[:12],
            cascades=int(sum(held.sum() for held in self.folds.held)),
            combined=errors(self.exams, answers, self._flags("is_combined")),
        )

    def first_fit(self, name: CandidateName) -> tuple[Component, IndexArray] | None:
        return self.first_fits and (self.first_fits[0][self.lineup.names.index(name)], self.first_fits[1])

    @property
    def _ids_alone_show_overlap(self) -> bool:
        real_sets = bool(self.exams) and (self._flags("is_combined") & ~self._flags("is_union")).any()
        return self.lineup.preferred == "people" and not real_sets

    def _flags(self, name: str) -> BoolArray:
        return np.concatenate([getattr(exam, name) for exam in self.exams])


def _least(gains: FloatArray, margin: float) -> FloatArray:
    n = gains.shape[1]
    return np.asarray(gains.mean(axis=1) - stdtrit(n - 1, ndtr(margin)) * gains.std(axis=1, ddof=1) / np.sqrt(n))


def _blends(names: tuple[CandidateName, ...]) -> FloatArray:
    """Every allowed set of shares. The first is the preferred candidate alone."""
    steps = np.array(list(itertools.product([*range(_STEPS, _LEAST_STEPS - 1, -1), 0], repeat=len(names))))
    steps = steps[steps.sum(axis=1) == _STEPS]
    random, relayed = steps @ np.equal(names, "tcoverage"), steps @ np.equal(names, "relays")
    allowed = (random <= _MOST_TCOVERAGE) & (random + relayed <= _MOST_WITH_RELAYS)
    return np.asarray(steps[allowed | (len(names) == 1)] / _STEPS)
