"""Splitting a budget: against SciPy's SLSQP, and growth with the sources. Our times are those of whole answers."""

from collections.abc import Iterable
from statistics import geometric_mean

import numpy as np

from benchmarks.speed import Figure, Options, interleaved
from reachcurve import Model, allocate_budget
from tests.support.spend import random_spend_model, slsqp_split

_DRAWS = 5
_CLOSE = 0.999  # of the best reach
_TOLERANCES = 10.0 ** -np.arange(6, 14)  # from SLSQP's default on


def measure(options: Options) -> Iterable[Figure]:
    ours, theirs, by_default, reached, default_reached, large = [], [], [], [], [], []
    for seed in range(_DRAWS):
        model, budget = _problem(100, seed)
        larger = _problem(1000, seed)
        best, limits = allocate_budget(model, budget).influence, (np.zeros(100), model.dose_response.most[:-1])
        # SLSQP stops early at its default tolerance, so it gets the loosest one at which it comes close.
        reaches = (
            (tolerance, slsqp_split(model, budget, *limits, tolerance=tolerance)[1]) for tolerance in _TOLERANCES
        )
        tolerance, reach = next((found for found in reaches if found[1] >= _CLOSE * best), (_TOLERANCES[-1], np.nan))
        times = interleaved(
            5,
            lambda model=model, budget=budget: allocate_budget(model, budget),
            lambda given=(model, budget, *limits), tolerance=tolerance: slsqp_split(*given, tolerance=tolerance),
            lambda given=(model, budget, *limits): slsqp_split(*given),
            lambda larger=larger: allocate_budget(*larger),
        )
        for column, taken in zip((ours, theirs, by_default, large), times, strict=True):
            column.append(taken)
        reached.append(best / np.nanmax([reach, slsqp_split(model, budget, *limits, tolerance=_TOLERANCES[-1])[1]]))
        default_reached.append(slsqp_split(model, budget, *limits)[1] / best)
    ours, theirs, by_default, large = map(geometric_mean, (ours, theirs, by_default, large))
    yield Figure(
        "SLSQP to within 0.1% / ours, 100 sources", theirs / ours, f"{theirs:.0f} / {ours:.1f} ms", at_least=20
    )
    detail = f"{by_default:.0f} ms; it then reaches {geometric_mean(default_reached):.2%} of ours"
    yield Figure("  SLSQP at its default tolerance / ours", by_default / ours, detail)
    yield Figure("our reach as % of SLSQP's at its tightest, the least", 100 * min(reached), at_least=100 * _CLOSE)
    yield Figure("1,000 / 100 sources", large / ours, f"{large:.1f} / {ours:.1f} ms", at_most=15)


def _problem(n_sources: int, seed: int) -> tuple[Model, float]:
    model = random_spend_model(np.random.default_rng(seed), n_sources)
    return model, float(model.dose_response.usual[:-1].sum() / 3)
