"""The simple rules, as a spreadsheet would apply them to the cascades that a model was trained on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.cascade import Cascade
from reachcurve.learning.data.design import Design
from reachcurve.learning.data.sizes import filled
from reachcurve.learning.rules import simple_rules
from reachcurve.model.background import seconds
from reachcurve.model.model import Model
from reachcurve.model.observed import has_outcome, last_known, observed_by
from reachcurve.model.terms import RivalName

Run = dict[str, float]  # the amount of each source that ran; NaN for its usual one

_WIDEST_RATIO = 1e12  # of an amount to its source's mean, so that every figure stays finite


def run_of(cascade: Cascade) -> Run:
    amounts = cascade.amounts or {}
    return {source: amounts.get(source, np.nan) for source in sorted(cascade.sources) if amounts.get(source) != 0}


@dataclass(frozen=True)
class Rivals:
    times: FloatArray
    average: FloatArray  # the average campaign's outcome by each of `times`
    runs: list[Run]  # of the earlier campaigns, like the next four
    starts: FloatArray
    windows: FloatArray
    sizes: FloatArray
    people: FloatArray  # their `size`, or NaN

    @classmethod
    def of(cls, model: Model, earlier: Iterable[Cascade]) -> "Rivals | None":
        """The model lends its measure and the times at which to take the curve, and nothing else."""
        times = model.times(None)
        steps, watched = np.zeros(len(times)), np.zeros(len(times))
        runs, rows, gaps = [], [], np.maximum(np.diff(times, prepend=-1), 1e-300)
        for cascade in earlier:
            if (run := run_of(cascade)) and has_outcome(cascade, model.measure):
                known = last_known(cascade, times)
                curve, window = np.interp(times, known, observed_by(cascade, known, model.measure)), known[-1]
                steps += np.diff(curve, prepend=0)
                watched += np.clip(1 + (window - times) / gaps, 0, 1)
                runs.append(run)
                rows.append((seconds(cascade.start), window, curve[-1], cascade.size or np.nan))
        if not steps.any():
            return None
        return cls(times, np.cumsum(steps / np.maximum(watched, 1e-300)), runs, *np.array(rows).T)

    def means(self) -> dict[str, float]:
        """Each source's mean outcome, in average campaigns. A set's outcome is shared equally."""
        sums: dict[str, FloatArray] = {}
        for run, size, usual in zip(
            self.runs, self.sizes, np.interp(self.windows, self.times, self.average), strict=True
        ):
            for source in run:
                sums[source] = sums.get(source, 0) + np.array([size / len(run), usual])
        return {source: float(size / (usual + 1e-300)) for source, (size, usual) in sums.items()}

    def forecast(self, plans: Sequence[Cascade], times: FloatArray) -> dict[RivalName, FloatArray]:
        """For each later campaign, its outcome by its own time."""
        n, runs = len(self.runs), list(map(run_of, plans))
        usual = np.interp(np.append(self.windows, times), self.times, self.average)
        sizes, is_earlier = np.append(self.sizes, np.zeros(len(runs))), np.arange(len(usual)) < n
        starts, design = np.append(self.starts, np.full(len(runs), np.nan)), _design([*self.runs, *runs], n)
        if not np.isnan(self.people).all():
            people = np.append(self.people, [plan.size or np.nan for plan in plans])
            usual *= filled(people, design, np.arange(len(usual)), is_earlier)[0] / np.nanmedian(self.people)
        found = simple_rules(design, np.arange(len(usual)), sizes, usual, starts, is_earlier)
        return {name: expected[n:] for name, expected in found.items()}


def _design(runs: Sequence[Run], n_known: int) -> Design:
    """A set for each run, with each amount over its source's mean in the first `n_known`."""
    ids, sources = np.unique(np.array([id for run in runs for id in run], dtype=object), return_inverse=True)
    ends, amounts = np.cumsum([0, *map(len, runs)]), np.array([amount for run in runs for amount in run.values()])
    members = sparse.csr_array((np.ones(len(sources)), sources, ends), shape=(len(runs), len(ids)))
    if not (known := ~np.isnan(amounts) & (np.arange(len(amounts)) < ends[n_known])).any():
        return Design(members)
    totals, counts = (sum_by(sources[known], each, len(ids))[sources] for each in (amounts[known], None))
    relative = np.divide(amounts * counts, totals, out=np.ones(len(amounts)), where=(counts > 0) & ~np.isnan(amounts))
    return Design(members, np.clip(relative, 1 / _WIDEST_RATIO, _WIDEST_RATIO))
