import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from spicula.models.risk import Facts, risks
from spicula.reports.study.methods import methods
from spicula.workflows.study import study


def positives(table):
    return (table["label"] == "malignant").to_numpy()


def test_the_headline_follows_from_the_predictions(simulated, recipe):
    table = simulated(40, each=2)
    table.loc[:3, "label"] = None
    two = recipe("[classifiers]\nlda = {}\nknn = {}\n[validation]\nrepeats = 2")
    result = study(table, recipe=[two, recipe("columns = 'shape.f9'", name="noise")])
    rows, models = result.predictions, result.models.set_index("name")
    assert (result.data.unlabelled, list(rows["id"])) == (4, list(table["id"][4:]))
    aucs = [roc_auc_score(rows["positive"], rows[f"score_{n}"]) for n in (1, 2)]
    assert result.auc == pytest.approx(np.mean(aucs))
    assert (rows.groupby("patient")["fold_1"].nunique() == 1).all()
    assert list(models.index) == ["quick", "noise", "size", "quick: lda", "quick: knn"]
    size = roc_auc_score(rows["positive"], table["volume_mm3"][4:])
    assert models.loc["size", "auc"] == pytest.approx(size)
    assert models.loc["quick", "less_size"] == pytest.approx(result.auc - size)
    assert models.loc["noise", "less_first_high"] < 0


def test_size_comes_from_shape_or_is_said_to_be_unknown(simulated, recipe):
    table = simulated().drop(columns="volume_mm3")
    assert "Size is unknown" in study(table, recipe=recipe()).notices[0]
    # A ball of 12 mm has a mean section of two thirds of its greatest.
    table = table.assign(**{"shape.depth": 12.0, "shape.area_mean": 2 / 3 * np.pi * 36})
    assert study(table, recipe=recipe()).data.diameter_mm == pytest.approx(12)


def test_the_telling_features_are_selected_and_their_count_found(simulated, recipe):
    result = study(
        simulated(200, effect=1.2), recipe=recipe("[select]\nmethod = 'mrmr'\ncount = 4")
    )
    features, counts = (result.recipes[0].tables[name] for name in ("features", "counts"))
    telling = features.set_index("feature").loc[["shape.f0", "shape.f1", "shape.f2"]]
    assert (telling["selected"] == 1).all() and (telling["higher_in"] == "malignant").all()
    assert features["selected"].sum() == pytest.approx(4)
    curve = counts.set_index("features")["auc"]
    assert curve[1] < curve[2] < curve[3] == pytest.approx(stats.norm.cdf(1.2 * 1.5**0.5), abs=0.04)


def test_readers_and_formulas_stand_beside_the_model_on_their_own_rows(simulated, recipe, tmp_path):
    facts = {"Age": np.arange(30, 90), "Smoked": "yes", "lobe": "upper", "spiculation": "no"}
    table = simulated().assign(
        **facts, extrathoracic_cancer=0, long_axis_mm=10.0, nodule_type="solid"
    )
    table.loc[0, "lobe"] = "leftish"
    table.to_csv(tmp_path / "cohort.csv", index=False)
    y, scores = positives(table), np.random.default_rng(0).integers(1, 6, 20)
    read = pd.DataFrame({"id": table["id"][:20], "reader": "A", "score": scores})
    read[::-1].to_csv(tmp_path / "cohort.reader-A.csv", index=False)
    result = study(tmp_path / "cohort.csv", recipe=recipe())
    found = result.tables["comparators"].set_index("name")
    assert found["nodules"].to_dict() == {"Mayo": 59, "reader A": 20}
    model = roc_auc_score(y[:20], result.predictions["score"][:20])
    expected = [roc_auc_score(y[:20], scores), model, (scores[y[:20]] > 3).mean()]
    assert found.loc["reader A", ["auc", "model_auc", "sensitivity"]].tolist() == pytest.approx(
        expected
    )
    known = Facts(age=89, smoked=True, lobe="upper", spiculation=False, extrathoracic_cancer=False)
    assert result.comparators["Mayo"][-1] == risks(known, 10, "solid")[1].probability
    assert any("Row n0: lobe is 'leftish'" in notice for notice in result.notices)
    turned = study(tmp_path / "cohort.csv", recipe=recipe(), positive="benign")
    assert turned.tables["comparators"]["auc"].tolist() == pytest.approx(found["auc"].tolist())


