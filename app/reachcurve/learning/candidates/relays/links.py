"""Who passes things on to whom, and after what delay.

Each link has its own hazard in each of a few spans of delay, so no law of delays is assumed. Responses are shared out
among the links that could have caused them, by EM under a prior that favours few links.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import digamma

from reachcurve.arrays import FloatArray, IndexArray, concatenated_ranges, sum_by
from reachcurve.learning.candidates.relays.activity import DIGITS, Activity
from reachcurve.learning.progress import Progress

ROUNDING = 3 * 10.0**-DIGITS
_SHARES = np.arange(1, 6) / 6
_SIFTING_ROUNDS, _ROUNDS = 8, 40
_COMMON_ROUNDS = 12  # in which all links share one timing: given their own at once, false links would find a use
_SIFTED_OUT, _DEAD = 0.1, 0.01  # responses credited to a link
_IDLE_TRIES = 3.0  # imagined ones of each link, in which it passed nothing on
_SPARSITY = 0.05  # the shape of the gamma prior on a link's strength
_USUAL_TIMING = 4.0  # in responses: what the common timing is worth beside a link's own
_CHUNK = 1_000_000
_NEIGHBOURS = 0.25  # how much a span's evidence counts for the spans beside it


@dataclass(frozen=True)
class Links:
    tails: IndexArray
    heads: IndexArray
    spans: FloatArray  # their edges, from 0 to 1, in horizons
    hazards: FloatArray  # (n_links, n_spans): over each whole span


def fit_links(activity: Activity, progress: Progress) -> Links:
    if activity.is_source.all():
        nothing = np.zeros(0, dtype=np.int64)
        return Links(nothing, nothing, np.array([0.0, 1.0]), np.zeros((0, 1)))
    spans = _spans(activity)
    tails, heads = _likely_pairs(activity, spans, progress.part(0, 0.5))
    causes, exposure = _evidence(activity, tails, heads, spans)
    ticks = activity.tick / np.diff(spans)
    hazards = np.full(exposure.shape, 0.01)
    for round in range(1, _ROUNDS + 1):
        progress(0.7 + 0.3 * round / _ROUNDS)
        # On a grid of times several links may have succeeded at once, so a response can earn more than one credit.
        chances = (hazards * ticks).ravel()
        credit = (chances * (causes.T @ (-1 / np.expm1(-(causes @ chances) - 1e-100)))).reshape(hazards.shape)
        hazards, total = _shrunk(credit, exposure, own_timing=round > _COMMON_ROUNDS), credit.sum(axis=1)
        if round < _ROUNDS:  # variational Bayes: a link with under one response to its name fades
            hazards *= (np.exp(digamma(total + _SPARSITY)) / (total + _SPARSITY))[:, None]
        if (alive := total > _DEAD).sum() < 0.8 * len(alive) or round == _ROUNDS:
            tails, heads, hazards, exposure = tails[alive], heads[alive], hazards[alive], exposure[alive]
            causes = causes[:, np.repeat(alive, len(ticks))]
    return Links(tails, heads, spans, hazards)


def _spans(activity: Activity) -> FloatArray:
    """Quantiles of all responses' times, and of the first ones', which are the delays of single links."""
    responses = ~activity.is_source
    firsts = responses & np.roll(activity.is_source, 1)
    cuts = [np.quantile(activity.times[some], _SHARES, method="lower") for some in (responses, firsts)]
    return np.unique(np.concatenate([[0.0, 1.0], *cuts]))


def _span_of(delays: FloatArray, spans: FloatArray) -> IndexArray:
    return np.searchsorted(spans[1:-1] + ROUNDING, delays)


def _likely_pairs(activity: Activity, spans: FloatArray, progress: Progress) -> tuple[IndexArray, IndexArray]:
    """A first sifting of all pairs, with one fixed law of delays."""
    n = activity.n_nodes
    responses = np.flatnonzero(~activity.is_source)
    firsts = np.searchsorted(activity.cascades, activity.cascades[responses])
    starts = np.append(0, np.cumsum(earlier := responses - firsts)).astype(np.int32)
    odds, pairs = np.empty(starts[-1]), np.empty(starts[-1], dtype=np.int32)
    for some in np.split(np.arange(len(responses)), np.flatnonzero(np.diff(starts[:-1] // _CHUNK)) + 1):
        tail, head = concatenated_ranges(firsts[some], earlier[some]), np.repeat(responses[some], earlier[some])
        delays, place = activity.times[head] - activity.times[tail], slice(starts[some[0]], starts[some[-1] + 1])
        odds[place] = (1 / np.diff(spans))[_span_of(delays, spans)] * ((delays > 0) | activity.is_source[tail])
        pairs[place] = activity.nodes[tail] * n + activity.nodes[head]
    causes = sparse.csr_array((odds, pairs, starts), shape=(len(responses), n * n))
    tries = np.repeat(np.bincount(activity.nodes, minlength=n), n) + _IDLE_TRIES
    credit = np.bincount(pairs, minlength=n * n).astype(np.float64)
    for round in range(_SIFTING_ROUNDS):
        progress(round / _SIFTING_ROUNDS)
        strength = credit / tries
        credit = strength * (causes.T @ (1 / (causes @ strength + 1e-100)))
    return np.divmod(np.flatnonzero(credit > _SIFTED_OUT), n)


def _evidence(
    activity: Activity, tails: IndexArray, heads: IndexArray, spans: FloatArray
) -> tuple[sparse.csr_array, FloatArray]:
    """The links and spans that could have caused each response, and how often each was open to cause one."""
    n_spans, size = len(spans) - 1, len(tails) * (len(spans) - 1)
    by_node, counts = np.argsort(activity.nodes, kind="stable"), np.bincount(activity.nodes, minlength=activity.n_nodes)
    entry_of = sparse.csr_array(
        (np.arange(1, len(by_node) + 1), (activity.cascades, activity.nodes)),
        shape=(activity.cascades[-1] + 1, activity.n_nodes),
    )
    exposure, ending, responses, caused_by = np.zeros(size), np.zeros(size), [], []
    for links in np.array_split(np.arange(len(tails)), 1 + counts[tails].sum() // _CHUNK):
        tries = by_node[concatenated_ranges((np.cumsum(counts) - counts)[tails[links]], counts[tails[links]])]
        link = np.repeat(links, counts[tails[links]])
        head = entry_of[activity.cascades[tries], heads[link]] - 1 if len(link) else link
        responded = (head >= 0) & ~activity.is_source[head]
        delays = activity.times[head] - activity.times[tries]
        delays[responded & activity.is_source[tries] & (delays == 0)] = activity.tick
        open_for = np.where(head < 0, activity.watched[tries], np.maximum(delays, 0) * responded)
        span = _span_of(open_for, spans)
        cells, caused = link * n_spans + span, responded & (delays > 0)
        ending += np.bincount(cells, minlength=size)
        exposure += sum_by(cells, (open_for - spans[span]) / np.diff(spans)[span], size)
        responses.append(head[caused])
        caused_by.append(cells[caused])
    ended = np.cumsum(ending.reshape(-1, n_spans), axis=1)
    where = np.concatenate(responses), np.concatenate(caused_by)
    causes = sparse.csr_array((np.ones(len(where[0])), where), shape=(len(by_node), size))
    return causes, exposure.reshape(-1, n_spans) + ended[:, -1:] - ended


def _shrunk(credit: FloatArray, exposure: FloatArray, *, own_timing: bool) -> FloatArray:
    """Each link's hazards: its strength times the common timing, bent toward its own."""
    total, usual = credit.sum(axis=1), np.ones(credit.shape[1])
    for _ in range(3):
        usual = (credit.sum(axis=0) + 1e-9) / (total / (exposure @ usual + 1e-9) @ exposure + 1e-9)
        usual /= usual.sum()
    common = (total / (exposure @ usual + _IDLE_TRIES))[:, None] * usual
    if not own_timing:
        return np.asarray(common)
    near = np.eye(len(usual)) + _NEIGHBOURS * (np.eye(len(usual), k=1) + np.eye(len(usual), k=-1))
    seen, foreseen = ((events + _USUAL_TIMING * usual) @ near for events in (credit, exposure * common))
    return np.asarray(common * seen / foreseen)
