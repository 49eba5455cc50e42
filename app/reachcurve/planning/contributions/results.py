"""What contributions report. It imports no NumPy, so that a client starts quickly."""

from dataclasses import dataclass
from typing import Annotated, Literal

from reachcurve.model.report import Measure
from reachcurve.notices import Notice
from reachcurve.validation import about

By = Literal["total", "period"]


@dataclass(frozen=True)
class Contribution:
    """One source. The amount and the returns are null if it has no recorded amounts, and the returns if it is 0."""

    source: str
    amount: Annotated[float | None, about("Summed over the cascades that began between the dates.")]
    added: Annotated[float, about("What would have been lost between the dates without this source alone.")]
    lower: Annotated[float, about("With `upper`, a 90% interval for `added`.")]
    upper: float
    per_amount: Annotated[float | None, about("All that `amount` added, carry-over included, for each unit of it.")]
    per_amount_lower: float | None
    per_amount_upper: float | None
    marginal: Annotated[float | None, about("What one more unit would have added, if it was spread like `amount`.")]
    marginal_lower: float | None
    marginal_upper: float | None
    from_data: Annotated[float | None, about("On a timeline: how much of the return the data tells, from 0 to 1.")]
    carry_over: Annotated[float | None, about("On a timeline: the share of its responses in later periods.")]


@dataclass(frozen=True)
class Parts:
    """`baseline`, `shared` and every source's `added` sum to `fitted`."""

    start: Annotated[str | None, about("Null if the cascades have no dates.")]
    end: str | None
    observed: Annotated[float, about("What came.")]
    fitted: Annotated[float, about("What the model expects to have come.")]
    baseline: Annotated[float, about("What would have come with no source.")]
    shared: Annotated[float, about("What several sources would each have brought.")]
    sources: Annotated[tuple[Contribution, ...], about("The largest first.")]


@dataclass(frozen=True)
class Contributions(Parts):
    measure: Measure
    region: str | None
    periods: Annotated[tuple[Parts, ...] | None, about("With `by=period`, the same over time.")]
    test_next: Annotated[str | None, about("On a timeline: the source that most needs a lift test.")]
    warnings: tuple[Notice, ...]
