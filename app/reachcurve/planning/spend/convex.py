"""The best split of a budget for one campaign or period, where any amount within a source's limits will do.

The Hessian is a diagonal plus a matrix whose rank is the number of segments, so a step is linear in the sources.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from reachcurve.arrays import BoolArray, FloatArray, IndexArray, sum_by
from reachcurve.model.dose import DoseResponse
from reachcurve.planning.limits import CALL_WORK
from reachcurve.planning.problem import SAME_COST, Meter
from reachcurve.planning.spend.barrier import GAP, NewtonStep, ascend, nearer_limits, onto_limits
from reachcurve.planning.spend.market import Market, Reach, Relaxed

_MOST_CG_STEPS = 30
_CG_TOLERANCE = 1e-4  # of the squared residual


@dataclass(frozen=True, eq=False)
class OneRun(Market):
    reach: Reach
    response: DoseResponse
    rows: IndexArray  # of the model

    @property
    def useful(self) -> BoolArray:
        return self.reach.gradient(self.reach.people) > 0

    def doses(self, amounts: FloatArray) -> FloatArray:
        return self.response.dose(self.rows, amounts)

    def value(self, amounts: FloatArray) -> float:
        return self.reach.at(self.doses(amounts))[0]

    def scheduled(self, amounts: FloatArray) -> FloatArray:
        return amounts[None]

    def marginal(self, schedule: FloatArray) -> FloatArray:
        gradient = self.reach.gradient(self.reach.at(self.doses(schedule[0]))[1])
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.where(gradient > 0, gradient * self.response.slope(self.rows, schedule[0]) / self.prices, 0.0)

    def relaxed(self, budget: float, meter: Meter) -> Relaxed:
        spare, pieces = max(budget - self.cost(self.low), 0.0), _Pieces(self)
        meter.left -= self.reach.work + 20 * CALL_WORK
        if (all_fits := pieces.widths.sum() <= spare * (1 + SAME_COST)) or spare <= SAME_COST * budget:
            money, bound, price = pieces.widths * all_fits, 0.0, 0.0 if all_fits else np.inf
        else:
            widths = np.minimum(pieces.widths, 2 * spare)  # this never binds, and a far wider limit spoils the scaling
            best = ascend(pieces, widths * (spare / widths.sum()), widths, meter)
            bound, price = best.bound, float(best.prices[0])
            money = onto_limits(best.x, pieces.widths, spare, pieces.harmless_to_round(best.x, price))
        amounts, value = pieces.amounts(money), pieces.reach(money)[0]
        return Relaxed(amounts, value, self.cost(amounts), max(bound, value), price)


class _Pieces:
    """What the spare money can buy. Each source has a curved piece, along its dose from its least amount.

    One that may also not run has a straight piece before that, the chord from nothing to its smallest amount. That
    keeps the problem convex and its best an upper bound, but the amount may end up on the chord.
    """

    def __init__(self, market: OneRun) -> None:
        self.market, self.work = market, market.reach.work
        high, starts = market.high, np.maximum(market.low, market.smallest)
        straight, curved = np.flatnonzero((market.low < starts) & (starts <= high)), np.flatnonzero(high > starts)
        self.sources = np.concatenate([curved, straight])
        self._prices = market.prices[self.sources]
        self._lengths = np.concatenate([(high - starts)[curved], starts[straight]])
        self.widths = self._lengths * self._prices
        self._n_curved, self._rows, self._starts = len(curved), market.rows[curved], starts[curved]
        self._curved_prices = self._prices[: len(curved)]
        at_starts = market.doses(starts)
        self._at_low, self._at_starts = market.doses(market.low), at_starts[curved]
        self._chords = at_starts[straight] / self.widths[len(curved) :]
        self.shared = market.reach.shared[self.sources]

    def gains(self, money: FloatArray) -> FloatArray:
        """The dose that each piece adds."""
        curved = self.market.response.dose(self._rows, self._along(money)) - self._at_starts
        return np.concatenate([curved, self._chords * money[self._n_curved :]])

    def reach(self, money: FloatArray) -> tuple[float, FloatArray]:
        return self.market.reach.at(self._at_low + self.by_source(self.gains(money)))

    def linearised(self, money: FloatArray, missed: FloatArray) -> tuple[FloatArray, NewtonStep]:
        response, amounts, prices = self.market.response, self._along(money), self._curved_prices
        per_dose = self.market.reach.gradient(missed)[self.sources]
        slopes = np.concatenate([response.slope(self._rows, amounts) / prices, self._chords])
        curvatures = np.append(response.curvature(self._rows, amounts) / prices / prices, np.zeros(len(self._chords)))

        def step(stiffness: FloatArray, residual: FloatArray) -> tuple[FloatArray, FloatArray]:
            change, price_change = _newton_step(self, missed, slopes, stiffness - per_dose * curvatures, residual)
            return change, np.array([price_change])

        return per_dose * slopes, step

    def first_prices(self, money: FloatArray, gradient: FloatArray) -> FloatArray:
        return np.array([gradient @ money / money.sum()])

    def charges(self, prices: FloatArray) -> FloatArray:
        return prices

    def harmless_to_round(self, money: FloatArray, price: float) -> BoolArray:
        """Whether a piece loses next to no reach at its nearer limit, if money has this price."""
        (value, missed), limits = self.reach(money), nearer_limits(money, self.widths)
        lost = self.market.reach.gradient(missed)[self.sources] * (self.gains(money) - self.gains(limits))
        return np.asarray(lost - price * (money - limits) <= GAP * value / len(money))

    def amounts(self, money: FloatArray) -> FloatArray:
        added = np.where(money < self.widths, money / self._prices, self._lengths)
        amounts, high = self.market.low + self.by_source(added), self.market.high
        return np.where(amounts > high * (1 - 1e-15), high, amounts)

    def by_source(self, of_pieces: FloatArray) -> FloatArray:
        return sum_by(self.sources, of_pieces, len(self._at_low))

    def _along(self, money: FloatArray) -> FloatArray:
        return np.asarray(self._starts + money[: self._n_curved] / self._curved_prices)


def _newton_step(
    pieces: _Pieces, missed: FloatArray, slopes: FloatArray, diagonal: FloatArray, residual: FloatArray
) -> tuple[FloatArray, float]:
    """Solves (diagonal + the overlap's curvature) step + price change = residual, for a step that sums to 0."""
    reach = pieces.market.reach
    factors = pieces.shared * slopes[:, None] * np.sqrt(reach.by_segment(missed))
    if reach.own is None:
        return _low_rank_solver(diagonal, factors)(residual)

    # Fans add a sparse term. Conjugate gradients take it in, with its diagonal as part of the preconditioner.
    solve = _low_rank_solver(diagonal + slopes**2 * reach.own_curvature(missed)[pieces.sources], factors)
    step, direction, price_change = np.zeros(len(residual)), np.zeros(len(residual)), 0.0
    first = previous = np.inf
    for index in range(_MOST_CG_STEPS):
        solved, shift = solve(residual)
        residual, price_change = residual - shift, price_change + shift
        size = float(residual @ solved)
        first = first if index else size
        if size <= max(_CG_TOLERANCE * first, 0):
            break
        direction, previous = solved + size / previous * direction, size
        overlap = reach.gradient(missed * reach.exposure(pieces.by_source(slopes * direction)))[pieces.sources]
        product = diagonal * direction + slopes * overlap
        length = size / float(direction @ product)
        step, residual = step + length * direction, residual - length * product
    return step, price_change


def _low_rank_solver(diagonal: FloatArray, factors: FloatArray) -> Callable[[FloatArray], tuple[FloatArray, float]]:
    """For (diagonal + factors factors') x + shift = b with sum(x) = 0, by the Woodbury identity."""
    scaled = factors / diagonal[:, None]
    inner = factors.T @ scaled
    inner.flat[:: len(inner) + 1] = inner.diagonal() * (1 + 1e-14) + 1  # the excess outweighs rounding
    cholesky = dpotrf(inner)[0]

    def unconstrained(b: FloatArray) -> FloatArray:
        return np.asarray(b / diagonal - scaled @ dpotrs(cholesky, b @ scaled)[0])

    of_ones = unconstrained(np.ones(len(diagonal)))
    total = float(of_ones.sum())

    def solve(b: FloatArray) -> tuple[FloatArray, float]:
        x = unconstrained(b)
        shift = float(x.sum()) / total
        return x - shift * of_ones, shift

    return solve
