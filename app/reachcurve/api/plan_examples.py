"""The examples in /docs. They work on the other examples' data, and on the demo (for /allocation, that with spend)."""

from fastapi.openapi.models import Example

_OFFER = {"candidates": ["newsletter", "podcast"], "costs": {"newsletter": 300, "podcast": 450}}

SEEDS: dict[str, Example] = {
    "count": {"summary": "The best source by hour 12", "value": {"k": 1, "t": 12}},
    "budget": {"summary": "The most for 500", "value": {"budget": 500, **_OFFER}},
    "target": {"summary": "The cheapest way to 3 responses", "value": {"target": 3, "t": 48, **_OFFER}},
    "pinned": {"summary": "One source is booked already", "value": {"k": 2, "include": ["podcast"]}},
}
FRONTIER: dict[str, Example] = {
    "count": {"summary": "Reach against the number of sources", "value": {"k": 5, "t": 24}},
    "budget": {"summary": "Reach against the budget", "value": {"budget": 750, "points": 5, **_OFFER}},
}
EVALUATION: dict[str, Example] = {
    "own": {"summary": "Two sources, and when they have 3", "value": {"sources": _OFFER["candidates"], "target": 3}},
}
ALLOCATION: dict[str, Example] = {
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
}
