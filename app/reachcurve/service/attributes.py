"""Storing the attributes of sources. Each change is a revision of the data set, as with cascades."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from pydantic_core import to_json
from sqlalchemy import Connection

from reachcurve.errors import InvalidInput, NotFound
from reachcurve.formats.reading import Findings, Reading
from reachcurve.formats.spool import spooled
from reachcurve.limits import MAX_ATTRIBUTES, MAX_DESCRIBED_SOURCES
from reachcurve.notices import Notice, quote, quote_some, some_sources
from reachcurve.schemas.sources import SourceIn, SourcesResult
from reachcurve.service.lookup import existing_dataset
from reachcurve.storage import attributes, datasets, sources
from reachcurve.storage.attributes import Values
from reachcurve.storage.database import Database
from reachcurve.storage.datasets import Dataset

_BATCH = 1000
_NUMBER = re.compile(r"\s*-?(0|[1-9][\d,]*)(\.\d+)?\s*")  # but not a code such as 007
_MOST_CATEGORIES = 1000  # of one attribute, among which near misses are looked for


def store(
    database: Database,
    name: str,
    given: Iterable[SourceIn],
    *,
    replace: bool = False,
    dry_run: bool = False,
    findings: Findings | None = None,
) -> SourcesResult:
    """Store all of the sources, or none. `findings` are the warnings of the reader behind `given`.

    A source keeps the attributes that it is not given, unless `replace`.
    """
    findings = findings or Findings()
    with spooled(_batches(_noting_slips(given, findings))) as batches, database.write() as connection:
        dataset, _ = datasets.lock_or_create(connection, name, Reading().unit)
        change = Change(connection, dataset)
        for batch in batches:
            change.store(batch, replace)
        names = change.finish()
        if (total := attributes.count(connection, dataset.id)) > MAX_DESCRIBED_SOURCES:
            raise _too_many_sources()
        warnings = [*findings.notices(), *change.mixed(), *_similar_names(names), *_near_misses(connection, dataset)]
        warnings += change.unmatched()
        if dry_run:
            connection.rollback()
    return SourcesResult(
        dataset=name,
        accepted=change.accepted,
        replaced=change.replaced,
        duplicates=change.duplicates,
        total=total,
        attributes=names,
        dry_run=dry_run,
        warnings=warnings,
    )


def delete(database: Database, name: str, id: str) -> None:
    with database.write() as connection:
        change = Change(connection, existing_dataset(connection, name, lock=True))
        if not change.remove([id]):
            raise NotFound(f"data set {quote(name)} has no attributes of {quote(id)}; GET /sources lists them")
        change.finish()


class Change:
    """One change to a data set's attributes, made under its row lock."""

    def __init__(self, connection: Connection, dataset: Dataset) -> None:
        self._connection, self._dataset, self._revision = connection, dataset, dataset.revision + 1
        self._kinds = defaultdict(Counter[str], {name: Counter(n) for name, n in dataset.attribute_kinds.items()})
        self._changed = False
        self.accepted = self.replaced = self.duplicates = 0
        self._first_ids: list[str] = []
        self._any_ran = False

    def store(self, batch: list[tuple[str, Values]], replace: bool) -> None:
        stored = attributes.current(self._connection, self._dataset.id, [id for id, _ in batch])
        if not self._any_ran:
            self._first_ids = self._first_ids or [id for id, _ in batch]
            self._any_ran = any(sources.counts(self._connection, self._dataset.id, [id for id, _ in batch]).values())
        fresh: dict[str, Values] = {}
        for id, given in batch:
            earlier = fresh.get(id, stored.get(id))
            merged = given if replace or earlier is None else earlier | given
            values: Values = {name: value for name, value in sorted(merged.items()) if value not in (None, "")}
            if to_json(values) == to_json(earlier):  # as JSON, since True == 1.0
                self.duplicates += 1
            else:
                fresh[id] = values
        outdated = {id: stored[id] for id in fresh if id in stored}
        self._retire(outdated)
        attributes.add(self._connection, self._dataset.id, self._revision, fresh)
        sources.make_known(self._connection, self._dataset.id, fresh.keys() - outdated.keys())
        self._count(fresh, 1)
        self.accepted += len(fresh)
        self.replaced += len(outdated)

    def remove(self, ids: list[str]) -> int:
        """Returns how many of them had attributes."""
        self._retire(stored := attributes.current(self._connection, self._dataset.id, ids))
        sources.drop_unused(self._connection, self._dataset.id)
        return len(stored)

    def finish(self) -> list[str]:
        """Write the revision, and return the names of the data set's attributes."""
        in_use = {name: dict(+kinds) for name, kinds in sorted(self._kinds.items()) if kinds.total()}
        if len(in_use) > MAX_ATTRIBUTES:
            raise _too_many_names(in_use.keys() - self._dataset.attribute_kinds.keys())
        if self._changed:
            datasets.change(self._connection, self._dataset, revision=self._revision, attribute_kinds=in_use)
        return list(in_use)

    def mixed(self) -> Iterator[Notice]:
        if names := [name for name, kinds in self._kinds.items() if kinds["number"] and kinds["text"]]:
            yield Notice(
                "mixed_attribute",
                f"{quote_some(names)} is a number for some sources and a text for others. Give numbers without quotes "
                "or units, such as 1200 for '1.2k', and null for a value that is not known.",
            )

    def unmatched(self) -> Iterator[Notice]:
        """A model learns what attributes mean from the sources that ran."""
        if self._dataset.cascades and not self._any_ran:
            ids = self._first_ids
            yield Notice(
                "unmatched_sources",
                f"No cascade has any of these sources, such as {quote_some(ids[:3])}. Unless they are all new, check "
                "that their ids are spelled as in the cascades.",
                some_sources(ids) | {"count": self.accepted + self.duplicates},
            )

    def _retire(self, outdated: Mapping[str, Values]) -> None:
        attributes.retire(self._connection, self._dataset.id, self._revision, outdated)
        self._count(outdated, -1)

    def _count(self, described: Mapping[str, Values], sign: int) -> None:
        self._changed |= bool(described)
        for values in described.values():
            for name, value in values.items():
                self._kinds[name]["text" if isinstance(value, str) else "number"] += sign


