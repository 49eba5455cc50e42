"""Eight `auto` jobs on one Celery worker and on two. It takes two idle cores."""

import io
import time
from collections.abc import Iterable

import numpy as np

from benchmarks.speed import Figure, Options
from benchmarks.speed._large import write_ndjson
from benchmarks.speed._service import finished, full_stack, upload
from tests.support.api import Api

_CASCADES, _JOBS = 20_000, 8
_DATASETS = [f"set-{number}" for number in range(_JOBS)]


def measure(options: Options) -> Iterable[Figure]:
    with full_stack(workers=1) as stack:
        for seed, dataset in enumerate(_DATASETS):
            file = write_ndjson(stack.launcher.folder / "cascades.ndjson", options.scaled(_CASCADES), seed)
            upload(stack.api, file, dataset)
        alone, first = _train_all(stack.api)
        stack.workers.append(stack.launcher.worker())
        together, second = _train_all(stack.api)
    detail = f"{alone:.1f} / {together:.1f} s"
    yield Figure(f"time for {_JOBS} jobs, one worker / two", alone / together, detail, at_least=1.6)
    yield Figure("models that differ in any bit", sum(a != b for a, b in zip(first, second, strict=True)), at_most=0)


def _train_all(api: Api) -> tuple[float, list[dict[str, bytes]]]:
    started = time.perf_counter()
    jobs = [finished(api, job) for job in [api.submit(dataset) for dataset in _DATASETS]]
    return time.perf_counter() - started, [_weights(api, job) for job in jobs]


def _weights(api: Api, job: dict) -> dict[str, bytes]:
    answer = api.get(f"/models/{job['model_version']}/weights", params={"dataset": job["dataset"]}).raise_for_status()
    with np.load(io.BytesIO(answer.content)) as arrays:
        return {name: array.tobytes() for name, array in arrays.items()}
