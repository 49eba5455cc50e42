"""Sources, their attributes and their prices."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any, Literal

from reachcurve.cascade import Attributes
from reachcurve.client.base import Base, FilePath, Library, segment
from reachcurve.client.bodies import Body, as_file, as_ndjson, is_path
from reachcurve.client.cascades import ExportFormat
from reachcurve.formats.kinds import PathOrFrame, file_kind, is_frame
from reachcurve.limits import MAX_PAGE
from reachcurve.schemas.fields import checked
from reachcurve.schemas.files import AttributeOptions, CostOptions, CostTable, Format
from reachcurve.schemas.layout import as_text
from reachcurve.schemas.sources import SourceIn, SourceOut, SourcePage, SourcesResult


class SourceMethods(Base):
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
        with _body(sources, options.get("format")) as body:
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


def _body(sources: Any, format: Format | None) -> AbstractContextManager[Body]:
    if is_path(sources) or is_frame(sources):
        return _table(sources, format)
    if isinstance(sources, Mapping):
        sources = ({"id": id, "attributes": attributes} for id, attributes in sources.items())
    return as_ndjson(sources, "source")


def _table(path: PathOrFrame, format: Format | None) -> AbstractContextManager[Body]:
    """A file whose name tells no format is taken for CSV, as `read_costs` and `read_sources` take it."""
    return as_file(path, None if is_frame(path) else file_kind(path, format, "csv").format)
