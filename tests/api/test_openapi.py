import json
import re

from tests.support.api import ok

WITHOUT_AN_EXAMPLE = {
    "append_events",
    "delete_attributes",
    "delete_dataset_by_parameter",
    "get_backtest",
    "get_job",
    "cancel_job",
    "delete_dataset",
    "delete_model",
}


def example(described):
    return described["examples"].popitem()[1]["value"] if "examples" in described else described.get("example")


def test_every_example_works_in_the_order_shown(api):
    skipped = set()
    for path, operations in ok(api.get("/openapi.json"))["paths"].items():
        for method, operation in operations.items():
            given = {(p["in"], p["name"]): example(p) for p in operation.get("parameters", [])}
            required = [given[p["in"], p["name"]] for p in operation.get("parameters", []) if p["required"]]
            in_path = {name: value for (where, name), value in given.items() if where == "path"}
            if None in required:
                skipped.add(operation["operationId"])
                continue
            query = {name: value for (where, name), value in given.items() if where == "query" and value is not None}
            for kind, described in operation.get("requestBody", {"content": {"": {}}})["content"].items():
                body = json.dumps(example(described)) if kind == "application/json" else example(described)
                response = api.client.request(
                    method, path.format(**in_path), params=query, content=body, headers={"Content-Type": kind}
                )
                assert response.is_success, (method, path, response.text)
                api.run_jobs()
    assert skipped == WITHOUT_AN_EXAMPLE


def test_every_reference_resolves(api):
    response = api.get("/openapi.json")
    referred = set(re.findall(r'"\$ref":"([^"]+)"', response.text))
    assert referred == {f"#/components/schemas/{name}" for name in response.json()["components"]["schemas"]}
