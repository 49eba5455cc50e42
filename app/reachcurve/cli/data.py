"""The commands for a server's cascades, sources and data sets."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from reachcurve.cli import terminal
from reachcurve.cli.flags import (
    AsJson,
    CascadeFile,
    DryRun,
    Flags,
    Limit,
    Reading,
    Result,
    SoFar,
    Version,
    Yes,
    given,
    numbers,
    report,
    report_all,
)
from reachcurve.cli.tables import Table, tell_accepted
from reachcurve.cli.terminal import confirm, say
from reachcurve.cli.views.data import (
    show_append,
    show_attributes_stored,
    show_cascade,
    show_cascades,
    show_datasets,
    show_erasure,
    show_layouts,
    show_pruning,
    show_sources,
    show_upload,
)
from reachcurve.client import Client
from reachcurve.client.data import ExportFormat
from reachcurve.figures import counted
from reachcurve.formats.times import parse_duration
from reachcurve.notices import quote
from reachcurve.schemas.cascades import OnConflict, UploadResult
from reachcurve.schemas.erasure import Erasure, Pruning
from reachcurve.schemas.files import AttributeOptions, ReadOptions
from reachcurve.schemas.flat import pairs

CascadeId = Annotated[str, typer.Argument(metavar="ID", help="The cascade's id.")]
MadeVersion = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="As they were when they made this version.", show_default="now")
]

_FROM_THE_NAME = typer.Option(show_default="from the file's name")
_ENDINGS = {".csv": "csv", ".ndjson": "ndjson", ".jsonl": "ndjson", ".parquet": "parquet"}


def _output(help: str) -> Any:
    return typer.Argument(metavar="FILE", dir_okay=False, help=help)


@dataclass(frozen=True)
class Saving:
    force: Annotated[bool, typer.Option("--force", help="Overwrite the file if it exists.")] = False
    as_json: AsJson = False

    def run(self, what: str, file: Path, format: str | None, save: Callable[[Any], None]) -> None:
        if (format := format or _ENDINGS.get(file.suffix.lower())) is None:
            raise typer.BadParameter(f"end the file's name in {', '.join(_ENDINGS)}, or give --format")
        if file.exists() and not self.force:
            raise typer.BadParameter(f"{quote(str(file))} exists; choose another name, or pass --force")
        with terminal.progress_bar("Exporting"):
            save(format)
        if self.as_json:
            terminal.print_json({"file": str(file), "format": format, "bytes": file.stat().st_size})
        else:
            say(f"Saved the {what} to {file} ({file.stat().st_size:,} bytes).")


def import_(
    file: CascadeFile,
    *,
    dry_run: DryRun = False,
    on_conflict: Annotated[
        OnConflict, typer.Option(help="What to do when a cascade's id is stored with other content: merge joins them.")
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
    file: Annotated[Path, _output("Cascades go to .csv, .ndjson or .parquet, and a model's weights to .npz.")],
    *,
    format: Annotated[Literal[ExportFormat, "npz"] | None, _FROM_THE_NAME] = None,
    model: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The cascades that made this version, or its weights.")
    ] = None,
    saving: Saving,
    client: Client,
) -> None:
    """Save the cascades as a file that loads back unchanged, or save the promoted model's weights."""
    if (format or file.suffix.lower()) in ("npz", ".npz"):
        saving.run("weights", file, "npz", lambda _: client.download_model(file, model))
    else:
        saving.run("cascades", file, format, partial(client.export, file, model=model))


