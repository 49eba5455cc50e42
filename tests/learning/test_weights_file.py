import io

import numpy as np
import pytest

from reachcurve import Cascade, InvalidInput, TCoverageLearner, load_model, save_model


@pytest.fixture(scope="module")
def model():
    return TCoverageLearner(n_features=64).fit([Cascade(["東京", "007 "], [1, 2]), Cascade(["7"], [3], 4)] * 3)


def test_a_saved_model_loads_whole(model, tmp_path):
    save_model(model, tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    assert (loaded.source_ids, loaded.report) == (model.source_ids, model.report)
    assert (loaded.influence(["東京", "7"]).influence == model.influence(["東京", "7"]).influence).all()


def test_a_later_format_is_refused_rather_than_misread(model, tmp_path):
    save_model(model, tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz", allow_pickle=False) as arrays:
        np.savez(tmp_path / "later.npz", **{**arrays, "format_version": 99})
    with pytest.raises(InvalidInput, match="upgrade reachcurve"):
        load_model(tmp_path / "later.npz")


def test_other_files_are_refused(model):
    whole, foreign = io.BytesIO(), io.BytesIO()
    save_model(model, whole)
    np.savez(foreign, x=np.ones(2))
    for content in (b"", b'{"detail": "no such model"}', whole.getvalue()[:-50], foreign.getvalue()):
        with pytest.raises(InvalidInput, match="not a whole reachcurve weights file"):
            load_model(io.BytesIO(content))


def test_a_flipped_bit_is_refused_or_harmless(model):
    whole, rng, refused = io.BytesIO(), np.random.default_rng(0), 0
    save_model(model, whole)
    for place in rng.integers(whole.tell(), size=150):
        damaged = bytearray(whole.getvalue())
        damaged[place] ^= 1 << int(rng.integers(8))
        try:
            loaded = load_model(io.BytesIO(damaged))
        except InvalidInput:
            refused += 1
        else:
            assert (
                loaded.influence(["7", "new"], unknown="typical").upper
                == model.influence(["7", "new"], unknown="typical").upper
            ).all()
    assert refused > 75
