"""The normal posterior of common parameters and each region's own, in time that is linear in the regions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from reachcurve.arrays import FloatArray


@dataclass(frozen=True)
class Posterior:
    """Arrays of parameters have a row for each region, and their common columns are the same in all rows."""

    common: FloatArray  # the covariance of the common parameters
    own: list[FloatArray]  # that of each region's, given the common ones
    pulled: list[FloatArray]  # how far each region's own ones fall as the common ones rise

    @classmethod
    def of(cls, jacobians: list[FloatArray], variances: FloatArray, n_common: int) -> Posterior:
        """Each region's Jacobian is over its rows' standard errors, and `variances` are the priors'."""
        precision, own, pulled = np.diag(1 / variances[0, :n_common]), [], []
        for jacobian, prior in zip(jacobians, variances, strict=True):
            gram = jacobian.T @ jacobian
            own.append(_inverse(gram[n_common:, n_common:] + np.diag(1 / prior[n_common:])))
            pulled.append(own[-1] @ gram[n_common:, :n_common])
            precision += gram[:n_common, :n_common] - gram[:n_common, n_common:] @ pulled[-1]
        return cls(_inverse(precision), own, pulled)

    def solve(self, of_common: FloatArray, of_regions: FloatArray) -> FloatArray:
        """The covariance times a gradient."""
        common = self.common @ (of_common - sum(own @ each for own, each in zip(of_regions, self.pulled, strict=True)))
        parts = zip(self.own, of_regions, self.pulled, strict=True)
        return np.array([np.append(common, own @ gradient - pulled @ common) for own, gradient, pulled in parts])

    def variances(self) -> FloatArray:
        rows = zip(self.own, self.pulled, strict=True)
        return np.array(
            [np.append(np.diag(self.common), np.diag(own) + _squares(each, self.common)) for own, each in rows]
        )

    def common_variances(self, rows: FloatArray) -> FloatArray:
        """Of linear functions of the common parameters."""
        return _squares(rows, self.common)

    def variances_of(self, region: int, jacobian: FloatArray) -> FloatArray:
        """Of linear functions of that region's parameters."""
        common, own = jacobian[:, : len(self.common)], jacobian[:, len(self.common) :]
        return _squares(common - own @ self.pulled[region], self.common) + _squares(own, self.own[region])

    def variances_of_sums(self, rows: FloatArray, shares: FloatArray) -> FloatArray:
        """Of linear functions of a region's parameters, summed over the regions with `shares` (n_regions, n_rows)."""
        common, own = rows[:, : len(self.common)], rows[:, len(self.common) :]
        moved = sum(share[:, None] * (common - own @ each) for share, each in zip(shares, self.pulled, strict=True))
        apart = sum(share**2 * _squares(own, each) for share, each in zip(shares, self.own, strict=True))
        return _squares(np.asarray(moved), self.common) + apart


def _squares(rows: FloatArray, covariance: FloatArray) -> FloatArray:
    return np.asarray(np.einsum("ij,ij->i", rows @ covariance, rows))


def _inverse(precision: FloatArray) -> FloatArray:
    if not precision.size:
        return precision
    scales = np.maximum(np.diag(precision), 1e-300) ** -0.5
    balanced = precision * scales * scales[:, None] + 1e-10 * np.eye(len(scales))
    lower = np.tril(linalg.lapack.dpotri(np.linalg.cholesky(balanced), lower=True)[0])
    return np.asarray((lower + np.tril(lower, -1).T) * scales * scales[:, None])
