"""Measurements, peers and rivals. Nothing here ships in the wheel."""

import os

for _library in ("OPENBLAS", "OMP", "MKL"):  # before NumPy loads: both sides of a ratio get one thread, as a job does
    os.environ.setdefault(f"{_library}_NUM_THREADS", "1")
