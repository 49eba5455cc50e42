"""Erasing cascades and responders from every revision and version, and pruning what no version needs."""

import logging
import secrets
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection

from reachcurve import logs
from reachcurve.errors import InvalidInput
from reachcurve.formats.reading import Reading
from reachcurve.limits import MAX_EVENTS
from reachcurve.notices import Notice, quote_some
from reachcurve.schemas.erasure import Erasure, ErasureResult, Pruning, PruningResult
from reachcurve.service.attributes import Change
from reachcurve.service.lookup import existing_dataset
from reachcurve.service.redaction import (
    CASCADE_FIELDS,
    LABEL_FIELDS,
    Aliases,
    ids_in,
    mentions,
    redacted,
    redacted_weights,
)
from reachcurve.service.revision import Revision
from reachcurve.storage import cascades, datasets, history, layouts, models, uploads
from reachcurve.storage.database import Database, now
from reachcurve.storage.datasets import Dataset

logger = logging.getLogger(__name__)

_SHORTEST_WITHIN = 5  # characters of an id that is looked for inside other texts; a shorter one is there by chance


def erase(database: Database, name: str, asked: Erasure, *, dry_run: bool = False) -> ErasureResult:
    if not asked.cascades and not asked.responders:
        raise InvalidInput("nothing is named to erase; give the ids of cascades, of responders, or of both")
    with database.write() as connection:
        eraser = _Eraser(connection, existing_dataset(connection, name, exclusive=True), asked)
        result = eraser.run(dry_run)
        if dry_run:
            connection.rollback()
            return result
    counts = {"cascades": result.erased_cascades, "responders": result.erased_responders}
    logger.info("erased", extra=logs.fields(dataset=name, **counts))
    result.warnings += _compact(database)  # also if nothing was found, as this may be the retry of a failed one
    return result


def prune(database: Database, name: str, asked: Pruning, *, dry_run: bool = False) -> PruningResult:
    with database.write() as connection:
        dataset = existing_dataset(connection, name, exclusive=True)
        keep, promoted = asked.keep_versions, dataset.promoted_version
        result = PruningResult(
            dataset=name,
            dry_run=dry_run,
            deleted_versions=[] if keep is None else models.keep_newest(connection, dataset.id, keep, promoted),
            deleted_cascades=history.prune_cascades(connection, dataset.id),
            deleted_attributes=history.prune_attributes(connection, dataset.id),
            warnings=[],
        )
        datasets.change(connection, dataset, pruned_before=dataset.revision)
        if dry_run:
            connection.rollback()
            return result
    result.warnings += _compact(database)
    return result


def delete_dataset(database: Database, name: str) -> None:
    """Nobody could be erased from it afterwards, so its bytes go now."""
    with database.write() as connection:
        datasets.remove(connection, existing_dataset(connection, name, lock=True))
    if not database.compact():
        logger.warning("the database's files could not be written anew, and may hold the bytes of a deleted data set")


def _compact(database: Database) -> Iterator[Notice]:
    if not database.compact():
        yield Notice(
            "not_compacted",
            "The rows are gone, but the database's files could not be written anew, and may hold their bytes. That "
            "needs free disk space of twice their size, and no backup under way. Send this request again.",
        )


def _people_in(row: dict[str, Any]) -> list[str | None]:
    return [*row["sources"], *(row["reached"] or ())]


def _labels_in(row: dict[str, Any]) -> list[Any]:
    context = row["context"] or {}
    return [row["region"], *context, *context.values()]


