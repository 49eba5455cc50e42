"""Several API processes on one socket. Their parent alone runs or announces jobs, and replaces one that ends."""

import ctypes
import logging
import multiprocessing
import os
import shutil
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from prometheus_client.multiprocess import mark_process_dead

from reachcurve.queues import Queue

logger = logging.getLogger(__name__)

_RESTART_SECONDS = 0.5  # so that a process which cannot start is not started without pause
_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # each process reads it as it starts
_IN_MEMORY = "/dev/shm"  # metrics are mapped files, and writing to one on a full disk ends the process


@dataclass(frozen=True)
class Siblings:
    """What the processes share. To each it is also the queue."""

    wake_ups: Connection
    last_change: ctypes.c_int64  # of any version, as the registry stamps it
    pids: "ctypes.Array[ctypes.c_int]"

    def wake(self, job_id: str) -> None:
        with suppress(OSError):  # the parent is gone
            self.wake_ups.send_bytes(job_id.encode())  # so short a write is atomic

    def close(self) -> None:
        self.wake_ups.close()


def supervise(count: int, serve: Callable[[Siblings], None], queue: Queue, listener: socket.socket) -> None:
    """Until a signal raises an exception here. Each process then drains its requests."""
    context, processes = multiprocessing.get_context("spawn"), dict[int, BaseProcess]()
    wake_ups, to_parent = context.Pipe(duplex=False)
    siblings = Siblings(to_parent, context.RawValue(ctypes.c_int64), context.RawArray(ctypes.c_int, count))
    with tempfile.TemporaryDirectory("-metrics", dir=_IN_MEMORY if os.access(_IN_MEMORY, os.W_OK) else None) as folder:
        os.environ[_FOLDER] = folder
        try:
            while True:
                for slot in set(range(count)) - processes.keys():
                    (process := context.Process(target=_work, args=(serve, siblings))).start()
                    processes[slot], siblings.pids[slot] = process, process.pid or 0
                if wake_ups in wait([wake_ups, *(each.sentinel for each in processes.values())]):
                    queue.wake(wake_ups.recv_bytes().decode())
                for slot in [slot for slot, each in processes.items() if not each.is_alive()]:
                    ended = processes.pop(slot)
                    logger.warning("an API process exited with code %s; starting another", ended.exitcode)
                    mark_process_dead(ended.pid)  # type: ignore[no-untyped-call]
                    time.sleep(_RESTART_SECONDS)
        except KeyboardInterrupt:
            return
        finally:
            listener.close()
            for each in processes.values():
                each.terminate()
            for each in processes.values():
                each.join()


def _work(serve: Callable[[Siblings], None], siblings: Siblings) -> None:
    def leave_with(parent: BaseProcess) -> None:
        parent.join()
        shutil.rmtree(os.environ[_FOLDER], ignore_errors=True)
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=leave_with, args=(multiprocessing.parent_process(),), daemon=True).start()
    serve(siblings)