def cascades_list(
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


def cascades_show(id: CascadeId, *, as_json: AsJson = False, client: Client) -> None:
    """One cascade. --json has every event."""
    report(client.cascade(id), as_json, lambda cascade: show_cascade(cascade, client.dataset().time_unit))


def cascades_append(
    id: CascadeId,
    *,
    so_far: SoFar,
    observed_until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Instead of --window, for a cascade with a start.")
    ] = None,
    amount: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE:X", help="With --counts, what a source spent in that time.")
    ] = None,
    after: Annotated[
        str | None, typer.Option(metavar="TIME", help="Refuse unless the cascade is stored up to just this time.")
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
    if spent := pairs("amount", amount or []):
        fields["amounts"] = dict(zip(spent, numbers("amount", list(spent.values())) or (), strict=True))
    result = client.append(id, after=after, observed_until=observed_until, idempotency_key=idempotency_key, **fields)
    report(result, as_json, show_append)


def cascades_delete(id: CascadeId, *, client: Client) -> None:
    """Leave a cascade out of later training. Versions keep it; `reachcurve erase` is for that."""
    client.delete_cascade(id)
    say(f"Deleted cascade {quote(id)}.")


def layouts_list(*, as_json: AsJson = False, client: Client) -> None:
    """How the data set's tables were read, the latest first. A table with the same columns is read the same way."""
    report_all("layouts", client.layouts(), as_json, show_layouts)


def layouts_forget(*, client: Client) -> None:
    """Have the next table asked about anew. The cascades stay."""
    client.forget_layouts()
    say("The data set's layouts are forgotten.")


def sources_list(
    *,
    search: Annotated[str, typer.Option(metavar="TEXT", help="Part of an id, in any letter case.")] = "",
    order: Annotated[Literal["id", "reach"], typer.Option(help="reach lists the model's strongest first.")] = "id",
    model: Version = None,
    limit: Limit = None,
    as_json: AsJson = False,
    client: Client,
) -> None:
    """Each source with its cascades, its reach alone by the horizon, and its attributes."""
    found = islice(client.sources(search=search, order=order, model=model), limit)
    report_all("sources", found, as_json, show_sources)


def sources_import(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table with a row for each source, JSON or NDJSON.")],
    *,
    replace: Annotated[
        bool, typer.Option("--replace", help="A listed source loses the attributes that it is not given.")
    ] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
    client: Client,
    options: Annotated[AttributeOptions, Flags("Reading the table (most need none)")],
) -> None:
    """Store attributes such as followers or topic. The next version can then forecast sources that never ran."""
    result = client.upload_sources(file, replace=replace, dry_run=dry_run, **given(options))
    report(result, as_json, show_attributes_stored)


def sources_export(
    file: Annotated[Path, _output("A .csv, .ndjson or .parquet file.")],
    *,
    format: Annotated[ExportFormat | None, _FROM_THE_NAME] = None,
    model: MadeVersion = None,
    saving: Saving,
    client: Client,
) -> None:
    """Save the attributes as a file that loads back unchanged."""
    saving.run("attributes", file, format, partial(client.export_sources, file, model=model))


def sources_delete(id: Annotated[str, typer.Argument(metavar="SOURCE")], *, client: Client) -> None:
    """Leave a source's attributes out of later training. Its cascades stay."""
    client.delete_attributes(id)
    say(f"Deleted the attributes of {quote(id)}.")


@dataclass(frozen=True)
class Consent:
    dry_run: DryRun = False
    yes: Yes = False
    as_json: AsJson = False

    def run(self, act: Callable[..., Result], show: Callable[[Result], None]) -> None:
        """What would go is shown before the question."""
        if not (self.dry_run or self.yes):
            with redirect_stdout(sys.stderr):
                show(act(dry_run=True))
            confirm("This cannot be undone. Go on?")
        report(act(dry_run=self.dry_run), self.as_json, show)


def datasets_list(*, as_json: AsJson = False, client: Client) -> None:
    """Every data set on the server."""
    report_all("datasets", client.datasets(), as_json, show_datasets)


def datasets_show(*, as_json: AsJson = False, client: Client) -> None:
    """What the data set that --dataset names holds."""
    report(client.dataset(), as_json, lambda found: show_datasets([found]))


def datasets_demo(
    *,
    kind: Annotated[
        Literal["responders", "spend"], typer.Option(help="With who responded, or with daily revenue and spend.")
    ] = "responders",
    as_json: AsJson = False,
    client: Client,
) -> None:
    """Store simulated campaigns of a shop in a new data set, to try things on."""
    report(client.load_demo(kind), as_json, show_upload)


def datasets_delete(*, yes: Yes = False, client: Client) -> None:
    """Delete the data set that --dataset names, with its cascades, jobs and versions, for good."""
    found = client.dataset()
    if not yes:
        confirm(f"Delete data set {quote(found.name)}, its {counted(found.cascades, 'cascade')} and all versions?")
    client.delete_dataset()
    say(f"Deleted data set {quote(found.name)}.")


def erase(*, asked: Annotated[Erasure, Flags()], consent: Consent, client: Client) -> None:
    """Erase cascades or responders from every revision and every version, for good."""
    if not asked.cascades and not asked.responders:
        raise typer.BadParameter("say what to erase: --cascade ID or --responder ID")
    consent.run(partial(client.erase, **dict(asked)), show_erasure)


def prune(*, asked: Annotated[Pruning, Flags()], consent: Consent, client: Client) -> None:
    """Delete the earlier states of cascades and attributes that no version needs, and old versions if asked."""
    consent.run(partial(client.prune, **dict(asked)), show_pruning)
