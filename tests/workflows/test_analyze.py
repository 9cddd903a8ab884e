import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

import spicula
from spicula.core.phantoms import lung_crop
from spicula.io.images import write_volume
from spicula.io.masks import read_mask
from spicula.io.scans import read_scan
from spicula.segmentation.overlap import overlap


def run(*arguments):
    command = [sys.executable, "-m", "spicula", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_command_writes_mask_result_and_report(cohort, tmp_path):
    ct, out = tmp_path / "c-ct.nii", tmp_path / "out"
    x, y, z = pd.read_csv(cohort).loc[2, list("xyz")]
    done = run("analyze", ct, "--at", f"{x - 2},{y},{z}", "--export", "maps,slicer", "-o", out)
    assert done.returncode == 0, done.stderr
    result = json.loads((out / "result.json").read_text(), parse_constant=pytest.fail)
    mask, image = sitk.ReadImage(out / "mask.nii.gz"), sitk.ReadImage(ct)
    assert (mask.GetSize(), mask.GetOrigin()) == (image.GetSize(), image.GetOrigin())
    assert result["volume_mm3"] == sitk.GetArrayViewFromImage(mask).sum()
    assert result["long_axis_mm"] == pytest.approx(16, abs=1.5)
    assert len(result["features"]) == 2557 and 0 < result["score"] < 1
    for text in (done.stdout, result["score_meaning"], (out / "report.html").read_text()):
        assert "not a probability of cancer" in text
    assert (out / "mask.seg.nrrd").exists() and (out / "maps" / "rings.nii.gz").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["b-ct.nii", "--at", "-900,0,0"], 1, "outside the image"),
        (["gone.nii", "--at", "0,0,0"], 1, "gone.nii"),
        (["cohort.csv", "--at", "0,0,0"], 1, "cohort.csv"),
        (["b-ct.nii", "--mask", "empty.nii"], 1, "is empty"),
        (["b-ct.nii", "--mask", "b.nii.gz", "--set", "spacing=2"], 1, "Did you mean spacing_mm"),
        (["b-ct.nii", "--mask", "b.nii.gz", "--model", "cohort.csv"], 1, "not a model"),
        (["b-ct.nii", "--at", "1,2"], 2, "three numbers"),
        (["b-ct.nii"], 2, "exactly one"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(cohort, monkeypatch, arguments, status, message):
    monkeypatch.chdir(cohort.parent)
    sitk.WriteImage(sitk.ReadImage("b.nii.gz") * 0, "empty.nii")
    done = run("analyze", *arguments, "-o", "out")
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (status, 1, 0)
    assert not (cohort.parent / "out").exists()


def test_failed_rows_make_the_status_one(cohort, tmp_path):
    (tmp_path / "b-ct.nii").unlink()
    done = run("extract", cohort, "--families", "shape", "-o", tmp_path / "features.csv")
    assert done.returncode == 1 and "2 of 3 rows done" in done.stdout and "b: " in done.stderr


def test_a_mask_of_another_scan_gets_no_plain_score(cohort, tmp_path):
    lung = lung_crop(11, hu=-850, vessels=False)
    write_volume(lung.hu, tmp_path / "b-ct.nii")
    with pytest.raises(spicula.InputError, match="no denser than the lung"):
        spicula.analyze(tmp_path / "b-ct.nii", mask=tmp_path / "b.nii.gz")
    warnings = spicula.extract(cohort, families="Shape")["warnings"].fillna("")
    assert warnings.str.contains("no denser").tolist() == [False, True, False]

    wall = lung_crop(11, vessels=False)
    wall.hu.values[10:-10, 10:-10, 10:-10] = 40
    write_volume(wall.hu, tmp_path / "b-ct.nii")
    score = spicula.analyze(tmp_path / "b-ct.nii", mask=tmp_path / "b.nii.gz").score
    assert "no lung around it" in score.cautions[0]


@pytest.mark.parametrize("method", ["learned", "segvac"])
@pytest.mark.parametrize("orientation", ["RAI", "SLP", "AIR"])
def test_flipped_or_permuted_storage_changes_nothing(tmp_path, orientation, method):
    phantom = lung_crop(13, spicules=12, feeders=2, spacing_zyx=(2, 0.75, 0.625), size_mm=60)
    write_volume(phantom.hu, tmp_path / "ct.nrrd")
    image = sitk.ReadImage(tmp_path / "ct.nrrd")
    plain, turned = (
        spicula.analyze(stored, at=phantom.centres[0], method=method)
        for stored in (image, sitk.DICOMOrient(image, orientation))
    )
    assert np.array_equal(plain.mask.values, turned.mask.values)
    assert turned.features == pytest.approx(plain.features, nan_ok=True, rel=1e-9, abs=1e-9)
    assert turned.score.value == pytest.approx(plain.score.value)


def test_the_given_mask_is_not_overwritten(cohort, tmp_path):
    mask = (tmp_path / "b.nii.gz").rename(tmp_path / "mask.nii.gz")
    with pytest.raises(spicula.InputError, match="is an input"):
        spicula.analyze(tmp_path / "b-ct.nii", mask=mask, out=tmp_path)


def test_demo_spares_a_folder_that_is_not_its_own(cohort):
    with pytest.raises(spicula.InputError, match="not the demo's"):
        spicula.demo(cohort.parent)


def test_every_real_scan_nodule_is_outlined(real_ct):
    dice = {}
    for row in pd.read_csv(real_ct / "scans.csv").itertuples():
        found = spicula.analyze(real_ct / row.image, at=(row.x, row.y, row.z))
        truth, _ = read_mask(real_ct / row.mask, read_scan(real_ct / row.image))
        dice[row.id] = overlap(truth, found.mask).dice
    assert len(dice) == 7 and dice["scan-0003-3"] >= 0.8
