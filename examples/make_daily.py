"""Writes daily.csv, a simulated shop's daily spend, orders and revenue, to standard output. No real shop is behind it.

A channel's spend stands on the day on which it starts. A fortnight in which nothing was spent is a control.
"""

import csv
import sys
from datetime import date, timedelta

import numpy as np

from reachcurve.simulation import shop_history
from reachcurve.simulation.shops import DEMO_SHOP

CAMPAIGNS = 75
FIRST_DAY = date(2022, 1, 3)


def main():
    rng, table = np.random.default_rng(0), csv.writer(sys.stdout, lineterminator="\n")
    history = shop_history(DEMO_SHOP, rng, CAMPAIGNS)
    table.writerow(["Campaign", "Date", *(f"{channel} spend" for channel in DEMO_SHOP.channels), "Orders", "Revenue"])
    for number, index in enumerate(rng.permutation(len(history))):
        campaign = history[index]
        amounts, delays = campaign.amounts or {}, campaign.delays or {}
        for day, (orders, revenue) in enumerate(zip(campaign.counts, campaign.values, strict=True)):
            spend = [amounts.get(channel, 0) * (delays.get(channel, 0) == day) for channel in DEMO_SHOP.channels]
            today = FIRST_DAY + timedelta(days=number * DEMO_SHOP.days + day)
            table.writerow([f"f{number + 1:02}", today, *(f"{x:.0f}" for x in (*spend, orders)), f"{revenue:.2f}"])


if __name__ == "__main__":
    main()
