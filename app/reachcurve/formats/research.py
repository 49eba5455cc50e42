"""The text formats of diffusion research: netinf, infopath, forest and deephawkes. Each has a cascade a line."""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import BinaryIO

from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.formats.calendars import Span, calendar_of, to_date
from reachcurve.formats.reading import Given, Reading, validated
from reachcurve.formats.text import blocks, lines_of
from reachcurve.formats.times import elapsed, looks_like_epoch
from reachcurve.limits import MAX_EVENTS, MAX_ID_BYTES, MAX_LINE_BYTES, MAX_NODE_NAMES, MAX_SOURCES
from reachcurve.notices import advise, quote
from reachcurve.schemas.layout import Ambiguous

Act = tuple[str, Decimal]

_NUMBER = re.compile(r"[+-]?(\d{1,30}(\.\d*)?|\.\d+)([eE][+-]?\d{1,2})?", re.A)
_TURNED_ROUND = re.compile(r"[^\s,]+\s+[^\s,]+\s*(,|$)")  # `id time,id time`, as in the files of MS-HGAT
_MOST_NODES = MAX_EVENTS + MAX_SOURCES
_LINES = {
    "netinf": "id,time,id,time,...",
    "infopath": "cascade;id,time,id,time,...",
    "forest": "id,time id,time ..., or id time,id time,...",
    "deephawkes": "id, root, Unix start, count and paths such as root/id:offset, between tabs",
}


def read_forest(body: BinaryIO, reading: Reading) -> Iterator[Given]:
    for place, line in _lines(body, reading):
        if _TURNED_ROUND.match(line):
            acts = [pair.split() for pair in _split(",", line.rstrip(", "), place)]
            if any(len(act) != 2 for act in acts):
                raise _malformed(place, line, reading)
            yield _cascade(place, None, [(node, _number(time, place)) for node, time in acts], reading)
        elif line:
            pairs = [pair.rpartition(",") for pair in _split(r"(?<![,\s])\s+(?![,\s])", line, place)]
            if not all(node and "," not in node for node, _, _ in pairs):
                raise _malformed(place, line, reading)
            yield _cascade(place, None, [(node.strip(), _number(time, place)) for node, _, time in pairs], reading)


def read_netinf(body: BinaryIO, reading: Reading) -> Iterator[Given]:
    return _named(body, reading, lambda line: (None, line))


def read_infopath(body: BinaryIO, reading: Reading) -> Iterator[Given]:
    def cut(line: str) -> tuple[str | None, str]:
        id, _, rest = line.partition(";")
        return id.strip(), rest

    return _named(body, reading, cut)


def read_deephawkes(body: BinaryIO, reading: Reading) -> Iterator[Given]:
    for place, line in _lines(body, reading):
        if not line:
            continue
        fields = [field.strip('"') for field in line.split(maxsplit=4)]
        if len(fields) < 4 or not (fields[3].isdecimal() and len(fields[3]) < 10):
            raise _malformed(place, line, reading)
        id, root, start, count, *rest = fields
        acts = []
        for path in _split(r"\s+", rest[0], place) if any(rest) else []:
            nodes, _, offset = path.rpartition(":")
            if not nodes:
                raise _malformed(place, path, reading)
            acts.append((nodes.rpartition("/")[2], _number(offset, place)))
        if len(acts) - int(count) not in (0, 1):  # some files count the root, and some do not
            message = f"it says {count} paths, but has {len(acts):,}. Is the line cut short?"
            reading.findings.add("count_mismatch", place, message)
        if (root, Decimal(0)) not in acts:
            acts.append((root, Decimal(0)))
        later = _first_times(acts, place, reading)
        del later[root]
        began = _number(start, place)
        fields_read = {"id": id, "sources": [root], "events": list(map(float, later.values())), "reached": list(later)}
        if looks_like_epoch(float(began)):  # files of citations have a year there, and other units
            fields_read |= {"start": to_date(began, "seconds", place).isoformat(), "time_unit": "seconds"}
        yield validated(place, fields_read)


def _named(body: BinaryIO, reading: Reading, cut: Callable[[str], tuple[str | None, str]]) -> Iterator[Given]:
    """Lines of `id,name`, a blank line, then cascades. The names may be left out altogether."""
    names = _Names(use=reading.options.node_names is not False)
    in_table, any_cascade = True, False
    for place, line in _lines(body, reading):
        if not line.strip(",; "):  # a spreadsheet saves a blank line with its separators
            in_table = in_table and not names
            continue
        if names and not any_cascade and line.count(",") == 1 and ";" not in line:
            in_table = in_table or line.partition(",")[0].strip() not in names  # that blank line was among the names
        id, rest = cut(line)
        parts = [part.strip() for part in _split("[,;]", rest.rstrip(",; "), place, 2)]
        well_formed = len(parts) % 2 == 0
        if in_table and not names and well_formed and (id or len(parts) > 2):
            in_table = not all(_NUMBER.fullmatch(time) for time in parts[1::2])
        if in_table:
            if "," not in line or ";" in line.partition(",")[0]:
                raise _malformed(place, line, reading)
            names.add(place, line)
            continue
        if not well_formed:
            raise _malformed(place, line, reading)
        any_cascade, pairs = True, zip(parts[::2], parts[1::2], strict=True)
        yield _cascade(place, id, [(names.of(node, place), _number(time, place)) for node, time in pairs], reading)
    if in_table and names:
        raise InvalidInput("the file has lines of id,name but no cascade; a blank line must stand between the two")


