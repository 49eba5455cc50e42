"""Backtests on real outcomes, beside the simple rivals and gradient-boosted trees.

A path is one of:
- a folder with `campaigns.csv` and `redemptions.csv` of The Complete Journey, run with amounts and without;
- a folder with `case.json.gz`, which holds `time_unit`, `horizon`, and cascades in `train` and `test`;
- any file of dated cascades that `read_cascades` takes with no option.
"""

import argparse
import csv
import gzip
import json
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from reachcurve import Cascade, Learner, backtest, read_cascades
from reachcurve.arrays import FloatArray
from reachcurve.model.background import seconds
from reachcurve.model.observed import observed_by, poisson_deviances
from reachcurve.time_units import TimeUnit
from reachcurve.track_record import scoring
from reachcurve.track_record.dates import Clock
from reachcurve.track_record.limits import DEFAULT_CUTS
from reachcurve.track_record.results import Backtest

_PRIOR_CASCADES = 3  # that draw a source's earlier mean toward the average, for the trees
_COUPONS_END = datetime(2018, 1, 1)  # the table of redemptions covers 2017, and the campaigns run past it


class Data(NamedTuple):
    name: str
    cascades: list[Cascade]
    unit: TimeUnit
    horizon: float | None = None
    observed_until: datetime | None = None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--cuts", type=int, default=DEFAULT_CUTS)
    asked = parser.parse_args()
    for data in (data for path in asked.paths for data in read(path)):
        started = time.process_time()
        with patch.object(scoring, "MAX_LISTED_FORECASTS", len(data.cascades)):  # the trees get the same campaigns
            found = backtest(
                data.cascades,
                Learner(horizon=data.horizon),
                time_unit=data.unit,
                cuts=asked.cuts,
                observed_until=data.observed_until,
            )
        print(f"\n{data.name}: {found.score.cascades:,} forecasts in {time.process_time() - started:.0f} s of CPU")
        report(found, trees(data, found))


def report(found: Backtest, of_trees: FloatArray) -> None:
    score, observed = found.score, np.array([each.observed for each in found.forecasts])
    rows = [("reachcurve", score.deviance, score.absolute_error, score.predicted_over_observed)]
    rows += [(r.name, r.deviance, r.absolute_error, r.predicted_over_observed) for r in score.rivals]
    errors = float(poisson_deviances(observed, of_trees).mean()), float(np.abs(of_trees - observed).mean())
    rows.append(("trees", *errors, of_trees.sum() / observed.sum()))
    print(f"  {'':16}{'deviance':>10}{'abs. error':>12}{'pred./obs.':>12}")
    for name, deviance, error, ratio in rows:
        print(f"  {name:16}{deviance:10.2f}{error:12.2f}{ratio or np.nan:12.2f}")
    print("  ranges held:", ", ".join(f"{each.held:.2f} of {each.level:g}" for each in score.ranges))
    if picks := score.picks:
        of_cuts = [cut.score.picks for cut in found.cuts if cut.score and cut.score.picks]
        gaps = np.abs([(p.promised - p.delivered, (p.corrected_promise or 0) - p.delivered) for p in of_cuts])
        plain, corrected = gaps.sum(axis=0) / picks.delivered
        print(
            f"  picks: delivered {picks.delivered_over_promised:.2f} of the promise, luck {picks.luck:.2f}; "
            f"a cut's promise was off by {plain:.0%}, and by {corrected:.0%} once corrected"
        )


def trees(data: Data, found: Backtest) -> FloatArray:
    """Poisson boosting on what each cut knew: the sources' earlier means and runs, width, amount, time and date."""
    clock, forecasts = Clock(data.unit), []
    for date, scored in groupby(found.forecasts, lambda each: each.cut):
        then = seconds(datetime.fromisoformat(str(date)))
        known = [c for cascade in data.cascades if cascade.start and (c := clock.known(cascade, then)) and c.sources]
        known.sort(key=lambda cascade: seconds(cascade.start))
        times = [min(cascade.window or np.inf, data.horizon or np.inf) for cascade in known]
        sizes = [observed_by(c, np.array([t]), "responses")[0] for c, t in zip(known, times, strict=True)]
        past, rows = _Past(float(np.mean(sizes))), []
        for cascade, t, size in zip(known, times, sizes, strict=True):
            rows.append(past.features(cascade, t))
            past.add(cascade, size)
        leaf = int(np.clip(len(rows) // 6, 2, 20))
        fit = HistGradientBoostingRegressor(
            "poisson", learning_rate=0.05, max_depth=3, min_samples_leaf=leaf, early_stopping=False, random_state=0
        )
        later = [past.features(data.cascades[int(each.cascade) - 1], each.t) for each in scored]
        forecasts.append(fit.fit(rows, sizes).predict(later))
    return np.concatenate(forecasts)


class _Past:
    """A cascade's features come from the ones before it, or the trees would read its own size in them."""

    def __init__(self, average: float) -> None:
        self._average = average
        self._totals: defaultdict[str, float] = defaultdict(float)
        self._runs: defaultdict[str, int] = defaultdict(int)

    def add(self, cascade: Cascade, size: float) -> None:
        for source in cascade.sources:
            self._totals[source] += size
            self._runs[source] += 1

    def features(self, cascade: Cascade, t: float) -> list[float]:
        runs = np.array([self._runs[source] for source in cascade.sources])
        totals = np.array([self._totals[source] for source in cascade.sources])
        means = (totals + _PRIOR_CASCADES * self._average) / (runs + _PRIOR_CASCADES)
        amount = sum((cascade.amounts or {}).values())
        return [means.mean(), means.max(), runs.mean(), len(runs), amount, t, seconds(cascade.start)]


def read(path: Path) -> Iterator[Data]:
    if (path / "redemptions.csv").exists():
        cascades = coupons(path)
        blind = [replace(cascade, amounts=None) for cascade in cascades]
        yield Data(f"{path.name}, with amounts", cascades, "days", observed_until=_COUPONS_END)
        yield Data(f"{path.name}, without amounts", blind, "days", observed_until=_COUPONS_END)
    elif path.is_dir():
        case = json.loads(gzip.decompress((path / "case.json.gz").read_bytes()))
        cascades = [
            Cascade(row["sources"], row["events"], row.get("window"), row.get("reached"), _date(row["start"]))
            for row in case["train"] + case["test"]
            if "start" in row
        ]
        yield Data(path.name, cascades, case["time_unit"], case["horizon"])
    else:
        contents = read_cascades(path)
        yield Data(path.name, contents.cascades, contents.time_unit)


def coupons(folder: Path) -> list[Cascade]:
    """A campaign's type is its source, and the households mailed its amount. A household responds once."""
    firsts: defaultdict[str, dict[str, datetime]] = defaultdict(dict)
    for row in sorted(_rows(folder / "redemptions.csv"), key=lambda row: row["redemption_date"]):
        firsts[row["campaign_id"]].setdefault(row["household_id"], _date(row["redemption_date"]))
    cascades = []
    for row in _rows(folder / "campaigns.csv"):
        start, kind, responses = _date(row["start_date"]), row["campaign_type"], firsts[row["campaign_id"]]
        days, window = [(date - start).days for date in responses.values()], (_date(row["end_date"]) - start).days + 1
        amounts = {kind: float(row["households_mailed"])}
        cascades.append(Cascade([kind], days, window, list(responses), start, amounts=amounts))
    return cascades


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


_date = datetime.fromisoformat

if __name__ == "__main__":
    main()
