"""Context, region and size of single campaigns."""

import numpy as np
import pytest

from reachcurve import Cascade, InvalidInput, Learner
from reachcurve.learning.data.reader import read_table


def test_circumstances_follow_their_cascades_in_any_order():
    cascades = [
        Cascade(["a"], [1], region="south", size=5, context={"price": 2, "topic": "food"}),
        Cascade(["a"], [1], region="north", context={"topic": "cars"}),
        Cascade(["a"], [1], size=7),
        Cascade(["a"], [1], size=3),
    ]
    tables = read_table(cascades), read_table(cascades[::-1])
    for name in ("regions", "people", "context_of"):
        np.testing.assert_array_equal(*(getattr(table.circumstances, name) for table in tables))
    kept = tables[0].only(tables[0].numbers <= 2).until(5)
    found, order = kept.circumstances, np.argsort(kept.numbers)
    assert found.region_ids == (None, "north", "south")
    assert found.regions[order].tolist() == [2, 1]
    np.testing.assert_array_equal(found.people[order], [5, np.nan])
    np.testing.assert_array_equal(found.context()[order], [[0, -0.5, 0.5], [np.nan, 0.5, -0.5]])


def test_a_text_with_too_many_categories_is_refused():
    with pytest.raises(InvalidInput, match="201 different texts for 'title'"):
        Learner().fit([Cascade(["a"], [1], context={"title": f"t{i}"}) for i in range(201)])
