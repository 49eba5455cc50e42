"""What every reader shares: the options, the time unit once it is known, and the warnings so far."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from pydantic import ValidationError

from reachcurve.errors import InvalidInput
from reachcurve.formats.records import CascadeRecord, Findings, Normaliser, refusal
from reachcurve.formats.times import parse_time
from reachcurve.notices import Notice
from reachcurve.schemas.cascades import CascadeIn
from reachcurve.schemas.fields import TimeUnit, invalid
from reachcurve.schemas.files import ReadOptions, TableFound
from reachcurve.schemas.layout import Glimpse, Layout, Remembered, RowCounts

if TYPE_CHECKING:
    from reachcurve.formats.opening import TableFile

Placed = tuple[str, CascadeIn]  # a cascade, and its place in the file

_DEFAULT_UNIT: TimeUnit = "hours"


@dataclass
class Reading:
    options: ReadOptions = field(default_factory=ReadOptions)
    dataset_unit: TimeUnit | None = None  # None until the first cascade, if there is no data set yet
    unit_assumed: bool = False
    findings: Findings = field(default_factory=Findings)
    remembered: Sequence[Remembered] = ()  # the data set's layouts, the latest first
    campaigns: "TableFile | None" = None  # a second table, to join
    # What reading a table found out:
    glimpse: Glimpse | None = None
    layout: Layout | None = None
    table: TableFound | None = None
    rows: RowCounts | None = None
    unit_remembered: bool = False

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

    def to_remember(self) -> Remembered | None:
        """As a parameter, `time_unit` holds for its upload alone: the next one is in the data set's unit."""
        if self.layout is None or self.glimpse is None:
            return None
        in_layout = self.options.layout is not None and self.options.layout.time_unit is not None
        kept = {"header_row": None} | ({} if in_layout or self.unit_remembered else {"time_unit": None})
        return Remembered(header=self.glimpse.header, layout=self.layout.model_copy(update=kept))

    def assumption(self) -> Notice:
        message = f"No time_unit was given, so times count in {self.unit}. If that is wrong, give the unit."
        return Notice("time_unit_assumed", message)

    def records(self, given: Iterable[Placed]) -> Iterator[CascadeRecord]:
        observed_until, normaliser = self.observed("observed_until"), None
        for place, cascade in given:
            if normaliser is None:
                self.number_unit(cascade.time_unit)
                normaliser = Normaliser(self.number_unit(), self.unit, observed_until, self.findings)
            yield normaliser.record(place, cascade)
        if normaliser is None:
            example = '; one looks like {"sources": ["a"], "events": [0.5, 2]}'
            raise InvalidInput(f"the file holds no cascade{example if 'json' in (self.options.format or '') else ''}")

    def observed(self, parameter: str) -> datetime | None:
        text = getattr(self.options, parameter)
        try:
            return None if text is None else parse_time(text, parameter)
        except InvalidInput as error:
            raise InvalidInput(f"{error}. In an address, write + as %2B") from None


def placed(place: str, fields: object) -> Placed:
    try:
        return place, CascadeIn.model_validate(fields)
    except ValidationError as error:
        id = fields.get("id") if isinstance(fields, dict) else None
        raise refusal(place, id, invalid(error.errors(include_url=False))) from None
