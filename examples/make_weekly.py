"""Writes weekly.csv, three simulated years of a shop's spend and sales, to standard output. No real shop is behind it.

Sales have a trend and a season, fall with the price and rise in a holiday week. Each channel adds to them with
diminishing returns, and a share of what it adds comes in later weeks.
"""

import csv
import sys
from datetime import date, timedelta

import numpy as np
from scipy.signal import lfilter

WEEKS = 156
FIRST_DAY = date(2023, 1, 2)
BASELINE, PRICE, ELASTICITY, HOLIDAY_LIFT, NOISE = 60_000, 24.9, -1.2, 1.15, 0.02
HOLIDAY_WEEKS = (14, 47, 48, 51)
# A channel's usual spend in a week, the sales that this brings, and the share of them that is left after each week.
CHANNELS = {
    "tv": (6000, 9000, 0.6),
    "search": (2500, 10_000, 0.1),
    "social": (3000, 6000, 0.3),
    "radio": (2000, 1500, 0.4),
    "email": (600, 3000, 0.2),
}


def spend_on(channel, rng):
    """It changes in steps that last some weeks. Television and radio also pause."""
    steps = np.cumsum(rng.random(WEEKS) < 0.35)
    level = rng.lognormal(0, 0.45, WEEKS + 1) * (rng.random(WEEKS + 1) > 0.25 * (channel in ("tv", "radio")))
    return (CHANNELS[channel][0] * level[steps] * rng.lognormal(0, 0.15, WEEKS)).round()


def added_by(channel, spend):
    usual, brings, left = CHANNELS[channel]
    return lfilter([1 - left], [1, -left], 2 * brings * spend / (spend + usual))


def main():
    rng, table = np.random.default_rng(0), csv.writer(sys.stdout, lineterminator="\n")
    weeks, days = np.arange(WEEKS), [FIRST_DAY + timedelta(weeks=week) for week in range(WEEKS)]
    spend = {channel: spend_on(channel, rng) for channel in CHANNELS}
    price = (PRICE + weeks // 52) * np.where(rng.random(WEEKS) < 0.15, 0.85, 1)
    holiday = np.array([day.isocalendar().week in HOLIDAY_WEEKS for day in days])
    season = np.exp(0.05 * weeks / 52 + 0.12 * np.cos(2 * np.pi * (weeks - 46) / 52.18))
    level = season * (price / PRICE) ** ELASTICITY * np.where(holiday, HOLIDAY_LIFT, 1) * rng.lognormal(0, NOISE, WEEKS)
    sales = level * (BASELINE + sum(added_by(channel, own) for channel, own in spend.items()))
    table.writerow(["Week", *(f"{channel} spend" for channel in CHANNELS), "Price", "Holiday", "Sales"])
    for week, day in enumerate(days):
        amounts = (f"{own[week]:.0f}" for own in spend.values())
        table.writerow([day, *amounts, f"{price[week]:.2f}", "yes" if holiday[week] else "no", f"{sales[week]:.0f}"])


if __name__ == "__main__":
    main()
