"""A split's schedule for a reader, to whom all pairs of periods and regions are too many."""

from collections import Counter
from collections.abc import Iterator, Sequence

from reachcurve.figures import moment, parts
from reachcurve.planning.results import PeriodSplit

Line = tuple[str, ...]


def summed(schedule: Sequence[PeriodSplit], sources: Sequence[str]) -> Iterator[tuple[Line, list[Line]]]:
    """The header and the rows of a table by period, and of one by region, if there are several of each."""
    ways = {
        "from": [moment(period.start) for period in schedule],
        "region": [period.region or "" for period in schedule],
    }
    for title, keys in ways.items():
        if len(set(keys)) > 1:
            sums = {key: Counter[str]() for key in keys}
            for key, period in zip(keys, schedule, strict=True):
                sums[key].update(period.amounts)
            columns = (parts([each[source] for each in sums.values()]) for source in sources)
            yield (title, *sources), list(zip(sums, *columns, strict=True))
