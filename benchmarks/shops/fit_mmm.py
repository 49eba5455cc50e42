"""Fits PyMC-Marketing to shops. It runs in its own environment: `python fit_mmm.py GIVEN.npz FITTED.npz ADSTOCK`.

The campaigns are laid end to end as one daily series. Unobserved days stand between them, so that nothing carries over
from one to the next. A channel's spend is booked on its first day, so saturation comes before adstock. Priors are the
defaults, and the estimate is the posterior's mode.
"""

import sys
import time

import numpy as np
import pandas as pd
import pymc as pm
from pymc_extras.prior import Prior
from pymc_marketing.mmm import DelayedAdstock, GeometricAdstock, MichaelisMentenSaturation
from pymc_marketing.mmm.multidimensional import MMM
from pytensor.xtensor import as_xtensor

ADSTOCKS = {"geometric": GeometricAdstock, "delayed": DelayedAdstock}


class NoiseOfObservedDays:
    """The default noise, and on unobserved days so much that they count for nothing."""

    dims = ("date",)

    def __init__(self, observed):
        self.observed = observed

    def create_variable(self, name, xdist=True):
        observed = as_xtensor(self.observed, dims=self.dims)
        return Prior("HalfNormal", sigma=2).create_variable(name, xdist=xdist) * observed + 1e3 * (1 - observed)


def fit(spend, outcomes, adstock):
    """From spend (n_campaigns, n_days, n_channels) and outcomes (n_campaigns, n_days)."""
    n_campaigns, n_days, n_channels = spend.shape
    gap = np.flatnonzero(spend.any(axis=(0, 2))).max()  # the latest start

    def end_to_end(daily):
        padded = np.pad(daily, [(0, 0), (0, gap), *[(0, 0)] * (daily.ndim - 2)])
        return padded.reshape(-1, *daily.shape[2:])

    channels = [f"c{index:03}" for index in range(n_channels)]
    table = pd.DataFrame(end_to_end(spend), columns=channels)
    table["date"] = pd.date_range("2010-01-01", periods=len(table))
    noise = NoiseOfObservedDays(end_to_end(np.ones_like(outcomes)))
    started = time.process_time()
    mmm = MMM(
        date_column="date",
        channel_columns=channels,
        adstock=ADSTOCKS[adstock](l_max=n_days),
        saturation=MichaelisMentenSaturation(),
        adstock_first=False,
        model_config={"likelihood": Prior("Normal", sigma=noise, dims="date")},
    )
    mmm.build_model(table, pd.Series(end_to_end(outcomes), name="y"))
    mode, search = pm.find_MAP(model=mmm.model, maxeval=20_000, progressbar=False, seed=0, return_raw=True)
    seconds = time.process_time() - started
    if search is None or not search.success:
        raise RuntimeError(f"the search for the mode did not converge: {search}")

    # The fitted model in the data's units: a channel brings ceiling * spend / (half + spend) * lags[days since].
    ceiling, half = mode["saturation_alpha"] * outcomes.max(), mode["saturation_lam"] * spend.max(axis=(0, 1))
    theirs = mode["channel_contribution"].reshape(n_campaigns, -1, n_channels)[:, :n_days] * outcomes.max()
    saturated = ceiling * spend / (half + spend)
    on_time = spend[:, 0].argmax(axis=0)  # for each channel, a campaign in which it started on the first day
    lags = np.array([theirs[row, :, index] / saturated[row, 0, index] for index, row in enumerate(on_time)])
    rebuilt = np.zeros_like(theirs)
    for day in range(n_days):
        rebuilt[:, day:] += saturated[:, day, None] * lags.T[: n_days - day]
    np.testing.assert_allclose(rebuilt, theirs, atol=1e-6 * outcomes.max())
    baseline = float(mode["intercept_contribution"]) * outcomes.max()
    return {"ceiling": ceiling, "half": half, "lags": lags, "baseline": baseline, "seconds": seconds}


def main():
    given, fitted = np.load(sys.argv[1]), {}
    for shop in range(len(given) // 2):
        found = fit(given[f"{shop}.spend"], given[f"{shop}.outcomes"], sys.argv[3])
        fitted |= {f"{shop}.{name}": value for name, value in found.items()}
    np.savez(sys.argv[2], **fitted)


if __name__ == "__main__":
    main()
