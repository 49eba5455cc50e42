"""A layout while it is being found: what was given or remembered, what the table settles, and what it leaves open."""

from collections.abc import Sequence

from reachcurve.formats.grid import Table
from reachcurve.formats.reading import Reading
from reachcurve.formats.tables.vocabulary import EXPORTED, roles_of
from reachcurve.notices import Arguments, advise, placed
from reachcurve.schemas.files import ReadOptions
from reachcurve.schemas.layout import ROLES, Ambiguous, Layout, Question, Remembered, as_text

# A file can show these for itself, so a remembered one only answers a question, and never outranks the file.
_SHOWN_BY_A_FILE = {"encoding", "sheet", "decimal", "date_order", "epoch_unit", "start_epoch_unit", "times"}
_FAULT_ADVICE = {
    "no_cascade": "Name the campaign or the region on every row",
    "no_source": "Fill it in; [] marks a control",
    "before_start": "Mend the time or the start",
    "after_window": "Widen the window",
    "far_date": "Mend the date",
    "cut_short": "Export it again, or end the line if it is whole",
}


class Proposal:
    def __init__(self, table: Table, reading: Reading) -> None:
        self.table, self.reading = table, reading
        self.given = reading.options
        self.options: ReadOptions = reading.options  # with all that is settled or proposed so far
        self.questions: list[Question] = []
        self.exported = set(table.names) >= EXPORTED
        known = None if self.exported else _most_similar(reading.remembered, table.names)
        self._answers = _recalled(known, table.names) if known else {}
        self.remembered_header = set(known.header if known else ())
        if not self._contradicts(self._answers):
            unsaid = {name for name in self._answers.keys() - _SHOWN_BY_A_FILE if not self.has(name)}
            self.settle(**{name: self._answers[name] for name in unsaid})
        self.said = self.options  # by the user, now or earlier

    @property
    def layout(self) -> Layout:
        return Layout.model_construct(**{name: getattr(self.options, name) for name in Layout.model_fields})

    def has(self, field: str) -> bool:
        return getattr(self.options, field) is not None

    def settle(self, **fields: object) -> None:
        checked = Layout.model_validate(fields)
        self.options = self.options.model_copy(update={name: getattr(checked, name) for name in fields})

    def ask(
        self,
        code: str,
        parameter: str,
        choices: Sequence[str],
        worded: tuple[str, Arguments],
        column: str | None = None,
    ) -> None:
        """Go on as if the answer were the first choice, so that all questions come at once."""
        known = self._answers.get(parameter)
        if known is not None and (as_text(known) if isinstance(known, list) else str(known)) in choices:
            self.settle(**{parameter: known})
        else:
            self.questions.append(Question.of(code, parameter, choices, worded, column))
            self.settle(**{parameter: choices[0]})

    def ask_again(self, question: Question, place: str | None = None, column: str | None = None) -> None:
        """One that a parser of cells has raised."""
        worded = question.message, question.arguments
        self.ask(
            question.code, question.parameter, question.choices, placed(place, *worded) if place else worded, column
        )

    def ask_about(self, faults: dict[str, str]) -> None:
        """One answer allows all of the faults, as they share a parameter."""
        allowed = self.options.leave_out or []
        new = [reason for reason in faults if reason not in allowed]
        choice = as_text([*allowed, *new])
        for reason in new:
            advice = f"{_FAULT_ADVICE[reason]}, or pass {{}} to leave out such rows"
            self.ask(reason, "leave_out", [choice], advise(faults[reason], advice, f"leave_out={choice}"))

    def stop_if_open(self) -> None:
        self.reading.layout = self.layout
        if self.questions:
            raise Ambiguous(self.questions, [name for name in self.table.names if name], self.layout)

    def free(self) -> list[str]:
        """The columns that have no role so far."""
        used = set(self.options.columns())
        return [name for name in self.table.names if name and name not in used]

    def _contradicts(self, remembered: dict[str, object]) -> bool:
        """Whether the roles that were given are another way to read the table, not additions to the remembered one."""
        theirs = Layout.model_validate(remembered)
        for role in ROLES:
            given, known = getattr(self.options, role), getattr(theirs, role)
            if given is not None and given != known and (known or given in theirs.columns()):
                return True
        return bool(self.options.node_column) != bool(theirs.node_column) and bool(
            self.options.node_column or self.options.source_column
        )


def _most_similar(remembered: Sequence[Remembered], names: Sequence[str]) -> Remembered | None:
    fitting = [
        known for known in remembered if {*known.layout.columns(), *(known.layout.only_rows or ())} <= set(names)
    ]
    return min(fitting, key=lambda known: len(set(known.header) ^ set(names)), default=None)


def _recalled(known: Remembered, names: Sequence[str]) -> dict[str, object]:
    """Its layout, without the roles that a new column may have."""
    reopened = {role for name in set(names) - set(known.header) for role in roles_of(name)} - {"context"}
    fields = known.layout.model_dump(exclude={"leave_out"})  # next week's faulty rows are other rows
    return {name: value for name, value in fields.items() if name not in ROLES or name.split("_")[0] not in reopened}
