"""Fills in the report's templates. They escape every text, so users' ids and titles stay text."""

import re
from datetime import UTC, datetime
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from reachcurve import __version__, figures
from reachcurve.errors import InvalidInput
from reachcurve.formats import claims
from reachcurve.formats.report.scales import Scale, points
from reachcurve.model.model import Model
from reachcurve.notices import Notice, without_repeats
from reachcurve.planning.results import Allocation, Plan
from reachcurve.track_record.results import Accuracy, Backtest

POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"

_MOST_ROWS = 40  # of a table of evidence; the decision itself is always whole
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def html_report(
    model: Model,
    decision: Plan | Allocation | None = None,
    *,
    title: str | None = None,
    origin: str | None = None,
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
    of_decision = list(decision.warnings) if decision else []
    said = {notice.message for notice in of_decision}
    return (
        _templates()
        .get_template("report.html")
        .render(
            title=title or ("Plan" if plan else "Budget split" if split else "What the campaigns show"),
            origin=origin,
            today=datetime.now(UTC),
            report=model.report,
            measure="revenue" if model.measure == "value" else "responses",
            unit=time_unit or model.report.time_unit or "units of time",
            decision=decision,
            plan=plan,
            split=split,
            priced=priced,
            cautions=without_repeats(of_decision),
            model_cautions=[notice for notice in model.report.warnings if notice.message not in said],
            accuracy=accuracy,
            backtest=backtest,
        )
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("reachcurve.formats.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
    )
    names = "about", "amount", "counted", "day", "duration", "exact", "number", "outcome", "parts", "time"
    templates.filters |= {name: getattr(figures, name) for name in names}
    templates.filters |= {"percent": "{:.0%}".format, "plainly": _plainly}
    templates.globals |= {"between": figures.between, "claims": claims, "scale": Scale.over, "points": points}
    templates.globals |= {"policy": POLICY, "release": __version__, "most_rows": _MOST_ROWS}
    return templates


def _printable(value: object) -> object:
    """A control character in an id could turn the text around it backward."""
    return _UNPRINTABLE.sub("\ufffd", value) if type(value) is str else value


def _plainly(notice: Notice) -> str:
    """Without advice that is for programmers."""
    text: str = notice.arguments.get("cause", notice.message)
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."
