"""Timelines, fitted by us and sampled by PyMC-Marketing: time and errors. Then how our time grows with regions."""

import argparse
import gzip
import json
import resource
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, get_args

import numpy as np

from benchmarks.timelines.contenders import Case, Found, ours, simulated, theirs
from reachcurve import Learner, allocate_budget, contributions
from reachcurve.model.observed import poisson_deviances
from reachcurve.simulation.timelines import Kind, random_business

Result = TypeVar("Result")

_PAST, _COMING, _QUARTER, _SOURCES = 156, 26, 13, 10
_REGIONS = 5, 50


def scores(case: Case, found: Found | None) -> list[str]:
    if found is None:
        return ["-"] * 5
    came, (expected, low, high) = np.array([row["value"] for row in case["test"]]), np.array(found["forecast"])
    shares = [np.abs(expected - came).sum() / came.sum(), np.mean((low <= came) & (came <= high))]
    if "truth" in case:
        truth = np.array([*case["truth"].values()])
        added, low, high = np.array([found["added"][source] for source in case["truth"]]).T
        shares += [np.abs(added - truth).sum() / truth.sum(), np.mean(((low <= truth) & (truth <= high))[truth > 0])]
    return [f"{found['seconds']:.2f}", *(f"{share:.1%}" for share in shares), "-", "-"][:5]


def over_best_rival(case: Case, found: Found) -> str:
    came = np.array([row["value"] for row in case["test"]])
    deviance = poisson_deviances(came, np.array(found["forecast"][0])).mean()
    return f"{deviance / min(case['rivals'].values()):.2f}" if "rivals" in case else "-"


def compare(cases: dict[str, Case], python: Path, sampling: bool) -> None:
    print("Each cell: ours / PyMC-Marketing's. An error is the summed miss, over the summed truth.\n")
    errors = "Forecasts' error | In range | Contributions' error | In interval"
    print(f"| Case | Times as fast | CPU seconds | {errors} | Deviance over the best of the case's rivals |")
    print("|---" * 8 + "|")
    for name, case in cases.items():
        our, their = ours(case), theirs(case, python, sampling)
        cells = map(" / ".join, zip(scores(case, our), scores(case, their), strict=True))
        faster = f"{their['seconds'] / our['seconds']:.0f}" if their else "-"
        print("|", " | ".join([name, faster, *cells, over_best_rival(case, our)]), "|", flush=True)


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    started = time.process_time()
    return work(), time.process_time() - started


def with_regions(count: int) -> list[float]:
    """The CPU seconds of training and of two answers, and the process's peak of memory so far, in MiB."""
    business = random_business(np.random.default_rng(0), n_periods=_PAST, n_channels=_SOURCES, n_regions=count)
    past = business.cascades()
    model, training = timed(lambda: Learner().fit(past))
    by_period = timed(lambda: contributions(model, past, by="period"))[1]
    quarter = timed(lambda: allocate_budget(model, end=business.start(_PAST + _QUARTER)))[1]
    return [training, by_period, quarter, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]


def grow() -> None:
    print("\n| Regions | CPU seconds to train | For contributions by week | For a quarter's split | Peak MiB |")
    print("|---" * 5 + "|")
    few, many = map(with_regions, _REGIONS)
    for count, (*seconds, memory) in zip(_REGIONS, (few, many), strict=True):
        print("|", " | ".join([str(count), *(f"{each:.2f}" for each in seconds), f"{memory:.0f}"]), "|")
    print(f"\n{_REGIONS[1]} regions train in {many[0] / few[0]:.1f} times the time of {_REGIONS[0]}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path, help="of an environment that has benchmarks/shops/requirements.txt")
    parser.add_argument("cases", type=Path, nargs="*", help="gzipped JSON, as contenders.py describes it")
    parser.add_argument("--draws", type=int, default=1, help="of each kind of simulated business")
    parser.add_argument("--no-sampling", action="store_true", help="use only those results of the rival that are kept")
    arguments, cases = parser.parse_args(), {}
    for number, kind in enumerate(get_args(Kind)):
        for draw in range(arguments.draws):
            rng = np.random.default_rng([number, draw])
            business = random_business(rng, kind, n_periods=_PAST + _COMING, n_channels=_SOURCES)
            cases[f"{kind} {draw + 1}"] = simulated(business, _PAST)
    for path in arguments.cases:
        cases[f"{path.parent.name}/{path.name}"] = json.loads(gzip.decompress(path.read_bytes()))
    compare(cases, arguments.python, not arguments.no_sampling)
    grow()


main()
