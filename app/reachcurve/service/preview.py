"""What a dry run tells about a file."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from reachcurve.formats.reading import Reading
from reachcurve.formats.records import Records
from reachcurve.schemas.cascades import UploadResult
from reachcurve.schemas.files import Preview, PreviewedCascade

_FIRST_CASCADES = 5
_FIRST_VALUES = 20


class Tally:
    def __init__(self) -> None:
        self._cascades, self._events, self._value, self._amount = 0, 0.0, 0.0, 0.0
        self._sources: set[str] = set()
        self._latest: float | None = None
        self._first: list[PreviewedCascade] = []

    def counted(self, given: Iterable[Records]) -> Iterator[Records]:
        for records in given:
            self._cascades += len(records)
            self._events += sum(records.responses)
            self._value += float(np.nansum(records.batch["values"]))
            self._amount += float(np.nansum(records.batch["amounts"]))
            self._sources.update(records.batch["sources"].tolist())
            if len(events := records.batch["events"]):
                self._latest = max(self._latest or 0.0, float(events.max()))
            for fields in records.take(range(min(len(records), _FIRST_CASCADES - len(self._first)))).fields():
                sizes = {"n_sources": len(fields["sources"]), "n_events": len(fields["events"])}
                self._first.append(PreviewedCascade(**{name: _head(value) for name, value in fields.items()}, **sizes))
            yield records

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
            value=self._value,
            amount=self._amount,
            sources=len(self._sources),
            latest_event=self._latest,
            first_cascades=self._first,
        )


def _head(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _head(own) for key, own in islice(value.items(), _FIRST_VALUES)}
    return value[:_FIRST_VALUES] if isinstance(value, list) else value
