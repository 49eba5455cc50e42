"""The `reachcurve` command."""

import io
import os
import sys


def main() -> None:
    # Before NumPy loads. Our matrices are small, and processes that each start a thread per core run many times slower.
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # an id must not fail where the terminal lacks its letters
        sys.stdout.reconfigure(errors="backslashreplace")
    from reachcurve.cli.commands import app

    app(prog_name="reachcurve")
