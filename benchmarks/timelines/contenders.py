"""A case, and what each of the two models finds in it.

A case is JSON: `period_days`, and the rows `train` and `test`, each with `start`, `amounts`, `value` and perhaps
`context` and `region`. It may have `experiments`, and as `truth` what each source really added in the training rows.
It may have `rivals` too: the Poisson deviance of other forecasts of the test rows, by name.
A model finds `seconds` of CPU time, a `forecast` of the test rows and each source's `added`, both with 90% bounds.
"""

import hashlib
import json
import subprocess
import time
from datetime import datetime
from pathlib import Path
from typing import Any

from reachcurve import Cascade, Learner, contributions
from reachcurve.simulation.timelines import Business

Case = Found = dict[str, Any]

_SAMPLER, _CACHE = Path(__file__).with_name("sample_mmm.py"), Path(__file__).with_name("cache")


def simulated(business: Business, n_past: int) -> Case:
    rows = [
        {
            "start": period.start.date().isoformat(),
            "amounts": dict.fromkeys(business.channels, 0.0) | (period.amounts or {}),
            "context": period.context,
            "value": period.counts[0],
        }
        for period in business.cascades()
    ]
    truth = dict(zip(business.channels, business.contributions(0, n_past).tolist(), strict=True))
    return {"period_days": business.days, "train": rows[:n_past], "test": rows[n_past:], "truth": truth}


def ours(case: Case) -> Found:
    days = case["period_days"]

    def cascade(row: dict[str, Any], **outcome: Any) -> Cascade:
        amounts = {source: amount for source, amount in row["amounts"].items() if amount > 0}
        when = {
            "start": datetime.fromisoformat(row["start"]),
            "context": row.get("context"),
            "region": row.get("region"),
        }
        return Cascade(list(amounts), amounts=amounts, **when, **outcome)

    past = [cascade(row, events=[days], counts=[row["value"]], window=days) for row in case["train"]]
    started = time.process_time()
    model = Learner(experiments=case.get("experiments", ())).fit(past)
    seconds = time.process_time() - started
    coming = model.forecast(list(map(cascade, case["test"])), days, [0.05, 0.95], consecutive=True)
    return {
        "seconds": seconds,
        "forecast": list(zip(*((each.expected[0], *each.outcomes[:, 0]) for each in coming), strict=True)),
        "added": {each.source: (each.added, each.lower, each.upper) for each in contributions(model, past).sources},
    }


def theirs(case: Case, python: Path, sampling: bool) -> Found | None:
    """Sampling takes minutes, so its result is kept. It is set up for one region only."""
    if len({row.get("region") for row in case["train"]}) > 1:
        return None
    given = json.dumps(case).encode()
    kept = _CACHE / f"{hashlib.sha256(given + _SAMPLER.read_bytes()).hexdigest()[:16]}.json"
    if not kept.exists() and not sampling:
        return None
    if not kept.exists():
        sampled = subprocess.run([python, "-W", "ignore", _SAMPLER], input=given, stdout=subprocess.PIPE, check=True)
        kept.write_bytes(sampled.stdout)
    return json.loads(kept.read_text())
