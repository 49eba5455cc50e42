"""One change to a data set's cascades, made under its row lock, with the totals kept in step."""

import itertools
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import cast

import numpy as np
from sqlalchemy import Connection

from reachcurve.errors import Conflict
from reachcurve.formats.reading import Findings
from reachcurve.formats.records import Records
from reachcurve.notices import Notice, advise, quote
from reachcurve.schemas.cascades import OPTIONAL_FIELDS, Totals, as_total
from reachcurve.storage import cascades, datasets, sources
from reachcurve.storage.cascades import Current
from reachcurve.storage.datasets import Dataset

_MOST_REMEMBERED = 1_000_000  # hashes of an upload's ids


@dataclass
class _Tally:
    """The responses of some cascades."""

    single: int = 0
    counted: Fraction = Fraction(0)
    named: int = 0

    @property
    def responses(self) -> float:
        return as_total(float(self.single + self.counted))

    def add(self, records: Records) -> None:
        counted = records.batch.has("counts")
        self.single += int(np.diff(records.batch.event_offsets)[~counted].sum())
        self.counted += sum(map(Fraction, itertools.compress(records.responses, counted.tolist())))
        self.named += int(records.batch.n_filled("reached").sum())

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
    """Batches, of which the next can be made ready early, while the database is busy with the last.

    With each comes whether its ids are known to be new.
    """

    def __init__(self, batches: Iterator[tuple[bool, Records]]) -> None:
        self._batches = batches
        self._next: tuple[bool, Records] | None = None

    def fetch(self) -> object:
        self._next = self._next or next(self._batches, None)
        return self._next and self._next[1].digests

    def __iter__(self) -> Iterator[tuple[bool, Records]]:
        while taken := self._next or next(self._batches, None):
            self._next = None
            yield taken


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
        self._hashes: set[int] | None = None if dataset.cascades else set()  # of all current ids, while known
        self.added = self.replaced = self.duplicates = 0

    def store(self, batches: Iterable[Records], *, replace: bool, findings: Findings) -> None:
        connection, dataset_id = self._connection, self._dataset.id
        ahead = _Ahead((self._are_all_new(records.ids), records.with_ids(self._new_ids)) for records in batches)
        last = cascades.last_serial(connection, dataset_id)
        for all_new, given in ahead:
            if records := given if all_new else self._fresh(given, replace, findings):
                cascades.add(connection, dataset_id, self._number, last, records, ahead.fetch)
            self._count(records)
            last += len(records)

    def _are_all_new(self, ids: Sequence[str | None]) -> bool:
        """Whether that is known without a look-up. Letting the index refuse an id would put it in PostgreSQL's log."""
        given = list(filter(None, ids))
        if self._hashes is None or len(self._hashes) > _MOST_REMEMBERED:
            return not given
        before = len(self._hashes)
        self._hashes.update(map(hash, given))
        return len(self._hashes) == before + len(given)

    def _fresh(self, records: Records, replace: bool, findings: Findings) -> Records:
        """Removes the cascades that these replace, and returns those of them that are to be stored."""
        # Earlier batches are visible to this transaction, so memory need not hold the upload's ids.
        ids, digests = cast(Sequence[str], records.ids), records.digests
        stored, named = (
            cascades.current(self._connection, self._dataset.id, set(ids)),
            records.batch.n_filled("reached"),
        )
        fresh: dict[str, int] = {}
        outdated: list[Current] = []
        for at, id in enumerate(ids):
            old = None if id in fresh else stored.get(id)
            if id in fresh or old:
                if digests[at] == (old.digest if old else digests[fresh[id]]):
                    self.duplicates += 1
                    continue
                repeated = old is None or old.added_in == self._number
                if not replace:
                    raise _clash(records.places[at], id, repeated)
                if old is None or repeated:
                    message = "its id came earlier in this upload with other content. The later one was kept."
                    findings.add("repeated_id", records.places[at], message)
                else:
                    self.replaced += 1
                    responses = old.n_events if old.total_count is None else old.total_count
                    self._lost_responses.note(id, responses, records.responses[at])
                    self._lost_names.note(id, old.named, int(named[at]))
                outdated += [old] if old else []
            fresh[id] = at
        self.remove(outdated)
        return records if len(fresh) == len(records) else records.take(list(fresh.values()))

    def _count(self, added: Records) -> None:
        batch = added.batch
        self.added += len(added)
        self._totals.add(added)
        self._sources.update(batch["sources"].tolist())
        self._cascades_with["controls"] += int((np.diff(batch.source_offsets) == 0).sum())
        self._cascades_with.update({name: int(batch.has(name).sum()) for name in OPTIONAL_FIELDS})

    def remove(self, outdated: Sequence[Current]) -> None:
        cascades.retire(self._connection, self._dataset.id, [cascade.serial for cascade in outdated], self._number)
        self._discount(outdated)

    def recount(self, old: Current, new: Records) -> None:
        """For a row that an erasure rewrites in its place."""
        self._discount([old])
        self._count(new)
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


def _clash(place: str, id: str, repeated: bool) -> Conflict:
    where = "came earlier in this upload" if repeated else "is already stored"
    cause = f"{place}: id {quote(id)} {where} with other content"
    return Conflict(*advise(cause, "Give it another id, or pass {} to keep the later one", "on_conflict=replace"))
