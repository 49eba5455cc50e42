"""Cascades' `context` as columns of numbers, for the level's regression."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reachcurve.arrays import BoolArray, FloatArray
from reachcurve.model.intervals import Z_90
from reachcurve.model.report import ContextEffect
from reachcurve.notices import Notice, quote_some

Context = Mapping[str, float | str | bool | None]

_TINY = 1e-300  # stands for 0 under a logarithm
_BEYOND = 0.5  # of a number's range: so far past either end its effect goes on, and then it holds


@dataclass(frozen=True, eq=False)
class ContextColumns:
    """A column for each number or truth value, and one for each category of a text. Arrays: (n_columns,).

    A number that was always above 0 enters by its logarithm, so that its coefficient is an elasticity.
    """

    names: NDArray[np.str_]
    categories: NDArray[np.str_]
    is_category: BoolArray
    is_logged: BoolArray
    centres: FloatArray  # like the next three, after the logarithm
    spreads: FloatArray
    least: FloatArray
    most: FloatArray

    @classmethod
    def of(cls, contexts: Sequence[Context | None]) -> ContextColumns:
        numbers: defaultdict[str, list[float]] = defaultdict(list)
        texts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for context in contexts:
            for name, value in (context or {}).items():
                if isinstance(value, str):
                    texts[name][value] += 1
                elif value is not None:
                    numbers[name].append(value)
        columns = [(name, "", False, *_scale(np.sort(np.array(numbers[name], float)))) for name in sorted(numbers)]
        for name, seen in sorted(texts.items()):
            columns += [(name, text, True, False, seen[text] / seen.total(), 1.0, 0.0, 1.0) for text in sorted(seen)]
        kinds = str, str, bool, bool, float, float, float, float
        return cls(*(np.array([column[i] for column in columns], dtype=kind) for i, kind in enumerate(kinds)))

    def encode(self, contexts: Sequence[Context | None]) -> FloatArray:
        """(n, n_columns), 0 at the average of training. NaN where a name is left out, or its value is new."""
        values = self._values(contexts)
        room = _BEYOND * (self.most - self.least)
        return np.asarray((np.clip(values, self.least - room, self.most + room) - self.centres) / self.spreads)

    def plain(self, contexts: Sequence[Context | None]) -> FloatArray:
        """The same, except that a category is 1 or 0. So is a number that never varied, such as a lone `true`."""
        encoded = self.encode(contexts)
        if (is_mark := self.is_category | (self.least == self.most)).any():
            values = self._values(contexts)[:, is_mark]
            encoded[:, is_mark] = np.where(np.isnan(values), np.nan, values == self.most[is_mark])
        return encoded

    def notices(self, contexts: Sequence[Context | None], plain: bool = False) -> Iterator[Notice]:
        """Of what these cascades say that training never saw. In `plain` columns, a lone `true` implies `false`."""
        given = [(name, value) for each in contexts for name, value in (each or {}).items() if value is not None]
        if new := sorted({name for name, value in given if self._key(name, value) not in self._column_of}):
            message = (
                f"The model never saw {quote_some(new)} in a context, or not with this value, so it has no effect."
            )
            yield Notice("context_unknown", message, {"names": new})
        values = self._values(contexts)
        absent = plain & (self.least == self.most) & (values <= np.log(_TINY))
        if outside := self.names[((values < self.least) & ~absent | (values > self.most)).any(axis=0)].tolist():
            message = f"The context {quote_some(outside)} is outside the values seen, so its effect is extrapolated."
            yield Notice("context_untried", message, {"names": outside})

    def effects(self, coefficients: FloatArray, covariance: FloatArray) -> tuple[ContextEffect, ...]:
        """For the report, from the `plain` columns' coefficients. A number goes one deviation either way."""
        found = []
        for place, name in enumerate(self.names.tolist()):
            step, category, ends = np.eye(1, len(self.names), place)[0], None, list[float | None]([None, None])
            if self.is_category[place]:
                category = str(self.categories[place])
            elif self.least[place] < self.most[place]:
                least, most, spread = self.least[place], self.most[place], self.spreads[place]
                low = max(min(self.centres[place] - spread / 2, most - spread), least)
                span = np.array([low, min(low + spread, most)])
                step *= (span[1] - span[0]) / spread
                ends = [float(f"{end:.6g}") for end in (np.exp(span) if self.is_logged[place] else span)]
            ratio, lower, upper = ratio_interval(float(step @ coefficients), float(step @ covariance @ step))
            found.append(ContextEffect(name, category, ends[0], ends[1], ratio, lower, upper, not lower <= 1 <= upper))
        return tuple(found)

    def _values(self, contexts: Sequence[Context | None]) -> FloatArray:
        values = np.full((len(contexts), len(self.names)), np.nan)
        for row, context in zip(values, contexts, strict=True):
            for name, value in (context or {}).items():
                if value is None or (column := self._column_of.get(self._key(name, value))) is None:
                    continue
                if isinstance(value, str):
                    row[self._categories_of[name]] = 0
                row[column] = 1 if isinstance(value, str) else value
        values[:, self.is_logged] = np.log(np.maximum(values[:, self.is_logged], _TINY))
        return values

    @staticmethod
    def _key(name: str, value: object) -> tuple[str, str | None]:
        return name, value if isinstance(value, str) else None

    @cached_property
    def _column_of(self) -> dict[tuple[str, str | None], int]:
        columns = zip(self.names.tolist(), self.categories.tolist(), self.is_category.tolist(), strict=True)
        return {(name, text if is_text else None): place for place, (name, text, is_text) in enumerate(columns)}

    @cached_property
    def _categories_of(self) -> dict[str, BoolArray]:
        return {name: self.is_category & (self.names == name) for name in set(self.names.tolist())}


def ratio_interval(log_ratio: float, variance: float) -> tuple[float, float, float]:
    """The ratio and its 90% interval."""
    ratio, lower, upper = np.exp(log_ratio + np.array([0, -Z_90, Z_90]) * np.sqrt(max(variance, 0))).tolist()
    return ratio, lower, upper


def _scale(values: FloatArray) -> tuple[bool, float, float, float, float]:
    """A flag keeps its own unit, however rare it is. Any other number is measured in two standard deviations."""
    if is_logged := bool(values[0] > 0):
        values = np.log(values)
    width = float(values[-1] - values[0]) or 1.0
    spread = width if np.isin(values, values[[0, -1]]).all() else 2 * width * float((values / width).std())
    return is_logged, float(values.mean()), spread, float(values[0]), float(values[-1])
