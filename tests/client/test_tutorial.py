"""The tutorial's commands print what it shows. With REWRITE_TUTORIAL=1, what they print is written into it."""

import itertools
import os
import re
import runpy
import shlex
from pathlib import Path

import numpy as np

import reachcurve as rc
from tests.client.conftest import ROOT

PAGE = ROOT / "docs/tutorial.md"
BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.S)
NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
FACT = re.compile(  # figures that are counted or given, not estimated
    r"\d{4}-\d\d-\d\d|version \d+|read [\d,]+ of [\d,]+|[\d,]+ (?:cascades|sources|events|controls|days)|\d+% interval"
)


def says_the_same(shown, printed):
    """The same words and facts, and nearly the same estimates: processors round differently, and training shows it."""
    if NUMBER.sub("#", shown).split() != NUMBER.sub("#", printed).split():
        return False
    uppers = dict(re.findall(rf"({NUMBER.pattern}) to ({NUMBER.pattern})", shown))  # a lower end may be near 0
    for one, other in zip(NUMBER.findall(shown), NUMBER.findall(printed), strict=True):
        a, b, size = (float(figure.replace(",", "")) for figure in (one, other, uppers.get(one, one)))
        last_digit = 10.0 ** -len(one.partition(".")[2])
        if abs(a - b) > max(0.005 * max(a, size), 1.01 * last_digit):
            return False
    return FACT.findall(shown) == FACT.findall(printed)


def test_only_rounding_is_forgiven():
    assert says_the_same("radio  27,064 at 61.8", "radio 27,057 at 61.9")
    assert not says_the_same("radio 27,064", "radio 27,300")
    assert not says_the_same("radio 0.95", "radio 0.97")
    assert not says_the_same("radio 1", "podcast 1")
    assert not says_the_same("2,521 events", "2,520 events")
    assert not says_the_same("2023-07-17", "2023-07-18")


def test_the_tutorials_commands_print_what_it_shows(run, monkeypatch):
    monkeypatch.delenv("REACHCURVE_DATASET")

    def as_it_runs(found):
        kind, block = found.groups()
        if kind == "csv":
            assert any(path.read_text().startswith(block) for path in Path("examples").glob("*.csv"))
        elif kind == "console":
            command = block.partition("\n")[0]
            block = f"{command}\n{run(*shlex.split(command)[2:]).stdout}"
        elif block != "reachcurve serve\n":  # one is running, on a free port
            for line in block.splitlines():
                command, _, file = line.partition(" > ")
                Path(file or "printed").write_bytes(run(*shlex.split(command)[1:]).stdout_bytes)
        return f"```{kind}\n{block}```"

    printed = BLOCK.sub(as_it_runs, PAGE.read_text())
    if os.environ.get("REWRITE_TUTORIAL"):
        PAGE.write_text(printed)
    lines = itertools.zip_longest(PAGE.read_text().splitlines(), printed.splitlines(), fillvalue="")
    assert [pair for pair in lines if not says_the_same(*pair)] == [], "REWRITE_TUTORIAL=1 updates the page"
    assert sum(rc.read_costs("plan.csv").costs.values()) < 1000
    assert len(rc.read_cascades("backup.csv").cascades) == 80


def output_of(command):
    (block,) = (block for _, block in BLOCK.findall(PAGE.read_text()) if block.startswith(f"$ reachcurve {command} "))
    return block


def test_what_the_tutorial_says_of_its_figures_is_true(capsys):
    world = runpy.run_path(str(ROOT / "examples/make_campaigns.py"), run_name="__main__")["WORLD"]
    assert capsys.readouterr().out == (ROOT / "examples/campaigns.csv").read_text()
    costs = rc.read_costs(ROOT / "examples/costs.csv").costs
    sets = [ids for size in range(9) for ids in itertools.combinations(costs, size) if sum(map(costs.get, ids)) <= 1000]
    reach, best = max((world.influence(ids, np.array([7.0]))[0], ids) for ids in sets)
    assert {id for id in costs if f"\n{id} " in output_of("seeds")} == set(best)

    first_plan = re.search(r"Expected responses: ([\d.]+)", output_of("plan"))[1]
    assert float(re.search(r"\n +7 +([\d.]+)", output_of("influence"))[1]) < float(first_plan)

    prose = re.sub(r"`.*?`", "", BLOCK.sub("", PAGE.read_text()))
    assert re.findall(r"\d+(?:\.\d+)?", prose) == [f"{reach:.1f}", "1"]  # any other figure would go unchecked
