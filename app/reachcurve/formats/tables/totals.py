"""From the numbers on a cascade's rows to a total for each period, and an amount for each source."""

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from reachcurve.formats.tables.clock import Point
from reachcurve.formats.tables.rows import Part
from reachcurve.schemas.layout import Layout

Span = tuple[float, float]  # the offsets between which a row's period runs; both are the same for a single response
Key = TypeVar("Key", bound=Hashable)

UNTIMED: Span = (-1.0, -1.0)
BEFORE_START: Span = (-2.0, -2.0)


@dataclass(slots=True)
class Draft:
    """A cascade whose cells have been read, and not yet added up. Each list has an item for each row."""

    id: str
    part: Part
    start: Point | None
    window: float | None
    sources: Sequence[tuple[str, ...]]
    spans: Sequence[Span]
    numbers: dict[str, Sequence[float | None]]  # by column

    def drop(self, places: Sequence[int]) -> None:
        if places:
            dropped = set(places)
            kept = [at for at in range(len(self.spans)) if at not in dropped]
            self.part = self.part.without(places)
            self.sources, self.spans = [self.sources[at] for at in kept], [self.spans[at] for at in kept]
            self.numbers = {name: [numbers[at] for at in kept] for name, numbers in self.numbers.items()}

    def filled(self, column: str, keys: Iterable[Key]) -> dict[Key, list[tuple[float, int]]]:
        """The column's numbers, each with its place, under their rows' keys."""
        found: dict[Key, list[tuple[float, int]]] = defaultdict(list)
        for at, (key, number) in enumerate(zip(keys, self.numbers[column], strict=False)):
            if number is not None:
                found[key].append((number, at))
        return found

    def series(self, column: str, *, repeated: bool = False) -> dict[tuple[str, ...], list[tuple[Span, float, int]]]:
        """For each list of sources, its periods in order, with their totals and a place."""
        found = defaultdict(list)
        keys = zip(self.spans, itertools.repeat(()) if repeated else self.sources, strict=False)
        for (span, sources), items in sorted(self.filled(column, keys).items()):
            total = self.one(column, items) if repeated or len(items) == 1 else math.fsum(n for n, _ in items)
            found[sources].append((span, total, items[0][1]))
        return found

    def one(self, column: str, items: list[tuple[float, int]]) -> float:
        for number, at in items:
            if number != items[0][0]:
                cause = f"an earlier row has {items[0][0]:.15g} for the same total. Take it out of repeated_totals"
                raise self.part.refusal(at, column, cause)
        return items[0][0]

    def steps(self, column: str, series: list[tuple[Span, float, int]], layout: Layout) -> Iterator[tuple[Span, float]]:
        """What each period adds."""
        running, before = column in (layout.running_totals or ()), 0.0
        for span, total, at in series:
            if total < before:
                cause = f"a running total cannot fall, and it was {before:.15g}. Mend it, or running_totals"
                raise self.part.refusal(at, column, cause)
            yield span, total - before
            before = total if running else 0.0

    def by_period(self, column: str, layout: Layout) -> dict[Span, float]:
        added = defaultdict(list)
        for series in self.series(column, repeated=column in (layout.repeated_totals or ())).values():
            for span, step in self.steps(column, series, layout):
                added[span].append(step)
        return {span: _sum(steps) for span, steps in added.items()}

    def amounts(self, layout: Layout) -> tuple[dict[str, float], dict[str, float]]:
        """Each source's amount, and the offset of its first period with any."""
        added: dict[str, list[tuple[Span, float]]] = defaultdict(list)
        # The table of campaigns may have the amount, and that of responses the source.
        everyone = tuple(set().union(*self.sources)) if self.part.table.joined else ()
        for column in layout.amounts():
            own = (layout.source_names or {}).get(column, column)
            for sources, series in self.series(column).items():
                sources = (own,) if column != layout.amount_column else sources or everyone
                if len(sources) != 1:
                    if at := [at for _, total, at in series if total]:
                        cause = f"its row has {len(sources)} sources. Give each source's amount a row of its own"
                        raise self.part.refusal(at[0], column, f"{cause}, or pass an empty amount_column")
                elif column in (layout.repeated_totals or ()):
                    same = self.filled(column, self.sources)[self.sources[series[0][2]]]
                    added[sources[0]] = [(UNTIMED, self.one(column, same))]
                else:
                    added[sources[0]] += self.steps(column, series, layout)
        began = {id: [span[0] for span, step in steps if step and span != UNTIMED] for id, steps in added.items()}
        totals = {id: _sum(step for _, step in steps) for id, steps in added.items()}
        return totals, {id: min(offsets) for id, offsets in began.items() if offsets}

    def first_rows(self, layout: Layout) -> dict[str, float]:
        """When each source first has an amount or, if it never has one, a row."""
        began: dict[str, float] = {}
        for span, sources in sorted(set(zip(self.spans, self.sources, strict=True)), reverse=True):
            if span != UNTIMED:
                began.update(dict.fromkeys(sources, span[0]))
        return began | self.amounts(layout)[1]

    def gaps(self, column: str) -> list[Span]:
        """The stretches, from the start to the window or the last row, that no count covers."""
        spans = sorted(self.filled(column, self.spans).keys() - {UNTIMED})
        ends = [0.0, *(end for _, end in spans)]
        begins = [*(begin for begin, _ in spans), self.window or ends[-1]]
        for span, end in zip(spans, ends, strict=False):
            if span[0] < end and not math.isclose(span[0], end):
                cause = "its period overlaps that of another row. Check the times, or pass another period"
                raise self.part.refusal(self.spans.index(span), column, cause)
        return [(end, begin) for end, begin in zip(ends, begins, strict=True) if not math.isclose(end, begin)]


def _sum(numbers: Iterable[float]) -> float:
    """Without the noise that adding and subtracting decimals leaves. A single number keeps every digit."""
    numbers = list(numbers)
    return numbers[0] if len(numbers) == 1 else float(f"{math.fsum(numbers):.15g}")
