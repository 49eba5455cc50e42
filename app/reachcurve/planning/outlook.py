"""What a campaign is expected to bring. Plans, evaluations and splits of a budget all end here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade
from reachcurve.model.component import Activation
from reachcurve.model.model import Curve, Model, PerSource, Unknown
from reachcurve.notices import Notice
from reachcurve.planning.results import OutcomeRange, Outlook, PlanCurve

_TIMES_PAST_HORIZON = 20
_RANGE = (0.05, 0.5, 0.95)
_SAID_OF_THE_REQUEST = ("empty_set", "unknown_sources")


@dataclass(frozen=True)
class Campaign:
    """Sources as they would run. `amounts` and `delays` may name other sources too."""

    model: Model
    sources: Sequence[str]
    unknown: Unknown
    amounts: PerSource
    delays: PerSource

    def activation(self) -> Activation:
        return self.model.activate(self.sources, self.unknown, self._own(self.amounts), self._own(self.delays))

    def curve(self, t: float | FloatArray) -> Curve:
        return self.model.influence(self.sources, t, self.unknown, self._own(self.amounts), self._own(self.delays))

    def outlook(self, deadline: float) -> Outlook:
        model = self.model
        later = np.linspace(min(model.horizon, deadline), deadline, _TIMES_PAST_HORIZON)
        whole, then = self.curve(np.union1d(model.times(None), later)), self.curve(deadline)
        t, influence, lower, upper = (tuple(v.tolist()) for v in (whole.t, whole.influence, whole.lower, whole.upper))
        baseline = None if whole.baseline is None else tuple(whole.baseline.tolist())
        outcome, bounds = self._outcomes(deadline, whole.t)
        return Outlook(
            deadline,
            model.measure,
            *first_values(then),
            None if then.baseline is None else float(then.baseline[0]),
            outcome,
            PlanCurve(t, influence, lower, upper, baseline, *bounds),
            caveats_of(then),
        )

    def _outcomes(self, deadline: float, times: FloatArray) -> tuple[OutcomeRange | None, list[tuple[float, ...]]]:
        """The range at the deadline, and its two bounds at those times."""
        if not (self.model.outcomes or self.model.timeline):
            return None, []
        planned = Cascade(self.sources, amounts=self._own(self.amounts), delays=self._own(self.delays))
        found = self.model.forecast(planned, np.append(deadline, times), _RANGE, unknown=self.unknown)
        expected, outcomes = found.expected, found.outcomes
        if timeline := self.model.timeline:  # a forecast is of the next period, and a plan of an average one
            curve = self.curve(found.t)
            expected = curve.influence + (0 if curve.baseline is None else curve.baseline)
            outcomes = outcomes * expected / np.maximum(found.expected, 1e-300)
            outcomes = outcomes.round() if timeline.integers else outcomes
        lower, median, upper = outcomes.tolist()
        then = OutcomeRange(float(expected[0]), lower[0], median[0], upper[0], self.model.baseline is not None)
        return then, [tuple(lower[1:]), tuple(upper[1:])]

    def _own(self, given: PerSource) -> PerSource | None:
        return {source: given[source] for source in self.sources if source in given} or None


def first_values(curve: Curve) -> tuple[float, float, float]:
    """The influence and its interval, of a curve at one time."""
    return float(curve.influence[0]), float(curve.lower[0]), float(curve.upper[0])


def caveats_of(curve: Curve) -> tuple[Notice, ...]:
    """Without the warnings that the planner gives in its own words, when it checks the request."""
    return tuple(notice for notice in curve.warnings if notice.code not in _SAID_OF_THE_REQUEST)
