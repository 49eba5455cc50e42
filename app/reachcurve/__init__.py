"""Learn from past cascades how many responses a set of sources brings by time t, and which sources to pick."""

import re
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

# The public names are those of __init__.pyi. Each is imported on first use, so that a client loads no NumPy, and the
# command line can limit BLAS threads before it loads.
_STUB = Path(__file__).with_suffix(".pyi").read_text()
_HOMES = {name: module for module, name in re.findall(r"^from (\S+) import (\w+)", _STUB, re.MULTILINE)}

__all__ = sorted(_HOMES)
__version__ = version("reachcurve")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'reachcurve' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
