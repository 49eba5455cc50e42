"""The audience: the bounds on its size, what the combined sets show of it, and the people beyond those named."""

import numpy as np

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.design import Design
from reachcurve.learning.regression.priors import PRIORS
from reachcurve.learning.regression.readings import Readings
from reachcurve.learning.regression.trust import DISTRUSTED

MANY_SETS = 20
_FEWEST_CASCADES = 3  # of combined sets: the noise of one or two would pass for overlap
_KNOWN_WITHIN = 0.1  # combined sets that are known this well show the overlap, even if there is none


def audience_bounds(data: Binned, trust: FloatArray, reach: FloatArray, baseline: float) -> tuple[float, float]:
    """The least and the largest size of the crowd. They are equal where the data cannot show the overlap.

    It holds everyone who was named, and the largest cascade. It is at most the population or, without one, so large
    that sources overlap little.
    """
    table = data.table
    largest = float(
        np.max(
            (data.sizes / np.maximum(table.levels, 1) - baseline * table.windows) * (trust > DISTRUSTED), initial=1.0
        )
    )
    least = max(largest, 1.05 * float(reach.max()), 0 if data.names_too_many else data.n_named)
    most = data.population or max(PRIORS.assumed_audience * max(float(reach.sum()), largest), 2 * least)
    return min(least, most) if can_show_overlap(table.design, np.bincount(table.set_of)) else most, most


def can_show_overlap(design: Design, cascades: np.ndarray) -> bool:
    """Whether some combined set can be compared with its members, or there are enough to compare with one another."""
    combined = design.widths > 1
    only_there = np.bincount(design.sources, minlength=design.members.shape[1]) == 1
    comparable = combined.sum() >= MANY_SETS or (design.members[combined] @ only_there == 0).any()
    return bool(comparable and cascades[combined].sum() >= _FEWEST_CASCADES)


def shows_overlap(readings: Readings) -> bool:
    """Whether the combined sets are many, or are sure enough, or clearly fall short of their members' sum."""
    fit, design = readings.fit, readings.fit.seen.rows.design
    if (readings.data.table.design.widths > 1).sum() >= MANY_SETS:
        return True
    alone = fit.dose.entries * fit.coverage.reach[fit.seen.rows.owners]
    summed, means = sum_by(design.sets, alone, len(design.widths)), fit.added.sum(axis=1)
    precisions = (design.widths > 1) * readings.of_rows * (1 - readings.leverages)
    return bool(precisions.sum() > _KNOWN_WITHIN**-2 or precisions @ (summed / (means + 1e-9) - 1) ** 2 > 4)
