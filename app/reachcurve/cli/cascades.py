"""`reachcurve import` and `reachcurve export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from reachcurve.cli.flags import AsJson, CascadeFile, Server, given
from reachcurve.notices import quote
from reachcurve.schemas.files import ReadOptions

Exported = Literal["csv", "ndjson", "npz"]

_ENDINGS: dict[str, Exported] = {".csv": "csv", ".ndjson": "ndjson", ".jsonl": "ndjson", ".npz": "npz"}


def import_file(
    file: CascadeFile,
    *,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what was understood, and store nothing.")] = False,
    on_conflict: Annotated[
        Literal["error", "replace"], typer.Option(help="What to do when a cascade's id is stored with other content.")
    ] = "error",
    as_json: AsJson = False,
    server: Server,
    options: ReadOptions,
) -> None:
    """Store a file of past cascades on the server: all of it, or none."""
    from reachcurve.cli import terminal, views
    from reachcurve.schemas.files import Preview

    with server.connected() as client, terminal.progress_bar("Sending", "Reading") as on_progress:
        send = client.preview_file if dry_run else client.upload_file
        result = send(file, on_conflict=on_conflict, on_progress=on_progress, **given(options))
    if as_json:
        terminal.print_json(result.model_dump(mode="json"))
    elif isinstance(result, Preview):
        views.show_preview(result)
    else:
        views.show_upload(result)


def export(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", dir_okay=False, help="Cascades go to .csv or .ndjson, and a model to .npz."),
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
    force: Annotated[bool, typer.Option("--force", help="Overwrite the file if it exists.")] = False,
    as_json: AsJson = False,
    server: Server,
) -> None:
    """Save the cascades as a file that loads back unchanged, or save a model's weights."""
    from reachcurve.cli import terminal

    if (format := format or _ENDINGS.get(file.suffix.lower())) is None:
        raise typer.BadParameter(f"end the file's name in {', '.join(_ENDINGS)}, or give --format")
    with server.connected() as client, terminal.progress_bar("Exporting"):
        if file.exists() and not force:
            raise typer.BadParameter(f"{quote(str(file))} exists; choose another name, or pass --force")
        if format == "npz":
            client.download_model(file, model)
        else:
            client.export(file, format, model=model)
        size = file.stat().st_size
    if as_json:
        terminal.print_json({"file": str(file), "format": format, "bytes": size})
    else:
        terminal.say(f"Saved the {'weights' if format == 'npz' else 'cascades'} to {file} ({size:,} bytes).")