def _noting_slips(given: Iterable[SourceIn], findings: Findings) -> Iterator[SourceIn]:
    spellings: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for source in given:
        for name, value in source.attributes.items():
            if not isinstance(value, str) or not value:
                continue
            if _NUMBER.fullmatch(value):
                message = (
                    f"{quote(name)} is the text {quote(value)}, and so a category. Give a quantity without quotes."
                )
                findings.add("number_as_text", f"source {quote(source.id)}", message)
            seen = spellings[name]
            if len(seen) < _MOST_CATEGORIES and (first := seen.setdefault(value.strip().casefold(), value)) != value:
                message = f"{quote(name)} is {quote(value)}, and {quote(first)} elsewhere. Spell a category one way."
                findings.add("similar_values", f"source {quote(source.id)}", message)
        yield source


def _batches(given: Iterable[SourceIn]) -> Iterator[list[tuple[str, Values]]]:
    rows = _checked(given)
    while batch := list(itertools.islice(rows, _BATCH)):
        yield batch


def _checked(given: Iterable[SourceIn]) -> Iterator[tuple[str, Values]]:
    """Refuses an upload as soon as it passes a limit by itself."""
    contents: dict[str, int] = {}
    names: set[str] = set()
    for source in given:
        content = hash(to_json(sorted(source.attributes.items())))
        if contents.setdefault(source.id, content) != content:
            raise InvalidInput(f"source {quote(source.id)} comes twice, with other attributes; give each source once")
        if len(contents) > MAX_DESCRIBED_SOURCES:
            raise _too_many_sources()
        names.update(name for name, value in source.attributes.items() if value not in (None, ""))
        if len(names) > MAX_ATTRIBUTES:
            raise _too_many_names(source.attributes)
        yield source.id, source.attributes
    if not contents:
        raise InvalidInput('the body holds no source; one looks like {"id": "a", "attributes": {"followers": 1200}}')


def _similar_names(names: Iterable[str]) -> Iterator[Notice]:
    seen: dict[str, str] = {}
    for name in names:
        if (first := seen.setdefault(name.strip().casefold(), name)) != name:
            yield Notice(
                "similar_attributes",
                f"{quote(first)} and {quote(name)} count as two attributes, because names are compared exactly. If "
                "they are one, store the sources again with one spelling, and null for the other.",
            )


def _near_misses(connection: Connection, dataset: Dataset) -> Iterator[Notice]:
    if pair := sources.twin_by_case(connection, dataset.id):
        yield Notice(
            "similar_ids",
            f"{quote(pair[0])} has attributes and no cascade, while {quote(pair[1])} has cascades. Ids are compared "
            "exactly, so they count as two sources. If they are one, store the attributes under the cascades' id.",
        )


def _too_many_sources() -> InvalidInput:
    return InvalidInput(f"a data set can hold attributes of at most {MAX_DESCRIBED_SOURCES:,} sources; send fewer")


def _too_many_names(latest: Iterable[str]) -> InvalidInput:
    return InvalidInput(
        f"a data set can have at most {MAX_ATTRIBUTES} attributes, and {quote_some(sorted(latest))} would pass that. "
        "Leave some out, and give a category as one attribute with a text, not as one attribute for each value",
        field="attributes",
    )
