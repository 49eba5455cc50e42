"""From trials to the figures that sum them up, and the warnings about them."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from scipy.special import bdtrc, stdtrit

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.model.background import seconds
from reachcurve.model.observed import poisson_deviances
from reachcurve.model.terms import RivalName
from reachcurve.notices import Notice
from reachcurve.track_record.dates import shown
from reachcurve.track_record.limits import MAX_LISTED, MAX_LISTED_FORECASTS, MAX_LISTED_SOURCES
from reachcurve.track_record.picks import Picked, picks_of
from reachcurve.track_record.results import RangeScore, Rival, Score, Scored, SizeGroup, Standing
from reachcurve.track_record.trials import RANGES, Tally, Trial

_CHANCE = 0.025  # a finding that luck would give more often than this, on one side, is not reported as one
_FEW = 20  # cascades
_FEWEST_IN_A_GROUP = 5
_NOTABLE = 0.1  # of a total, or of a range's level: a smaller fault gets no warning, however sure it is


def score(trials: Sequence[Trial], picked: Sequence[Picked]) -> Score:
    observed, expected = _columns(trials)
    deviances = poisson_deviances(observed, expected)
    theirs = _rival_forecasts(trials)
    rivals = sorted((Rival(name, *_figures(observed, of)) for name, of in theirs.items()), key=lambda r: r.deviance)
    deviance, absolute_error, ratio = _figures(observed, expected)
    standing: Standing | None = None
    if rivals:
        gains = poisson_deviances(observed, theirs[rivals[0].name]) - deviances
        standing = "alike" if not _is_clear(gains, trials) else "better" if gains.sum() > 0 else "worse"
    n_groups = min(max(len(trials) // _FEWEST_IN_A_GROUP, 1), MAX_LISTED)
    groups = np.array_split(expected.argsort(kind="stable"), n_groups)
    return Score(
        len(trials),
        float(expected.sum()),
        float(observed.sum()),
        ratio,
        deviance,
        absolute_error,
        tuple(rivals),
        deviance / rivals[0].deviance if rivals and rivals[0].deviance > 1e-12 else None,
        standing,
        _ranges(trials, observed),
        tuple(SizeGroup(len(group), float(expected[group].mean()), float(observed[group].mean())) for group in groups),
        tuple(_scored(trials[index]) for index in (-deviances).argsort(kind="stable")[:MAX_LISTED]),
        picks_of(picked, ratio),
    )


def listed(trials: Sequence[Trial]) -> tuple[Scored, ...]:
    places = np.linspace(0, len(trials) - 1, min(len(trials), MAX_LISTED_FORECASTS)).round().astype(np.int64)
    return tuple(_scored(trials[place]) for place in places)


def _columns(trials: Sequence[Trial]) -> tuple[FloatArray, FloatArray]:
    return np.array([trial.case.observed for trial in trials]), np.array([trial.expected for trial in trials])


def _rival_forecasts(trials: Sequence[Trial]) -> dict[RivalName, FloatArray]:
    """Where a cut lacks a rival, its shrunk mean or last quarter stands in. Before the first response, all say 0."""
    names = dict.fromkeys(name for trial in trials for name in trial.rivals)
    usual = [trial.rivals.get("shrunk_mean", trial.rivals.get("last_quarter", 0.0)) for trial in trials]
    return {name: np.array([t.rivals.get(name, own) for t, own in zip(trials, usual, strict=True)]) for name in names}


def _figures(observed: FloatArray, expected: FloatArray) -> tuple[float, float, float | None]:
    ratio = float(expected.sum() / observed.sum()) if observed.any() else None
    return float(poisson_deviances(observed, expected).mean()), float(np.abs(expected - observed).mean()), ratio


def _stretches(trials: Sequence[Trial]) -> IndexArray:
    """A number for each trial, which those that tend to miss together share."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(trial.stretch or index, len(numbers)) for index, trial in enumerate(trials)])


