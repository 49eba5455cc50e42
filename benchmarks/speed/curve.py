"""One curve from a model, against simulating it with CyNetDiff on the network that the model never saw.

The world is the discrete independent cascade on 1,024 nodes, and the model is the default one on anonymous cascades.
A simulation costs more the further it spreads, so there are two sets: the ten sources that the model itself picks,
and three drawn at random. The bound is on the first.
"""

import array
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from cynetdiff.models import IndependentCascadeModel

from benchmarks.speed import Figure, Options, interleaved
from reachcurve import Learner, Model, select_seeds
from reachcurve.simulation.diffusion import Diffusion, independent_steps
from reachcurve.simulation.networks import LEVELS, NetworkWorld, kronecker_edges

STEPS = np.arange(1.0, 11)
SIMULATIONS = 1000
_QUERIES = 100  # in a row, as one is too short for the clock


def measure(options: Options) -> Iterable[Figure]:
    rng, n_nodes = np.random.default_rng(0), 2**LEVELS
    tails, heads = kronecker_edges(LEVELS, 2 * n_nodes, rng)
    chances = rng.uniform(0, 0.5, len(heads))
    world = NetworkWorld(Diffusion(n_nodes, tails, heads, independent_steps(chances)))
    model = Learner().fit(replace(cascade, reached=None) for cascade in world.training_cascades(rng))
    graph = array.array("I", np.searchsorted(tails, np.arange(n_nodes))), array.array("I", heads)
    peer = IndependentCascadeModel(*graph, activation_probs=array.array("f", chances), rng=0)

    picked = [seed.source for seed in select_seeds(model, 10).seeds]
    drawn = rng.choice(model.source_ids, 3, replace=False).tolist()
    for name, sources, bound in (("the 10 best sources", picked, 100), ("3 random sources", drawn, None)):
        yield from _compare(name, model, sources, peer, world.nodes(sources).tolist(), bound)


def _compare(
    name: str, model: Model, sources: list[str], peer: IndependentCascadeModel, nodes: list[int], bound: float | None
) -> Iterable[Figure]:
    def simulated_curve() -> np.ndarray:
        peer.set_seeds(nodes)
        reset, advance, count = peer.reset_model, peer.advance_model, peer.get_num_activated_nodes
        counts, steps = [], range(len(STEPS))
        for _ in range(SIMULATIONS):
            reset()
            for _ in steps:
                advance()
                counts.append(count())
        return np.reshape(counts, (SIMULATIONS, -1)).mean(axis=0) - len(nodes)

    curve, total, queries = interleaved(
        20,
        simulated_curve,
        lambda: peer.compute_marginal_gains(nodes, [], SIMULATIONS),  # all compiled, but only the final count
        lambda: [model.influence(sources, STEPS) for _ in range(_QUERIES)],
    )
    query = queries / _QUERIES
    answers = f"reach {simulated_curve()[-1]:.1f}, predicted {model.influence(sources, STEPS).influence[-1]:.1f}"
    detail = f"{curve:.1f} / {query:.3f} ms; {answers}"
    yield Figure(f"CyNetDiff's curve / query, {name}", curve / query, detail, at_least=bound)
    yield Figure("  its final count alone / query", total / query, f"{total:.1f} ms; {' '.join(sources)}")
