import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spicula.studies.icc import icc

# Shrout and Fleiss (1979): six targets, four judges.
RATINGS = np.array(
    [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]], float
)[..., None]


def test_shrout_and_fleiss_example():
    """They publish 0.29, and R's irr gives the interval 0.019 to 0.761."""
    found = icc(RATINGS)
    assert found.icc[0] == pytest.approx(0.29, abs=5e-3)
    assert (found.low[0], found.high[0]) == pytest.approx((0.019, 0.761), abs=5e-4)


@pytest.mark.parametrize(("subjects", "raters"), [(30, 2), (15, 5)])
def test_intervals_cover_the_true_share_of_variance(subjects, raters):
    rng, trials = np.random.default_rng(0), 4000
    values = (
        rng.normal(0, 2, (subjects, 1, trials))
        + rng.normal(0, 0.3, (1, raters, trials))
        + rng.normal(0, 1, (subjects, raters, trials))
    )
    truth, found = 4 / (4 + 0.09 + 1), icc(values)
    assert np.median(found.icc) == pytest.approx(truth, abs=0.02)
    assert np.mean((found.low <= truth) & (truth <= found.high)) == pytest.approx(0.95, abs=0.02)


def test_a_constant_offset_is_disagreement():
    first = np.arange(10.0)
    found = icc(np.stack([first, first + 3], axis=1)[..., None])
    assert found.icc[0] == pytest.approx(first.var(ddof=1) / (first.var(ddof=1) + 3**2 / 2))


def test_each_column_skips_its_own_gaps():
    values = np.concatenate([np.tile(RATINGS, 2), np.full((1, 4, 2), 50.0)])
    values[6, 2, 0] = np.nan
    found = icc(values)
    assert found.subjects.tolist() == [6, 7]
    assert found.icc[0] == pytest.approx(icc(RATINGS).icc[0])
    assert found.icc[1] > 0.9


@pytest.mark.filterwarnings("error")
def test_copies_agree_and_constant_or_empty_columns_have_no_icc():
    copies = RATINGS[:, :1].repeat(4, axis=1)
    two_subjects = np.where(np.arange(6)[:, None, None] < 2, RATINGS, np.nan)
    undefined = [0 * RATINGS, 0.3 + 1e-16 * RATINGS, np.nan * RATINGS, two_subjects]
    figures = np.array(icc(np.concatenate([copies, *undefined], axis=2))[:3])
    assert figures[:, 0] == pytest.approx(1)
    assert np.isnan(figures[:, 1:]).all()


@given(st.integers(0, 1000), st.integers(3, 12), st.integers(2, 5), st.integers(-200, 200))
def test_neither_unit_nor_order_matters(seed, subjects, raters, exponent):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(subjects, raters, 20)) + rng.normal(size=(subjects, 1, 20))
    found = icc(values)
    other = icc((5 - values[::-1, ::-1]) * 10.0**exponent)
    assert np.array(other) == pytest.approx(np.array(found), abs=1e-6)
    assert ((found.low <= found.icc) & (found.icc <= found.high) & (found.high <= 1)).all()
