import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit, ndtr
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score, roc_curve

from spicula.studies.auc import auc, auc_difference, auc_interval, size_matched_auc
from spicula.studies.calibration import Platt, brier, calibration_slope
from spicula.studies.decisions import net_benefit, operating_point, youden_threshold


def sample(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 3 == 0
    first = rng.normal(size=rows) + y
    return y, first.round(1), (first + rng.normal(size=rows)).round(1)


def test_delong_on_hanley_and_mcneils_ratings():
    # Radiology 1982, table 1. DeLong's standard error of these ratings is 0.0307.
    normal, abnormal = [33, 6, 6, 11, 2], [3, 2, 2, 11, 33]
    scores = np.repeat([1, 2, 3, 4, 5] * 2, normal + abnormal)
    found = auc_interval(np.repeat([0, 1], [58, 51]), scores)
    assert (found.value, found.error) == pytest.approx((0.8932, 0.0307), abs=5e-5)


def test_paired_delong_is_the_jackknife_of_scikit_learns_auc():
    y, first, second = sample()

    def difference(rows):
        return roc_auc_score(y[rows], first[rows]) - roc_auc_score(y[rows], second[rows])

    without = np.array([difference(np.arange(len(y)) != row) for row in range(len(y))])
    variance = sum(without[side].var() * (side.sum() - 1) for side in (y, ~y))
    found = auc_difference(y, first, second)
    assert found.value == pytest.approx(difference(slice(None)))
    assert found.error == pytest.approx(np.sqrt(variance))
    assert found.p == pytest.approx(2 * ndtr(-abs(found.value) / np.sqrt(variance)))


def test_copies_of_a_patients_nodule_add_no_certainty():
    y, first, second = sample()
    patients = np.tile(np.arange(len(y)), 3)
    copies = [np.tile(values, 3) for values in (y, first, second)]
    assert auc_interval(*copies[:2], patients).low == pytest.approx(auc_interval(y, first).low)
    assert auc_difference(*copies, patients).p == pytest.approx(auc_difference(y, first, second).p)
    assert operating_point(copies[0], copies[1] > 0.5, patients)["accuracy_low"] == pytest.approx(
        operating_point(y, first > 0.5)["accuracy_low"], abs=0.002
    )


def test_clustered_error_agrees_with_a_bootstrap_of_patients_who_have_both_classes():
    rng = np.random.default_rng(0)
    y = rng.random((80, 4)) < 0.5
    scores = 2 * rng.normal(size=(80, 1)) * np.where(y, 1, -1) + rng.normal(size=y.shape) + y
    draws = rng.integers(80, size=(1500, 80))
    bootstrap = np.std([auc(y[d].ravel(), scores[d].ravel()) for d in draws])
    found = auc_interval(y.ravel(), scores.ravel(), np.repeat(np.arange(80), 4))
    assert found.error == pytest.approx(bootstrap, rel=0.06)
    assert auc_interval(y.ravel(), scores.ravel()).error < 0.7 * bootstrap


def test_intervals_cover_the_true_auc():
    rng = np.random.default_rng(0)
    patients, held = np.repeat(np.arange(60), 3), []
    for _ in range(1500):
        y = (rng.random(60) < 0.5)[patients]
        noise = (rng.normal(size=60)[patients] + rng.normal(size=180)) / np.sqrt(2)
        found = auc_interval(y, noise + y, patients)
        held.append(found.low <= ndtr(1 / np.sqrt(2)) <= found.high)
    assert 0.93 <= np.mean(held) <= 0.97


def test_perfect_separation_of_few_patients_is_not_certain():
    few, many = (auc_interval(np.arange(n) >= n / 2, np.arange(n)) for n in (10, 200))
    assert few.value == few.high == 1
    assert 0.5 < few.low < 0.8 and 0.95 < many.low < 1


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 3), st.integers(0, 4)), max_size=25))
def test_any_auc_is_scikit_learns_and_lies_in_its_interval(rows):
    y, scores, patients = np.array([(True, 1, 0), (False, 2, 1), *rows]).T
    found = auc_interval(y, scores, patients)
    assert found.value == pytest.approx(roc_auc_score(y, scores))
    assert 0 <= found.low <= found.value <= found.high <= 1


