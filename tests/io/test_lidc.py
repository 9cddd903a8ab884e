"""A small download in LIDC-IDRI's form, whose outlines are squares that can be counted by hand."""

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from typer.testing import CliRunner

from spicula.cli import app
from spicula.core.errors import InputError
from spicula.io.cohort import read_cohort
from spicula.io.lidc.annotations import TRAITS
from spicula.io.lidc.diagnoses import Diagnoses
from spicula.io.masks import read_mask
from spicula.workflows.import_lidc import import_lidc


def roi(k, left, top, side, inclusion="TRUE"):
    """The ring of pixels just outside a square."""
    ring = [(n, 0) for n in range(side + 1)] + [(side + 1, n) for n in range(side + 1)]
    ring += [(side + 1 - x, side + 1 - y) for x, y in ring]
    edges = "".join(
        f"<edgeMap><xCoord>{left - 1 + x}</xCoord><yCoord>{top - 1 + y}</yCoord></edgeMap>"
        for x, y in ring
    )
    z = f"<imageZposition>{2 * k - 180} </imageZposition>"
    return f"<roi>{z}<inclusion>{inclusion}</inclusion>{edges}</roi>"


def nodule(rating, *rois):
    ratings = "".join(f"<{name}>{rating}</{name}>" for name in (*TRAITS, "malignancy"))
    characteristics = f"<characteristics>{ratings}</characteristics>" if rating else ""
    return f"<unblindedReadNodule>{characteristics}{''.join(rois)}</unblindedReadNodule>"


LARGE = [
    nodule(5, roi(20, 18, 14, 8)),
    nodule(4, roi(20, 18, 14, 6)),
    nodule(3, roi(20, 18, 14, 4)),
]
HOLLOW = nodule(2, roi(5, 10, 10, 9), roi(5, 14, 14, 1, "FALSE"))


def download(chest, files, tmp_path, sessions, patient="LIDC-IDRI-0001"):
    slices = chest.slices()
    for one in slices:
        one.PatientID = patient
    files.dicom(slices, "download/a/b")
    uid = slices[0].SeriesInstanceUID
    (tmp_path / "download/1.xml").write_text(
        '<LidcReadMessage xmlns="http://www.nih.gov">'
        f"<ResponseHeader><SeriesInstanceUid>{uid}</SeriesInstanceUid></ResponseHeader>"
        + "".join(f"<readingSession>{session}</readingSession>" for session in sessions)
        + "</LidcReadMessage>"
    )
    return tmp_path / "download"


def diagnosis_table(path):
    columns = ["TCIA Patient ID", "Diagnosis at the Patient Level", "Diagnosis Method"]
    columns += [f"Nodule {n}\n{what}" for n in (1, 2) for what in ("Diagnosis", "Method")]
    rows = [["LIDC-IDRI-0001", 3, 2, 1, 2, None, None], ["LIDC-IDRI-0002", 2, 2, 2, 2, 1, 1]]
    pd.DataFrame(rows, columns=columns).to_excel(path, index=False)


def test_masks_ratings_and_agreement(chest, files, tmp_path):
    sessions = [HOLLOW + LARGE[0], LARGE[1] + nodule(None, roi(9, 5, 5, 0)), LARGE[2], ""]
    import_lidc(download(chest, files, tmp_path, sessions), out=tmp_path / "out")
    cohort = read_cohort(tmp_path / "out/cohort.csv")
    table, voxel_mm3 = cohort.table, chest.grid.voxel_mm3
    assert table[["id", "image", "label", "ratings", "reader_margin"]].to_numpy().tolist() == [
        ["lidc-0001-1", "../download/a/b", "malignant", "5 4 3", 4],
        ["lidc-0001-2", "../download/a/b", "benign", "2", 2],
    ]
    large, hollow = (read_mask(case.mask, chest.scan)[0] for case in cohort.cases)
    assert large.grid == chest.grid.cropped(np.s_[20:21, 14:20, 18:24]) and large.values.all()
    assert hollow.values.sum() == 81 - 9
    assert large.grid.contains(cohort.cases[0].click)
    assert table["reader_diameter_mm"][0] == round(np.cbrt(6 / np.pi * 36 * voxel_mm3), 2)
    assert table["reader_pair_dice"][0] == round(np.mean([72 / 100, 32 / 80, 32 / 52]), 4)
    assert table["reader_dice"][0] == round(np.mean([72 / 100, 72 / 100, 32 / 80]), 4)
    bits = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "out" / table["readers"][0]))
    assert [np.count_nonzero(bits >> n & 1) for n in range(4)] == [64, 36, 16, 0]


