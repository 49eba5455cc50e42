"""Default training against the last release, each in a process of its own: CPU time, and peak memory."""

import json
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.speed import Figure, Options
from benchmarks.speed._large import write_ndjson
from benchmarks.speed._release import LAST_RELEASE, ROOT, checkout_release, run_in
from reachcurve import Cascade
from reachcurve.simulation import make_shop, make_world, shop_history

_SCRIPT = """
import gzip, json, resource, sys, time
from reachcurve import Cascade, Learner
def read():
    for line in (gzip.open if sys.argv[1].endswith(".gz") else open)(sys.argv[1], "rb"):
        yield Cascade(**{name: value for name, value in json.loads(line).items() if name not in ("id", "start")})
cascades, times = read() if sys.argv[2] == "1" else list(read()), []
for _ in range(int(sys.argv[2])):
    started = time.process_time()
    Learner().fit(cascades)
    times.append(time.process_time() - started)
print(json.dumps([min(times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss]))
"""


def measure(options: Options) -> Iterable[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder, rng = Path(name), np.random.default_rng(0)
        release = checkout_release(folder / "release", LAST_RELEASE)
        bundles = make_world("bundles", rng)
        files = {
            "a shop": _written(folder / "shop", shop_history(make_shop("shop-saturating", rng), rng)),
            "bundles": _written(folder / "bundles", bundles.cascades(bundles.training_sets(2000, rng), 1, rng)),
        }
        for label, file in ({options.cascades.name: options.cascades} if options.cascades else files).items():
            (ours, _), (theirs, _) = (run_in(code, _SCRIPT, file, 2) for code in (ROOT, release))
            yield Figure(f"training / 0.2.0's, {label}", ours / theirs, f"{ours:.1f} / {theirs:.1f} s", at_most=0.5)
        if not options.cascades:
            file = write_ndjson(folder / "million", count := options.scaled(1_000_000))
            (ours, peak), (theirs, their_peak) = (run_in(code, _SCRIPT, file, 1) for code in (ROOT, release))
            yield Figure(f"the same, {count:,} cascades", ours / theirs, f"{ours:.0f} / {theirs:.0f} s", at_most=1)
            yield Figure("  peak memory", peak / their_peak, f"{peak >> 10} / {their_peak >> 10} MiB", at_most=1)


def _written(path: Path, cascades: Iterable[Cascade]) -> Path:
    names = "sources", "events", "window", "counts", "amounts", "delays"
    rows = ({name: getattr(cascade, name) for name in names} for cascade in cascades)
    path.write_text("\n".join(json.dumps(row, default=np.ndarray.tolist) for row in rows))
    return path
