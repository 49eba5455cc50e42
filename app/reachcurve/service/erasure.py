"""Erasing cascades and responders from every revision and version, and pruning what no version needs."""

import logging
import secrets
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection

from reachcurve import logs
from reachcurve.errors import InvalidInput
from reachcurve.formats.reading import Reading
from reachcurve.formats.records import Records
from reachcurve.limits import MAX_PAGE, MAX_PAGE_BYTES
from reachcurve.notices import Notice, quote_some
from reachcurve.schemas.erasure import Erasure, ErasureResult, Pruning, PruningResult
from reachcurve.service.attributes import Change
from reachcurve.service.lookup import existing_dataset
from reachcurve.service.redaction import CASCADE_FIELDS, Aliases, ids_in, mentions, redacted, redacted_weights
from reachcurve.service.revision import Revision
from reachcurve.storage import cascades, datasets, history, layouts, models, uploads
from reachcurve.storage.database import Database, now
from reachcurve.storage.datasets import Dataset

logger = logging.getLogger(__name__)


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


class _Eraser:
    def __init__(self, connection: Connection, dataset: Dataset, asked: Erasure) -> None:
        self._connection, self._dataset = connection, dataset
        self._cascades, self._people = set(asked.cascades), set(asked.responders)
        self._aliases, self._revision = Aliases(), Revision(connection, dataset)
        self._cascade_aliases = Aliases()
        self._found_cascades: set[str] = set()
        self._found_people: set[str] = set()
        self._found_sources: set[str] = set()
        self._sources_of_erased: set[str] = set()
        self._changed: set[str] = set()
        self._first_revision = dataset.revision + 1  # the earliest that is no longer as it was

    def run(self, dry_run: bool) -> ErasureResult:
        connection, dataset = self._connection, self._dataset
        self._erase_attributes()
        named_there_alone = self._erase_cascades()
        if named_there_alone:  # one who has attributes is still a source
            named_there_alone.difference_update(history.described_sources(connection, dataset.id))
        if self._people or named_there_alone:
            for serial, row in self._rows():
                named_there_alone.difference_update(_people_in(row))
                if not self._people.isdisjoint(_people_in(row)):
                    self._rewrite(serial, row)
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
        connection, dataset_id, ids = self._connection, self._dataset.id, self._people | self._cascades
        uploads.forget_contents(connection, dataset_id, lambda held: mentions(held, ids), of_all)
        known = layouts.find(connection, dataset_id)
        kept = [one for one in known if not mentions([one.header, *one.layout.model_dump().values()], ids)]
        if len(kept) < len(known):
            layouts.keep_only(connection, dataset_id, kept)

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
        for _, row in self._rows(self._cascades):
            named.update(filter(None, row["reached"] or ()))
            self._sources_of_erased.update(row["sources"])
            self._found_people |= self._people.intersection(_people_in(row))
        self._revision.remove(list(cascades.current(self._connection, self._dataset.id, self._cascades).values()))
        for id, revision in history.erase_cascades(self._connection, self._dataset.id, self._cascades):
            self._found_cascades.add(id)
            self._first_revision = min(self._first_revision, revision)
        return named

    def _rows(self, ids: set[str] | None = None) -> Iterator[tuple[int, dict[str, Any]]]:
        """Of all revisions: each one's serial and fields."""
        after, more = 0, True
        while more:
            wanted = cascades.ever_stored(self._dataset.id, after, ids)
            rows, more = cascades.read_within(self._connection, wanted, MAX_PAGE, MAX_PAGE_BYTES)
            yield from zip(rows.serials, rows.fields(), strict=True)
            after = rows.serials[-1] if rows else after

    def _rewrite(self, serial: int, row: dict[str, Any]) -> None:
        self._found_sources |= self._people.intersection(row["sources"])
        self._found_people |= self._people.intersection(_people_in(row))
        self._changed.add(row["id"])
        record = self._without_people(row)
        current = cascades.current(self._connection, self._dataset.id, [row["id"]]).get(row["id"])
        if current is not None and current.serial == serial:
            self._revision.recount(current, record)
        revision = cascades.rewrite(self._connection, self._dataset.id, serial, record)
        self._first_revision = min(self._first_revision, revision)

    def _without_people(self, row: dict[str, Any]) -> Records:
        """A response loses its name. A source cannot, so it gets an alias."""
        renamed = {id: self._aliases[id] if id in self._people else id for id in row["sources"]}
        fields = row | {"sources": list(renamed.values()), "time_unit": None}
        fields["reached"] = row["reached"] and [None if id in self._people else id for id in row["reached"]]
        for name in ("amounts", "delays", "period_amounts"):
            fields[name] = row[name] and {renamed[id]: own for id, own in row[name].items()}
        return Reading(dataset_unit=self._dataset.time_unit).records_of([("", fields)])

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
        if (settings := redacted(version.settings, ids, self._aliases)) != version.settings:
            models.change(connection, version, settings=settings)  # retraining reads them
        if known.isdisjoint(ids) and report == version.report:
            return False
        if not dry_run:
            # Each question keeps PostgreSQL from ending a transaction that seems to stand still.
            npz = redacted_weights(npz, ids, self._aliases, lambda: now(connection), self._without_cascades)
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
        return redacted(held, self._cascades, self._cascade_aliases, among=CASCADE_FIELDS)

    def _warnings(self) -> Iterator[Notice]:
        if self._found_sources:
            yield Notice(
                "erased_source",
                f"{quote_some(sorted(self._found_sources))} is also the id of a source. Erasing removes its "
                "attributes, and gives it a random id that begins with 'erased-' in cascades and versions.",
            )
