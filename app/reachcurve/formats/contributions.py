"""The columns of contributions."""

from reachcurve import figures
from reachcurve.formats.sheet import Column, Part, Row, Sheet, ids, interval, untitled
from reachcurve.planning.contributions.results import Parts
from reachcurve.schemas.contributions import ContributionsAnswer

_ENDS = "lower", "upper"


def contributions_sheet(answer: ContributionsAnswer, by_period: bool = True) -> Sheet:
    """The baseline and the shared part have rows too, so that `added` sums to `fitted`."""
    has_amounts = any(each.amount is not None for each in answer.sources)
    columns = [
        *untitled("start end region part"),
        ids("source", "source"),
        Column("amount", "amount" if has_amounts else None, figures.amount),
        Column("added", "added"),
        *interval(),
    ]
    for name, title in (("per_amount", "per unit"), ("marginal", "1 more adds")):
        columns.append(Column(name, title if has_amounts else None, figures.amount))
        columns += [Column(f"{name}_{end}", "90% interval" if has_amounts else None, figures.amount) for end in _ENDS]
    columns += [Column("from_data", answer.test_next and "from the data", figures.chance), Column("carry_over")]
    periods = answer.periods if by_period and answer.periods else [answer]
    parts = [Part(_rows(each), _common(each, answer.region), ()) for each in periods]
    return Sheet([*columns, *untitled("fitted observed")], [parts[0]._replace(warnings=answer.warnings), *parts[1:]])


def _rows(parts: Parts) -> list[Row]:
    of_sources: list[Row] = [vars(each) | {"part": "source", "source": [each.source]} for each in parts.sources]
    return [*of_sources, {"part": "shared", "added": parts.shared}, {"part": "baseline", "added": parts.baseline}]


def _common(parts: Parts, region: str | None) -> Row:
    return {"region": region} | {name: getattr(parts, name) for name in ("start", "end", "fitted", "observed")}
