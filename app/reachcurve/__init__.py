"""Learn from past cascades how many responses a set of sources brings by time t, and which sources to pick.

The names in `__all__` are the public Python surface (docs/library.md). Everything in submodules may change.
"""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING

from reachcurve.errors import (
    Busy,
    Conflict,
    InvalidInput,
    NotFound,
    ReachcurveError,
    TooLarge,
    UnknownSource,
)

if TYPE_CHECKING:
    from reachcurve.cascade import Cascade
    from reachcurve.client import Client
    from reachcurve.client.errors import AccessDenied, JobFailed, Unavailable
    from reachcurve.formats.files import read_cascades, read_costs, read_sources
    from reachcurve.formats.times import parse_duration
    from reachcurve.learning.learner import Learner, TCoverageLearner
    from reachcurve.model.model import Model
    from reachcurve.model.weights_file import load_model, save_model
    from reachcurve.planning.evaluation import evaluate_plan
    from reachcurve.planning.frontier import plan_frontier
    from reachcurve.planning.plan import select_seeds
    from reachcurve.planning.spend.allocation import allocate_budget
    from reachcurve.planning.spend.responses import response_curves
    from reachcurve.schemas.layout import Ambiguous, Layout
    from reachcurve.track_record.accuracy import accuracy
    from reachcurve.track_record.replay import backtest

__version__ = version("reachcurve")
__all__ = [
    "AccessDenied",
    "Ambiguous",
    "Busy",
    "Cascade",
    "Client",
    "Conflict",
    "InvalidInput",
    "JobFailed",
    "Layout",
    "Learner",
    "Model",
    "NotFound",
    "ReachcurveError",
    "TCoverageLearner",
    "TooLarge",
    "Unavailable",
    "UnknownSource",
    "accuracy",
    "allocate_budget",
    "backtest",
    "evaluate_plan",
    "load_model",
    "parse_duration",
    "plan_frontier",
    "read_cascades",
    "read_costs",
    "read_sources",
    "response_curves",
    "save_model",
    "select_seeds",
]

# Imported on first use: the command line must limit BLAS threads before NumPy loads.
_HOMES = {
    "client": ("Client",),
    "client.errors": ("AccessDenied", "JobFailed", "Unavailable"),
    "formats.files": ("read_cascades", "read_costs", "read_sources"),
    "schemas.layout": ("Ambiguous", "Layout"),
    "formats.times": ("parse_duration",),
    "cascade": ("Cascade",),
    "learning.learner": ("Learner", "TCoverageLearner"),
    "model.model": ("Model",),
    "model.weights_file": ("load_model", "save_model"),
    "planning.evaluation": ("evaluate_plan",),
    "planning.frontier": ("plan_frontier",),
    "planning.plan": ("select_seeds",),
    "planning.spend.allocation": ("allocate_budget",),
    "planning.spend.responses": ("response_curves",),
    "track_record.accuracy": ("accuracy",),
    "track_record.replay": ("backtest",),
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"reachcurve.{home}"), name)
        raise AttributeError(f"module 'reachcurve' has no attribute {name!r}")
