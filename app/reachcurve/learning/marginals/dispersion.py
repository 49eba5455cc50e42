"""The Tweedie variance of a cascade's size, from how cascades of one set differ."""

import numpy as np
from scipy import sparse

from reachcurve.arrays import BoolArray, FloatArray, sum_by
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.marginals.crowd import Crowd, poisson_hazards
from reachcurve.learning.marginals.propagation import STEP, GridPosterior, grid_span
from reachcurve.learning.tweedie import USUAL_POWER, Tweedie

_ENOUGH_REPEATS = 10
_MOST_SETS = 20_000
_ROUNDS = 5
_OUTLYING, _MOST_OUTLYING = 30.0, 0.05  # times the variance of the calmer sets; and as a share of the sets


class Sizes:
    """Each cascade's size by one edge of the bins, and its exposure in whole cascades."""

    def __init__(self, data: Binned, edge: int) -> None:
        table = data.table
        exposure = np.round(np.minimum(data.watched() / data.axis.edges[edge], 1), 6) * table.levels
        seen = exposure > 0
        self._data, self._set_of, self._exposure = data, table.set_of[seen], exposure[seen]
        self._sizes = table.sizes(data.axis.bin_ends[edge - 1])[seen]
        self._cascades, self._exposures = self._by_set(np.ones(seen.sum())), self._by_set(self._exposure)
        self._means = self._by_set(self._sizes) / np.maximum(self._exposures, 1e-9)
        self._outlying = self._find_outlying()

    def inflation(self, dispersion: Tweedie) -> FloatArray:
        """How many times the common variance each set has: 1, but for the few that vary far more than all others."""
        own = self._squares_about(self._means) / np.maximum(self._cascades - 1, 1)
        return np.maximum(self._outlying * own / dispersion.variance(np.maximum(self._means, 1e-9)), 1)

    def _find_outlying(self) -> BoolArray:
        """Left in the common law, one viral cascade would make every other source's record look like luck."""
        means, freedom, found = np.maximum(self._means, 1e-9), self._cascades - 1, np.zeros(len(self._means), bool)
        sets = np.flatnonzero((freedom > 0) & (self._means > 0))
        scales = self._squares_about(means)[sets] / freedom[sets] / means[sets] ** USUAL_POWER
        sets, scales = sets[order := np.argsort(scales, kind="stable")], scales[order]
        poisson = means[sets] ** (1 - USUAL_POWER)
        calmer = np.cumsum(freedom[sets] * np.maximum(scales, poisson)) / np.cumsum(freedom[sets])
        suspects = np.arange(len(sets))[1:][-1 - int(_MOST_OUTLYING * len(sets)) :]
        if len(
            outlying := suspects[scales[suspects] > _OUTLYING * np.maximum(calmer[suspects - 1], poisson[suspects])]
        ):
            found[sets[outlying[0] :]] = True
        return found

    def dispersion(self, rng: np.random.Generator) -> Tweedie:
        """From repeats of a set or, with too few, from how sets miss the sum of their sources."""
        freedom, n_sources = np.maximum(self._cascades - 1, 0) * ~self._outlying, len(self._data.table.design.ran)
        repeats = freedom[self._means > 0].sum()
        if repeats < min(_ENOUGH_REPEATS, (len(self._sizes) - n_sources) / 2):
            counts = self._data.counts
            summed = counts.members @ poisson_hazards(counts, Crowd(1e9 * counts.events.sum()), prior_events=1e-3)
            return self.dispersion_about(summed * self._sizes.sum() / (summed @ self._exposures), n_sources)
        sets = np.sort(rng.permutation(np.flatnonzero(self._cascades))[:_MOST_SETS])
        means, exposure, freedom = self._means[sets], self._exposures[sets], freedom[sets]
        if not means @ freedom:
            return self._without_repeats()

        # A set's mean over a few cascades is itself ruled by the largest of them. Measured against it the variance
        # would seem small, so it is measured against the levels that the set may truly have.
        squares, span = (
            (self._squares_about(self._means) * ~self._outlying)[sets],
            grid_span(means, exposure, float(means.mean())),
        )
        found, alone = Tweedie.fit(means, squares, freedom), sparse.eye_array(len(sets), format="csr")
        for _ in range(_ROUNDS):
            resolved = np.minimum(exposure, found.scale / STEP**2 / np.maximum(means, 1e-9) ** (2 - found.power))
            grid = GridPosterior(alone, means, resolved, found, np.ones(len(sets)), span, rng)
            found = Tweedie.fit(grid.grid, squares @ grid.posterior, freedom @ grid.posterior)
        return found

    def dispersion_about(self, fitted: FloatArray, n_parameters: float) -> Tweedie:
        """From the residuals of a fit, which gives the mean of each set."""
        if (spare := len(self._sizes) - n_parameters) < 1:
            return self._without_repeats()
        return Tweedie.fit(
            fitted,
            self._squares_about(fitted) * ~self._outlying,
            ~self._outlying * self._cascades * spare / len(self._sizes),
        )

    def _without_repeats(self) -> Tweedie:
        """Nothing tells luck from merit, so half of the variance between sets is put down to each."""
        means, weights = self._means, self._exposures + 1e-300
        mean = max(float(np.average(means, weights=weights)), 1e-9)
        between = np.average((means - mean) ** 2, weights=weights) / 2
        scale = between / max(np.average(means**USUAL_POWER, weights=weights), 1e-9)
        return Tweedie(max(float(scale), mean ** (1 - USUAL_POWER)), USUAL_POWER)

    def _squares_about(self, means: FloatArray) -> FloatArray:
        return self._by_set((self._sizes - means[self._set_of] * self._exposure) ** 2 / self._exposure)

    def _by_set(self, values: FloatArray) -> FloatArray:
        return sum_by(self._set_of, values, self._data.table.n_sets)
