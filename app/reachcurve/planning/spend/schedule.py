"""The best split of a budget over many periods and regions, with limits on each source's total.

Carry-over keeps the level of the period that spent, so the reach is a sum over periods, each concave in its own
amounts. The Hessian has a block for each period, so a step is linear in the periods.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.model.dose import DoseResponse
from reachcurve.planning.problem import SAME_COST, Meter
from reachcurve.planning.spend.barrier import GAP, NewtonStep, Summit, ascend, onto_limits
from reachcurve.planning.spend.market import Market, Relaxed


@dataclass(frozen=True, eq=False)
class ManyPeriods(Market):
    """f(x) = sum over periods p and groups k of people[p, k] * (1 - exp(-dose(x[p]) . hazards[p, :, k]))

    Each region's period is one of its own here.
    """

    people: FloatArray  # (n_periods, n_groups)
    hazards: FloatArray  # (n_periods, n_sources, n_groups)
    response: DoseResponse
    rows: IndexArray  # (n_periods, n_sources), of the response
    caps: FloatArray  # (n_periods, n_sources): a source's sum is at least its `high`

    @property
    def useful(self) -> BoolArray:
        return np.asarray(self.gradient(self.people).any(axis=0))

    def reach(self, schedule: FloatArray) -> tuple[float, FloatArray]:
        """With the people of each period and group whom it misses."""
        exposure = -np.einsum("ps,psk->pk", self.response.dose(self.rows, schedule), self.hazards)
        return -float((self.people * np.expm1(exposure)).sum()), self.people * np.exp(exposure)

    def gradient(self, missed: FloatArray) -> FloatArray:
        """Of the reach in the doses."""
        return np.asarray(np.einsum("psk,pk->ps", self.hazards, missed))

    def gains(self, schedule: FloatArray) -> FloatArray:
        """What would be lost without each amount, if it is small."""
        return self.gradient(self.reach(schedule)[1]) * self.response.dose(self.rows, schedule)

    def value(self, amounts: FloatArray) -> float:
        return self.reach(self.scheduled(amounts))[0]

    def scheduled(self, amounts: FloatArray) -> FloatArray:
        choices = _Choices(self, amounts, np.zeros(len(amounts)))
        best = choices.best(Meter(0))
        schedule = choices.schedule(best.x)
        worthless = self.gains(schedule) - best.prices[:-1] * schedule <= GAP * best.value / (schedule.size or 1)
        for source in np.flatnonzero(choices.open.any(axis=0)).tolist():
            own, caps = schedule[:, source], self.caps[:, source]
            schedule[:, source] = onto_limits(own, caps, amounts[source], worthless[:, source] | (own > caps / 2))
        return schedule

    def marginal(self, schedule: FloatArray) -> FloatArray:
        """In the period where it does most good, among those that have room if any has."""
        gradient, room = self.gradient(self.reach(schedule)[1]), schedule < self.caps
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            gains = np.where(gradient > 0, gradient * self.response.slope(self.rows, schedule) / self.prices, 0.0)
        return np.asarray(np.where(room | (~room.any(axis=0) & (self.caps > 0)), gains, 0).max(axis=0))

    def relaxed(self, budget: float, meter: Meter) -> Relaxed:
        spare, widths = max(budget - self.cost(self.low), 0.0), self.high - self.low
        if (all_fits := self.cost(widths) <= spare * (1 + SAME_COST)) or spare <= SAME_COST * budget:
            amounts = self.high if all_fits else self.low
            best = _Choices(self, amounts, 0 * widths).best(meter)
            return Relaxed(amounts, best.value, self.cost(amounts), best.bound, 0.0 if all_fits else np.inf)
        moves, prices = widths > 0, self.prices[widths > 0]
        leeway = np.zeros(len(widths))
        leeway[moves] = np.minimum(widths[moves], 2 * spare / prices)  # a far wider limit would spoil the scaling
        choices = _Choices(self, self.low, leeway, spare / self.cost(leeway))
        best = choices.best(meter)
        money, price = best.x[choices.n_open :] * prices, float(best.prices[-1])
        gains, most = self.gains(choices.schedule(best.x)).sum(axis=0)[moves], widths[moves] * prices
        harmless = (gains - price * money <= GAP * best.value / len(money)) | (self.low[moves] > 0) | (money > most / 2)
        money, amounts = onto_limits(money, most, spare, harmless), self.low.copy()
        amounts[moves] = np.where(money < most, self.low[moves] + money / prices, self.high[moves])
        return Relaxed(amounts, best.value, self.cost(amounts), best.bound, price)


class _Choices:
    """The variables are the amounts that are `open`, and then by how much each total that `moves` exceeds its `low`.

    A source's amounts sum to its total, which has a price. The last price is that of the totals' cost, which is fixed.
    """

    def __init__(self, market: ManyPeriods, low: FloatArray, leeway: FloatArray, share_used: float = 0.0) -> None:
        totals, caps = low + share_used * leeway, np.minimum(market.caps, 2 * (low + leeway))
        filled = np.divide(totals, caps.sum(axis=0), out=np.zeros(len(low)), where=totals > 0)
        self.market, self.moves, self.open = market, leeway > 0, (caps > 0) & ((filled < 1 - SAME_COST) | (leeway > 0))
        self._source, self._first = np.nonzero(self.open)[1], caps * filled
        self._prices, self.n_open = market.prices[self.moves], len(self._source)
        self._start = np.append(self._first[self.open], share_used * leeway[self.moves])
        self._widths = np.append(caps[self.open], leeway[self.moves])
        self.work = caps.size * (40 + len(low) * (2 + len(low) // 50 + market.people.shape[1] // 10))

    def best(self, meter: Meter) -> Summit:
        if self.n_open:
            return ascend(self, self._start, self._widths, meter)
        return Summit(self._start, value := self.reach(self._start)[0], value, np.zeros(len(self.moves) + 1))

    def reach(self, x: FloatArray) -> tuple[float, FloatArray]:
        return self.market.reach(self.schedule(x))

    def first_prices(self, x: FloatArray, gradient: FloatArray) -> FloatArray:
        spent, gained = (np.bincount(self._source, each[: self.n_open], len(self.moves)) for each in (x, gradient * x))
        of_money = gained[self.moves].sum() / (spent[self.moves] @ self._prices) if self.moves.any() else 0.0
        return np.append(gained / np.where(spent > 0, spent, 1), of_money)

    def charges(self, prices: FloatArray) -> FloatArray:
        return np.append(prices[self._source], prices[-1] * self._prices - prices[:-1][self.moves])

    def linearised(self, x: FloatArray, missed: FloatArray) -> tuple[FloatArray, NewtonStep]:
        market, n, each = self.market, self.n_open, np.arange(len(self.moves))
        per_dose, rows = market.gradient(missed)[self.open], market.rows[self.open]
        slopes = market.response.slope(rows, x[:n])

        def step(stiffness: FloatArray, residual: FloatArray) -> tuple[FloatArray, FloatArray]:
            factors = market.hazards * self._table(slopes)[:, :, None] * np.sqrt(missed)[:, None]
            blocks = factors @ factors.mT
            blocks[:, each, each] += self._table(stiffness[:n] - per_dose * market.response.curvature(rows, x[:n]))
            yields = _inverses(blocks)  # how a period's amounts follow their residuals
            free = np.einsum("pst,pt->ps", yields, self._table(residual[:n]))
            of_totals, price_changes = self._step_of_totals(yields.sum(axis=0), free.sum(axis=0), stiffness, residual)
            return np.append((free - yields @ price_changes[:-1])[self.open], of_totals), price_changes

        return np.append(per_dose * slopes, np.zeros(len(x) - n)), step

    def _step_of_totals(
        self, yields: FloatArray, free: FloatArray, stiffness: FloatArray, residual: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """With the periods' amounts eliminated. `free` is how the totals would change at the present prices."""
        curvature, change, of_money = _inverses(yields), np.zeros(len(free)), 0.0
        if self.moves.any():
            inverse = _inverses(curvature[np.ix_(self.moves, self.moves)] + np.diag(stiffness[self.n_open :]))
            unpriced, by_price = (
                inverse @ (residual[self.n_open :] + (curvature @ free)[self.moves]),
                inverse @ self._prices,
            )
            of_money = float(self._prices @ unpriced / (self._prices @ by_price))
            change[self.moves] = unpriced - of_money * by_price
        return change[self.moves], np.append(curvature @ (free - change), of_money)

    def schedule(self, x: FloatArray) -> FloatArray:
        return np.where(self.open, self._table(x[: self.n_open]), self._first)

    def _table(self, of_open: FloatArray) -> FloatArray:
        table = np.zeros(self.open.shape)
        table[self.open] = of_open
        return table


def _inverses(matrices: FloatArray) -> FloatArray:
    """Of positive definite matrices, whatever their units. Rows and columns of zeros stay so."""
    each = np.arange(matrices.shape[-1])
    diagonals = matrices[..., each, each]
    scales = np.divide(1, np.sqrt(diagonals), out=np.zeros(diagonals.shape), where=diagonals > 0)
    scales = scales[..., None] * scales[..., None, :]
    scaled = matrices * scales
    scaled[..., each, each] = 1 + 1e-14  # the excess outweighs rounding
    return np.asarray(np.linalg.inv(scaled) * scales)
