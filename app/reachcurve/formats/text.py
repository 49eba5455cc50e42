"""Bytes to lines of text, and gzip to bytes, within limits."""

import gzip
import io
import re
import zlib
from collections.abc import Generator
from typing import IO, BinaryIO

from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.limits import MAX_INFLATION, MAX_JSON_UPLOAD_BYTES, MIB
from reachcurve.notices import advise
from reachcurve.schemas.layout import Ambiguous

_UNDECODED = re.compile("[\ud800-\udfff]")


def lines(body: BinaryIO, encoding: str | None, longest: int) -> Generator[str]:
    """Each line with its line end, whichever kind that is."""
    number = 0
    # Undecodable bytes are kept as surrogates, so that the error can name their line.
    with io.TextIOWrapper(body, encoding=encoding or "utf-8", errors="surrogateescape", newline="") as text:
        try:
            while line := text.readline(longest + 1):
                number += 1
                if not line.isascii():
                    if _UNDECODED.search(line):
                        raise _undecodable(number, encoding)
                    line = line.removeprefix("\ufeff")  # on any line, as files get joined end to end
                if len(line) > longest:
                    raise TooLarge(f"line {number} is longer than {longest // MIB} MiB; check the file's format")
                if number == 1 and "\0" in line:
                    raise _undecodable(number, encoding)
                yield line
        except UnicodeError:
            raise _undecodable(number + 1, encoding) from None


def _undecodable(number: int, encoding: str | None) -> Ambiguous:
    advice = (
        "Save the file as UTF-8, or pass its encoding: {} for Excel's plain CSV in Western Europe and the Americas. "
        "A workbook needs {}, and a compressed body Content-Encoding: gzip"
    )
    worded = advise(f"line {number} is not {encoding or 'UTF-8'} text", advice, "encoding=cp1252", "format=xlsx")
    usual = ["utf-8", "cp1252", "utf-16", "cp1250", "cp1251", "mac_roman", "shift_jis", "gb18030"]
    return Ambiguous.about("encoding", [name for name in usual if name != (encoding or "utf-8")], worded)


def inflate(packed: BinaryIO, into: IO[bytes], limit: int) -> None:
    """All of it before any is parsed: inflating is far quicker, so that a body past a limit is refused soon."""
    try:
        with gzip.GzipFile(fileobj=packed, mode="rb") as inflated:
            while chunk := inflated.read(MIB):
                into.write(chunk)
                if into.tell() > limit:
                    raise TooLarge(f"the gzip data inflates to more than {limit // MIB:,} MiB; split the file")
                if into.tell() > max(MAX_JSON_UPLOAD_BYTES, MAX_INFLATION * packed.tell()):
                    raise TooLarge(f"the gzip data inflates more than {MAX_INFLATION} times; send it uncompressed")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InvalidInput(f"the gzip data is damaged or cut short, or is not gzip: {error}") from None
    into.seek(0)
