"""The checks of cascades' context and regions, one by one and all together."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from numbers import Real

import numpy as np

from reachcurve.errors import InvalidInput
from reachcurve.limits import (
    MAX_ATTRIBUTE_NAME,
    MAX_ATTRIBUTE_NUMBER,
    MAX_ATTRIBUTE_TEXT,
    MAX_CATEGORIES,
    MAX_CONTEXT_NAMES,
    MAX_REGIONS,
)
from reachcurve.notices import quote

Context = dict[str, float | str | bool]


def plain_context(given: Mapping[object, object]) -> Context:
    """In Python's own types, and without the names that have no value. A ValueError says what is wrong."""
    if len(given) > MAX_CONTEXT_NAMES:
        raise ValueError(f"a cascade can have at most {MAX_CONTEXT_NAMES} names")
    plain: Context = {}
    for name, value in given.items():
        if not (isinstance(name, str) and 0 < len(name) <= MAX_ATTRIBUTE_NAME and name.isprintable()):
            raise ValueError(f"a name must be 1 to {MAX_ATTRIBUTE_NAME} printable characters, and {quote(name)} is not")
        if isinstance(value, bool | np.bool_):
            plain[name] = bool(value)
        elif isinstance(value, float | Real) and math.fabs(value) <= MAX_ATTRIBUTE_NUMBER:
            plain[name] = float(value) + 0.0
        elif isinstance(value, str) and len(value) <= MAX_ATTRIBUTE_TEXT and "\0" not in value:
            plain[name] = str(value)
        elif value is not None:
            wanted = f"a finite number, a truth value, or a text of at most {MAX_ATTRIBUTE_TEXT} characters"
            raise ValueError(f"{quote(name)} must be {wanted}")
    return plain


class Variety:
    """Holds the cascades of a file or a data set to the limits on different names, categories and regions."""

    def __init__(self, whose: str = "the cascades have") -> None:
        self._whose = whose
        self._regions: set[str] = set()
        self.categories: defaultdict[str, set[str]] = defaultdict(set)

    def __bool__(self) -> bool:
        return bool(self._regions or self.categories)

    def add(self, contexts: Iterable[Context | None], regions: Iterable[str | None]) -> None:
        self._regions.update(filter(None, regions))
        if len(self._regions) > MAX_REGIONS:
            raise self._refusal("region", MAX_REGIONS, "regions; join small ones")
        for context in filter(None, contexts):
            for name, value in context.items():
                known = self.categories[name]
                if isinstance(value, str) and value not in known:
                    known.add(value)
                    if len(known) > MAX_CATEGORIES:
                        advice = "join rare ones, or leave it out"
                        raise self._refusal("context", MAX_CATEGORIES, f"texts for {quote(name)}; {advice}")
            if len(self.categories) > MAX_CONTEXT_NAMES:
                raise self._refusal("context", MAX_CONTEXT_NAMES, "names of context; leave some out")

    def _refusal(self, field: str, limit: int, what: str) -> InvalidInput:
        message = f"{self._whose} more than {limit:,} different {what}"
        return InvalidInput(message, {"limit": limit}, code="too_many_values", field=field)