def test_cohort_table_subgroups_and_the_acquisition_notice(simulated, recipe):
    table, rng = simulated(120), np.random.default_rng(5)
    y = positives(table)
    table = table.assign(
        age=rng.normal(60 + 3 * y, 8),
        sex=rng.choice(["F", "M"], 120),
        vendor=np.where(rng.random(120) < 0.15 + 0.7 * y, "GE", "Siemens"),
        kernel=rng.choice([f"B{n}" for n in range(20)], 120),
        slice_thickness=rng.choice([1, 2.5], 120),
    )
    result = study(table, recipe=recipe())
    p = result.tables["cohort"].groupby("variable")["p"].first()
    assert p["age"] == pytest.approx(stats.ttest_ind(table["age"][y], table["age"][~y]).pvalue)
    assert p["sex"] == pytest.approx(stats.fisher_exact(pd.crosstab(table["sex"], y)).pvalue)
    ge = (table["vendor"] == "GE").to_numpy()
    within = result.tables["subgroups"].set_index("level").loc["GE", "auc"]
    assert within == pytest.approx(roc_auc_score(y[ge], result.predictions["score"][ge]))
    assert [n.split()[0] for n in result.notices if "alone predicts" in n] == ["vendor"]


def test_each_site_is_left_out_in_turn(simulated, recipe):
    table = simulated(90).assign(Centre=np.repeat([*"ABC"], 30))
    result = study(table, recipe=recipe("[validation]\nleave_out = 'centre'"))
    assert result.predictions["fold_1"].tolist() == [1] * 30 + [2] * 30 + [3] * 30
    assert result.tables["subgroups"].query("variable == 'Centre'")["auc"].min() > 0.7


def test_sites_of_unlike_prevalence_do_not_turn_the_auc(simulated, recipe):
    table = simulated(200)
    y = positives(table)
    first = np.where(y, np.arange(200) < 170, np.arange(200) < 20)
    result = study(table.assign(site=first), recipe=recipe("[validation]\nleave_out = 'site'"))
    scores = result.predictions["score"]
    own = [roc_auc_score(y[rows], scores[rows]) for rows in (first, ~first)]
    assert roc_auc_score(y, scores) < min(own) - 0.2
    assert result.auc == pytest.approx(np.average(own, weights=[85 * 10, 15 * 90]))


def test_a_covariate_with_gaps_stays_in_the_model(simulated, recipe):
    table = simulated().assign(age=[np.nan] * 4 + list(range(56)))
    result = study(table, recipe=recipe("covariates = 'age'"))
    assert result.model.card.covariates == ["age"]
    assert any(notice.startswith("age is empty in 4 rows") for notice in result.notices)
    ages = result.tables["cohort"].query("variable == 'age'").set_index("level")
    assert ages.loc["unknown", "positive"] == "2 (7%)"


def test_what_the_test_set_spells_differently_or_the_formulas_lack_is_told(simulated, recipe):
    table = simulated().assign(split=["train"] * 40 + ["test"] * 20, lobe="upper")
    table = table.assign(sex=[*"FFMM"] * 10 + ["female"] * 20, long_axis_mm=9, nodule_type="solid")
    told = " ".join(study(table, recipe=recipe("covariates = 'sex'")).notices)
    assert "sex is 'female' in 20 test rows and no training row" in told
    assert "no Mayo for 20 of the 20 tested rows. Row n40: needs age" in told


def test_a_model_is_described_by_the_features_that_it_has(simulated, recipe):
    result = study(simulated(), recipe=recipe("[select]\nmethod = 'mrmr'\ncount = 50"))
    assert result.model.card.training["classifier"].endswith("10 features)")


def test_a_feature_that_is_size_is_shown_to_be(simulated, recipe):
    table = simulated()
    table["shape.f0"] = 1 / table["volume_mm3"]
    features = study(table, recipe=recipe()).recipes[0].tables["features"].set_index("feature")
    assert features.loc["shape.f0", "size_correlation"] == pytest.approx(-1)


def test_a_fact_of_two_values_gets_its_plain_auc(simulated, recipe):
    table = simulated().assign(site=np.random.default_rng(0).choice([*"AB"], 60))
    plain = roc_auc_score(positives(table), table["site"] == "A")
    found = study(table, recipe=recipe()).tables["acquisition"]["auc"][0]
    assert found == pytest.approx(max(plain, 1 - plain))


def test_a_model_that_loses_to_size_is_said_to(simulated, recipe):
    table = simulated(100, effect=0)
    table["volume_mm3"] += 1e4 * positives(table)
    assert "does worse than size alone" in study(table, recipe=recipe()).notices[0]


