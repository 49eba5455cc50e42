"""CSV that is safe to open in a spreadsheet: text never runs as a formula, and numbers keep every digit."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

CSV_MEDIA_TYPE = "text/csv; charset=utf-8"

# Apostrophes that are there already count too, or removing ours could not be told from removing the user's.
FORMULA = r"'*[=+\-@\s\x1c-\x1f\uff1d\uff0b\uff0d\uff20]"
_FORMULA = re.compile(FORMULA)
_CHUNK = 64 * 1024


def write_csv(header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> Iterator[bytes]:
    """The file in chunks. Pass numbers as numbers: as text, a negative one would get an apostrophe."""
    buffer = io.StringIO()
    buffer.write("\ufeff")  # without it Excel does not take the file for UTF-8
    writer = csv.writer(buffer)
    writer.writerow(map(protect, header))
    for row in rows:
        writer.writerow([protect(cell) if isinstance(cell, str) else cell for cell in row])
        if buffer.tell() >= _CHUNK:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def protect(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unprotect(text: str) -> str:
    """The inverse of `protect`. Any other apostrophe, as in 's-Hertogenbosch, is part of the text."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
