"""Who passes things on to whom, and after what delay.

Each link has its own hazard in each of a few spans of delay, so no law of delays is assumed. Each round of EM credits
the responses to the links that could have caused them, and sets (n_links, n_spans) hazards to

    common = timing * total credit / (exposure . timing + _IDLE_TRIES)
    hazard = common * (credit + _USUAL_TIMING * timing) / (exposure * common + _USUAL_TIMING * timing)
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import digamma

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.candidates.relays.activity import DIGITS, Activity
from reachcurve.learning.progress import Progress

ROUNDING = 3 * 10.0**-DIGITS
_SHARES = np.arange(1, 6) / 6
_SIFTING_ROUNDS, _ROUNDS = 8, 40
_COMMON_ROUNDS = 12  # in which all links share one timing: given their own at once, false links would find a use
_SIFTED_OUT, _DEAD = 0.1, 0.01  # responses credited to a link
_IDLE_TRIES = 3.0  # imagined ones of each link, in which it passed nothing on
_USUAL_TIMING = 4.0  # in responses: what the common timing is worth beside a link's own


@dataclass(frozen=True)
class Links:
    tails: IndexArray
    heads: IndexArray
    spans: FloatArray  # their edges, from 0 to 1, in horizons
    hazards: FloatArray  # (n_links, n_spans): over each whole span


def fit_links(activity: Activity, progress: Progress) -> Links:
    spans = _spans(activity)
    tails, heads, causes, exposure = _evidence(activity, spans, progress.part(0, 0.7))
    ticks = activity.tick / np.diff(spans)
    hazards = np.full(exposure.shape, 0.01)
    for round in range(1, _ROUNDS + 1):
        progress(0.7 + 0.3 * round / _ROUNDS)
        # On a grid of times several links may have succeeded at once, so a response can earn more than one credit.
        chances = (hazards * ticks).ravel()
        credit = (chances * (causes.T @ (-1 / np.expm1(-(causes @ chances) - 1e-100)))).reshape(hazards.shape)
        hazards, total = _shrunk(credit, exposure, own_timing=round > _COMMON_ROUNDS), credit.sum(axis=1)
        if round < _ROUNDS:  # variational Bayes under a sparse prior: a link with less than one credit fades
            hazards *= (np.exp(digamma(total + 1e-9)) / (total + 1e-9))[:, None]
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


def _evidence(
    activity: Activity, spans: FloatArray, progress: Progress
) -> tuple[IndexArray, IndexArray, sparse.csr_array, FloatArray]:
    """The likely links' tails and heads, `causes` (n_entries, n_links * n_spans), and `exposure` (n_links, n_spans)."""
    n, nodes, times, is_source = activity.n_nodes, activity.nodes.astype(np.int32), activity.times, activity.is_source
    firsts = np.searchsorted(activity.cascades, activity.cascades)
    earlier = np.arange(len(nodes)) - firsts
    starts = np.append(0, np.cumsum(earlier)).astype(np.int32)
    tail = np.arange(starts[-1], dtype=np.int32) - np.repeat((starts[:-1] - firsts).astype(np.int32), earlier)
    pairs, order = np.repeat(nodes * n, earlier) + nodes[tail], np.where(is_source, -1, times).astype(np.float32)
    # A few rounds of EM that ignore the delays sift all pairs of nodes that were active in one cascade.
    before = (order[tail] < np.repeat(order, earlier)).astype(np.float32)
    could = sparse.csr_array((before, pairs, starts), shape=(len(nodes), n * n))
    tries = np.tile(np.bincount(nodes, minlength=n) + _IDLE_TRIES, n).astype(np.float32)
    credit = could.T @ np.ones(len(nodes), dtype=np.float32)
    for round in range(_SIFTING_ROUNDS):
        progress(round / _SIFTING_ROUNDS)
        strength = credit / tries
        credit = strength * (could.T @ (1 / (could @ strength + 1e-20)))
    likely = (credit > _SIFTED_OUT).reshape(n, n)
    (heads, tails), link_of = np.nonzero(likely), np.cumsum(likely, dtype=np.int32) - 1

    def crossed(delays: FloatArray, owner: IndexArray, count: int) -> FloatArray:
        """For each owner and span: how much of the span its delays cover, in all."""
        span, shape = _span_of(delays, spans), (count, len(spans) - 1)
        cells, into = owner * shape[1] + span, (delays - spans[span]) / np.diff(spans)[span]
        ended = sum_by(cells, None, count * shape[1]).reshape(shape).cumsum(axis=1)
        return np.asarray(sum_by(cells, into, ended.size).reshape(shape) + ended[:, -1:] - ended)

    # A link is open for as long as its tail is watched, but not once its head is active.
    exposure = crossed(activity.watched, activity.nodes, n)[tails]
    found = np.flatnonzero((likely | likely.T).ravel()[pairs])
    first, second = tail[found], np.repeat(np.arange(len(nodes), dtype=np.int32), earlier)[found]
    for one, other in ((first, second), (second, first)):
        is_link = likely.ravel()[keys := nodes[other] * n + nodes[one]]
        exposure -= crossed(activity.watched[one[is_link]], link_of[keys[is_link]], len(tails))
    caused = likely.ravel()[pairs[found]] & (before[found] > 0)
    delays, link = np.maximum(times[second] - times[first], activity.tick)[caused], link_of[pairs[found[caused]]]
    cells = second[caused], link * exposure.shape[1] + _span_of(delays, spans)
    causes = sparse.csr_array((np.ones(len(link)), cells), shape=(len(nodes), exposure.size))
    return tails, heads, causes, np.maximum(exposure + crossed(delays, link, len(tails)), 0)


def _shrunk(credit: FloatArray, exposure: FloatArray, *, own_timing: bool) -> FloatArray:
    total, usual = credit.sum(axis=1), np.ones(credit.shape[1])
    for _ in range(3):
        usual = (credit.sum(axis=0) + 1e-9) / (total / (exposure @ usual + 1e-9) @ exposure + 1e-9)
        usual /= usual.sum()
    common = (total / (exposure @ usual + _IDLE_TRIES))[:, None] * usual
    own = (credit + _USUAL_TIMING * usual) / (exposure * common + _USUAL_TIMING * usual)
    return np.asarray(common * own if own_timing else common)
