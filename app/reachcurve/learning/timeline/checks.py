"""Attempts to refute a timeline's model, beside those that every model faces."""

from dataclasses import replace

import numpy as np

from reachcurve.figures import about
from reachcurve.learning.progress import Progress
from reachcurve.learning.timeline.fitting import Fit
from reachcurve.learning.timeline.history import Track
from reachcurve.model.report import Check
from reachcurve.notices import quote, some_sources

_SHIFT = 0.382  # of the history: far from a whole number of years, in three, four or five
_PLACEBO_LIMIT = 0.75
_MOST_CREDIT, _QUIET, _FEWEST_QUIET = 0.6, 0.35, 3
_CLEAR_MISS = 3.0  # standard errors


def placebo_gets_little(fit: Fit, most_steps: int, progress: Progress) -> Check:
    """A made-up source spends as an average one does, in the pattern of the largest at other dates."""
    history, spend = fit.history, fit.layout.spend
    pattern = int(np.argmax(spend * np.vstack([track.amounts for track in history.tracks]).std(axis=0)))

    def with_placebo(track: Track) -> Track:
        shift, columns = round(_SHIFT * len(track.starts)), {}
        for name in ("amounts", "delays", "pacing"):
            if (own := getattr(track, name)) is not None:
                columns[name] = np.concatenate([own, np.roll(own[..., [pattern]], shift, axis=0)], axis=-1)
        return replace(track, **columns)

    tracks = tuple(map(with_placebo, history.tracks))
    prices = np.append(history.prices, history.prices[pattern] * spend.mean() / spend[pattern])
    other = Fit(replace(history, tracks=tracks, prices=prices), fit.tests, fit.has_baseline, fit.half_life)
    parts = other.until(fit.date).solve(most_steps, progress).sources.parts
    ratio = float(parts[-1] / parts[:-1].mean())
    message = f"A made-up source of average spend was credited with {ratio:.0%} of what a real one brings on average."
    if failed := ratio > _PLACEBO_LIMIT:
        message += " So the returns are mostly assumed, and not measured. Vary the spend more, or run a lift test."
    return Check("placebo_gets_little", "failed" if failed else "passed", message, ratio)


def baseline_is_credible(fit: Fit) -> Check:
    """The sources may bring most of the outcome only if some periods show how little comes without them."""
    if not fit.has_baseline:
        return Check("baseline_is_credible", "untested", "It was trained without a baseline.")
    credit, quiet = fit.credit, 0
    for found, counted in zip(fit.expected, fit.counted, strict=True):
        added = found.added[counted > 0]
        quiet += int((added < _QUIET * added.mean()).sum())
    message = f"It credits {credit:.0%} of the outcome to the sources."
    if failed := credit > _MOST_CREDIT and quiet < _FEWEST_QUIET:
        message += " They were never turned far enough down to show that so little comes anyway. Run a lift test."
    return Check("baseline_is_credible", "failed" if failed else "passed", message, credit)


def agrees_with_experiments(fit: Fit, ids: list[str], worth: float) -> Check:
    if not fit.lifts:
        return Check(
            "agrees_with_experiments", "untested", "There is no lift test, so the returns rest on history alone."
        )
    misses = np.sqrt([2 * lift.loss(fit.weights) for lift in fit.lifts])
    worst, miss = fit.lifts[int(misses.argmax())], float(misses.max())
    said, found = (about(worth * each) for each in (worst.expected(fit.weights), worst.value))
    message = f"The lift test that it misses most found {found} for {quote(ids[worst.source])}, and it expects {said}."
    if failed := miss > _CLEAR_MISS:
        message += " Check that test's dates, unit and standard error."
    return Check(
        "agrees_with_experiments", "failed" if failed else "passed", message, miss, some_sources([ids[worst.source]])
    )