def test_repeats_give_the_mean_auc_not_that_of_the_mean_score():
    y, first, second = sample()
    expected = (roc_auc_score(y, first) + roc_auc_score(y, second)) / 2
    assert auc_interval(y, [first, second]).value == pytest.approx(expected)


def test_size_matching_by_hand():
    y, diameter_mm = [1, 1, 0, 0, 0], [10, 20, 11.4, 8.6, 21]
    # 10 pairs with 11.4, but not with 8.6; 20 pairs with 21. The first is won, the second tied.
    found, pairs = size_matched_auc(y, [0.9, 0.5, 0.1, 1.0, 0.5], diameter_mm)
    assert (found.value, pairs) == (0.75, 2)
    assert size_matched_auc([1, 0], [1, 0], [20, 5])[1] == 0


def test_calibration_slope_and_brier_score():
    rng = np.random.default_rng(0)
    odds = 2 * rng.normal(size=3000)
    y, overconfident = rng.random(3000) < expit(odds), expit(2 * odds)
    slope = calibration_slope(y, overconfident)
    fitted = LogisticRegression(C=1e9, tol=1e-8).fit(logit(overconfident)[:, None], y)
    assert slope.value == pytest.approx(fitted.coef_.item(), rel=1e-4)
    assert slope.low < 0.5 < slope.high
    assert brier(y, overconfident).value == pytest.approx(brier_score_loss(y, overconfident))
    assert Platt.fit(y, 7 * odds + 3)(7 * odds + 3) == pytest.approx(expit(odds), abs=0.04)


def test_calibration_never_turns_a_classifier_upside_down():
    y, first, _ = sample()
    assert Platt.fit(y, -first).slope > 0


def test_decisions_by_hand():
    y, called = [1] * 10 + [0] * 10, [1] * 8 + [0] * 2 + [1] * 4 + [0] * 6
    found = operating_point(y, called)
    assert [found[k] for k in ("sensitivity", "specificity", "accuracy")] == [0.8, 0.6, 0.7]
    assert found["f_measure"] == pytest.approx(2 * 0.8 * 0.6 / 1.4)
    wilson = binomtest(8, 10).proportion_ci(method="wilson")
    assert found["sensitivity_low"] == pytest.approx(wilson.low, abs=0.02)
    assert net_benefit(y, called, np.array([0.2])) == pytest.approx([8 / 20 - 4 / 20 * 0.25])


def test_youden_threshold_is_the_roc_curves_highest_point():
    y, scores, _ = sample()
    called = scores >= youden_threshold(y, scores)
    false, true, _ = roc_curve(y, scores)
    assert called[y].mean() - called[~y].mean() == pytest.approx((true - false).max())


def test_intervals_within_sites_cover_whatever_the_sites_offsets():
    rng = np.random.default_rng(0)
    sites = np.repeat([0, 1, 2], [100, 60, 20])
    y = np.r_[np.arange(100) < 80, np.arange(60) < 15, np.arange(20) < 1]
    found = [auc_interval(y, rng.normal(y + 3 * sites), sites=sites) for _ in range(600)]
    truth = ndtr(0.5**0.5)
    assert 0.93 <= np.mean([each.low < truth < each.high for each in found]) <= 0.975


def test_perfect_separation_has_an_interval_where_a_site_has_one_positive():
    y = np.array([0, 0, 1, 1, 0, 0, 1], bool)
    found = auc_interval(y, y, sites=np.repeat([0, 1], [4, 3]))
    assert 0 < found.low < found.value == found.high == 1
