"""The level: log(level) of a cell of cascades, in a span of their age, is a sum of effects.

An effect is some features with independent normal coefficients, whose scale is learned from the evidence, so one that
tells nothing drops out. All features are 0 for a campaign that starts today, whose level is 1.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import linalg

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.regression.blocks import Term
from reachcurve.learning.regression.observations import Rows
from reachcurve.learning.regression.priors import PRIORS

_FEWEST_DATED = 24
_CELL_CASCADES, _MOST_CELLS = 6, 24
_MOST_ROWS = 300_000
_FREE = 10.0  # the scale of what the sources' reach and timing can take over


@dataclass(frozen=True)
class Effect:
    name: str
    features: FloatArray  # (n_cells, n_spans or 1, n_coefficients)
    passing: bool = False  # it does not last, so today's level holds its average


@dataclass(frozen=True)
class Cells:
    """Cascades of about one date. A last cell, which may be empty, holds those of today and those without a date."""

    of_cascades: IndexArray
    dates: FloatArray  # the mean start of each dated cell

    @classmethod
    def of(cls, data: Binned, by_date: bool) -> Cells:
        table = data.table
        dated = np.isfinite(table.starts)
        count = min(dated.sum() // _CELL_CASCADES, _MOST_CELLS)
        count = count if table.n_cascades <= _MOST_ROWS else min(count, max(_MOST_ROWS // table.n_sets, 4))
        if not by_date or dated.sum() < _FEWEST_DATED:
            return cls(np.zeros(table.n_cascades, dtype=np.int64), np.zeros(0))
        firsts = np.unique(np.quantile(table.starts[dated], np.arange(count) / count, method="higher"))
        cell_of = np.where(dated, np.searchsorted(firsts, table.starts, side="right") - 1, len(firsts))
        return cls(cell_of, sum_by(cell_of[dated], table.starts[dated], 0) / np.bincount(cell_of[dated]))


def drift_effects(data: Binned, cells: Cells) -> list[Effect]:
    """Bursts that pass, and random walks back from the latest date: of a curve's size, its earliness and each span.

    The size may walk alone, or all may walk at one scale. Where late spans are yet to be seen, a quick start then
    counts in part as a larger size, and in part as responses that came sooner.
    """
    n, n_spans = len(cells.dates), len(data.checkpoints)
    if n < 2:
        return []
    walk, edges = np.triu(np.ones((n + 1, n - 1))) / np.sqrt(n), data.axis.edges[np.append(0, data.checkpoints)]
    watched = (sum_by(cells.of_cascades, data.watched(), n + 1) / (sum_by(cells.of_cascades, None, n + 1) + 1e-9))[:n]
    finished = (watched[1:] / watched.max()) ** 4  # cascades that have just begun tell of their own spans, not of size
    profiles = [np.ones(n_spans), 2 * (edges[1:] + edges[:-1] - 1), *np.eye(n_spans)]
    walks = [walk * finished, *[walk] * (len(profiles) - 1)]
    drift = np.concatenate(
        [each[:, None] * profile[:, None] for each, profile in zip(walks, profiles, strict=True)], axis=2
    )
    return [
        Effect("level", walk[:, None] * finished),
        Effect("drift", drift),
        Effect("bursts", np.eye(n + 1, n)[:, None], passing=True),
    ]


@dataclass(frozen=True)
class Levels:
    rows: Rows
    effects: tuple[Effect, ...]
    given: FloatArray  # (n_rows, 1): factors that are not learned here
    scales: FloatArray  # (n_effects,)
    features: FloatArray  # (n_cells, n_spans, size): of the effects that stayed in, times their scales
    offsets: FloatArray  # (n_cells, n_spans)
    coefficients: FloatArray  # standard normal under the prior
    whitening: FloatArray  # from steps to coefficients
    variance: float = 0.0  # of the logarithm of today's level over the average one

    @classmethod
    def of(cls, rows: Rows, effects: list[Effect], given: FloatArray) -> Levels:
        shape = len(effects[0].features) if effects else 1, len(rows.checkpoints)
        nothing = np.zeros((*shape, 0)), np.zeros(shape), np.zeros(0), np.zeros((0, 0))
        return cls(rows, tuple(effects), given[:, None], np.zeros(len(effects)), *nothing)

    @property
    def size(self) -> int:
        return len(self.coefficients)

    @property
    def logs(self) -> FloatArray:
        return np.clip(self.features @ self.coefficients + self.offsets, -30, 30)

    def moved(self, steps: FloatArray) -> Levels:
        return replace(self, coefficients=self.coefficients + self.whitening @ steps) if len(steps) else self

    def frozen(self) -> Levels:
        """The same levels, with no parameters."""
        return replace(Levels.of(self.rows, list(self.effects), self.given[:, 0]), offsets=self.logs)

    def term(self) -> Term:
        """The level of each row in each period. The pullback takes the derivatives by its logarithm."""

        def pullback(by_logs: FloatArray) -> FloatArray:
            if not self.size:
                return np.zeros(0)
            return np.asarray(
                (np.tensordot(self._by_cell(by_logs), self.features) + self.coefficients) @ self.whitening
            )

        levels = self.given * np.exp(self.logs)[:, self.rows.spans][self.rows.cells] if self.effects else self.given
        return Term(levels, float(self.coefficients @ self.coefficients) / 2, pullback)

    def learned(
        self, by_logs: FloatArray, shares: FloatArray, of_sizes: FloatArray, of_timing: FloatArray
    ) -> tuple[Levels, FloatArray]:
        """With the scales that have most evidence, under the Laplace approximation, and Newton's step under those.

        Each row has `shares` of its outcome in the periods, and so much information on its size and on its timing.
        The second result is what all levels of each span lost, as a logarithm, for today's to be 1.
        """
        n_cells, n_spans = self.offsets.shape
        shares = np.add.reduceat(shares, np.append(0, self.rows.checkpoints[:-1]), axis=1)
        hessian = np.zeros((n_cells, n_spans, n_spans))
        np.add.at(hessian, self.rows.cells, (of_sizes - of_timing)[:, None, None] * shares[:, None] * shares[..., None])
        hessian += np.eye(n_spans) * self._by_cell(of_timing[:, None] * shares, np.arange(n_spans))[:, None]
        blocks = [*(effect.features for effect in self.effects), np.eye(n_spans)[None]]
        x = np.concatenate([np.broadcast_to(b, (n_cells, n_spans, b.shape[2])) for b in blocks], axis=2)
        owner = np.repeat(np.arange(len(blocks)), [block.shape[2] for block in blocks])
        gram = np.tensordot(x, hessian @ x, ((0, 1), (0, 1)))
        pull = np.tensordot(np.einsum("cst,ct->cs", hessian, self.logs) - self._by_cell(by_logs), x)

        def posterior(scales: FloatArray) -> tuple[float, FloatArray, FloatArray, FloatArray]:
            kept = np.flatnonzero(own := np.append(scales, _FREE)[owner])
            factor = np.linalg.cholesky(gram[np.ix_(kept, kept)] * np.outer(own[kept], own[kept]) + np.eye(len(kept)))
            half = linalg.solve_triangular(factor, own[kept] * pull[kept], lower=True, check_finite=False)
            evidence = half @ half / 2 - np.log(np.diag(factor)).sum() - PRIORS.effect_evidence * (scales > 0).sum()
            return float(evidence), x[..., kept] * own[kept], factor, half

        scales = _best_scales(lambda scales: posterior(scales)[0], self.scales)
        _, features, factor, half = posterior(scales)
        inverse, size = np.linalg.inv(factor), features.shape[2] - n_spans
        weights = hessian.sum(axis=2)
        average = np.tensordot(weights / max(weights.sum(), 1e-300), features)[:size]
        passing = sum(
            s**2 * (e.features**2).sum(axis=2) for s, e in zip(scales, self.effects, strict=True) if e.passing
        )
        found = replace(
            self,
            scales=scales,
            features=features[..., :size],
            offsets=np.zeros_like(self.offsets) - passing / 2,
            coefficients=(half @ inverse)[:size],
            whitening=inverse[:size, :size].T.astype(np.float64),
            variance=float(np.square(inverse[:, :size] @ average).sum()),
        )
        return found, _FREE * (half @ inverse)[size:] + np.mean(passing) / 2

    def _by_cell(self, of_rows: FloatArray, spans: IndexArray | None = None) -> FloatArray:
        """Sums over each cell's rows and each span's periods."""
        cells = self.rows.cells[:, None] * self.offsets.shape[1] + (self.rows.spans if spans is None else spans)
        return sum_by(cells.ravel(), of_rows.ravel(), self.offsets.size).reshape(self.offsets.shape)


def _best_scales(evidence: Callable[[FloatArray], float], scales: FloatArray) -> FloatArray:
    """One at a time, twice over. The first effects get the first chance, so a lasting step is not taken for bursts."""
    options, evidence_of = (0.0, *PRIORS.effect_scales), cache(lambda *scales: evidence(np.array(scales)))
    for own in [*np.eye(len(scales), dtype=bool)] * 2:
        scales = max((np.where(own, option, scales) for option in options), key=lambda scales: evidence_of(*scales))
    return scales
