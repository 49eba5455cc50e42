"""A version against the cascades stored since it was trained."""

from collections.abc import Iterator

from reachcurve.cascade import Cascade
from reachcurve.notices import Notice
from reachcurve.schemas.training import AccuracyOut, Scoring
from reachcurve.service.backtests import read_date
from reachcurve.service.lookup import check_revision_is_kept, existing_dataset, existing_version
from reachcurve.service.registry import Served
from reachcurve.service.training import pages
from reachcurve.storage import cascades
from reachcurve.storage.database import Database
from reachcurve.track_record.accuracy import accuracy
from reachcurve.track_record.dates import Named
from reachcurve.track_record.limits import MAX_RIVAL_CASCADES, MAX_SCORED


def of_version(database: Database, name: str, served: Served, scoring: Scoring) -> AccuracyOut:
    """Only cascades under a new id count: one that was appended to or replaced has shown the version how it began."""
    end, model = read_date(scoring.observed_until, "observed_until"), served.model
    with database.read() as connection:
        dataset = existing_dataset(connection, name)
        version = existing_version(connection, dataset, served.model_version)
        new = cascades.new_between(connection, dataset.id, version.revision, dataset.revision)

    def rows(revision: int, after: int) -> Iterator[tuple[int, str, Cascade]]:
        return (row for page in pages(database, dataset.id, revision, after) for row in page.rows())

    serials, has_rivals = set(new[-MAX_SCORED:]), model.report.data.cascades <= MAX_RIVAL_CASCADES
    later = rows(dataset.revision, min(serials) - 1) if serials else ()
    found = accuracy(
        model,
        (Named(id, cascade) for serial, id, cascade in later if serial in serials),
        trained_on=(cascade for _, _, cascade in rows(version.revision, 0)) if has_rivals else (),
        time_unit=dataset.time_unit,
        horizon=version.settings["horizon"],
        top=scoring.top,
        observed_until=end,
    )
    with database.read() as connection:
        check_revision_is_kept(connection, dataset, dataset.revision)
        existing_version(connection, dataset, version.version)  # or its cascades may have been pruned meanwhile
    warnings = list(found.warnings)
    if len(new) > MAX_SCORED:
        message = f"Of {len(new):,} new cascades, only the {MAX_SCORED:,} that were stored last were scored."
        warnings.append(Notice("latest_scored", message, {"count": len(new), "limit": MAX_SCORED}))
    if found.score and not has_rivals:
        message = (
            f"The version learned from over {MAX_RIVAL_CASCADES:,} cascades, so only a backtest has rivals for it."
        )
        warnings.append(Notice("no_rivals_trained", message, {"limit": MAX_RIVAL_CASCADES}))
    origin = {"dataset": name, "revision": dataset.revision, "warnings": warnings}
    return AccuracyOut.model_validate({**vars(served), **vars(found), **origin})
