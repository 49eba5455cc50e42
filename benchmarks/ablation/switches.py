"""How each part of the learner is turned off. The product has no switches, so its names are patched."""

from dataclasses import dataclass, field, replace

import numpy as np

from reachcurve.learning.candidates.registry import METHODS
from reachcurve.learning.tcoverage.candidate import TCOVERAGE, TCOVERAGE_ON_REQUEST


@dataclass(frozen=True)
class Switch:
    name: str
    kinds: str  # of the cases that it can change, between spaces
    patches: dict[str, object] = field(default_factory=dict)  # names under reachcurve.learning
    settings: dict[str, object] = field(default_factory=dict)


def _auto(*candidates) -> dict[str, object]:
    return {"learner.METHODS": {"auto": candidates}}


def _without(name: str) -> dict[str, object]:
    return _auto(*(candidate for candidate in METHODS["auto"] if candidate.name != name))


def _uncalibrated(candidate, task):
    return candidate.fit(task)


SWITCHES = [
    Switch("candidate: combinations", "segments", _without("combinations")),
    Switch("candidate: people", "people", _without("people")),
    Switch("candidate: relays", "relays later", _without("relays")),
    Switch(
        "leaving tcoverage out of auto",
        "network segments people",
        _auto(*METHODS["segments"], replace(TCOVERAGE_ON_REQUEST, unavailable=TCOVERAGE.unavailable)),
    ),
    Switch("stacking's margin", "segments relays later", {"selection.stacking._MARGIN": -3.0}),
    Switch(
        "scaling to the observed total",
        "relays later",
        {"learner.fit_calibrated": _uncalibrated, "selection.cross_validation.fit_calibrated": _uncalibrated},
    ),
    Switch("benchmarking the sources", "real awkward", {"marginals.reach.benchmarked": lambda mean, *_: mean}),
    Switch("checkpoints in time", "network real", {"marginals.marginals._CHECKPOINTS": np.ones(1)}),
    Switch("belief propagation", "network", {"marginals.reach._MOST_PROPAGATED": 0}),
    Switch("heavy tail of a cascade's size", "network real", {"marginals.propagation._TAIL": 1e4}),
    Switch("blur of the prior", "network real", {"marginals.propagation._PRIOR_BLUR": 0.01}),
    Switch("dispersion against the posterior", "network real", {"marginals.dispersion._ROUNDS": 0}),
    Switch("own variance for an outlying set", "awkward", {"marginals.dispersion._OUTLYING": np.inf}),
    Switch("wide sets apart", "awkward", {"marginals.reach._WIDEST_PROPAGATED": np.inf}),
    Switch("uneven crowds", "network later", {"marginals.audience._EVENNESS_PRIOR": {1e6: 1.0}}),
    Switch(
        "timing's strength by cross-validation", "network real", {"marginals.staged.timing_strength": lambda *_: 2.0}
    ),
    Switch("regression of the prior", "later", {"marginals.prior._FEWEST_SOURCES": np.inf}),
    Switch("drift", "later", settings={"half_life": "none"}),
    Switch("relays: a link's own timing", "relays", {"candidates.relays.links._COMMON_ROUNDS": 99}),
    Switch("relays: idle tries", "relays", {"candidates.relays.links._IDLE_TRIES": 0.01}),
    Switch("relays: sparse prior", "relays", {"candidates.relays.links.digamma": np.log}),
    Switch("people: classes of popularity", "people", {"candidates.people.candidate._CLASS_RATIO": 1e9}),
    Switch("several starts", "segments", {"candidates.combinations._STARTS": 1}),
    Switch("sparse prior on chances", "segments", {"candidates.combinations._SPARSITY": 0.0}),
    Switch(
        "timing's own dispersion", "shop", {"likelihood.Likelihood.timing_dispersion": lambda self, *_: self._sizes}
    ),
    Switch("saturation of the dose", "shop", {"likelihood._DOSE_MEAN": np.array([0.8, -25.0])}),
    Switch("shrinking of the doses", "shop", {"likelihood._DOSE_DEVIATION": np.array([10.0, 10.0])}),
]
