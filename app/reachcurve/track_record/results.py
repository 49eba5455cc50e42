"""What a backtest and a model's accuracy report. Dates are ISO 8601 in UTC.

Ids stand only in fields named `cascade`, `source` and `sources`, which is where an erasure looks for them.
"""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from reachcurve.model.report import Measure
from reachcurve.model.terms import RivalName
from reachcurve.notices import Notice
from reachcurve.validation import about

Standing = Literal["better", "alike", "worse"]
_Timeline = Annotated[bool, about("Whether the cascades were forecast as periods in a row.")]


@dataclass(frozen=True)
class Rival:
    """A simple way to forecast, given the same cascades as the model."""

    name: RivalName
    deviance: float
    absolute_error: float
    predicted_over_observed: float | None


@dataclass(frozen=True)
class RangeScore:
    """The shares of outcomes inside, under and over the central range that should hold `level` of them."""

    level: float
    held: float
    below: float
    above: float


@dataclass(frozen=True)
class Scored:
    """One campaign by time `t`: the forecast before it began, with its 90% range, and what came."""

    cascade: str
    sources: tuple[str, ...]  # the first few
    source_count: int
    start: str | None
    cut: str | None
    t: float
    expected: float
    outcome_lower: float | None
    outcome_upper: float | None
    observed: float
    deviance: float


@dataclass(frozen=True)
class SizeGroup:
    """Campaigns with forecasts of a like size: the mean that was expected, and the mean that came."""

    cascades: int
    expected: float
    observed: float


@dataclass(frozen=True)
class Pick:
    """`rank` is among all sources that the model knew. The figures are totals of the campaigns that it ran in."""

    source: str
    rank: int
    cascades: int
    promised: float
    delivered: float


@dataclass(frozen=True)
class Picks:
    """The campaigns of the best-ranked sources."""

    source_count: int
    cascades: int
    promised: float
    delivered: float
    delivered_over_promised: float | None
    luck: float | None  # their promised over delivered, divided by that of all campaigns: above 1 they were overrated
    corrected_promise: float | None  # by what earlier cuts' picks had delivered; None without cuts
    best: tuple[Pick, ...]
    later_reach: Annotated[float | None, about("What a plan of as many sources reached, by their later campaigns.")] = (
        None
    )
    top_means_reach: Annotated[float | None, about("The same for the sources with the largest past means.")] = None


@dataclass(frozen=True)
class Score:
    """`deviance` and `absolute_error` are means over the cascades; `predicted` and `observed` are totals."""

    cascades: int
    predicted: float
    observed: float
    predicted_over_observed: float | None
    deviance: float
    absolute_error: float
    rivals: tuple[Rival, ...]  # best first
    relative_deviance: float | None  # over the best rival's
    standing: Standing | None  # against the best rival; `alike` unless chance could hardly explain the gap
    ranges: tuple[RangeScore, ...]
    by_size: tuple[SizeGroup, ...]
    misses: tuple[Scored, ...]
    picks: Picks | None


@dataclass(frozen=True)
class LeftOut:
    """Cascades that could not be scored."""

    undated: int = 0
    controls: int = 0
    unwatched: int = 0  # began where the data ends
    without_values: int = 0
    running: int = 0  # periods of a timeline that have not ended
    off_timeline: int = 0  # of a region that the model lacks, or not after its data and the period before


@dataclass(frozen=True)
class Cut:
    """A model of what was known at `date`, against the cascades that began from then to before `until`."""

    date: str
    until: str | None
    trained_on: int
    horizon: float | None
    score: Score | None
    skipped: str | None  # why there is no score


@dataclass(frozen=True)
class Backtest:
    measure: Measure
    score: Score  # over all cuts
    cuts: tuple[Cut, ...]
    correction: float  # the factor for the promise of today's best-ranked sources, learned from all cuts
    forecasts: tuple[Scored, ...]  # by date; of very many, an even sample
    left_out: LeftOut
    warnings: tuple[Notice, ...]
    timeline: _Timeline = field(default=False, kw_only=True)


@dataclass(frozen=True)
class Accuracy:
    measure: Measure
    score: Score | None  # None if there was nothing to score
    forecasts: tuple[Scored, ...]
    left_out: LeftOut
    warnings: tuple[Notice, ...]
    timeline: _Timeline = field(default=False, kw_only=True)
