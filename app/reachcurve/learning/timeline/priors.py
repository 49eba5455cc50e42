"""Every prior of a timeline's fit. A pair is the mean and the standard deviation of a normal law."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Priors:
    # Returns. All sources together bring a share of the outcome, and each a part of that in proportion to its spend.
    share: float = 0.3
    common_return: float = 0.7  # of the share's logarithm
    own_return: float = 0.7  # learned, like the next two
    region_return: float = 0.2
    region_own_return: float = 0.2

    baseline: float = 2.0  # of its logarithm, like the next
    region_baseline: float = 0.5

    # The return on an amount: logit(exponent) and log(saturation).
    dose_shape: tuple[float, float] = (1.2, -1.0)
    common_dose: float = 1.2
    dose: float = 0.7

    # Carry-over: a Weibull wait, by the logarithms of its scale and its shape. In weeks, 30% is left for later ones.
    wait_days: float = 5.0
    wait_power: float = 0.55  # the scale in steps is (wait_days / a step) to this power: long periods hold their own
    common_wait: tuple[float, float] = (0.6, 0.3)
    wait: tuple[float, float] = (0.6, 0.25)
    coarse_shape: float = 0.4  # of the shape's deviations is left where counts are of weeks, which hardly show it

    # The hazard of the usual mix, as a share of the most that it may be, by its logit.
    most_fullness: float = 3.0
    fullness: tuple[float, float] = (-2.0, 1.5)

    # How far the sources' responses move with the baseline: 1 if the level multiplies them, and 0 if they add to it.
    follows: tuple[float, float] = (1.5, 2.0)  # by its logit

    demand: float = (
        0.8  # the elasticity of unseen demand in a source's spend, where that surely follows it or is tested
    )

    noise: float = 0.1  # the coefficient of variation of one imagined cell
    noise_power: tuple[float, float] = (1.6, 0.3)  # of the mean, in the variance
    noise_freedom: float = 6.0  # Student's degrees of freedom
    least_scale: float = 0.01  # an effect of the level keeps this much, so that it can come back


PRIORS = Priors()
