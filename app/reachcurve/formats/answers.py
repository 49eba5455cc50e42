"""Curves and plans as CSV. Every row names its unit and version, and the last column holds the warnings."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from reachcurve.formats.id_cells import LONGEST_REPEATED, write_ids
from reachcurve.formats.spreadsheet import write_csv
from reachcurve.notices import Notice
from reachcurve.schemas.plans import EvaluationAnswer, FrontierAnswer, SeedsAnswer
from reachcurve.schemas.queries import InfluenceAnswer, InfluenceBatch, SetInfluence

Answer = InfluenceAnswer | InfluenceBatch | SeedsAnswer | EvaluationAnswer | FrontierAnswer
Cells = Sequence[str | float | None]

_CURVE = ("set", "sources", "t", "influence", "lower", "upper")
_SEED = ("gain", "alone", "loss_if_dropped", "cost", "cascades", "included")
_PLAN = ("influence", "lower", "upper", "cost", "upper_bound", "share_of_best")
_CHOSEN = ("cost_lower_bound", "optimal", "stop_reason")
_POINT = (*_PLAN, "optimal")


def answer_csv(answer: Answer) -> Iterator[bytes]:
    parts: Iterable[tuple[Iterable[Cells], list[Notice]]]
    if isinstance(answer, InfluenceAnswer | InfluenceBatch):
        results = answer.results if isinstance(answer, InfluenceBatch) else [answer]
        header: Sequence[str] = _CURVE
        parts = ((_curve(number, answer.t, result), result.warnings) for number, result in enumerate(results, 1))
    elif isinstance(answer, FrontierAnswer):
        header = (answer.by, "sources", *_POINT, "t")
        points = [(p.limit, write_ids(p.sources), *_fields(p, _POINT), answer.t) for p in answer.points]
        parts = [(points, answer.warnings)]
    else:
        whole = (*_PLAN, *(_CHOSEN if isinstance(answer, SeedsAnswer) else ["time_to_target"]))
        header = ("rank", "source", "running_total", *_SEED, "t", *(f"plan_{name}" for name in whole))
        parts = [(((*seed, answer.t, *_fields(answer, whole)) for seed in _seeds(answer)), answer.warnings)]
    version = answer.model_version or None  # a plan made with no server has none
    rows = (
        (*row, answer.time_unit, version, None if index else _in_one_cell(warnings))
        for part, warnings in parts
        for index, row in enumerate(part)
    )
    return write_csv((*header, "time_unit", "model_version", "warnings"), rows)


def _curve(number: int, times: list[float], result: SetInfluence) -> Iterator[Cells]:
    sources = write_ids(result.sources)
    for values in zip(times, result.influence, result.lower, result.upper, strict=True):
        yield number, sources, *values
        sources = sources if len(sources) <= LONGEST_REPEATED else ""


def _seeds(plan: SeedsAnswer | EvaluationAnswer) -> Iterator[Cells]:
    if not plan.seeds:  # the warnings say why, and need a row
        yield [None] * (3 + len(_SEED))
    totals = accumulate(seed.gain for seed in plan.seeds)
    for rank, (seed, total) in enumerate(zip(plan.seeds, totals, strict=True), 1):
        yield rank, write_ids([seed.source]), total, *_fields(seed, _SEED)


def _fields(holder: object, names: Sequence[str]) -> Cells:
    return [getattr(holder, name) for name in names]


def _in_one_cell(warnings: list[Notice]) -> str:
    return " ".join(f"[{warning.code}] {warning.message}" for warning in warnings)
