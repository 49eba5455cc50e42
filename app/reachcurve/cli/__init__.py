"""The `reachcurve` command."""

import os


def main() -> None:
    # Before NumPy loads. Our matrices are small, and processes that each start a thread per core run many times slower.
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    from reachcurve.cli.commands import app

    app(prog_name="reachcurve")
