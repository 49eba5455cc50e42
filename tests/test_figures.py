"""Numbers as the commands and messages write them."""

import numpy as np
import pytest

from reachcurve import figures


@pytest.mark.parametrize(
    ("written", "text"),
    [
        (figures.about(3341.2), "3,341"),
        (figures.about(999.96), "1,000"),
        (figures.about(0.000012), "0.000012"),
        (figures.about(-1e-12), "0"),
        (figures.amount(3341.2), "3,341"),
        (figures.number(25_000_000.4), "25,000,000"),
        (figures.exact(0.1 + 0.2), "0.3"),
        (figures.counted(379_005_696.6666666, "event"), "379,005,697 events"),
        (figures.counted(2.5, "event"), "2.5 events"),
        (figures.duration(1.00000001, "days"), "1 day"),
        (figures.guaranteed(0.99999), "99.9%"),
    ],
)
def test_a_number_has_no_exponent_and_no_digits_of_rounding(written, text):
    assert written == text


def test_rounded_parts_add_up_to_their_whole():
    assert figures.parts([1333.6, 1333.6, 1332.72, 0.08]) == ["1,334", "1,333", "1,333", "0"]
    assert figures.parts([0, 0]) == ["0", "0"]
    rng = np.random.default_rng(0)
    for total in (0.7, 12, 100, 4000, 2_500_000):
        values = total * rng.dirichlet(np.ones(9))
        shown = np.array([float(text.replace(",", "")) for text in figures.parts(values.tolist())])
        assert shown.sum() == pytest.approx(total, rel=1e-12)
        assert np.abs(shown - values).max() < total / 100
