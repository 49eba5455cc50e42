"""Fewer fans that give the same curves: people who are alike merge, and a calibrated sample stands for the rest."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from reachcurve.arrays import FloatArray, IndexArray

_FANS_OF_A_SOURCE, _MOST_ENTRIES = 600, 2_000_000
_PAIRED_SOURCES, _PAIRS = 200, 600  # the largest overlaps among the sources with most fans are kept exact
_UNIONS = 16  # random sets, whose reach is kept exact too
_DAMPING = 0.1  # of the least squares, as a total that few sampled fans carry cannot be met


def grouped(
    own: sparse.csr_array, sizes: FloatArray, segment_of: IndexArray, rng: np.random.Generator
) -> tuple[IndexArray, FloatArray]:
    """The people who stand for all, and their sizes. `own` holds the chances, with shape (n_people, n_rows)."""
    people = np.flatnonzero(np.diff(own.indptr))
    marks = np.round(own @ rng.random(own.shape[1]), 12)[people]  # equal for equal chances
    _, first, group = np.unique(np.column_stack([segment_of[people], marks]), True, True, axis=0)
    people, sizes = people[first], np.bincount(group, sizes[people]).astype(np.float64)
    own = own[people]
    if own.nnz <= (most := min(_FANS_OF_A_SOURCE * len(np.unique(own.indices)), _MOST_ENTRIES)):
        return people, sizes
    # Inclusion odds in proportion to a fan's shares of its sources' reach, over the root of its cost (Neyman).
    lengths = np.diff(own.indptr)
    odds = sizes * np.sqrt(own.power(2) @ (sizes @ own + 1e-9) ** -2 / lengths)
    for _ in range(30):
        odds = np.minimum(odds * most / (odds @ lengths), 1)
    kept = np.flatnonzero(np.diff(np.floor(np.cumsum(odds) + 0.5), prepend=0))

    # Raking: the sample keeps the size of each segment, the reach of each source, and the overlap of pairs.
    paired = own[:, np.argsort(-np.bincount(own.indices), kind="stable")[:_PAIRED_SOURCES]]
    overlaps = np.triu((paired.T @ paired.multiply(sizes[:, None])).toarray(), 1)
    pairs = np.unravel_index(
        np.argsort(-overlaps, axis=None, kind="stable")[: min(_PAIRS, (overlaps > 0).sum())], overlaps.shape
    )
    probes = rng.random((own.shape[1], _UNIONS)) < np.linspace(0.1, 1, _UNIONS)
    unions = sparse.csr_array(-np.expm1((-own).log1p() @ probes))
    margins = sparse.hstack([own, unions, sparse.eye_array(segment_of.max() + 1).tocsr()[segment_of[people]]], "csr")
    x = sparse.hstack([margins[kept], paired[kept][:, pairs[0]] * paired[kept][:, pairs[1]]], "csr")
    totals, sizes = np.append(sizes @ margins, overlaps[pairs]), (sizes / odds)[kept]
    for _ in range(4):  # Newton's steps; a fan who was sure to be kept stays as it is
        spread = np.sqrt(sizes * (1 - odds[kept]))
        scale = (spread**2 @ x.power(2) + 1e-9) ** -0.5
        step = lsqr(x.multiply(spread[:, None]).multiply(scale).T.tocsr(), (totals - sizes @ x) * scale, _DAMPING)[0]
        sizes = sizes * np.exp(np.clip(spread * step / sizes, -1, 1))
    return people[kept], sizes
