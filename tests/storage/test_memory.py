"""How much memory a job may take, and the cap that holds it to that."""

import subprocess
import sys

import pytest

from reachcurve.limits import MIB
from reachcurve.service.memory import allowance

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="jobs are capped on Linux only")

MACHINE = {
    "proc/meminfo": "MemTotal: 8192000 kB\nMemAvailable: 4096000 kB\nHugePages_Total: 0\n",
    "proc/self/status": "Name:\tpython\nGroups:\t\nVmSize: 409600 kB\nVmData: 204800 kB\nVmRSS: 102400 kB\n",
    "proc/self/cgroup": "0::/\n",
}
VERSION_2 = {
    "proc/self/cgroup": "0::/pod/worker\n",
    "sys/fs/cgroup/pod/worker/memory.max": "max\n",
    "sys/fs/cgroup/pod/memory.max": f"{1000 * MIB}\n",
    "sys/fs/cgroup/pod/memory.current": f"{700 * MIB}\n",
    "sys/fs/cgroup/pod/memory.stat": f"anon 1\ninactive_file {200 * MIB}\n",
}
VERSION_1_IN_A_CONTAINER = {
    "proc/self/cgroup": "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": f"{600 * MIB}\n",
    "sys/fs/cgroup/memory/memory.usage_in_bytes": f"{300 * MIB}\n",
    "sys/fs/cgroup/memory/memory.stat": f"total_inactive_file {100 * MIB}\n",
}


@pytest.mark.parametrize(
    ("files", "setting", "sharers", "mib"),
    [
        ({}, None, 1, 0.9 * 4000),
        ({}, None, 4, 0.9 * (2000 - 100)),
        ({}, 500, 1, 400),
        ({}, 100_000, 1, 0.9 * 4000),
        (VERSION_2, None, 1, 0.9 * 500),
        (VERSION_2, None, 2, 0.9 * 400),
        (VERSION_1_IN_A_CONTAINER, None, 1, 0.9 * 400),
    ],
)
def test_the_tightest_limit_counts(tmp_path, files, setting, sharers, mib):
    for name, text in (MACHINE | files).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert allowance(setting, sharers, tmp_path) / MIB == pytest.approx(mib)


CAPPED = """
import resource, numpy as np
from reachcurve.errors import TooLarge
from reachcurve.service import memory

def at_once(step):
    np.ones(150 * 2**20, np.uint8)

def by_degrees(step):
    kept = []
    for _ in range(10_000):
        kept.append([float(n) for n in range(1000)])
        step(0.5)

def within(step):
    np.linalg.solve(np.eye(1000), np.ones((1000, 1000)))
    step(0.5)

memory.allowance(None)
for work in (at_once, by_degrees, within):
    try:
        with memory.capped(100 * 2**20, lambda share: None) as step:
            work(step)
        print("done")
    except TooLarge:
        print("refused")
at_once(None)
resource.setrlimit(resource.RLIMIT_DATA, (memory._mapped() + 200 * 2**20, resource.RLIM_INFINITY))
print(190 < memory.allowance(None) / 2**20 < 210)
"""


def test_the_cap_stops_large_and_gradual_growth_and_is_lifted_afterwards():
    done = subprocess.run([sys.executable, "-c", CAPPED], capture_output=True, text=True)
    assert done.stdout.split() == ["refused", "refused", "done", "True"], done.stderr