def test_the_report_counts_only_stable_features(simulated, recipe, tmp_path):
    table, retest = simulated(), simulated(seed=1)
    retest.iloc[:, 4:9] = table.iloc[:, 4:9] + 0.01
    retest.to_csv(tmp_path / "retest.csv", index=False)
    result = study(table, recipe=recipe("[stable]\ntables = 'retest.csv'"))
    assert result.recipes[0].tables["counts"]["features"].max() == 5
    assert "let 5 features through" in methods(result)[1]


def test_combat_takes_away_a_shortcut_and_keeps_the_signal(simulated, recipe):
    def aucs(effect):
        table = simulated(300, effect=effect)
        second = np.random.default_rng(1).random(300) < 0.2 + 0.6 * positives(table)
        table.iloc[:, 4:] += 3.0 * second[:, None]
        recipes = [recipe(), recipe("combat = 'site'", name="harmonised")]
        return study(table.assign(site=second + 1), recipe=recipes).models["auc"][:2].tolist()

    plain, harmonised = aucs(0)
    assert plain > 0.7 and harmonised == pytest.approx(0.5, abs=0.1)
    assert aucs(1)[1] == pytest.approx(stats.norm.cdf(1.5**0.5), abs=0.05)


def test_clusters_find_real_classes_and_not_selected_noise(simulated, recipe):
    file = recipe("[select]\nmethod = 't_test'\ncount = 3\n[report]\nclustering = true")
    real = study(simulated(120, effect=3), recipe=file).recipes[0].tables["clusters"]
    assert (real["accuracy"] > 0.9).all() and (real["p"] < 1e-6).all()
    noise = study(simulated(120, columns=600, effect=0), recipe=file).recipes[0].tables["clusters"]
    assert (noise["p"] > 0.05).all()


def test_comparisons_share_the_splits(simulated, recipe):
    table = simulated(100).assign(**{"shape.ring": [np.nan, 1.0, 2.0, 3.0] * 25})
    parts = {"same": "shape.f*", "noise": "shape.f[3-9]", "cut off": "shape.ring"}
    text = "".join(f"[[compare]]\nname = '{n}'\ncolumns = '{c}'\n" for n, c in parts.items())
    found = study(table, recipe=recipe(text)).recipes[0].tables["comparisons"].set_index("name")
    assert found.loc["same", ["less_model", "correlation"]].tolist() == pytest.approx([0, 1])
    assert found.loc["noise", "less_model_p"] < 0.001
    assert np.isnan(found.loc["cut off", "auc"])


def test_whole_chest_controls(simulated, recipe):
    table, rng = simulated(100, columns=1), np.random.default_rng(2)
    y, smoked = positives(table), rng.random(100) < 0.5
    far = rng.normal(size=100) + 2 * smoked
    near = far + rng.normal(size=100) + 2 * y
    side = (rng.random(100) < 0.25 + 0.5 * y) * 1.0
    table = table.assign(
        smoked=smoked, **{"chest.right": side, "vessels.volume": near, "chest.opposite_volume": far}
    )
    result = study(table, recipe=recipe("[report]\nchest = true\nfeatures_against = 'smoked'"))
    assert result.model.card.features == ["shape.f0", "vessels.volume"]
    expected = stats.chi2_contingency(pd.crosstab(side, y), correction=False).pvalue
    assert result.tables["location"]["p"][0] == pytest.approx(expected)
    tests = [stats.ttest_rel(near[rows], far[rows]) for rows in (~y, y)]
    tests += [stats.ttest_ind(values[y], values[~y]) for values in (near, far)]
    assert result.tables["opposite_lung"]["p"].tolist() == pytest.approx([t.pvalue for t in tests])
    found = result.tables["features_against"].query("q < 0.01")
    assert set(found["covariate"]) == {"smoked"}
    assert set(found["feature"]) == {"vessels.volume", "chest.opposite_volume"}


def test_a_row_without_any_feature_is_left_out_rather_than_every_column(simulated, recipe):
    table = simulated()
    table.iloc[3, 4:] = np.nan
    result = study(table, recipe=recipe())
    assert list(result.rows.dropna()["id"]) == ["n3"]
    assert (len(result.predictions), len(result.model.card.features)) == (59, 10)


def test_a_clinical_model_can_be_compared(simulated, recipe):
    table = simulated(100).assign(age=np.arange(100))
    text = "covariates = 'age'\n[select]\nmethod = 'lasso'\ncount = 3\n"
    recipes = [recipe(text), recipe(f"columns = []\n{text}", name="clinical")]
    both, clinical = (each.model.card for each in study(table, recipe=recipes).recipes)
    assert (len(both.features), both.covariates) == (3, ["age"])
    assert (clinical.features, clinical.covariates) == ([], ["age"])
