"""The query parameters of the GET forms of /seeds."""

from typing import Annotated

from fastapi import Query

from reachcurve.api.examples import example
from reachcurve.api.parameters import amounts_and_delays, pairs, split_ids
from reachcurve.planning.results import Strategy, Unpriced

Count = Annotated[int | None, Query(description="The most sources to pick.", openapi_examples=example(2))]
Deadline = Annotated[str | None, Query(description="The deadline: a number, or such as 7d. Default: the horizon.")]
Budget = Annotated[float | None, Query(description="The most to spend. Needs a `cost` for each candidate.")]
CostPairs = Annotated[list[str], Query(description="One source's price, as `id:price`. May be repeated.")]
Candidates = Annotated[list[str], Query(description="Ids between commas. Default: all sources.")]
Included = Annotated[list[str], Query(description="Always in the plan. Ids between commas; POST takes any id.")]
Excluded = Annotated[list[str], Query(description="Never picked. Ids between commas; POST takes any id.")]
UnpricedPolicy = Annotated[Unpriced, Query(description="`exclude` leaves out candidates that need a cost and lack it.")]
Search = Annotated[Strategy, Query(description="`greedy` is plain lazy greedy selection, with a looser bound.")]


def offer(
    candidates: list[str],
    candidate: list[str],
    exclude: list[str],
    cost: list[str],
    amount: list[str],
    delay: list[str],
) -> dict[str, object]:
    """The fields that these parameters stand for in a body."""
    return {
        "candidates": [*split_ids(candidates), *candidate] if candidates or candidate else None,
        "exclude": split_ids(exclude),
        "costs": pairs("cost", cost, "price", "podcast:450"),
        **amounts_and_delays(amount, delay),
    }
