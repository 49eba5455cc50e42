"""Storing, reading and erasing cascades and sources, and the data sets that hold them."""

import io
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any, Literal

from reachcurve.cascade import Attributes, Cascade
from reachcurve.client.base import Base, FilePath, Library, Params, When, segment
from reachcurve.client.bodies import (
    Body,
    Cascades,
    OneCascade,
    OnProgress,
    as_file,
    as_form,
    as_ndjson,
    fields_of,
    is_path,
    unwatched,
)
from reachcurve.client.transport import to_json
from reachcurve.errors import InvalidInput
from reachcurve.formats.kinds import PathOrFrame, file_kind, is_frame
from reachcurve.formats.times import parse_duration
from reachcurve.limits import MAX_PAGE
from reachcurve.schemas.cascades import (
    AppendResult,
    CascadeOut,
    CascadePage,
    DatasetList,
    DatasetOut,
    OnConflict,
    UploadResult,
)
from reachcurve.schemas.erasure import ErasureResult, PruningResult
from reachcurve.schemas.fields import TimeUnit, checked
from reachcurve.schemas.files import AttributeOptions, CostOptions, CostTable, Format, Preview, ReadOptions
from reachcurve.schemas.layout import LayoutList, Remembered, as_text
from reachcurve.schemas.sources import SourceIn, SourceOut, SourcePage, SourcesResult
from reachcurve.validation import Shape

ExportFormat = Literal["csv", "ndjson", "parquet"]


