"""A list that is parsed item by item gives what parsing it whole gives: the same items, or the same first error."""

import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_core import from_json

from reachcurve.errors import InvalidInput
from reachcurve.formats import json_files as module
from reachcurve.formats.json_files import json_items, parse_line

TEXTS = st.text('\\",[]{}é', max_size=4)
VALUES = st.recursive(
    TEXTS | st.integers(0, 9), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=5
)


def items(text):
    return list(json_items(io.BytesIO(text.encode()), None, "cascades"))


@given(listed=st.lists(VALUES, max_size=4), wrapped=st.booleans(), indent=st.sampled_from([None, 1]), data=st.data())
def test_the_items_or_the_error_are_those_of_the_whole(listed, wrapped, indent, data):
    text = json.dumps({"cascades": listed} if wrapped else listed, indent=indent, ensure_ascii=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "MIB", 7)  # so that strings and items straddle the pieces
        assert items(text) == listed
        at = data.draw(st.integers(0, len(text)))
        damaged = text[:at] + data.draw(st.sampled_from(["", *(mark + text[at:] for mark in ',]}"x')]))
        try:
            from_json(damaged)
        except ValueError as error:
            with pytest.raises(InvalidInput, match=re.escape(str(error))):
                items(damaged)


def test_a_list_that_is_given_twice_is_refused():
    with pytest.raises(InvalidInput, match="twice"):
        items('{"cascades": [1], "cascades": [2]}')


def test_an_item_with_more_values_than_any_cascade_is_not_parsed(monkeypatch):
    monkeypatch.setattr(module, "_MOST_VALUES", 10)
    assert len(items(json.dumps([["," * 50, 1]] * 20))) == 20
    large = json.dumps({"events": [1] * 11})
    for read in (lambda: items(f"[1, {large}]"), lambda: items(large), lambda: parse_line(large, "line 1")):
        with pytest.raises(InvalidInput, match="holds 12 values"):
            read()