class _Eraser:
    def __init__(self, connection: Connection, dataset: Dataset, asked: Erasure) -> None:
        self._connection, self._dataset = connection, dataset
        self._cascades, self._people = set(asked.cascades), set(asked.responders)
        self._aliases, self._revision = Aliases(), Revision(connection, dataset)
        self._cascade_aliases = Aliases()
        self._labels = Aliases()  # of the regions, and the context's names and texts, that name an erased id
        self._found_cascades: set[str] = set()
        self._found_people: set[str] = set()
        self._found_sources: set[str] = set()
        self._sources_of_erased: set[str] = set()
        self._changed: set[str] = set()
        self._first_revision = dataset.revision + 1  # the earliest that is no longer as it was

    def run(self, dry_run: bool) -> ErasureResult:
        connection, dataset = self._connection, self._dataset
        self._find_labels()
        self._erase_attributes()
        named_there_alone = self._erase_cascades()
        if named_there_alone:  # one who has attributes is still a source
            named_there_alone.difference_update(history.described_sources(connection, dataset.id))
        if self._people or named_there_alone or self._labels:
            self._rewrite_rows(named_there_alone)
        self._revision.finish()
        versions = [
            version.version
            for version in reversed(models.page(connection, dataset.id, None, dataset.last_version))
            if self._redact_version(version, named_there_alone, dry_run)
        ]
        self._redact_jobs(self._people | (named_there_alone & self._sources_of_erased))  # jobs name only sources
        restarted = []
        found = self._found_cascades or self._found_people
        self._forget_uploads(of_all=bool(found or dataset.pruned_before))  # their records outlast pruned rows
        if found:
            datasets.change(connection, dataset, revision=dataset.revision + 1)
            restarted = history.restart_jobs(connection, dataset.id)
        return ErasureResult(
            dataset=dataset.name,
            dry_run=dry_run,
            erased_cascades=len(self._found_cascades),
            erased_responders=len(self._found_people),
            changed_cascades=len(self._changed),
            changed_versions=versions,
            restarted_jobs=restarted,
            not_found=sorted((self._cascades - self._found_cascades) | (self._people - self._found_people)),
            warnings=list(self._warnings()),
        )

    def _forget_uploads(self, of_all: bool) -> None:
        """A table with a column for each source names them in its header. Such a table is asked about anew."""
        connection, dataset_id, ids = (
            self._connection,
            self._dataset.id,
            {*self._people, *self._cascades, *self._labels},
        )
        uploads.forget_contents(connection, dataset_id, lambda held: mentions(held, ids), of_all)
        known = layouts.find(connection, dataset_id)
        kept = [one for one in known if not mentions([one.header, *one.layout.model_dump().values()], ids)]
        if len(kept) < len(known):
            layouts.keep_only(connection, dataset_id, kept)

    def _find_labels(self) -> None:
        contexts, regions = cascades.contexts_and_regions(self._connection, self._dataset.id, ever=True)
        names, texts = set(filter(None, regions)), set[str]()
        for context in contexts:
            names.update(context)
            texts.update(value for value in context.values() if isinstance(value, str))
        longer = [id for id in self._people if len(id) >= _SHORTEST_WITHIN]
        for label in names | texts:
            people = {label} & self._people | {id for id in longer if id in label and mentions(label, [id])}
            if people or (label in texts and label in self._cascades):
                self._found_people |= people
                self._labels[label] = self._aliases[label] if label in people else Aliases()[label]

    def _erase_attributes(self) -> None:
        change = Change(self._connection, self._dataset)
        change.remove(list(self._people))
        change.finish()
        for id, revision in history.erase_attributes(self._connection, self._dataset.id, self._people):
            self._found_people.add(id)
            self._found_sources.add(id)
            self._first_revision = min(self._first_revision, revision)

    def _erase_cascades(self) -> set[str]:
        """Returns their responders."""
        if not self._cascades:
            return set()
        named: set[str] = set()
        for _, row in cascades.ever_stored(self._connection, self._dataset.id, self._cascades):
            named.update(filter(None, row["reached"] or ()))
            self._sources_of_erased.update(row["sources"])
            self._found_people |= self._people.intersection(_people_in(row))
        self._revision.remove(list(cascades.current(self._connection, self._dataset.id, self._cascades).values()))
        for id, revision in history.erase_cascades(self._connection, self._dataset.id, self._cascades):
            self._found_cascades.add(id)
            self._first_revision = min(self._first_revision, revision)
        return named

    def _rewrite_rows(self, unnamed: set[str]) -> None:
        """Takes those who are still named out of `unnamed`."""
        connection, dataset_id = self._connection, self._dataset.id
        sharing: list[cascades.State] = []
        changed_from: dict[int, int] = {}  # by serial, the first event that changes, if any does
        for state, row in cascades.ever_stored(connection, dataset_id):
            unnamed.difference_update(_people_in(row))
            sharing += [state] if state.shared else []
            if not (self._people.isdisjoint(_people_in(row)) and self._labels.keys().isdisjoint(_labels_in(row))):
                places = (at for at, id in enumerate(row["reached"] or (), state.shared or 0) if id in self._people)
                changed_from[state.serial] = next(places, MAX_EVENTS)
                self._rewrite(state, row)
        for state in reversed(sharing):
            if (first := changed_from.get(state.successor, MAX_EVENTS)) < (state.shared or 0):
                changed_from[state.serial] = first
                self._first_revision = min(self._first_revision, state.added_in)
        # A hash of the erased content would confirm a guess at it.
        cascades.scramble_digests(connection, dataset_id, (one.serial for one in sharing if one.serial in changed_from))

    def _rewrite(self, state: cascades.State, row: dict[str, Any]) -> None:
        self._found_sources |= self._people.intersection(row["sources"])
        self._found_people |= self._people.intersection(_people_in(row))
        self._changed.add(row["id"])
        self._first_revision = min(self._first_revision, state.added_in)
        fields = self._without_people(row)
        if state.shared:
            return cascades.rename_in_tail(self._connection, self._dataset.id, state.serial, fields)
        record = Reading(dataset_unit=self._dataset.time_unit).records_of([("", fields)])
        current = cascades.current(self._connection, self._dataset.id, [row["id"]]).get(row["id"])
        if current is not None and current.serial == state.serial:
            self._revision.recount(current, record)
        return cascades.rewrite(self._connection, self._dataset.id, state.serial, record)

    def _without_people(self, row: dict[str, Any]) -> dict[str, Any]:
        """A response loses its name. A source cannot, so it gets an alias."""
        renamed = {id: self._aliases[id] if id in self._people else id for id in row["sources"]}
        fields = row | {"sources": list(renamed.values()), "time_unit": None}
        fields["reached"] = row["reached"] and [None if id in self._people else id for id in row["reached"]]
        for name in ("amounts", "delays", "period_amounts"):
            fields[name] = row[name] and {renamed[id]: own for id, own in row[name].items()}
        labels, context, region = self._labels, row["context"] or {}, row["region"]
        fields["context"] = {
            labels.get(name, name): labels.get(value, value) for name, value in context.items()
        } or None
        if region in labels:
            fields["region"] = labels[region]
            if mentions(row["id"], [region]):  # a table's periods are named after their region
                fields["id"] = labels.setdefault(row["id"], row["id"].replace(region, labels[region]))
        return fields

    def _redact_version(self, version: models.Version, unnamed_now: set[str], dry_run: bool) -> bool:
        """Whether it named any of them."""
        connection = self._connection
        if version.revision >= self._first_revision:  # a hash of the erased content would confirm a guess at it
            models.change(connection, version, fingerprint=secrets.token_hex(32))
        npz = models.weights(connection, version.id) or b""
        known = ids_in(npz)
        self._found_people |= known & self._people
        # A cascade's id may be a source's too, so it counts only where it cannot be meant as one.
        ids = self._people | (known & unnamed_now) | (self._cascades - known)
        report = self._without_cascades(redacted(version.report, ids, self._aliases))
        if (settings := self._without_labels(redacted(version.settings, ids, self._aliases))) != version.settings:
            models.change(connection, version, settings=settings)  # retraining reads them
        if known.isdisjoint(ids) and report == version.report and not self._labels:
            return False
        if not dry_run:
            # Each question keeps PostgreSQL from ending a transaction that seems to stand still.
            npz = redacted_weights(
                npz, ids, self._aliases, lambda: now(connection), self._without_cascades, self._labels
            )
            models.replace(connection, version, report, npz)
        return True

    def _redact_jobs(self, people: set[str]) -> None:
        """A backtest's result may be the last place to name what was deleted and pruned."""
        history.redact_jobs(
            self._connection,
            self._dataset.id,
            lambda held: self._without_cascades(redacted(held, people, self._aliases)),
        )
        self._found_cascades.update(self._cascade_aliases)
        self._found_people |= self._people.intersection(self._aliases)

    def _without_cascades(self, held: Any) -> Any:
        """Backtests name the cascades that they scored, and reports those that the fit distrusted."""
        return self._without_labels(redacted(held, self._cascades, self._cascade_aliases, among=CASCADE_FIELDS))

    def _without_labels(self, held: Any) -> Any:
        return redacted(held, self._labels, self._labels, among=LABEL_FIELDS) if self._labels else held

    def _warnings(self) -> Iterator[Notice]:
        if self._found_sources:
            yield Notice(
                "erased_source",
                f"{quote_some(sorted(self._found_sources))} is also the id of a source. Erasing removes its "
                "attributes, and gives it a random id that begins with 'erased-' in cascades and versions.",
            )
        if self._labels:
            yield Notice(
                "erased_label",
                "A region, or a name or text of the context, named an erased id. In cascades and versions it is now a "
                "random one that begins with 'erased-'.",
            )
