import json
from typing import get_args

import pytest
import typer
from typer.testing import CliRunner

from reachcurve import read_cascades
from reachcurve.cli.simulate import WorldName, simulate
from reachcurve.simulation import SHOPS, WORLDS


def run(*arguments):
    app = typer.Typer(rich_markup_mode=None)
    app.command()(simulate)
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def test_the_command_offers_every_world():
    assert get_args(WorldName) == WORLDS + SHOPS


@pytest.mark.parametrize("world", WORLDS)
def test_the_service_reads_the_file(world, tmp_path):
    result = run(world, "--sets", 30, "--repeats", 2, "--output", tmp_path / "out.jsonl")
    read = read_cascades(tmp_path / "out.jsonl")
    cascades = read.cascades
    assert len(set(read.ids)) == 60
    assert f"60 cascades, {sum(len(cascade.reached) for cascade in cascades):,} events" in result.stderr


def test_a_shop_is_written_with_its_spend_daily_counts_and_controls():
    result = run("shop-power", "--sets", 30)
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert [bool(record["sources"]) for record in records] == [True] * 30 + [False] * 2
    assert all(list(record.get("amounts", {})) == record["sources"] for record in records)
    assert all(len(record["counts"]) == len(record["values"]) == 14 for record in records)
    assert any("delays" in record for record in records)
    assert f"32 cascades, {sum(sum(record['counts']) for record in records):,.0f} events" in result.stderr


def test_the_random_state_decides_the_output():
    first, again, other = (run("dic", "--nodes", 16, "--anonymous", "--random-state", n).stdout for n in (1, 1, 2))
    assert first == again != other
    records = [json.loads(line) for line in first.splitlines()]
    assert len(records) == 16 * 8
    assert all("reached" not in record for record in records)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lt", "--nodes", 1000], "try 1024"),
        (["bundles", "--nodes", 64], "not a network"),
        (["sir"], "bundles-solo"),
        (["lt", "--sets", 0], "--sets"),
        (["lt", "--output", "no/such/folder.jsonl"], "cannot write"),
    ],
)
def test_bad_arguments_get_a_message(arguments, message):
    result = run(*arguments)
    assert result.exit_code != 0
    assert message in result.stderr
    assert result.stdout == ""
