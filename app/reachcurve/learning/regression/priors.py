"""Every prior of the regression. Numbers are standard deviations of normal laws, unless they say otherwise."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Priors:
    # Timing: random walks in its logarithm, from one end of the axis to the other. A source's scale is then learned.
    common_timing: float = 6.0
    timing: float = 1.5
    free_fading: float = 0.9  # a steady fading is penalised this much less, or quick sources would take the baseline

    # The return on an amount: logit(exponent) and log(saturation).
    dose_shape: tuple[float, float] = (0.8, -2.0)  # the means
    common_dose: float = 2.5
    dose: float = 0.7

    baseline: float = 2.0  # of its logarithm

    # The crowd. Its density is flat from that of the largest audience to that of the smallest.
    most_unevenness: float = 4.0  # the relative variance of people's readiness
    unevenness: tuple[float, float] = (-1.1, 1.0)  # the mean and deviation of the logit of its share of that most
    assumed_audience: float = 10.0  # times all sources' summed reach: all of them together then lose 5% to overlap

    # A source's reach around its prior mean.
    imagined_sources: int = 2  # with a relative variance of 1; they keep a few sources from seeming all alike

    # The level: the scales that an effect may have, and the nats of evidence that it takes to have any.
    effect_scales: tuple[float, ...] = (0.03, 0.06, 0.12, 0.25, 0.5, 1.0, 2.0)
    effect_evidence: float = 2.0

    # The segments of `combinations`: a chance p has the prior (p + rare)^-sparsity * (1 - p)^not_sure.
    segment_size: float = 1.0  # of its logarithm
    sparsity: float = 0.3
    rare: float = 0.02
    not_sure: float = 0.1


PRIORS = Priors()
