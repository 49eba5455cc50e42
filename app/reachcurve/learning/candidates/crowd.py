"""One audience that all sources draw on: the marginals as they are."""

from reachcurve.learning.candidates.interface import Candidate, Fit, Task
from reachcurve.learning.marginals.extrapolation import extended
from reachcurve.model.segments import Fans, SegmentCoverage


def fit_crowd(task: Task) -> Fit:
    data, marginals = task.data, task.marginals
    sizes, chances = marginals.audience.crowd.segments(marginals.reach)
    function = SegmentCoverage(data.axis, sizes, chances, marginals.effects.arrived, Fans.none(len(chances)))
    origin = marginals.audience.origin
    return Fit(extended(function, marginals, data.horizon), marginals.effects, marginals.convergence, origin)


CROWD = Candidate("crowd", lambda data, settings: None, fit_crowd, cost=0.05, model_error=0.3)
