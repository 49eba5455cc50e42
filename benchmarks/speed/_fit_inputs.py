"""The cascades that fits are measured on."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from reachcurve import Cascade, InvalidInput
from reachcurve.formats.files import read_file
from reachcurve.simulation import HORIZON
from reachcurve.simulation.networks import LEVELS, weibull_cascades


def anonymous_cascades(path: Path | None) -> list[Cascade]:
    """Those of a file without `reached`, or the paper's size: 1,024 nodes and 8 cascades for each of 1,024 sets."""
    if path is None:
        return weibull_cascades(LEVELS, 2**LEVELS, HORIZON, np.random.default_rng(0))
    try:
        return [replace(cascade, reached=None) for cascade in read_file(path).cascades]
    except InvalidInput as error:
        raise SystemExit(str(error)) from None
