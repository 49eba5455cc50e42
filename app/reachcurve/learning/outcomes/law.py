"""From held-out trials to the law of outcomes. With none, it is the prior."""

from dataclasses import replace

import numpy as np

from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.outcomes.moments import USUAL_PACE, USUAL_SPREAD, fit_moments
from reachcurve.learning.outcomes.shape import fit_calibration
from reachcurve.learning.outcomes.trials import Trials
from reachcurve.learning.progress import Progress
from reachcurve.model.outcomes import TINY, Calibration, OutcomeLaw
from reachcurve.model.report import Measure

_SMALL_OUTCOMES = 0.02  # where outcomes are not whole, this share of those above 0 is too small to tell from none


def fit_outcome_law(trials: Trials, table: CascadeTable, measure: Measure, progress: Progress) -> OutcomeLaw:
    """`table` is as it was read: a horizon may cut a whole count into a fraction."""
    rng, counts, outcomes = np.random.default_rng(0), table.events.counts, trials.outcomes
    whole = measure == "responses" and (counts is None or not (counts % 1).any())
    some = outcomes[outcomes > 1e3 * TINY]
    least = 0.5 if whole or len(some) == 0 else min(float(np.quantile(some, _SMALL_OUTCOMES)), 0.5)
    logs = np.log(trials.at.total + TINY) if len(outcomes) else np.zeros(1)
    log_totals = np.array([logs.min(), logs.mean(), logs.max()])
    none = Calibration(np.zeros(0), np.zeros(0), np.zeros(0))
    law = OutcomeLaw(USUAL_PACE, USUAL_SPREAD, none, none, log_totals, table.worth, whole, least)
    law = fit_moments(law, trials, outcomes + whole * rng.uniform(-0.5, 0.5, len(outcomes)), progress)
    before, running = (fit_calibration(law, trials.take(trials.at.begun == begun), rng) for begun in (0, 1))
    return replace(law, before=before, running=running)
