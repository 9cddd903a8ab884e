import numpy as np
import pandas as pd
import pytest

from spicula.core.errors import InputError
from spicula.workflows.study import study

THEIRS = "original_glcm_Contrast"


def test_pyradiomics_rows_join_by_their_masks(simulated, recipe, tmp_path):
    table = simulated(effect=0).assign(mask=[f"masks/{n}.nrrd" for n in range(60)])
    y = (table["label"] == "malignant").to_numpy()
    theirs = {
        "Mask": [f"D:\\study\\masks\\{n}.nrrd" for n in range(60)],
        "diagnostics_Mask-original_VoxelNum": y * 1,
        "Outcome": y * 1,
        "wavelet-LLH_glcm_Contrast": np.random.default_rng(0).normal(4 * y),
    }
    pd.DataFrame(theirs).sample(frac=1, random_state=0).to_csv(tmp_path / "py.csv", index=False)
    result = study(table, recipe=recipe(), join=tmp_path / "py.csv")
    assert result.model.card.covariates == ["wavelet-LLH_glcm_Contrast"]
    assert result.auc > 0.95


def test_a_table_of_patients_reaches_each_of_their_nodules(simulated, recipe):
    table = simulated(30, each=2)
    clinical = pd.DataFrame({"patient": [f"P{n}" for n in range(30)], "age": range(30)})[::-1]
    result = study(table, recipe=recipe(), join=clinical)
    assert result.data.table["age"].tolist() == [n // 2 for n in range(60)]
    assert any("No model learns from" in notice for notice in result.notices)
    with pytest.raises(InputError, match="cannot be matched"):
        study(table, join=clinical.rename(columns={"age": THEIRS}))
    table.attrs["spicula"] = {"patient_is_group_number": True}
    with pytest.raises(InputError, match="cannot be matched"):
        study(table, join=clinical)


def test_labels_patients_and_the_split_can_come_from_the_joined_table(simulated, recipe):
    table = simulated().assign(split=["train"] * 40 + ["test"] * 20)
    design = ["label", "patient", "split"]
    apart = study(table.drop(columns=design), recipe=recipe(), join=table[["id", *design]][::-1])
    assert apart.predictions.equals(study(table, recipe=recipe()).predictions)


def test_a_row_that_the_other_tool_lacks_is_left_out_rather_than_its_features(simulated, recipe):
    table = simulated()
    theirs = table[["id"]].assign(**{THEIRS: np.arange(60.0)})
    result = study(table, recipe=recipe(), join=theirs[2:])
    assert list(result.rows.dropna()["id"]) == ["n0", "n1"]
    assert result.model.card.covariates == [THEIRS]
    assert any("58 of the 60 rows are in" in notice for notice in result.notices)
    halves = study(table, recipe=recipe(), join=[theirs[30:], theirs[:30]])
    assert halves.data.table[THEIRS].tolist() == list(range(60))
    with pytest.raises(InputError, match="and so has"):
        study(table, join=[theirs, theirs])


def test_a_column_that_both_tables_have_is_the_studys_own(simulated, recipe):
    table = simulated().assign(age=50)
    result = study(table, recipe=recipe(), join=table[["id"]].assign(age=60))
    assert set(result.data.table["age"]) == {50}
    assert any("differ in age" in notice for notice in result.notices)


@pytest.mark.parametrize("option", ["join", "readers"])
def test_an_id_that_could_mean_two_nodules_is_refused(simulated, option):
    training, test = simulated(), simulated(seed=1).assign(patient=range(60))
    with pytest.raises(InputError, match="could mean either's"):
        study(training, test=test, **{option: test[["id"]].assign(reader="A", score=3)})
