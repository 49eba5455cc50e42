"""Sources' attributes as covariates for the regression of their prior means."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.cascade import Attributes
from reachcurve.errors import InvalidInput
from reachcurve.notices import quote

_MOST_CATEGORIES = 30  # of one attribute; a rarer one counts as the average
_BENDS = (0.33, 0.67, 0.9)  # quantiles at which a number's effect may change its slope


@dataclass(frozen=True)
class Covariates:
    matrix: sparse.csr_array  # (n_rows, n_columns); all 0 for the typical source
    block_of: IndexArray  # (n_columns,): the columns of a block share one prior variance
    names: tuple[str, ...]  # the attribute of each block


def checked_attributes(given: Attributes | None) -> Attributes:
    wanted = 'give {source: {name: value}}, such as {"a": {"followers": 1200, "topic": "food"}}'
    if not isinstance(given, Mapping | None):
        raise InvalidInput(f"attributes is {quote(given)}; {wanted}")
    for source, values in (given or {}).items():
        if not (isinstance(source, str) and isinstance(values, Mapping)) or not all(
            isinstance(name, str) and isinstance(value, str | float | Real | np.bool_ | None)
            for name, value in values.items()
        ):
            raise InvalidInput(f"attributes has {quote(values)} for {quote(source)}; {wanted}")
    return given or {}


def encode(attributes: Attributes, source_ids: tuple[str, ...]) -> Covariates:
    """A number gives a slope and its bends, on a scale that tames heavy tails. Other values give indicators."""
    n_rows = len(source_ids) + 1
    numbers: defaultdict[str, FloatArray] = defaultdict(lambda: np.full(n_rows, np.nan))
    labels: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for row, source in enumerate(source_ids if attributes else ()):
        for name, value in attributes.get(source, {}).items():
            if isinstance(value, str | bool | np.bool_):
                labels[name][row] = str(value)
            elif value is not None and math.isfinite(value):
                numbers[name][row] = value
    blocks = [(name, sparse.csr_array(block)) for name in sorted(numbers) for block in _of_numbers(numbers[name])]
    blocks += [(name, _indicators(labels[name], n_rows)) for name in sorted(labels)]
    matrix = sparse.hstack([sparse.csr_array((n_rows, 0)), *(block for _, block in blocks)], format="csr")
    block_of = np.repeat(np.arange(len(blocks)), np.array([block.shape[1] for _, block in blocks], dtype=np.int64))
    return Covariates(sparse.csr_array(matrix), block_of, tuple(name for name, _ in blocks))


def _of_numbers(values: FloatArray) -> Iterator[FloatArray]:
    known = ~np.isnan(values)
    sizes = np.abs(values[known & (values != 0)])
    # Like a logarithm for all but the smallest values, and defined at 0 and below.
    scaled = np.arcsinh(values[known] / (np.quantile(sizes, 0.05) if len(sizes) else 1))
    scaled = np.clip(scaled, *np.quantile(scaled, [0.001, 0.999]))
    scaled = (scaled - scaled.mean()) / max(float(scaled.std()), 1e-9)
    bends = np.maximum(scaled[:, None] - np.unique(np.quantile(scaled, _BENDS)), 0)
    for columns in (scaled[:, None], bends - bends.mean(axis=0)):
        block = np.zeros((len(values), columns.shape[1]))
        block[known] = columns
        yield block
    if not known[:-1].all():
        yield np.append(~known[:-1], 0.0)[:, None]


def _indicators(labels: dict[int, str], n_rows: int) -> sparse.csr_array:
    commonest = sorted(Counter(labels.values()).items(), key=lambda pair: (-pair[1], pair[0]))[:_MOST_CATEGORIES]
    column_of = {label: column for column, (label, _) in enumerate(commonest)}
    rows = [row for row, label in labels.items() if label in column_of]
    cells = np.array(rows), np.array([column_of[labels[row]] for row in rows])
    return sparse.csr_array((np.ones(len(rows)), cells), shape=(n_rows, len(column_of)))
