"""Attempts to refute a model. Its verdict is `good` only if it survives them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import bdtr

from reachcurve.arrays import BoolArray, FloatArray
from reachcurve.figures import about
from reachcurve.learning.calibration import hit_factor
from reachcurve.learning.progress import Progress
from reachcurve.learning.regression.fitting import Fitting
from reachcurve.learning.regression.marginals import Effects, Marginals
from reachcurve.learning.regression.trust import LEAST
from reachcurve.learning.selection.cross_validation import CrossValidation
from reachcurve.learning.settings import FitSettings
from reachcurve.model.dose import dose
from reachcurve.model.report import Check, Report
from reachcurve.model.terms import RivalName
from reachcurve.notices import Notice

_FEWEST = 8  # held-out cascades
_CLEAR = 2.0  # standard errors
_ENOUGH_TO_COMPARE = 4  # sources
_LEAST_HELD, _CHANCE = 0.8, 0.01  # a 90% range fails if it holds less, and luck would hardly explain that
_EXTREMES, _MOST_EXTREMES = 0.02, 3  # of the cascades
_BEST, _FEWEST_BEST = 0.1, 10  # of the sources: those that one would pick
_MOST_MOVED = 0.2
_CLEAR_MISS, _NOTABLE_MISS = 3.5, 0.15  # in standard errors, and as a share
_UNSOUND = (
    "events_unexplained",
    "few_features",
    "horizon_cuts_responses",
    "not_converged",
    "poor_fit",
    "responses_before_sources",
    "size_not_proportional",
)
_RULES: dict[RivalName, str] = {
    "average": "one average for all campaigns",
    "recent_average": "the average of recent campaigns",
    "shrunk_mean": "each source's average",
    "rate": "each source's rate times its amount",
    "last_quarter": "the last quarter's average",
    "last_year": "the same period of the year before",
}
WARNING_OF_CHECK = {
    "beats_simple_rules": "loses_to_mean",
    "tells_sources_apart": "sources_alike",
    "ranges_hold": "ranges_missed",
    "stable_without_extremes": "unstable",
    "explains_controls": "controls_unexplained",
    "placebo_gets_little": "placebo_credited",
    "baseline_is_credible": "baseline_doubtful",
    "agrees_with_experiments": "experiment_missed",
}


@dataclass(frozen=True)
class Exam:
    """What the checks look at."""

    report: Report
    settings: FitSettings
    marginals: Marginals
    effects: Effects  # of the model
    validation: CrossValidation | None
    shares: FloatArray
    held: BoolArray  # whether each held-out campaign ended inside its 90% range

    def deviances(self) -> tuple[FloatArray, dict[RivalName, FloatArray]]:
        """Each held-out cascade's, under the model and under each rule."""
        if (validation := self.validation) is None:
            return np.zeros(0), {}
        theirs = {name: validation.deviances(sizes) for name, sizes in validation.rivals.items()}
        return validation.deviances(self.shares @ validation.predicted.sizes), theirs


def beats_simple_rules(exam: Exam) -> Check:
    return against_rules(*exam.deviances(), exam.marginals.data.table.worth, _held_out(exam))


def against_rules(
    ours: FloatArray, theirs: dict[RivalName, FloatArray], worth: float, tried: str, together: int = 1
) -> Check:
    """From deviances on what was `tried`, of which so many miss `together`."""
    if len(ours) < _FEWEST:
        return Check("beats_simple_rules", "untested", f"There are too few {tried} to compare it with simple rules.")
    rule = min(theirs, key=lambda name: (theirs[name].mean(), name != "shrunk_mean"))
    gaps, trifle = ours - theirs[rule], 0.02 * theirs[rule].mean() + 0.2 * worth
    clear = abs(gaps.mean()) > max(_CLEAR * gaps.std() / np.sqrt(len(gaps) / together), trifle)
    clear |= 2 * ours.mean() + trifle < theirs[rule].mean()  # a rule's few large misses would hide its many small ones
    standing = "alike" if not clear else "worse" if gaps.mean() > 0 else "better"
    said = {"alike": "about as well as", "worse": "worse than", "better": "better than"}[standing]
    return Check(
        "beats_simple_rules",
        "failed" if standing == "worse" else "passed",
        f"On {len(ours):,} {tried} it forecast {said} {_RULES[rule]}, the best simple rule.",
        float(ours.mean() / theirs[rule].mean()) if theirs[rule].mean() > 1e-9 else None,
        {"standing": standing, "rule": rule, "count": len(ours)},
    )


def tells_sources_apart(exam: Exam) -> Check:
    (ours, _), data, validation = exam.deviances(), exam.report.data, exam.validation
    if not validation or len(ours) < _FEWEST or min(data.sources, data.source_sets) < _ENOUGH_TO_COMPARE:
        return Check("tells_sources_apart", "untested", "There are too few sources or campaigns to test its ranking.")
    ratio = float((ours.mean() + 1e-9) / (validation.deviances(validation.sources_alike).mean() + 1e-9))
    if ratio < 0.98:
        return Check("tells_sources_apart", "passed", "It forecast better than one average for all campaigns.", ratio)
    message = (
        "It forecast no better than one average for all campaigns, so its ranking of the sources may be luck. "
        "Run each source more often, or add their attributes."
    )
    return Check("tells_sources_apart", "failed", message, ratio)