def test_one_readers_neighbouring_nodules_stay_apart(chest, files, tmp_path):
    pair = nodule(1, roi(20, 18, 14, 3)) + nodule(5, roi(20, 22, 14, 3))
    table = import_lidc(download(chest, files, tmp_path, [pair, pair]), out=tmp_path / "out")
    assert table["ratings"].tolist() == ["1 1", "5 5"]


def test_union_masks_and_diagnoses_from_the_command_line(chest, files, tmp_path):
    folder = download(chest, files, tmp_path, LARGE)
    diagnosis_table(folder / "tcia-diagnosis-data.xlsx")
    options = ["-o", str(tmp_path / "out"), "--masks", "union", "--label", "diagnosis"]
    assert CliRunner().invoke(app, ["import-lidc", str(folder), *options]).exit_code == 0
    cohort = read_cohort(tmp_path / "out/cohort.csv")
    assert read_mask(cohort.cases[0].mask, chest.scan)[0].values.sum() == 64
    diagnosed = cohort.table.loc[0, ["label", "diagnosis", "diagnosis_method", "patient_diagnosis"]]
    assert diagnosed.tolist() == ["benign", "benign", "biopsy", "metastasis"]


def test_a_nodule_that_is_filtered_out_still_makes_the_diagnosis_unsure(chest, files, tmp_path):
    folder = download(chest, files, tmp_path, [*LARGE, HOLLOW])
    diagnosis_table(tmp_path / "d.xlsx")
    table = import_lidc(
        folder,
        out=tmp_path / "out",
        label="diagnosis",
        min_readers=3,
        diagnoses=tmp_path / "d.xlsx",
    )
    assert table["label"].isna().tolist() == [True]


def test_listed_nodules_identify_outlined_ones_only_if_all_agree():
    alike = Diagnoses(None, (("benign", "biopsy"), ("benign", "resection")))
    mixed = Diagnoses(None, (("benign", "biopsy"), ("metastasis", "biopsy")))
    assert alike.of_each(2) == ("benign", None)
    assert alike.of_each(3) == alike.of_each(1) == mixed.of_each(2) == (None, None)


def test_a_private_patient_id_is_not_written(chest, files, tmp_path):
    import_lidc(download(chest, files, tmp_path, LARGE, "SECRET"), out=tmp_path / "out")
    assert "SECRET" not in (tmp_path / "out/cohort.csv").read_text()


def test_a_nodule_beside_a_missing_slice_fails_alone(chest, files, tmp_path):
    folder = download(chest, files, tmp_path, [*LARGE, HOLLOW])
    (folder / "a/b/003.dcm").unlink()
    result = CliRunner().invoke(app, ["import-lidc", str(folder), "-o", str(tmp_path / "out")])
    assert result.exit_code == 1
    assert result.stderr.startswith("lidc-0001-2: ") and "A slice is missing" in result.stderr
    assert [case.id for case in read_cohort(tmp_path / "out/cohort.csv").cases] == ["lidc-0001-1"]


def test_downloads_that_give_nothing(chest, files, tmp_path):
    folder = download(chest, files, tmp_path, LARGE)
    with pytest.raises(InputError, match="no diagnosis table"):
        import_lidc(folder, out=tmp_path / "out", label="diagnosis")
    with pytest.raises(InputError, match="1 CT series and the readers' XML for 0"):
        import_lidc(folder / "a", out=tmp_path / "out")
    (folder / "1.xml").write_text((folder / "1.xml").read_text()[:-50])
    with pytest.raises(InputError, match=r"1\.xml is truncated"):
        import_lidc(folder, out=tmp_path / "out")
    assert not list(tmp_path.glob("out/*"))
