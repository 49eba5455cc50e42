"""Simple rules as candidates. Each gives every source a reach, and takes its overlap from the preferred candidate."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from reachcurve.arrays import FloatArray
from reachcurve.learning.data.design import Design
from reachcurve.learning.regression.crowd import NEARLY_ALL
from reachcurve.learning.regression.marginals import Marginals
from reachcurve.learning.regression.recency import recency
from reachcurve.learning.rules import ShrunkMean, rates_for_amounts

_RECENT = 0.25  # of the cascades, over which the weights of a recent mean halve
_STRAIGHT = 0.999  # an exponent of 1 has no logit


@dataclass(frozen=True)
class Means:
    reach: FloatArray  # (n_rows,)
    straight: bool = False  # whether it is in proportion to the amount

    def ratios(self, marginals: Marginals, design: Design) -> FloatArray:
        """For each set: the summed reach of their sources by this rule, over that by the marginals."""
        doses = marginals.effects.doses(design)
        own = design.weighted(design.amounts if self.straight else doses) @ self.reach
        return np.asarray((own + 1e-300) / (design.weighted(doses) @ marginals.reach + 1e-300))


def simple_means(marginals: Marginals) -> dict[str, Means]:
    """The rules that the data allows, on sizes that are freed of the level, the baseline and the overlap."""
    table, readings = marginals.data.table, marginals.fitting.readings
    design, expected = table.design, readings.expected[:, -1]
    baseline = marginals.effects.baseline * table.windows * table.levels
    sizes, added = np.maximum(marginals.data.sizes - baseline, 0), np.maximum(expected - baseline, 0)
    doses, reach = marginals.effects.doses(design), readings.of_all(readings.fit.coverage.reach, 0.0)
    exposure = added / ((design.weighted(doses) @ reach)[table.set_of] + 1e-300)  # of each source, at a dose of 1
    dosed = exposure * design.weighted(doses).sum(axis=1)[table.set_of]
    shrunk, trusted = ShrunkMean(design, table.set_of, sizes), marginals.fitting.trust
    strength = shrunk.strength(dosed * (trusted == 1))
    found = {"shrunk_mean": Means(shrunk.means(dosed, strength, trusted))}
    if np.isfinite(table.starts).any() and (
        span := np.nanmax(table.starts) - np.nanquantile(table.starts, 1 - _RECENT)
    ):
        found["recent_mean"] = Means(shrunk.means(dosed, strength, trusted * recency(table.starts, span)))
    if design.amounts is not None:
        found["rate"] = Means(
            rates_for_amounts(design, table.set_of, trusted * sizes, trusted * exposure), straight=True
        )
    for name, means in found.items():  # of a source that never ran, a rule knows less than the prior does
        factor = (table.weights @ added) / (
            table.weights @ (added * means.ratios(marginals, design)[table.set_of]) + 1e-300
        )
        found[name] = replace(means, reach=readings.of_all(factor * means.reach[readings.ran], marginals.reach))
    return found


def with_means(marginals: Marginals, rules: list[tuple[float, Means]]) -> Marginals:
    """The marginals, of which these rules take over these shares."""
    if not rules:
        return marginals
    reach = (1 - sum(share for share, _ in rules)) * marginals.reach + sum(
        share * means.reach for share, means in rules
    )
    effects = marginals.effects
    if straight := sum(share for share, means in rules if means.straight):
        exponent = effects.exponent + straight * (_STRAIGHT - effects.exponent)
        saturation = np.log(effects.saturation * (1 - straight) + 1e-9)
        effects = replace(effects, dose_shape=np.column_stack([logit(exponent), saturation]))
    return replace(marginals, reach=np.clip(reach, 1e-12, NEARLY_ALL * marginals.crowd.size), effects=effects)
