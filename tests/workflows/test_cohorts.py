import numpy as np
import pandas as pd
import pytest

import spicula
from spicula.core.phantoms import lung_crop
from spicula.io.dicom_write import write_series
from spicula.io.tables import read_table


def edited(cohort, **columns):
    pd.read_csv(cohort, dtype={"id": str}).assign(**columns).to_csv(cohort, index=False)
    return cohort


def test_extract_gives_every_feature_and_stores_its_settings(cohort, tmp_path):
    out = tmp_path / "elsewhere" / "features.csv"
    spicula.extract(cohort, settings={"vessel_reach_mm": "12"}, out=out)
    table = read_table(out)
    assert list(table.columns[:7]) == ["id", "image", "mask", "x", "y", "z", "size"]
    assert list(table.columns[-2:]) == ["warnings", "error"]
    assert table.columns.str.contains(".", regex=False).sum() == 2557
    assert table["id"].tolist() == ["007", "b", "c"]
    assert table["long_axis_mm"].tolist() == pytest.approx(table["size"].tolist(), abs=0.7)
    assert table.attrs["spicula"]["settings"]["vessel_reach_mm"] == 12
    again = spicula.extract(out, families="ipris")
    assert again.columns.str.contains(".", regex=False).sum() == 48
    assert again["error"].isna().all()


def test_a_failed_row_has_its_reason_and_the_rest_go_on(cohort):
    edited(cohort, image=["007-ct.nii", "gone.nii", "c-ct.nii"])
    table = spicula.extract(cohort, families="shape")
    assert table["error"].notna().tolist() == table["shape.width"].isna().tolist() == [0, 1, 0]
    assert "gone.nii" in table["error"][1]


def test_dicom_patients_become_group_numbers(tmp_path):
    phantom = lung_crop(10, size_mm=40)
    write_series(phantom.hu, tmp_path / "ct")
    rows = pd.DataFrame(
        [(str(tmp_path / "ct"), *phantom.centres[0])] * 2, columns=["image", *"xyz"]
    )
    assert spicula.extract(rows, families="shape")["patient"].tolist() == ["1", "1"]


def test_segment_writes_a_cohort_and_counts_a_refusal_as_a_miss(cohort, tmp_path):
    edited(cohort, x=[None, 500, pd.read_csv(cohort)["x"][2]], segment=[None, None, 1])
    spicula.segment(cohort, out=tmp_path / "out")
    table = read_table(tmp_path / "out" / "cohort.csv")
    assert table["mask"].fillna("").tolist() == ["007.nii.gz", "", "c.nii.gz"]
    assert table["dice"][0] > 0.8 and table["dice"][1] == 0 and table["dice"][2] > 0.8
    again = spicula.extract(tmp_path / "out" / "cohort.csv", families="shape")
    assert again["volume_mm3"].tolist() == pytest.approx(table["volume_mm3"].tolist(), nan_ok=True)


@pytest.mark.parametrize("verb", ["segment", "extract", "predict"])
def test_inputs_are_never_overwritten(cohort, verb):
    before = {path: path.read_bytes() for path in cohort.parent.iterdir()}
    with pytest.raises(spicula.InputError, match="is an input"):
        getattr(spicula, verb)(cohort, out=cohort.parent if verb == "segment" else cohort)
    assert {path: path.read_bytes() for path in cohort.parent.iterdir()} == before


def test_predict_agrees_with_analyze_and_reads_clinical_columns(cohort):
    clinical = {"Age": 65, "Smoked": ["yes", "no", "maybe"], "Extrathoracic cancer": "no"}
    table = spicula.predict(edited(cohort, **clinical, lobe="RUL", spiculation=0, score=[1, 2, 3]))
    one = spicula.analyze(cohort.parent / "b-ct.nii", mask=cohort.parent / "b.nii.gz")
    assert list(table.columns[-3:]) == ["score", "warnings", "error"]
    assert table["score"][1] == one.score.value
    assert table["input_score"].tolist() == [1, 2, 3]
    assert table["score_meaning"].str.contains("not a probability of cancer").all()
    logit = -6.8272 + 0.0391 * 65 + 0.1274 * one.measurements.long_axis_mm + 0.7838
    assert table["mayo"][1] == pytest.approx(1 / (1 + np.exp(-logit)))
    assert np.isnan(table["mayo"][2]) and "smoked is 'maybe'" in table["warnings"][2]
    assert "No Brock: needs sex" in table["warnings"][0]