class DataMethods(Base):
    def upload(
        self,
        cascades: Cascades | Any,
        *,
        time_unit: TimeUnit | None = None,
        observed_until: str | datetime | None = None,
        on_conflict: OnConflict = "error",
        idempotency_key: str | None = None,
        new_dataset: bool = False,
        dry_run: bool = False,
        **options: Any,
    ) -> UploadResult:
        """Store all of these `Cascade`s or dicts, or of a data frame, or none. A retry never stores them twice.

        For a frame, `options` are those of `read_cascades`.
        """
        if is_path(cascades) or isinstance(cascades, Mapping | Cascade):
            raise InvalidInput("upload takes a list or another iterable of cascades; for a file use upload_file")
        options |= {"time_unit": time_unit, "observed_until": None if observed_until is None else str(observed_until)}
        if is_frame(cascades):
            body = _file(cascades, options.pop("campaigns", None), options)
        else:
            body = as_ndjson(map(fields_of, cascades), "cascade")
        shape, on_progress = Preview if dry_run else UploadResult, options.pop("on_progress", unwatched)
        return self._upload(shape, body, options, on_conflict, new_dataset, idempotency_key, on_progress)

    def upload_file(
        self,
        path: PathOrFrame,
        *,
        campaigns: PathOrFrame | None = None,
        on_conflict: OnConflict = "error",
        idempotency_key: str | None = None,
        new_dataset: bool = False,
        on_progress: OnProgress = unwatched,
        **options: Any,
    ) -> UploadResult:
        """Store the cascades of a file or a data frame. `campaigns` and `options` are those of `read_cascades`."""
        body = _file(path, campaigns, options)
        return self._upload(UploadResult, body, options, on_conflict, new_dataset, idempotency_key, on_progress)

    def preview_file(
        self,
        path: PathOrFrame,
        *,
        campaigns: PathOrFrame | None = None,
        on_conflict: OnConflict = "error",
        new_dataset: bool = False,
        on_progress: OnProgress = unwatched,
        **options: Any,
    ) -> Preview:
        """What `upload_file` would understand and do. Nothing is stored."""
        return self._upload(
            Preview, _file(path, campaigns, options), options, on_conflict, new_dataset, None, on_progress
        )

    def layouts(self) -> list[Remembered]:
        """How the data set's tables were read, the latest first. A table with the same columns is read alike."""
        return self._ask(LayoutList, "GET", "/layouts").layouts

    def forget_layouts(self) -> None:
        self._delete("/layouts")

    def cascades(self, *, model: int | None = None, window_below: float | None = None) -> Iterator[CascadeOut]:
        """All cascades as they were at the first request, or those that made version `model`, a page at a time.

        `window_below` keeps those that were watched for less than that, such as the running ones.
        """
        params = {"model": model, "window_below": window_below, "limit": MAX_PAGE}
        for page in self._pages(CascadePage, "/cascades", params):
            yield from page.cascades

    def cascade(self, id: str) -> CascadeOut:
        return self._ask(CascadeOut, "GET", f"/cascades/{segment(id)}")

    def put_cascade(
        self, id: str, cascade: OneCascade, *, time_unit: TimeUnit | None = None, observed_until: str | None = None
    ) -> UploadResult:
        """Replace one cascade, or create it."""
        params = {"time_unit": time_unit, "observed_until": observed_until}
        return self._ask(UploadResult, "PUT", f"/cascades/{segment(id)}", params, fields=fields_of(cascade))

    def append(
        self,
        id: str,
        events: Iterable[float | str | datetime] = (),
        *,
        window: When | None = None,
        counts: Iterable[float] | None = None,
        values: Iterable[float] | None = None,
        reached: Iterable[str | None] | None = None,
        amounts: Mapping[str, float] | None = None,
        period_amounts: Mapping[str, Sequence[float]] | None = None,
        after: When | None = None,
        time_unit: TimeUnit | None = None,
        observed_until: str | None = None,
        idempotency_key: str | None = None,
    ) -> AppendResult:
        """Add responses to a running cascade, and lengthen its window. It is safe to repeat.

        With an `idempotency_key` every response counts as new. Without one, those that are stored are skipped.
        With `after`, it is refused unless the cascade is stored up to just that time.
        """
        addition: dict[str, Any] = {"events": events, "counts": counts, "values": values, "reached": reached}
        for name, time in {"window": window, "after": after}.items():
            is_text = isinstance(time, str)
            addition[name] = parse_duration(str(time), time_unit or self.dataset().time_unit, name) if is_text else time
        addition |= {"amounts": amounts, "period_amounts": period_amounts}
        body = Body(io.BytesIO(to_json(addition)), "application/json")
        params = {"time_unit": time_unit, "observed_until": observed_until}
        return self._send(AppendResult, f"/cascades/{segment(id)}/events", body, params, idempotency_key)

    def delete_cascade(self, id: str) -> None:
        """Leave it out of later training. Versions and earlier revisions keep it, unlike after `erase`."""
        self._delete(f"/cascades/{segment(id)}")

    def export(self, path: FilePath, format: ExportFormat = "csv", *, model: int | None = None) -> None:
        """Save all cascades, or those that made version `model`, as a file that loads back unchanged."""
        self.dataset()  # or the default one would come out as an empty file before its first upload
        self._save(path, "/cascades", format=format, model=model)

    def cascades_frame(self, library: Library = "pandas", *, model: int | None = None) -> Any:
        """The columns of an export as a data frame, which `upload` takes back."""
        from reachcurve.formats.export import shown_as_frame

        unit, cascades = self.dataset().time_unit, list(self.cascades(model=model))
        return shown_as_frame(cascades, unit, library)

    def erase(
        self, *, cascades: Iterable[str] = (), responders: Iterable[str] = (), dry_run: bool = False
    ) -> ErasureResult:
        """Erase cascades, or the ids of responders, from every revision and version, for good."""
        fields = {"cascades": cascades, "responders": responders}
        return self._ask(ErasureResult, "POST", "/erase", {"dry_run": dry_run}, fields=fields, repeatable=dry_run)

    def prune(self, *, keep_versions: int | None = None, dry_run: bool = False) -> PruningResult:
        """Delete the earlier states of cascades and attributes that no version needs, and old versions if asked."""
        fields = {"keep_versions": keep_versions}
        return self._ask(PruningResult, "POST", "/prune", {"dry_run": dry_run}, fields=fields, repeatable=dry_run)

    def datasets(self) -> list[DatasetOut]:
        """All data sets on the server."""
        return self._transport.ask(DatasetList, "GET", "/datasets", {}).datasets

    def delete_dataset(self) -> None:
        """Delete this client's data set, with its cascades, jobs and versions, for good."""
        self._delete("/datasets")

    def load_demo(self, kind: Literal["responders", "spend"] = "responders") -> UploadResult:
        """Store simulated campaigns of a shop: with who responded, or with daily orders, revenue and spend."""
        return self._ask(UploadResult, "POST", "/demo", {"kind": kind})

    def upload_sources(
        self,
        sources: Attributes | Iterable[Mapping[str, Any]] | PathOrFrame,
        *,
        replace: bool = False,
        dry_run: bool = False,
        **options: Any,
    ) -> SourcesResult:
        """Store attributes, from `{id: {name: value}}`, a file or a data frame. `options` are those of `read_sources`.

        With `replace`, a listed source loses the attributes that it is not given.
        """
        given = checked(AttributeOptions, **options).model_dump(exclude={"format"})
        params = {name: as_text(value) if isinstance(value, list) else value for name, value in given.items()}
        with _sources(sources, options.get("format")) as body:
            return self._send(SourcesResult, "/sources", body, params | {"replace": replace, "dry_run": dry_run})

    def sources(
        self, *, search: str = "", order: Literal["id", "reach"] = "id", model: int | None = None
    ) -> Iterator[SourceOut]:
        """Each source with its cascades, attributes and reach alone. `search` is a part of an id."""
        params = {"search": search, "order": order, "model": model, "limit": MAX_PAGE}
        for page in self._pages(SourcePage, "/sources", params):
            yield from page.sources

    def export_sources(self, path: FilePath, format: ExportFormat = "csv", *, model: int | None = None) -> None:
        """Save all attributes, or those that made version `model`, as a file that loads back unchanged."""
        self.dataset()
        self._save(path, "/sources", format=format, model=model)

    def attributes_frame(self, library: Library = "pandas", *, model: int | None = None) -> Any:
        """A data frame with a row for each source that has attributes."""
        from reachcurve.formats.frames import to_frame

        self.dataset()
        with self._downloaded("/sources", format="ndjson", model=model) as file:
            sources = [SourceIn.model_validate_json(line) for line in file]
        names = sorted({name for source in sources for name in source.attributes})
        rows = ([source.id, *map(source.attributes.get, names)] for source in sources)
        id_column = "source"
        while id_column in names:
            id_column += "_id"
        return to_frame([id_column, *names], rows, library)

    def delete_attributes(self, id: str) -> None:
        """Leave a source's attributes out of later training. Its cascades stay."""
        self._delete(f"/sources/{segment(id)}")

    def read_costs(self, path: PathOrFrame, **options: Any) -> CostTable:
        """As `reachcurve.read_costs`, but read by the server. Nothing is stored."""
        params = checked(CostOptions, **options).model_dump(exclude={"format"}) | {"dataset": None}
        with _table(path, options.get("format")) as body:
            return self._send(CostTable, "/costs", body, params)

    def _upload(
        self,
        shape: type[Shape],
        content: AbstractContextManager[Body],
        options: Params,
        on_conflict: OnConflict,
        new_dataset: bool,
        key: str | None,
        on_progress: OnProgress = unwatched,
    ) -> Shape:
        params = checked(ReadOptions, **options).parameters()
        params |= {"on_conflict": on_conflict, "new_dataset": new_dataset, "dry_run": shape is Preview}
        key = None if shape is Preview else uuid.uuid4().hex if key is None else key
        with content as body:
            params["format"] = body.format if body.media_type == "text/plain" else None
            return self._send(shape, "/cascades", body, params, key, on_progress)


def _file(path: PathOrFrame, campaigns: PathOrFrame | None, options: Params) -> AbstractContextManager[Body]:
    format = options.get("format")
    return as_file(path, format) if campaigns is None else as_form(path, campaigns, format)


def _sources(sources: Any, format: Format | None) -> AbstractContextManager[Body]:
    if is_path(sources) or is_frame(sources):
        return _table(sources, format)
    if isinstance(sources, Mapping):
        sources = ({"id": id, "attributes": attributes} for id, attributes in sources.items())
    return as_ndjson(sources, "source")


def _table(path: PathOrFrame, format: Format | None) -> AbstractContextManager[Body]:
    """A file whose name tells no format is taken for CSV, as `read_costs` and `read_sources` take it."""
    return as_file(path, None if is_frame(path) else file_kind(path, format, "csv").format)
