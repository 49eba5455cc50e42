"""Answers as CSV. Every row names its unit and version, and the last column holds the warnings."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

from reachcurve.formats.id_cells import LONGEST_REPEATED, write_ids
from reachcurve.formats.spreadsheet import write_csv
from reachcurve.notices import Notice
from reachcurve.schemas.budgets import AllocationAnswer, ResponsesAnswer
from reachcurve.schemas.forecasts import AtLevels, CampaignForecast, ForecastAnswer, ForecastBatch
from reachcurve.schemas.plans import EvaluationAnswer, FrontierAnswer, OutlookAnswer, SeedsAnswer
from reachcurve.schemas.queries import InfluenceAnswer, InfluenceBatch, SetInfluence

Answer = (
    InfluenceAnswer
    | InfluenceBatch
    | ForecastAnswer
    | ForecastBatch
    | SeedsAnswer
    | EvaluationAnswer
    | FrontierAnswer
    | AllocationAnswer
    | ResponsesAnswer
)
Cells = Sequence[str | float | None]
Rows = tuple[Sequence[str], Iterable[Cells]]  # with their header
Table = tuple[Sequence[str], Iterable[tuple[Iterable[Cells], Sequence[Notice]]]]  # a header, and rows with warnings

_CURVE = ("set", "sources", "t", "influence", "lower", "upper")
_BASELINE = ("baseline", "baseline_lower", "baseline_upper")
_STANDING = ("window", "observed", "expected", "percentile", "status")
_SEED = ("gain", "alone", "loss_if_dropped", "cost", "cascades", "included")
_PLAN = ("influence", "lower", "upper", "cost", "upper_bound", "share_of_best")
_CHOSEN = ("cost_lower_bound", "optimal", "stop_reason")
_POINT = (*_PLAN, "optimal")
_SHARE = ("amount", "cost", "at_limit", "least_tried", "most_tried")
_SPLIT = (*_PLAN, "cost_lower_bound", "optimal")


def answer_csv(answer: Answer) -> Iterator[bytes]:
    return write_csv(*answer_table(answer))


def answer_table(answer: Answer) -> Rows:
    header, parts = _table(answer)
    last: dict[str, str | int | None] = {"time_unit": answer.time_unit}
    last["model_version"] = answer.model_version or None  # a plan made with no server has none
    if answer.measure == "value":
        last["measure"] = "value"
    rows = (
        (*row, *last.values(), None if index else in_one_cell(warnings))
        for part, warnings in parts
        for index, row in enumerate(part)
    )
    return (*header, *last, "warnings"), rows


def _table(answer: Answer) -> Table:
    match answer:
        case InfluenceAnswer() | InfluenceBatch():
            return _curves(answer)
        case ForecastAnswer() | ForecastBatch():
            return _forecasts(answer)
        case FrontierAnswer():
            points = [(p.limit, write_ids(p.sources), *_fields(p, _POINT), answer.t) for p in answer.points]
            return (answer.by, "sources", *_POINT, "t"), [(points, answer.warnings)]
        case SeedsAnswer() | EvaluationAnswer():
            return _plan(answer)
        case AllocationAnswer():
            return _split(answer)
        case ResponsesAnswer():
            return _responses(answer)


def _curves(answer: InfluenceAnswer | InfluenceBatch) -> Table:
    results = answer.results if isinstance(answer, InfluenceBatch) else [answer]
    extra = () if answer.baseline is None else _BASELINE
    lines = [getattr(answer, name) for name in extra]
    parts = ((_curve(number, answer.t, result, lines), result.warnings) for number, result in enumerate(results, 1))
    return (*_CURVE, *extra), parts


def _curve(number: int, times: list[float], result: SetInfluence, lines: list[list[float]]) -> Iterator[Cells]:
    sources = write_ids(result.sources)
    for values in zip(times, result.influence, result.lower, result.upper, *lines, strict=True):
        yield number, sources, *values
        sources = sources if len(sources) <= LONGEST_REPEATED else ""


def _forecasts(answer: ForecastAnswer | ForecastBatch) -> Table:
    """A column for each quantile. The target and the standing have columns only where there are any."""
    results = answer.results if isinstance(answer, ForecastBatch) else [answer]
    standing = _STANDING if any(result.so_far for result in results) else ()
    header = ["cascade", "id", "sources", "t", "expected", *(f"q{level}" for level in answer.quantiles)]
    header += [*(() if answer.target is None else ("target", "chance")), *(f"so_far_{name}" for name in standing)]
    return header, ((_forecast(n, answer, result, standing), result.warnings) for n, result in enumerate(results, 1))


def _forecast(number: int, asked: AtLevels, result: CampaignForecast, standing: Sequence[str]) -> Iterator[Cells]:
    id, sources = result.id and write_ids([result.id]), write_ids(result.sources)
    chances = [] if result.chance is None else [[asked.target] * len(asked.t), result.chance]
    so_far = _fields(result.so_far, standing) if result.so_far else [None] * len(standing)
    for values in zip(asked.t, result.expected, *result.outcomes, *chances, strict=True):
        yield number, id, sources, *values, *so_far
        sources = sources if len(sources) <= LONGEST_REPEATED else ""


def _plan(plan: SeedsAnswer | EvaluationAnswer) -> Table:
    """A plan without amounts, delays, a baseline or values has the columns of the first release, and no more."""
    of_seed = [*_SEED, *(name for name in ("amount", "delay") if any(getattr(seed, name) for seed in plan.seeds))]
    whole = [*_PLAN, *(_CHOSEN if isinstance(plan, SeedsAnswer) else ["time_to_target"]), *_baseline(plan.baseline)]
    totals = accumulate(seed.gain for seed in plan.seeds)
    rows: list[Cells] = [
        (rank, write_ids([seed.source]), total, *_fields(seed, of_seed))
        for rank, (seed, total) in enumerate(zip(plan.seeds, totals, strict=True), 1)
    ]
    header = ("rank", "source", "running_total", *of_seed)
    of_plan = {"t": plan.t} | {f"plan_{name}": getattr(plan, name) for name in whole}
    if len(of_seed) > len(_SEED) or plan.baseline is not None or plan.measure == "value":
        of_plan |= _outcome(plan)
    return _with_totals(header, rows, of_plan, plan.warnings)


def _split(split: AllocationAnswer) -> Table:
    """A source that only the own split has gets a row too."""
    others = {"usual": split.usual} | ({"own": split.own} if split.own else {})
    cells = {share.source: (*_fields(share, _SHARE), split.marginal[share.source]) for share in split.shares}
    for source in split.own.amounts if split.own else ():
        cells.setdefault(source, (0, 0, None, None, None, None))
    rows: list[Cells] = [
        (write_ids([source]), *own_cells, *(other.amounts.get(source, 0) for other in others.values()))
        for source, own_cells in cells.items()
    ]
    totals = {"t": split.t} | {f"split_{name}": getattr(split, name) for name in (*_SPLIT, *_baseline(split.baseline))}
    totals |= {f"{kind}_{name}": getattr(other, name) for kind, other in others.items() for name in _PLAN[:4]}
    header = ("source", *_SHARE, "marginal", *(f"{kind}_amount" for kind in others))
    return _with_totals(header, rows, totals | _outcome(split), split.warnings)


def _responses(answer: ResponsesAnswer) -> Table:
    header = ("source", "amount", "influence", "lower", "upper", "tried", "t")
    parts: list[tuple[Iterable[Cells], Sequence[Notice]]] = []
    for curve in answer.curves:
        source, points = (
            write_ids([curve.source]),
            zip(curve.amounts, curve.influence, curve.lower, curve.upper, strict=True),
        )
        rows = [(source, *point, curve.least_tried <= point[0] <= curve.most_tried, answer.t) for point in points]
        parts.append((rows, (*(() if parts else answer.warnings), *curve.warnings)))
    return header, parts or [([[None] * len(header)], answer.warnings)]


def _with_totals(
    header: Sequence[str], rows: list[Cells], totals: Mapping[str, str | float | None], warnings: Sequence[Notice]
) -> Table:
    rows = rows or [[None] * len(header)]  # the warnings say why there are none, and need a row
    return (*header, *totals), [(((*row, *totals.values()) for row in rows), warnings)]


def _outcome(answer: OutlookAnswer) -> dict[str, float]:
    return {f"outcome_{name}": value for name, value in vars(answer.outcome).items()} if answer.outcome else {}


def _baseline(baseline: float | None) -> list[str]:
    return [] if baseline is None else ["baseline"]


def _fields(holder: object, names: Sequence[str]) -> Cells:
    return [getattr(holder, name) for name in names]


def in_one_cell(warnings: Sequence[Notice]) -> str:
    return " ".join(f"[{warning.code}] {warning.message}" for warning in warnings)
