"""What the training cascades show of each source."""

import numpy as np

from reachcurve.arrays import BoolArray, sum_by
from reachcurve.learning.data.binned import Binned
from reachcurve.model.history import History

_NEARLY_ALWAYS = 0.9  # of all the time watched
_MANY_SETS = 5  # with fewer, and no amounts, a source in all of them is no sign of a channel that is always on


def source_history(data: Binned, uses_ids: bool) -> History:
    table, design, runs = data.table, data.table.design, data.table.runs()
    delays, longest = np.zeros(len(design.sets)) if design.delays is None else design.delays, np.zeros(table.n_sets)
    np.maximum.at(longest, table.set_of, table.windows)
    watched_until = np.where(runs > 0, 0, longest.max())
    np.maximum.at(watched_until, design.sources, longest[design.sets] - delays)

    def in_any(flags: BoolArray) -> BoolArray:
        return np.asarray(design.members.T @ np.bincount(table.set_of, flags, minlength=table.n_sets) > 0)[:-1]

    # Sources that ran in the same sets, in the same way, get the same sum of random marks.
    marks = np.random.default_rng(0).random(table.n_sets)[design.sets] * np.cos(delays / (data.horizon or 1))
    marks *= 1 if design.amounts is None else design.amounts.round(9)
    _, company = np.unique(sum_by(design.sources, marks, len(runs))[:-1], return_inverse=True)
    mixed = design.members[:, :-1] @ (1 / np.bincount(company)[company]) > 1.5
    rarely_off = None
    if data.has_baseline or table.amounts is not None or table.n_sets >= _MANY_SETS:
        lasted = (
            sum_by(table.set_of, table.windows, table.n_sets)[design.sets]
            - delays * np.bincount(table.set_of)[design.sets]
        )
        rarely_off = sum_by(design.sources, lasted, len(runs))[:-1] > _NEARLY_ALWAYS * table.windows.sum()
        rarely_off &= (design.widths[table.set_of] == 0).sum() < 3  # a few controls tell the baseline
    linked = in_any(mixed[table.set_of] | (table.named & uses_ids))
    return History(runs[:-1], watched_until[:-1], in_any(data.sizes > 0), linked, company, rarely_off)
