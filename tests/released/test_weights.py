"""Weights files as releases wrote them must keep their answers. Add files here; never change or remove one."""

import json
from pathlib import Path

import numpy as np
import pytest

from reachcurve import load_model, save_model
from reachcurve.model.weights_file import COMPONENTS, FORMAT_VERSION

HERE = Path(__file__).parent
FILES = sorted(HERE.glob("*.npz"))
CURRENT = sorted(HERE.glob(f"format{FORMAT_VERSION}-*.npz"))
ANSWERS = json.loads((HERE / "answers.json").read_text())


def answers(model):
    """Rows of influence, lower and upper, set after set, at an early time, a later one, the horizon and past it."""
    first, *others = model.source_ids
    sets = [first], others, model.source_ids, [first, "never seen", *model.responder_ids[:1]]
    curves = [model.influence(sources, model.horizon * np.array([0.15, 0.4, 1, 1.7]), "infer") for sources in sets]
    return np.array([row for curve in curves for row in (curve.influence, curve.lower, curve.upper)])


def contents(path):
    with np.load(path) as arrays:
        return {name: (array.dtype.kind, array.tolist()) for name, array in arrays.items()}


@pytest.mark.parametrize("name", sorted({*ANSWERS, *(path.name for path in FILES)}))
def test_a_released_file_gives_the_answers_that_it_gave(name):
    found = answers(load_model(HERE / name))
    assert name in ANSWERS, f'add to answers.json: "{name}": {found.round(6).tolist()}'
    assert found == pytest.approx(np.array(ANSWERS[name]), abs=1e-6)


@pytest.mark.parametrize("path", CURRENT, ids=lambda path: path.name)
def test_what_is_written_changes_only_with_the_format_version(path, tmp_path):
    save_model(load_model(path), tmp_path / "again.npz")
    assert contents(tmp_path / "again.npz") == contents(path)


def test_every_kind_of_part_has_a_file_in_the_current_format():
    assert {part.kind for path in CURRENT for part in load_model(path).function.parts} == set(COMPONENTS)
