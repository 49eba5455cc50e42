"""The experiments of Du, Liang, Balcan and Song (NIPS 2014), with every rival. docs/paper.md shows the results."""

import os

# Before NumPy loads: run times are CPU times, which idle BLAS threads would inflate.
for _library in ("OPENBLAS", "OMP", "MKL"):
    os.environ.setdefault(f"{_library}_NUM_THREADS", "1")
