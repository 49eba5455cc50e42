"""Made-up campaigns in any number: ten for each source, with twenty events each on average.

Sources differ in size and in pace, and share one audience. One campaign in ten has two to four of them.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from reachcurve import Cascade

WINDOW = 48.0
EVENTS_EACH = 20
CASCADES_A_SOURCE = 10

_AUDIENCE = 2000
_COMBINED, _LARGEST_SET = 0.1, 4
_CHUNK = 10_000


def source_id(number: int) -> str:
    return f"s{number:06}"


def large_cascades(count: int, seed: int = 0) -> Iterator[Cascade]:
    """Only one chunk is in memory at a time. The events come to exactly `EVENTS_EACH * count`."""
    rng, n_sources = np.random.default_rng(seed), max(count // CASCADES_A_SOURCE, _LARGEST_SET)
    reach = EVENTS_EACH * rng.lognormal(-0.5, 1, n_sources)
    missed, pace = np.exp(-reach / _AUDIENCE), rng.lognormal(np.log(6), 0.5, n_sources)
    for first in range(0, count, _CHUNK):
        n = min(_CHUNK, count - first)
        members = rng.integers(n_sources, size=(n, _LARGEST_SET))
        members[:, 0] = np.arange(first, first + n) % n_sources  # so that every source is seen
        set_sizes = np.where(rng.random(n) < _COMBINED, rng.integers(2, _LARGEST_SET + 1, n), 1)
        used = np.arange(_LARGEST_SET) < set_sizes[:, None]
        expected = 1 - np.where(used, missed[members], 1).prod(axis=1)
        sizes = rng.multinomial(EVENTS_EACH * n, expected / expected.sum())
        scales = np.repeat(np.average(pace[members], axis=1, weights=used * reach[members]), sizes)
        times = -scales * np.log1p(rng.random(len(scales)) * np.expm1(-WINDOW / scales))  # exponential, cut off
        each = np.split(times.round(4), np.cumsum(sizes)[:-1])
        for row, size, events in zip(members.tolist(), set_sizes.tolist(), each, strict=True):
            yield Cascade([source_id(number) for number in dict.fromkeys(row[:size])], np.sort(events), WINDOW)


def write_ndjson(path: Path, count: int, seed: int = 0) -> Path:
    with path.open("wb") as file:
        for number, cascade in enumerate(large_cascades(count, seed)):
            fields = {"sources": cascade.sources, "events": np.asarray(cascade.events).tolist(), "window": WINDOW}
            file.write(to_json({"id": f"c{number:07}", **fields}) + b"\n")
    return path
