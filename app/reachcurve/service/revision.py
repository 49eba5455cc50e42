"""One change to a data set's cascades, made under its row lock, with the totals kept in step."""

import itertools
import uuid
from collections import Counter
from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from reachcurve.errors import Conflict
from reachcurve.formats.records import CascadeRecord, Findings
from reachcurve.notices import quote
from reachcurve.storage import cascades, datasets, sources
from reachcurve.storage.cascades import Current
from reachcurve.storage.datasets import Dataset

_WORTH_A_TRY = 500  # cascades; a failed try leaves dead rows, and a line in PostgreSQL's log


class Revision:
    def __init__(self, connection: Connection, dataset: Dataset) -> None:
        self._connection = connection
        self._dataset = dataset
        self._number = dataset.revision + 1
        self._new_ids = map(f"auto-{uuid.uuid4().hex[:12]}-{{}}".format, itertools.count(1))
        self._events = 0
        self._sources: Counter[str] = Counter()
        self._removed = 0
        self._all_new = True  # as far as is known
        self.added = self.replaced = self.duplicates = 0

    def store(self, batch: Sequence[CascadeRecord], *, replace: bool, findings: Findings) -> None:
        if self._all_new and len(batch) >= _WORTH_A_TRY:
            named = [record if record.id is not None else record._replace(id=next(self._new_ids)) for record in batch]
            self._all_new = cascades.add_if_all_new(self._connection, self._dataset.id, self._number, named)
            if self._all_new:
                return self._count(named)
        return self._merge(batch, replace, findings)

    def _merge(self, batch: Sequence[CascadeRecord], replace: bool, findings: Findings) -> None:
        # Earlier batches are visible to this transaction, so memory need not hold the upload's ids.
        stored = cascades.current(self._connection, self._dataset.id, {r.id for r in batch if r.id is not None})
        fresh: dict[str, CascadeRecord] = {}
        outdated: list[Current] = []
        for record in batch:
            if record.id is None:
                id = next(self._new_ids)
                fresh[id] = record._replace(id=id)
                continue
            earlier = fresh.get(record.id) or stored.get(record.id)
            if earlier is not None and earlier.digest == record.digest:
                self.duplicates += 1
                continue
            if earlier is not None:
                repeated = isinstance(earlier, CascadeRecord) or earlier.added_in == self._number
                if not replace:
                    raise _clash(record, repeated)
                if repeated:
                    findings.add("repeated_id", record.place)
                else:
                    self.replaced += 1
                if isinstance(earlier, Current):
                    outdated.append(earlier)
            fresh[record.id] = record
        self.remove(outdated)
        cascades.add(self._connection, self._dataset.id, self._number, list(fresh.values()))
        self._count(fresh.values())

    def _count(self, added: Collection[CascadeRecord]) -> None:
        self.added += len(added)
        self._events += sum([len(record.events) for record in added]) // 8
        self._sources.update([source for record in added for source in record.sources])

    def remove(self, outdated: Sequence[Current]) -> None:
        cascades.retire(self._connection, self._dataset.id, [cascade.serial for cascade in outdated], self._number)
        for cascade in outdated:
            if cascade.added_in == self._number:
                self.added -= 1
            else:
                self._removed += 1
            self._events -= cascade.n_events
            self._sources.subtract(cascade.sources)

    def finish(self) -> int:
        """Write the totals, and return the number of cascades."""
        total = self._dataset.cascades + self.added - self._removed
        if self.added or self._removed:
            datasets.change(
                self._connection,
                self._dataset,
                revision=self._number,
                cascades=total,
                arrivals=self._dataset.arrivals + self.added - self.replaced,
                events=self._dataset.events + self._events,
                sources=sources.adjust(self._connection, self._dataset.id, self._sources),
            )
        return total


def _clash(record: CascadeRecord, repeated: bool) -> Conflict:
    where = "came earlier in this upload" if repeated else "is already stored"
    return Conflict(
        f"{record.place}: id {quote(record.id)} {where} with other content. "
        "Give it another id, or pass on_conflict=replace to keep the later one"
    )
