"""One data set on one server."""

import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any, BinaryIO, Literal, Self, cast
from urllib.parse import quote

from reachcurve.client.bodies import Cascades, as_ndjson, chunks, rewindable
from reachcurve.client.errors import JobFailed
from reachcurve.client.transport import Shape, Transport
from reachcurve.errors import Conflict, InvalidInput
from reachcurve.formats.files import file_kind
from reachcurve.formats.times import parse_duration
from reachcurve.limits import MAX_INFLATION
from reachcurve.model.model import Model, Unknown, distinct_sources
from reachcurve.model.weights_file import load_model
from reachcurve.schemas.cascades import DatasetOut, UploadResult
from reachcurve.schemas.fields import DEFAULT_DATASET, TimeUnit, checked
from reachcurve.schemas.files import Preview, ReadOptions
from reachcurve.schemas.plans import EvaluationAnswer, FrontierAnswer, SeedsAnswer
from reachcurve.schemas.queries import InfluenceAnswer, InfluenceBatch
from reachcurve.schemas.training import JobOut, ModelOut, ModelPage

FilePath = str | os.PathLike[str]
When = float | str
OnConflict = Literal["error", "replace"]
OnProgress = Callable[[float], None]

_SLOWEST_BYTES_A_SECOND = 100_000  # at which a server reads and stores an upload
_FIRST_POLL, _SLOWEST_POLL = 0.05, 1.0


def _unwatched(_share: float) -> None: ...


