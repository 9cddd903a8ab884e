import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier

from spicula.features.settings import Settings
from spicula.models.file import Model
from spicula.studies.classifiers import KINDS, Neighbours
from spicula.studies.columns import input_columns, input_matrix
from spicula.studies.feature_learner import FeatureLearner
from spicula.studies.recipe import Recipe
from spicula.studies.saving import to_model
from spicula.studies.tuning import tune

CARD = {"name": "", "feature_version": 1, "score_meaning": "", "positive_class": "", "settings": {}}
STEPS = {
    "all": {},
    "selected": {"select": {"method": "mrmr", "count": [2, 4]}, "covariates": ["age", "sex"]},
    "components": {"select": {"method": "pca", "count": 3}, "covariates": "age", "combat": "site"},
}


def awkward(table, seed):
    """With ties, a huge offset, a tiny scale, gaps and a site."""
    rng = np.random.default_rng(seed)
    table["shape.f0"] = table["shape.f0"].round()
    table["shape.f1"] = 1e7 + table["shape.f1"].round(1)
    table["shape.f2"] *= 1e-9
    table["vessels.tortuosity_mean"] = np.where(
        rng.random(len(table)) < 0.4, np.nan, table["shape.f3"]
    )
    table["age"] = rng.integers(40, 80, len(table))
    table["sex"], table["site"] = (
        rng.choice(["F", "M"], len(table)),
        rng.choice([*"ABC"], len(table)),
    )
    return table


def fitted(table, **recipe):
    recipe = Recipe.model_validate({"name": "", **recipe})
    columns = input_columns(recipe, table, Settings())
    inputs, y = input_matrix(table, columns.names), (table["label"] == "malignant").to_numpy()
    fit = tune(FeatureLearner(recipe, columns), inputs, y, np.arange(len(y)), 2, 0)[0]
    return fit, columns, to_model(fit, inputs, **CARD)


def quick(classifier):
    return {classifier: {"trees": 15, "depth": 4} if "trees" in KINDS[classifier].grid else {}}


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("classifier", KINDS)
def test_the_saved_model_scores_new_rows_as_the_fitted_one(simulated, tmp_path, classifier, steps):
    fit, columns, model = fitted(
        awkward(simulated(), 0), classifiers=quick(classifier), **STEPS[steps]
    )
    model.save(tmp_path / "model.spicula")
    model, new = Model.load(tmp_path / "model.spicula"), awkward(simulated(300, seed=1), 1)
    new.loc[:9, "site"], new.loc[5:15, "age"], new.loc[20, "shape.f0"] = "unseen", np.nan, 1e30
    onnx.checker.check_model(model.graph, full_check=True)
    card = model.card
    inputs = {
        "features": input_matrix(new, card.features),
        "covariates": input_matrix(new, card.covariates),
    }
    expected = fit.scores(input_matrix(new, columns.names))
    assert model.run(inputs)["score"] == pytest.approx(expected, abs=1e-5)
    assert np.ptp(expected) > 0.05


def test_the_card_lists_only_what_the_graph_reads(simulated):
    table = awkward(simulated(effect=2), 0)
    *_, model = fitted(
        table, select={"method": "t_test", "count": 3}, covariates="sex", combat="site"
    )
    assert sorted(model.card.features) == ["shape.f0", "shape.f1", "shape.f2"]
    assert model.card.covariates == ["sex=f", "sex=m", "site=a", "site=b", "site=c"]


@pytest.mark.parametrize("classifier", KINDS)
@settings(max_examples=6)
@given(st.lists(st.integers(0, 1), min_size=12, max_size=12))
def test_a_column_of_zeros_and_ones_breaks_no_classifier(simulated, classifier, cells):
    table = simulated(24, columns=1).assign(**{"shape.f0": [*cells, *[0, 0, 1, 1] * 3]})
    *_, model = fitted(table, classifiers=quick(classifier))
    scores = model.run({"features": np.array([[0.0], [1.0]])})["score"]
    assert ((scores >= 0) & (scores <= 1)).all()


def test_neighbours_without_ties_are_scikit_learns():
    rng = np.random.default_rng(0)
    rows, y, new = rng.normal(size=(50, 4)), rng.random(50) < 0.5, rng.normal(size=(30, 4))
    expected = KNeighborsClassifier(5).fit(rows, y).predict_proba(new)
    assert Neighbours(5).fit(rows, y).predict_proba(new) == pytest.approx(expected)
