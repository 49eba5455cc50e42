"""Learn from past cascades how many responses a set of sources brings by time t, and which sources to pick.

The names in `__all__` are the public Python surface (docs/library.md). Everything in submodules may change.
"""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING

from reachcurve.errors import InvalidInput, ReachcurveError, UnknownSource

if TYPE_CHECKING:
    from reachcurve.learning.cascades import Cascade
    from reachcurve.learning.learner import Learner, TCoverageLearner
    from reachcurve.learning.model import Model
    from reachcurve.learning.weights_file import load_model, save_model
    from reachcurve.planning import select_seeds

__version__ = version("reachcurve")
__all__ = [
    "Cascade",
    "InvalidInput",
    "Learner",
    "Model",
    "ReachcurveError",
    "TCoverageLearner",
    "UnknownSource",
    "load_model",
    "save_model",
    "select_seeds",
]

# Imported on first use: the command line must limit BLAS threads before NumPy loads.
_HOMES = {
    "Cascade": "learning.cascades",
    "Learner": "learning.learner",
    "Model": "learning.model",
    "TCoverageLearner": "learning.learner",
    "load_model": "learning.weights_file",
    "save_model": "learning.weights_file",
    "select_seeds": "planning",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'reachcurve' has no attribute {name!r}")
    return getattr(import_module(f"reachcurve.{_HOMES[name]}"), name)
