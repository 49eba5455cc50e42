"""Ids in the cells of a table. Most stand as they are; one that a cell would change is written as a JSON list."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from pydantic_core import from_json

from reachcurve.errors import InvalidInput
from reachcurve.formats.spellings import EXACT_AS_A_FLOAT, NEVER_AN_ID, Cell
from reachcurve.formats.spreadsheet import unprotect
from reachcurve.notices import advise, quote

if TYPE_CHECKING:  # a client writes ids, and starts without NumPy
    from reachcurve.formats.reading import Findings, Worded

NOBODY = "[]"  # as sources, a control; in `reached` of a cascade without events, that nobody responded
NOT_RECORDED = "null"
NOT_CALCULATED = "#NOT CALCULATED"
LONGEST_REPEATED = 1000  # characters of ids that an export puts on every row; more would grow it as sources times rows

TOTAL = re.compile(r"(?is:(grand |sub-?)?totals?(:.*)?|sum)")
UNATTRIBUTED = r"(?i:\(?(direct|organic|unattributed)\)?|\(direct\) / \(none\))"
CONTROL = (
    rf"(?i:{UNATTRIBUTED}|\(?(none|baseline|(control|hold[ -]?out)([ _-]?group)?|kontroll(e|gruppe)|contrôle|"
    r"no[ _-](campaign|e?-?mail|contact|treatment)|(groupe )?témoin|(grupo (de )?)?controle?)\)?)"
)
_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NULL!|NUM!|SPILL!|CALC!|NOT CALCULATED)")
_ROUNDED = re.compile(r"\d[.,]\d+E\+(1[1-9]|[2-9]\d)")  # how a spreadsheet saves a long number
LIST = re.compile(r"""\[\s*["'].*["']\s*\]|\[\s*\d+(\s*,\s*\d+)+\s*\]""", re.S)
BRACKETED = re.compile(r"""\[[^\[\]]*\]|\{[^{}]*\}|c?\(["'].*["'],?\)""", re.S)  # a list of SQL, Python or R
_ITEM = re.compile(r"""(["'])((?:(?!\1)[^\\]|\\.)*+)\1|([^,\s][^,]*)""", re.S)
_MOST_COMPARED = 200_000
_NO_VALUE = {"nan", "n/a", "null", "none", "<na>"}  # NA is as often North America


def write_ids(ids: Sequence[str]) -> str:
    joined = "|".join(ids)
    plain = all(id == id.strip() and id.isprintable() and "|" not in id for id in ids)
    if (
        plain
        and joined not in NEVER_AN_ID
        and not any(pattern.fullmatch(joined) for pattern in (TOTAL, _ERROR, _ROUNDED, LIST))
    ):
        return joined
    return json.dumps(list(ids), ensure_ascii=False)


def read_ids(cell: Cell, separator: str = "|") -> list[str]:
    """A list in quotes is a list under any separator, so that every id can be written."""
    text = _text(cell)
    if listed := _listed(text):
        return listed
    if separator == "brackets" and BRACKETED.fullmatch(text):
        return _items(text)
    parts = [text] if separator == "none" else text.split("|" if separator == "brackets" else separator)
    return [id for part in parts if (id := part.strip())]


def read_id(cell: Cell) -> str:
    text = _text(cell)
    listed = _listed(text)
    return listed[0] if len(listed) == 1 else text


def _text(cell: Cell) -> str:
    if isinstance(cell, str):
        if cell[:1] == "#" and _ERROR.fullmatch(cell):
            raise InvalidInput("that is a spreadsheet's error, not an id; mend the formula")
        if "E+" in cell and _ROUNDED.fullmatch(cell):
            raise rounded_id()
        return unprotect(cell)
    if isinstance(cell, int | float):
        if not abs(cell) < EXACT_AS_A_FLOAT:
            raise rounded_id()
        return f"{cell:.15g}"
    return str(cell)


def rounded_id() -> InvalidInput:
    return InvalidInput(
        "a program has rounded this id as a number, so different ids may now be equal. "
        "Format the column as text, and fill it again from the original"
    )


def _listed(text: str) -> list[str]:
    if text[:1] != "[" or not LIST.fullmatch(text):
        return []
    try:
        ids = from_json(text)
    except ValueError:
        return _items(text)
    if not all(type(id) in (str, int) for id in ids):
        raise InvalidInput('write several ids as a|b, or as a JSON list such as ["a", "b"]')
    return [str(id) for id in ids]


def _items(text: str) -> list[str]:
    inside = text.removeprefix("c")[1:-1]
    if re.fullmatch(r"[\d\s]*", inside):  # NumPy puts no commas between numbers
        return inside.split()
    return [re.sub(r"\\(.)", r"\1", quoted) or bare.strip() for _, quoted, bare in _ITEM.findall(inside)]


class NearMisses:
    """Ids stay exactly as given. In a table that people typed into, some are slips, and deserve a warning."""

    def __init__(self, kind: str, findings: "Findings") -> None:
        self._kind, self._findings = kind, findings
        self._ids: dict[str, None] = {}

    def add(self, ids: Iterable[str]) -> None:
        if len(self._ids) < _MOST_COMPARED:
            self._ids.update(dict.fromkeys(ids))

    def warn(self) -> None:
        first: dict[str, str] = {}
        for id in self._ids:
            folded = " ".join(unicodedata.normalize("NFKC", id).casefold().split()).removesuffix(".0").rstrip(".,;")
            if (other := first.setdefault(folded, id)) != id:
                self._add("similar_ids", id, f"it is spelled almost like {quote(other)}, but counts as another.")
            if folded in _NO_VALUE:
                self._add(
                    "missing_value_id", id, "it was read as an id. If it means no value, mend or remove its rows."
                )
            parts = re.split("[,;]", id) if self._kind == "source" else []
            if len(parts) > 1 and any(part.strip() in self._ids for part in parts):
                advice = "If it is several, put | between them, or pass {}."
                self._add("joined_sources", id, advise("it was read as one source", advice, "list_separator"))

    def _add(self, code: str, id: str, message: "Worded") -> None:
        self._findings.add(code, f"{self._kind} {quote(id)}", message)
