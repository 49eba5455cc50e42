"""Schemathesis makes requests, valid and not, for every route in the live document."""

import os
from datetime import date, timedelta

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error

from reachcurve.api.access import is_query
from tests.api.conftest import api, open_api, trained  # noqa: F401
from tests.support.api import ok

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "8"))  # for each route and mode


def aim(case, job):
    """Made-up names end at a 404, before the code worth testing."""
    for name in ("dataset", "model", "cursor"):
        (case.query or {}).pop(name, None)
    real = {"version": 1, "id": job["id"] if case.path.startswith("/jobs") else None}
    for name in case.path_parameters or {}:
        case.path_parameters[name] = real.get(name) or case.path_parameters[name]


def weeks():
    for n in range(30):
        amounts = {"a": 100 + 40 * (n * 7 % 5), "b": 50 * (1 + n % 3)}
        week = {"events": [7], "counts": [300 + amounts["a"] + n % 4], "window": 7, "context": {"price": 4 + n % 2}}
        yield {"sources": ["a", "b"], "amounts": amounts, "start": str(date(2024, 1, 1) + timedelta(weeks=n)), **week}


@pytest.mark.parametrize("dialect", ["postgresql"])  # the stricter one about what it stores
def test_no_request_is_a_500(trained):  # noqa: F811
    document, (job,) = ok(trained.get("/openapi.json")), ok(trained.get("/jobs"))["jobs"]
    schema = schemathesis.openapi.from_dict(document)
    operations = sorted((found.ok() for found in schema.get_all_operations()), key=lambda o: o.method == "delete")
    assert len(operations) == sum(map(len, document["paths"].values()))
    trained.upload(list(weeks()), dataset="weeks", time_unit="days")
    trained.train("weeks", timeline=True)
    statuses = []

    def send(case):
        request = case.as_transport_kwargs(base_url=str(trained.client.base_url))
        request.pop("cookies", None)
        if isinstance(request.get("data"), str | bytes):
            request["content"] = request.pop("data")
        if request.get("files"):  # httpx cannot send a part that is a number
            request["files"] = [
                (name, (file, part if isinstance(part, bytes) else str(part), *kind))
                for name, (file, part, *kind) in request["files"]
            ]
        response = trained.client.request(**request)
        response.request.read()  # Schemathesis looks at the body, which for a form is a stream
        statuses.append(response.status_code)
        case.validate_response(response, checks=[not_a_server_error])

    for operation in operations:
        for mode in GenerationMode:

            @seed(0)
            @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
            @given(operation.as_strategy(generation_mode=mode))
            def fuzz(case):
                send(case)
                aim(case, job)
                send(case)
                if case.method.upper() == "GET" or is_query(case.path):
                    case.query = {**(case.query or {}), "dataset": "weeks"}
                    send(case)

            try:
                fuzz()
            except Unsatisfiable:  # a route that takes nothing, or any text, has no invalid request
                assert mode is GenerationMode.NEGATIVE
    print(f"{len(statuses):,} requests to {len(operations)} operations")
    assert {200, 201, 202, 404, 422} <= set(statuses)
