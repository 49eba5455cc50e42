"""What a spreadsheet would forecast for a timeline's later periods."""

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.model.terms import RivalName
from reachcurve.model.timeline.calendar import WEEK

_QUARTER, _YEAR = 13 * WEEK, 52 * WEEK  # whole weeks, so that days of the week agree


def timeline_rules(
    regions: IndexArray, starts: FloatArray, lengths: FloatArray, outcomes: FloatArray, known: BoolArray
) -> dict[RivalName, FloatArray]:
    """For every period, from the `known` ones of its region, or of all if it has none. Times are in seconds.

    `last_year` repeats the period a year before, and is the last quarter where there is none.
    """
    quarter, year = np.zeros((2, len(starts)))
    for region in np.unique(regions).tolist():
        own = regions == region
        past = np.flatnonzero(known & own if (known & own).any() else known)
        past = past[np.argsort(starts[past], kind="stable")]
        recent = past[starts[past] > starts[past[-1]] - _QUARTER + 1]
        quarter[own] = lengths[own] * outcomes[recent].sum() / lengths[recent].sum()
        then = past[np.searchsorted(starts[past], starts[own] - _YEAR + lengths[own] / 2) - 1]
        found = np.abs(starts[own] - _YEAR - starts[then]) <= lengths[own] / 2
        year[own] = np.where(found, lengths[own] * outcomes[then] / lengths[then], quarter[own])
    return {"last_quarter": quarter, **({"last_year": year} if (year != quarter)[~known].any() else {})}
