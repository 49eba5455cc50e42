"""Weights files as releases wrote them must keep their curves. Add files here; never change or remove one."""

import json
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from reachcurve import Cascade, load_model, save_model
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
    rows = [row for curve in curves for row in (curve.influence, curve.lower, curve.upper)]
    return np.array(rows + as_run(model, curves[0].t) if model.outcomes or model.timeline else rows)


def as_run(model, times):
    """From format 2: a curve at other amounts and delays, and forecasts before launch, long ago and while running."""
    first, second = sources = model.source_ids[:2]
    amounts, delays = model.doses and {first: 2 * model.doses.usual[0]}, {second: times[0]}
    curve = model.influence(sources, times, amounts=amounts, delays=delays)
    campaigns = [
        Cascade(sources, amounts=amounts, delays=delays),
        Cascade(sources, start=datetime(2025, 1, 5)),
        Cascade(sources, times[:1], times[0], counts=[3], values=[90]),
    ]
    forecasts = [(found.expected, *found.outcomes) for found in model.forecast(campaigns, times, [0.1, 0.9])]
    return [curve.influence, curve.lower, curve.upper, *(row for rows in forecasts for row in rows)]


def contents(path):
    with np.load(path) as arrays:
        found = {name: (array.dtype.kind, array.shape, array.tobytes()) for name, array in arrays.items()}
        return found | {"report": dict(leaves(json.loads(arrays["report"].item())))}


def leaves(value, path=()):
    """A field that is empty by default may be added to the report within a format."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, key))
    elif value is not None:
        yield path, value


@pytest.mark.parametrize("name", sorted({*ANSWERS, *(path.name for path in FILES)}))
def test_a_released_file_keeps_its_curves_and_gets_its_bounds_from_todays_code(name):
    found = answers(load_model(HERE / name))
    assert name in ANSWERS, f'add to answers.json: "{name}": {found.round(6).tolist()}'
    given, curves = np.array(ANSWERS[name]), slice(0, 21, 3)  # the last two are what is expected before launch
    assert found[curves] == pytest.approx(given[curves], abs=1e-6)
    assert (found[1::3] <= found[2::3]).all()
    assert np.median(np.abs(found - given) / (given + 1)) < 0.1


@pytest.mark.parametrize("path", CURRENT, ids=lambda path: path.name)
def test_what_is_written_changes_only_with_the_format_version(path, tmp_path):
    save_model(load_model(path), tmp_path / "again.npz")
    assert contents(tmp_path / "again.npz") == contents(path)


def test_every_kind_of_part_has_a_file_in_the_current_format():
    assert {part.kind for path in CURRENT for part in load_model(path).function.parts} == set(COMPONENTS)
