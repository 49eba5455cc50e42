"""Warnings about a whole model."""

from collections.abc import Iterator

from reachcurve.model.report import Report
from reachcurve.notices import Notice


def model_warnings(report: Report, longest_window: float, ids_exceed_population: bool) -> Iterator[Notice]:
    data, features, convergence = report.data, report.fitted.tcoverage, report.convergence
    if data.events == 0:
        yield Notice("no_events", "No cascade has an event within the horizon, so the model answers 0 for every set.")
        return
    if not convergence.converged:
        yield Notice(
            "not_converged",
            f"The fit stopped after {convergence.iterations} iterations, {convergence.gap:.2g} from its goal of "
            f"{convergence.tolerance:g}. Raise max_iterations.",
        )
    if report.fitted.overlap_from == "assumed" and data.sources > 1:
        yield Notice(
            "overlap_assumed",
            "The cascades do not show how much the sources' audiences overlap, so little overlap is assumed and "
            "sets may be overestimated. Add `reached` or cascades that combine sources, or train with `population`.",
        )
    if ids_exceed_population:
        yield Notice(
            "population_too_small",
            "`reached` names more people than `population`, so the ids were not used. Raise it, or leave it out.",
        )
    if features and features.n_features < data.sources:
        yield Notice(
            "few_features",
            f"{features.n_features:,} features cannot tell {data.sources:,} sources apart. Raise n_features.",
        )
    if features and features.explained_share < 0.95:
        yield Notice(
            "events_unexplained",
            f"The model accounts for only {features.explained_share:.0%} of the events, so its answers run low. "
            "Check that `population` counts everyone who could respond.",
        )
    if longest_window < report.horizon:
        yield Notice(
            "horizon_unwatched",
            f"No cascade was watched past t = {longest_window:g}, so curves stay flat from there to the horizon.",
        )