def _is_clear(gaps: FloatArray, trials: Sequence[Trial]) -> bool:
    """Whether their mean is not 0, by Student's t. Equal gaps may still be rounding."""
    n = len(gaps := sum_by(_stretches(trials), gaps, 0))
    return n > 2 and bool(abs(gaps.mean()) > max(stdtrit(n - 1, 1 - _CHANCE) * gaps.std(ddof=1) / np.sqrt(n), 1e-3))


def _ranges(trials: Sequence[Trial], observed: FloatArray) -> tuple[RangeScore, ...]:
    if any(trial.ranges is None for trial in trials):
        return ()
    lower, upper = np.array([trial.ranges for trial in trials]).T
    below, above = observed < lower, observed > upper
    shares = ((~below & ~above).mean(axis=1).tolist(), below.mean(axis=1).tolist(), above.mean(axis=1).tolist())
    return tuple(map(RangeScore, RANGES, *shares))


def _scored(trial: Trial) -> Scored:
    case, sources = trial.case, tuple(trial.case.run)
    lower, upper = (None, None) if trial.ranges is None else trial.ranges[-1].tolist()
    start = None if case.plan.start is None else shown(seconds(case.plan.start))
    deviance = float(poisson_deviances(np.array(case.observed), np.array(trial.expected)))
    few = sources[:MAX_LISTED_SOURCES]
    return Scored(
        case.id, few, len(sources), start, trial.cut, case.t, trial.expected, lower, upper, case.observed, deviance
    )


def of_figures(found: Score, trials: Sequence[Trial]) -> Iterator[Notice]:
    observed, expected = _columns(trials)
    if found.cascades < _FEW:
        yield Notice("few_forecasts", f"Only {found.cascades} cascade(s) were scored, so every figure is rough.")
    if found.standing == "worse":
        best = found.rivals[0]
        yield Notice(
            "loses_to_rival",
            f"The simple rival {best.name} forecast better, with a deviance of {best.deviance:,.4g} against "
            f"{found.deviance:,.4g}.",
        )
    if abs(found.predicted - found.observed) > _NOTABLE * found.observed and _is_clear(expected - observed, trials):
        yield Notice(
            "forecasts_biased",
            f"Forecasts ran {'high' if found.predicted > found.observed else 'low'}: they add up to "
            f"{found.predicted:,.0f}, and {found.observed:,.0f} came. The level may have moved since training.",
        )
    for each in reversed(found.ranges):
        missed = round((1 - each.held) * (n := int(_stretches(trials).max()) + 1))
        if each.held < (1 - _NOTABLE) * each.level and bdtrc(missed - 1, n, 1 - each.level) < _CHANCE:
            yield Notice(
                "ranges_missed",
                f"The {each.level:.0%} range held only {each.held:.0%} of the outcomes, so do not rely on it.",
            )
            break


def of_cascades(tally: Tally) -> Iterator[Notice]:
    if count := tally.left_out["undated"]:
        yield Notice("undated_cascades", f"{count:,} cascade(s) have no start, so no cut learned from or scored them.")
    if count := tally.left_out["without_values"]:
        yield Notice("unscored_values", f"{count:,} cascade(s) have responses but no values, so they were not scored.")
    if count := tally.left_out["off_timeline"]:
        yield Notice(
            "off_timeline",
            f"{count:,} cascade(s) were not scored: their region is new, or they do not follow the earlier periods.",
        )
    if tally.still_running:
        yield Notice(
            "still_running",
            f"{tally.still_running:,} cascade(s) without a window began less than a horizon before the data ends, "
            "so they were scored up to that end.",
        )
    if tally.past_horizon:
        yield Notice(
            "scored_past_horizon",
            f"{tally.past_horizon:,} cascade(s) were watched for longer than the model's horizon, so their forecasts "
            "reach past what it had seen. Train with a horizon to score them only that far.",
        )
    if tally.amounts_unused:
        yield Notice(
            "amounts_unused",
            f"{tally.amounts_unused:,} cascade(s) give an amount for a source that had none in training, so it was "
            "taken to run as usual.",
        )
