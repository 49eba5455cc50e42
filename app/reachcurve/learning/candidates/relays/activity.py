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
    def of(cls, data: Binned, rng: np.random.Generator) -> Activity:
        table = data.table
        node_ids, source_nodes = _node_ids(table), _source_nodes(table)
        order = rng.permutation(table.shuffled(rng))
        order = order[table.named[order]]
        sizes = (table.sizes() + np.diff(table.design.members.indptr)[table.set_of])[order]
        order = order[np.cumsum(sizes**2 / 2) <= _MOST_PAIRS]
        number = np.full(table.n_cascades, -1)
        number[order] = np.arange(len(order))

        started, sources = table.design.members[table.set_of[order]].tocoo().coords
        events = (number[table.events.cascade_of] >= 0) & (table.events.people >= 0)
        cascades = np.concatenate([started, number[table.events.cascade_of[events]]])
        nodes = np.concatenate([source_nodes[sources], table.events.people[events]], dtype=np.int64)
        times = np.concatenate([np.zeros(len(started)), table.events.times[events] / data.horizon]).round(DIGITS)
        _, entries = np.unique(cascades * len(node_ids) + nodes, return_index=True)  # a source that responds is one
        entries = entries[np.lexsort((times[entries], entries >= len(started), cascades[entries]))]
        cascades, nodes, times = cascades[entries], nodes[entries], times[entries]
        watched = (table.windows[order][cascades] / data.horizon).round(DIGITS) - times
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
