"""How each part of the learner is turned off. The product has no switches, so its names are patched."""

from dataclasses import dataclass, field, replace

import numpy as np

from reachcurve.learning.candidates.registry import METHODS
from reachcurve.learning.regression.priors import PRIORS
from reachcurve.model.outcomes import FITTED_SCORES, Calibration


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


def _prior(module: str, **changes) -> dict[str, object]:
    return {f"{module}.PRIORS": replace(PRIORS, **changes)}


def _uncalibrated(law, trials, *_):
    n_traits = law.traits(trials.at, *law.moments(trials.at)).shape[1]
    return Calibration(np.ones(n_traits), np.ones(n_traits), np.outer(np.eye(n_traits)[0], FITTED_SCORES))


def _nothing(*_):
    return 0.0


SWITCHES = [
    Switch("candidate: combinations", "segments", _without("combinations")),
    Switch("candidate: people", "people", _without("people")),
    Switch("candidate: relays", "relays later", _without("relays")),
    Switch("candidates: simple rules", "later", {"learner.simple_means": lambda _: {}}),
    Switch("the grid", "network real", {"regression.marginals.grid_shares": lambda readings: 0.0 * readings.ran}),
    Switch("checkpoints in time", "network", {"data.binned._CHECKPOINTS": np.ones(1)}),
    Switch("distrust", "awkward later", {"regression.trust._FEWEST_CASCADES": np.inf}),
    Switch("ties", "later", {"learner.tie_exponent": _nothing}),
    Switch("regression of the prior", "later", {"regression.prior_means._FEWEST_SOURCES": np.inf}),
    Switch("drift", "later", settings={"half_life": "none"}),
    Switch("ranges: recalibration", "later", {"outcomes.law.fit_calibration": _uncalibrated}),
    Switch("ranges: recent cascades first", "later", {"outcomes.trials._MEMORY": 1e6}),
    Switch("intervals: sets that are missed", "network segments", {"uncertainty.residuals._CLEAR_MISS": 1e9}),
    Switch("intervals: sources never apart", "network", {"uncertainty.intervals.unsplit_variances": _nothing}),
    Switch("intervals: the folds' noise", "segments", {"assembly.noise_of_sizes": lambda *_: 1.0}),
    Switch("relays: a link's own timing", "relays", {"candidates.relays.links._COMMON_ROUNDS": 99}),
    Switch("relays: idle tries", "relays", {"candidates.relays.links._IDLE_TRIES": 0.01}),
    Switch("relays: sparse prior", "relays", {"candidates.relays.links.digamma": np.log}),
    Switch("people: classes of popularity", "people", {"candidates.people.candidate._CLASS_RATIO": 1e9}),
    Switch("several starts", "segments", {"candidates.combinations._STARTS": 1}),
    Switch("sparse prior on chances", "segments", _prior("candidates.combinations", sparsity=0.0)),
    Switch("saturation of the dose", "shop", _prior("regression.blocks", dose_shape=(0.8, -25.0))),
    Switch("shrinking of the doses", "shop", _prior("regression.blocks", dose=10.0)),
]
