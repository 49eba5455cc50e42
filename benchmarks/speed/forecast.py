"""What forecasts cost: asking, against curves; and training, with and without the outcome law, drift and attributes.

Times are CPU time on one thread.
"""

import multiprocessing
import resource
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from unittest import mock

import numpy as np

from benchmarks.speed import Figure, Options, interleaved, seconds
from benchmarks.speed._large import CASCADES_A_SOURCE, WINDOW, large_cascades, source_id
from reachcurve import Cascade, Learner
from reachcurve.cascade import Attributes
from reachcurve.learning.outcomes import trials
from tests.support.forecasts import seen_until

_RUNNING = 1000
_CASCADES = 5000
_MANY_SOURCES, _ATTRIBUTES = 100_000, 20


def measure(options: Options) -> Iterable[Figure]:
    cascades = list(_dated(options.scaled(_CASCADES)))
    yield from _asking(cascades)
    yield _training(cascades)
    # A child of the fork server: one of this process would inherit its peak memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as child:
        gigabytes, taken = child.submit(_many_sources, count := options.scaled(_MANY_SOURCES)).result()
    yield Figure(
        f"peak memory, {count:,} sources with {_ATTRIBUTES} attributes, GB", gigabytes, f"{taken:.0f} s", at_most=4
    )


def _asking(cascades: list[Cascade]) -> Iterator[Figure]:
    model, windows = Learner().fit(cascades), np.random.default_rng(0).uniform(1, WINDOW / 2, _RUNNING)
    running = [seen_until(cascade, window) for cascade, window in zip(cascades, windows.tolist(), strict=False)]
    for name, t in (("one time", WINDOW), ("the whole curve", None)):
        forecasts, curves = interleaved(
            5,
            lambda t=t: model.forecast(running, t, target=30),
            lambda t=t: [model.influence(cascade.sources, t) for cascade in running],
        )
        detail = f"{forecasts:.0f} / {curves:.0f} ms"
        yield Figure(f"{len(running):,} running forecasts / curves, {name}", forecasts / curves, detail, at_most=3)


def _training(cascades: list[Cascade]) -> Figure:
    attributes = _attributes(len(cascades) // CASCADES_A_SOURCE)

    def without() -> None:
        with mock.patch.multiple(trials, _MOST_CASCADES=1):
            Learner(half_life="none").fit(cascades)

    whole, bare = interleaved(1, lambda: Learner().fit(cascades, attributes=attributes), without)
    detail = f"{whole / 1000:.1f} / {bare / 1000:.1f} s; {len(cascades):,} cascades"
    return Figure("training with / without outcomes, drift and attributes", whole / bare, detail, at_most=1.5)


def _many_sources(count: int) -> tuple[float, float]:
    """The peak GB of this process, and the seconds. Every source runs."""
    taken = seconds(lambda: Learner().fit(_dated(CASCADES_A_SOURCE * count), attributes=_attributes(count)))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, taken


def _dated(count: int) -> Iterator[Cascade]:
    """Over a year, in which the level doubles."""
    first, rng = datetime(2025, 1, 1, tzinfo=UTC), np.random.default_rng(0)
    for number, cascade in enumerate(large_cascades(count)):
        kept = rng.random(len(cascade.events)) < (1 + number / count) / 2
        yield replace(cascade, events=cascade.events[kept], start=first + timedelta(days=365 * number / count))


def _attributes(n_sources: int) -> Attributes:
    """Half are heavy-tailed numbers and half are categories. One value in ten is missing."""
    rng, shape = np.random.default_rng(0), (n_sources, _ATTRIBUTES // 2)
    names, categories = [f"attribute{number}" for number in range(_ATTRIBUTES)], [f"kind{n}" for n in range(12)]
    numbers, kinds = rng.lognormal(5, 2, shape).tolist(), rng.integers(len(categories), size=shape).tolist()
    known = (rng.random((n_sources, _ATTRIBUTES)) < 0.9).tolist()
    return {
        source_id(source): {
            name: value
            for name, value, is_known in zip(names, [*own, *map(categories.__getitem__, kind)], flags, strict=True)
            if is_known
        }
        for source, (own, kind, flags) in enumerate(zip(numbers, kinds, known, strict=True))
    }