def ranges_hold(exam: Exam) -> Check:
    return ranges_held(exam.held, _held_out(exam))


def ranges_held(held: BoolArray, tried: str, together: int = 1) -> Check:
    n, inside = len(held), int(held.sum())
    if n < _FEWEST:
        return Check("ranges_hold", "untested", f"There are too few {tried} to test its ranges.")
    failed = bool(inside < _LEAST_HELD * n and bdtr(inside // together, n // together, 0.9) < _CHANCE)
    message = f"Its 90% range held {'only ' * failed}{inside:,} of {n:,} {tried}."
    return Check("ranges_hold", "failed" if failed else "passed", message, inside / n, {"count": n})


def stable_without_extremes(exam: Exam) -> Check:
    marginals, fitting, n = exam.marginals, exam.marginals.fitting, exam.marginals.data.table.n_cascades
    if n < _FEWEST:
        return Check("stable_without_extremes", "untested", "There are too few campaigns to leave any out.")
    count, kept = int(np.clip(_EXTREMES * n, 1, _MOST_EXTREMES)), np.ones(n, dtype=bool)
    misses = np.abs(marginals.data.sizes - fitting.foreseen) * fitting.fit.seen.weights / fitting.trust
    kept[np.argsort(-misses, kind="stable")[:count]] = False
    without = (
        replace(fitting, trust=np.where(kept, fitting.trust, LEAST)).weighed().solved(exam.settings, 1e-3, Progress())
    )
    before, after = hit_factor(marginals) * _answers(fitting), hit_factor(marginals, kept) * _answers(without)
    best = np.argsort(-before[0], kind="stable")[: max(int(_BEST * before.shape[1]), _FEWEST_BEST)]
    moved = float((np.abs(after - before)[:, best].sum(axis=1) / before[:, best].sum(axis=1)).max())
    which = "its most extreme campaign" if count == 1 else f"its {count} most extreme campaigns"
    message = f"Without {which}, the reach of the best sources moves by {moved:.0%}."
    return Check(
        "stable_without_extremes", "failed" if moved > _MOST_MOVED else "passed", message, moved, {"count": count}
    )


def _answers(fitting: Fitting) -> FloatArray:
    """The reach of each source that ran, at its usual amount and, if amounts varied, at twice that."""
    fit, coverage = fitting.fit, fitting.fit.coverage
    effects = Effects(np.zeros(0), fit.dose.of_all(len(fitting.prior.means))[fitting.readings.ran])
    doubled = dose(np.array(2.0 if fit.dose.size else 1.0), effects.exponent, effects.saturation)
    return np.array([coverage.reach, coverage.crowd.reach(doubled * coverage.hazards)])


def explains_controls(exam: Exam) -> Check:
    data, table = exam.marginals.data, exam.marginals.data.table
    if not (controls := table.widths() == 0).any():
        return Check("explains_controls", "untested", "There are no controls, so nothing shows what comes anyway.")
    sizes, means = data.sizes[controls], exam.effects.baseline * (table.windows * table.levels)[controls]
    weights = exam.marginals.fitting.trust[controls]
    observed, expected = float(weights @ sizes), float(weights @ means)
    noise = weights @ np.maximum(exam.marginals.evidence.dispersion.variance(means + 1e-9), means) + 1
    failed = abs(observed - expected) > max(_CLEAR_MISS * np.sqrt(noise), _NOTABLE_MISS * observed)
    came, due = (table.worth * total / weights.sum() for total in (observed, expected))
    message = f"A control brought {about(came)} on average, where it expects {about(due)}."
    if failed:
        message += " The controls differ from the campaigns in more than their sources, so its effects may be far off."
    figure = observed / expected if expected > 1e-9 else None
    return Check(
        "explains_controls", "failed" if failed else "passed", message, figure, {"observed": came, "expected": due}
    )


def fit_is_sound(exam: Exam) -> Check:
    return soundness(exam.report)


def soundness(report: Report) -> Check:
    if faults := [warning for warning in report.warnings if warning.code in _UNSOUND]:
        message = faults[0].arguments.get("cause", faults[0].message)
        return Check("fit_is_sound", "failed", message.rstrip(".") + ".", len(faults), {"code": faults[0].code})
    explained = report.fitted.predicted_over_observed
    return Check(
        "fit_is_sound", "passed", "The fit settled, and accounts for the responses that it was given.", explained
    )


CHECKS = beats_simple_rules, ranges_hold, tells_sources_apart, stable_without_extremes, explains_controls, fit_is_sound


def check_warnings(checks: tuple[Check, ...]) -> Iterator[Notice]:
    """A failed check travels with the answers too."""
    for check in checks:
        if check.outcome == "failed" and check.name in WARNING_OF_CHECK:
            yield Notice(WARNING_OF_CHECK[check.name], f"The model failed a check. {check.message}", check.arguments)


def _held_out(exam: Exam) -> str:
    return "later campaigns" if exam.validation and exam.validation.split == "date" else "held-out campaigns"
