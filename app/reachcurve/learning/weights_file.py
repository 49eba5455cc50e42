"""A model as an .npz file of plain arrays, with no pickle. Every format version ever written stays readable."""

import json
import os
import zipfile
from dataclasses import asdict
from typing import BinaryIO

import numpy as np

from reachcurve.errors import InvalidInput
from reachcurve.learning.coverage import FeatureCoverage
from reachcurve.learning.model import Model
from reachcurve.learning.report import Report
from reachcurve.learning.time_axis import TimeAxis

FORMAT_VERSION = 1


def save_model(model: Model, file: str | os.PathLike[str] | BinaryIO) -> None:
    """Write a model. As in NumPy, a file name without `.npz` gets that ending."""
    function, axis = model.function, model.function.axis
    np.savez_compressed(
        file,
        allow_pickle=False,
        format_version=FORMAT_VERSION,
        report=json.dumps(asdict(model.report), allow_nan=False),
        source_ids=np.array(model.source_ids),
        cascades_seen=model.cascades_seen,
        watched_until=model.watched_until,
        weights=function.weights,
        jump_starts=function.starts,
        jump_features=function.jump_features.astype(np.int32),
        jump_bins=function.jump_bins.astype(np.int16),
        arrived=function.arrived,
        knots=axis.knots,
        position_before=axis.before,
        position_after=axis.after,
        bin_ends=axis.bin_ends,
    )


def load_model(file: str | os.PathLike[str] | BinaryIO) -> Model:
    """Read a file from `save_model` or from `GET /models/{version}/weights`."""
    try:
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:  # type: ignore[arg-type]
            stored = dict(archive)
        version = int(stored["format_version"])
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise InvalidInput(f"this is not a whole reachcurve weights file ({error}); download it again") from error
    if version > FORMAT_VERSION:
        raise InvalidInput(f"these weights have format {version}, newer than {FORMAT_VERSION}; upgrade reachcurve")
    function = FeatureCoverage(
        TimeAxis(stored["knots"], stored["position_before"], stored["position_after"], stored["bin_ends"]),
        stored["arrived"],
        stored["weights"],
        stored["jump_starts"],
        stored["jump_features"].astype(np.int64),
        stored["jump_bins"].astype(np.int64),
    )
    report = Report.from_dict(json.loads(stored["report"].item()))
    source_ids = tuple(stored["source_ids"].tolist())
    return Model(source_ids, stored["cascades_seen"], stored["watched_until"], function, report)
