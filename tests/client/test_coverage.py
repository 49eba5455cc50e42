"""Every route of the OpenAPI document has a client method and a command, with each of its parameters and fields."""

import inspect
import re

import pytest

import reachcurve as rc
from reachcurve.api.app import create_app
from reachcurve.client.transport import Transport
from reachcurve.schemas import operations
from reachcurve.settings import Settings
from tests.client.conftest import ROOT
from tests.released.contract import all_commands

COSTS, CASCADE = ROOT / "examples/costs.csv", {"sources": ["a"], "events": []}

# Each route's command, and its method with the least arguments. No request is really sent.
ROUTES = {
    "POST /cascades": ("import", "upload_file", COSTS),
    "GET /cascades": ("cascades list", "cascades"),
    "PUT /cascades/{id}": (None, "put_cascade", "x", CASCADE),  # the command is `import --on-conflict replace`
    "GET /cascades/{id}": ("cascades show", "cascade", "x"),
    "DELETE /cascades/{id}": ("cascades delete", "delete_cascade", "x"),
    "POST /cascades/{id}/events": ("cascades append", "append", "x"),
    "GET /cascades/{id}/forecast": ("forecast", "forecast_stored", "x"),
    "GET /layouts": ("layouts list", "layouts"),
    "DELETE /layouts": ("layouts forget", "forget_layouts"),
    "POST /sources": ("sources import", "upload_sources", COSTS),
    "GET /sources": ("sources list", "sources"),
    "DELETE /sources/{id}": ("sources delete", "delete_attributes", "x"),
    "GET /datasets": ("datasets list", "datasets"),
    "GET /datasets/{name}": ("datasets show", "dataset"),
    "DELETE /datasets": ("datasets delete", "delete_dataset"),
    "POST /demo": ("datasets demo", "load_demo"),
    "POST /erase": ("erase", "erase"),
    "POST /prune": ("prune", "prune"),
    "POST /train": ("train", "train"),
    "GET /jobs": ("jobs list", "jobs"),
    "GET /jobs/{id}": ("jobs show", "job", "x"),
    "POST /jobs/{id}/cancel": ("jobs cancel", "cancel", "x"),
    "PUT /retraining": ("retraining set", "set_retraining"),
    "GET /retraining": ("retraining show", "retraining"),
    "DELETE /retraining": ("retraining delete", "delete_retraining"),
    "GET /models": ("models list", "models"),
    "GET /models/{version}": ("models show", "model", 1),
    "DELETE /models/{version}": ("models delete", "delete_model", 1),
    "POST /models/{version}/promote": ("models promote", "promote", 1),
    "GET /models/{version}/weights": ("export", "load_model", 1),
    "GET /models/{version}/accuracy": ("models accuracy", "accuracy", 1),
    "POST /backtest": ("backtest", "backtest"),
    "GET /backtest": ("backtest", "backtest_result"),
    "GET /backtest/{id}": ("backtest", "backtest_result", "x"),
    "POST /influence": ("influence", "influence_many", []),
    "POST /forecast": ("forecast", "forecast_many", []),
    "POST /seeds": ("seeds", "select_seeds"),
    "POST /seeds/frontier": ("frontier", "plan_frontier"),
    "POST /seeds/evaluate": ("evaluate", "evaluate_plan", []),
    "GET /overlap": ("overlap", "find_overlap", "x"),
    "POST /costs": (None, "read_costs", COSTS),  # `--costs` reads the table with the same code
    "POST /allocation": ("allocate", "allocate_budget"),
    "GET /allocation/responses": ("responses", "response_curves"),
    "POST /report": ("report", "report"),
    "GET /contributions": ("contributions", "contributions"),
    "GET /healthz": ("health", "check_health"),
    "GET /readyz": ("health", "check_health"),
}
KEYWORDS = {"GET /healthz": {"ready": False}}
# These do nothing that the other route does not.
TWINS = {
    **{f"GET {path}": f"POST {path}" for path in ("/influence", "/forecast", "/seeds", "/seeds/frontier", "/report")},
    "GET /seeds/evaluate": "POST /seeds/evaluate",
    "DELETE /datasets/{name}": "DELETE /datasets",
}
FOR_MACHINES = {"GET /metrics"}
# The client pages by itself, has one data set, and gives files and tables through methods of their own.
ELSEWHERE = {"cursor", "limit", "dataset", "format", "table"}
OTHER_FLAGS = {
    "limits": ["min", "max", "smallest"],
    "period_amounts": ["amount"],  # of one period at a time
    "time_unit": ["events"],  # times are typed with their units
    **{f"{name}s": [name] for name in ("source", "amount", "delay", "price", "candidate", "cascade", "responder")},
}


class Sent(Exception):
    pass


@pytest.fixture(scope="module")
def inputs():
    """For each route, the names of its query parameters and of the fields of its JSON body."""
    document, found = create_app(Settings()).openapi(), {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            names = {each["name"] for each in operation.get("parameters", []) if each["in"] == "query"}
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            for choice in body.get("anyOf", [body]):
                if (shape := choice.get("$ref", "").rpartition("/")[2]) not in ("", "CascadeIn"):
                    names |= set(document["components"]["schemas"][shape]["properties"])
            found[f"{method.upper()} {path}"] = names - ELSEWHERE
    return found


def test_no_route_is_without_a_method(inputs):
    assert set(inputs) - FOR_MACHINES == {*ROUTES, *TWINS}
    assert set(TWINS.values()) <= set(ROUTES)


@pytest.mark.parametrize("route", ROUTES)
def test_the_method_asks_its_route_and_takes_all_of_its_inputs(route, inputs, url, monkeypatch):
    def send(_self, method, path, *_, **__):
        raise Sent(f"{method} {path}")

    monkeypatch.setattr(Transport, "send", send)
    _, name, *arguments = ROUTES[route]
    with rc.Client(url) as client, pytest.raises(Sent, match=f"^{re.sub('{.*?}', '[^/]+', route)}$"):
        list(getattr(client, name)(*arguments, **KEYWORDS.get(route, {})))
    taken = inspect.signature(getattr(rc.Client, name)).parameters
    if not any(each.kind is each.VAR_KEYWORD for each in taken.values()):  # which passes any name on
        assert inputs[route] - {"source"} <= set(taken)


def test_each_command_has_a_flag_for_every_input(inputs):
    commands, missing = all_commands(), []
    for route, (command, *_) in ROUTES.items():
        flags = {parameter.name for parameter in commands[command].params} if command else inputs[route]
        missing += [(route, name) for name in inputs[route] - flags if not set(OTHER_FLAGS.get(name, [name])) <= flags]
    assert missing == []


@pytest.mark.parametrize(
    ("operation", "name"),
    [
        (operations.SEEDS, "select_seeds"),
        (operations.FRONTIER, "plan_frontier"),
        (operations.EVALUATE, "evaluate_plan"),
        (operations.OVERLAP, "find_overlap"),
        (operations.ALLOCATE, "allocate_budget"),
        (operations.RESPONSES, "response_curves"),
    ],
)
def test_a_planner_has_the_fields_of_its_request_and_their_defaults(operation, name):
    _, *keywords = inspect.signature(getattr(rc, name)).parameters.values()
    defaults = {each.name: [] if each.default == () else each.default for each in keywords}
    fields = operation.request.model_fields.items()
    assert defaults == {name: inspect.Parameter.empty if of.is_required() else of.default for name, of in fields}
