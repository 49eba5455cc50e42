"""What a model is asked: curves, plans, splits of a budget and forecasts."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from reachcurve.cascade import Cascade
from reachcurve.client.base import Base, Params, When, segment, takes
from reachcurve.client.bodies import Cascades, OneCascade, fields_of
from reachcurve.errors import InvalidInput
from reachcurve.model.terms import Unknown
from reachcurve.notices import quote
from reachcurve.schemas import operations as ask
from reachcurve.schemas import report as reports
from reachcurve.schemas.contributions import ContributionsAnswer, ContributionsRequest
from reachcurve.schemas.forecasts import ForecastAnswer, ForecastBatch, ForecastQuestion
from reachcurve.schemas.operations import Answered, Operation
from reachcurve.schemas.plans import (
    AllocationAnswer,
    EvaluationAnswer,
    FrontierAnswer,
    OverlapAnswer,
    ResponsesAnswer,
    SeedsAnswer,
)
from reachcurve.schemas.queries import InfluenceAnswer, InfluenceBatch

Times = When | Iterable[When] | None


class QuestionMethods(Base):
    def influence(
        self,
        sources: Iterable[str],
        t: Times = None,
        *,
        unknown: Unknown = "error",
        amounts: Mapping[str, float] | None = None,
        delays: Mapping[str, When] | None = None,
        model: int | None = None,
    ) -> InfluenceAnswer:
        """The curve of a set at one time, at several, or without `t` up to the horizon."""
        asked: Iterable[str] = _ids(sources)
        if amounts is not None or delays is not None:
            asked = {"sources": asked, "amounts": amounts, "delays": delays}
        with _alone("sets", "sources"):
            batch = self.influence_many([asked], t, unknown=unknown, model=model)
        return InfluenceAnswer(**batch.model_dump(exclude={"results"}), **dict(batch.results[0]))

    @takes(ask.CURVES.request)
    def influence_many(
        self,
        sets: Iterable[Iterable[str] | Mapping[str, Any]],
        t: Times = None,
        *,
        model: int | None = None,
        **fields: Any,
    ) -> InfluenceBatch:
        """One result for each set, all from the same version. A set may be a dict of `sources`, `amounts`, `delays`."""
        listed = [given if _has_terms(given) else _ids(given) for given in sets]
        return self._question(ask.CURVES, model, {"sets": listed, "t": t, **fields})

    @takes(ask.SEEDS.request)
    def select_seeds(
        self, k: int | None = None, t: When | None = None, *, model: int | None = None, **fields: Any
    ) -> SeedsAnswer:
        """As `reachcurve.select_seeds`, with the same keywords; so too the next five."""
        return self._question(ask.SEEDS, model, {"k": k, "t": t, **fields})

    @takes(ask.FRONTIER.request)
    def plan_frontier(
        self, k: int | None = None, t: When | None = None, *, model: int | None = None, **fields: Any
    ) -> FrontierAnswer:
        return self._question(ask.FRONTIER, model, {"k": k, "t": t, **fields})

    @takes(ask.EVALUATE.request)
    def evaluate_plan(
        self, sources: Iterable[str], t: When | None = None, *, model: int | None = None, **fields: Any
    ) -> EvaluationAnswer:
        return self._question(ask.EVALUATE, model, {"sources": _ids(sources), "t": t, **fields})

    def find_overlap(
        self, source: str, t: When | None = None, *, top: int | None = None, model: int | None = None
    ) -> OverlapAnswer:
        return self._ask(OverlapAnswer, "GET", ask.OVERLAP.path, {"source": source, "t": t, "top": top, "model": model})

    @takes(ask.ALLOCATE.request)
    def allocate_budget(
        self, budget: float | None = None, t: When | None = None, *, model: int | None = None, **fields: Any
    ) -> AllocationAnswer:
        return self._question(ask.ALLOCATE, model, {"budget": budget, "t": t, **fields})

    @takes(ask.RESPONSES.request)
    def response_curves(
        self, sources: Iterable[str] | None = None, t: When | None = None, *, model: int | None = None, **fields: Any
    ) -> ResponsesAnswer:
        params = {"t": t, "model": model, **fields}
        if sources is not None:  # an empty `sources` tells an empty list from the default, which is all
            params |= {"source": _ids(sources), "sources": ""}
        return self._ask(ResponsesAnswer, "GET", ask.RESPONSES.path, params)

    @takes(reports.ReportRequest)
    def report(self, *, model: int | None = None, **fields: Any) -> str:
        """One HTML file, to be saved in UTF-8. It takes the keywords of `select_seeds` or of `allocate_budget`."""
        return self._transport.send(
            "POST", reports.PATH, {"dataset": self._dataset, "model": model}, fields=fields
        ).text

    @takes(ContributionsRequest)
    def contributions(self, *, model: int | None = None, **fields: Any) -> ContributionsAnswer:
        """What each source brought in the version's own cascades, from `start` up to but not including `end`."""
        return self._ask(ContributionsAnswer, "GET", "/contributions", {"model": model, **fields})

    @takes(ForecastQuestion)
    def forecast(
        self, cascade: OneCascade, t: Times = None, *, model: int | None = None, **fields: Any
    ) -> ForecastAnswer:
        """How one campaign will turn out. Without a `window` it has not begun; with one it has its `events` so far."""
        if not isinstance(fields_of(cascade), Mapping):
            raise InvalidInput(
                "forecast takes one Cascade or dict, such as {'sources': ['a']}; "
                "for several use forecast_many, and for the id of a stored one forecast_stored",
                field="cascade",
            )
        with _alone("cascades", "cascade"):
            batch = self.forecast_many([cascade], t, model=model, **fields)
        return ForecastAnswer(**batch.model_dump(exclude={"results"}), **dict(batch.results[0]))

    @takes(ask.FORECASTS.request)
    def forecast_many(
        self, cascades: Cascades, t: Times = None, *, model: int | None = None, **fields: Any
    ) -> ForecastBatch:
        """One result for each campaign, all from the same version. Nothing is stored."""
        if isinstance(cascades, str | Mapping | Cascade):
            raise InvalidInput("forecast_many takes a list of cascades; for one use forecast", field="cascades")
        return self._question(ask.FORECASTS, model, {"cascades": map(fields_of, cascades), "t": t, **fields})

    @takes(ForecastQuestion)
    def forecast_stored(self, id: str, t: Times = None, *, model: int | None = None, **fields: Any) -> ForecastAnswer:
        """How a stored cascade will turn out, from its responses up to its window."""
        params = fields | {"t": _joined(t), "quantiles": _joined(fields.get("quantiles")), "model": model}
        return self._ask(ForecastAnswer, "GET", f"/cascades/{segment(id)}/forecast", params)

    def _question(self, asked: Operation[Any, Answered], model: int | None, fields: Params) -> Answered:
        return self._ask(asked.answer, "POST", asked.path, {"model": model}, fields=fields)


@contextmanager
def _alone(batch: str, name: str) -> Iterator[None]:
    """A single question is sent as a batch of one, which its errors should not speak of."""
    try:
        yield
    except InvalidInput as error:
        first = f"{batch}[0]"

        def alone(text: str) -> str:
            return text.replace(f"{first}: ", "", 1).replace(f"{first}.", "", 1).replace(first, name, 1)

        facts = {key: alone(fact) if key == "cause" else fact for key, fact in error.arguments.items()}
        field = name if error.field == batch else error.field
        raise type(error)(alone(str(error)), facts, code=error.code, field=field) from None


def _ids(sources: Iterable[str]) -> list[str]:
    if isinstance(sources, str) or not isinstance(sources, Iterable):
        raise InvalidInput(f"sources is {quote(sources)}; give a list of ids, such as ['radio']", field="sources")
    return list(sources)


def _has_terms(given: object) -> bool:
    """Any other mapping stands for its keys."""
    return isinstance(given, Mapping) and isinstance(given.get("sources"), Iterable)


def _joined(given: Times) -> str | None:
    if given is None:
        return None
    return ",".join(map(str, given)) if isinstance(given, Iterable) and not isinstance(given, str) else str(given)
