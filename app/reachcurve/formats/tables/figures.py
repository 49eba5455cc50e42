"""What each column of numbers is in a table with a row for each period: a source's spend, context, or neither.

Neither are the parts of a date, and whatever follows from the spend or the outcome, such as clicks or a total. As
context, those would take the credit that belongs to the sources.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.formats.tables.contents import Contents
from reachcurve.formats.tables.vocabulary import hint, ruled_out, says, source_in, words_of

Figure = Literal["spend", "context", "exposure", "derived"]

_FEWEST_ROWS = 10  # in fewer, the cells tell little
_MOST_LEVELS = 10  # of a flag, a grade or a share; spend goes higher
_RIDGE = 0.05  # so that two columns that say the same do not explain each other without bound
_CLOSE = 0.8  # as a correlation
_SMOOTH = 0.9  # the correlation with the period before; spend is set anew, and prices or the weather drift
_FLAT = 0.2  # as a standard deviation over the mean
_TIMES_APART, _TIMES_APART_IF_FLAT = 100, 5  # from the other sources' spend


def figures_of(contents: Contents, names: Sequence[str], outcome: str | None, regions: str | None) -> dict[str, Figure]:
    """`names` are columns of numbers. `regions` is a column whose values each have their own series, if any."""
    return _Figures(contents, names, outcome, regions).sort()


def best_explained(contents: Contents, names: Sequence[str]) -> list[str]:
    """The likeliest outcome first: it is seldom 0, and moves with all the others, which need not move together."""
    numbers = np.nan_to_num([contents.numbers(name) for name in names])
    explained = np.arange(len(names), dtype=float)  # without the rows to tell, it is the last
    if len(names) > 2 and numbers.shape[1] >= 3 * len(names) and numbers.std(axis=1).all():
        explained = np.diag(np.linalg.inv(np.corrcoef(numbers) + _RIDGE * np.eye(len(names))))
    unlikely = [says(name, "channel") or np.mean(own <= 1) > 0.03 for name, own in zip(names, numbers, strict=True)]
    return [names[at] for at in np.lexsort((-explained, np.array(unlikely)))]


class _Figures:
    def __init__(self, contents: Contents, names: Sequence[str], outcome: str | None, regions: str | None) -> None:
        self._numbers = {name: np.nan_to_num(contents.numbers(name)) for name in names}
        self._outcome = np.nan_to_num(contents.numbers(outcome)) if outcome else None
        self._series: IndexArray | None = contents.codes(regions) if regions else None

    def sort(self) -> dict[str, Figure]:
        found = {name: self._by_name(name) or self._by_cells(name) for name in self._numbers}
        named = [name for name in found if found[name] == "spend" and says(name, "spend")]
        likely = [name for name in found if found[name] == "spend"]
        for name in likely:
            if self._is_total(name, likely) or (name not in named and self._is_exposure(name, likely, named)):
                found[name] = "derived"
        spends = [name for name in found if found[name] == "spend"]
        for name in found:
            if found[name] is None or (name in spends and not says(name, "spend") and not says(name, "channel")):
                found[name] = "spend" if self._is_of_their_size(name, spends) else "context"
            elif found[name] == "exposure" and spends:  # of a channel that costs nothing, it is no part of a budget
                found[name] = "derived" if self._has_spend(name, spends) else "context"
        return self._by_families({name: figure or "context" for name, figure in found.items()})

    def _by_name(self, name: str) -> Figure | None:
        if says(name, "rival") or says(name, "expense"):
            return "context" if says(name, "rival") else "derived"
        if says(name, "spend") and not ruled_out(name, "amount"):
            return "spend"
        if hint(name, "context") is not None and not says(name, "exposure"):
            return "context"
        if says(name, "calendar") or says(name, "ratio") or hint(name, "value") is not None:
            return "derived"
        if says(name, "exposure"):
            return "exposure"
        if hint(name, "count") is not None:
            return "derived"
        return "spend" if says(name, "channel") and self._numbers[name].min() >= 0 else None

    def _by_cells(self, name: str) -> Figure | None:
        """None where it hardly varies, so that only its size can tell."""
        numbers = self._numbers[name]
        if len(numbers) < _FEWEST_ROWS:
            return "spend" if numbers.min() >= 0 and numbers.max() > 1 else "context"
        own = self._within_series(numbers)
        if set(np.diff(np.unique(numbers))) == {1} and np.mean(np.diff(numbers) >= 0) > 0.9 and numbers.max() > 12:
            return "derived"  # it numbers the rows or the periods
        if numbers.min() < 0 or numbers.max() <= _MOST_LEVELS or not own.any():
            return "context"
        if numbers.min() == 0:
            return "spend"
        if self._outcome is not None and self._are_close(numbers, self._outcome):
            shares = self._outcome / numbers
            if self._within_series(shares).std() < _FLAT * shares.mean():
                return "derived"
        in_order = own if self._series is None else own[np.argsort(self._series, kind="stable")]
        if _correlation(in_order[1:], in_order[:-1]) > _SMOOTH:
            return "context"
        return "spend" if own.std() > _FLAT * numbers.mean() else None

    def _is_total(self, name: str, spends: list[str]) -> bool:
        others = [self._numbers[other] for other in spends if other != name]
        if says(name, "spend") and source_in(name) == name:  # as in `Total spend`
            return any(source_in(other) != other for other in spends)
        return len(others) > 1 and np.allclose(self._numbers[name], sum(others), rtol=0.01)

    def _is_exposure(self, name: str, spends: list[str], named: list[str]) -> bool:
        """Of two columns that share a word and move together, the larger counts what the smaller has bought."""
        own = self._numbers[name]
        return any(
            set(words_of(name)[1:]) & set(words_of(other)[1:]) and words_of(name)[0] != words_of(other)[0]
            if other not in named
            else set(words_of(source_in(other))) <= set(words_of(name))
            for other in spends
            if other != name and self._are_close(own, self._numbers[other])
            if other in named or own.sum() > self._numbers[other].sum()
        )

    def _has_spend(self, name: str, spends: list[str]) -> bool:
        """Whether these clicks or impressions are those of a paid source, or of all sources."""
        own = {word for word in words_of(name) if says(word, "channel") or not says(word, "exposure")}
        own -= {"total", "all", "paid", "i", "p"}
        if says(name, "unpaid"):
            return False
        return not own or any(
            own & set(words_of(other)) or self._are_close(self._numbers[name], self._numbers[other]) for other in spends
        )

    def _is_of_their_size(self, name: str, spends: list[str]) -> bool:
        others = [self._size(other) for other in spends if other != name and self._numbers[other].any()]
        if not others:
            return name in spends
        apart = _TIMES_APART if name in spends else _TIMES_APART_IF_FLAT
        return bool(np.median(others) / apart <= self._size(name) <= max(others) * apart)

    def _by_families(self, found: dict[str, Figure]) -> dict[str, Figure]:
        """Columns whose names begin alike and say nothing else are of one kind: that of most of them."""
        unnamed = {name: words_of(name)[0] for name in found if len(words_of(name)) > 1 and not self._by_name(name)}
        for word in set(unnamed.values()):
            family = [name for name in unnamed if unnamed[name] == word]
            ((figure, count),) = Counter(map(found.__getitem__, family)).most_common(1)
            if count > max(2, len(family) / 2):
                found |= dict.fromkeys(family, figure)
        return found

    def _size(self, name: str) -> float:
        numbers = self._numbers[name]
        return float(numbers.sum() / max(np.count_nonzero(numbers), 1))

    def _within_series(self, numbers: FloatArray) -> FloatArray:
        """Less the mean of its region, as a large region has more of everything."""
        series = np.zeros(len(numbers), np.int64) if self._series is None else self._series
        means = sum_by(series, numbers, int(series.max()) + 1) / np.bincount(series)
        return np.asarray(np.where(np.isclose(numbers, means[series]), 0, numbers - means[series]))

    def _are_close(self, one: FloatArray, other: FloatArray) -> bool:
        return len(one) >= _FEWEST_ROWS and _correlation(*map(self._within_series, (one, other))) > _CLOSE


def _correlation(one: FloatArray, other: FloatArray) -> float:
    """Of numbers whose means are 0."""
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) or 1))
