"""Lazy greedy selection. As the model is submodular, it reaches at least 1 - 1/e of the best set of its size."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

import numpy as np
from scipy import sparse

from reachcurve.errors import InvalidInput
from reachcurve.learning.arrays import IndexArray
from reachcurve.learning.model import Model, Unknown
from reachcurve.notices import Notice, quote

StopReason = Literal["k", "no_gain", "no_candidates"]

NEGLIGIBLE_GAIN = 1e-3  # of the reach so far
_TIE = 1e-12  # of the largest gain: closer ones differ by rounding alone, and go by id


@dataclass(frozen=True)
class Seed:
    source: str
    gain: float


@dataclass(frozen=True)
class Plan:
    """Seeds in the order picked. Their gains sum to `influence`, the set's expected events by `t`."""

    t: float
    seeds: tuple[Seed, ...]
    influence: float
    stop_reason: StopReason
    warnings: tuple[Notice, ...]


def select_seeds(
    model: Model,
    k: int,
    t: float | None = None,
    *,
    candidates: Iterable[str] | None = None,
    unknown: Unknown = "error",
) -> Plan:
    """Up to `k` of the candidates (default: all sources) that reach most by `t` (default: the horizon)."""
    if not isinstance(k, Integral) or k < 1:
        raise InvalidInput(f"k is {quote(k)}; give a whole number of at least 1")
    times = model.times([model.horizon if t is None else t])
    deadline = float(times[0])
    pool: IndexArray = np.arange(len(model.source_ids))
    ignored: tuple[Notice, ...] = ()
    if candidates is not None:
        _, pool, ignored = model.resolve(candidates, unknown)

    gains, stop_reason = lazy_greedy(model.at(deadline)[0].covered, pool, k)
    chosen = np.array(list(gains), dtype=np.int64)
    return Plan(
        deadline,
        tuple(Seed(model.source_ids[source], gain) for source, gain in gains.items()),
        float(model.function.curve(chosen, times)[0]),
        stop_reason,
        (*ignored, *model.caveats(chosen, deadline)),
    )


def lazy_greedy(covered: sparse.csr_array, pool: IndexArray, k: int) -> tuple[dict[int, float], StopReason]:
    """Rows of `covered` with their gains, in the order picked.

    A gain only falls as the set grows, so a stale one is an upper bound, and only the top of the heap is recomputed.
    """
    alone = np.asarray(covered.sum(axis=1))[pool]
    grain = max(_TIE * float(alone.max(initial=0.0)), 1e-300)
    heap = list(zip((-np.round(alone / grain)).tolist(), pool.tolist(), strict=True))
    heapq.heapify(heap)
    have = np.zeros(covered.shape[1])
    gains: dict[int, float] = {}
    reach = 0.0
    while len(gains) < k:
        if not heap:
            return gains, "no_candidates"
        _, source = heapq.heappop(heap)
        row = slice(covered.indptr[source], covered.indptr[source + 1])
        features, offered = covered.indices[row], covered.data[row]
        gain = float(np.maximum(offered - have[features], 0).sum())
        if heap and (entry := (-round(gain / grain), source)) > heap[0]:
            heapq.heappush(heap, entry)
        elif gain <= 0 or gain < NEGLIGIBLE_GAIN * reach:
            return gains, "no_gain"
        else:
            have[features] = np.maximum(have[features], offered)
            gains[source] = gain
            reach += gain
    return gains, "k"
