"""The ways to model one data set: which of them the data can support, and how each is fitted."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from reachcurve.learning.candidates.combinations import MOST_SOURCES, fit_combinations
from reachcurve.learning.candidates.people.candidate import fit_people
from reachcurve.learning.candidates.relays.activity import why_no_relays
from reachcurve.learning.candidates.relays.candidate import fit_relays
from reachcurve.learning.candidates.tcoverage.audience import find_audience
from reachcurve.learning.candidates.tcoverage.candidate import FeatureFit, default_features, fit_features
from reachcurve.learning.candidates.tcoverage.tuning import Choice
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.marginals.audience import can_show_overlap
from reachcurve.learning.marginals.marginals import SourceCurves
from reachcurve.learning.progress import Progress
from reachcurve.learning.settings import FitSettings
from reachcurve.model.component import Component
from reachcurve.model.report import CandidateName, Convergence
from reachcurve.model.segments import Fans, SegmentCoverage

_SETS_A_SOURCE = 1.3  # with fewer, one level for each source already fits every set
_ROUGH_STARTS, _STARTS = 2, 5
_MOST_JUMPS = 1_500_000  # for tcoverage as one candidate among others
_COSTS = {
    "crowd": 0.05,
    "people": 0.3,
    "relays": 1.5,
    "combinations": 1.0,
    "tcoverage": 0.6,
}  # in fits of the sources' curves


@dataclass(frozen=True)
class Lineup:
    """The candidates to fit, the one to prefer when held-out data cannot tell, and why the others are left out."""

    names: tuple[CandidateName, ...]
    n_features: int
    left_out: dict[CandidateName, str] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Binned, settings: FitSettings) -> Lineup:
        table = data.table
        n_sources = len(table.source_ids)
        n_features = settings.n_features or default_features(n_sources)
        if settings.method == "tcoverage":
            return cls(("tcoverage",), n_features)
        left_out: dict[CandidateName, str] = {}
        if not (table.people >= 0).any():
            left_out["people"] = "No cascade names who responded."
        elif named_people(data) > (settings.population or np.inf):
            left_out["people"] = "`reached` names more people than `population`."
        if reason := left_out.get("people") or why_no_relays(data):
            left_out["relays"] = reason
        if table.n_sets < _SETS_A_SOURCE * n_sources or not can_show_overlap(table.members):
            left_out["combinations"] = "The sources were not combined often enough."
        elif n_sources > MOST_SOURCES:
            left_out["combinations"] = f"There are more than {MOST_SOURCES:,} sources."
        names: list[CandidateName] = ["people", "crowd", "combinations", "relays"]
        if settings.method == "auto":
            names.append("tcoverage")
            if (
                not settings.n_features
                and (n_features := min(n_features, _affordable_features(data, settings))) < n_sources
            ):
                left_out["tcoverage"] = "The data is too large for it."
        return cls(tuple(name for name in names if name not in left_out), n_features, left_out)

    @property
    def preferred(self) -> CandidateName:
        return self.names[0]

    def cost(self, *, rough: bool) -> list[float]:
        """Of each candidate's fit, roughly, for the progress bar."""
        starts = _ROUGH_STARTS if rough else _STARTS
        return [_COSTS[name] * (starts if name == "combinations" else 1) for name in self.names]


@dataclass(frozen=True)
class Fit:
    function: Component
    convergence: Convergence
    features: FeatureFit | None = None
    responder_ids: tuple[str, ...] = ()


def fit_candidate(
    name: CandidateName,
    data: Binned,
    curves: SourceCurves | None,
    settings: FitSettings,
    n_features: int,
    progress: Progress,
    *,
    rough: bool,
    choice: Choice | None = None,
) -> Fit:
    """`curves` is None when there are no events, or no use for them."""
    if name == "tcoverage":
        fitted = fit_features(data, settings, n_features, progress, choice=choice, rough=rough)
        return Fit(fitted.function, fitted.convergence, fitted)
    n_rows, rng = len(data.table.source_ids) + 1, np.random.default_rng(settings.random_state)
    if curves is None:
        arrived = np.tile(data.axis.edges, (n_rows, 1))
        nobody = SegmentCoverage(data.axis, np.zeros(1), np.zeros((n_rows, 1)), arrived, Fans.none(n_rows))
        return Fit(nobody, Convergence(True, 0.0, 0.0, 0))
    if name == "combinations":
        return Fit(*fit_combinations(data, curves, settings, _ROUGH_STARTS if rough else _STARTS, rng, progress))
    if name == "relays":
        function, responder_ids = fit_relays(data, curves, rng, progress, rough=rough)
        return Fit(function, curves.convergence, responder_ids=responder_ids)
    if name == "people" and (data.table.people >= 0).any():
        return Fit(fit_people(data, curves, settings.population, rng, progress), curves.convergence)
    sizes, chances = curves.levels.saturation.crowd.segments(curves.reach)
    return Fit(SegmentCoverage(data.axis, sizes, chances, curves.arrived, Fans.none(n_rows)), curves.convergence)


def fit_curves(data: Binned, settings: FitSettings, progress: Progress) -> SourceCurves | None:
    if len(data.table.times) == 0:
        return None
    return SourceCurves.fit(data, settings, np.random.default_rng(settings.random_state), progress)


def named_people(data: Binned) -> int:
    return int(np.count_nonzero(np.bincount(data.table.people + 1)[1:]))


def _affordable_features(data: Binned, settings: FitSettings) -> int:
    """Each set holds a share of the features: those dealt to its sources, and those that they reach by chance."""
    table, counts = data.table, data.counts
    dealt = table.members.nnz / len(table.source_ids)
    if dealt * len(table.source_ids) > _MOST_JUMPS or counts.events.size > _MOST_JUMPS:
        return 0
    events, cascades = counts.totals()
    audience = find_audience(table, data.axis, counts, settings.population)
    return int(_MOST_JUMPS / (dealt + (events / np.maximum(cascades, 1)).sum() / audience.size))
