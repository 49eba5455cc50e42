"""Who was active when, in the cascades that name who responded. Sources and people share one range of nodes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.table import CascadeTable

MOST_NODES = 3000  # all pairs of them are sifted
_MOST_PAIRS = 12_000_000  # of nodes active in one cascade; past it, cascades are left out at random
_LEAST_RELAYED = 0.1  # of the named responses must come from ids that are sources too
DIGITS = 9  # of a time as a share of the horizon, so that the unit leaves no trace


def why_no_relays(data: Binned) -> str | None:
    table = data.table
    if len(table.person_ids) + len(table.source_ids) > 2 * MOST_NODES or len(_node_ids(table)) > MOST_NODES:
        return f"There are more than {MOST_NODES:,} sources and people."
    relayed = np.isin(table.events.people, _source_nodes(table)).sum()
    if data.horizon == 0 or relayed <= _LEAST_RELAYED * (table.events.people >= 0).sum():
        return "Those who respond are hardly ever sources."
    return None


@dataclass(frozen=True)
class Activity:
    """One entry for each source and each response, by cascade and then by time, with sources first."""

    node_ids: tuple[str, ...]  # the people, then the sources that never responded
    source_nodes: IndexArray
    cascades: IndexArray
    nodes: IndexArray
    times: FloatArray  # in horizons, like the next and `tick`
    watched: FloatArray  # for how long after that time
    is_source: BoolArray
    tick: float  # the least gap between two times: on a grid of times, its step

    @classmethod
    def of(cls, data: Binned, rng: np.random.Generator, most_responses: int = MOST_NODES) -> Activity:
        """A cascade is watched until it has `most_responses`, which biases no hazard. Old ones are thinned out."""
        table, node_ids, source_nodes = data.table, _node_ids(data.table), _source_nodes(data.table)
        events = table.events.take(table.events.people >= 0)
        by_cascade, sizes = (
            np.argsort(events.cascade_of, kind="stable"),
            np.bincount(events.cascade_of, None, table.n_cascades),
        )
        windows, long = table.windows.copy(), sizes > most_responses
        windows[long] = events.times[by_cascade[(np.cumsum(sizes) - sizes)[long] + most_responses]]
        order = rng.permutation(np.flatnonzero(table.named & (rng.random(table.n_cascades) < table.weights)))
        events = events.take(events.times <= windows[events.cascade_of])
        sizes = np.bincount(events.cascade_of, None, table.n_cascades) + table.design.widths[table.set_of]
        order = order[np.cumsum(sizes[order] ** 2 / 2) <= _MOST_PAIRS]
        events = events.take(np.isin(events.cascade_of, order))

        started, sources = table.design.members[table.set_of[order]].tocoo().coords
        cascades = np.concatenate([order[started], events.cascade_of])
        nodes = np.concatenate([source_nodes[sources], events.people], dtype=np.int64)
        times = np.concatenate([np.zeros(len(started)), events.times / data.horizon]).round(DIGITS)
        _, entries = np.unique(cascades * len(node_ids) + nodes, return_index=True)  # a source that responds is one
        entries = entries[np.lexsort((times[entries], entries >= len(started), cascades[entries]))]
        cascades, nodes, times = cascades[entries], nodes[entries], times[entries]
        watched = (windows[cascades] / data.horizon).round(DIGITS) - times
        tick = float(np.diff(np.unique(times)).min(initial=1))
        return cls(node_ids, source_nodes, cascades, nodes, times, watched, entries < len(started), tick)

    @property
    def n_nodes(self) -> int:
        return len(self.node_ids)


def _node_ids(table: CascadeTable) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*table.person_ids, *table.source_ids)))


def _source_nodes(table: CascadeTable) -> IndexArray:
    node_of = {id: node for node, id in enumerate(_node_ids(table))}
    return np.array([node_of[source] for source in table.source_ids])
