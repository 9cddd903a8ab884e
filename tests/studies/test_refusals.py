import numpy as np
import pandas as pd
import pytest

from spicula.core.errors import InputError
from spicula.studies.labels import parse_labels
from spicula.studies.recipe import bundled_recipes, load_recipe
from spicula.workflows.study import study


@pytest.mark.parametrize(
    "cells",
    [
        [0, 1, np.nan],
        [0.0, 1.0, None],
        [False, True, pd.NA],
        ["Benign", " MALIGNANT", " "],
        ["GRANULOMA", "Adenocarcinoma", ""],
    ],
)
def test_labels_that_need_no_explaining(cells):
    labels = parse_labels(cells)
    assert (labels.y[:2].tolist(), labels.labelled.tolist()) == ([False, True], [True, True, False])


def test_other_labels_need_their_positive_class():
    assert parse_labels(["Scar", "cancer"], "Cancer").y.tolist() == [False, True]
    assert parse_labels([0, 1], "0").y.tolist() == [True, False]


def changed(column, rows, value):
    def change(table):
        table[column] = table.get(column, pd.Series(index=table.index)).astype(object)
        table.loc[rows, column] = value
        return table

    return change


ALL = slice(None)
HALVES = ["train"] * 30 + ["test"] * 30


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda t: t.drop(columns="label"), {}, "no 'label' column"),
        (changed("label", ALL, "benign"), {}, "one class only"),
        (changed("label", ALL, None), {}, "label column is empty"),
        (changed("label", 0, "unsure"), {}, "3 classes"),
        (changed("label", ALL, [1, 2] * 30), {}, "--positive"),
        (lambda t: t, {"positive": "cancer"}, "'cancer' is not a label"),
        (lambda t: t[:8], {}, "has 4 with a 'malignant' nodule, and needs 5"),
        (changed("patient", ALL, ["a", "b"] * 30), {}, "Too few patients"),
        (lambda t: t.drop(columns="patient"), {}, "--one-row-per-patient"),
        (changed("patient", 7, None), {}, "Row n7 has no patient"),
        (
            lambda t: changed("patient", 59, "P0 ")(t.assign(split=HALVES)),
            {},
            "n0 and n59 are of one",
        ),
        (lambda t: changed("split", 3, "val")(t.assign(split=HALVES)), {}, "n3: split is 'val'"),
        (lambda t: t.assign(split="train"), {}, "both train and test"),
        (changed("shape.f1", 4, "1.2.3"), {}, "n4: shape.f1 is '1.2.3'"),
        (lambda t: t.iloc[:, :4], {}, "no 'image' column"),
        (lambda t: t.iloc[:, :5].assign(**{"shape.f0": 1.0}), {}, "None of the 1 columns"),
        (lambda t: t, {"recipe": "ipris"}, "needed for the ipris features"),
        (lambda t: t, {"recipe": ["shape", "shape"]}, "Two models would be called"),
        (lambda t: t, {"recipe": "shapes"}, "neither a recipe file nor"),
        (
            lambda t: t,
            {"readers": pd.DataFrame({"id": ["n1"], "reader": "A", "score": 7})},
            "1 to 5",
        ),
        (lambda t: t, {"join": pd.DataFrame({"id": ["other"], "age": 1})}, "cannot be matched"),
    ],
)
def test_a_faulty_table_is_refused_and_nothing_written(simulated, tmp_path, change, options, cause):
    with pytest.raises(InputError, match=cause):
        study(change(simulated()), out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_second_table_may_share_neither_patient_nor_nodule(simulated):
    training, test = simulated(family="ipris"), simulated(seed=1, family="ipris")
    with pytest.raises(InputError, match="n0 and test-n0 are of one patient"):
        study(training, test=test)
    with pytest.raises(InputError, match="identical features"):
        study(training, test=training.assign(patient=training["patient"] + "x"))
    training.attrs["spicula"] = {"settings": {"spacing_mm": 1}}
    test.attrs["spicula"] = {"settings": {"spacing_mm": 2}}
    with pytest.raises(InputError, match="different settings"):
        study(training, test=test)


def test_equal_shapes_do_not_make_one_patient(simulated, recipe):
    table = simulated()
    table.iloc[0, 4:] = table.iloc[2, 4:]
    assert study(table, recipe=recipe()).data.merged == 0


def test_nodules_of_one_scan_are_one_patients_whatever_the_option_says(simulated, recipe):
    table = simulated(30, each=2).rename(columns={"patient": "image"})
    assert len(set(study(table, recipe=recipe(), one_row_per_patient=True).data.patients)) == 30
    table["patient"] = table["id"]
    assert len(set(study(table, recipe=recipe()).data.patients)) == 30
    with pytest.raises(InputError, match="n0 and n1 share a patient"):
        study(table.assign(split=["train", "test"] * 30))


def test_a_covariate_that_the_test_set_lacks_is_refused(simulated, recipe):
    table = simulated().assign(age=range(60))
    with pytest.raises(InputError, match="age, which is empty in every test row"):
        study(table[:30], test=table[30:].drop(columns="age"), recipe=recipe("covariates = 'age'"))


def test_a_table_is_no_repeat_of_itself(simulated, recipe, tmp_path):
    simulated().to_parquet(tmp_path / "same.parquet")
    with pytest.raises(InputError, match="hold the same numbers"):
        study(simulated(), recipe=recipe("[stable]\ntables = 'same.parquet'"))


def test_an_inherited_selector_can_be_turned_off(recipe):
    found = load_recipe(recipe("extends = 'shape'\nselect.method = 'none'"))
    assert (found.select.method, found.description) == ("none", "")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("colums = 'x'", "Did you mean 'columns'"),
        ("columns = [", "not valid TOML"),
        ("extends = 'nothing'", "not a bundled recipe"),
        ("families = 'texture'", "no feature family 'texture'"),
        ("settings = { spacing = 2 }", "Did you mean spacing_mm"),
        ("[select]\nmethod = 'magic'", "select.method"),
        ("[select]\ncount = 3", "a count needs a method"),
        ("[classifiers]\nxgboost = {}", "not a classifier"),
        ("[classifiers]\nknn = { C = 1 }", "no parameter 'C'"),
        ("[classifiers]\nknn = { k = 1.5 }", "whole number"),
        ("[classifiers]\nlogistic = { C = -1 }", "greater than 0"),
        ("columns = 'shape.g*'", "matches 'shape.g"),
        ("columns = 'label'", "matches 'label'"),
        ("covariates = 'label'", "cannot be an input"),
        ("covariates = 'age'", "'age', which the table lacks"),
        ("covariates = 'name'", "cannot serve as a category"),
        ("[report]\nsubgroups = 'name'", "tell single patients apart"),
        ("combat = 'ward'", "each site has one class only"),
        ("[validation]\nleave_out = 'ward'", "the study without 'a' has 0"),
        ("[validation]\nleave_out = 'town'", "Every row has the same town"),
        ("[validation]\nleave_out = 'room'", "No room has both classes"),
    ],
)
def test_a_faulty_recipe_is_refused(simulated, recipe, text, cause):
    table = simulated().assign(ward=[*"AB"] * 30, name=[f"Name {n}" for n in range(60)])
    table = table.assign(town="Oslo", room=[*"ABCD"] * 15)
    with pytest.raises(InputError, match=cause):
        study(table, recipe=recipe(text))


def test_the_papers_recipes_have_their_selectors_and_counts():
    recipes = {name: load_recipe(name) for name in bundled_recipes()}
    papers = {
        "shape": ("pca_vip", 6),
        "ipris": ("mrmr", 3),
        "perinodular": ("t_test", 12),
        "vessels": ("mrmr", 12),
    }
    for name, (method, count) in papers.items():
        for recipe in (recipes[name], recipes[f"{name}-paper"]):
            assert (recipe.families, recipe.select.method, recipe.select.count) == (
                [name],
                method,
                [count],
            )
