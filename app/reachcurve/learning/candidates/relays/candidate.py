"""The links as a coverage function: a feature is one person in one draw of all the links' delays.

A source covers the feature at its shortest distance to that person. All sources share the draws, so those whose
responses pass through the same hub overlap as they should.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.learning.candidates.crowd import fit_crowd
from reachcurve.learning.candidates.interface import Candidate, Fit, Task
from reachcurve.learning.candidates.people.candidate import PEOPLE
from reachcurve.learning.candidates.relays.activity import Activity, why_no_relays
from reachcurve.learning.candidates.relays.links import ROUNDING, Links, fit_links
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.marginals.marginals import Marginals
from reachcurve.learning.settings import FitSettings
from reachcurve.model.features import FeatureCoverage

_DRAWS, _ROUGH_DRAWS = 256, 96
_MOST_JUMPS = 3_000_000
_RELATIVE_DOUBT, _ABSOLUTE_DOUBT = 0.1, 0.1  # of the reach by links: shares of itself, and of the average source's
_FEWEST_RESPONSES = 3  # of someone who never was a source, to get a row


def unavailable(data: Binned, settings: FitSettings) -> str | None:
    if not data.is_plain or data.table.amounts is not None or settings.measure != "responses":
        return "It takes no amounts, delays, baseline or values."
    return PEOPLE.unavailable(data, settings) or why_no_relays(data)


def fit_relays(task: Task) -> Fit:
    """After the sources' rows come those of people who only responded. A rough fit has none."""
    data, marginals, rng, progress, rough = task.data, task.marginals, task.rng(), task.progress, task.rough
    if not (data.table.events.people >= 0).any():  # all the named cascades are held out
        return fit_crowd(task)
    activity = Activity.of(data, rng)
    linking, drawing = progress.split(4 if rough else 1, 1)
    links = fit_links(activity, linking)
    often = np.bincount(activity.nodes, minlength=activity.n_nodes) >= _FEWEST_RESPONSES
    responders = np.setdiff1d(np.flatnonzero(often & (not rough)), activity.source_nodes)
    origins = np.concatenate([activity.source_nodes, responders])

    def reached(count: int) -> Iterator[tuple[IndexArray, IndexArray, FloatArray]]:
        for graph in _draws(links, activity, count, rng):
            times = dijkstra(graph, indices=origins, limit=1 + 10 * ROUNDING)
            times[np.arange(len(origins)), origins] = np.inf
            rows, people = np.nonzero(times < np.inf)
            yield rows, people, times[rows, people]

    usual_jumps = np.mean([len(rows) for rows, _, _ in reached(4)])
    count = int(np.clip(_MOST_JUMPS / (usual_jumps + 1), 1, _ROUGH_DRAWS if rough else _DRAWS))
    n_people, n_bins = len(data.table.person_ids), len(data.axis.bin_ends)
    jumps = []
    for draw, (rows, people, times) in enumerate(reached(count)):
        drawing(draw / count)
        bins = np.minimum(data.axis.bin_of((times - 10 * ROUNDING) * data.horizon), n_bins - 1)
        jumps.append(np.array([rows, draw * n_people + people, bins], dtype=np.int32))
    rows, features, bins = np.hstack(jumps)
    cells = rows * count + features // n_people
    sizes = np.bincount(cells, minlength=len(origins) * count).reshape(-1, count)
    order = np.argsort(rows, kind="stable")
    order = order[_kept_draws(sizes, marginals).ravel()[cells[order]]]
    used, features = np.unique(features[order], return_inverse=True)
    function = FeatureCoverage(
        data.axis,
        np.triu(np.ones((n_bins, n_bins + 1)), 1),
        np.full(len(used), 1 / count),
        np.searchsorted(rows[order], np.arange(len(origins) + 1)),
        features,
        bins[order].astype(np.int64),
    )
    responder_ids = tuple(activity.node_ids[node] for node in responders)
    return Fit(function, marginals.effects, marginals.convergence, "ids", responder_ids=responder_ids)


def _kept_draws(sizes: IndexArray, marginals: Marginals) -> BoolArray:
    """One false link to a hub makes a star of a source. Where its own cascades say less, it sits out some draws."""
    own, variance = marginals.reach[:-1], marginals.variances[:-1, -1]
    linked = sizes[: len(own)].mean(axis=1)
    doubt = (_RELATIVE_DOUBT * linked) ** 2 + (_ABSOLUTE_DOUBT * own.mean()) ** 2
    share = np.ones((len(sizes), 1))
    share[: len(own), 0] = np.minimum(1 + (own / np.maximum(linked, 1e-9) - 1) * doubt / (doubt + variance), 1)
    ranks = sizes.argsort(axis=1, kind="stable").argsort(axis=1)  # evenly among its small and large ones
    return np.asarray(np.floor((ranks + 1) * share + 0.5) > np.floor(ranks * share + 0.5))


def _draws(links: Links, activity: Activity, count: int, rng: np.random.Generator) -> Iterator[sparse.csr_array]:
    """Each link's delays are stratified over the draws, which makes few draws go far."""
    rising = np.pad(np.cumsum(links.hazards, axis=1), ((0, 0), (1, 0)))
    strata = rng.permuted(np.tile(np.arange(count, dtype=np.int16), (len(rising), 1)), axis=1)
    for stratum in strata.T:
        needed = -np.log1p(-(stratum + rng.random(len(stratum))) / count)
        live = np.flatnonzero(needed < rising[:, -1])
        span = (rising[live, 1:] <= needed[live, None]).sum(axis=1)
        into = (needed[live] - rising[live, span]) / links.hazards[live, span]
        delays = np.ceil((links.spans[span] + into * np.diff(links.spans)[span]) / activity.tick) * activity.tick
        ends = links.tails[live].astype(np.int32), links.heads[live].astype(np.int32)
        yield sparse.csr_array((delays, ends), shape=(activity.n_nodes, activity.n_nodes))


RELAYS = Candidate("relays", unavailable, fit_relays, cost=3.0, model_error=0.1, uses_ids=True, most_share=0.8)
