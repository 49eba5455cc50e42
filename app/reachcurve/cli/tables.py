"""Reading a file whose layout may leave questions open: accepting the proposal, and saving the layout."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Protocol, TypeVar

import typer

from reachcurve.cli.flags import flag, given, read_json
from reachcurve.cli.terminal import say
from reachcurve.cli.wording import as_flag
from reachcurve.errors import InvalidInput, ReachcurveError
from reachcurve.notices import Notice, quote
from reachcurve.schemas.fields import checked
from reachcurve.schemas.files import ReadOptions
from reachcurve.schemas.layout import Ambiguous, Layout

_PANEL = "The table"
# Where these are asked about, no cell settles them.
_TOSS_UPS = ("date_order", "decimal", "count_from", "missing_days", "watched_for")


class Read(Protocol):
    @property
    def layout(self) -> Layout | None: ...
    @property
    def warnings(self) -> list[Notice]: ...


Result = TypeVar("Result", bound=Read)
Reader = Callable[[Path, ReadOptions, Path | None], Result]  # takes the file, the options and the campaigns


@dataclass(frozen=True)
class Table:
    accept: Annotated[
        bool, flag(_PANEL, "Take the proposed answer to each question about the table, and print them.", "--accept")
    ] = False
    campaigns: Annotated[
        Path | None, flag(_PANEL, "A second table to join, with a row for each campaign.", metavar="FILE")
    ] = None
    save_layout: Annotated[
        Path | None, flag(_PANEL, "Save the layout that was used or proposed, for --layout.", metavar="FILE")
    ] = None

    def read(self, reader: Reader[Result], file: Path, options: ReadOptions) -> tuple[Result, dict[str, str]]:
        """The result, and the answers that were accepted, by parameter."""

        self._check_saving()
        accepted: dict[str, str] = {}
        with self._rereadable(file) as first, self._rereadable(self.campaigns) as campaigns:
            assert first is not None
            try:
                result = self._answering(lambda told: reader(first, told, campaigns), options, accepted)
            except ReachcurveError:
                if accepted:  # the error may come from one of them
                    say(_accepted_line(accepted), stderr=True)
                raise
        if self.save_layout is not None and result.layout is None:
            say("No layout was saved, as the file is not a table.", stderr=True)
        self._save(result.layout)
        return result, accepted

    def _answering(
        self, read: Callable[[ReadOptions], Result], options: ReadOptions, accepted: dict[str, str]
    ) -> Result:
        """An answer can raise a new question. One that the user gave, or that did not help, is never replaced."""

        while True:
            try:
                return read(checked(ReadOptions, **given(options) | accepted))
            except Ambiguous as doubt:
                answers = {each.parameter: each.choices[0] for each in doubt.questions if each.choices}
                said = {*given(options), *accepted} - {"leave_out"}  # which grows by each kind of fault
                if not (self.accept and doubt.layout) or answers.items() <= accepted.items() or said & answers.keys():
                    self._save(doubt.layout)
                    doubt.layout = None if self.accept else doubt.layout  # so that --accept is not advised
                    raise
                accepted |= answers

    @contextmanager
    def _rereadable(self, file: Path | None) -> Iterator[Path | None]:
        """A pipe gives its content only once."""
        if file is None or not (self.accept and file.is_fifo()):
            yield file
            return
        with tempfile.TemporaryDirectory() as folder:
            with file.open("rb") as pipe, (copy := Path(folder, file.name)).open("wb") as kept:
                shutil.copyfileobj(pipe, kept)
            yield copy

    def _check_saving(self) -> None:
        if self.save_layout is not None and self.save_layout.is_file():
            try:
                Layout.model_validate(read_json(self.save_layout))
            except (InvalidInput, ValueError):
                message = f"{quote(str(self.save_layout))} exists, and is not a layout; choose another name"
                raise typer.BadParameter(message, param_hint="--save-layout") from None

    def _save(self, layout: Layout | None) -> None:
        if self.save_layout is not None and layout is not None:
            self.save_layout.write_text(json.dumps(layout.model_dump(), indent=2, ensure_ascii=False) + "\n", "utf-8")


def tell_accepted(answers: dict[str, str], warnings: list[Notice], *, for_people: bool) -> None:
    """As a line of text, or else as a warning, so that JSON and CSV keep it too."""
    if answers and for_people:
        say(_accepted_line(answers))
    elif answers:
        warnings.append(Notice("layout_accepted", _accepted_line(answers)))
    if guesses := [as_flag(name, answers[name]) for name in _TOSS_UPS if name in answers]:
        message = (
            f"Nothing in the file settles {' and '.join(guesses)}. Check that, as a wrong guess moves every figure."
        )
        warnings.append(Notice("layout_guessed", message))


def _accepted_line(answers: dict[str, str]) -> str:
    return f"Accepted the proposed layout: {' '.join(as_flag(name, value) for name, value in answers.items())}"
