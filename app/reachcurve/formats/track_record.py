"""A backtest or a version's accuracy as CSV. The last column holds the warnings, in the first row."""

from collections.abc import Iterator, Sequence
from typing import Literal, get_args

from reachcurve.formats.answers import Cells, Rows, in_one_cell
from reachcurve.formats.id_cells import write_ids
from reachcurve.formats.spreadsheet import write_csv
from reachcurve.schemas.track_record import AccuracyOut, BacktestOut
from reachcurve.track_record.results import RivalName, Score, Scored
from reachcurve.track_record.trials import RANGES

RecordTable = Literal["scores", "forecasts", "misses", "picks"]
Record = BacktestOut | AccuracyOut
Row = dict[str, str | float | None]

_CUT = ("cut", "until", "trained_on", "horizon", "skipped")
_FIGURES = ("deviance", "absolute_error", "predicted_over_observed")
_SCORE = ("cascades", "predicted", "observed", *_FIGURES, "relative_deviance", "standing")
_SHARES = ("held", "below", "above")
_PICKS = ("cascades", "promised", "delivered", "luck", "corrected_promise")
_PICK = ("rank", "cascades", "promised", "delivered")
_SCORED = ("source_count", "start", "t", "expected", "outcome_lower", "outcome_upper", "observed", "deviance")
_COLUMNS: dict[RecordTable, Sequence[str]] = {
    "scores": (
        *_CUT,
        *_SCORE,
        *(f"{rival}_{name}" for rival in get_args(RivalName) for name in _FIGURES),
        *(f"{name}_{100 * level:.0f}" for level in RANGES for name in _SHARES),
        *(f"picks_{name}" for name in _PICKS),
    ),
    **dict.fromkeys(("forecasts", "misses"), ("cut", "cascade", "sources", *_SCORED)),
    "picks": ("cut", "source", *_PICK),
}


def record_csv(record: Record, table: RecordTable) -> Iterator[bytes]:
    return write_csv(*record_table(record, table))


def record_table(record: Record, table: RecordTable) -> Rows:
    last: Row = {"measure": record.measure, "time_unit": record.time_unit}
    columns = list(_COLUMNS[table])
    if isinstance(record, AccuracyOut):
        columns, last = [name for name in columns if name not in _CUT], last | {"model_version": record.model_version}
    rows: Iterator[Cells] = (
        (*map(row.get, columns), *last.values(), None if index else in_one_cell(record.warnings))
        for index, row in enumerate(_rows(record, table) or [{}])  # the warnings say why there are none
    )
    return (*columns, *last, "warnings"), rows


def _rows(record: Record, table: RecordTable) -> list[Row]:
    cuts = record.cuts if isinstance(record, BacktestOut) else []
    scores: list[tuple[Row, Score | None]] = [({"cut": "all"}, record.score)]
    scores += [({"cut": cut.date} | _fields(cut, _CUT[1:]), cut.score) for cut in cuts]
    match table:
        case "scores":
            return [place | (_score(score) if score else {}) for place, score in scores]
        case "forecasts":
            return [_scored(each) for each in record.forecasts]
        case "misses":
            return [_scored(each) for each in record.score.misses] if record.score else []
        case "picks":
            best = ((place, pick) for place, score in scores if score and score.picks for pick in score.picks.best)
            return [place | {"source": write_ids([pick.source])} | _fields(pick, _PICK) for place, pick in best]


def _score(score: Score) -> Row:
    row = _fields(score, _SCORE) | (_fields(score.picks, _PICKS, "picks_{}") if score.picks else {})
    for rival in score.rivals:
        row |= _fields(rival, _FIGURES, f"{rival.name}_{{}}")
    for each in score.ranges:
        row |= _fields(each, _SHARES, f"{{}}_{100 * each.level:.0f}")
    return row


def _scored(each: Scored) -> Row:
    return {"cascade": write_ids([each.cascade]), "sources": write_ids(each.sources)} | _fields(each, ("cut", *_SCORED))


def _fields(holder: object, names: Sequence[str], column: str = "{}") -> Row:
    return {column.format(name): getattr(holder, name) for name in names}
