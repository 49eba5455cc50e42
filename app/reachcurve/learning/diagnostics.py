"""Warnings about a whole model."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from reachcurve.learning.data.binned import Binned
from reachcurve.learning.settings import FitSettings
from reachcurve.model.history import History
from reachcurve.model.report import Drift, Report
from reachcurve.notices import Notice, advise, quote_some, some_sources

_FEW_CASCADES = 8
_NEARLY_ALL = 4  # times as many responses lie past the horizon as before it
LEAST_EXPLAINED = 0.95
_MOVED = 1.2


def model_warnings(
    report: Report, binned: Binned, settings: FitSettings, history: History, most_reach: float
) -> Iterator[Notice]:
    """`most_reach` is what all sources together add by the horizon, in responses of mean value."""
    data, features, convergence, table = report.data, report.fitted.tcoverage, report.convergence, binned.table
    longest_window, explained = float(table.windows.max()), report.fitted.predicted_over_observed
    if data.events == 0:
        yield Notice("no_events", "No cascade has an event within the horizon, so the model answers 0 for every set.")
        return
    if not binned.has_baseline and (early := table.share_before_sources()) > 1 - LEAST_EXPLAINED:
        yield Notice(
            "responses_before_sources",
            f"{early:.0%} of the responses came before any source of their cascade began. With no baseline to explain "
            "them, the sources' answers may be far too high. Train with a baseline, or check the delays.",
            {"share": early},
        )
    if most_reach <= 1e-3 * binned.sizes.mean():
        yield Notice(
            "nothing_learned",
            "Nothing can be put down to any source: the responses have no value, or the baseline explains them all. "
            "Check the data, and what was marked as a control.",
        )
        return
    if data.cascades < _FEW_CASCADES:
        yield Notice(
            "few_cascades",
            f"There are only {data.cascades} cascade(s), too few to tell luck from merit or to check the model. "
            "Treat its answers as a first guess, and add more.",
            {"count": data.cascades},
        )
    if data.events_past_horizon > _NEARLY_ALL * data.events:
        yield Notice(
            "horizon_cuts_responses",
            f"The horizon of {report.horizon:g} leaves out {data.events_past_horizon:,.0f} responses and keeps "
            f"{data.events:,.0f}. Check its unit, or train with a longer one.",
            {"horizon": report.horizon, "left_out": data.events_past_horizon, "kept": data.events},
        )
    if table.unvalued:
        yield Notice(
            "values_missing",
            f"{table.unvalued:,.0f} response(s) have no value, and were given the mean of {table.worth:,.4g}.",
            {"count": float(table.unvalued), "mean": float(table.worth)},
        )
    if history.rarely_off is not None and history.rarely_off.any():
        always_on = list(compress(table.source_ids, history.rarely_off))
        yield Notice(
            "rarely_off",
            f"{quote_some(always_on)} ran nearly all the time, so the data "
            "cannot tell what they bring from what comes with no campaign. Do not trust an answer that turns them off "
            "or far down. Add controls, or pause them now and then.",
            some_sources(always_on),
        )
    if count := len(report.unusual_cascades):
        yield Notice(
            "cascades_distrusted",
            f"{count} cascade(s) are far from what all others lead one to expect, so they decide no source's reach. "
            "The report names them: check them for mistakes.",
            {"count": count},
        )
    if binned.ties:
        yield Notice(
            "sets_tied",
            "Cascades with several sources brought far fewer people than those sources reach alone, as if the sources "
            "had only tied for first place. Answers for sets follow who responded, and not those cascades.",
            {"exponent": binned.ties},
        )
    if report.fitted.drift:
        yield from _level_warnings(report.fitted.drift)
    if not convergence.converged:
        cause = (
            f"The fit stopped after {convergence.iterations} iterations, {convergence.gap:.2g} from its goal of "
            f"{convergence.tolerance:g}"
        )
        yield Notice("not_converged", *advise(cause, "Raise {}.", "max_iterations"))
    if report.fitted.overlap_from == "assumed" and data.sources > 1:
        cause = (
            "The cascades do not show how much the sources' audiences overlap, so little overlap is assumed and "
            "sets may be overestimated"
        )
        advice = "Add who responded or cascades that combine sources, or train with {}."
        yield Notice("overlap_assumed", *advise(cause, advice, "population"))
    if report.method != "tcoverage" and binned.names_too_many:
        cause = "More responders are named than the population has, so their ids were not used"
        yield Notice("population_too_small", *advise(cause, "Raise {}, or leave it out.", "population"))
    if features and features.n_features < data.sources:
        cause = f"{features.n_features:,} features cannot tell {data.sources:,} sources apart"
        yield Notice("few_features", *advise(cause, "Raise {}.", "n_features"))
    if (explained := min(explained or 1, features.explained_share if features else 1)) < LEAST_EXPLAINED:
        cause = f"The model accounts for only {explained:.0%} of the events, so its answers run low"
        check = (
            ("Check that {} counts everyone who could respond.", "population")
            if settings.population
            else ("Check the training settings, such as a very short {}, or try another method.", "half_life")
        )
        yield Notice("events_unexplained", *advise(cause, *check, share=float(explained)))
    if longest_window < report.horizon:
        yield Notice(
            "horizon_unwatched",
            f"No cascade was watched past t = {longest_window:g}, so curves stay flat from there to the horizon.",
            {"t": longest_window},
        )


def _level_warnings(drift: Drift) -> Iterator[Notice]:
    """The level has moved if the model follows it, or if the latest period clearly differs from most earlier ones."""
    *earlier, latest = drift.periods
    if not earlier or not (before := float(np.median([period.level for period in earlier[: (len(earlier) + 1) // 2]]))):
        return
    followed = drift.level_half_life_seconds is not None
    apart = [period.lower > latest.upper or period.upper < latest.lower for period in earlier]
    if not 1 / _MOVED < latest.level / before < _MOVED and (followed or np.mean(apart) > 0.5):
        since, ratio = latest.start[:10], latest.level / before
        cause = f"Since {since}, cascades have brought {ratio:.2f} times what like ones did early on"
        advice = (
            ("Answers are at the recent level, which may move again.",)
            if followed
            else ("Answers are at the average of all dates; train with a {} to follow the change.", "half_life")
        )
        yield Notice("level_moved", *advise(cause, *advice, since=since, ratio=ratio, followed=followed))
