"""Bad input gets an error that names its cause and place. Never a 500, and nothing is stored."""

import gzip
import json

from reachcurve import limits
from reachcurve.formats import json_files, reading
from reachcurve.formats.kinds import FORMATS
from tests.support.api import JSON, NDJSON, lines, ok, refused

GOOD = b'{"sources": ["a"], "events": [1]}'
DATED = b'{"sources": ["a"], "start": "2025-03-30T00:30:00+01:00", "events": [%s]}'
BAD_LINES = [
    *[
        (b'{"sources": ["a"], "events": [1, %s]}' % value, "events[1]")
        for value in (b"NaN", b'"NaN"', b"1e999", b"-Infinity", b"true", b"-1", b"null", b'"1.5"', b"[1]", b"9" * 400)
    ],
    (b'{"sources": ["a\\u0000"], "events": []}', "NUL"),
    (b'{"sources": ["a\x00"], "events": []}', "not valid JSON"),
    (b'{"sources": ["\\ud800"], "events": []}', "not valid JSON"),
    (b'{"sources": ["a"], "events": [], "\\udc00": 1}', "not valid JSON"),
    (b'{"sources": ["caf\xe9"], "events": []}', "not UTF-8"),
    (b'{"sources": null, "events": []}', "sources"),
    (b'{"sources": "a", "events": []}', "sources is 'a'"),
    (b'{"sources": [""], "events": []}', "empty"),
    (b'{"sources": [7.0], "events": []}', "sources[0] is 7.0"),
    (b'{"sources": [true], "events": []}', "sources[0] is True"),
    (b'{"sources": [%s], "events": []}' % (b"9" * 5000), ""),
    (b'{"sources": ["%s"], "events": []}' % ("é".encode() * 257), "512 bytes"),
    (b'{"sources": ["a"]}', "events is required"),
    (b'{"sources": ["a"], "events": [], "windw": 5}', "unknown field 'windw'"),
    (b'{"sources": ["a"], "events": [], "window": 0}', "window is 0"),
    (b'{"sources": ["a"], "events": [], "window": NaN}', "window is nan"),
    (b'{"sources": ["a"], "events": [6], "window": 5}', "past the window"),
    (b'{"sources": ["a"], "events": [1, 2], "reached": ["u"]}', "1 ids for 2 events"),
    (b'{"sources": ["a"], "events": [1], "reached": ["\\u0000"]}', "reached[0]"),
    (b'{"sources": ["a"], "events": [], "id": "\\u0000"}', "NUL"),
    (b'{"sources": ["a"], "events": [], "start": "30/03/2025"}', "ISO 8601"),
    (b'{"sources": ["a"], "events": [], "start": "1701011200000"}', "ISO 8601"),
    (b'{"sources": ["a"], "events": [], "start": "2025-02-30"}', "day"),
    (b'{"sources": ["a"], "events": ["2025-03-30T03:30:00"]}', "`start`"),
    (DATED % b'"2025-03-30T03:30:00"', "only one has a time zone"),
    (DATED % b'"0001-01-01T00:00:00+14:00"', "before the start"),
    (b'{"sources": ["a"], "events": [1', "not valid JSON"),
    (b"[" * 100_000, "not valid JSON"),
    (b"// spring", "near '// spring'"),
    (b"7", "expected a JSON object"),
]


def nothing_is_stored(api):
    return ok(api.get("/datasets"))["datasets"] == []


def test_a_bad_third_line_is_named_and_nothing_is_stored(api, monkeypatch):
    monkeypatch.setattr(reading, "MOST_CASCADES", 1)
    for line, cause in BAD_LINES:
        five = [GOOD, GOOD, line, GOOD, GOOD]
        detail = refused(api.post("/cascades", content=b"\n".join(five), headers=NDJSON), 422)
        assert detail.startswith("line 3"), detail
        assert cause in detail
        assert len(detail) < 500
        detail = refused(api.post("/cascades", content=b"[%s]" % b",\n".join(five), headers=JSON), 422)
        assert "cascade 3" in detail or "line " in detail
    assert nothing_is_stored(api)


def test_a_body_of_the_wrong_kind_is_explained(api):
    for body, headers, status, cause in [
        (b"", NDJSON, 422, "no cascade"),
        (b"[]", JSON, 422, "no cascade"),
        (b"", JSON, 422, "not valid JSON"),
        (GOOD + b"\n" + GOOD, JSON, 422, "application/x-ndjson"),
        (b"[\n" + GOOD + b"\n]", NDJSON, 422, "application/json"),
        (b'{"cascades": [], "time_unit": "days"}', JSON, 422, "'time_unit' beside"),
        (GOOD.decode().encode("utf-16-le"), NDJSON, 422, "not UTF-8"),
        (GOOD, {}, 415, "missing"),
        (GOOD, {"Content-Type": "application/x-www-form-urlencoded"}, 415, "application/json"),
        (GOOD, {"Content-Type": "text/plain"}, 415, "format="),
        (GOOD, {**JSON, "Content-Encoding": "br"}, 415, "uncompressed"),
        (GOOD, {**JSON, "Content-Encoding": "gzip"}, 422, "not gzip"),
        (gzip.compress(GOOD)[:-6], {**JSON, "Content-Encoding": "gzip"}, 422, "cut short"),
        (gzip.compress(GOOD), JSON, 422, "Content-Encoding: gzip"),
    ]:
        assert cause in refused(api.post("/cascades", content=body, headers=headers), status)
    assert nothing_is_stored(api)


