"""What the sources brought in the cascades that a version learned from."""

from collections.abc import Iterable

from reachcurve.batch import CascadeBatch
from reachcurve.errors import TooLarge
from reachcurve.planning.contributions.account import contributions
from reachcurve.planning.limits import MAX_CONTRIBUTION_CASCADES
from reachcurve.schemas.contributions import ContributionsAnswer, ContributionsRequest
from reachcurve.service.lookup import existing_dataset, existing_version
from reachcurve.service.queries import origin
from reachcurve.service.registry import Served
from reachcurve.service.training import pages
from reachcurve.storage.database import Database


def of_version(database: Database, name: str, served: Served, request: ContributionsRequest) -> ContributionsAnswer:
    if (count := served.model.report.data.cascades) > MAX_CONTRIBUTION_CASCADES:
        cause = f"the version learned from {count:,} cascades, and a server reads at most {MAX_CONTRIBUTION_CASCADES:,}"
        raise TooLarge(f"{cause}; export them and the weights, and call `contributions` in the library")
    with database.read() as connection:
        dataset = existing_dataset(connection, name)
        revision = existing_version(connection, dataset, served.model_version).revision
    answer = of_cascades(served, (page.batch for page in pages(database, dataset.id, revision)), request)
    with database.read() as connection:
        existing_version(connection, dataset, served.model_version)  # or its cascades may have been pruned meanwhile
    return answer


def of_cascades(served: Served, batches: Iterable[CascadeBatch], request: ContributionsRequest) -> ContributionsAnswer:
    found = contributions(served.model, batches, **request.model_dump(), time_unit=served.time_unit)
    return ContributionsAnswer(**origin(served) | vars(found))
