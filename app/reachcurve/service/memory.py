"""Keeping a job within its worker's memory, so that it fails with advice instead of being killed. Linux only."""

import ctypes
import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy.linalg import blas

from reachcurve.errors import TooLarge
from reachcurve.limits import MIB

if sys.platform == "linux":
    import resource

ADVICE = "give the worker more memory, or train on fewer cascades, with a shorter horizon or with a lower n_features"

_SAFE_SHARE = 0.9  # of free memory; the rest is for page tables, and for pages that are mapped but not yet touched
_RESERVE = 32 * MIB  # a job stops this far below its cap, as some libraries abort if a small allocation fails
_CGROUP_FILES = {  # by controller: its mount, the limit, the use, and the part of that which is droppable file cache
    "": ("", "memory.max", "memory.current", "inactive_file"),
    "memory": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def allowance(setting_mib: int | None, sharers: int = 1, root: Path = Path("/")) -> int | None:
    """How many more bytes this process may take: the least that the machine, cgroups, rlimits and setting leave."""
    if sys.platform != "linux":
        return None
    _claim_blas_buffers()
    own, machine = _sizes(root / "proc/self/status"), _sizes(root / "proc/meminfo")
    pools = [(machine["MemTotal"], machine["MemAvailable"]), *_cgroups(root)]
    rooms = [int(_SAFE_SHARE * min(free, total // sharers - own["VmRSS"])) for total, free in pools]
    for kind, used in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            rooms.append(limit - own[used])
    if setting_mib is not None:
        rooms.append(setting_mib * MIB - own["VmRSS"])
    return max(0, min(rooms))


@contextmanager
def capped(room: int, on_progress: Callable[[float], None]) -> Iterator[Callable[[float], None]]:
    """The kernel refuses any allocation past `room` more bytes. The callback that this yields stops slow growth."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    cap = _mapped() + room
    if before[0] != resource.RLIM_INFINITY:
        cap = min(cap, before[0])

    def step(share: float) -> None:
        if _mapped() > cap - _RESERVE:
            raise MemoryError
        on_progress(share)

    try:
        try:
            step(0.0)
            resource.setrlimit(resource.RLIMIT_DATA, (cap, before[1]))
            yield step
        finally:
            resource.setrlimit(resource.RLIMIT_DATA, before)
    except MemoryError:
        raise TooLarge(f"the job needs more than the {room // MIB:,} MiB of memory free for it; {ADVICE}") from None


def give_back() -> None:
    """glibc keeps freed memory for the thread that used it, so large requests in different threads would add up."""
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _cgroups(root: Path) -> Iterator[tuple[int, int]]:
    """The limit and the free part of each group that this process is in, from its own up."""
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controller, path = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        mount, limit_file, use_file, cache = _CGROUP_FILES[controller]
        for group in (Path(path), *Path(path).parents):
            folder = root / "sys/fs/cgroup" / mount / group.relative_to("/")
            try:
                limit, used = (int((folder / name).read_text()) for name in (limit_file, use_file))
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            except (OSError, ValueError):  # not visible from inside a container, or "max"
                continue
            yield limit, limit - used + int(counts.get(cache, 0))


def _sizes(file: Path) -> dict[str, int]:
    rows = map(str.split, file.read_text().splitlines())
    return {row[0].rstrip(":"): 1024 * int(row[1]) for row in rows if row[-1] == "kB"}


def _mapped() -> int:
    return int(Path("/proc/self/statm").read_bytes().split()[5]) * resource.getpagesize()


def _claim_blas_buffers() -> None:
    """OpenBLAS maps its buffer on first use, and ends the process if it cannot. NumPy and SciPy each bring a copy."""
    square = np.ones((256, 256))
    blas.dgemm(1.0, square @ square, square)
