import numpy as np
import pytest

from benchmarks.shops.contenders import MixModel, searched_split
from reachcurve.simulation import make_shop


def test_the_shop_without_overlap_is_exactly_a_mix_model():
    rng, days = np.random.default_rng(0), np.arange(1.0, 15)
    shop = make_shop("shop-no-overlap", rng)
    kept = np.exp(-1 / shop.scales)[:, None]
    model = MixModel(
        shop.channels,
        ceiling=shop.hazards @ shop.sizes / (1 - shop.bends),
        half=shop.usual * shop.bends / (1 - shop.bends),
        lags=(1 - kept) * kept ** np.arange(14),
        baseline=shop.daily_baseline,
        seconds=0,
    )
    mixes = shop.mixes(20, rng)
    assert np.array([model.curve(mix, days) for mix in mixes]) == pytest.approx(shop.truth(mixes, days))


def test_the_searched_split_is_the_best_within_the_limits():
    def reach(mix):
        return 3 * mix.amounts["a"] ** 0.5 + 2 * mix.amounts["b"] ** 0.5 + mix.amounts["c"] ** 0.5

    found = searched_split(reach, 100, {"a": 50, "b": 100, "c": 100}, starts=2)
    assert found.amounts == pytest.approx({"a": 50, "b": 40, "c": 10}, rel=1e-3)
