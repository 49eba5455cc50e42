"""A model as an .npz file of plain arrays, with no pickle. Every format version ever written stays readable.

The names are written out here, not taken from the classes, so that renaming a field cannot change the format.
"""

import json
import os
import zipfile
from dataclasses import asdict
from typing import Any, BinaryIO

import numpy as np

from reachcurve.errors import InvalidInput
from reachcurve.model.blend import Blend, Part
from reachcurve.model.features import FeatureCoverage
from reachcurve.model.history import History
from reachcurve.model.intervals import Intervals
from reachcurve.model.model import Model
from reachcurve.model.report import Report
from reachcurve.model.segments import Extension, Fans, SegmentCoverage
from reachcurve.model.time_axis import TimeAxis

FORMAT_VERSION = 1

_NAMES = {  # in the order of each class's fields
    TimeAxis: "knots position_before position_after bin_ends",
    History: "cascades_seen watched_until answered linked company",
    Intervals: "checkpoints alone deviations team correlations unheard doubt unknowable ceiling",
    FeatureCoverage: "arrived weights jump_starts jump_features jump_bins",
    SegmentCoverage: "sizes chances arrived",
    Fans: "fan_sizes fan_segments fan_starts fan_index fan_chances",
    Extension: "horizon late_rate late_trend",
}


def save_model(model: Model, file: str | os.PathLike[str] | BinaryIO) -> None:
    """Write a model. As in NumPy, a file name without `.npz` gets that ending."""
    arrays = {**_named(model.function.axis), **_named(model.history), **_named(model.intervals)}
    for number, part in enumerate(model.function.parts):
        pieces = [part, part.fans, part.extension] if isinstance(part, SegmentCoverage) else [part]
        for piece in filter(None, pieces):
            arrays |= {f"part{number}_{name}": array for name, array in _named(piece).items()}
    if model.responder_ids:
        arrays["responder_ids"] = json.dumps(model.responder_ids).encode()
    np.savez_compressed(
        file,
        allow_pickle=False,
        format_version=FORMAT_VERSION,
        report=json.dumps(asdict(model.report), allow_nan=False),
        source_ids=json.dumps(model.source_ids).encode(),  # an array of text pads every id to the longest
        parts=len(model.function.parts),
        **arrays,
    )


def load_model(file: str | os.PathLike[str] | BinaryIO) -> Model:
    """Read a file from `save_model` or from `GET /models/{version}/weights`."""
    try:
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:  # type: ignore[arg-type]
            stored = dict(archive)
        version = int(stored["format_version"])
        if version <= FORMAT_VERSION:
            return _model(stored)
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise InvalidInput(f"this is not a whole reachcurve weights file ({error}); download it again") from error
    raise InvalidInput(f"these weights have format {version}, newer than {FORMAT_VERSION}; upgrade reachcurve")


def _named(piece: Any) -> dict[str, Any]:
    fields = [name for name in piece.__dataclass_fields__ if name != "axis"]
    return {name: getattr(piece, field) for name, field in zip(_NAMES[type(piece)].split(), fields, strict=False)}


def _model(stored: dict[str, Any]) -> Model:
    def read(kind: type, prefix: str = "") -> list[Any]:
        return [stored[prefix + name][()] for name in _NAMES[kind].split()]

    def part(prefix: str) -> Part:
        if prefix + "weights" in stored:
            return FeatureCoverage(axis, *read(FeatureCoverage, prefix))
        sizes, chances, arrived = read(SegmentCoverage, prefix)
        extension = Extension(*read(Extension, prefix)) if prefix + "horizon" in stored else None
        return SegmentCoverage(axis, sizes, chances, arrived, Fans(*read(Fans, prefix)), extension)

    axis = TimeAxis(*read(TimeAxis))
    return Model(
        tuple(json.loads(stored["source_ids"].item())),
        History(*read(History)),
        Blend(tuple(part(f"part{number}_") for number in range(stored["parts"]))),
        Intervals(*read(Intervals)),
        Report.from_dict(json.loads(stored["report"].item())),
        tuple(json.loads(stored["responder_ids"].item())) if "responder_ids" in stored else (),
    )
