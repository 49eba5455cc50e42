"""The links as a coverage function: a feature is one person in one draw of all the links' delays.

A source covers the feature at its shortest distance to that person. All sources share the draws, so those whose
responses pass through the same hub overlap. What the links lack of a source's reach, it covers by chance.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.learning.candidates.crowd import fit_crowd
from reachcurve.learning.candidates.interface import Candidate, Fit, Task
from reachcurve.learning.candidates.people.candidate import PEOPLE, people_beyond
from reachcurve.learning.candidates.relays.activity import MOST_NODES, Activity, why_no_relays
from reachcurve.learning.candidates.relays.links import ROUNDING, Links, fit_links
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.settings import FitSettings
from reachcurve.model.features import FeatureCoverage

_DRAWS, _ROUGH_DRAWS = 256, 48
_MOST_JUMPS = 3_000_000
_LINK_ERROR = 0.05  # relative: the part of the error of the links' reach that more data does not shrink
_NOISE = 0.3  # of the variance of a cascade's size: the links pool all that lies beyond a source's first step
_ROUGH_RESPONSES = 25  # a rough fit watches each cascade only until then
_HARDLY_LATE = 0.001  # of the horizon, on average
_FEWEST_RESPONSES = 3  # of someone who never was a source, to get a row


def unavailable(data: Binned, settings: FitSettings) -> str | None:
    table, controls = data.table, data.table.widths() == 0
    late = 0.0 if table.design.delays is None else table.design.delays.mean() / (data.horizon or 1)
    baseline = data.has_baseline and (data.sizes @ controls > 0 or not controls.any())
    if table.design.amounts is not None or late > _HARDLY_LATE or baseline or table.events.weights is not None:
        return "It takes no amounts, delays, baseline, counts or values."
    if table.is_thinned:
        return "It takes no sources of different sizes."
    return PEOPLE.unavailable(data, settings) or why_no_relays(data)


def fit_relays(task: Task) -> Fit:
    """After the sources' rows come those of people who only responded. A rough fit has none."""
    data, marginals, rng, rough = task.data, task.marginals, task.rng(), task.rough
    activity = Activity.of(data, rng, _ROUGH_RESPONSES if rough else MOST_NODES)
    if activity.is_source.all():  # all the named responses are held out
        return fit_crowd(task)
    linking, drawing = task.progress.split(4 if rough else 1, 1)
    links, active = fit_links(activity, linking), np.bincount(activity.nodes, minlength=activity.n_nodes)
    responders = np.setdiff1d(np.flatnonzero((active >= _FEWEST_RESPONSES) & (not rough)), activity.source_nodes)
    origins, n = np.concatenate([activity.source_nodes, responders]), activity.n_nodes

    def reached(count: int) -> Iterator[tuple[IndexArray, IndexArray, FloatArray]]:
        for graph in _draws(links, activity, count, rng):
            live = np.flatnonzero(np.diff(graph.indptr)[origins])
            times = dijkstra(graph, indices=origins[live], limit=1 + 10 * ROUNDING)
            times[np.arange(len(live)), origins[live]] = np.inf
            cells = np.flatnonzero(times < np.inf)
            yield live[cells // n], cells % n, times.ravel()[cells]

    usual_jumps = np.mean([len(rows) for rows, _, _ in reached(4)])
    count, jumps = int(np.clip(_MOST_JUMPS / (usual_jumps + 1), 1, _ROUGH_DRAWS if rough else _DRAWS)), []
    for draw, (rows, people, times) in enumerate(reached(count)):
        drawing(draw / count)
        bins = np.searchsorted(data.axis.bin_ends[:-1], (times - 10 * ROUNDING) * data.horizon)
        jumps.append(np.array([rows * count + draw, draw * n + people, bins], dtype=np.int32))
    cells, features, bins = np.hstack(jumps)
    sizes = np.bincount(cells, minlength=(len(origins) + 1) * count).reshape(-1, count)
    reach = _combined(sizes.mean(axis=1), np.append(active[origins], 0), task)

    # Where the links give more than that, a source sits out some draws, evenly among its small and large ones.
    share = np.minimum(reach / np.maximum(sizes.mean(axis=1), 1e-9), 1)[:, None]
    ranks = (-sizes).argsort(axis=1, kind="stable").argsort(axis=1)
    order = np.argsort(cells, kind="stable")
    order = order[(np.floor((ranks + 1) * share) > np.floor(ranks * share)).ravel()[cells[order]]]
    if len(order) == 0:
        return fit_crowd(task)
    used = np.bincount(features[order]) > 0
    weights = np.full(used.sum(), 1 / count)
    anonymous = 1 - (data.table.events.people >= 0).mean()
    weights = np.append(weights, people_beyond(weights.sum(), marginals, anonymous, reach))
    starts, n_bins = np.searchsorted(cells[order], count * np.arange(len(reach))), len(data.axis.bin_ends)
    arrived, features = np.triu(np.ones((n_bins, n_bins + 1)), 1), (np.cumsum(used) - 1)[features[order]]
    function = FeatureCoverage(data.axis, arrived, weights, starts, features, bins[order].astype(np.int64))
    ids = tuple(activity.node_ids[node] for node in responders)
    return Fit(function.topped_up(reach), marginals.effects, marginals.fitting.convergence, "ids", responder_ids=ids)


def _combined(linked: FloatArray, active: IndexArray, task: Task) -> FloatArray:
    """The precision-weighted mean of each row's reach by the links and by the marginals. Shapes (n_rows,).

    The links' reach first gets the share of the marginals' that no link explains. With m the mean of the two, its
    variance is then _LINK_ERROR^2 (m^2 + the average source's squared) + _NOISE * Tweedie variance(m) / times active.
    """
    marginals, runs = task.marginals, task.data.table.runs()[:-1]
    rows = np.minimum(np.arange(len(linked)), len(runs))
    own, variance = marginals.reach[rows], marginals.variances[rows, -1]
    explained = float(runs @ linked[: len(runs)] / (runs @ own[: len(runs)]))
    linked = linked + max(1 - explained, 0) * own
    mean = (linked + own) / 2
    noise = _NOISE * marginals.evidence.dispersion.variance(mean) / (active + 1e-9)
    by_links = _LINK_ERROR**2 * (mean**2 + own.mean() ** 2) + noise
    reach: FloatArray = linked + (own - linked) * by_links / (by_links + variance)
    return np.minimum(reach, task.data.population or np.inf)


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
