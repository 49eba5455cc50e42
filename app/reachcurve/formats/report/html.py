"""Fills in the report's templates. They escape every text, so users' ids and titles stay text."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from reachcurve import __version__, figures
from reachcurve.errors import InvalidInput
from reachcurve.formats import claims
from reachcurve.formats.report.scales import Scale, points
from reachcurve.formats.schedule import summed
from reachcurve.model.model import Model
from reachcurve.model.report import Report
from reachcurve.notices import Notice, without_repeats
from reachcurve.planning.contributions.results import Contributions
from reachcurve.planning.results import Allocation, Plan
from reachcurve.track_record.results import Accuracy, Backtest

POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"

_MOST_ROWS = 20  # of a table of evidence; the decision itself is always whole
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def html_report(
    model: Model,
    decision: Plan | Allocation | None = None,
    *,
    title: str | None = None,
    origin: str | None = None,
    contributions: Contributions | None = None,
    accuracy: Accuracy | None = None,
    backtest: Backtest | None = None,
    time_unit: str | None = None,
) -> str:
    """One HTML file for a reader who must approve a plan or a split of this model.

    `origin` is a line under the title. `accuracy` and `backtest` make up the track record.
    """
    if not isinstance(decision, Plan | Allocation | None):
        raise InvalidInput("decision must be a result of select_seeds or allocate_budget", field="decision")
    plan, split = (decision if isinstance(decision, kind) else None for kind in (Plan, Allocation))
    # Without costs each source counts 1, which is no money.
    priced = not isinstance(plan, Plan) or plan.budget_left is not None or any(s.cost != 1 for s in plan.seeds)
    of_decision, of_model, of_past = _said_once(decision, model.report, contributions)
    return (
        _templates()
        .get_template("report.html")
        .render(
            title=title or ("Plan" if plan else "Budget split" if split else "What the sources brought"),
            origin=origin,
            today=datetime.now(UTC),
            report=model.report,
            measure="revenue" if model.measure == "value" else "responses",
            unit=time_unit or model.report.time_unit or "units of time",
            decision=decision,
            plan=plan,
            split=split,
            priced=priced,
            cautions=of_decision,
            model_cautions=of_model,
            past_cautions=of_past,
            contributions=contributions,
            timeline=model.timeline is not None,
            accuracy=accuracy,
            backtest=backtest,
        )
    )


def _said_once(*holders: Plan | Allocation | Report | Contributions | None) -> Iterator[list[Notice]]:
    said: set[str] = set()
    for notices in (holder.warnings if holder else () for holder in holders):
        yield [notice for notice in without_repeats(list(notices)) if notice.message not in said]
        said.update(notice.message for notice in notices)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("reachcurve.formats.report"),
        extensions=["jinja2.ext.do"],
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
    )
    names = "about", "amount", "chance", "counted", "day", "duration", "exact", "number", "outcome", "parts", "time"
    templates.filters |= {name: getattr(figures, name) for name in names}
    templates.filters |= {"plainly": _plainly}
    templates.globals |= {"between": figures.between, "claims": claims, "scale": Scale.over, "points": points}
    templates.globals |= {"dates": figures.dates, "summed": summed}
    templates.globals |= {"policy": POLICY, "release": __version__, "most_rows": _MOST_ROWS}
    return templates


def _printable(value: object) -> object:
    """A control character in an id could turn the text around it backward."""
    return _UNPRINTABLE.sub("\ufffd", value) if type(value) is str else value


def _plainly(notice: Notice) -> str:
    """Without advice that is for programmers."""
    text: str = notice.arguments.get("cause", notice.message)
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."
