"""The quantiles of what campaigns bring, as tables that rise along every axis.

Before launch, the law of a campaign's luck depends on its mean alone. So no quantile falls with time, with one more
source or with a larger amount. It is widened only where the mean itself is more in doubt than that luck.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

from reachcurve.arrays import FloatArray
from reachcurve.model.intervals import spread_of_hits
from reachcurve.model.outcomes import (
    HIGH,
    LOW,
    SCORES,
    TINY,
    Law,
    Situation,
    finer_scores,
    gamma_quantiles,
    toward_means,
    with_means,
)
from reachcurve.model.timeline.timeline import Timeline

_OF_THE_REST = np.array([1 / 1024, 1 / 128, 1 / 32, 1 / 12, 1 / 5, 0.4, 0.7, 1])  # expected until the horizon
_OF_THE_TOTAL = np.array([1 / 64, 1 / 8, 1 / 2, 4])  # and then past it
_MEAN_RATIO, _MOST_MEANS = 1.25, 200  # of the table's rows
_SHARED_LUCK = 0.1  # of the relative variance of the largest campaigns seen, which no number of sources averages out
_UNSURE_GROWTH = 0.6  # of what a curve adds past the horizon
_DOUBT_SPREADS = np.geomspace(0.3, 2, 12)
_SLACK = 0.04  # of an interval's width, by which a range may lie higher
_MOST_VARIANCE = 4.0  # of a logarithm
_MANY = 10  # responses


@dataclass(frozen=True, eq=False)
class Launch:
    means: FloatArray  # rising from 0
    quantiles: FloatArray  # (n_means, n_scores)

    @classmethod
    def of(
        cls,
        law: Law,
        *,
        largest: float,
        combined: float,
        whole: bool,
        least: float,
        most: float,
        hits: float = 1.0,
        doubt: float = 0.0,
    ) -> Launch:
        """Past the `largest` mean that was well seen, campaigns are sets whose members' luck averages out.

        The more of the campaigns seen were `combined`, the more the trend of their luck goes on instead. Rare `hits`
        multiply every mean, and lie in the far tail.
        """
        least_total = float(np.exp(law.log_totals[0]))
        first, last = min(least_total / 100, 0.01), 1e4 * max(largest, 1)
        means = np.geomspace(first, last, min(int(np.log(last / first) / np.log(_MEAN_RATIO)), _MOST_MEANS))
        at = Situation.at_launch(np.append(np.minimum(means, largest), largest / 2), least_total)
        _, relative, scores = law.scores(replace(at, doubt=at.doubt + doubt))
        trend = combined * np.clip(np.log2(relative[-1] / relative[-2]), 0, 1) + 1 - combined
        left = _SHARED_LUCK + (1 - _SHARED_LUCK) * np.minimum(largest / means, 1) ** trend
        scores = SCORES + (scores[:-1] - SCORES) * np.sqrt(left)[:, None]
        raw = means[:, None] * gamma_quantiles(np.sqrt(relative[:-1] * left), scores)
        (finer, chances), means = finer_scores(), hits * means
        aims, table = means, raw
        for _ in range(8):  # rounding, the ceiling at `most` and making the table rise all move the mean
            table = np.minimum(np.maximum.accumulate(with_means(raw, aims), axis=0), most)
            found = _rounded(table @ finer, whole, least) @ chances
            aims = np.clip(aims * (means / np.maximum(found, 1e-3 * means)) ** 0.7, means / 3, 3 * means)
        return cls(np.append(0, means), np.vstack([0 * SCORES, table]))

    def at(self, means: FloatArray) -> FloatArray:
        """The quantiles, on a last axis. Past the table, they grow in proportion."""
        places = np.interp(means, self.means, np.arange(len(self.means)))
        rows = np.minimum(places.astype(np.int64), len(self.means) - 2)
        first, last = self.quantiles[rows], self.quantiles[rows + 1]
        beyond = np.maximum(means / self.means[-1], 1)
        return np.asarray((first + (places - rows)[..., None] * (last - first)) * beyond[..., None])


@dataclass(frozen=True, eq=False)
class Outcomes:
    launch: Launch
    running: Law
    worth: float  # of one fitted response, in the unit of the measure
    value: float  # of a count of 1
    whole: bool  # whether outcomes are whole numbers of fitted responses
    least: float  # an outcome below this is none
    hits: float = 1.0  # the mean with rare hits, over that without

    @property
    def integers(self) -> bool:
        return bool(self.whole and self.worth % 1 == 0)

    def at_launch(
        self, means: FloatArray, lower: FloatArray, upper: FloatArray, doubt: FloatArray, extended: FloatArray
    ) -> FloatArray:
        """Quantiles, from the campaigns' means and those means' bounds at some times. The last is the horizon."""
        total = means[:, -1:]
        luck = np.maximum(np.diff(self.launch.at(total)[..., [LOW, HIGH]])[..., 0], 2 * self.least)
        doubt = np.maximum(doubt - spread_of_hits(self.hits) ** 2, 0)  # hits lie in the far tail, however rare they are
        width = 2 * SCORES[HIGH] * np.sqrt(doubt) * total
        lacking = np.maximum(width - luck, 0)
        growth = _UNSURE_GROWTH * extended * np.maximum(means - total, 0)
        doubtful, added = growth, growth[..., None] * -np.log(ndtr(-SCORES))
        if lacking.any():  # a part of the mean takes the skewed law of its doubt in place of luck
            skew = (upper - means)[:, -1:] / ((means - lower)[:, -1:] + TINY)
            spread = np.clip(np.interp(skew, _skews(), _DOUBT_SPREADS), np.sqrt(doubt), _DOUBT_SPREADS[-1])
            shape = with_means(gamma_quantiles(spread, np.tile(SCORES, (*spread.shape, 1))), np.ones_like(spread))
            wider = shape[..., HIGH] - shape[..., LOW]
            share = np.minimum(lacking / np.maximum(wider * total - luck, 0.3 * wider * total + TINY), 1)
            part = share * np.minimum(means, total)
            doubtful, added = doubtful + part, added + part[..., None] * shape
        table = self.launch.at(means - doubtful) + added
        # Whatever doubt is left, such as that of early times alone, one campaign is no surer than its mean.
        slack = _SLACK * width * np.minimum(means / (total + TINY), 1)  # the lower bound of a skewed doubt is rough
        lower, upper = (
            (np.floor(lower + slack), np.ceil(upper + slack)) if self.whole else (lower + slack, upper + slack)
        )
        np.minimum(table[..., : LOW + 1], lower[..., None], out=table[..., : LOW + 1])
        np.maximum(table[..., HIGH:], (upper * np.clip(2 * means / _MANY - 1, 0, 1))[..., None], out=table[..., HIGH:])
        return np.asarray(table)

    def still_to_come(self, at: Situation) -> tuple[FloatArray, FloatArray]:
        """Means and quantiles of running campaigns. `at.ahead` is (n_campaigns, n_times), and the rest has one column.

        They are read from a table whose columns depend on the campaign alone, so not on what else was asked.
        """
        at = replace(at, total=at.total / self.hits, due=at.due / self.hits, ahead=at.ahead / self.hits)
        knots = np.hstack([at.rest * _OF_THE_REST, at.rest + np.maximum(at.total, TINY) * _OF_THE_TOTAL])
        means, relative, scores = self.running.scores(replace(at, ahead=knots))
        quantiles, means = toward_means(
            means[..., None] * gamma_quantiles(np.sqrt(relative), scores), self.hits * means
        )
        table = _rising_from_zero(np.concatenate([means[..., None], quantiles], axis=2))
        rows, before = np.arange(len(knots))[:, None], (at.ahead[:, :, None] > knots[:, None, :-1]).sum(axis=2)
        knots = np.hstack([np.zeros((len(knots), 1)), knots])
        first, last = knots[rows, before], knots[rows, before + 1]
        into = ((np.minimum(at.ahead, last) - first) / np.maximum(last - first, 1e-300))[..., None]
        found = table[rows, before] + into * (table[rows, before + 1] - table[rows, before])
        found *= np.maximum(at.ahead / last, 1)[..., None]
        return found[..., 0], found[..., 1:]


@dataclass(frozen=True, eq=False)
class Fan:
    """Answers have a row for each campaign and a column for each time. Chances agree with quantiles."""

    law: Outcomes | Timeline
    quantiles: FloatArray  # (n_campaigns, n_times, n_scores), before they are rounded

    def quantile(self, level: float) -> FloatArray:
        place = float(np.interp(ndtri(level), SCORES, np.arange(len(SCORES))))
        index = min(int(place), len(SCORES) - 2)
        low, high = self.quantiles[..., index], self.quantiles[..., index + 1]
        return _rounded(low + (place - index) * (high - low), self.law.whole, self.law.least)

    def chance(self, needed: FloatArray) -> FloatArray:
        """Of at least so much more."""
        bar = np.ceil(needed - 1e-9) - 0.5 if self.law.whole else np.maximum(needed, self.law.least)
        above = np.clip((self.quantiles < bar[..., None]).sum(axis=2), 1, len(SCORES) - 1)
        low, high = (np.take_along_axis(self.quantiles, place[..., None], 2)[..., 0] for place in (above - 1, above))
        into = np.clip(bar - low, 0, high - low) / np.maximum(high - low, 1e-300)
        chances = ndtr(-(SCORES[above - 1] + into * (SCORES[above] - SCORES[above - 1])))
        return np.where((needed <= 1e-9) | (low >= bar), 1.0, np.where(high < bar, 0.0, chances))

    def percentile(self, outcomes: FloatArray) -> FloatArray:
        """The share of campaigns that have less, and half of those that have as much."""
        just_more = np.floor(outcomes + 1e-9) + 1 if self.law.whole else outcomes + 1e-8
        return 1 - (self.chance(outcomes) + self.chance(just_more)) / 2


def widened(quantiles: FloatArray, variances: FloatArray) -> FloatArray:
    """Of campaigns whose means have a further factor, whose logarithm has that variance. The means stay."""
    final, (finer, chances) = quantiles[:, -1], finer_scores()
    means = final @ finer @ chances + TINY
    luck = np.log1p(((final[:, HIGH] - final[:, LOW]) / (2 * SCORES[HIGH] * means)) ** 2)
    factors = np.exp(np.outer(np.sqrt(luck + np.minimum(variances, _MOST_VARIANCE)) - np.sqrt(luck), SCORES))
    return np.asarray(quantiles * (factors * (means / ((final * factors) @ finer @ chances + TINY))[:, None])[:, None])


def _rounded(outcomes: FloatArray, whole: bool, least: float) -> FloatArray:
    return np.floor(outcomes + 0.5) if whole else outcomes * (outcomes >= least)


@cache
def _skews() -> FloatArray:
    """Of gamma laws with `_DOUBT_SPREADS`: how much farther their upper bound is from the mean than their lower one."""
    low, high = gamma_quantiles(_DOUBT_SPREADS, np.tile(SCORES[[LOW, HIGH]], (len(_DOUBT_SPREADS), 1))).T
    return np.asarray((high - 1) / (1 - low))


def _rising_from_zero(values: FloatArray) -> FloatArray:
    """Along the second axis, with a first column of zeros. The column of the horizon stays as it is."""
    horizon = len(_OF_THE_REST) - 1
    earlier = np.minimum.accumulate(values[:, horizon::-1], axis=1)[:, :0:-1]
    later = np.maximum.accumulate(values[:, horizon:], axis=1)
    return np.concatenate([np.zeros_like(values[:, :1]), earlier, later], axis=1)
