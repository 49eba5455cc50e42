"""A model as an .npz file of plain arrays, with no pickle. Every format version ever written stays readable.

Each array is named by the path of its field, such as `part0.fans.sizes`, so renaming a stored field changes the format;
tests/released then fails. A field that is None is left out. Arrays of earlier formats are converted when they are read.
"""

import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import asdict, fields, is_dataclass
from tokenize import TokenError
from typing import Any, BinaryIO, get_args, get_type_hints

import numpy as np

from reachcurve.errors import InvalidInput
from reachcurve.model.blend import Blend
from reachcurve.model.fan import Launch
from reachcurve.model.features import FeatureCoverage
from reachcurve.model.model import Model
from reachcurve.model.outcomes import Law
from reachcurve.model.report import Report
from reachcurve.model.segments import SegmentCoverage
from reachcurve.model.time_axis import TimeAxis

FORMAT_VERSION = 3
COMPONENTS = {kind.kind: kind for kind in (FeatureCoverage, SegmentCoverage)}

_IDS = ("source_ids", "responder_ids")  # as JSON: an array of text pads every id to the longest
_APART = ("axis", "function", "report", *_IDS)
# What zipfile, zlib and NumPy's header parser raise on damaged bytes, beside a missing array's KeyError or TypeError.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError, TokenError, OSError)
_WIDTH_TRAIT = 4  # its place among the traits of format 2
_FORMAT_1 = {
    "knots": "axis.knots",
    "position_before": "axis.before",
    "position_after": "axis.after",
    "bin_ends": "axis.bin_ends",
    "cascades_seen": "history.cascades",
    **{name: f"history.{name}" for name in ("watched_until", "answered", "linked", "company")},
    **{name: f"intervals.{name}" for name in ("alone", "deviations", "correlations", "ceiling")},
    "checkpoints": "intervals.times",
    "team": "intervals.group",
    "unheard": "intervals.least_upper",
    "doubt": "intervals.overlap_deviation",
    "unknowable": "intervals.overlap_unknown",
    "jump_starts": "starts",
    **{f"fan_{name}": f"fans.{name}" for name in ("sizes", "starts", "index", "chances")},
    "fan_segments": "fans.segment_of",
    "horizon": "extension.horizon",
    "late_rate": "extension.rate",
    "late_trend": "extension.trend",
}


def save_model(model: Model, file: str | os.PathLike[str] | BinaryIO) -> None:
    """Write a model. As in NumPy, a file name without `.npz` gets that ending."""
    arrays = dict(stored_arrays(model))
    arrays |= {name: json.dumps(getattr(model, name)).encode() for name in _IDS}
    arrays |= {f"part{number}.kind": part.kind for number, part in enumerate(model.function.parts)}
    report, parts = json.dumps(asdict(model.report), allow_nan=False), len(model.function.parts)
    np.savez_compressed(file, allow_pickle=False, format_version=FORMAT_VERSION, report=report, parts=parts, **arrays)


def load_model(file: str | os.PathLike[str] | BinaryIO) -> Model:
    """Read a file from `save_model` or from `GET /models/{version}/weights`."""
    if isinstance(file, str | os.PathLike):
        with open(file, "rb") as opened:
            return load_model(opened)
    try:
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if damaged := archive.zip.testzip():  # type: ignore[union-attr]
                raise zipfile.BadZipFile(f"{damaged} is damaged")
            stored = dict(archive)
        version = int(stored["format_version"])
        if version <= FORMAT_VERSION:
            for convert in (_from_format_1, _from_format_2)[version - 1 :]:
                stored = convert(stored)
            return _model(stored)
    except _DAMAGE as error:
        raise InvalidInput(f"this is not a whole reachcurve weights file ({error}); download it again") from error
    raise InvalidInput(f"these weights have format {version}, newer than {FORMAT_VERSION}; upgrade reachcurve")


def stored_arrays(model: Model) -> Iterator[tuple[str, Any]]:
    """Every number of a model, by its name in the file."""
    yield from _arrays(model, "")
    yield from _arrays(model.function.axis, "axis.")
    for number, part in enumerate(model.function.parts):
        yield from _arrays(part, f"part{number}.")


