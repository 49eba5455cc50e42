"""The docs against the product: the reference is current, links lead somewhere, and api.md's examples run."""

import argparse
import ast
import json
import re
import shlex
from pathlib import Path

import pytest

from docs.reference.write import pages
from reachcurve import limits
from reachcurve.api.guards import MAX_BODY_VALUES
from reachcurve.learning.checks import WARNING_OF_CHECK
from reachcurve.learning.tcoverage.likelihood import MAX_JUMPS
from reachcurve.settings import Settings
from reachcurve.track_record import limits as track_record_limits
from tests.api.conftest import api, open_api  # noqa: F401

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
API, ALL = PAGES[ROOT / "docs/api.md"], "\n".join(PAGES.values())
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)

# How the row of a table that states each limit begins. A row may also begin with the constant's own name.
LIMIT_ROWS = {
    "MAX_BODY_BYTES": "A body other than cascades",
    "MAX_BODY_VALUES": "Values in a JSON body",
    "MAX_JSON_UPLOAD_BYTES": "JSON, also once inflated",
    "MAX_NDJSON_UPLOAD_BYTES": "CSV, TSV, NDJSON or a research file",
    "MAX_LINE_BYTES": "A line of NDJSON",
    "MAX_INFLATION": "Inflation of gzip",
    "MAX_TABLE_ROWS": "Lines of CSV",
    "MAX_ROW_BYTES": "Lines of CSV",
    "MAX_COLUMNS": "Where the header",
    "MAX_HEADER_ROW": "Where the header",
    "MAX_NODE_NAMES": "Named nodes",
    "MAX_XLSX_BYTES": "A workbook",
    "MAX_XLSX_INFLATED_BYTES": "A workbook",
    "MAX_XLSX_SETTINGS_BYTES": "A workbook",
    "MAX_XLSX_ROWS": "Its rows and cells",
    "MAX_XLSX_CELLS": "Its rows and cells",
    "MAX_EVENTS": "Events of one cascade",
    "MAX_SOURCES": "Sources of one cascade",
    "MAX_ID_BYTES": "An id or",
    "MAX_DATASET_NAME": "A data set's name",
    "MAX_TIME": "A time, window",
    "MAX_FEATURES": "`n_features`",
    "MAX_JUMPS": "Jump times",
    "MAX_WEIGHTS_BYTES": "A version's weights",
    "MAX_ITERATIONS": "`max_iterations`",
    "MAX_POPULATION": "`population`",
    "MIN_BANDWIDTH": "The least `bandwidth`",
    "MAX_TIMES": "Times in a query",
    "MAX_SETS": "Sets in a query",
    "MAX_VALUES": "Sets \N{MULTIPLICATION SIGN} times",
    "MAX_NAMED_SOURCES": "Sources over all sets",
    "MAX_SEEDS": "Sources in a plan",
    "MAX_PAGE": "`limit` of a page",
}
LIMITS = {
    name: value
    for name, value in (vars(limits) | vars(track_record_limits)).items()
    if name.startswith(("MAX_", "MIN_"))
}


def code_words(text):
    """Every word that the text sets as code."""
    blocks = [body for _, body in FENCED.findall(text)]
    return set(re.findall(r"\w+", " ".join(blocks + re.findall(r"`([^`]+)`", FENCED.sub("", text)))))


def section(title):
    return API.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def test_the_reference_is_current():
    stale = [name for name, text in pages().items() if (ROOT / "docs/reference" / name).read_text("utf-8") != text]
    assert stale == [], "run `make reference`"


def test_every_setting_is_named():
    assert {f"REACHCURVE_{name.upper()}" for name in Settings.model_fields} - code_words(ALL) == set()


def test_every_make_target_is_named():
    targets = re.findall(r"^([a-z][\w-]*):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"`make ([\w-]+)`", PAGES[ROOT / "docs/development.md"])) == set(targets)


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((docs/[\w-]+\.md)\)", PAGES[ROOT / "README.md"], re.MULTILINE)
    assert {ROOT / page for page in listed} == PAGES.keys() - {ROOT / "README.md"}


def warning_codes():
    """The literal first argument of every call that makes a warning."""
    for path in (ROOT / "app").rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text())):
            match call:
                case ast.Call(args=[ast.Constant(str(code)), _, *_]):
                    if re.search(
                        r"(^Notice|findings\.add(_each)?|add_each|draft\.warn|\._add)$", ast.unparse(call.func)
                    ):
                        yield code


def test_every_warning_is_explained_and_none_is_made_up():
    codes = {*warning_codes(), *WARNING_OF_CHECK.values()}
    assert codes - code_words(ALL) == set()
    assert set(re.findall(r"^\| `(\w+)` \|", section("Warnings"), re.MULTILINE)) - codes == set()


def test_every_limit_is_stated_with_its_value():
    wrong = []
    for name, value in {**LIMITS, "MAX_JUMPS": MAX_JUMPS, "MAX_BODY_VALUES": MAX_BODY_VALUES}.items():
        start = re.escape(LIMIT_ROWS.get(name, f"`{name}`"))
        cells = " ".join(re.findall(rf"^\| {start}[^|]*\|([^|]*)\|", ALL, re.MULTILINE))
        stated = re.findall(r"(\d[\d,.]*(?:e\+\d+)?)( MiB)?", cells)
        if value not in [float(number.replace(",", "")) * (limits.MIB if mib else 1) for number, mib in stated]:
            wrong.append(name)
    assert wrong == []


def anchors(text):
    titles = re.findall(r"^#+ (.*)", FENCED.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_relative_link_leads_somewhere():
    broken = []
    for page in (*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")):
        text = page.read_text()
        for target, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", FENCED.sub("", text)):
            path = (page.parent / target) if target else page
            if not path.exists() or (anchor and anchor not in anchors(path.read_text())):
                broken.append(f"{page.name}: {target}#{anchor}")
    assert broken == []


def curl(client, words):
    """As much of curl as the examples use."""
    parser = argparse.ArgumentParser(exit_on_error=False)
    for name in ("address", "-X", "-o", "--json"):
        parser.add_argument(name)
    parser.add_argument("-H", action="append", default=[])
    given = parser.parse_args(words)
    headers = dict(header.split(": ") for header in given.H)
    if given.json:
        headers["Content-Type"] = "application/json"
    path = given.address.removeprefix("localhost:8000")
    return client.request(given.X or ("POST" if given.json else "GET"), path, content=given.json, headers=headers)


def shape(value):
    """Keys and kinds, without the values. A list has the shape of its first item."""
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    if isinstance(value, list):
        return [shape(item) for item in value[:1]]
    return float if type(value) is int else type(value)


@pytest.mark.parametrize("dialect", ["sqlite"])
def test_the_examples_run_in_order_and_answer_as_shown(api):  # noqa: F811
    api.upload({"sources": ["a"], "events": []}, dataset="other")
    job, response = "", api.get("/models/7?dataset=other")  # the first answer shown is an error
    for language, block in FENCED.findall(API):
        if language == "json":
            assert shape(json.loads(block)) == shape(response.json()), block
            continue
        for command in re.split(r"^curl ", block, flags=re.MULTILINE)[1:]:
            response = curl(api.client, shlex.split(command.replace("$JOB", job)))
            assert response.is_success, (command, response.text)
            if response.status_code == 202:
                job = response.json()["id"]
                assert api.wait(response.json())["state"] == "succeeded"
    assert api.versions() == [1]
