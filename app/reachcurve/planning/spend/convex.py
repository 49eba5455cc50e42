"""The best split of a budget where any amount within a source's limits will do: a primal-dual interior-point method.

It maximises f(x) over money x with 0 <= x <= width and sum(x) = spare. As f is concave, any x and any price p >= 0
of money give the certificate

    best <= f(x) + sum over i of max((f'[i] - p) * (width[i] - x[i]), (p - f'[i]) * x[i]).

The Hessian is a diagonal plus a matrix whose rank is the number of segments, so a step is linear in the sources.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.planning.limits import CALL_WORK
from reachcurve.planning.problem import SAME_COST, Meter
from reachcurve.planning.spend.market import Market, Split

_GAP = 1e-7  # of the reach
_MOST_STEPS, _MOST_HALVINGS, _MOST_CG_STEPS = 100, 30, 30
_TO_THE_EDGE = 0.995  # of the way, in one step
_LEAST_CENTRING = 0.03
_CG_TOLERANCE = 1e-4  # of the squared residual
_AT_A_LIMIT = 1e-4  # of what a piece can take: the method never reaches a limit, it only comes close


@dataclass(frozen=True, eq=False)
class Relaxed(Split):
    """No budget b that leaves up to twice as much spare reaches more than bound + price * (b - this budget)."""

    price: float  # of money, in reach


class _Pieces:
    """What the spare money can buy. Each source has a curved piece, along its dose from its least amount.

    One that may also not run has a straight piece before that, the chord from nothing to its smallest amount. That
    keeps the problem convex and its best an upper bound, but the amount may end up on the chord.
    """

    def __init__(self, market: Market) -> None:
        self.market = market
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

    def derivatives(self, money: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The slope and the curvature of each piece's dose in its money."""
        response, amounts, prices = self.market.response, self._along(money), self._curved_prices
        slopes, curvatures = response.slope(self._rows, amounts) / prices, response.curvature(self._rows, amounts)
        straight = np.zeros(len(self._chords))
        return np.concatenate([slopes, self._chords]), np.concatenate([curvatures / prices / prices, straight])

    def amounts(self, money: FloatArray) -> FloatArray:
        added = np.where(money < self.widths, money / self._prices, self._lengths)
        amounts, high = self.market.low + self.by_source(added), self.market.high
        return np.where(amounts > high * (1 - 1e-15), high, amounts)

    def by_source(self, of_pieces: FloatArray) -> FloatArray:
        return sum_by(self.sources, of_pieces, len(self._at_low))

    def _along(self, money: FloatArray) -> FloatArray:
        return np.asarray(self._starts + money[: self._n_curved] / self._curved_prices)


def best_relaxed(market: Market, budget: float, meter: Meter) -> Relaxed:
    """The budget must cover the least amounts."""
    spare = max(budget - market.cost(market.low), 0.0)
    pieces = _Pieces(market)
    meter.left -= market.reach.work + 20 * CALL_WORK
    if (all_fits := pieces.widths.sum() <= spare * (1 + SAME_COST)) or spare <= SAME_COST * budget:
        money = pieces.widths * all_fits
        value = bound = pieces.reach(money)[0]
        price = 0.0 if all_fits else np.inf
    else:
        money, value, bound, price = _ascend(pieces, spare, meter)
    amounts = pieces.amounts(money)
    return Relaxed(amounts, value, market.cost(amounts), max(bound, value), price)


def _ascend(pieces: _Pieces, spare: float, meter: Meter) -> tuple[FloatArray, float, float, float]:
    """The money for each piece, its reach, the bound, and the price of money."""
    reach, n_pieces = pieces.market.reach, len(pieces.widths)
    widths = np.minimum(pieces.widths, 2 * spare)  # this never binds, and a far wider limit would spoil the scaling
    money = widths * (spare / widths.sum())
    room = np.concatenate([money, widths - money])  # to the lower limits, and to the upper ones
    value, missed = pieces.reach(money)
    certificate, length = (np.inf, 0.0), 0.5
    for step in range(_MOST_STEPS):
        meter.left -= reach.work + 20 * CALL_WORK
        slopes, curvatures = pieces.derivatives(money)
        per_dose = reach.gradient(missed)[pieces.sources]
        gradient = per_dose * slopes
        if step == 0:
            price = float(gradient @ money) / spare
        excess = gradient - price
        gap = float(np.maximum(excess * room[n_pieces:], -excess * money).sum())
        certificate = min(certificate, (value + gap, price))
        if certificate[0] - value <= _GAP * value:
            break
        if step == 0:
            duals = min(gap, value) / n_pieces / 2 / room  # the prices of the limits
        # The barrier's weight falls fast after a full step, and little after a short one.
        weight = (
            max((1 - length) ** 2, _LEAST_CENTRING)
            * max(float(duals @ room), (certificate[0] - value) / 100)
            / (2 * n_pieces)
        )
        pushes, stiffness = weight / room, duals / room
        residual = excess + pushes[:n_pieces] - pushes[n_pieces:]
        diagonal = stiffness[:n_pieces] + stiffness[n_pieces:] - per_dose * curvatures
        change, price_change = _newton_step(pieces, missed, slopes, diagonal, residual)
        changes = np.concatenate([change, -change])
        length, promised = _longest(room, changes), float(residual @ change)
        for _ in range(_MOST_HALVINGS):
            moved = room + length * changes
            found = pieces.reach(moved[:n_pieces])
            if found[0] - value + weight * np.log(moved / room).sum() >= 1e-4 * length * promised - 1e-14 * value:
                break
            length /= 2
        else:
            break  # rounding allows no more progress; the bound holds all the same
        dual_changes = pushes - duals - stiffness * changes
        duals = duals + _longest(duals, dual_changes) * dual_changes
        room, money, (value, missed), price = moved, moved[:n_pieces], found, max(price + price_change, price / 10)
    money = _onto_limits(pieces, money, spare, per_dose, price, _GAP * value / n_pieces)
    return money, pieces.reach(money)[0], *certificate


def _longest(positive: FloatArray, changes: FloatArray) -> float:
    """The share of a step, up to all of it, that keeps them positive."""
    return _TO_THE_EDGE / max(-float((changes / positive).min()), _TO_THE_EDGE)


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


def _onto_limits(
    pieces: _Pieces, money: FloatArray, spare: float, per_dose: FloatArray, price: float, allowed_loss: float
) -> FloatArray:
    """Put what is next to a limit on it, unless that loses reach. The other pieces make up the difference in money."""
    widths = pieces.widths
    limits = np.where(money < widths / 2, 0.0, widths)
    loss = per_dose * (pieces.gains(money) - pieces.gains(limits)) - price * (money - limits)
    near = (np.abs(money - limits) < _AT_A_LIMIT * np.minimum(widths, spare)) & (loss <= allowed_loss)
    for moved in (np.where(near, limits, money), money):
        room, left = np.minimum(moved, widths - moved), spare - float(moved.sum())
        if (all_room := float(room.sum())) > abs(left) + SAME_COST * spare:
            return np.asarray(moved + (left - 1e-14 * spare) / all_room * room)  # under the budget despite rounding
        if abs(left) <= SAME_COST * spare:
            return moved
    return money * min(spare / float(money.sum()), 1)
