"""When each source's responses come: its own events, drawn toward those of all sources."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray
from reachcurve.learning.data.counts import Counts
from reachcurve.learning.marginals.crowd import Crowd
from reachcurve.learning.tweedie import Tweedie

_STRENGTHS = np.geomspace(0.03, 300, 17)
_USUAL_STRENGTH = 2.0
_EVEN_SOURCES = 10  # the common timing is drawn toward the axis's own as if by this many sources of average weight
_ROUNDS = 8
_MOST_SETS = 16_384


def timing_strength(halves: tuple[Counts, Counts], dispersion: Tweedie) -> float:
    """How many events the typical timing is worth: what makes half of a set's cascades foretell the rest best."""
    whole = [(half.events.sum(axis=1) > 0) & (half.exposure[:, -1] == half.exposure[:, 0]) for half in halves]
    sets = np.flatnonzero(whole[0] & whole[1])[:_MOST_SETS]
    if len(sets) < 2:
        return _USUAL_STRENGTH if len(sets) == 0 else float(_STRENGTHS[0])
    events = [half.events[sets] for half in halves]
    totals = [part.sum(axis=1, keepdims=True) for part in events]
    sizes = (totals[0] + totals[1]) / (halves[0].exposure[sets, :1] + halves[1].exposure[sets, :1])
    worth = [total * _worth_of_an_event(sizes, dispersion) for total in totals]
    shares = [np.cumsum(part, axis=1) / total for part, total in zip(events, totals, strict=True)]
    typical = halves[0].edges[1:]

    def loss(strength: float, seen: int) -> float:
        guess = (worth[seen] * shares[seen] + strength * typical) / (worth[seen] + strength)
        return float((worth[1 - seen] * (guess - shares[1 - seen]) ** 2).sum())

    return float(min(_STRENGTHS, key=lambda strength: loss(strength, 0) + loss(strength, 1)))


def fit_timing(
    counts: Counts,
    reach: FloatArray,
    crowd: Crowd,
    dispersion: Tweedie,
    strength: float,
    on_progress: Callable[[float], None],
) -> tuple[FloatArray, FloatArray]:
    """Each source's share of its events in each bin, and how many events that rests on. The last row is typical.

    The prior is a Dirichlet distribution worth `strength` events. Each round of EM shares a set's events in a bin
    among its sources, by what they were expected to bring there.
    """
    timing = np.tile(counts.widths, (len(reach), 1))
    members = counts.members
    hazard = crowd.hazard(reach)
    for round in range(_ROUNDS):
        on_progress(round / _ROUNDS)
        credit, watched = np.zeros_like(timing), np.zeros_like(timing)
        for part, expected in expected_events(members, reach, timing, crowd):
            events, exposure = counts.events[part], counts.exposure[part]
            total, whole = events.sum(axis=1), expected.sum(axis=1)
            share_seen = np.maximum((exposure * expected).sum(axis=1) / whole, 1e-9)
            worth = _worth_of_an_event(total / share_seen, dispersion) / (members[part] @ hazard)
            credit += members[part].T @ (events / expected * (worth * whole)[:, None])
            watched += members[part].T @ (exposure * (worth * total / share_seen)[:, None])
        credit *= hazard[:, None] * timing
        watched *= hazard[:, None]
        timing = _shrunk(credit, watched, counts.widths, strength)
    return timing, watched @ counts.widths + strength


def expected_events(
    members: sparse.csr_array, reach: FloatArray, timing: FloatArray, crowd: Crowd
) -> Iterator[tuple[slice, FloatArray]]:
    """Events in each bin of one cascade of each set, some sets at a time. None is 0, as they are divided by."""
    for part, steps in crowd.steps(members, reach[:, None] * np.cumsum(timing, axis=1)):
        yield part, np.maximum(steps, 1e-9 * steps.sum(axis=1, keepdims=True))


def _worth_of_an_event(sizes: FloatArray, dispersion: Tweedie) -> FloatArray:
    """Events of a large cascade come in bursts, so each says less."""
    return np.asarray(np.maximum(sizes, 1) ** (1 - dispersion.power))


def _shrunk(credit: FloatArray, watched: FloatArray, widths: FloatArray, strength: float) -> FloatArray:
    vote = 1 / (1 + watched[:, 0] / (10 * strength))  # one huge source must not speak for all
    padding = _EVEN_SOURCES * max(float(vote @ watched[:, 0]) / (int(np.count_nonzero(watched[:, 0])) or 1), 1e-9)
    common = (vote @ credit + padding * widths) / (vote @ watched + padding)
    timing = (credit + strength * common / common.sum()) / (watched + strength)
    return np.asarray(timing / timing.sum(axis=1, keepdims=True))