class Client:
    """Answers have the fields of the API's JSON as attributes. A time is a number, or text such as `36h`."""

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        api_key: str | None = None,
        dataset: str = DEFAULT_DATASET,
        timeout: float = 60,
        retries: int = 3,
    ) -> None:
        self._transport, self._dataset = Transport(url, api_key, timeout, retries), dataset

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def upload(
        self,
        cascades: Cascades,
        *,
        time_unit: TimeUnit | None = None,
        observed_until: str | None = None,
        on_conflict: OnConflict = "error",
        idempotency_key: str | None = None,
    ) -> UploadResult:
        """Store all of these `Cascade`s or dicts, or none. A retry never stores them twice."""
        params = {"time_unit": time_unit, "observed_until": observed_until, "on_conflict": on_conflict}
        with as_ndjson(cascades) as file:
            return self._send(UploadResult, file, "cascades.ndjson", params, idempotency_key, _unwatched)

    def upload_file(
        self,
        path: FilePath,
        *,
        on_conflict: OnConflict = "error",
        idempotency_key: str | None = None,
        on_progress: OnProgress = _unwatched,
        **options: Any,
    ) -> UploadResult:
        """Store a file's cascades. `options` are those of `read_cascades`."""
        params = {**checked(ReadOptions, **options).parameters(), "on_conflict": on_conflict}
        with rewindable(path) as file:
            return self._send(UploadResult, file, path, params, idempotency_key, on_progress)

    def preview_file(
        self, path: FilePath, *, on_conflict: OnConflict = "error", on_progress: OnProgress = _unwatched, **options: Any
    ) -> Preview:
        """What `upload_file` would understand and do. Nothing is stored."""
        params = {**checked(ReadOptions, **options).parameters(), "on_conflict": on_conflict, "dry_run": True}
        with rewindable(path) as file:
            return self._send(Preview, file, path, params, None, on_progress)

    def dataset(self) -> DatasetOut:
        return self._transport.ask(DatasetOut, "GET", f"/datasets/{_segment(self._dataset)}", {})

    def export(self, path: FilePath, format: Literal["csv", "ndjson"] = "csv", *, model: int | None = None) -> None:
        """Save all cascades, or those that made version `model`, as a file that loads back unchanged."""
        self.dataset()  # or the default one would come out as an empty file before its first upload
        self._save(path, "/cascades", format=format, model=model)

    def train(self, *, horizon: When | None = None, **settings: Any) -> JobOut:
        """Start a job, which `wait` follows. `settings` are the fields of POST /train."""
        if isinstance(horizon, str):
            horizon = parse_duration(horizon, self.dataset().time_unit, "horizon")
        return self._ask(JobOut, "POST", "/train", fields={**settings, "horizon": horizon}, repeatable=False)

    def job(self, job: JobOut | str) -> JobOut:
        return self._ask(JobOut, "GET", _job_path(job))

    def cancel(self, job: JobOut | str) -> JobOut:
        return self._ask(JobOut, "POST", f"{_job_path(job)}/cancel")

    def wait(self, job: JobOut | str, *, timeout: float | None = None, on_progress: OnProgress = _unwatched) -> JobOut:
        """The job once it has succeeded. Raises JobFailed, or after `timeout` seconds TimeoutError; the job goes on."""
        started, pause = time.monotonic(), _FIRST_POLL
        while (job := self.job(job)).state in ("queued", "running"):
            on_progress(job.progress)
            left = _SLOWEST_POLL if timeout is None else started + timeout - time.monotonic()
            if left <= 0:
                raise TimeoutError(f"job {job.id} is still {job.state} after {timeout:g} seconds, and goes on")
            time.sleep(min(pause, left))
            pause = min(1.5 * pause, _SLOWEST_POLL)
        if job.state != "succeeded":
            raise JobFailed("training was cancelled" if job.state == "cancelled" else f"training failed: {job.error}")
        on_progress(1.0)
        return job

    def models(self) -> list[ModelOut]:
        """Every version, the newest first."""
        found, cursor = [], None
        while True:
            page = self._ask(ModelPage, "GET", "/models", {"cursor": cursor})
            found += page.models
            if (cursor := page.next_cursor) is None:
                return found

    def model(self, version: int | None = None) -> ModelOut:
        """A version's settings, data and held-out error. Default, here and below: the promoted one."""
        return self._ask(ModelOut, "GET", self._model_path(version))

    def promote(self, version: int) -> ModelOut:
        return self._ask(ModelOut, "POST", f"{self._model_path(version)}/promote")

    def download_model(self, path: FilePath, version: int | None = None) -> None:
        """Save a version's weights, for `reachcurve.load_model`."""
        self._save(path, f"{self._model_path(version)}/weights")

    def load_model(self, version: int | None = None) -> Model:
        """A version as a `Model`, which answers with no server."""
        with self._downloaded(f"{self._model_path(version)}/weights") as file:
            return load_model(cast(BinaryIO, file))

    def influence(
        self,
        sources: Iterable[str],
        t: When | Iterable[When] | None = None,
        *,
        unknown: Unknown = "error",
        model: int | None = None,
    ) -> InfluenceAnswer:
        """The curve of a set at one time, at several, or without `t` up to the horizon."""
        try:
            batch = self.influence_many([sources], t, unknown=unknown, model=model)
        except InvalidInput as error:
            raise InvalidInput(str(error).replace("sets[0]: ", "", 1).replace("sets[0]", "sources", 1)) from None
        return InfluenceAnswer(**batch.model_dump(exclude={"results"}), **dict(batch.results[0]))

    def influence_many(
        self,
        sets: Iterable[Iterable[str]],
        t: When | Iterable[When] | None = None,
        *,
        unknown: Unknown = "error",
        model: int | None = None,
    ) -> InfluenceBatch:
        """One result for each set, all from the same version."""
        fields = {"sets": [distinct_sources(sources) for sources in sets], "t": t, "unknown": unknown}
        return self._ask(InfluenceBatch, "POST", "/influence", {"model": model}, fields=fields)

    def select_seeds(
        self, k: int | None = None, t: When | None = None, *, model: int | None = None, **fields: Any
    ) -> SeedsAnswer:
        """As `reachcurve.select_seeds`, with the same keywords; so too the next two."""
        return self._ask(SeedsAnswer, "POST", "/seeds", {"model": model}, fields={"k": k, "t": t, **fields})

    def plan_frontier(
        self, k: int | None = None, t: When | None = None, *, model: int | None = None, **fields: Any
    ) -> FrontierAnswer:
        return self._ask(FrontierAnswer, "POST", "/seeds/frontier", {"model": model}, fields={"k": k, "t": t, **fields})

    def evaluate_plan(
        self, sources: Iterable[str], t: When | None = None, *, model: int | None = None, **fields: Any
    ) -> EvaluationAnswer:
        fields = {"sources": distinct_sources(sources), "t": t, **fields}
        return self._ask(EvaluationAnswer, "POST", "/seeds/evaluate", {"model": model}, fields=fields)

    def _ask(
        self, shape: type[Shape], method: str, path: str, params: Mapping[str, Any] | None = None, **how: Any
    ) -> Shape:
        return self._transport.ask(shape, method, path, {"dataset": self._dataset, **(params or {})}, **how)

    def _send(
        self,
        shape: type[Shape],
        file: IO[bytes],
        name: FilePath,
        params: Mapping[str, Any],
        key: str | None,
        on_progress: OnProgress,
    ) -> Shape:
        kind, size = file_kind(name, params.get("format")), file.seek(0, os.SEEK_END)
        if key is not None and not (key.isascii() and key.isprintable() and key and key == key.strip()):
            raise InvalidInput("idempotency_key must be printable ASCII, with no space at either end")
        headers = {
            "Content-Type": kind.media_type,
            "Content-Length": str(size),
            "Content-Encoding": "gzip" if kind.gzipped else "identity",
            "Idempotency-Key": key or uuid.uuid4().hex,
        }
        inflated = size * (MAX_INFLATION if kind.gzipped or kind.format == "xlsx" else 1)
        return self._ask(
            shape,
            "POST",
            "/cascades",
            {**params, "format": kind.format if kind.media_type == "text/plain" else None},
            body=lambda: chunks(file, size, on_progress),
            headers=headers,
            extra_seconds=inflated / _SLOWEST_BYTES_A_SECOND,
        )

    def _model_path(self, version: int | None) -> str:
        if version is None and (version := self.dataset().promoted_version) is None:
            raise Conflict(f"data set {self._dataset!r} has no promoted model; train one, or name a version")
        return f"/models/{_segment(str(version))}"

    @contextmanager
    def _downloaded(self, route: str, **params: Any) -> Iterator[IO[bytes]]:
        with tempfile.TemporaryFile() as file:
            self._transport.send("GET", route, {"dataset": self._dataset, **params}, into=file)
            file.seek(0)
            yield file

    def _save(self, path: FilePath, route: str, **params: Any) -> None:
        """The file is not touched until all has come, so a part is never taken for the whole."""
        with self._downloaded(route, **params) as whole, open(path, "wb") as file:
            shutil.copyfileobj(whole, file)


def _job_path(job: JobOut | str) -> str:
    return f"/jobs/{_segment(job if isinstance(job, str) else job.id)}"


def _segment(name: str) -> str:
    if not name:
        raise InvalidInput("the name of a data set or a job cannot be empty")
    return quote(name, safe="", errors="replace").replace(".", "%2E")  # or `..` would climb the path
