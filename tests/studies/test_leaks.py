"""Nothing of a test patient may reach the model that scores it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spicula.studies import validation
from spicula.studies.splits import cross_validation
from spicula.workflows.study import study

SELECTING = '[select]\nmethod = "t_test"\ncount = 5'


@given(st.lists(st.tuples(st.integers(0, 30), st.booleans()), max_size=80), st.integers(0, 99))
def test_splits_keep_patients_whole_and_test_each_row_once(rows, seed):
    patients, y = np.array([*rows, *((31 + n, n % 2) for n in range(10))]).T
    splits = cross_validation(y == 1, patients, 5, 2, seed)
    assert not any(set(patients[split.train]) & set(patients[split.test]) for split in splits)
    for repeat in (splits[:5], splits[5:]):
        assert sorted(np.concatenate([split.test for split in repeat])) == list(range(len(y)))


def test_splits_are_stratified_and_differ_between_repeats():
    patients = np.repeat(np.arange(90), [1, 1, 4] * 30)
    y = patients % 5 == 0
    splits = cross_validation(y, patients, 5, 2, 0)
    for side in (y, ~y):
        assert np.ptp([side[split.test].sum() for split in splits]) <= 1
    assert set(splits[0].test) not in [set(split.test) for split in splits[5:]]


def test_test_rows_change_nothing_in_the_model(simulated, recipe):
    table = simulated(80).assign(split=["train"] * 60 + ["test"] * 20, site=[*"AABB"] * 20)
    other = table.copy()
    other.loc[60:, "label"] = table["label"][60:].to_numpy()[::-1]
    other.loc[60:, ["shape.f0", "shape.f4"]] *= 50
    other.loc[60:, "shape.f1"] = np.nan
    file = recipe(f'combat = "site"\n{SELECTING}\n[classifiers]\nlogistic = {{}}\nknn = {{}}')
    first, second = (study(rows, recipe=file) for rows in (table, other))
    assert first.model.graph == second.model.graph
    assert first.model.card.threshold == second.model.card.threshold
    assert first.auc > 0.7 > second.auc
    assert any("20 test rows are empty" in notice for notice in second.notices)


@pytest.mark.parametrize("copies", ["none", "same patient", "another patient", "with ComBat"])
def test_noise_gives_chance(simulated, recipe, copies):
    aucs = []
    for seed in range(6):
        table = simulated(100, columns=150, effect=0, seed=seed, family="ipris").copy()
        table["site"] = np.where(table.index % 10 % 3 == 0, "A", "B")
        if copies.endswith("patient"):
            patients = table["patient"] + ("x" if copies == "another patient" else "")
            table = pd.concat([table, table.assign(id=table["id"] + "x", patient=patients)])
        combat = 'combat = "site"\n' if copies == "with ComBat" else ""
        file = recipe(f"{combat}{SELECTING}\n[classifiers]\nknn = {{ k = 1 }}")
        aucs.append(study(table, recipe=file).auc)
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.06)


def test_gaps_that_tell_the_class_teach_nothing(simulated, recipe):
    table = simulated(300, columns=12, effect=0)
    cut = (table["label"] == "malignant") & (table.index % 10 < 8)
    findings = [f"vessels.curvature_bin_{n}" for n in range(1, 9)]
    table = table.rename(columns=dict(zip(table.columns[-8:], findings, strict=True)))
    table.loc[cut, ["shape.f0", *findings]] = np.nan
    table.loc[:2, "shape.f1"] = table.loc[:3, "shape.f2"] = np.nan
    result = study(table, recipe=recipe("[classifiers]\nextra_trees = { trees = 20 }"))
    dropped = result.recipes[0].tables["dropped"].set_index("column")
    assert list(dropped.index) == ["shape.f0", "shape.f2"]
    assert dropped.loc["shape.f0"].tolist() == [0, 0.8]
    assert set(result.model.card.features) == {"shape.f1", "shape.f3", *findings}
    assert result.auc == pytest.approx(0.5, abs=0.15)


def test_other_columns_are_never_inputs_unless_named(simulated, recipe):
    table = simulated(effect=0)
    answer = (table["label"] == "malignant") * 1.0
    table = table.assign(rating=answer, **{"label.1": answer, "chest.right": answer})
    assert study(table, recipe=recipe()).auc < 0.7
    assert study(table, recipe=recipe('covariates = "Rating"')).auc == 1


def test_the_icc_filter_does_not_look_at_test_patients(simulated, recipe, tmp_path):
    table = simulated(40, each=2, columns=3).assign(split=["train"] * 40 + ["test"] * 40)
    table.loc[41::2, "label"] = None
    retest, noise = table.copy(), np.random.default_rng(1).normal(size=40)
    retest.loc[:39, "shape.f0"] = noise
    retest.loc[40:, "shape.f1"] = 100 * noise
    retest.drop(columns="patient").to_csv(tmp_path / "retest.csv", index=False)
    result = study(table, recipe=recipe('[stable]\ntables = "retest.csv"'))
    assert result.model.card.features == ["shape.f1", "shape.f2"]


def test_the_seed_alone_decides_the_numbers(simulated, recipe, monkeypatch):
    table, file = simulated(), recipe("[classifiers]\nrandom_forest = { trees = 5 }")
    first, other = (study(table, recipe=file, seed=seed, jobs=1) for seed in (1, 2))
    monkeypatch.setattr(validation, "PARALLEL_FROM_S", -1)
    again = study(table, recipe=file, seed=1, jobs=2)
    pd.testing.assert_frame_equal(first.predictions, again.predictions, check_exact=True)
    assert first.model.graph == again.model.graph
    assert not first.predictions.equals(other.predictions)
