"""Amounts that seem mistyped, such as those entered in thousands. They would bend the return to themselves."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reachcurve.arrays import BoolArray, sum_by
from reachcurve.learning.data.table import CascadeTable, far_from_usual
from reachcurve.learning.summaries import unusual_cascade
from reachcurve.learning.timeline.fitting import Fit
from reachcurve.learning.timeline.history import History, Track
from reachcurve.learning.timeline.response import Response
from reachcurve.model.report import UnusualCascade

_CLEAR = 3.0  # nats by which usual amounts must explain its outcome better


def without_mistakes(
    table: CascadeTable, history: History, fit: Callable[[History], Fit]
) -> tuple[History, list[UnusualCascade]]:
    """A period with an amount far from all others counts as missing, if its outcome does not bear that amount out."""
    amounts = np.vstack([track.amounts * (track.cascades >= 0)[:, None] for track in history.tracks])
    odd, found = np.zeros(amounts.shape, dtype=bool), list[UnusualCascade]()
    odd[amounts > 0] = far_from_usual(amounts[amounts > 0])
    if not odd.any():
        return history, found
    suspects = np.split(odd, np.cumsum([len(track.starts) for track in history.tracks])[:-1])
    others, tracks = fit(replace(history, tracks=tuple(map(_without, history.tracks, suspects)))), []
    for region, (track, own) in enumerate(zip(history.tracks, suspects, strict=True)):
        usual, n = others.expected[region].cells, len(track.starts)
        given = Response(history, others.layout, region, track, others.responses[region].features)
        law = others.noise.law(region)
        means = given.expected(others.weights[region]).cells
        worse = law.half_deviance(track.outcomes, means) - law.half_deviance(track.outcomes, usual)
        mistaken = own.any(axis=1) & (sum_by(track.period_of, worse, n) > _CLEAR)
        tracks.append(_without(track, own & mistaken[:, None]))
        observed, due = (sum_by(track.period_of, each, n) for each in (track.outcomes, usual))
        found += [
            unusual_cascade(table, int(track.cascades[at]), observed[at], due[at], True)
            for at in np.flatnonzero(mistaken)
        ]
    return replace(history, tracks=tuple(tracks)), found


def _without(track: Track, odd: BoolArray) -> Track:
    return replace(
        track, cascades=np.where(odd.any(axis=1), -1, track.cascades), amounts=np.where(odd, 1.0, track.amounts)
    )
