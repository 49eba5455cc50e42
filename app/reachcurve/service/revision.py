"""One change to a data set's cascades, made under its row lock, with the totals kept in step."""

import itertools
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import cast

import numpy as np
from sqlalchemy import Connection

from reachcurve.errors import Conflict
from reachcurve.formats.reading import Findings, Reading
from reachcurve.formats.records import Records
from reachcurve.notices import advise, quote
from reachcurve.schemas.cascades import OPTIONAL_FIELDS, OnConflict, Totals, as_total
from reachcurve.service.losses import Changes
from reachcurve.service.merging import Merge
from reachcurve.storage import cascades, datasets, sources
from reachcurve.storage.cascades import Current, Stored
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
        self.changes = Changes(dataset.time_unit)
        self._sources: Counter[str] = Counter()
        self._cascades_with = Counter(dataset.cascades_with)
        self._removed = 0
        self._last_serial = 0
        self._hashes: set[int] | None = None if dataset.cascades else set()  # of all current ids, while known
        self.added = self.replaced = self.duplicates = 0

    def store(self, batches: Iterable[Records], on_conflict: OnConflict, reading: Reading) -> None:
        self._last_serial = cascades.last_serial(self._connection, self._dataset.id)
        ahead = _Ahead((self._are_all_new(records.ids), records.with_ids(self._new_ids)) for records in batches)
        for all_new, given in ahead:
            if all_new:
                self._add(given, ahead.fetch)
            elif on_conflict == "merge":
                for records in _each_id_once(given):
                    self._merge(records, reading)
            else:
                self._replace(*self._fresh(given, on_conflict == "replace", reading.findings), ahead.fetch)

    def _add(self, records: Records, meanwhile: Callable[[], object]) -> None:
        if records:
            cascades.add(self._connection, self._dataset.id, self._number, self._last_serial, records, meanwhile)
            self._count(records)
            self._last_serial += len(records)

    def _replace(self, records: Records, outdated: dict[str, Current], meanwhile: Callable[[], object]) -> None:
        """Stores `records`, of which some take the places of `outdated` cascades."""
        first, place = self._last_serial + 1, {id: at for at, id in enumerate(records.ids)}
        self.remove(list(outdated.values()))
        self._add(records, meanwhile)
        for old in cascades.by_serials(self._connection, self._dataset.id, [one.serial for one in outdated.values()]):
            new = records.take(places := [place[id] for id in old.ids])
            self.changes.add(old, new, [outdated[id].added_in < self._number for id in old.ids])
            cascades.keep_tails(self._connection, self._dataset.id, old, new, [first + at for at in places])

    def _merge(self, given: Records, reading: Reading) -> None:
        """No two of them have one id."""
        connection, dataset_id, ids = self._connection, self._dataset.id, cast(Sequence[str], given.ids)
        stored, place = cascades.current(connection, dataset_id, ids), {id: at for at, id in enumerate(ids)}
        by_period = given.batch.has("period_amounts")
        differing = [
            old.serial for id, old in stored.items() if old.digest != given.digests[place[id]] or by_period[place[id]]
        ]
        self.duplicates += len(stored) - len(differing)
        for old in cascades.by_serials(connection, dataset_id, differing):
            new = given.take([place[id] for id in old.ids])
            triples = zip(new.places, old.fields(), new.fields(), strict=True)
            merged = Reading(dataset_unit=reading.unit).records_of(
                [(one[0], Merge(reading, *one).result()) for one in triples]
            )
            changed, completed = _what_changed(old, merged)
            cascades.add_period_amounts(
                connection, dataset_id, [old.serials[at] for at in completed], merged.take(completed)
            )
            self._cascades_with["period_amounts"] += len(completed)
            outdated = {old.ids[at]: stored[old.ids[at]] for at in changed}
            self.duplicates += len(old) - len(changed)
            self.replaced += sum(cascade.added_in < self._number for cascade in outdated.values())
            self._replace(merged.take(changed), outdated, lambda: None)
        self._add(given.take([at for at, id in enumerate(ids) if id not in stored]), lambda: None)

    def _are_all_new(self, ids: Sequence[str | None]) -> bool:
        """Whether that is known without a look-up. Letting the index refuse an id would put it in PostgreSQL's log."""
        given = list(filter(None, ids))
        if self._hashes is None or len(self._hashes) > _MOST_REMEMBERED:
            return not given
        before = len(self._hashes)
        self._hashes.update(map(hash, given))
        return len(self._hashes) == before + len(given)

    def _fresh(self, records: Records, replace: bool, findings: Findings) -> tuple[Records, dict[str, Current]]:
        """Those that are to be stored, and the cascades that they replace."""
        # Earlier batches are visible to this transaction, so memory need not hold the upload's ids.
        ids, digests = cast(Sequence[str], records.ids), records.digests
        stored = cascades.current(self._connection, self._dataset.id, set(ids))
        fresh: dict[str, int] = {}
        outdated: dict[str, Current] = {}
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
                outdated |= {id: old} if old else {}
            fresh[id] = at
        return records if len(fresh) == len(records) else records.take(list(fresh.values())), outdated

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
        elif self._cascades_with != Counter(self._dataset.cascades_with):
            datasets.change(self._connection, self._dataset, cascades_with=self._cascades_with)
        return Totals(cascades=n_cascades, events=totals.responses, named_events=totals.named)


def totals_of(dataset: Dataset) -> Totals:
    return Totals(cascades=dataset.cascades, events=dataset.responses, named_events=dataset.named_events)


def _each_id_once(records: Records) -> list[Records]:
    """First each id's first cascade, then the second ones, and so on."""
    seen: Counter[str | None] = Counter()
    rounds: defaultdict[int, list[int]] = defaultdict(list)
    for at, id in enumerate(records.ids):
        rounds[seen[id]].append(at)
        seen[id] += 1
    return [records] if len(rounds) == 1 else [records.take(places) for places in rounds.values()]


def _what_changed(old: Stored, merged: Records) -> tuple[list[int], list[int]]:
    """The places of those that differ, and of those that only gained the spend of each period."""
    changed, completed = [], []
    spend = zip(old.batch["period_amounts"], merged.batch["period_amounts"], strict=True)
    for at, (before, after) in enumerate(spend):
        if old.stored_digests[at] != merged.digests[at] or before not in (None, after):
            changed.append(at)
        elif before != after:
            completed.append(at)
    return changed, completed


def _clash(place: str, id: str, repeated: bool) -> Conflict:
    where = "came earlier in this upload" if repeated else "is already stored"
    cause = f"{place}: id {quote(id)} {where} with other content"
    advice = "Give it another id, or pass {} to join the two or {} to keep the later one"
    return Conflict(*advise(cause, advice, "on_conflict=merge", "on_conflict=replace"))
