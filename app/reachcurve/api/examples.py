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
INFLUENCE = {"sets": [["newsletter"], ["newsletter", "podcast"]], "t": [1, 12, 48]}
SEEDS = {"k": 1, "t": 12, "candidates": ["newsletter", "podcast"]}


def example(value: object) -> dict[str, Example]:
    return {"example": {"value": value}}
