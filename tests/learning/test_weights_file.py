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
        np.savez(tmp_path / "later.npz", **{**arrays, "format_version": 3})
    with pytest.raises(InvalidInput, match="upgrade reachcurve"):
        load_model(tmp_path / "later.npz")


def test_other_files_are_refused(model):
    whole, foreign = io.BytesIO(), io.BytesIO()
    save_model(model, whole)
    np.savez(foreign, x=np.ones(2))
    for content in (b"", b'{"detail": "no such model"}', whole.getvalue()[:-50], foreign.getvalue()):
        with pytest.raises(InvalidInput, match="not a whole reachcurve weights file"):
            load_model(io.BytesIO(content))
