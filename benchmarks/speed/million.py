"""1,000,000 cascades, 20,000,000 events and 100,000 sources through the full stack, against a tenth of each."""

from collections.abc import Iterable

from benchmarks.speed import Figure, Options, seconds
from benchmarks.speed._large import source_id, write_ndjson
from benchmarks.speed._service import finished, full_stack, peak_mib, upload
from reachcurve.limits import MIB
from tests.support.api import ok

_CASCADES = 1_000_000


def measure(options: Options) -> Iterable[Figure]:
    count = options.scaled(_CASCADES)
    tenth, tenth_mib = _end_to_end(count // 10)
    whole, whole_mib = _end_to_end(count)
    for times in (tenth, whole):
        times["all four"] = sum(times.values())
    for step, taken in whole.items():
        name, detail = f"{step}, {count:,} / {count // 10:,} cascades", f"{taken:.2f} / {tenth[step]:.2f} s"
        yield Figure(name, taken / tenth[step], detail, at_most=12 if step == "all four" else None)
    yield Figure("worker's peak memory, GB", whole_mib * MIB / 1e9, f"a tenth: {tenth_mib * MIB / 1e9:.2f}", at_most=4)


def _end_to_end(count: int) -> tuple[dict[str, float], float]:
    """Seconds for each step on a new stack, and the peak MiB of the worker and its child together."""
    with full_stack(workers=1) as stack:
        api, (worker,) = stack.api, stack.workers
        file = write_ndjson(stack.launcher.folder / "cascades.ndjson", count)
        steps = {
            "upload": lambda: upload(api, file),
            "auto": lambda: finished(api, api.submit()),
            "first query": lambda: api.influence([source_id(number) for number in range(3)], 24),
            "plan of 50": lambda: ok(api.get("/seeds?k=50")),
        }
        times = {step: seconds(work) for step, work in steps.items()}
        return times, sum(map(peak_mib, (worker.popen.pid, *worker.children())))
