"""The examples in /docs. Run from top to bottom they work on an empty service, and they work on the demo."""

import json
from typing import Any

from fastapi.openapi.models import Example

CASCADES: list[dict[str, Any]] = [
    {
        "id": "spring-1",
        "start": "2025-03-03",
        "sources": ["newsletter", "podcast"],
        "events": [0.5, 1.2, 1.2, 7, 20, 31],
        "window": 48,
    },
    {
        "id": "spring-2",
        "start": "2025-03-10",
        "sources": ["newsletter"],
        "amounts": {"newsletter": 300},
        "events": [0.4, 0.9, 2.5],
        "window": 48,
    },
    {
        "id": "spring-3",
        "start": "2025-03-17",
        "sources": ["podcast"],
        "amounts": {"podcast": 450},
        "events": [6, 18, 30, 41],
        "window": 48,
    },
]
DATED: dict[str, Any] = {
    "sources": ["search-ads"],
    "start": "2025-03-30T00:30:00+01:00",
    "events": ["2025-03-30T03:30:00+02:00"],
    "reached": ["u17"],
    "window": 48,
}
NDJSON = "".join(json.dumps(cascade) + "\n" for cascade in CASCADES)
TRAIN = {"horizon": 48, "population": 5000}
PARAMETERS = {"k": 2, "source": "newsletter", "sources": ["newsletter,podcast"]}


def example(value: object) -> dict[str, Example]:
    return {"example": {"value": value}}


_OFFER = {"candidates": ["newsletter", "podcast"], "costs": {"newsletter": 300, "podcast": 450}}
_RUNNING = {"sources": ["newsletter", "podcast"], "window": 2, "events": [0.3, 0.8, 1.7]}

BODIES: dict[str, dict[str, Example]] = {  # by route. /allocation works on the demo with spend.
    "influence_of_many_sets": example({"sets": [["newsletter"], ["newsletter", "podcast"]], "t": [1, 12, 48]}),
    "forecast_many": example({"cascades": [{"sources": ["newsletter"]}, _RUNNING], "t": [12, 48], "target": 5}),
    "seeds_from_a_body": {
        "count": {"summary": "The best source by hour 12", "value": {"k": 1, "t": 12}},
        "budget": {"summary": "The most for 500", "value": {"budget": 500, **_OFFER}},
        "target": {"summary": "The cheapest way to 3 responses", "value": {"target": 3, "t": 48, **_OFFER}},
        "pinned": {"summary": "One source is booked already", "value": {"k": 2, "include": ["podcast"]}},
    },
    "frontier_from_a_body": {
        "count": {"summary": "Reach against the number of sources", "value": {"k": 5, "t": 24}},
        "budget": {"summary": "Reach against the budget", "value": {"budget": 750, "points": 5, **_OFFER}},
    },
    "evaluate_from_a_body": {
        "own": {
            "summary": "Two sources, and when they have 3",
            "value": {"sources": _OFFER["candidates"], "target": 3},
        },
    },
    "allocation": {
        "budget": {"summary": "The best split of 750", "value": {"budget": 750}},
        "limits": {
            "summary": "With limits, a price rise, a late start, and no crumbs",
            "value": {
                "budget": 750,
                "limits": {"newsletter": {"min": 100, "max": 400}},
                "prices": {"podcast": 1.1},
                "delays": {"podcast": "1d"},
                "smallest_spend": 100,
            },
        },
        "target": {"summary": "The cheapest way to 5 responses", "value": {"target": 5}},
        "own": {"summary": "Could this money do better?", "value": {"own": {"newsletter": 300, "podcast": 450}}},
    },
}
