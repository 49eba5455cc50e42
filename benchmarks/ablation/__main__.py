"""Turns off each heuristic, correction and candidate of the learner in turn, and prints what it is worth.

The figures are the Poisson deviance from the truth, the pinball loss of the bounds, and the time of training: each
without the part, over that with it. Above 1 the part earns its place.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.ablation.cases import Case, awkward, shop, simulated, stored
from benchmarks.ablation.switches import SWITCHES, Switch
from reachcurve import Learner

_WHOLE = -1


def measure(case: Case, number: int) -> tuple[float, float, float]:
    """The deviance, the pinball loss and the seconds of training, with one switch off or with none."""
    switch = Switch("", "") if number == _WHOLE else SWITCHES[number]
    with ExitStack() as patches:
        for name, value in switch.patches.items():
            patches.enter_context(patch(f"reachcurve.learning.{name}", value))
        started = time.process_time()
        model = Learner(horizon=case.times[-1], **switch.settings).fit(case.cascades, attributes=case.attributes)
        seconds = time.process_time() - started
    return *case.errors(model), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path, help="real cases, as benchmarks/ablation/cases.py describes")
    parser.add_argument("--only", default="", help="the parts whose names hold this text")
    parser.add_argument("--processes", type=int, default=2)
    arguments = parser.parse_args()
    cases = [simulated(name, named=False) for name in ("weibull", "exponential", "dic", "lt", "bundles")]
    cases += [simulated(name, named=True) for name in ("exponential", "lt", "bundles-solo")]
    cases += [shop("shop-saturating"), shop("shop-logarithmic"), awkward("viral"), awkward("wide")]
    cases += map(stored, arguments.folders)
    touched = {
        number: [case for case in cases if case.kinds & set(switch.kinds.split())]
        for number, switch in enumerate(SWITCHES)
        if arguments.only in switch.name
    }
    with ProcessPoolExecutor(arguments.processes) as pool:
        needed = {case.name: case for some in touched.values() for case in some}
        whole = {name: pool.submit(measure, case, _WHOLE) for name, case in needed.items()}
        runs = {
            number: {case.name: pool.submit(measure, case, number) for case in some} for number, some in touched.items()
        }
        print(f"{'without':40} deviance bounds  time  deviance by case")
        for number, of_cases in runs.items():
            ratios = {name: np.divide(run.result(), whole[name].result()) for name, run in of_cases.items()}
            if ratios:
                deviance, error, seconds = np.exp(np.log(list(ratios.values())).mean(axis=0))
                each = "; ".join(f"{name} {ratio[0]:.3f}" for name, ratio in ratios.items())
                print(f"{SWITCHES[number].name:40} {deviance:8.3f} {error:6.3f} {seconds:5.2f}  {each}", flush=True)


if __name__ == "__main__":
    main()
