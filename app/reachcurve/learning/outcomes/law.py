"""From held-out trials to the law of outcomes. With none, it is the prior."""

from dataclasses import replace

import numpy as np

from reachcurve.arrays import BoolArray
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.outcomes.moments import USUAL_PACE, USUAL_SPREAD, fit_moments
from reachcurve.learning.outcomes.shape import fit_calibration
from reachcurve.learning.outcomes.trials import Trials
from reachcurve.learning.progress import Progress
from reachcurve.model.fan import Fan, Launch, Outcomes
from reachcurve.model.outcomes import TINY, Calibration, Law
from reachcurve.model.report import Measure

_SMALL_OUTCOMES = 0.02  # where outcomes are not whole, this share of those above 0 is too small to tell from none
_WELL_SEEN = 0.95, 0.995  # the quantile of the means up to which single sources, and combined ones, show the law


def fit_outcomes(
    launches: Trials, running: Trials, data: Binned, measure: Measure, hits: float, progress: Progress
) -> Outcomes:
    table = data.table
    weights, outcomes = table.events.weights, np.append(launches.outcomes, running.outcomes)
    whole = measure == "responses" and (
        weights is None or bool(np.abs(weights - weights.round()).max(initial=0) < 1e-6)
    )
    some = outcomes[outcomes > 1e3 * TINY]
    least = 0.5 if whole or len(some) == 0 else min(float(np.quantile(some, _SMALL_OUTCOMES)), 0.5)
    launch = _launch(launches, data, whole, least, hits, progress.part(0, 0.3))
    law = _fit_law(running, whole, least, progress.part(0.3, 1))
    return Outcomes(launch, law, table.worth, table.worth / table.unit, whole, least, hits)


def held_by_ranges(outcomes: Outcomes, launches: Trials, data: Binned, by_date: bool) -> BoolArray:
    """Whether campaigns ended inside the 90% range of a law that was fitted without them: on earlier ones, if dated."""
    cascades = np.random.default_rng(0).permutation(np.unique(launches.cascades))
    order = cascades[np.argsort(data.table.starts[cascades], kind="stable")] if by_date else cascades
    first, found = np.isin(launches.cascades, order[: len(order) // 2]), []
    for known in (first,) if by_date else (first, ~first):
        launch = _launch(launches.take(known), data, outcomes.whole, outcomes.least, 1.0, Progress())
        tested = launches.take(~known & launches.is_final)
        fan = Fan(outcomes, launch.at(tested.at.ahead)[None])
        found.append(
            (fan.quantile(0.05)[0] <= tested.outcomes + 1e-6)
            & (tested.outcomes <= fan.quantile(0.95)[0] + outcomes.least / 2)
        )
    return np.concatenate(found)


def _launch(trials: Trials, data: Binned, whole: bool, least: float, hits: float, progress: Progress) -> Launch:
    table, design, final = data.table, data.table.design, trials.at.ahead[trials.is_final]
    combined = min(2 * float(((design.widths > 1) | ~design.as_usual)[table.set_of].mean()), 1)
    largest = np.quantile(final, np.interp(combined, [0, 1], _WELL_SEEN)) if len(final) else data.sizes.mean()
    most = data.population if data.population and whole and not data.has_baseline else np.inf
    law = _fit_law(trials, whole, least, progress)
    return Launch.of(
        law, largest=max(float(largest), 0.1), combined=combined, whole=whole, least=least, most=most, hits=hits
    )


def _fit_law(trials: Trials, whole: bool, least: float, progress: Progress) -> Law:
    rng, logs = np.random.default_rng(0), np.log(trials.at.total + TINY) if len(trials.outcomes) else np.zeros(1)
    none = Calibration(np.zeros(0), np.zeros(0), np.zeros(0))
    law = Law(USUAL_PACE, USUAL_SPREAD, none, np.array([logs.min(), logs.mean(), logs.max()]))
    # Whole numbers are spread evenly over what rounds to them.
    unrounded = trials.outcomes + whole * rng.uniform(-0.5, 0.5, len(trials.outcomes))
    law = fit_moments(law, trials, unrounded, least, progress)
    return replace(law, calibration=fit_calibration(law, trials, whole, least, rng))
