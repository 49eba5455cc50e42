"""Strike the full stack and the embedded server with faults. Exits with 1 if a promise is broken."""

import argparse
import shutil
import signal
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks.chaos import faults, rounds
from benchmarks.chaos.stacks import Embedded, FullStack
from reachcurve.settings import Settings

_SHORT_LEASE = 4
_DEFAULT_LEASE = Settings.model_fields["lease_seconds"].default


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=5, help="of each fault under a short lease; default: 5")
    parser.add_argument("--quick", action="store_true", help="each fault once, and none under the default lease")
    arguments = parser.parse_args()
    repeats = 1 if arguments.quick else arguments.repeats
    # A short lease gets through many faults; only the default one shows how long recovery takes in earnest.
    legs = {
        "full stack": (FullStack, _SHORT_LEASE, faults.ON_FULL_STACK * repeats),
        "embedded": (Embedded, _SHORT_LEASE, faults.ON_EMBEDDED * repeats),
    }
    in_earnest = {
        "full stack, default lease": (FullStack, _DEFAULT_LEASE, faults.ON_FULL_STACK),
        "embedded, default lease": (Embedded, _DEFAULT_LEASE, faults.ON_EMBEDDED),
    }
    legs |= {} if arguments.quick else in_earnest
    root = Path(tempfile.mkdtemp(prefix="reachcurve-chaos-"))
    interrupted = threading.Event()
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def run_leg(name: str) -> rounds.Outcome:
        def show(done: rounds.Round) -> None:
            seconds = f"{done.recovery_seconds:5.1f} s, or {done.queue_recovery_seconds:5.1f} s with the wait"
            print(f"{name:26} {done.fault:23} recovered in {seconds} behind the struck job", flush=True)
            if interrupted.is_set():
                raise KeyboardInterrupt  # between rounds, so that each leg ends its own processes

        kind, lease, planned = legs[name]
        (folder := root / name.replace(",", "").replace(" ", "-")).mkdir()
        with closing(kind(folder, lease)) as stack:
            outcome = rounds.run(stack, planned, arguments.seed, show)
        for violation in outcome.violations:
            print(f"BROKEN in {name}: {violation}", flush=True)
        return outcome

    with ThreadPoolExecutor(len(legs)) as pool:  # they mostly wait
        try:
            outcomes = dict(zip(legs, pool.map(run_leg, legs), strict=True))
        finally:
            interrupted.set()
    for name, outcome in outcomes.items():
        _report(name, outcome)
    broken = sum(len(outcome.violations) for outcome in outcomes.values())
    print(f"\n{sum(len(outcome.rounds) for outcome in outcomes.values())} faults, {broken} broken promises")
    if broken:
        sys.exit(f"The processes' logs are in {root}")
    shutil.rmtree(root)


def _report(name: str, outcome: rounds.Outcome) -> None:
    ledger = outcome.ledger
    acknowledged = sum(upload.size for upload in ledger.uploads if upload.outcome == "acknowledged")
    print(
        f"\n{name}: {len(outcome.rounds)} faults, {acknowledged:,} cascades acknowledged, "
        f"{ledger.interrupted} uploads interrupted, {len(ledger.jobs)} jobs\n"
        f"  {'fault':23} times  jobs restarted  slowest recovery, s  with the wait, s  slowest answer meanwhile, s"
    )
    for fault in sorted({done.fault for done in outcome.rounds}):
        own = [done for done in outcome.rounds if done.fault == fault]
        recovery, answer = max(r.recovery_seconds for r in own), max(r.slowest_answer_seconds for r in own)
        restarted = sum(done.job_restarted for done in own)
        both = f"{recovery:20.1f} {max(r.queue_recovery_seconds for r in own):17.1f}"
        print(f"  {fault:23} {len(own):5} {restarted:15} {both} {f'{answer:.1f}' if answer else '':>28}")


main()
