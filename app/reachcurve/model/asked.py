"""A cascade whose forecast is asked for, checked and read."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput
from reachcurve.figures import number
from reachcurve.limits import MAX_TIME
from reachcurve.model.component import Activation
from reachcurve.model.context import ContextColumns
from reachcurve.model.observed import observed_by
from reachcurve.notices import Notice, quote

if TYPE_CHECKING:
    from reachcurve.model.model import Model, Unknown


@dataclass(frozen=True)
class Asked:
    cascade: Cascade
    model: Model  # whose function applies to it
    running: Activation
    window: float  # for how long it has run
    worth: float  # of each response that has come, if those have no values
    warnings: tuple[Notice, ...]

    @classmethod
    def of(cls, model: Model, cascade: Cascade, window: float, latest: float, value: float, unknown: Unknown) -> Asked:
        """`latest` is the last time that is asked for, and `value` that of an average response."""
        if window > MAX_TIME:
            raise InvalidInput(f"window is {window:g}; give the time for which it has run so far", field="window")
        if len(cascade.events) and not window:
            raise InvalidInput(
                "it has events but no window. Give its window, the time for which it has run so far: "
                "the quiet since its last response tells as much as the responses do",
                code="missing_field",
                field="window",
            )
        run, worth = model.as_run(cascade), 1.0
        activation = run.activate(cascade.sources, unknown, cascade.amounts, cascade.delays)
        running = activation.running()
        warnings = [*activation.notices, *_never_seen(model, cascade)]
        warnings += run.caveats.of(run.as_sources(running), max(latest, window))
        if not (model.baseline or len(cascade.sources)):
            said = "No source was named, and the model has no baseline, so nothing is expected."
            warnings.append(Notice("empty_set", said))
        if model.measure == "value" and cascade.values is None and len(cascade.events):
            said = f"The responses so far have no values, so each counts as an average one, worth {number(value, 6)}."
            worth, warnings = value, [*warnings, Notice("values_assumed", said, {"mean": float(value)})]
        return cls(cascade, run, running, window, worth, tuple(warnings))

    def come(self, times: FloatArray) -> FloatArray:
        """Its outcome by each time, as far as it has run."""
        return self.worth * observed_by(self.cascade, times, self.model.measure)


def _never_seen(model: Model, cascade: Cascade) -> Iterator[Notice]:
    """What the cascade says that training never saw. A timeline refuses a new region, as it has no level for it."""
    timeline, factors, region = model.timeline, model.factors, cascade.region
    if cascade.context:
        known = timeline or factors
        yield from (known.context if known else ContextColumns.of([])).notices([cascade.context], plain=bool(timeline))
    if region is not None and timeline is None and (factors is None or region not in factors.regions.categories):
        message = f"The model never saw the region {quote(region)}, so it is taken for an average one."
        yield Notice("region_unknown", message, {"region": region})
    if cascade.size and not (np.isfinite(timeline.by_region.sizes).any() if timeline else model.sizes):
        yield Notice("size_unknown", "No cascade in training had a size, so this one's size has no effect.")
