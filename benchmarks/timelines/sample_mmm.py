"""Samples PyMC-Marketing on one region's weeks. It runs in its own environment: `python sample_mmm.py < CASE > FOUND`.

The model is the one of its introduction: geometric adstock over 8 periods, logistic saturation, two yearly modes, and
the context and a trend as controls, with the default priors. It gets the lift tests too. The sampler has its defaults,
1,000 steps of tuning and 1,000 draws, and two chains, the fewest that it ever picks. Only the sampling is timed: not
the compiler, which runs in other processes, and not the forecast.
"""

import contextlib
import json
import sys
import time

import numpy as np
import pandas as pd
from pymc_marketing.mmm import GeometricAdstock, LogisticSaturation
from pymc_marketing.mmm.multidimensional import MMM

BOUNDS = 0.05, 0.95


def lift_tests(experiments, spend):
    """It takes a test as the step from no spend to the mean spend of one period."""
    for test in experiments:
        spent = spend[test["source"]][(spend["date"] >= test["start"]) & (spend["date"] < test["end"])]
        lift, sigma = test["lift"] / len(spent), test["standard_error"] / len(spent)
        yield {"channel": test["source"], "x": 0.0, "delta_x": spent.mean(), "delta_y": lift, "sigma": sigma}


def sample(case):
    rows, n_past = case["train"] + case["test"], len(case["train"])
    spend = pd.DataFrame([row["amounts"] for row in rows]).fillna(0.0)
    controls = pd.DataFrame([row.get("context") or {} for row in rows]).astype(float).assign(trend=range(len(rows)))
    controls = controls.loc[:, controls[:n_past].std() > 0]
    controls = (controls - controls[:n_past].mean()) / controls[:n_past].std()
    table = spend.join(controls).assign(date=pd.to_datetime([row["start"] for row in rows]))
    past, outcomes = table[:n_past], pd.Series([row["value"] for row in case["train"]], name="y")

    started = time.process_time()
    mmm = MMM(
        date_column="date",
        channel_columns=list(spend),
        control_columns=list(controls),
        adstock=GeometricAdstock(l_max=8),
        saturation=LogisticSaturation(),
        yearly_seasonality=2,
    )
    mmm.build_model(past, outcomes)
    if tests := list(lift_tests(case.get("experiments", []), past)):
        mmm.add_lift_test_measurements(pd.DataFrame(tests))
    mmm.fit(past, outcomes, chains=2, cores=1, random_seed=0, progressbar=False)
    seconds = time.process_time() - started

    added = mmm.idata.posterior["channel_contribution"].sum("date").stack(sample=("chain", "draw")) * outcomes.max()
    coming = mmm.sample_posterior_predictive(
        table[n_past:], extend_idata=False, include_last_observations=True, random_seed=0, progressbar=False
    )
    coming = coming["y"].transpose("sample", "date").to_numpy() * outcomes.max()
    draws = {source: added.sel(channel=source).to_numpy() for source in spend}
    return {
        "seconds": seconds,
        "forecast": [coming.mean(axis=0).tolist(), *np.quantile(coming, BOUNDS, axis=0).tolist()],
        "added": {source: [each.mean(), *np.quantile(each, BOUNDS)] for source, each in draws.items()},
    }


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        found = sample(json.load(sys.stdin))
    json.dump(found, sys.stdout)
