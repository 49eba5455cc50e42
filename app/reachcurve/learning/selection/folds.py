"""Which cascades are held out. It depends on the data alone, so all versions trained on them can be compared."""

from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray
from reachcurve.errors import InvalidInput
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.settings import Holdout
from reachcurve.model.report import Split

N_FOLDS = 4
_MANY_SETS = 20  # with fewer combined sets, each is needed for training, and only their cascades are split
_ENOUGH_SETS = 300
_ENOUGH_CASCADES = 20_000


@dataclass(frozen=True)
class Folds:
    split: Split
    held: tuple[BoolArray, ...]  # over cascades; none if there are too few


def make_folds(table: CascadeTable, holdout: Holdout) -> Folds:
    """Folds of a quarter each, as many as it takes to have enough to score.

    A combined set is held out whole: with some of its cascades in training, a model could score well on it and know
    nothing of overlap.
    """
    rng = np.random.default_rng(0)
    if holdout == "date":
        return Folds("date", (_latest(table.starts),))
    order = table.shuffled(rng)
    fold_of = np.empty(table.n_cascades, dtype=np.int64)
    fold_of[order] = np.arange(table.n_cascades) % N_FOLDS
    combined = table.design.widths > 1
    by_sets = combined.sum() >= _MANY_SETS
    if by_sets:
        fold_of = np.where(combined[table.set_of], rng.permutation(table.n_sets)[table.set_of] % N_FOLDS, fold_of)
    held: list[BoolArray] = []
    sets = cascades = 0
    for fold in (fold_of == number for number in range(N_FOLDS)):
        if fold.any() and not fold.all() and (sets < _ENOUGH_SETS and cascades < _ENOUGH_CASCADES):
            held.append(fold)
            scored = np.unique(table.set_of[fold])
            sets += int(combined[scored].sum()) if by_sets else len(scored)
            cascades += int(fold.sum())
    return Folds("sets" if by_sets else "cascades", tuple(held))


def _latest(starts: FloatArray) -> BoolArray:
    if undated := int(np.isnan(starts).sum()):
        raise InvalidInput(
            f"holdout is 'date', but {undated:,} cascade(s) have no `start`; give it, or leave holdout out",
            code="needs_dates",
            field="holdout",
        )
    later = np.unique(starts)[1:]
    if len(later) == 0:
        raise InvalidInput(
            "holdout is 'date', but all cascades have the same `start`; leave holdout out",
            code="needs_dates",
            field="holdout",
        )
    cut = np.quantile(starts, 1 - 1 / N_FOLDS, method="higher")
    return np.asarray(starts >= max(cut, later[0]))
