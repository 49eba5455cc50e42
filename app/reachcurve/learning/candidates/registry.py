"""The candidates of each method. The first that the data supports is preferred where held-out data cannot tell."""

from reachcurve.learning.candidates.combinations import COMBINATIONS
from reachcurve.learning.candidates.crowd import CROWD
from reachcurve.learning.candidates.interface import Candidate
from reachcurve.learning.candidates.people.candidate import PEOPLE
from reachcurve.learning.candidates.relays.candidate import RELAYS
from reachcurve.learning.settings import Method
from reachcurve.learning.tcoverage.candidate import TCOVERAGE, TCOVERAGE_ON_REQUEST

_LEARNED = (PEOPLE, CROWD, COMBINATIONS, RELAYS)

METHODS: dict[Method, tuple[Candidate, ...]] = {
    "auto": (*_LEARNED, TCOVERAGE_ON_REQUEST),
    "segments": _LEARNED,
    "tcoverage": (TCOVERAGE,),
}
