"""Run the paper's experiments with every rival, and write docs/paper.md with its figures and full results."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.paper import figures, page, real, tables
from benchmarks.paper.cells import CACHE, REAL, Cell, Runner
from benchmarks.paper.methods import KRR_TUNINGS, METHODS, ORACLE
from benchmarks.paper.scenario import FULL, QUICK
from benchmarks.paper.study import Study
from reachcurve import ReachcurveError
from reachcurve.simulation import WORLDS

DOCS = Path(__file__).parents[2] / "docs"
DRAWS = 5


def main(argv: list[str] | None = None) -> None:
    arguments = _parse(argv)
    data = arguments.real and real.load(arguments.real, arguments.horizon)
    runner = Runner(QUICK, data) if arguments.quick else Runner(FULL, data, CACHE, arguments.keep)
    if arguments.cell:
        world, method, draw = arguments.cell
        cell = Cell(world, method, int(draw))
        runner.result(cell, again=True)
        print(_details(runner, cell))
        return

    study = Study(runner, 1 if arguments.quick else arguments.draws)
    cells = [cell for cell in study.cells() if not arguments.only or cell.method in arguments.only]
    for done, cell in enumerate(cells, 1):
        if not arguments.quick:
            print(f"{done}/{len(cells)} after {time.process_time():.0f} CPU s: {cell}", file=sys.stderr, flush=True)
        runner.truths(cell)
        runner.result(cell)
    if arguments.only:
        return
    pages = {"paper.md": page.render(study), "reference/paper.md": page.render(study, "results.md")}
    for table in (tables.errors, tables.seeds, tables.margins):
        print(table(study), end="\n\n")
    if arguments.quick:
        with tempfile.TemporaryDirectory() as folder:
            figures.write(study, Path(folder))
    else:
        figures.write(study, DOCS / "paper")
        for name, text in pages.items():
            (DOCS / name).write_text(text, encoding="utf-8")


def _parse(argv: list[str] | None) -> argparse.Namespace:
    methods = (*METHODS, *KRR_TUNINGS, ORACLE)
    some_methods = {"nargs": "+", "default": (), "choices": methods, "metavar": "METHOD"}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.paper", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one small draw of everything; writes nothing")
    parser.add_argument("--draws", type=int, default=DRAWS, choices=range(2, 100), metavar="N", help="of each world")
    parser.add_argument("--real", type=Path, metavar="FILE", help="real cascades in the forest format")
    parser.add_argument("--horizon", type=float, default=real.HORIZON, help="where real cascades are cut (%(default)g)")
    parser.add_argument("--cell", nargs=3, metavar=("WORLD", "METHOD", "DRAW"), help="run this alone, and again")
    parser.add_argument("--only", **some_methods, help="run these methods' cells, and write no page")
    parser.add_argument("--keep", **some_methods, help="use these methods' kept results even if their code has changed")
    arguments = parser.parse_args(argv)
    if not 0 < arguments.horizon < np.inf:
        parser.error("--horizon must be a number above 0")
    if arguments.cell:
        world, method, draw = arguments.cell
        if world not in WORLDS and not (world == REAL and arguments.real):
            parser.error(f"WORLD is one of {', '.join(WORLDS)}; or {REAL}, with --real")
        if method not in METHODS or not draw.isdecimal():
            parser.error(f"METHOD is one of {', '.join(METHODS)}; DRAW counts from 0")
    return arguments


def _details(runner: Runner, cell: Cell) -> str:
    result, truths, best = runner.result(cell), runner.truths(cell), runner.result(Cell(cell.world, ORACLE, cell.draw))
    errors, seen = np.array(result["curves"]) - truths["truth"], np.array(truths["all_seen"])
    alone = np.array([len(sources) == 1 for sources in truths["sets"]])
    groups = {"all": seen | ~seen, "one source": seen & alone, "several": seen & ~alone, "with an unseen source": ~seen}
    lines = [f"{cell}: {result['seconds']:.1f} CPU s {result['settings'] or ''}"]
    lines += [
        f"  {name}, {chosen.sum()} sets: error {np.abs(errors[chosen]).mean():.2f}, bias {errors[chosen].mean():+.2f}"
        for name, chosen in groups.items()
        if chosen.any()
    ]
    return "\n".join([*lines, f"  seeds reach {result['reach'][-1]:.1f}; {ORACLE}, {best['reach'][-1]:.1f}"])


if __name__ == "__main__":
    try:
        main()
    except ReachcurveError as error:
        sys.exit(f"benchmarks.paper: {error}")
