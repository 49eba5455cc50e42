"""A trained model as callers see it: source ids and times in, a curve and its warnings out."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from numbers import Real
from typing import cast, get_args, overload

import numpy as np
from numpy.typing import ArrayLike

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput, UnknownSource
from reachcurve.limits import MAX_TIME
from reachcurve.model.background import Level, Levels, seconds
from reachcurve.model.blend import Blend
from reachcurve.model.caveats import Caveats
from reachcurve.model.component import Activation
from reachcurve.model.dose import DoseResponse
from reachcurve.model.factors import Factors, Sizes
from reachcurve.model.fan import Outcomes
from reachcurve.model.forecast import Forecast, forecast
from reachcurve.model.history import History
from reachcurve.model.intervals import Intervals
from reachcurve.model.report import Baseline, Measure, Report
from reachcurve.model.segments import SegmentCoverage, by_dose
from reachcurve.model.snapshot import Snapshot
from reachcurve.model.terms import DEFAULT_QUANTILES
from reachcurve.model.terms import Unknown as Unknown
from reachcurve.model.timeline.timeline import Timeline
from reachcurve.notices import Notice, advise, quote, quote_some, some_sources

PerSource = Mapping[str, float]

_UNKNOWNS = get_args(Unknown)
_EVEN_TIMES = 51
_UNFORESEEN = 0.05  # of a curve that goes on, for each further horizon: responses may resume


@dataclass(frozen=True, eq=False)
class Curve:
    """`influence[i]` is what the sources are expected to add at or before `t[i]`: responses, or their value.

    `lower` and `upper` are a 90% interval for that expected number, not for the outcome of one campaign.
    `baseline` is what comes with no campaign, with its own interval; they are None if the model learned none.
    """

    sources: tuple[str, ...]
    t: FloatArray
    influence: FloatArray
    lower: FloatArray
    upper: FloatArray
    warnings: tuple[Notice, ...]
    baseline: FloatArray | None = None
    baseline_lower: FloatArray | None = None
    baseline_upper: FloatArray | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    source_ids: tuple[str, ...]  # sorted
    history: History
    function: Blend
    intervals: Intervals
    report: Report
    responder_ids: tuple[str, ...] = ()  # never sources, but seen to pass responses on, or not to
    doses: DoseResponse | None = None  # None if no amount was recorded
    baseline: Baseline | None = None
    level: Level | None = None  # None if the model follows no drift
    outcomes: Outcomes | None = None  # None in weights of format 1
    factors: Factors | None = None  # None if no campaign had a context or a region
    sizes: Sizes | None = None  # None if no campaign had a size
    timeline: Timeline | None = None  # None for campaigns. It stands in for the four fields above.

    def __repr__(self) -> str:
        return f"<Model {self.report.method}: {len(self.source_ids):,} sources, horizon {self.horizon:g}>"

    @property
    def horizon(self) -> float:
        return self.report.horizon

    @property
    def measure(self) -> Measure:
        return self.report.measure

    @cached_property
    def dose_response(self) -> DoseResponse:
        return self.doses or DoseResponse.unknown(self.function.n_rows)

    @cached_property
    def index_of(self) -> dict[str, int]:
        return {source: index for index, source in enumerate(self.source_ids)}

    @property
    def cascades_seen(self) -> IndexArray:
        return self.history.cascades

    @property
    def solo_reach(self) -> FloatArray:
        """f({s}, horizon) for every source."""
        return self.intervals.alone[:-1, -1]

    @cached_property
    def _resuming(self) -> float:
        """Much may come after the longest window if curves are flat from there. A timeline's later periods saw it."""
        if self.timeline:
            return 0.0
        return _UNFORESEEN if self.function.extends and self.intervals.times[-1] >= self.horizon else 1.0

    @cached_property
    def _whole_curve(self) -> FloatArray:
        """Even steps for the plot's sake, and the bins' ends, which lie where the events do."""
        return np.union1d(np.linspace(0, self.horizon, _EVEN_TIMES), self.function.axis.bin_ends)

    @cached_property
    def caveats(self) -> Caveats:
        return Caveats(self)

    def influence(
        self,
        sources: Iterable[str],
        t: ArrayLike | None = None,
        unknown: Unknown = "error",
        amounts: PerSource | None = None,
        delays: PerSource | None = None,
    ) -> Curve:
        """The curve of a source set at one time, at several, or without `t` from 0 to the horizon.

        A source that `amounts` does not list runs at its usual amount, and one that `delays` does not list from 0.
        """
        times = self.times(t)
        sources = distinct_sources(sources)
        asked = self.activate(sources, unknown, amounts, delays)
        running = asked.running()
        known = self.as_sources(running)
        warnings = (*asked.notices, *self.caveats.of(known, float(times[times.argmax()])))
        if not sources:
            warnings = (Notice("empty_set", "No source was named, so the curve is zero."), *warnings)
        curve, lower, upper = self.bounded(running, times)
        if (rates := self.baseline) is None:
            return Curve(sources, times, curve, lower, upper, warnings)
        lasted = times * (self.sizes.of_baseline(known.rows) if self.sizes else 1)
        baseline = rates.rate * lasted, rates.lower * lasted, rates.upper * lasted
        return Curve(sources, times, curve, lower, upper, warnings, *baseline)

    def bounded(self, running: Activation, times: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """f(S, t) and its 90% interval, for sources whose doses are above 0."""
        n, leeway = len(times), self.function.axis.leeway(times)
        asked = times if leeway is None else np.concatenate((*leeway, times))
        values = self.function.curve(running, np.concatenate((asked, self.intervals.times)))
        curve, at_checkpoints = values[: len(asked)], values[len(asked) :]
        lower, upper = self.intervals.bounds(self.as_sources(running), asked, curve, at_checkpoints, self._resuming)
        if leeway is None:
            return curve, lower, upper
        return curve[-n:], np.minimum(lower[:n], curve[-n:]), np.maximum(upper[n : 2 * n], curve[-n:])

    @overload
    def forecast(
        self,
        cascades: Cascade,
        t: ArrayLike | None = ...,
        quantiles: ArrayLike = ...,
        target: float | None = ...,
        unknown: Unknown = ...,
        consecutive: bool = ...,
    ) -> Forecast: ...

    @overload
    def forecast(
        self,
        cascades: Iterable[Cascade],
        t: ArrayLike | None = ...,
        quantiles: ArrayLike = ...,
        target: float | None = ...,
        unknown: Unknown = ...,
        consecutive: bool = ...,
    ) -> list[Forecast]: ...

    def forecast(
        self,
        cascades: Cascade | Iterable[Cascade],
        t: ArrayLike | None = None,
        quantiles: ArrayLike = DEFAULT_QUANTILES,
        target: float | None = None,
        unknown: Unknown = "error",
        consecutive: bool = False,
    ) -> Forecast | list[Forecast]:
        """How one campaign, or each of many, will turn out by the times `t` from its start, the baseline included.

        A cascade without a window has not begun. One with a window has run that long, and has its events so far.
        `consecutive` ones are periods that follow a timeline's data, and each gets the carry-over of those before it.
        """
        found = forecast(self, cascades, t, quantiles, target, unknown, consecutive)
        return found[0] if isinstance(cascades, Cascade) else found

    def expected(self, cascade: Cascade, times: FloatArray, unknown: Unknown = "error") -> FloatArray:
        """The whole expected outcome of a cascade before it began."""
        run, levels = self.as_run(cascade), self.levels([cascade])
        added = run.function.curve(run.activate(cascade.sources, unknown, cascade.amounts, cascade.delays), times)
        anyway = run.baseline.rate * times if run.baseline else 0
        return np.asarray(levels.received * (levels.baseline * anyway + levels.sources * added))

    def as_run(self, cascade: Cascade) -> "Model":
        """The model whose function applies to that cascade, at its `levels`."""
        return self._unthinned if cascade.size and self.sizes else self.in_region(cascade.region)

    def in_region(self, region: str | None) -> "Model":
        """With a timeline's region's own baseline, amounts and responses. Ask the model of the whole timeline."""
        if self.timeline is None or (place := self.timeline.place(region)) is None or len(self.timeline.regions) == 1:
            return self
        if place not in self._regional:
            self._regional[place] = self.timeline.in_region(self, place)
        return self._regional[place]

    @cached_property
    def _regional(self) -> dict[int, "Model"]:
        return {}

    def require_timeline(self, what: str) -> Timeline:
        """`what` is the part of a question that needs one."""
        if self.timeline is not None:
            return self.timeline
        why = self.report.fitted.no_timeline or "its cascades have no start"
        if self.report.data.cascades_with_start and not self.report.fitted.no_timeline:
            why = "an earlier release trained it, so train again"
        message = f"{what} needs a timeline, and this model is one of single campaigns: {why}"
        raise InvalidInput(message, code="no_timeline")

    def levels(self, cascades: Sequence[Cascade]) -> Levels:
        """Cascade i brings received[i] * (baseline[i] * rate * t + sources[i] * f(S, t)), with f of `as_run`."""
        if self.timeline:
            return self.timeline.levels(cascades)
        levels, of_baseline = np.ones((2, len(cascades)))
        for index, each in enumerate(cascades if self.level or self.factors or self.sizes else ()):
            running = [source for source in each.sources if (each.amounts or {}).get(source) != 0]
            if self.level:
                levels[index] = self.level.at(seconds(each.start), len(running))
            if self.factors:
                levels[index] *= self.factors.of(each)
            if self.sizes and each.size:
                levels[index] *= each.size / self.sizes.largest
            elif self.sizes:
                of_baseline[index] = self.sizes.of_baseline(self.rows(running, "typical"))
        return Levels(levels, levels * of_baseline, np.ones(len(cascades)))

    def thinned(self, shares: FloatArray) -> "Model":
        """With each source's reach multiplied by its share, and the same elasticity at its usual amount."""
        if (shares == 1).all():
            return self
        before = cast(tuple[SegmentCoverage, ...], self.function.parts)  # no other part takes different sizes
        after, doses = tuple(part.thinned(shares) for part in before), self.doses
        if doses:
            old, new = (sum(part.summed(by_dose) for part in parts) for parts in (before, after))
            saturation = (1 + doses.saturation) * (new + 1e-300) / (shares * old + 1e-300) - 1
            doses = replace(doses, saturation=np.maximum(saturation, 0))
        return replace(self, function=Blend(after), intervals=self.intervals.thinned(shares), doses=doses)

    @cached_property
    def _unthinned(self) -> "Model":
        return self.thinned(1 / self.sizes.shares) if self.sizes else self

    def work(self, sources: Iterable[str], n_times: int | None) -> int:
        """About how many numbers one curve reads. `n_times` is None for the whole curve."""
        n_times = len(self._whole_curve) if n_times is None else n_times
        return self.function.work(self.rows(sources, "infer"), n_times + len(self.intervals.times))

    def activate(
        self,
        sources: Iterable[str],
        unknown: Unknown = "error",
        amounts: PerSource | None = None,
        delays: PerSource | None = None,
    ) -> Activation:
        """The sources that count, at their doses and delays."""
        sources = distinct_sources(sources)
        ids, rows, notices = self.resolve(sources, unknown)
        waits = None if delays is None else _for_each(ids, sources, delays, "delays", 0.0)
        if amounts is None or (given := _for_each(ids, sources, amounts, "amounts", np.nan)) is None:
            return Activation(rows, None, waits, None, ids, notices)
        doses = np.where(np.isnan(given), 1.0, np.where(given == 0, 0.0, self.dose_response.dose(rows, given)))
        if np.isnan(doses).any():
            lacking = list(compress(ids, np.isnan(doses)))
            raise InvalidInput(
                f"no cascade recorded an amount for {quote_some(lacking)}, so the model "
                "knows no return on one. Leave the amount out, or train on cascades that have amounts",
                some_sources(lacking),
                code="no_amounts",
                field="amounts",
            )
        return Activation(rows, doses, waits, given, ids, notices)

    def times(self, t: ArrayLike | None) -> FloatArray:
        if t is None:
            return self._whole_curve.copy()
        try:
            times = np.array(t, ndmin=1)
        except ValueError:  # lists of unequal lengths
            times = np.array([])
        if times.dtype.kind not in "fiu" or times.ndim != 1 or len(times) == 0:
            raise InvalidInput(f"t is {quote(t)}; give a number or a list of numbers")
        for extreme in (times[times.argmin()], times[times.argmax()]):  # either is the first NaN, if there is one
            if not 0 <= extreme < np.inf:
                raise InvalidInput(f"t holds {extreme:g}; a time must be finite and at least 0")
        return times.astype(np.float64, copy=False)

    def resolve(
        self, sources: Iterable[str], unknown: Unknown
    ) -> tuple[tuple[str, ...], IndexArray, tuple[Notice, ...]]:
        """The ids that count, their rows, and a warning about unseen ones. The last row is a typical source."""
        if not isinstance(unknown, str) or unknown not in _UNKNOWNS:
            raise InvalidInput(f"unknown is {quote(unknown)}; give 'error', 'ignore', 'typical' or 'infer'")
        ids, known = distinct_sources(sources), len(self.source_ids)
        rows = self.rows(ids, unknown)
        if not ids or rows[rows.argmax()] < known:
            return ids, rows, ()
        strays = [source for source in ids if source not in self.index_of]
        unseen, near = quote_some(strays), self.near_misses(ids)
        facts = some_sources(strays) | {"similar": some_sources(self._similar(ids)), "taken_as": unknown}
        if unknown == "error":
            advice = (
                "Check the spelling, train on cascades that have it, "
                "or pass {} to leave it out or {} to take it for an average source"
            )
            cause = f"the model never saw {unseen} as a source{near}"
            raise UnknownSource(*advise(cause, advice, "unknown=ignore", "unknown=typical", **facts), field="sources")
        if unknown == "ignore":
            left_out = Notice("unknown_sources", f"Left out, as the model never saw them: {unseen}{near}.", facts)
            return tuple(source for source in ids if source in self.index_of), rows[rows < known], (left_out,)
        typical, said = known + len(self.responder_ids), []
        if inferred := list(compress(ids, (rows >= known) & (rows < typical))):
            said.append(f"Never sources, so judged by what followed their own responses: {quote_some(inferred)}.")
        if strangers := list(compress(ids, rows == typical)):
            said.append(f"Never seen, and taken for average sources: {quote_some(strangers)}{near}.")
        return ids, rows, (Notice("unknown_sources", " ".join(said), facts),)

    def near_misses(self, ids: Iterable[str]) -> str:
        """A clause that names the known ids which differ from unknown ones only in case or spaces, if any do."""
        return f", though it knows {quote_some(near)}" if (near := self._similar(ids)) else ""

    def _similar(self, ids: Iterable[str]) -> list[str]:
        wanted = {id.strip().casefold() for id in ids if id not in self.index_of}
        return sorted(source for folded in wanted for source in self._by_folded_id.get(folded, ()))

    @cached_property
    def _by_folded_id(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for source in self.source_ids:
            found.setdefault(source.strip().casefold(), []).append(source)
        return found

    def rows(self, ids: Iterable[str], unknown: Unknown) -> IndexArray:
        row_of = self._rows_with_responders if unknown == "infer" else self.index_of
        typical = len(self.source_ids) + len(self.responder_ids)
        return np.array([row_of.get(source, typical) for source in ids], dtype=np.int64)

    @cached_property
    def _rows_with_responders(self) -> dict[str, int]:
        return {id: row for row, id in enumerate((*self.source_ids, *self.responder_ids))}

    def as_sources(self, activation: Activation) -> Activation:
        """For intervals and warnings, one who only responded is as unknown as a typical source."""
        if not self.responder_ids:
            return activation
        return replace(activation, rows=np.minimum(activation.rows, len(self.source_ids)))

    def at(self, time: float, activation: Activation | None = None) -> Snapshot:
        """With a row for each of the activation's, or else for each of the model's."""
        return self.function.at(time, activation or Activation(np.arange(self.function.n_rows)))


def distinct_sources(sources: Iterable[str]) -> tuple[str, ...]:
    if isinstance(sources, str):
        raise InvalidInput(f"sources is the string {quote(sources)}; give a list of ids, such as [{quote(sources)}]")
    try:
        ids = tuple(dict.fromkeys(sources))
    except TypeError:
        raise InvalidInput(f"sources is {quote(sources)}; give a list of ids, each a string") from None
    for id in ids:
        if not isinstance(id, str):
            raise InvalidInput(f"sources holds {quote(id)}; an id is a string, such as {quote(str(id))}")
    return ids


def checked_per_source(given: object, sources: Collection[str], name: str) -> Mapping[str, float]:
    """`amounts` or `delays`: numbers from 0, for sources of the set."""
    if not isinstance(given, Mapping):
        raise InvalidInput(f"{name} is {quote(given)}; give a number for each source, by its id", field=name)
    for source, value in given.items():
        if source not in sources:
            raise InvalidInput(f"{name} names {quote(source)}, which is not one of the sources", field=name)
        if isinstance(value, bool) or not isinstance(value, float | Real) or not 0 <= value <= MAX_TIME:  # type: ignore[operator]
            wanted = f"give a number from 0 to {MAX_TIME:.0e}"
            raise InvalidInput(f"{name} has {quote(value)} for {quote(source)}; {wanted}", field=name)
    return given


def _for_each(
    ids: tuple[str, ...], sources: tuple[str, ...], given: object, name: str, default: float
) -> FloatArray | None:
    values = checked_per_source(given, set(sources), name)
    return np.array([values.get(id, default) for id in ids], dtype=np.float64) if values else None
