"""Finding ids in what is stored, and taking them out of reports and weights files, which keep every number."""

import io
import json
import re
import secrets
import zipfile
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from reachcurve.limits import MIB
from reachcurve.notices import quote

_ID_ARRAYS = ("source_ids", "responder_ids")
SOURCE_FIELDS, CASCADE_FIELDS = ("source", "sources", "test_next"), ("cascade", "cascades")
LABEL_FIELDS = ("region", "regions", "context", "category", *CASCADE_FIELDS)


class Aliases(dict[str, str]):
    """A random name for each erased id that something must still tell apart from others. It is stored nowhere."""

    def __missing__(self, id: str) -> str:
        return self.setdefault(id, f"erased-{secrets.token_hex(8)}")


def redacted(
    held: Any, ids: Collection[str], aliases: Aliases, field: str = "", among: Collection[str] = SOURCE_FIELDS
) -> Any:
    """JSON without `ids`, whether they stand in a field `among` those named or are quoted in a message."""
    if isinstance(held, dict):
        meant: dict[str, str] = {"name": "context"} if "category" in held else {}  # unlike a check's name
        return {key: redacted(item, ids, aliases, meant.get(key) or key, among) for key, item in held.items()}
    if isinstance(held, list):
        return [redacted(item, ids, aliases, field, among) for item in held]
    if not isinstance(held, str):
        return held
    if field in among:
        return aliases[held] if held in ids else held
    if "'" in held or '"' in held:
        for id in ids:
            if (quoted := quote(id)) in held:
                held = held.replace(quoted, quote(aliases[id]))
    return held


def mentions(held: Any, ids: Collection[str]) -> bool:
    """Whether a text in this JSON, or a key of it, holds one of `ids` as a word, as a column's name may."""
    if isinstance(held, dict):
        return mentions([*held, *held.values()], ids)
    if isinstance(held, list):
        return any(mentions(item, ids) for item in held)
    return isinstance(held, str) and any(
        re.search(rf"(?<![^\W_]){re.escape(id)}(?![^\W_])", held) for id in ids if id in held
    )


def ids_in(npz: bytes) -> set[str]:
    with np.load(io.BytesIO(npz)) as archive:
        return {id for name in _ID_ARRAYS if name in archive for id in json.loads(archive[name].item())}


def redacted_weights(
    npz: bytes,
    ids: Collection[str],
    aliases: Aliases,
    between_pieces: Callable[[], object],
    also: Callable[[Any], Any] = lambda report: report,
    labels: Mapping[str, str] | None = None,
) -> bytes:
    """The other arrays are copied a piece at a time, as they may be far larger than the file.

    `also` takes more out of the report. `labels` has new names for regions, and for the context's names and texts.
    """
    changed: dict[str, Any] = {}
    with np.load(io.BytesIO(npz)) as archive:
        for name in archive:
            if name in _ID_ARRAYS:
                changed[name] = json.dumps(redacted(json.loads(archive[name].item()), ids, aliases, "sources")).encode()
            elif labels and name.endswith("region_ids"):
                changed[name] = json.dumps([labels.get(id, id) for id in json.loads(archive[name].item())])
            elif labels and name.endswith((".names", ".categories")):
                changed[name] = np.array([labels.get(text, text) for text in archive[name].tolist()], np.str_)
        changed["report"] = json.dumps(also(redacted(json.loads(archive["report"].item()), ids, aliases)))
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(npz)) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            with old.open(name) as source, new.open(name, "w", force_zip64=True) as target:
                if (array := changed.get(name.removesuffix(".npy"))) is not None:
                    np.save(target, array, allow_pickle=False)
                    continue
                while piece := source.read(16 * MIB):
                    target.write(piece)
                    between_pieces()
    return file.getvalue()
