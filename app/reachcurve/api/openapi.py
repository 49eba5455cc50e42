"""What FastAPI cannot see from the routes: examples, our error shape, and the bodies that we stream ourselves."""

import json
from typing import Any

from reachcurve.api.access import is_public
from reachcurve.api.problems import MEDIA_TYPE, Problem
from reachcurve.schemas.cascades import CascadeIn
from reachcurve.schemas.sources import SourceIn

DESCRIPTION = """\
If I activate these sources, how many responses will I have by time t, and which sources should I pick?

1. **POST /cascades**: upload past cascades, each a source set and the times of the events that followed.
2. **POST /train**: learn a model version, and follow its job.
3. **GET /influence** gives a set's curve, and **GET /seeds** picks a set.

The examples work in that order. Read each answer's `warnings`: they say what the data could not show.
If this server asks for an API key, enter it under **Authorize**.
"""


def complete(document: dict[str, Any], *, needs_key: bool) -> None:
    document["paths"] = dict(sorted(document["paths"].items(), key=lambda item: not _is_a_first_step(item[1])))
    schemas = document["components"]["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    schemas.update({shape.__name__: shape.model_json_schema() for shape in (CascadeIn, SourceIn, Problem)})
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    key = {"type": "http", "scheme": "bearer", "description": "Needed only if the server has REACHCURVE_API_KEYS."}
    document["components"]["securitySchemes"] = {"key": key}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            if not is_public(method.upper(), path):
                operation["security"] = [{"key": []}] if needs_key else [{"key": []}, {}]
            operation["responses"].pop("422", None)
            operation["responses"]["4XX"] = {"description": "Refused; `detail` says why.", "content": content}
            operation["responses"]["503"] = {"description": "The database is unavailable.", "content": content}
            for parameter in operation.get("parameters", ()):
                _tidy(parameter["schema"], in_request=False)
    for schema in schemas.values():
        _tidy(schema, in_request=schema.get("additionalProperties") is False)


def _tidy(schema: Any, in_request: bool) -> None:
    """Generators of clients name types by their titles, which repeat, and take a field with a default for required."""
    if not isinstance(schema, dict):
        return
    schema.pop("title", None)
    if in_request and (default := schema.pop("default", None)) not in (None, []):
        schema["description"] = f"{schema.get('description', '')} Default: `{json.dumps(default)}`.".strip()
    inner = *schema.get("properties", {}).values(), *schema.get("anyOf", ()), schema.get("items")
    for each in (*inner, schema.get("additionalProperties")):
        _tidy(each, in_request)


def _is_a_first_step(operations: dict[str, Any]) -> bool:
    """The page shows these first, as the other examples need a model."""
    return any({"Cascades", "Training"} & set(operation["tags"]) for operation in operations.values())
