"""The Gaussian kernel on the warped axis, folded at 0 and at 1 so that no mass leaves it."""

import math

import numpy as np
from scipy.special import ndtr

from reachcurve.arrays import FloatArray


def arrival_shares(edges: FloatArray, bandwidth: float) -> FloatArray:
    """F[j, e]: the share of a feature that has arrived by edge e, if it jumps in bin j. Shape (n_bins, n_bins + 1).

    F(u, x) = sum over whole m of Phi((u - x - 2m) / h) - Phi((-u - x - 2m) / h), averaged over x in the bin.
    It rises with u from 0 to 1 and falls with x, which is what makes the model a coverage function.
    """
    reflections = math.ceil(4 * bandwidth) + 1
    u, x = edges[None, :], edges[:, None]
    integral = np.zeros((len(edges), len(edges)))
    for m in range(-reflections, reflections + 1):
        integral += _integral_of_cdf((-u - x - 2 * m) / bandwidth) - _integral_of_cdf((u - x - 2 * m) / bandwidth)
    shares = np.clip(bandwidth * np.diff(integral, axis=0) / np.diff(edges)[:, None], 0, 1)
    shares[:, 0], shares[:, -1] = 0, 1
    # Rounding must not break either order.
    return np.minimum.accumulate(np.maximum.accumulate(shares, axis=1), axis=0)


def _integral_of_cdf(z: FloatArray) -> FloatArray:
    return np.asarray(z * ndtr(z) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi))
