"""Uploads, tables, and what a data set holds."""

from collections.abc import Iterable, Sequence

from reachcurve.cli.terminal import say, table, warn
from reachcurve.cli.wording import as_flag
from reachcurve.figures import about, contents, counted, duration, exact, number, some, time
from reachcurve.notices import quote, quote_some
from reachcurve.schemas.cascades import AppendResult, CascadeOut, DatasetOut, UploadResult
from reachcurve.schemas.erasure import ErasureResult, PruningResult
from reachcurve.schemas.files import Preview
from reachcurve.schemas.layout import ROLES, Layout, Remembered, RowCounts
from reachcurve.schemas.sources import SourceOut, SourcesResult

_FIRST_EVENTS, _FIRST_NUMBERS = 5, 3
_DRY_RUN = "This was a dry run: nothing was stored."


def show_upload(result: UploadResult) -> None:
    if isinstance(result, Preview):
        _show_preview(result)
    else:
        show_reading(result.layout, result.unused_columns or [], result.rows)
        _show_stored(result)


def _show_stored(result: UploadResult) -> None:
    dry = isinstance(result, Preview)
    done = _stored(counted(result.accepted, "cascade"), result.replaced, result.duplicates, dry=dry)
    holds = f"{'would hold' if dry else 'holds'} {result.total:,}, in {result.time_unit}"
    say(f"{done}. Data set {quote(result.dataset)} {holds}.")
    if result.replaced and result.before and result.after:
        before, after = number(result.before.events), number(result.after.events)
        say(f"Its responses {'would go' if dry else 'went'} from {before} to {after}.")
    if (old := result.replaced_before) and (new := result.replaced_after):
        sums = {"value": (old.value, new.value), "amounts": (old.amount, new.amount)}
        if moved := [f"the {name} from {number(a)} to {number(b)}" for name, (a, b) in sums.items() if a != b]:
            say(
                f"In the cascades that {'would change, it takes' if dry else 'changed, it took'} {' and '.join(moved)}."
            )
    warn(result.warnings)


def _stored(what: str, replaced: int, duplicates: int, *, dry: bool) -> str:
    done = f"{'Would store' if dry else 'Stored'} {what}"
    if replaced:
        done += f" ({replaced:,} in place of older ones)"
    if duplicates:
        done += f", and {'skip' if dry else 'skipped'} {duplicates:,} already there"
    return done


def _show_preview(preview: Preview) -> None:
    unit = preview.time_unit
    latest = "" if preview.latest_event is None else f"; the latest after {duration(preview.latest_event, unit)}"
    say(f"Read as {preview.format}: {contents(preview.cascades, preview.sources, preview.events)}{latest}.", "bold")
    sums = {"values": preview.value, "amounts": preview.amount}
    if said := [f"{name} of {number(total)}" for name, total in sums.items() if total]:
        say(f"In all, it has {' and '.join(said)}.")
    sheet = preview.table.sheet if preview.table else None
    show_reading(preview.layout, preview.unused_columns or [], preview.rows, sheet)
    say()
    rows = [
        _cascade_row(cascade.id, cascade.sources, cascade.n_sources, cascade.window, cascade.events, cascade.n_events)
        for cascade in preview.first_cascades
    ]
    header = ["cascade", "sources", "window", "events", f"after ({unit})"]
    for name in ("counts", "values", "amounts", "delays"):
        if any(lists := [getattr(cascade, name) for cascade in preview.first_cascades]):
            header.append(name)
            rows = [(*row, _first_numbers(numbers or [])) for row, numbers in zip(rows, lists, strict=True)]
    table(header, rows, left=(0, 1, *range(4, len(header))))
    say()
    _show_stored(preview)
    say(_DRY_RUN)


def _first_numbers(numbers: list[float] | dict[str, float]) -> str:
    if isinstance(numbers, dict):
        texts = [f"{source} {number(each)}" for source, each in numbers.items()]
    else:
        texts = [number(each) for each in numbers]
    return some(texts[:_FIRST_NUMBERS], len(texts), ", ")


def _cascade_row(
    id: str | None, sources: list[str], n_sources: int, window: float | None, events: list[float], n_events: float
) -> Sequence[str]:
    return (
        id or "",
        some(sources[:_FIRST_EVENTS], n_sources, " | ") or "(control)",
        "" if window is None else time(window),
        number(n_events),
        some([number(each, 4) for each in events[:_FIRST_EVENTS]], len(events), ", "),
    )


def show_reading(
    layout: Layout | None, unused: Sequence[str], rows: RowCounts | None, sheet: str | None = None
) -> None:
    """Which column was taken for what, and what became of the rows."""
    if layout is not None:
        named = {role.rpartition("_")[0]: getattr(layout, role) for role in ROLES}
        named["amount"] = layout.amounts()
        roles = ", ".join(
            f"{role} = {quote_some([names] if isinstance(names, str) else names, 10)}"
            for role, names in named.items()
            if names
        )
        say(f"Columns{f' on sheet {quote(sheet)}' if sheet else ''}: {roles}.")
    if unused:
        say(f"Not used: {quote_some(unused, 10)}.")
    if rows is not None:
        reasons = [f"{each.rows:,} as {each.reason} (first in row {each.first_row:,})" for each in rows.left_out]
        say(f"Rows: read {rows.read:,} of {rows.total:,}{'; left out ' if reasons else ''}{', '.join(reasons)}.")


