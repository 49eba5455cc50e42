"""The tutorial and the pages on the library and the command line say what the code does."""

import itertools
import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
import typer

import reachcurve as rc
from reachcurve.cli.commands import app
from reachcurve.cli.failures import Exit
from tests.client.conftest import ROOT

NUMBER = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?")


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def first_column(text, heading):
    """What stands in backticks in the first column of the table under this heading."""
    cells = re.findall(r"^\| (.*?) \|", text.partition(f"{heading}\n")[2].partition("\n#")[0], re.M)
    return {name for cell in cells for name in re.findall("`(.*?)`", cell)}


def assert_alike(printed, shown):
    """The same words; and numbers as near as a change to the learner may leave them."""
    words, numbers = [], []
    for text in (printed, shown):
        words.append(NUMBER.sub("0", text).replace("#", "").split())
        numbers.append([float(number.replace(",", "")) for number in NUMBER.findall(text)])
    assert words[0] == words[1], printed
    assert numbers[0] == pytest.approx(numbers[1], rel=0.05, abs=0.5), printed


def test_the_tutorials_commands_print_what_it_shows(run, monkeypatch):
    monkeypatch.delenv("REACHCURVE_DATASET")
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", page("tutorial"), re.S):
        if kind == "csv":
            assert Path("examples/campaigns.csv").read_text().startswith(block)
        elif kind == "console":
            command, _, shown = block.partition("\n")
            assert_alike(run(*shlex.split(command)[2:]).stdout, shown)
        elif block != "reachcurve serve\n":  # one is running, on a free port
            for line in block.splitlines():
                command, _, file = line.partition(" > ")
                Path(file or "printed").write_bytes(run(*shlex.split(command)[1:]).stdout_bytes)
    assert sum(rc.read_costs("plan.csv").costs.values()) < 1000
    assert len(rc.read_cascades("backup.csv").cascades) == 80


def test_the_tutorials_data_and_truth_come_from_its_simulation(capsys):
    world = runpy.run_path(str(ROOT / "examples/make_campaigns.py"), run_name="__main__")["WORLD"]
    assert capsys.readouterr().out == (ROOT / "examples/campaigns.csv").read_text()
    costs = rc.read_costs(ROOT / "examples/costs.csv").costs
    sets = [ids for size in range(9) for ids in itertools.combinations(costs, size) if sum(map(costs.get, ids)) <= 1000]
    reach, best = max((world.influence(ids, np.array([7.0]))[0], ids) for ids in sets)
    section = page("tutorial").partition("## Spend a budget")[2]
    assert {id for id in costs if f"\n{id} " in section} == set(best)
    assert f"are {reach:.1f}." in section


def test_the_library_page_runs_and_its_three_paths_agree(run, url):
    code = "\n".join(re.findall(r"```python\n(.*?)```", page("library"), re.S))
    assert code.count('Client("http://127.0.0.1:8000"') == code.count("Client(") == 1
    exec(code.replace("http://127.0.0.1:8000", url), names := {})
    plan, served = names["plan"], names["served"]
    sources = [seed.source for seed in plan.seeds]
    assert [seed.source for seed in served.seeds] == sources
    for model in (names["downloaded"], rc.load_model("shop.npz")):
        assert model.influence(sources, 7).influence[0] == pytest.approx(plan.influence) == served.influence


def test_the_library_page_lists_exactly_the_public_names():
    assert first_column(page("library"), "## The public names") == set(rc.__all__)
    assert all(getattr(rc, name).__name__ == name for name in rc.__all__)
    assert first_column(page("library"), "## With a server") == {name for name in dir(rc.Client) if name[0] != "_"}


def test_the_command_line_page_lists_every_command_and_exit_code_and_only_real_flags():
    text, commands = page("cli"), dict(typer.main.get_command(app).commands)
    commands |= {f"models {name}": command for name, command in commands.pop("models").commands.items()}
    for name in set(commands) - {"serve", "worker", "migrate", "backup", "demo"}:
        assert f"| `reachcurve {name}" in text
    flags = {flag for command in commands.values() for p in command.params for flag in (*p.opts, *p.secondary_opts)}
    assert set(re.findall(r"--[a-z][a-z-]*", text)) - {"--help"} <= flags
    assert set(map(int, re.findall(r"^\| (\d+) \|", text, re.M))) == {0, *Exit}
