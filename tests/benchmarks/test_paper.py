"""The harness: its protocols, its kept results, and that its verdicts follow the numbers."""

import re
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.paper import __main__ as command
from benchmarks.paper import cells, figures, page, real, synthetic, verdicts
from benchmarks.paper.cells import REAL, Cell, Runner
from benchmarks.paper.methods import METHODS, NAMED, ORACLE
from benchmarks.paper.scenario import QUICK
from benchmarks.paper.study import Study
from reachcurve import InvalidInput

TINY = replace(QUICK, levels=5, test_sets=16, truth_runs=200, runs=100, features=256)


@pytest.fixture
def forest(tmp_path):
    """a and b always reach x after an hour; a also reaches y after 50, and z too late."""
    path = tmp_path / "sites.txt"
    path.write_text("a,1000 x,1001 y,1050 z,1500\nb,2000 x,2001\n" * 40)
    return path


class Scripted:
    """A runner whose errors and reach are given: KRR is best on lt, and `auto` with `reached` everywhere else."""

    sizes, data = TINY, real.Source("memetracker.txt", "", 168, [])

    def truths(self, cell):
        truth = np.full((2, 10), 20.0)
        return {
            "truth": truth,
            "summed": truth + 1,
            "grid": synthetic.GRID,
            "all_seen": [True, False],
            "cascades": 64,
            "population": 32,
        }

    def result(self, cell):
        error = 1 if (cell.world, cell.method) == ("lt", "KRR") else {NAMED: 2, "auto": 3}.get(cell.method, 4)
        curves = np.full((2, 10), 20 + error + 0.1 * cell.draw * error)
        reach = np.full(10, 50.0 if cell.method == ORACLE else 50 - error - 0.1 * cell.draw * error)
        return {"curves": curves, "sampled": curves, "reach": reach, "seconds": 1.0}


def test_real_truth_is_the_union_and_the_summed_length_of_held_out_cascades(forest):
    scenario = real.scenario(real.load(forest, 168), 0, TINY)
    truths = scenario.truths()
    assert (len(scenario.cascades), sorted(scenario.test_sets[0])) == (48, ["a", "b"])
    assert truths["truth"][0] == pytest.approx([0, 1, 1, 1, 1, 1, 2, 2, 2, 2])
    assert truths["summed"][0] == pytest.approx([0, 2, 2, 2, 2, 2, 3, 3, 3, 3])
    assert scenario.best_seeds() == ["a", "b"]


def test_too_little_real_data_is_refused(forest):
    forest.write_text("a,1 x,2\n" * 40)
    with pytest.raises(InvalidInput, match="too small"):
        real.scenario(real.load(forest, 168), 0, TINY)


def test_each_variation_changes_what_it_says():
    plain, seen, alone, pool, capped, counted, half = (
        synthetic.scenario("lt", 0, variation, replace(TINY, levels=7, runs=200))
        for variation in ("", *synthetic.VARIATIONS, "half")
    )

    def members(sets):
        return {source for sources in sets for source in sources}

    assert not members(plain.test_sets) <= set(plain.candidates)
    assert members(seen.test_sets) <= set(plain.candidates)
    assert members(alone.test_sets) <= members(c.sources for c in plain.cascades if len(c.sources) == 1)
    assert len(members(pool.test_sets) | set(pool.candidates)) <= 16
    assert max(len(c.sources) for c in capped.cascades) <= 5 < max(len(c.sources) for c in plain.cascades)
    assert [len(c.events) for c in counted.cascades] == [len(c.events) + len(c.sources) for c in plain.cascades]
    added = counted.truths()["truth"] - plain.truths()["truth"]
    assert added[:, 0] == pytest.approx([len(sources) for sources in plain.test_sets])
    assert (2 * len(half.cascades), half.test_sets) == (len(plain.cascades), plain.test_sets)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_and_beats_answering_zero(method):
    study = Study(Runner(TINY), draws=1)
    assert study.mae("lt", method)[0] < 0.8 * study.facts("truth", "lt").mean()
    assert study.seed_share("lt", method)[0] > 40


def test_a_real_cell_runs_from_the_command_line(forest, capsys):
    command.main(["--quick", "--real", str(forest), "--cell", REAL, "sum of means", "0"])
    assert "error 0.90, bias +0.90" in capsys.readouterr().out  # it counts x twice, at nine of ten times


def test_results_are_kept_until_their_own_code_or_sizes_change(tmp_path, monkeypatch):
    cell, fits, fit = Cell("dic", "sum of means"), [], cells.methods.fit
    monkeypatch.setattr(cells.methods, "fit", lambda *arguments: fits.append(1) or fit(*arguments))

    def fits_after(sizes=TINY, **options):
        Runner(sizes, folder=tmp_path, **options).result(cell)
        return len(fits)

    assert [fits_after(), fits_after()] == [1, 1]
    monkeypatch.setitem(cells._RIVAL_CODE, "KRR", ("edges",))
    assert fits_after() == 1
    monkeypatch.setitem(cells._RIVAL_CODE, "sum of means", ("edges",))
    assert [fits_after(keep=["sum of means"]), fits_after(), fits_after(replace(TINY, test_sets=5))] == [1, 2, 3]


@pytest.mark.parametrize(
    ("gains", "expected"),
    [([1, 2, 1.5, 1, 2], "win"), ([-1, -2, -1.5, -1, -2], "loss"), ([3, -1, 2, -1, 1], "tie"), ([9], "tie")],
)
def test_an_outcome_needs_more_than_the_spread(gains, expected):
    assert verdicts.outcome(np.array(gains, float)) == expected


def test_the_page_names_losses_and_shows_every_figure(tmp_path):
    study = Study(Scripted(), draws=3)
    text = page.render(study)
    assert "On error, `auto` with `reached` loses to KRR on lt." in text
    assert "| lt | **loss**: 3.00 of KRR | **loss**: 2.00 of KRR | win: 0.50 of LT |" in text
    assert "The margin over KRR does not reproduce" in text
    assert "| KRR | 4.40 ± 0.40 | 4.40 ± 0.40 | 4.40 ± 0.40 | **1.10 ± 0.10** |" in page.render(study, "results.md")
    figures.write(study, tmp_path)
    assert set(re.findall(r"\(paper/(.*)\)", text)) == {path.name for path in tmp_path.iterdir()}