class _Names:
    def __init__(self, *, use: bool) -> None:
        self._use = use
        self._names: dict[str, str] = {}
        self._taken: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._names)

    def __contains__(self, id: str) -> bool:
        return id in self._names

    def add(self, place: str, line: str) -> None:
        id, _, name = (part.strip() for part in line.partition(","))
        name = (name.rstrip(", ") or id) if self._use else id
        if self._names.get(id) == name:
            return
        if id in self._names:
            raise InvalidInput(f"{place} names node {quote(id)} again; is the blank line above the cascades missing?")
        if name in self._taken:
            cause = f"{place}: two nodes are named {quote(name)}"
            worded = advise(cause, "Rename one, or pass {} to use ids", "node_names=false")
            raise Ambiguous.about("node_names", ["false"], worded)
        if len(self._names) == MAX_NODE_NAMES:
            raise TooLarge(f"the file names more than {MAX_NODE_NAMES:,} nodes; remove the names to use ids")
        if max(len(id), len(name)) > MAX_ID_BYTES:
            raise InvalidInput(f"{place} is too long for id,name; is the blank line above the cascades missing?")
        self._names[id] = name
        self._taken.add(name)

    def of(self, id: str, place: str) -> str:
        if self._names and id not in self._names:
            raise InvalidInput(
                f"{place}: node {quote(id)} is not among the id,name lines above the first blank line; add it there"
            )
        return self._names.get(id, id)


def _cascade(place: str, id: str | None, acts: Sequence[Act], reading: Reading) -> Given:
    """The earliest are its sources."""
    first = _first_times(acts, place, reading)
    start = next(iter(first.values()))
    later = {node: time for node, time in first.items() if time != start}
    sources = [node for node in first if node not in later]
    fields: dict[str, object] = {"id": id, "sources": sources, "reached": list(later)}
    span = Span(float(start), float(max(time for _, time in acts)), whole=False, digits=False)
    unit, options = reading.number_unit(), reading.options
    # One line is too little to tell years or serial dates from plain numbers, but a Unix time is plain to see.
    if (options.epoch_unit or looks_like_epoch(span.high)) and (
        calendar := calendar_of(span, place, options.epoch_unit, unit, options.time_unit is not None, reading.findings)
    ):
        began = to_date(start, calendar, place)
        events = [elapsed(began, to_date(time, calendar, place), reading.unit, "time") for time in later.values()]
        return validated(place, {**fields, "events": events, "start": began.isoformat(), "time_unit": reading.unit})
    return validated(place, {**fields, "events": [float(time - start) for time in later.values()]})


def _first_times(acts: Sequence[Act], place: str, reading: Reading) -> dict[str, Decimal]:
    """Each node at its first time, the earliest first. Ties go by id, so that the order of a file leaves no trace."""
    first: dict[str, Decimal] = {}
    for node, time in sorted(acts, key=lambda act: act[::-1]):
        first.setdefault(node, time)
    if len(first) < len(acts):
        message = "someone appears more than once. Only their first time was kept."
        reading.findings.add("repeated_responses", place, message)
    return first


def _lines(body: BinaryIO, reading: Reading) -> Iterator[tuple[str, str]]:
    for first, block in blocks(body, reading.options.encoding, MAX_LINE_BYTES):
        if "cut_short" in (reading.options.leave_out or ()) and not block.endswith(("\n", "\r")):
            reading.findings.add(
                "rows_left_out", f"line {first}", "it has no line end, so it was left out as cut short."
            )
        else:
            yield from ((f"line {number}", line) for number, line in lines_of(first, block))


def _split(separator: str, line: str, place: str, per_node: int = 1) -> list[str]:
    parts = re.split(separator, line, maxsplit=per_node * _MOST_NODES)
    if len(parts) > per_node * _MOST_NODES:
        raise TooLarge(f"{place} lists more than {_MOST_NODES:,} nodes; put each cascade on its own line")
    return parts


def _number(text: str, place: str) -> Decimal:
    if not _NUMBER.fullmatch(text := text.strip()):
        raise InvalidInput(f"{place}: the time {quote(text)} is not a number such as 12.5; check it, and the format")
    return Decimal(text)


def _malformed(place: str, text: str, reading: Reading) -> InvalidInput:
    format = str(reading.options.format)
    return InvalidInput(f"{place} has {quote(text)}, but a cascade in {format} is {_LINES[format]}; check the format")
