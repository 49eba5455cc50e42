"""The likelihood straight from its formulas: one row for each event, one column for each feature, no grouping.

j(S, w) = min over s in S of tau[s, w]
a(S, u) = sum over w of weight[w] K(u, j(S, w))
loss    = sum over cascades of (integral of a up to the window) - sum over events of log(a + floor)
"""

import numpy as np
from scipy.special import ndtr

from reachcurve.learning.tcoverage.likelihood import INTENSITY_FLOOR

MIRRORS = 2.0 * np.arange(-3, 4)


class ExactKernel:
    """The Gaussian and its mirror images in 0 and 1, at the very positions of events and jumps."""

    def __init__(self, bandwidth):
        self.h = bandwidth

    def density(self, u, x):
        z = np.array([(np.subtract.outer(u, sign * x) - shift) / self.h for sign in (1, -1) for shift in MIRRORS])
        return np.exp(-z * z / 2).sum(axis=0) / (self.h * np.sqrt(2 * np.pi))

    def mass(self, u, x):
        centres = np.array([sign * x + shift for sign in (1, -1) for shift in MIRRORS])
        return (ndtr((u - centres) / self.h) - ndtr(-centres / self.h)).sum(axis=0)


class BinnedKernel:
    """The exact kernel, averaged over the jump's bin and the event's bin by quadrature."""

    def __init__(self, bandwidth, edges):
        nodes, weights = np.polynomial.legendre.leggauss(24)
        self.edges, self.widths = edges, np.diff(edges)
        points = edges[:-1, None] + self.widths[:, None] * (nodes + 1) / 2
        exact = ExactKernel(bandwidth)
        self.table = np.array([[weights @ exact.density(u, x) @ weights / 4 for x in points] for u in points])

    def bin(self, positions):
        return np.clip(np.searchsorted(self.edges, positions - 1e-12) - 1, 0, None)

    def density(self, u, x):
        return self.table[np.ix_(self.bin(u), self.bin(x))]

    def mass(self, u, x):
        return np.clip(u - self.edges[:-1], 0, self.widths) @ self.table[:, self.bin(x)]


class DenseLikelihood:
    def __init__(self, cascades, horizon, source_ids, axis, features, kernel):
        self.axis, self.kernel = axis, kernel
        self.tau = {source: np.full(features.count, np.inf) for source in source_ids}
        for source, start, end in zip(source_ids, features.starts, features.starts[1:], strict=False):
            self.tau[source][features.index[start:end]] = features.positions[start:end]

        events = [np.array([t for t in cascade.events if t <= horizon]) for cascade in cascades]
        self.matrix = np.empty((sum(map(len, events)), features.count))
        self.matrix[:] = 0  # untouched pages would all be one cached page, and far too quick to read
        self.cost = np.zeros(features.count)
        row = 0
        for cascade, times in zip(cascades, events, strict=True):
            reached, jumps = self.jumps(cascade.sources)
            self.matrix[row : row + len(times), reached] = kernel.density(axis.position(times), jumps)
            self.cost[reached] += kernel.mass(self.position(min(cascade.window or horizon, horizon)), jumps)
            row += len(times)

    def position(self, t):
        return self.axis.position(np.array([t], dtype=float))[0]

    def jumps(self, sources):
        earliest = np.min([self.tau[source] for source in sources], axis=0)
        reached = np.isfinite(earliest)
        return reached, earliest[reached]

    def value_and_gradient(self, weights):
        intensity = self.matrix @ weights + INTENSITY_FLOOR
        return self.cost @ weights - np.log(intensity).sum(), self.cost - (1 / intensity) @ self.matrix

    def influence(self, weights, sources, t):
        reached, jumps = self.jumps(sources)
        return weights[reached] @ self.kernel.mass(self.position(t), jumps)
