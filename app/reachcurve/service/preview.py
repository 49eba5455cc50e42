"""What a dry run tells about a file."""

from collections.abc import Iterable, Iterator
from itertools import islice

from reachcurve.formats.reading import Reading
from reachcurve.formats.records import CascadeRecord, unpacked
from reachcurve.schemas.cascades import UploadResult
from reachcurve.schemas.files import Preview, PreviewedCascade

_FIRST_CASCADES = 5
_FIRST_VALUES = 20


def _first_numbers(packed: bytes | None) -> list[float] | None:
    return None if packed is None else unpacked(packed)[:_FIRST_VALUES].tolist()


class Tally:
    def __init__(self) -> None:
        self._cascades, self._events = 0, 0.0
        self._sources: set[str] = set()
        self._latest: float | None = None
        self._first: list[PreviewedCascade] = []

    def counted(self, records: Iterable[CascadeRecord]) -> Iterator[CascadeRecord]:
        for record in records:
            events = unpacked(record.events)
            self._cascades += 1
            self._events += record.responses
            self._sources.update(record.sources)
            if len(events):
                self._latest = max(self._latest or 0.0, float(events[-1]))
            if len(self._first) < _FIRST_CASCADES:
                self._first.append(
                    PreviewedCascade(
                        id=record.id,
                        sources=record.sources[:_FIRST_VALUES],
                        events=events[:_FIRST_VALUES].tolist(),
                        window=record.window,
                        start=record.start,
                        reached=record.reached and record.reached[:_FIRST_VALUES],
                        counts=_first_numbers(record.counts),
                        values=_first_numbers(record.values),
                        amounts=record.amounts and dict(islice(record.amounts.items(), _FIRST_VALUES)),
                        delays=record.delays and dict(islice(record.delays.items(), _FIRST_VALUES)),
                        n_sources=len(record.sources),
                        n_events=len(events),
                    )
                )
            yield record

    def preview(self, result: UploadResult, reading: Reading) -> Preview:
        # Nothing was stored, so there is no data set to delete first.
        warnings = [reading.assumption() if w.code == "time_unit_assumed" else w for w in result.warnings]
        return Preview(
            **dict(result) | {"warnings": warnings},
            format=reading.options.format or "json",
            table=reading.table,
            glimpse=reading.glimpse,
            cascades=self._cascades,
            events=self._events,
            sources=len(self._sources),
            latest_event=self._latest,
            first_cascades=self._first,
        )
