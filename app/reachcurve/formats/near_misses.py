"""Ids stay exactly as given. In a table that people typed into, some are slips, and deserve a warning."""

import re
import unicodedata

from reachcurve.formats.reading import Findings
from reachcurve.notices import quote

_MOST_COMPARED = 200_000
_NO_VALUE = {"nan", "n/a", "null", "none", "<na>"}  # NA is as often North America


class NearMisses:
    def __init__(self, kind: str, findings: Findings) -> None:
        self._kind, self._findings = kind, findings
        self._ids: dict[str, None] = {}

    def add(self, ids: list[str]) -> None:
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
                self._add(
                    "joined_sources",
                    id,
                    "it was read as one source. If it is several, put | between them, or pass list_separator.",
                )

    def _add(self, code: str, id: str, message: str) -> None:
        self._findings.add(code, f"{self._kind} {quote(id)}", message)
