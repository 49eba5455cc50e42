"""Fills page.md and results.md with the study's tables and verdicts."""

import os
import platform
import re
from pathlib import Path
from string import Template

from benchmarks.paper import published, real, tables, verdicts
from benchmarks.paper.cells import REAL
from benchmarks.paper.scenario import N_SEEDS
from benchmarks.paper.study import Study
from reachcurve import __version__


def render(study: Study, template: str = "page.md") -> str:
    sizes, data = study.runner.sizes, study.runner.data
    return Template(Path(__file__).with_name(template).read_text(encoding="utf-8")).substitute(
        command=f"make bench-paper DRAWS={study.draws}" + (f" REAL={data.name}" if data else ""),
        release=__version__,
        machine=_machine(),
        draws=study.draws,
        nodes=f"{2**sizes.levels:,}",
        edges=f"{2 * 2**sizes.levels:,}",
        test_sets=sizes.test_sets,
        truth_runs=f"{sizes.truth_runs:,}",
        runs=f"{sizes.runs:,}",
        n_features=f"{sizes.features:,}",
        n_seeds=N_SEEDS,
        contests=verdicts.contests(study),
        losses=verdicts.losses(study),
        reproduction=verdicts.reproduction(study),
        margin_search=verdicts.margin_search(study),
        continest_check=verdicts.continest_check(study),
        errors=tables.errors(study),
        seeds=tables.seeds(study),
        seconds=tables.seconds(study),
        worlds=tables.worlds(study),
        features=tables.features(study),
        margins=tables.margins(study),
        real=_real(study) if data else "This run had no real data. Give a file with `REAL=`.",
    )


def _real(study: Study) -> str:
    data, (smallest, largest) = study.runner.data, real.SET_SIZES
    text = (
        f"`{data.name}` holds {len(data.cascades):,} cascades, cut here at t = {data.horizon:g}. A test set has "
        f"{smallest} to {largest} sources, each seen in training and alone in at least {real.FEWEST_HELD_OUT} "
        f"held-out cascades. Errors are taken at ten times from {data.horizon * real.GRID[0]:g} to {data.horizon:g}."
        f"\n\n{tables.real(study)}"
    )
    if study.title(REAL) == "MemeTracker":
        reach = ", ".join(f"{method} {value}" for method, value in published.SEED_REACH.items())
        text += (
            "\n\nMemeTracker is by Leskovec, Backstrom and Kleinberg (KDD 2009), as prepared by Yang and others "
            "(`albertyang33/NeuralDiffusionModel`); its times are hours. The paper used another extract, of 1,000 "
            f"sites in seven keyword groups, so compare ranks with it and not sizes. Its seeds reached: {reach}."
        )
    return text


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    python = ".".join(platform.python_version_tuple()[:2])
    return f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, Python {python}"
