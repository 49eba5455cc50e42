"""Writes campaigns.csv, the simulated data of docs/tutorial.md, to standard output. No real shop is behind it."""

import csv
import sys
from datetime import datetime, timedelta

import numpy as np

from reachcurve.simulation.audiences import AudienceWorld, Channel

CAMPAIGNS = 80
WINDOW_DAYS = 14
FIRST_LAUNCH = datetime(2024, 1, 8, 9)

# Regulars, bargain hunters and newcomers. Delays are in days.
WORLD = AudienceWorld(
    group_sizes=(60, 50, 70),
    channels={
        "newsletter": Channel((0.55, 0.05, 0.00), delay=0.7),
        "app-push": Channel((0.50, 0.03, 0.00), delay=0.2),
        "sms": Channel((0.42, 0.06, 0.00), delay=0.1),
        "coupon-site": Channel((0.02, 0.42, 0.02), delay=2),
        "podcast": Channel((0.03, 0.02, 0.42), delay=5),
        "search-ads": Channel((0.02, 0.10, 0.10), delay=3),
        "video-review": Channel((0.01, 0.04, 0.18), delay=4),
        "flyer": Channel((0.02, 0.03, 0.03), delay=4),
    },
)


def main():
    rng, table = np.random.default_rng(0), csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["Campaign", "Channels", "Launch date", "Response time", "Responder", "Window (days)"])
    for number in range(CAMPAIGNS):
        channels = rng.choice(list(WORLD.channels), rng.integers(1, 3), replace=False).tolist()
        launch, delays = FIRST_LAUNCH + timedelta(weeks=number), WORLD.first_contacts(channels, rng)
        people = [person for person in np.argsort(delays) if delays[person] <= WINDOW_DAYS]
        responses = [(f"{launch + timedelta(days=delays[p]):%Y-%m-%d %H:%M}", f"c{p:03}") for p in people]
        for response in responses or [("", "")]:
            table.writerow(
                [f"w{number + 1:02}", "|".join(channels), f"{launch:%Y-%m-%d %H:%M}", *response, WINDOW_DAYS]
            )


if __name__ == "__main__":
    main()
