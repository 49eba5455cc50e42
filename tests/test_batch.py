from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reachcurve import Cascade
from reachcurve.batch import MOST_CASCADES, MOST_VALUES, CascadeBatch, batches
from reachcurve.cascade import FIELDS
from reachcurve.errors import InvalidInput


def plain(cascade):
    fields = {name: getattr(cascade, name) for name in FIELDS}
    return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in fields.items()}


@st.composite
def any_cascade(draw):
    def maybe(strategy):
        return draw(st.none() | strategy)

    def each(strategy):
        return st.lists(strategy, min_size=len(events), max_size=len(events))

    sources = draw(st.lists(st.sampled_from("abc"), max_size=3))
    events = draw(st.lists(st.sampled_from([0.0, 0.5, 1.0, 3.0]), max_size=6))
    counts = None
    if draw(st.booleans()):
        events = sorted(set(events) - {0.0})
        counts = draw(each(st.sampled_from([0.0, 2.5])))
    by_source = st.dictionaries(st.sampled_from(sources), st.sampled_from([0.0, 2.0])) if sources else st.none()
    return Cascade(
        sources,
        np.array(events) if draw(st.booleans()) else events,
        maybe(st.just(3.0)),
        None if counts is not None else maybe(each(st.sampled_from([None, "p", "q"]))),
        maybe(st.just(datetime(2025, 1, 1, tzinfo=UTC))),
        counts,
        maybe(each(st.sampled_from([0.1, 0.2, 7.0]))),
        maybe(by_source),
        maybe(by_source),
    )


def slowly(cascade):
    """The stored form, one event at a time."""
    given, blank = plain(cascade), [None] * len(cascade.events)
    rows = zip(given["events"], *(given[name] or blank for name in ("reached", "values", "counts")), strict=True)
    kept = []
    for time, name, value, count in sorted(rows, key=lambda row: (row[0], row[1] or "", row[2] or 0)):
        first = next((row for row in kept if name and row[1] == name), None)
        if first is None:
            kept.append([time, name, value, count])
        elif value is not None:
            first[2] += value
    for at, name in enumerate(("events", "reached", "values", "counts")):
        column = [row[at] for row in kept]
        if name != "events" and not any(value is not None for value in column):
            column = [] if name == "reached" and given["reached"] == [] else None
        given[name] = column
    others = {name: given[name] or None for name in ("amounts", "delays")}
    return given | others | {"sources": list(dict.fromkeys(cascade.sources))}


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(any_cascade(), max_size=4))
def test_a_batch_holds_each_cascade_in_its_stored_form(cascades):
    expected = [slowly(cascade) for cascade in cascades]
    batch = CascadeBatch.of(cascades)
    assert [plain(cascade) for cascade in batch] == expected
    assert [plain(cascade) for cascade in batch.take(np.arange(len(batch))[::-1])] == expected[::-1]
    joined = CascadeBatch.concatenate([CascadeBatch.of([cascade]) for cascade in cascades])
    assert [plain(cascade) for cascade in joined] == expected


@pytest.mark.parametrize(
    ("cascade", "message"),
    [
        ({"sources": ["a"]}, "give a reachcurve.Cascade"),
        (Cascade("ab"), "sources is 'ab'; give a list of strings"),
        (Cascade(["a", 7]), r"sources\[1\] is 7; give a string"),
        (Cascade(["a", ["b"]]), r"sources\[1\] is \['b'\]"),
        (Cascade(["a"], 3), "events is 3; give a list of numbers"),
        (Cascade(["a"], [1, "2"]), r"events\[1\] is '2'; give a number"),
        (Cascade(["a"], [True]), r"events\[0\] is True"),
        (Cascade(["a"], [None]), r"events\[0\] is None"),
        (Cascade(["a"], np.ones((2, 2))), r"events\[0\] is array"),
        (Cascade(["a"], np.array([1, np.nan])), r"events\[1\] is nan"),
        (Cascade(["a"], [-1]), r"events\[0\] is -1; give a number from 0"),
        (Cascade(["a"], [np.inf]), r"events\[0\] is inf"),
        (Cascade(["a"], [1, 6], 5), r"events\[1\] is 6, past the window of 5\. Widen"),
        (Cascade(["a"], [1743298200000], 48), "looks like an epoch time"),
        (Cascade(["a"], window=0), "window is 0; give a number above 0"),
        (Cascade(["a"], window=np.nan), "window is nan"),
        (Cascade(["a"], start="2025-01-01"), "give a datetime"),
        (Cascade(["a"], [1], reached=[]), "0 ids for 1 events"),
        (Cascade(["a"], [1], reached=[5]), r"reached\[0\] is 5"),
        (Cascade(["a"], [1], reached=["p"], counts=[1]), "both `counts` and `reached`"),
        (Cascade(["a"], [0], counts=[1]), "not after the start"),
        (Cascade(["a"], [2, 1], counts=[1, 1]), r"events\[1\] is 1, not after the one before, which is 2"),
        (Cascade(["a"], [1], values=[-2]), r"values\[0\] is -2"),
        (Cascade(["a"], amounts=[1]), "give a number for each source"),
        (Cascade(["a"], amounts={"b": 1}), "'b' is not among the cascade's sources, 'a'"),
        (Cascade(["a"], amounts={"a": -1}), r"amounts\['a'\] is -1"),
        (Cascade(["a"], window=1, delays={"a": 2}), r"delays\['a'\] is 2, past the window"),
    ],
)
def test_a_bad_cascade_is_named_with_its_value(cascade, message):
    with pytest.raises(InvalidInput, match=f"^cascade 2: .*{message}"):
        CascadeBatch.of([Cascade(["z"], np.ones(1)), cascade])


def test_a_running_cascade_may_have_a_source_that_is_still_to_start():
    batch = CascadeBatch.of([Cascade(["a"], window=1, delays={"a": 2})], running=True)
    assert batch["delays"].tolist() == [2]


def test_a_stream_is_cut_into_bounded_batches_and_numbered_throughout():
    small, large = Cascade(["a"]), Cascade(["a"], np.zeros(MOST_VALUES))
    stream = [*[small] * (MOST_CASCADES + 1), large, small, CascadeBatch.of([small] * 3)]
    assert [len(batch) for batch in batches(iter(stream))] == [MOST_CASCADES, 2, 1, 3]
    with pytest.raises(InvalidInput, match=f"^cascade {MOST_CASCADES + 7}:"):
        list(batches([*stream, Cascade(["a"], [-1])]))
