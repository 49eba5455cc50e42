"""/backtest and /models/{version}/accuracy"""

from typing import Annotated, Any

from fastapi import Body, Query, Request, Response

from reachcurve.api import examples, guards
from reachcurve.api.bodies import JSON
from reachcurve.api.context import AnswerFormat, Dataset, Use, VersionPath, as_csv, takes
from reachcurve.api.training import JobDataset, JobId, accepted
from reachcurve.errors import InvalidInput
from reachcurve.formats.track_record import Record, RecordTable, record_csv
from reachcurve.notices import advise
from reachcurve.schemas.fields import DEFAULT_DATASET
from reachcurve.schemas.flat import request_of
from reachcurve.schemas.track_record import AccuracyOut, BacktestOut, BacktestRequest
from reachcurve.schemas.training import JobOut, Scoring
from reachcurve.service import accuracy, backtests, jobs

router = guards.router("Track record")

Table = Annotated[RecordTable | None, Query(description="Which table the CSV holds. Default: `scores`.")]


@router.post("/backtest", status_code=202)
def backtest(
    request: Request,
    response: Response,
    use: Use,
    dataset: Dataset = DEFAULT_DATASET,
    settings: Annotated[BacktestRequest | None, Body(openapi_examples=examples.example({"cuts": 2}))] = None,
) -> JobOut:
    """Start a job that replays history: it trains up to a date, forecasts what came next, and moves on.

    It makes no version. Follow it at the address in the `Location` header, and then read GET /backtest/{id}.
    """
    job = jobs.submit_backtest(use.database, use.settings, dataset, settings or BacktestRequest())
    return accepted(request, response, use, job)


@router.get("/backtest", response_model=BacktestOut)
@guards.heavy
def latest_backtest(
    use: Use, dataset: Dataset = DEFAULT_DATASET, format: AnswerFormat = "json", table: Table = None
) -> Response:
    """The result of the data set's newest backtest that has succeeded."""
    _check_table(format, table)
    return _written(backtests.latest(use.database, dataset), format, table, "backtest")


@router.get("/backtest/{id}", response_model=BacktestOut)
@guards.heavy
def get_backtest(
    use: Use, id: JobId, dataset: JobDataset = None, format: AnswerFormat = "json", table: Table = None
) -> Response:
    """The result of one backtest. It is a 409 until its job has succeeded."""
    _check_table(format, table)
    return _written(backtests.get(use.database, id, dataset), format, table, "backtest")


@router.get("/models/{version}/accuracy", response_model=AccuracyOut)
@guards.heavy
@takes(Scoring)
def model_accuracy(
    use: Use,
    version: VersionPath,
    dataset: Dataset = DEFAULT_DATASET,
    format: AnswerFormat = "json",
    table: Table = None,
    **given: Any,
) -> Response:
    """The version's forecasts against the cascades that have come under a new id since it was trained."""
    _check_table(format, table)
    scoring = request_of(Scoring, given)
    found = accuracy.of_version(use.database, dataset, use.registry.load(dataset, version), scoring)
    return _written(found, format, table, "accuracy")


def _check_table(format: str, table: RecordTable | None) -> None:
    if table is not None and format != "csv":
        raise InvalidInput(*advise("JSON holds every table", "to pick one, add {}", "format=csv"), field="table")


def _written(record: Record, format: str, table: RecordTable | None, name: str) -> Response:
    if format == "json":
        return Response(record.model_dump_json(), media_type=JSON)
    return as_csv(record_csv(record, table or "scores"), f"{name}-{table or 'scores'}")
