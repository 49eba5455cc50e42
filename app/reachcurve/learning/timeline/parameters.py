"""Where each block lies in the vector of parameters, and what that vector says of the sources."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.learning.timeline.effects import Block
from reachcurve.learning.timeline.history import History, Track
from reachcurve.learning.timeline.priors import PRIORS
from reachcurve.model.dose import dose
from reachcurve.model.timeline.calendar import DAY


@dataclass(frozen=True)
class Layout:
    """A region's parameters are the common ones, and then its own."""

    blocks: tuple[Block, ...]
    n_common: int
    spend: FloatArray  # each source's mean, zeros included, like the next
    usual_doses: FloatArray
    centres: FloatArray  # (5, n_sources): the priors' means of what `Sources` holds
    follows: float
    baseline: float  # its first share of the outcome

    @classmethod
    def of(cls, history: History, common: list[Block], regional: list[Block], has_baseline: bool) -> Layout:
        amounts = np.vstack([track.amounts[track.cascades >= 0] for track in history.tracks])
        doses = dose(amounts, expit(PRIORS.dose_shape[:1]), np.exp(PRIORS.dose_shape[1:])).mean(axis=0)
        spend = amounts.mean(axis=0) * history.prices + 1e-300
        returns = (
            (PRIORS.share if has_baseline else 1) * history.steps_in_a_period * spend / spend.sum() / (doses + 1e-9)
        )
        wait = PRIORS.wait_power * np.log(PRIORS.wait_days * DAY / history.calendar.step)
        centres = np.array(np.broadcast_arrays(np.log(returns), *PRIORS.dose_shape, wait, 0.0))
        size, follows = sum(len(block.deviations) for block in common), PRIORS.follows[0] if has_baseline else 30.0
        return cls((*common, *regional), size, spend, doses + 1e-9, centres, follows, has_baseline * (1 - PRIORS.share))

    @cached_property
    def places(self) -> dict[str, slice]:
        ends = np.cumsum([len(block.deviations) for block in self.blocks]).tolist()
        return {
            block.name: slice(end - len(block.deviations), end) for block, end in zip(self.blocks, ends, strict=True)
        }

    def columns(self, *names: str) -> IndexArray:
        """Of those of these blocks that there are."""
        return np.flatnonzero(self.of_columns([block.name in names for block in self.blocks]))

    def total(self, values: FloatArray) -> float:
        """The sum over all parameters, of which the common ones stand in every region's row."""
        return float(values[0, : self.n_common].sum() + values[:, self.n_common :].sum())

    def of_columns(self, values: list[object]) -> np.ndarray:
        """From a value for each block."""
        return np.repeat(np.array(values), [len(block.deviations) for block in self.blocks], axis=0)

    @cached_property
    def kinds(self) -> FloatArray:
        """(size, 4): whether each column scales the baseline, the sources, or the sources by `time` or by `context`."""
        kinds = [block.scales if block.features else None for block in self.blocks]
        rows = [
            [kind not in (None, "sources"), kind in ("sources", "both"), kind == "time", kind == "context"]
            for kind in kinds
        ]
        return self.of_columns([*rows]).astype(np.float64)

    def features(self, track: Track) -> FloatArray:
        """(n_periods, size), with zeros for the blocks that are no part of the level."""
        n = len(track.starts)
        return np.hstack([b.features(track) if b.features else np.zeros((n, len(b.deviations))) for b in self.blocks])

    def of_sources(self) -> FloatArray:
        """(5, n_sources, n_common): the rows that give the logarithms of what `Sources` holds, less their centres."""
        rows = np.zeros((*self.centres.shape, self.n_common))
        rows[:, :, self.places["sources"]] = np.eye(len(rows))[:, None]
        rows[:, :, self.columns("returns", "shapes")] = np.eye(self.centres.size).reshape(*self.centres.shape, -1)
        return rows

    def summing(self, name: str) -> FloatArray:
        """The rows that add a block's coefficients to a region's own."""
        found = [np.eye(len(self.kinds))[self.places[each]] for each in (name, f"region {name}") if each in self.places]
        return np.sum(found, axis=0) if found else np.zeros((0, len(self.kinds)))

    def powers(self, weights: FloatArray) -> FloatArray:
        """(size, 2): how far each coefficient counts in the level of the baseline, and in that of the sources."""
        return np.column_stack([self.kinds[:, 0], self.kinds[:, 1:] @ [1, *self.following(weights)]])

    def following(self, weights: FloatArray) -> FloatArray:
        """How far the sources' level follows time, and context."""
        return np.asarray(expit(self.follows + weights[self.places["follows"]]))


@dataclass(frozen=True)
class Sources:
    """In the usual region. Returns are shares of its outcome in one step."""

    returns: FloatArray  # (n_sources,), like the next five
    exponents: FloatArray
    saturations: FloatArray
    waits: FloatArray  # Weibull's scale, in steps,
    shapes: FloatArray  # and its shape
    parts: FloatArray  # of the usual mix's total
    fullness: float

    @classmethod
    def of(cls, layout: Layout, weights: FloatArray) -> Sources:
        own = weights[layout.places["returns"].start : layout.places["shapes"].stop].reshape(layout.centres.shape)
        logs = layout.centres + weights[layout.places["sources"], None] + own
        returns, (saturations, waits, shapes) = np.exp(np.clip(logs[0], -60, 30)), np.exp(np.clip(logs[2:], -8, 8))
        logit = PRIORS.fullness[0] + weights[layout.places["fullness"].start]
        fullness = PRIORS.most_fullness * expit(np.clip(logit, -12, 12))
        return cls(returns, expit(logs[1]), saturations, waits, shapes, returns * layout.usual_doses, float(fullness))

    @property
    def audience(self) -> float:
        return float(self.parts.sum() / -np.expm1(-self.fullness))

    def log_waited(self, ages: FloatArray) -> FloatArray:
        """log(-log(1 - G)) at these ages in steps, with the sources on the last axis."""
        return np.asarray(np.clip(self.shapes * np.log(np.maximum(ages, 1e-100) / self.waits), -200, 5))

    def arrived(self, ages: FloatArray) -> FloatArray:
        return np.asarray(-np.expm1(-np.exp(self.log_waited(ages))))
