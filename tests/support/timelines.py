"""A timeline built by hand, whose regions' responses and periods' levels are known."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np

from reachcurve import Cascade, Model
from reachcurve.model.background import Levels
from reachcurve.model.report import Baseline
from tests.support.spend import random_spend_model

FIRST, PERIOD, PAST = datetime(2025, 1, 6), 4.0, 12  # the horizon is two and a half periods, in days
END = FIRST + timedelta(days=PERIOD * PAST)


@dataclass(frozen=True)
class Periods:
    models: dict
    unit_seconds: float = 86_400
    period: float = PERIOD
    end: datetime = END

    @property
    def regions(self):
        return tuple(self.models)

    def mean_amounts(self, region):
        return 0.8 * self.models[region].doses.usual

    def periods_between(self, start, end, only=None):
        first, last = (int(np.ceil((date - FIRST) / timedelta(days=PERIOD))) for date in (start, end))
        starts = [FIRST + timedelta(days=PERIOD * number) for number in range(first, last)]
        regions = self.models if only is None else [only]
        return [Cascade([], window=PERIOD, start=start, region=region) for region in regions for start in starts]


@dataclass(frozen=True, eq=False, repr=False)
class HandBuilt(Model):
    regional: dict = field(default_factory=dict)

    def in_region(self, region):
        return self.regional[region]

    def as_run(self, cascade):
        return self.regional[cascade.region]

    def levels(self, cascades):
        days = np.array([(each.start - FIRST).days + len(each.region or "") for each in cascades])
        return Levels(1 + 0.5 * np.sin(days), 2 + np.cos(days), 1 + 0.1 * np.sin(3 * days))


def hand_built_timeline(rng, n_sources, regions=(None,), **kind):
    usual = replace(random_spend_model(rng, n_sources, 3, **kind), baseline=Baseline(50, 40, 60))
    regional = dict.fromkeys(regions, usual)
    for region in regions[1:]:
        regional[region] = replace(random_spend_model(rng, n_sources, 3, **kind), baseline=usual.baseline)
    given = {name: getattr(usual, name) for name in Model.__dataclass_fields__}
    return HandBuilt(**given | {"timeline": Periods(regional), "regional": regional})


def past_periods(model, rng):
    """Some sources are off, some begin late, and a few periods are missing."""
    found = []
    for period in model.timeline.periods_between(FIRST, END):
        ran = [source for source in model.source_ids if rng.random() < 0.8]
        amounts = {source: float(rng.lognormal(6, 1)) for source in ran if rng.random() < 0.9}
        ran_so = {"sources": ran, "amounts": amounts, "delays": dict.fromkeys(ran[:1], 1.5)}
        found += [replace(period, events=[1, PERIOD], counts=rng.poisson(900, 2), **ran_so)] * (rng.random() < 0.9)
    return found
