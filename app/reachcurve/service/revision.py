"""One change to a data set's cascades, made under its row lock, with the totals kept in step."""

import itertools
import uuid
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import cast

from sqlalchemy import Connection

from reachcurve.errors import Conflict
from reachcurve.formats.records import CascadeRecord, Findings
from reachcurve.notices import Notice, quote
from reachcurve.schemas.cascades import CascadesWith, Totals, as_total
from reachcurve.storage import cascades, datasets, sources
from reachcurve.storage.cascades import Current
from reachcurve.storage.datasets import Dataset

_WORTH_A_TRY = 500  # cascades; a failed try leaves dead rows, and a line in PostgreSQL's log


@dataclass
class _Tally:
    """The responses of some cascades."""

    single: int = 0
    counted: Fraction = Fraction(0)
    named: int = 0

    @property
    def responses(self) -> float:
        return as_total(float(self.single + self.counted))

    def add(self, records: Collection[CascadeRecord]) -> None:
        self.single += sum([len(record.events) for record in records if record.counts is None]) // 8
        self.counted += sum([Fraction(record.responses) for record in records if record.counts is not None])
        self.named += sum([record.named for record in records if record.reached])

    def remove(self, cascade: Current) -> None:
        self.single -= cascade.n_events if cascade.total_count is None else 0
        self.counted -= Fraction(cascade.total_count or 0)
        self.named -= cascade.named


@dataclass
class _Loss:
    """The cascades whose replacement has less of something."""

    n_cascades: int = 0
    first: str | None = None
    before: float = 0
    after: float = 0

    def note(self, id: str | None, before: float, after: float) -> None:
        if as_total(after) < as_total(before):
            self.n_cascades += 1
            self.first = self.first or id
            self.before += before
            self.after += after


class _Ahead:
    """Batches, of which the next can be read early, while the database is busy with the last."""

    def __init__(self, batches: Iterable[Sequence[CascadeRecord]]) -> None:
        self._batches = iter(batches)
        self._next: Sequence[CascadeRecord] = ()

    def fetch(self) -> None:
        self._next = self._next or next(self._batches, ())

    def take(self) -> Sequence[CascadeRecord]:
        self.fetch()
        batch, self._next = self._next, ()
        return batch


class Revision:
    def __init__(self, connection: Connection, dataset: Dataset) -> None:
        self._connection = connection
        self._dataset = dataset
        self._number = dataset.revision + 1
        self._new_ids = map(f"auto-{uuid.uuid4().hex[:12]}-{{}}".format, itertools.count(1))
        self._totals = _Tally(dataset.events, dataset.counted_events, dataset.named_events)
        self._lost_responses, self._lost_names = _Loss(), _Loss()
        self._sources: Counter[str] = Counter()
        self._cascades_with = Counter(dataset.cascades_with)
        self._removed = 0
        self._all_new = True  # as far as is known
        self.added = self.replaced = self.duplicates = 0

    def store(self, batches: Iterable[Sequence[CascadeRecord]], *, replace: bool, findings: Findings) -> None:
        ahead, last = _Ahead(batches), cascades.last_serial(self._connection, self._dataset.id)
        while batch := ahead.take():
            if self._all_new and len(batch) >= _WORTH_A_TRY:
                named = (new if new.id is not None else new._replace(id=next(self._new_ids)) for new in batch)
                self._all_new = cascades.add_if_all_new(
                    self._connection, self._dataset.id, self._number, last, named, ahead.fetch
                )
                if self._all_new:
                    self._count(batch)
                    last += len(batch)
                    continue
            if fresh := self._merge(batch, replace, findings):
                cascades.add(self._connection, self._dataset.id, self._number, last, fresh, ahead.fetch)
                self._count(fresh)
                last += len(fresh)

    def _merge(self, batch: Sequence[CascadeRecord], replace: bool, findings: Findings) -> Collection[CascadeRecord]:
        """Removes the cascades that the batch replaces, and returns those of it that are to be stored."""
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
                    self._compare(cast(Current, earlier), record)
                if isinstance(earlier, Current):
                    outdated.append(earlier)
            fresh[record.id] = record
        self.remove(outdated)
        return fresh.values()

    def _compare(self, stored: Current, record: CascadeRecord) -> None:
        responses = stored.n_events if stored.total_count is None else stored.total_count
        self._lost_responses.note(record.id, responses, record.responses)
        self._lost_names.note(record.id, stored.named, record.named)

    def _count(self, added: Collection[CascadeRecord]) -> None:
        self.added += len(added)
        self._totals.add(added)
        column = dict(zip(CascadeRecord._fields, zip(*added, strict=True), strict=True))
        self._sources.update(itertools.chain.from_iterable(column["sources"]))
        self._cascades_with["controls"] += column["sources"].count([])
        self._cascades_with.update({name: len(added) - column[name].count(None) for name in CascadesWith.model_fields})

    def remove(self, outdated: Sequence[Current]) -> None:
        cascades.retire(self._connection, self._dataset.id, [cascade.serial for cascade in outdated], self._number)
        self._discount(outdated)

    def recount(self, old: Current, new: CascadeRecord) -> None:
        """For a row that an erasure rewrites in its place."""
        self._discount([old])
        self._count([new])
        self.replaced += 1

    def _discount(self, outdated: Sequence[Current]) -> None:
        for cascade in outdated:
            if cascade.added_in == self._number:
                self.added -= 1
            else:
                self._removed += 1
            self._totals.remove(cascade)
            self._sources.subtract(cascade.sources)
            self._cascades_with.subtract(cascade.fields if cascade.sources else [*cascade.fields, "controls"])

    def finish(self) -> Totals:
        """Write the totals."""
        totals, n_cascades = self._totals, self._dataset.cascades + self.added - self._removed
        if self.added or self._removed:
            datasets.change(
                self._connection,
                self._dataset,
                revision=self._number,
                cascades=n_cascades,
                arrivals=self._dataset.arrivals + self.added - self.replaced,
                events=totals.single,
                counted_events=totals.counted,
                named_events=totals.named,
                cascades_with=self._cascades_with,
                sources=sources.adjust(self._connection, self._dataset.id, self._sources),
            )
        return Totals(cascades=n_cascades, events=totals.responses, named_events=totals.named)

    def losses(self) -> Iterator[Notice]:
        """Each replaced cascade is compared with its own replacement, so that gains elsewhere hide no loss."""
        if (lost := self._lost_responses).n_cascades:
            yield Notice(
                "responses_fell",
                f"Replacing takes {lost.n_cascades:,} cascade(s), such as {quote(lost.first)}, from "
                f"{as_total(lost.before):,} responses to {as_total(lost.after):,}. A replacement is the whole cascade: "
                "if this upload has only the new responses, send the earlier ones with them, or append them instead.",
            )
        if (lost := self._lost_names).n_cascades:
            yield Notice(
                "names_fell",
                f"Replacing takes {lost.n_cascades:,} cascade(s), such as {quote(lost.first)}, from "
                f"{as_total(lost.before):,} responses that name their responder to {as_total(lost.after):,}. "
                "Check that this upload says who responded, as the earlier one did.",
            )


def totals_of(dataset: Dataset) -> Totals:
    return Totals(cascades=dataset.cascades, events=dataset.responses, named_events=dataset.named_events)


def _clash(record: CascadeRecord, repeated: bool) -> Conflict:
    where = "came earlier in this upload" if repeated else "is already stored"
    return Conflict(
        f"{record.place}: id {quote(record.id)} {where} with other content. "
        "Give it another id, or pass on_conflict=replace to keep the later one"
    )
