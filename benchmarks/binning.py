"""What binning time costs: how far the curves of a fit lie from those of the same fit on much finer bins.

Another `random_state` at the finest bins shows how far they move by chance alone.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.speed._fit_inputs import anonymous_cascades
from reachcurve import Learner
from reachcurve.learning.data.reader import read_table
from reachcurve.learning.data.warp import N_BINS
from reachcurve.learning.learner import fit_table
from reachcurve.learning.progress import Progress

FINE = 8 * N_BINS
N_SETS, LARGEST_SET = 200, 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cascades", type=Path, help="NDJSON, plain or gzipped, instead of a simulated network")
    table = read_table(anonymous_cascades(parser.parse_args().cascades))
    rng, ids = np.random.default_rng(0), table.source_ids
    sizes = rng.integers(1, min(LARGEST_SET, len(ids)) + 1, N_SETS)
    sets = [rng.choice(ids, size, replace=False).tolist() for size in sizes]
    times = np.quantile(table.events.times, np.linspace(0.01, 1, 100))  # where the events are, and mostly inside bins

    def curves(method: str, n_bins: int, random_state: int = 0) -> np.ndarray:
        model = fit_table(Learner(method=method, random_state=random_state), table, Progress(), n_bins)
        return np.array([model.influence(sources, times).influence for sources in sets])

    print(f"Distance from the fit on {FINE} bins, in % of a set's final value, or of one event if that is more")
    print(f"{f'{N_SETS} random sets of up to {sizes.max()} sources':42}{'mean':>8}{'worst':>8}")
    for method in ("tcoverage", "auto"):
        fine = curves(method, FINE)
        for n_bins, random_state in ((N_BINS // 4, 0), (N_BINS, 0), (FINE, 1)):
            distance = 100 * np.abs(curves(method, n_bins, random_state) - fine) / np.maximum(fine[:, -1:], 1)
            name = f"{method}, {n_bins} bins{', another random_state' if random_state else ''}"
            print(f"{name:42}{distance.mean():8.2f}{distance.max():8.2f}", flush=True)


if __name__ == "__main__":
    main()
