"""Models with returns on spend, built by hand, and SciPy's way to split a budget on them."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from reachcurve.model.dose import DoseResponse
from reachcurve.model.segments import Fans, SegmentCoverage
from reachcurve.model.time_axis import TimeAxis
from tests.support.models import sure_model

HORIZON = 10.0


def spend_model(ids, sizes, chances, usual, exponent, saturation, fans=None):
    """Chances grow evenly to the horizon. Amounts from a third of the usual one to three times it were tried."""
    n = len(ids)
    axis = TimeAxis(np.array([0, HORIZON]), np.array([0.0, 1.0]), np.array([0.0, 1.0]), np.array([HORIZON]))
    chances = np.vstack([chances, np.mean(chances, axis=0)])
    function = SegmentCoverage(
        axis, np.array(sizes, float), chances, np.tile([0.0, 1.0], (n + 1, 1)), fans or Fans.none(n + 1)
    )
    usual = np.append(usual, np.nan)
    doses = DoseResponse(usual, usual / 3, usual * 3, np.append(exponent, 1.0), np.append(saturation, 0.0))
    return replace(sure_model(tuple(ids), function, HORIZON), doses=doses)


def random_spend_model(rng, n_sources, n_segments=8, n_fans=0, exponents=(0.3, 0.9), strength=4.0):
    """Each source appeals to a few segments. All at their usual amounts give a segment about `strength` hazards."""
    hazards = rng.gamma(0.3, strength / 0.3 / n_sources, (n_sources, n_segments)) + 1e-3 * strength / n_sources
    chances, fans = np.minimum(-np.expm1(-hazards), 0.99), None
    if n_fans:
        links = sparse.csr_array(np.vstack([rng.random((n_sources, n_fans)) < 0.3, np.zeros(n_fans)]))
        segment_of, rows = rng.integers(n_segments, size=n_fans), links.tocoo().row
        beneath = chances[rows, segment_of[links.indices]]
        keener = beneath + (1 - beneath) * rng.uniform(0, 0.9, links.nnz)
        starts, index = links.indptr.astype(np.int64), links.indices.astype(np.int64)
        fans = Fans(np.full(n_fans, 400 / n_fans), segment_of, starts, index, keener)
    return spend_model(
        [f"s{row:05}" for row in range(n_sources)],
        rng.uniform(400, 2000, n_segments),
        chances,
        np.round(rng.lognormal(6, 0.7, n_sources)),
        rng.uniform(*exponents, n_sources),
        rng.exponential(0.7, n_sources) * (rng.random(n_sources) < 0.5),
        fans,
    )


def slsqp_split(model, budget, low, high, prices=1.0, tolerance=1e-6):
    """The amounts and their reach. It has exact gradients, and both the amounts and the reach are scaled to about 1."""
    rows, response, split = np.flatnonzero(high), model.dose_response, np.zeros(len(high))
    low, high, prices = low[rows], high[rows], np.broadcast_to(prices, len(split))[rows]
    (part,) = (whole.take(rows) for whole in model.at(HORIZON))
    hazards = np.hstack([part.shared, part.shared[:, part.segment_of] + part.own.toarray()])
    people, usual = np.concatenate([part.rest, part.sizes]), response.usual[rows]
    low = np.maximum(low, np.minimum(1e-9 * usual, high))  # the slope is unbounded at 0

    def reach(amounts):
        missed = people * np.exp(-response.dose(rows, amounts) @ hazards)
        return people.sum() - missed.sum(), hazards @ missed * response.slope(rows, amounts)

    costs = prices * usual / budget
    start = low + (high - low) * min((budget - np.sum(prices * low)) / np.sum(prices * (high - low)), 1)
    scale = reach(start)[0]

    def loss(multiples):
        value, gradient = reach(np.maximum(multiples * usual, 1e-12))
        return -value / scale, -gradient * usual / scale

    found = minimize(
        loss,
        start / usual,
        jac=True,
        method="SLSQP",
        bounds=np.column_stack([low / usual, high / usual]),
        constraints={"type": "ineq", "fun": lambda x: 1 - costs @ x, "jac": lambda _: -costs},
        options={"maxiter": 1000, "ftol": tolerance},
    )
    split[rows] = np.maximum(found.x * usual / max(costs @ found.x, 1), 1e-300)
    return split, reach(split[rows])[0]
