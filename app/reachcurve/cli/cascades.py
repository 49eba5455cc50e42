"""`reachcurve import`, `export`, `cascades` and `layouts`."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

import typer

from reachcurve.cli import terminal
from reachcurve.cli.flags import (
    AsJson,
    CascadeFile,
    DryRun,
    Force,
    Limit,
    Reading,
    SoFar,
    given,
    report,
    report_all,
)
from reachcurve.cli.tables import Table, tell_accepted
from reachcurve.cli.terminal import say
from reachcurve.cli.views.data import show_append, show_cascade, show_cascades, show_layouts, show_upload
from reachcurve.client import Client
from reachcurve.formats.times import parse_duration
from reachcurve.notices import quote
from reachcurve.schemas.cascades import UploadResult
from reachcurve.schemas.files import ReadOptions

Tabular = Literal["csv", "ndjson", "parquet"]
Exported = Literal[Tabular, "npz"]
CascadeId = Annotated[str, typer.Argument(metavar="ID", help="The cascade's id.")]
MadeVersion = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="As they were when they made this version.", show_default="now")
]

ENDINGS: dict[str, Tabular] = {".csv": "csv", ".ndjson": "ndjson", ".jsonl": "ndjson", ".parquet": "parquet"}


def import_file(
    file: CascadeFile,
    *,
    dry_run: DryRun = False,
    on_conflict: Annotated[
        Literal["error", "replace"], typer.Option(help="What to do when a cascade's id is stored with other content.")
    ] = "error",
    new_dataset: Annotated[bool, typer.Option("--new-dataset", help="Refuse if the data set exists.")] = False,
    idempotency_key: Annotated[
        str | None, typer.Option(metavar="KEY", help="A repeat with this key stores nothing more.")
    ] = None,
    as_json: AsJson = False,
    client: Client,
    table: Table,
    options: Reading,
) -> None:
    """Store a file of past cascades on the server: all of it, or none."""

    def send(file: Path, options: ReadOptions, campaigns: Path | None) -> UploadResult:
        with terminal.progress_bar("Sending", "Reading") as on_progress:
            how = given(options)
            how.update(campaigns=campaigns, on_conflict=on_conflict, new_dataset=new_dataset)
            if dry_run:
                return client.preview_file(file, on_progress=on_progress, **how)
            return client.upload_file(file, idempotency_key=idempotency_key, on_progress=on_progress, **how)

    result, accepted = table.read(send, file, options)
    tell_accepted(accepted, result.warnings, for_people=not as_json)
    report(result, as_json, show_upload)


def export(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", dir_okay=False, help="Cascades go to .csv, .ndjson or .parquet, and a model to .npz."
        ),
    ],
    *,
    format: Annotated[Exported | None, typer.Option(show_default="from the file's name")] = None,
    model: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="The cascades that made this version, or its weights.",
            show_default="all cascades; the promoted model",
        ),
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
    client: Client,
) -> None:
    """Save the cascades as a file that loads back unchanged, or save a model's weights."""
    ending = file.suffix.lower()
    if (format := format or ("npz" if ending == ".npz" else ENDINGS.get(ending))) is None:
        raise typer.BadParameter(f"end the file's name in {', '.join(ENDINGS)} or .npz, or give --format")
    check_free(file, force)
    with terminal.progress_bar("Exporting"):
        if format == "npz":
            client.download_model(file, model)
        else:
            client.export(file, format, model=model)
    tell_saved(file, format, "weights" if format == "npz" else "cascades", as_json)


def check_free(file: Path, force: bool) -> None:
    if file.exists() and not force:
        raise typer.BadParameter(f"{quote(str(file))} exists; choose another name, or pass --force")


def tell_saved(file: Path, format: str, what: str, as_json: bool) -> None:

    size = file.stat().st_size
    if as_json:
        terminal.print_json({"file": str(file), "format": format, "bytes": size})
    else:
        terminal.say(f"Saved the {what} to {file} ({size:,} bytes).")


def list_cascades(
    *,
    window_below: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only those watched for less, such as the running ones.")
    ] = None,
    model: MadeVersion = None,
    limit: Limit = None,
    as_json: AsJson = False,
    client: Client,
) -> None:
    """The cascades, in the order stored."""
    unit = client.dataset().time_unit
    below = None if window_below is None else parse_duration(window_below, unit, "--window-below")
    found = islice(client.cascades(model=model, window_below=below), limit)
    report_all("cascades", found, as_json, lambda listed: show_cascades(listed, unit), time_unit=unit)


def show(id: CascadeId, *, as_json: AsJson = False, client: Client) -> None:
    """One cascade. --json has every event."""
    report(client.cascade(id), as_json, lambda cascade: show_cascade(cascade, client.dataset().time_unit))


def append(
    id: CascadeId,
    *,
    so_far: SoFar,
    observed_until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Instead of --window, for a cascade with a start.")
    ] = None,
    idempotency_key: Annotated[
        str | None, typer.Option(metavar="KEY", help="Count every response as new, but only once for this key.")
    ] = None,
    as_json: AsJson = False,
    client: Client,
) -> None:
    """Add responses to a running cascade, and lengthen its window. Those that are stored already are skipped."""
    if not given(so_far) and observed_until is None:
        raise typer.BadParameter("say what is new: --events, --window or both")
    fields = so_far.fields(client.dataset().time_unit)
    result = client.append(id, observed_until=observed_until, idempotency_key=idempotency_key, **fields)
    report(result, as_json, show_append)


def delete(id: CascadeId, *, client: Client) -> None:
    """Leave a cascade out of later training. Versions keep it; `reachcurve erase` is for that."""
    client.delete_cascade(id)
    say(f"Deleted cascade {quote(id)}.")


def list_layouts(*, as_json: AsJson = False, client: Client) -> None:
    """How the data set's tables were read, the latest first. A table with the same columns is read the same way."""
    report_all("layouts", client.layouts(), as_json, show_layouts)


def forget_layouts(*, client: Client) -> None:
    """Have the next table asked about anew. The cascades stay."""
    client.forget_layouts()
    say("The data set's layouts are forgotten.")
