"""One audience that all sources draw on: the marginals as they are."""

import numpy as np

from reachcurve.learning.candidates.extrapolation import extended
from reachcurve.learning.candidates.interface import Candidate, Fit, Task
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.regression.marginals import Effects
from reachcurve.learning.regression.priors import PRIORS
from reachcurve.model.report import Convergence
from reachcurve.model.segments import Fans, SegmentCoverage


def fit_crowd(task: Task) -> Fit:
    data, marginals = task.data, task.marginals
    sizes, chances = marginals.crowd.segments(marginals.reach)
    function = SegmentCoverage(data.axis, sizes, chances, marginals.effects.arrived, Fans.none(len(chances)))
    return Fit(
        extended(function, marginals, data.horizon), marginals.effects, marginals.fitting.convergence, marginals.origin
    )


def nobody(data: Binned) -> Fit:
    """The fit of cascades without events."""
    n_rows = data.table.design.members.shape[1]
    effects = Effects(np.tile(data.axis.edges, (n_rows, 1)), np.tile(PRIORS.dose_shape, (n_rows, 1)))
    function = SegmentCoverage(data.axis, np.zeros(1), np.zeros((n_rows, 1)), effects.arrived, Fans.none(n_rows))
    return Fit(function, effects, Convergence(True, 0.0, 0.0, 0), "population" if data.population else "assumed")


CROWD = Candidate("crowd", lambda data, settings: None, fit_crowd, cost=0.05, model_error=0.3)
