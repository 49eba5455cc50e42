"""Training at the paper's size, in units of one dense gradient. Times are CPU time on one thread."""

import io
import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from benchmarks.speed import Figure, Options, interleaved
from benchmarks.speed._fit_inputs import anonymous_cascades
from reachcurve import Cascade, Learner, save_model
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.reader import read_table
from reachcurve.learning.progress import Progress
from reachcurve.learning.regression.marginals import fit_marginals
from reachcurve.learning.tcoverage.candidate import default_features, population_of
from reachcurve.learning.tcoverage.likelihood import Likelihood, set_jumps
from reachcurve.learning.tcoverage.problem import Problem
from reachcurve.learning.tcoverage.tuning import of_those_that_ran, usual_choice
from tests.support.dense import BinnedKernel, DenseLikelihood

TARGETS = {"tcoverage": (10, 500), "auto": (30, 1000)}  # dense gradients, and MB
_SPARSE_RUN = 20  # gradients in a row, as the solver takes them: the dense one empties the CPU's cache


class Job(NamedTuple):
    seconds: float
    megabytes: float
    longest_gap: float


def measure(options: Options) -> Iterable[Figure]:
    cascades = anonymous_cascades(options.cascades)
    dense, sparse, size = _gradients(cascades)
    detail = f"{1000 * dense:.0f} / {1000 * sparse:.2f} ms; {size}"
    yield Figure("dense / sparse gradient", dense / sparse, detail, at_least=200)
    for method, (gradients, megabytes) in TARGETS.items():
        # A child of the fork server: one of this process would inherit its peak memory.
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as child:
            job = child.submit(_job, method, cascades).result()
        yield Figure(f"{method} job / dense gradient", job.seconds / dense, f"{job.seconds:.1f} s", at_most=gradients)
        yield Figure("  peak memory of its process, MB", job.megabytes, at_most=megabytes)
        yield Figure("  longest gap between progress calls, s", job.longest_gap)


def _gradients(cascades: list[Cascade]) -> tuple[float, float, str]:
    """Seconds for the value and gradient of the dense likelihood, and of the sparse one on the same features."""
    table = read_table(cascades)
    data = Binned.of(table, table.default_horizon())
    n_events, n_features = len(data.table.events.times), default_features(len(table.source_ids))
    needed = 8 * n_events * n_features
    if needed > 0.75 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        raise SystemExit(f"the dense matrix needs {needed / 1e9:.1f} GB: give fewer cascades with --cascades")

    counts = of_those_that_ran(data.counts, data)
    population = population_of(fit_marginals(data, Learner(), Progress()))
    bandwidth = usual_choice(counts, population, None).bandwidth
    features = Problem(counts, population, n_features, np.random.default_rng(0)).features
    weights = features.prior_weights
    sparse = Likelihood(counts, set_jumps(counts.members, features, counts.edges), bandwidth)
    kernel = BinnedKernel(bandwidth, data.axis.edges)
    dense = DenseLikelihood(cascades, data.horizon, table.source_ids, data.axis, features, kernel)
    ours, theirs = (each.value_and_gradient(weights)[1] for each in (sparse, dense))
    # The median: an event with no feature near it divides rounding errors by the intensity's floor.
    if np.median(np.abs(ours - theirs) / sparse.cost) > 1e-4:
        raise AssertionError("the two gradients differ")

    slow, fast = interleaved(
        5,
        lambda: dense.value_and_gradient(weights),
        lambda: [sparse.value_and_gradient(weights) for _ in range(_SPARSE_RUN)],
    )
    size = f"{len(cascades):,} cascades, {n_events:,} events, W = {n_features:,}"
    return slow / 1000, fast / 1000 / _SPARSE_RUN, size


def _job(method: str, cascades: list[Cascade]) -> Job:
    """With default settings, from cascades in memory to the bytes of the weights file."""
    calls = [time.process_time()]
    model = Learner(method=method).fit(cascades, lambda _: calls.append(time.process_time()))
    save_model(model, io.BytesIO())
    calls.append(time.process_time())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Job(calls[-1] - calls[0], peak / 1e6, float(np.diff(calls).max()))