def show_layouts(layouts: Sequence[Remembered]) -> None:
    if not layouts:
        say("The data set remembers no layout; `reachcurve import` of a table adds one.")
    for known in layouts:
        say(f"A table with the columns {quote_some(known.header, 30)}", "bold")
        for name, value in known.layout.model_dump().items():
            say(f"  {as_flag(name, value)}")


def show_cascades(cascades: Iterable[CascadeOut], unit: str) -> None:
    rows = (
        _cascade_row(one.id, one.sources, len(one.sources), one.window, one.events, _responses(one)) for one in cascades
    )
    table(("cascade", "sources", "window", "responses", f"after ({unit})"), rows, left=(0, 1, 4))


def show_cascade(cascade: CascadeOut, unit: str) -> None:
    facts = {
        "cascade": cascade.id,
        "sources": " | ".join(cascade.sources) or "none: it is a control",
        "start": cascade.start,
        "window": cascade.window and duration(cascade.window, unit),
        "responses": number(_responses(cascade)),
        "value": cascade.values and exact(sum(cascade.values)),
        "amounts": ", ".join(f"{id} {exact(value)}" for id, value in (cascade.amounts or {}).items()),
        "delays": ", ".join(f"{id} {duration(value, unit)}" for id, value in (cascade.delays or {}).items()),
        "region": cascade.region,
        "size": cascade.size and number(cascade.size),
        "context": _facts(cascade.context or {}),
    }
    table(("", ""), [(name, fact) for name, fact in facts.items() if fact], left=(0, 1))


def _facts(values: dict[str, bool | float | str]) -> str:
    return ", ".join(f"{name} = {quote(value)}" for name, value in values.items())


def _responses(cascade: CascadeOut) -> float:
    return len(cascade.events) if cascade.counts is None else sum(cascade.counts)


def show_append(result: AppendResult) -> None:
    skipped = f", and skipped {result.duplicates:,} already there" if result.duplicates else ""
    window = "" if result.window is None else f" in {duration(result.window, result.time_unit)}"
    say(f"Added {counted(result.added, 'response')}{skipped}. The cascade has {number(result.events)}{window}.")
    warn(result.warnings)


def show_attributes_stored(result: SourcesResult) -> None:
    show_reading(None, result.unused_columns or [], result.rows)
    what = f"the attributes of {counted(result.accepted, 'source')}"
    say(f"{_stored(what, result.replaced, result.duplicates, dry=result.dry_run)}.")
    say(f"Sources with attributes: {result.total:,}. Attributes: {quote_some(result.attributes, 20) or 'none'}.")
    warn(result.warnings)
    if result.dry_run:
        say(_DRY_RUN)


def show_sources(sources: Iterable[SourceOut]) -> None:
    rows = (
        (
            source.source,
            f"{source.cascades:,}",
            "" if source.reach is None else about(source.reach),
            _facts(source.attributes),
        )
        for source in sources
    )
    table(("source", "cascades", "reach alone", "attributes"), rows, left=(0, 3))


def show_datasets(datasets: Sequence[DatasetOut]) -> None:
    if not datasets:
        say("There is no data set yet; `reachcurve import` makes one.")
        return
    rows = [
        (
            each.name,
            each.time_unit,
            *(number(count) for count in (each.cascades, each.controls, each.sources, each.events)),
            str(each.promoted_version or ""),
            ", ".join(
                [*(name for name, count in each.cascades_with if count), *["attributes"][: len(each.attributes)]]
            ),
        )
        for each in datasets
    ]
    table(("data set", "unit", "cascades", "controls", "sources", "responses", "version", "has"), rows, left=(0, 1, 7))


def show_erasure(result: ErasureResult) -> None:
    what = f"{counted(result.erased_cascades, 'cascade')} and {counted(result.erased_responders, 'responder')}"
    say(f"{'Would erase' if result.dry_run else 'Erased'} {what} from data set {quote(result.dataset)}.")
    if result.changed_cascades or result.changed_versions:
        others = counted(result.changed_cascades, "other cascade"), counted(len(result.changed_versions), "version")
        say(f"That {'would change' if result.dry_run else 'changed'} {' and '.join(others)}.")
    if result.restarted_jobs:
        say(f"Running jobs start again: {', '.join(result.restarted_jobs)}.")
    if result.not_found:
        say(f"Not found: {quote_some(result.not_found, 20)}.")
    warn(result.warnings)


def show_pruning(result: PruningResult) -> None:
    versions = f"the versions {quote_some(result.deleted_versions, 20)}" if result.deleted_versions else "no version"
    say(
        f"{'Would delete' if result.dry_run else 'Deleted'} {versions}, "
        f"{counted(result.deleted_cascades, 'earlier state')} of cascades and {result.deleted_attributes:,} of "
        f"attributes from data set {quote(result.dataset)}."
    )
    warn(result.warnings)
