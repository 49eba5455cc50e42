"""A cascade's `size` is a known factor of its level."""

from dataclasses import replace

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray, IndexArray, sum_by
from reachcurve.learning.data.design import Design
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.regression.tweedie import KURTOSIS, USUAL_POWER
from reachcurve.model.dose import DoseResponse
from reachcurve.model.factors import Sizes

_LEAST_SHARE = 1e-9
_LUCK_DEVIATION = 0.3


def with_sizes(table: CascadeTable) -> CascadeTable:
    """At levels of size over the largest usual one."""
    if np.isnan(people := table.circumstances.people).all():
        return table
    people, usual, of_controls = filled(people, table.design, table.set_of, np.ones(len(people), dtype=bool))
    largest = float(usual.max())
    sizes = Sizes(largest, np.maximum(usual / largest, _LEAST_SHARE), max(of_controls / largest, _LEAST_SHARE))
    table = replace(table, levels=np.clip(people / largest, _LEAST_SHARE, 1 / _LEAST_SHARE), usual_sizes=sizes)
    return replace(table, shared_luck=_shared_luck(table))


def _shared_luck(table: CascadeTable) -> float:
    """0 if people respond independently, and 1 if they share all luck. It shows in how sets' repeats differ."""
    sizes, set_of, n = table.sizes(), table.set_of, table.n_sets
    rates = sum_by(set_of, sizes, n) / sum_by(set_of, table.levels, n)
    squares = sum_by(set_of, (sizes - rates[set_of] * table.levels) ** 2 / table.levels, n)
    freedom = (np.bincount(set_of) - 1) * (rates > 0)
    relative, logs = squares / np.maximum(rates, 1e-100) ** USUAL_POWER, np.log(table.scales)

    def loss(luck: float) -> float:
        """As in `Tweedie.fit`, with a prior around a half."""
        scale = np.log((relative * np.exp(-luck * logs)).sum() + 1e-300)
        return float((freedom.sum() * scale + luck * freedom @ logs) / KURTOSIS + ((luck - 0.5) / _LUCK_DEVIATION) ** 2)

    return float(min(np.linspace(0, 1, 11), key=loss))


def filled(
    people: FloatArray, design: Design, set_of: IndexArray, known: BoolArray
) -> tuple[FloatArray, FloatArray, float]:
    """Each cascade's size, or else the mean of its sources' usual ones; those; and the controls' usual size.

    A source's is the median of its `known` cascades, or else that of the sources.
    """
    given, widths = np.flatnonzero(known & ~np.isnan(people)), design.widths[set_of]
    sources, each = design.sources[design.entries_of(set_of[given])], np.repeat(people[given], widths[given])
    usual = DoseResponse.tried(sources, each, design.members.shape[1]).usual
    typical = float(np.nanmedian(usual) if len(sources) else np.median(people[given]))
    usual, controls = np.nan_to_num(usual, nan=typical), people[given[widths[given] == 0]]
    of_controls = float(np.median(controls)) if len(controls) else typical
    of_sets = np.where(design.widths > 0, design.members @ usual / np.maximum(design.widths, 1), of_controls)
    return np.where(np.isnan(people), of_sets[set_of], people), usual, of_controls
