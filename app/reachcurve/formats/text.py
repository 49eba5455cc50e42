"""Bytes to lines of text, and gzip to bytes, within limits."""

import codecs
import gzip
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, starmap
from typing import Any, BinaryIO

import webencodings

from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.formats.kinds import FORMATS, File
from reachcurve.limits import MAX_INFLATION, MAX_JSON_UPLOAD_BYTES, MIB
from reachcurve.notices import advise
from reachcurve.schemas.layout import Ambiguous

_JOINED = re.compile("(?<![^\r\n])\ufeff")  # files that were joined end to end each begin with a byte-order mark
_ENCODINGS = ("utf-8", "cp1252", "utf-16", "cp1250", "cp1251", "mac_roman", "shift_jis", "gb18030")


def blocks(body: BinaryIO, encoding: str | None, longest: int) -> Iterator[tuple[int, str]]:
    """Whole lines with their ends, about a MiB at a time, after the number of the first one.

    A byte-order mark outranks `encoding`.
    """
    name, number = encoding or "utf-8", 1
    rest: list[str] = []  # the pieces of a line that has not ended; joining them each time would take quadratic time
    chunks = iter(partial(body.read, min(MIB, longest)), b"")
    try:
        for text in webencodings.iter_decode(chunks, webencodings.Encoding(name, codecs.lookup(name)), "strict")[0]:
            if rest and rest[-1].endswith("\r"):
                text, rest = "".join([*rest, text]), []
            head = text.partition("\n")[0].partition("\r")[0]
            if sum(map(len, rest)) + len(head) > longest:
                raise TooLarge(f"line {number} is longer than {longest // MIB} MiB; check the file's format")
            if number == 1 and "\0" in head:
                raise UnicodeError
            cut = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1  # a last \r may be half of a line end
            if cut:
                block, rest = "".join([*rest, text[:cut]]), []
                yield number, _JOINED.sub("", block) if "\ufeff" in block else block
                number += n_line_ends(block)
            rest.append(text[cut:])
    except UnicodeError as error:
        read = error.object[: error.start].decode("latin-1") if isinstance(error, UnicodeDecodeError) else ""
        raise _undecodable(number + n_line_ends("".join([*rest, read])), encoding) from None
    if last := "".join(rest):
        yield number, last.removeprefix("\ufeff")


def lines(body: BinaryIO, encoding: str | None, longest: int) -> Iterator[tuple[int, str]]:
    """Each line after its number, without the spaces around it."""
    return chain.from_iterable(starmap(lines_of, blocks(body, encoding, longest)))


def lines_of(first: int, block: str) -> Iterator[tuple[int, str]]:
    return enumerate(map(str.strip, with_line_feeds(block).removesuffix("\n").split("\n")), first)


def with_line_feeds(block: str) -> str:
    return block.replace("\r\n", "\n").replace("\r", "\n") if "\r" in block else block


def n_line_ends(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def _undecodable(number: int, encoding: str | None) -> Ambiguous:
    advice = (
        "Save the file as UTF-8, or pass its encoding: {} for Excel's plain CSV in Western Europe and the Americas. "
        "A workbook needs {}, and a compressed body Content-Encoding: gzip"
    )
    worded = advise(f"line {number} is not {encoding or 'UTF-8'} text", advice, "encoding=cp1252", "format=xlsx")
    return Ambiguous.about("encoding", [name for name in _ENCODINGS if name != (encoding or "utf-8")], worded)


@contextmanager
def inflated(file: File, limit: int | None = None) -> Iterator[Any]:
    """The file's body. It is inflated before any is parsed, which is far slower, so a limit is met soon."""
    if not file.gzipped:
        yield file.body
        return
    limit = limit or FORMATS[file.format].limit
    with tempfile.TemporaryFile() as plain:
        try:
            with gzip.GzipFile(fileobj=file.body, mode="rb") as packed:
                while chunk := packed.read(MIB):
                    plain.write(chunk)
                    if plain.tell() > limit:
                        raise TooLarge(f"the gzip data inflates to more than {limit // MIB:,} MiB; split the file")
                    if plain.tell() > max(MAX_JSON_UPLOAD_BYTES, MAX_INFLATION * file.body.tell()):
                        raise TooLarge(f"the gzip data inflates more than {MAX_INFLATION} times; send it uncompressed")
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InvalidInput(f"the gzip data is damaged or cut short, or is not gzip: {error}") from None
        plain.seek(0)
        yield plain
