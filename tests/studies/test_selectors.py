import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression, lasso_path
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

from spicula.studies.combat import combat
from spicula.studies.selectors import (
    RANKERS,
    CorrelationFilter,
    Lasso,
    Mrmr,
    PcaVip,
    TTest,
    Wilcoxon,
)

rng = np.random.default_rng(1)
Y = np.arange(120) % 2 == 1
X = (rng.normal(size=(120, 8)) + 0.3 * Y[:, None]) @ rng.normal(size=(8, 40))
X += rng.normal(size=X.shape)


def test_t_test_is_scipys():
    assert TTest().fit(X, Y).scores_ == pytest.approx(abs(stats.ttest_ind(X[Y], X[~Y]).statistic))


def test_wilcoxon_is_scipys_with_ties():
    tied = (X / 3).round()
    expected = stats.mannwhitneyu(tied[Y], tied[~Y], use_continuity=False).pvalue
    assert 2 * stats.norm.sf(Wilcoxon().fit(tied, Y).scores_) == pytest.approx(expected)


def test_mrmr_chooses_as_the_mrmr_selection_package():
    # What mrmr_classif of mrmr-selection 0.2.8 returned for this matrix.
    assert Mrmr(10).fit(X, Y).ranking_.tolist() == [10, 19, 24, 34, 37, 12, 0, 26, 30, 29]


def test_pca_vip_is_the_papers_equation():
    pca = PCA(0.95).fit(scale(X))
    components = pca.transform(scale(X))
    weights = LinearRegression().fit(components, Y).coef_ ** 2 * (components**2).sum(axis=0)
    expected = np.sqrt(40 * weights @ pca.components_**2 / weights.sum())
    scores = PcaVip().fit(X, Y).scores_
    assert scores == pytest.approx(expected)
    assert (scores**2).sum() == pytest.approx(40)


def test_lasso_enters_in_the_order_of_coordinate_descent():
    penalties = np.geomspace(0.3, 0.01, 600)
    path = lasso_path(scale(X), Y - 0.5, alphas=penalties, tol=1e-8)[1] != 0
    entry = np.where(path.any(axis=1), path.argmax(axis=1), len(penalties))
    assert Lasso(5).fit(X, Y).ranking_.tolist() == np.argsort(entry)[:5].tolist()


def test_correlation_filter_keeps_the_better_of_two_alike():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=120) + Y
    columns = np.column_stack([0.3 * Y - signal, rng.normal(size=120), signal])
    assert CorrelationFilter(0.9).fit(columns, Y).get_support().tolist() == [False, True, True]


@pytest.mark.parametrize("selector", RANKERS.values())
def test_selectors_work_in_a_pipeline_and_pass_over_a_constant(selector):
    padded = np.column_stack([np.full(120, 0.1), X])
    pipeline = make_pipeline(clone(selector()), LogisticRegression())
    grid = {f"{selector.__name__.lower()}__count": [2, 5]}
    best = GridSearchCV(pipeline, grid, cv=2).fit(padded, np.where(Y, "b", "a")).best_estimator_[0]
    assert best.transform(padded).shape == (120, best.count)
    assert 0 not in best.ranking_


def test_combat_estimates_are_neurocombats():
    rng = np.random.default_rng(0)
    site = np.arange(40) % 2
    y = rng.random(40) < 0.3 + 0.4 * site
    values = (rng.normal(size=(40, 5)) + y[:, None]) * (1 + site[:, None] * rng.random(5))
    values += site[:, None] * rng.normal(size=5)
    gain, shift = combat(values, y, np.eye(2)[site])
    # delta.star, and gamma.star in the features' units, of neuroCombat 0.2.12 with y as covariate.
    variances = [
        [0.40604, 0.49215, 0.38822, 0.45014, 0.30381],
        [1.68122, 1.66991, 1.6857, 1.6763, 1.69485],
    ]
    offsets = [
        [-0.27972, -0.05108, -1.73385, 0.53604, 0.23824],
        [0.27086, 0.07453, 1.55557, -0.45313, -0.1627],
    ]
    assert gain**-2 == pytest.approx(np.array(variances), abs=2e-4)
    mean = values.mean(axis=0)
    assert (mean + offsets) * gain + shift == pytest.approx(np.tile(mean, (2, 1)), abs=2e-4)


def test_combat_removes_the_site_and_keeps_a_class_that_goes_with_it():
    rng = np.random.default_rng(0)
    site = np.arange(4000) % 2
    y = rng.random(4000) < 0.2 + 0.6 * site
    values = (rng.normal(size=(4000, 8)) + y[:, None]) * (1 + site[:, None]) - 3 * site[:, None]
    gain, shift = combat(values, y, np.eye(2)[site])
    after = values * gain[site] + shift[site]
    after /= after[~y].std()
    means = np.array([[after[(site == s) & (y == c)].mean() for c in (0, 1)] for s in (0, 1)])
    assert means[1] - means[0] == pytest.approx([0, 0], abs=0.08)
    assert means[:, 1] - means[:, 0] == pytest.approx([1, 1], abs=0.08)
