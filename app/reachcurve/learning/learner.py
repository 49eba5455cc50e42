"""The one entry to training, for every method."""

from dataclasses import dataclass
from typing import Literal

from reachcurve.learning.tcoverage import TCoverageLearner


@dataclass(frozen=True, kw_only=True)
class Learner(TCoverageLearner):
    method: Literal["auto", "tcoverage"] = "auto"
