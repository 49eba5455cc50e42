"""Run the speed benchmarks. Exits with 1 if a figure misses its bound."""

import argparse
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

from benchmarks import speed


def main() -> None:
    parts = [module.name for module in pkgutil.iter_modules(speed.__path__) if not module.name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="PART", help=f"of {', '.join(parts)}; default: all")
    parser.add_argument("--cascades", type=Path, help="NDJSON, plain or gzipped, instead of a simulated network")
    parser.add_argument("--scale", type=float, default=1.0, help="of the data that is uploaded, for a quick look")
    arguments = parser.parse_args()
    options = speed.Options(arguments.cascades, arguments.scale)
    if unknown := set(arguments.only) - set(parts):
        parser.error(f"no part {', '.join(sorted(unknown))}; there are {', '.join(parts)}")
    missed = False
    for part in arguments.only or parts:
        print(f"\n{part}", flush=True)
        for figure in import_module(f"benchmarks.speed.{part}").measure(options):
            bounds = {">=": figure.at_least, "<=": figure.at_most}
            bound = " ".join(f"{sign} {value:g}" for sign, value in bounds.items() if value is not None)
            verdict = bound and f"{bound} {'MISSED' if figure.missed else 'ok'}"
            print(f"  {figure.name:58} {figure.value:10,.2f}  {verdict:16} {figure.detail}", flush=True)
            missed |= figure.missed
    sys.exit(missed)


main()
