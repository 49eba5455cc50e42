"""What every reader shares: the options, the time unit once it is known, and the warnings so far."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import ValidationError

from reachcurve.errors import InvalidInput
from reachcurve.formats.records import CascadeRecord, Findings, Normaliser, refusal
from reachcurve.formats.times import parse_time
from reachcurve.notices import Notice
from reachcurve.schemas.cascades import CascadeIn
from reachcurve.schemas.fields import TimeUnit, invalid
from reachcurve.schemas.files import ReadOptions, TableFound

Placed = tuple[str, CascadeIn]  # a cascade, and its place in the file

_DEFAULT_UNIT: TimeUnit = "hours"


class Ambiguous(InvalidInput):
    """A file that one more parameter makes readable. A page can offer `choices` without parsing the message."""

    def __init__(self, message: str, parameter: str, choices: Sequence[str], columns: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.parameter, self.choices, self.columns = parameter, list(choices), list(columns)


@dataclass
class Reading:
    options: ReadOptions = field(default_factory=ReadOptions)
    dataset_unit: TimeUnit | None = None  # None until the first cascade, if there is no data set yet
    unit_assumed: bool = False
    findings: Findings = field(default_factory=Findings)
    layout: TableFound | None = None

    @property
    def unit(self) -> TimeUnit:
        """The unit in which cascades come out."""
        return self.dataset_unit or self.options.time_unit or _DEFAULT_UNIT

    def number_unit(self, stated: TimeUnit | None = None) -> TimeUnit:
        """The unit of numbers for which the file states this one, or none. The first call settles `unit`."""
        if self.dataset_unit is None:
            known = self.options.time_unit or stated
            self.dataset_unit, self.unit_assumed = known or _DEFAULT_UNIT, known is None
        return stated or self.options.time_unit or self.dataset_unit

    def assumption(self) -> Notice:
        message = f"No time_unit was given, so times count in {self.unit}. If that is wrong, give the unit."
        return Notice("time_unit_assumed", message)

    def records(self, given: Iterable[Placed]) -> Iterator[CascadeRecord]:
        observed_until, normaliser = self._observed_until(), None
        for place, cascade in given:
            if normaliser is None:
                self.number_unit(cascade.time_unit)
                normaliser = Normaliser(self.number_unit(), self.unit, observed_until, self.findings)
            yield normaliser.record(place, cascade)
        if normaliser is None:
            example = '; one looks like {"sources": ["a"], "events": [0.5, 2]}'
            raise InvalidInput(f"the file holds no cascade{example if 'json' in (self.options.format or '') else ''}")

    def _observed_until(self) -> datetime | None:
        text = self.options.observed_until
        try:
            return None if text is None else parse_time(text, "observed_until")
        except InvalidInput as error:
            raise InvalidInput(f"{error}. In an address, write + as %2B") from None


def placed(place: str, fields: object) -> Placed:
    try:
        return place, CascadeIn.model_validate(fields)
    except ValidationError as error:
        id = fields.get("id") if isinstance(fields, dict) else None
        raise refusal(place, id, invalid(error.errors(include_url=False))) from None
