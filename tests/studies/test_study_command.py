"""From images to a report and a model that `predict` runs."""

import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from spicula.core.errors import InputError
from spicula.core.phantoms import lung_crop
from spicula.io.images import write_volume
from spicula.workflows.extract import extract
from spicula.workflows.predict import predict
from spicula.workflows.study import study

HOSTILE = "<script>$\\frac{$</script>"


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """Sixteen phantoms, of which the odd ones are spiculated, the last six for testing."""
    folder, rows = tmp_path_factory.mktemp("phantoms"), []
    for n in range(16):
        phantom = lung_crop(9 + n / 4, spicules=20 * (n % 2), feeders=n % 3, size_mm=40, seed=n)
        write_volume(phantom.hu, folder / f"{n}.nii")
        write_volume(phantom.masks[0], folder / f"{n}-mask.nii")
        rows.append(
            {"id": n, "patient": n, "image": f"{n}.nii", "mask": f"{n}-mask.nii", "label": n % 2}
            | {"split": "train" if n < 10 else "test", "Age": 50 + n % 5, "site": 1 + n // 2 % 2}
        )
    pd.DataFrame(rows).to_csv(folder / "cohort.csv", index=False)
    return folder / "cohort.csv"


def test_predict_gives_the_studys_scores_with_its_settings(cohort, recipe, tmp_path):
    file = recipe(
        "families = 'shape'\nsettings = { spacing_mm = 0.8 }\ncovariates = 'age'\ncombat = 'site'\n"
        "[select]\nmethod = 'mrmr'\ncount = 3"
    )
    result = study(cohort, recipe=file, jobs=1)
    result.model.save(tmp_path / "model.spicula")
    scores = predict(cohort, model=tmp_path / "model.spicula", jobs=1)["score"][10:]
    assert scores.tolist() == pytest.approx(result.predictions["score"].tolist(), abs=1e-6)
    assert result.model.card.settings["spacing_mm"] == 0.8
    assert result.auc == 1


def test_variants_are_extracted_and_outlined_anew(cohort, recipe, tmp_path):
    extract(cohort, families="shape", jobs=1, out=tmp_path / "features.csv")
    file = recipe(
        "[[compare]]\nname = 'same'\nsettings = { vessel_tolerance_hu = 0 }\n"
        "[[compare]]\nname = 'coarse'\nsettings = { spacing_mm = 2 }\n"
        "[[compare]]\nname = 'automatic'\ntest_outlines = 'learned'"
    )
    found = study(tmp_path / "features.csv", recipe=file, jobs=1).recipes[0].tables["comparisons"]
    correlation = found.set_index("name")["correlation"]
    assert correlation["same"] == pytest.approx(1)
    assert correlation["coarse"] < 1 - 1e-6 and correlation["automatic"] < 1 - 1e-6
    assert found["nodules"].tolist() == [6] * 4


def test_the_command_writes_the_study_and_names_the_row_that_failed(cohort, tmp_path):
    table = pd.read_csv(cohort).drop(columns="split")
    table.loc[0, "image"] = "absent.nii"
    table[:12].to_csv(training := cohort.with_name("training.csv"), index=False)
    table[12:].drop(columns="id").to_csv(test := cohort.with_name("test.csv"), index=False)
    command = [Path(sys.executable).with_name("spicula"), "study", training, "--test", test]
    command += ["--recipe", "shape", "--recipe", "ipris", "--jobs", "1", "-o", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and re.match(r"0: .*absent.nii", done.stderr.splitlines()[-1])
    results = json.loads((tmp_path / "results.json").read_text(), parse_constant=pytest.fail)
    assert [model["name"] for model in results["models"]] == ["shape", "ipris", "size"]
    assert all(m["auc_low"] <= m["auc"] <= m["auc_high"] for m in results["models"])
    assert f"shape: AUC {results['auc']:.3f}" in done.stdout
    assert len(pd.read_csv(tmp_path / "predictions.csv")) == 4
    assert "PCA-VIP score, and the best 6 kept" in results["methods"][1]
    assert (tmp_path / "model-2.spicula").exists()


def test_the_report_is_whole_offline_and_keeps_text_as_text(simulated, recipe, tmp_path):
    table = simulated(40).assign(
        name=[f"Jane Doe {n}" for n in range(40)], vendor=[HOSTILE] * 20 + ["GE"] * 20
    )
    table["label"] = np.where(table["label"] == "benign", "=scar", HOSTILE)
    file = recipe("[report]\nclustering = true\n[[compare]]\nname = 'one'\ncolumns = 'shape.f0'")
    out = tmp_path / "out"
    (out / "figures").mkdir(parents=True)
    for earlier in ("results.json", "model-2.spicula", "figures/scatter-2.svg", "figures/mine.svg"):
        (out / earlier).write_text("<svg/>")
    study(table, recipe=file, positive=HOSTILE, out=out)
    page = (out / "report.html").read_text()
    assert "<script" not in page and "Jane" not in page and not re.search(r">\s*nan\b", page)
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    figures = {path.stem for path in (out / "figures").iterdir() if ElementTree.parse(path)}
    assert {"roc", "calibration", "decision-curve", "heat-map", "consensus", "mine"} <= figures
    assert len(figures) == page.count("<img") + 1 and not (out / "model-2.spicula").exists()
    assert not pd.read_csv(out / "predictions.csv")["label"].str.startswith("=").any()


def test_an_input_is_never_written_over(simulated, tmp_path):
    simulated().to_csv(tmp_path / "predictions.csv", index=False)
    with pytest.raises(InputError, match="would be overwritten"):
        study(tmp_path / "predictions.csv", out=tmp_path)
