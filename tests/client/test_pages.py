"""The pages on the library and the command line say what the code does."""

import re

import pytest

import reachcurve as rc
from reachcurve.cli.failures import Exit
from tests.client.conftest import ROOT
from tests.released.contract import all_commands


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def first_column(text, heading):
    """What stands in backticks in the first column of the table under this heading."""
    cells = re.findall(r"^\| (.*?) \|", text.partition(f"{heading}\n")[2].partition("\n#")[0], re.M)
    return {name for cell in cells for name in re.findall("`(.*?)`", cell)}


def test_the_library_page_runs_and_its_three_paths_agree(run, url):
    code = "\n".join(re.findall(r"```python\n(.*?)```", page("library"), re.S))
    assert code.count('Client("http://127.0.0.1:8000"') == code.count("Client(") == 1
    exec(code.replace("http://127.0.0.1:8000", url), names := {})
    plan, served = names["plan"], names["served"]
    sources = [seed.source for seed in plan.seeds]
    assert [seed.source for seed in served.seeds] == sources
    for model in (names["downloaded"], rc.load_model("shop.npz")):
        assert model.influence(sources, 7).influence[0] == pytest.approx(plan.influence) == served.influence
    assert names["forecast"].so_far.observed == 16 <= names["forecast"].outcomes.min()
    assert names["past"].fitted == pytest.approx(names["past"].observed, rel=0.02)
    assert (len(names["split"].schedule), names["split"].cost) == (13, 170_000)


def test_the_library_page_lists_exactly_the_public_names():
    assert first_column(page("library"), "## The public names") == set(rc.__all__)
    assert all(getattr(rc, name).__name__ == name for name in rc.__all__)


def test_the_command_line_page_lists_every_exit_code_and_only_real_flags():
    text, commands = page("cli"), all_commands()
    flags = {flag for command in commands.values() for p in command.params for flag in (*p.opts, *p.secondary_opts)}
    assert set(re.findall(r"--[a-z][a-z-]*", text)) - {"--help"} <= flags
    assert set(map(int, re.findall(r"^\| (\d+) \|", text, re.M))) == {0, *Exit}
