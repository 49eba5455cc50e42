"""docs/operations.md names every setting and metric, and no others."""

import re
from pathlib import Path

import pytest

from reachcurve.settings import Settings
from tests.support.servers import eventually

DOCS = Path(__file__).parents[2] / "docs"
OPERATIONS = (DOCS / "operations.md").read_text()
VARIABLES = {f"REACHCURVE_{name.upper()}": field.default for name, field in Settings.model_fields.items()}


def test_every_setting_is_documented_with_its_default():
    documented = dict(re.findall(r"^\| `(REACHCURVE_\w+)` \| ?`?([^`|]*)`? \|", OPERATIONS, re.MULTILINE))
    assert documented == {name: "" if value in (None, ()) else str(value).lower() for name, value in VARIABLES.items()}


def test_no_page_names_a_setting_that_does_not_exist():
    texts = [path.read_text() for path in (*DOCS.glob("*.md"), DOCS.parent / "docker-compose.yml")]
    of_clients = {"REACHCURVE_URL", "REACHCURVE_API_KEY", "REACHCURVE_DATASET"}
    named = set(re.findall(r"REACHCURVE_\w+", "".join(texts)))
    assert named - of_clients == {*VARIABLES, "REACHCURVE_PORT"}  # Compose's


@pytest.mark.parametrize("dialect", ["sqlite"])
def test_every_metric_is_documented(trained):
    trained.upload({"sources": ["a"], "events": [1]})
    eventually(lambda: trained.metric("reachcurve_version_scored_cascades"))
    served = set(re.findall(r"^# TYPE (reachcurve_\w+)", trained.get("/metrics").text, re.MULTILINE))
    documented = set(re.findall(r"`(reachcurve_\w+)", OPERATIONS))
    assert documented == {name for name in served if not name.endswith("_created")}