def _arrays(piece: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for field in fields(piece):
        if field.name not in _APART and (value := getattr(piece, field.name)) is not None:
            yield from (
                _arrays(value, f"{prefix}{field.name}.") if is_dataclass(value) else [(prefix + field.name, value)]
            )


def _read(kind: Any, stored: dict[str, Any], prefix: str, **apart: Any) -> Any:
    """The inverse of `_arrays`. A field that the file lacks gets its default."""
    found, hints = {}, get_type_hints(kind)
    for name in (field.name for field in fields(kind) if field.name not in _APART):
        if prefix + name in stored:
            found[name] = stored[prefix + name][()]
        elif any(key.startswith(f"{prefix}{name}.") for key in stored):
            inner = next(filter(is_dataclass, (hints[name], *get_args(hints[name]))))
            found[name] = _read(inner, stored, f"{prefix}{name}.")
    return kind(**found, **apart)


def _model(stored: dict[str, Any]) -> Model:
    axis = _read(TimeAxis, stored, "axis.")
    prefixes = [f"part{number}." for number in range(stored["parts"])]
    parts = tuple(_read(COMPONENTS[str(stored[prefix + "kind"])], stored, prefix, axis=axis) for prefix in prefixes)
    ids = {name: tuple(json.loads(stored[name].item())) for name in _IDS if name in stored}
    report = Report.from_dict(json.loads(stored["report"].item()))
    model: Model = _read(Model, stored, "", function=Blend(parts), report=report, **ids)
    return model


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    renamed = {}
    for key, array in stored.items():
        part, name = found.groups() if (found := re.fullmatch(r"(part\d+)_(.+)", key)) else ("", key)
        renamed[f"{part}.{_FORMAT_1.get(name, name)}".lstrip(".")] = array
    for part in (f"part{number}" for number in range(stored["parts"])):
        renamed[f"{part}.kind"] = (FeatureCoverage if f"{part}.weights" in renamed else SegmentCoverage).kind
    return renamed


def _from_format_2(stored: dict[str, Any]) -> dict[str, Any]:
    """Its law of outcomes also depended on the number of sources, which let a quantile fall when one was added."""
    if "outcomes.worth" not in stored:
        return stored
    laws: dict[str, Any] = {}
    for stage in ("before", "running"):
        for key, array in stored.items():
            if re.match(r"outcomes\.(pace|spread|log_totals)", key):
                laws[key.replace("outcomes.", f"outcomes.{stage}.")] = array
        least, most, slopes = (stored[f"outcomes.{stage}.{name}"] for name in ("least", "most", "coefficients"))
        slopes = slopes + np.outer(np.eye(len(least))[0], least[_WIDTH_TRAIT] * slopes[_WIDTH_TRAIT])
        for name, array in (("least", least), ("most", most), ("coefficients", slopes)):
            laws[f"outcomes.{stage}.calibration.{name}"] = np.delete(array, _WIDTH_TRAIT, axis=0)
    report, before = json.loads(stored["report"].item()), _read(Law, laws, "outcomes.before.")
    whole, least = bool(stored["outcomes.whole"]), float(stored["outcomes.least"])
    combined = report["data"]["largest_set"] > 1 or bool(report["fitted"]["amounts"])
    doubts = np.square(stored["intervals.deviations"][:-1, -1] / (stored["intervals.alone"][:-1, -1] + 1e-30))
    doubt = min(float(np.median(np.repeat(doubts, stored["history.cascades"]))), 1.0)
    largest, most = (
        float(np.exp(before.log_totals[-1])),
        np.inf if "baseline.rate" in stored else stored["intervals.ceiling"],
    )
    launch = Launch.of(before, largest=largest, combined=combined / 2, whole=whole, least=least, most=most, doubt=doubt)
    added = dict(_arrays(launch, "outcomes.launch.")) | {"outcomes.value": stored["outcomes.worth"]}
    return stored | laws | added
