"""An error names its kind and its field, so that a program need not read its words."""

import pytest

pytestmark = pytest.mark.parametrize("dialect", ["sqlite"])


def test_errors_have_a_code_and_name_their_field(trained):
    asked = [
        ("GET", "/influence?sources=a&t=-1", None, "out_of_range", "t"),
        ("GET", "/influence?sources=a&model=x", None, "invalid_input", "model"),
        ("GET", "/influence?typo=1", None, "unknown_field", "typo"),
        ("POST", "/influence", {}, "missing_field", "sets"),
        ("POST", "/influence", {"sets": [["a"], [""]]}, "invalid_input", "sets"),
        ("POST", "/train", {"typo": 1}, "unknown_field", "typo"),
        ("POST", "/train", [], "invalid_input", None),
        ("GET", "/nowhere", None, "not_found", None),
        ("PUT", "/train", None, "wrong_method", None),
    ]
    for method, address, body, code, field in asked:
        problem = trained.client.request(method, address, json=body).json()
        assert (problem["code"], problem["field"]) == (code, field), (address, body)
    assert trained.get("/influence?sources=z").json()["code"] == "unknown_source"
