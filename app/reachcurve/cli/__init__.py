"""The `reachcurve` command."""

import gc
import io
import os
import sys
import warnings


def main() -> None:
    # Before NumPy loads. Our matrices are small, and processes that each start a thread per core run many times slower.
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    os.environ.setdefault("POLARS_MAX_THREADS", "1")  # likewise: a table is read in small parts
    if isinstance(sys.stdout, io.TextIOWrapper):  # an id must not fail where the terminal lacks its letters
        sys.stdout.reconfigure(errors="backslashreplace")
    if not sys.warnoptions:  # NumPy's notes on overflow are for developers; what a user must know is in `warnings`
        warnings.simplefilter("ignore", RuntimeWarning)
    gc.disable()  # imports make no garbage, and looking for it would take a tenth of a short command's time
    from reachcurve.cli.commands import application

    app = application(sys.argv[1] if sys.argv[1:] else "")
    gc.freeze()
    gc.enable()
    app(prog_name="reachcurve")
