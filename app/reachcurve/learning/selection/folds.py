"""Which cascades are held out. It depends on the data alone, so all versions trained on them can be compared."""

from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray
from reachcurve.errors import InvalidInput
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.settings import Holdout
from reachcurve.model.report import Split
from reachcurve.notices import advise

_N_FOLDS = 4
_CUTS = 0.85, 0.7, 0.55  # as shares of the cascades, by date
_FEWEST_DATED, _FEWEST_DATES = 40, 8  # for later cascades to be held out by default
_MANY_SETS = 20  # with fewer combined sets, each is needed for training, and only their cascades are split
_ENOUGH_SETS = 300
_ENOUGH_CASCADES = 20_000


@dataclass(frozen=True)
class Fold:
    known: BoolArray  # over cascades, like the next
    held: BoolArray


def make_folds(table: CascadeTable, holdout: Holdout) -> tuple[Split, list[Fold]]:
    """As many as it takes to have enough to score; none if there are too few cascades."""
    dated = table.starts[np.isfinite(table.starts)]
    enough = len(dated) >= max(_FEWEST_DATED, 0.9 * table.n_cascades) and len(np.unique(dated)) >= _FEWEST_DATES
    if holdout == "date":
        _check_dates(table.starts)
    split, every = (
        ("date", _by_date(table.starts)) if holdout == "date" or (holdout == "auto" and enough) else _at_random(table)
    )
    folds: list[Fold] = []
    sets = cascades = 0
    for fold in every:
        if fold.held.any() and fold.known.any() and sets < _ENOUGH_SETS and cascades < _ENOUGH_CASCADES:
            folds.append(fold)
            scored = table.design.widths[np.unique(table.set_of[fold.held])]
            sets += {"date": 0, "sets": int((scored > 1).sum()), "cascades": len(scored)}[split]
            cascades += int(fold.held.sum())
    return split, folds  # type: ignore[return-value]


def _at_random(table: CascadeTable) -> tuple[str, list[Fold]]:
    """Quarters, by a hash of each set, so that one more cascade leaves the others where they are.

    A combined set is held out whole: with some of its cascades in training, a model could score well on it and know
    nothing of overlap.
    """
    design, repeat = table.design, np.empty(table.n_cascades, dtype=np.int64)
    repeat[table.shuffled()] = np.arange(table.n_cascades) - np.searchsorted(table.set_of, table.set_of)
    by_sets = len(np.unique(design.keys[design.widths > 1])) >= _MANY_SETS
    fold_of = (design.keys % _N_FOLDS).astype(np.int64)[table.set_of] + repeat * ~(by_sets & (table.widths() > 1))
    helds = (fold_of % _N_FOLDS == number for number in range(_N_FOLDS))
    return "sets" if by_sets else "cascades", [Fold(~held, held) for held in helds]


def _by_date(starts: FloatArray) -> list[Fold]:
    """The latest first. A cascade without a date is known to all."""
    dated = starts[np.isfinite(starts)]
    cuts = np.maximum(np.quantile(dated, _CUTS, method="higher"), dated[dated > dated.min()].min())
    return [
        Fold(~(starts >= cut), (starts >= cut) & (starts < end))
        for cut, end in zip(cuts, [np.inf, *cuts], strict=False)
    ]


def _check_dates(starts: FloatArray) -> None:
    undated = int(np.isnan(starts).sum())
    if undated or not np.ptp(starts):
        cause = f"{undated:,} cascade(s) have no start" if undated else "all cascades have the same start"
        message = advise(f"{cause}, so none can be held out by date", "give each its own, or leave {} out", "holdout")
        raise InvalidInput(*message, code="needs_dates", field="holdout")