def test_uploads_past_a_limit_are_refused(api, monkeypatch):
    too_long = {**JSON, "Content-Length": str(limits.MAX_JSON_UPLOAD_BYTES + 1)}
    assert "x-ndjson" in refused(api.post("/cascades", content=GOOD, headers=too_long), 413)
    crowded = {"sources": ["a"], "events": [1] * (limits.MAX_EVENTS + 1)}
    assert "at most 1000000" in refused(api.post("/cascades", json=crowded), 422)

    monkeypatch.setattr(json_files, "MAX_LINE_BYTES", 100)
    assert "line 2 is longer" in refused(api.post("/cascades", content=GOOD + b"\n" + GOOD * 9, headers=NDJSON), 413)
    monkeypatch.setitem(FORMATS, "ndjson", FORMATS["ndjson"]._replace(limit=1000, advice="split it"))
    assert "split it" in refused(api.post("/cascades", content=iter([GOOD + b"\n"] * 50), headers=NDJSON), 413)
    assert nothing_is_stored(api)


def test_input_at_the_limits_is_taken(api):
    longest = "é" * (limits.MAX_ID_BYTES // 2)
    cascade = {"id": longest, "sources": [longest], "events": [1] * limits.MAX_EVENTS}
    ok(api.post("/cascades", content=lines([cascade]), headers=NDJSON), 201)
    assert len(ok(api.get(f"/cascades/{longest}"))["events"]) == limits.MAX_EVENTS


def test_bad_addresses_are_refused(trained):
    for address, status, cause in [
        ("/influence?source_s=a", 422, "'source_s'"),
        ("/influence?sources=a&t=-1", 422, "t[0] is -1"),
        ("/influence?sources=a&t=1,nan", 422, "t is 'nan'"),
        ("/influence?sources=a&t=1e999", 422, "finite"),
        ("/influence?sources=a&t=", 422, "number"),
        ("/influence?sources=a&t=" + "1," * limits.MAX_TIMES + "1", 422, "at most 10000"),
        ("/influence?sources=a%00", 422, "NUL"),
        ("/influence?sources=a&unknown=guess", 422, "'ignore'"),
        ("/influence?sources=a&model=1&model=2", 422, "more than once"),
        ("/influence?sources=a&model=0", 422, "model"),
        ("/influence?sources=a&model=" + "9" * 30, 422, "model"),
        ("/influence?sources=a&model=9", 404, "no model version 9"),
        ("/influence?sources=a&dataset=%00", 422, "dataset"),
        ("/influence?sources=a&dataset=", 422, "dataset"),
        ("/seeds", 422, "k is required"),
        ("/seeds?k=0", 422, "k is 0"),
        ("/seeds?k=1&t=nan", 422, "t is 'nan'"),
        ("/seeds?k=1&t=-1", 422, "t is -1"),
        ("/seeds?k=1&budgit=5", 422, "'budgit'"),
        ("/cascades?limit=0", 422, "limit"),
        ("/cascades?cursor=WzEsMWU5OTld", 422, "cursor"),
        ("/cascades?dataset=typo", 404, "'typo'"),
        ("/cascades/%00", 422, "NUL"),
        ("/sources?cursor=Ilx1MDAwMCI", 422, "cursor"),
        ("/sources?search=%00", 422, "search"),
        ("/jobs?cursor=é", 422, "cursor"),
        ("/jobs/%00", 422, "NUL"),
        ("/jobs/none", 404, "no job"),
        ("/models/first", 422, "version"),
        ("/models/" + "9" * 30, 422, "version"),
        ("/models/2/weights", 404, "no model version 2"),
        ("/datasets/%00", 422, "name"),
        ("/healthz?verbose=1", 422, "takes none"),
        ("/nowhere", 404, "no route"),
        ("/train", 405, "no route GET"),
    ]:
        assert cause in refused(trained.get(address), status), address


def test_bad_bodies_are_refused(trained):
    too_many = json.dumps({"sets": [["a"]] * 101, "t": [1] * limits.MAX_TIMES}).encode()
    for route, body, cause in [
        ("/seeds", b'{"k": 1, "budgit": 5}', "unknown field 'budgit'"),
        ("/seeds", b'{"k": true}', "k is True"),
        ("/seeds", b'{"k": 1, "t": NaN}', "t is nan"),
        ("/seeds", b'{"k": 1, "candidates": ["\\ud800"]}', "not valid JSON"),
        ("/seeds", b"", "the body is required"),
        ("/seeds", b"[]", "expected a JSON object"),
        ("/influence", b'{"sets": ["a"]}', "sets[0] is 'a'"),
        ("/influence", b'{"sets": [["a"]], "t": []}', "t is []"),
        ("/influence", b'{"sets": [["a"]], "t": "1"}', "t[0] is '1'"),
        ("/influence", b'{"sets": [["a"], ["zz"]]}', "sets[1]: the model never saw 'zz'"),
        ("/influence", too_many, "split the request"),
        ("/train", b'{"horizon": 1e999}', "horizon is inf"),
        ("/train", b'{"horizon": 0}', "horizon is 0"),
        ("/train", b'{"method": "magic"}', "'tcoverage'"),
        ("/train", b'{"n_features": 99999999}', "n_features"),
        ("/train", b'{"bandwidth": 5}', "bandwidth"),
        ("/train", b'{"random_state": -1}', "random_state"),
        ("/train", b'{"population": 3}', "one cascade alone has 4 events"),
        ("/train", b"\xff\xfe", "not valid JSON"),
        ("/train", b"[" * 100_000, "not valid JSON"),
        ("/models/1/promote", b'{"dataset": "other"}', "takes no body"),
    ]:
        assert cause in refused(trained.post(route, content=body, headers=JSON), 422), body[:80]
    assert "application/json" in refused(trained.post("/train", data={"horizon": 5}), 415)
    refused(trained.post("/seeds", content=b" " * (limits.MAX_BODY_BYTES + 1), headers=JSON), 413)
    assert len(ok(trained.get("/jobs"))["jobs"]) == 1
