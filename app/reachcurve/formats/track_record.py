"""The columns of a backtest and of a version's accuracy."""

from collections.abc import Iterator
from typing import Any, Literal, get_args

from reachcurve import figures
from reachcurve.formats.sheet import Column, Part, Row, Rows, Sheet, ids, prefixed, untitled
from reachcurve.formats.spreadsheet import write_csv
from reachcurve.model.terms import RivalName
from reachcurve.schemas.training import AccuracyOut, BacktestOut
from reachcurve.track_record.results import Score, Scored

RecordTable = Literal["scores", "forecasts", "misses", "picks"]
Record = BacktestOut | AccuracyOut

_LEVELS = (50, 80, 90)  # of the ranges that are scored
_FIGURES = "deviance absolute_error predicted_over_observed"
_SHARES = ("held", "below", "above")
_PICKS = "cascades promised delivered luck corrected_promise later_reach top_means_reach"
_OF_CUTS = ("cut", "until", "trained_on", "horizon", "skipped")
_SCORED = [
    Column("cut"),
    ids("cascade", "cascade"),
    ids("sources", "sources", most=3),
    *untitled("source_count start t"),
    Column("expected", "expected"),
    *untitled("outcome_lower outcome_upper"),
    Column("observed", "observed", figures.outcome),
    Column("deviance"),
]
COLUMNS: dict[RecordTable, list[Column]] = {
    "scores": [
        Column("cut", "cut", lambda date: date[:10], is_text=True),
        Column("until"),
        Column("trained_on", "trained on", figures.number),
        Column("horizon"),
        Column("skipped", "", str, is_text=True, place=1),
        Column("cascades", "scored", figures.number),
        *(Column(name, name) for name in ("predicted", "observed", "deviance")),
        *untitled("absolute_error predicted_over_observed relative_deviance standing"),
        *(Column(f"{rival}_{name}") for rival in get_args(RivalName) for name in _FIGURES.split()),
        *(Column(f"{name}_{level}") for level in _LEVELS for name in _SHARES),
        *(Column(f"picks_{name}") for name in _PICKS.split()),
    ],
    "forecasts": _SCORED,
    "misses": _SCORED,
    "picks": untitled("cut source rank cascades promised delivered"),
}


def record_csv(record: Record, table: RecordTable) -> Iterator[bytes]:
    return write_csv(*record_table(record, table))


def record_table(record: Record, table: RecordTable) -> Rows:
    columns, origin = COLUMNS[table], dict[str, Any](measure=record.measure, time_unit=record.time_unit)
    if isinstance(record, AccuracyOut):
        columns = [column for column in columns if column.name not in _OF_CUTS]
        origin["model_version"] = record.model_version
    return Sheet(columns, [Part(record_rows(record, table), {}, record.warnings)], origin).flat()


def record_rows(record: Record, table: RecordTable) -> list[Row]:
    """Of scores and picks, those over all cuts come first."""
    scores: list[tuple[dict[str, Any], Score | None]] = [({"cut": "all"}, record.score)]
    if isinstance(record, BacktestOut):
        scores += [(vars(cut) | {"cut": cut.date}, cut.score) for cut in record.cuts]
    match table:
        case "scores":
            return [place | (_score(score) if score else {}) for place, score in scores]
        case "forecasts":
            return [_scored(each) for each in record.forecasts]
        case "misses":
            return [_scored(each) for each in record.score.misses] if record.score else []
        case "picks":
            best = ((place, pick) for place, score in scores if score and score.picks for pick in score.picks.best)
            return [place | vars(pick) | {"source": [pick.source]} for place, pick in best]


def _score(score: Score) -> dict[str, Any]:
    row = vars(score) | (prefixed("picks", score.picks, _PICKS) if score.picks else {})
    for rival in score.rivals:
        row |= prefixed(rival.name, rival, _FIGURES)
    return row | {f"{name}_{100 * each.level:.0f}": getattr(each, name) for each in score.ranges for name in _SHARES}


def _scored(each: Scored) -> Row:
    return vars(each) | {"cascade": [each.cascade]}
