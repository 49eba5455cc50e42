import numpy as np
import pytest

from reachcurve import Learner
from reachcurve.simulation.timelines import random_business

WEEKS = 156


@pytest.fixture(scope="session")
def business():
    return random_business(np.random.default_rng(0), n_channels=4, noise=0.015)


@pytest.fixture(scope="session")
def model(business):
    return Learner().fit(business.cascades(0, WEEKS))


@pytest.fixture(scope="session")
def chain():
    return random_business(np.random.default_rng(1), "additive", n_periods=78, n_channels=3, n_regions=4, noise=0.02)


@pytest.fixture(scope="session")
def regional(chain):
    return Learner().fit(chain.cascades(0, 70))
