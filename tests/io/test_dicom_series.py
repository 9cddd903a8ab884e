"""Finding the series among other files, and refusing to guess between several."""

import copy
import shutil
import zipfile

import numpy as np
import pytest
from pydicom.fileset import FileSet
from pydicom.uid import generate_uid

from spicula.core.errors import InputError
from spicula.io.scans import read_scan


def other_series(slices, **attributes):
    others, uid = copy.deepcopy(slices), generate_uid()
    for one in others:
        one.SeriesInstanceUID, one.SOPInstanceUID = uid, generate_uid()
        one.PixelData = (one.pixel_array + 7).tobytes()
        one.update(attributes)
    return others


def test_clean_series_and_its_facts(chest, files):
    scan = read_scan(files.dicom(chest.slices()))
    chest.assert_clean(scan)
    assert (scan.acquisition.kernel, scan.thickness_mm) == ("B30f", 2.0)
    assert "secret" not in (repr(scan) + scan.patient_key).lower()


def test_patient_key_follows_the_patient(chest, files):
    first, again = (read_scan(files.dicom(chest.slices(), name)) for name in "ab")
    assert first.patient_key == again.patient_key != chest.scan.patient_key


def test_any_names_order_and_instance_numbers(chest, files):
    slices = chest.slices()
    np.random.default_rng(0).shuffle(slices)
    for number, one in enumerate(slices):
        one.InstanceNumber = number
    chest.assert_clean(read_scan(files.dicom(slices, name="IM{}")))


def test_subfolders_with_non_ascii_names(chest, files, tmp_path):
    slices = chest.slices()
    files.dicom(slices[:11], "Müller 肺/a")
    files.dicom(slices[11:], "Müller 肺/b/é")
    chest.assert_clean(read_scan(str(tmp_path / "Müller 肺")))


def test_linked_folders_and_a_loop_of_links(chest, tmp_path):
    (tmp_path / "link").symlink_to(chest.folder)
    (tmp_path / "loop").symlink_to(tmp_path)
    chest.assert_clean(read_scan(tmp_path))


def test_zip(chest, tmp_path):
    archive = shutil.make_archive(tmp_path / "ct", "zip", chest.folder.parent, chest.folder.name)
    with zipfile.ZipFile(archive, "a") as added:
        added.writestr("__MACOSX/._0001.dcm", b"\0\5\26\7")
    chest.assert_clean(read_scan(archive))


def test_a_slice_that_fails_the_zips_checksum_is_a_gap(chest, tmp_path):
    with zipfile.ZipFile(tmp_path / "ct.zip", "w") as archive:
        for file in sorted(chest.folder.iterdir()):
            archive.writestr(file.name, file.read_bytes() + bytes(9000))
    data = bytearray((tmp_path / "ct.zip").read_bytes())
    data[3000] ^= 1
    (tmp_path / "ct.zip").write_bytes(data)
    scan = read_scan(tmp_path / "ct.zip")
    np.testing.assert_array_equal(scan.read(np.s_[:2, :, :]), chest.hu[[1, 1]])
    assert "Slice 1 of the series is truncated or unreadable" in scan.warnings[0]


def test_one_file_stands_for_its_own_series(chest, files):
    files.dicom(other_series(chest.slices()), name="other{}")
    chest.assert_clean(read_scan(files.dicom(chest.slices()) / "017.dcm"))


def test_localisers_reports_and_stray_files_are_passed_over(chest, files):
    slices = chest.slices()
    localisers = other_series(slices[:3], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    unmarked = copy.deepcopy(slices[0])
    unmarked.ImageOrientationPatient = [1, 0, 0, 0, 0, -1]
    [report], [screenshot] = other_series(slices[:1], Modality="SR"), other_series(slices[:1])
    del report.PixelData, screenshot.ImagePositionPatient
    pet = other_series(slices, Modality="PT")
    folder = files.dicom([*localisers, unmarked, report, screenshot, *pet, *slices])
    (folder / "notes.txt").write_text("not DICOM " * 100)
    (folder / "empty").touch()
    (folder / "Thumbs.db").write_bytes(np.random.default_rng(0).bytes(5000))
    chest.assert_clean(read_scan(folder))


def test_dicomdir(chest, tmp_path):
    disc = FileSet()
    for one in chest.slices():
        disc.add(one)
    disc.write(tmp_path)
    chest.assert_clean(read_scan(tmp_path))
    chest.assert_clean(read_scan(tmp_path / "DICOMDIR"))


def test_duplicated_slices(chest, files):
    slices = chest.slices()
    renamed = copy.deepcopy(slices[20])
    renamed.SOPInstanceUID = generate_uid()
    folder = files.dicom([slices[19], *slices, renamed, slices[21]])
    (folder / "000.dcm").write_bytes((folder / "000.dcm").read_bytes()[:-500])
    chest.assert_clean(read_scan(folder))


def test_several_series_are_listed_and_can_be_chosen(chest, files):
    slices = chest.slices()
    thick = other_series(slices[::3], SliceThickness=6, ConvolutionKernel="LUNG", SeriesNumber=7)
    folder = files.dicom(thick + slices)
    with pytest.raises(InputError, match=r"holds 2 CT series.*--series") as refusal:
        read_scan(folder)
    assert f"{thick[0].SeriesInstanceUID}   10 slices, 6" in str(refusal.value)
    assert f"{slices[0].SeriesInstanceUID}   30 slices, 2.0 mm, B30f" in str(refusal.value)
    assert "secret" not in str(refusal.value).lower()
    chest.assert_clean(read_scan(folder, series=slices[0].SeriesInstanceUID))
    assert read_scan(folder, series="7").acquisition.kernel == "LUNG"
    with pytest.raises(InputError, match=r"no CT series 1\.2\.3"):
        read_scan(folder, series="1.2.3")


@pytest.mark.parametrize("shift_mm", [0, 1])
def test_several_acquisitions_are_listed_and_can_be_chosen(chest, files, shift_mm):
    slices = chest.slices()
    uid = slices[0].SeriesInstanceUID
    later = other_series(slices, SeriesInstanceUID=uid, AcquisitionNumber=2)
    for one, other in zip(slices, later, strict=True):
        one.AcquisitionNumber = 1
        other.ImagePositionPatient[2] += shift_mm
    folder = files.dicom(later + slices)
    with pytest.raises(InputError, match=rf"(?s)2 CT series or acquisitions.*{uid}:1.*{uid}:2"):
        read_scan(folder, series=uid)
    chest.assert_clean(read_scan(folder, series=f"{uid}:1"))


@pytest.mark.parametrize("numbered_by_slice", [False, True])
def test_acquisitions_that_cannot_be_told_apart_are_refused(chest, files, numbered_by_slice):
    slices = chest.slices()
    slices += other_series(slices, SeriesInstanceUID=slices[0].SeriesInstanceUID)
    for number, one in enumerate(slices):
        one.AcquisitionNumber = number * numbered_by_slice
    with pytest.raises(InputError, match=r"several acquisitions.*000\.dcm and 030\.dcm"):
        read_scan(files.dicom(slices))


def test_steps_of_a_sequential_scan_are_one_acquisition(chest, files):
    slices = chest.slices()
    for k, one in enumerate(slices):
        one.AcquisitionNumber = k // 8
    uid = slices[0].SeriesInstanceUID
    meeting = other_series(slices[7:8], SeriesInstanceUID=uid, AcquisitionNumber=1)
    chest.assert_clean(read_scan(files.dicom(meeting + slices)))


def test_not_ct(chest, files):
    with pytest.raises(InputError, match=r"not a CT series.*modality MR"):
        read_scan(files.dicom(other_series(chest.slices(), Modality="MR")))


def test_iodine_map_is_not_hounsfield(chest, files):
    with pytest.raises(InputError, match="MGML, not Hounsfield"):
        read_scan(files.dicom(other_series(chest.slices(), RescaleType="MGML")))


def test_lost_rescale_intercept(chest, files):
    with pytest.raises(InputError, match="offset by 1024"):
        read_scan(files.dicom(other_series(chest.slices(), RescaleIntercept=0)))


def test_missing_empty_and_foreign_paths(chest, files, tmp_path):
    with pytest.raises(InputError, match="nowhere does not exist"):
        read_scan(tmp_path / "nowhere")
    with pytest.raises(InputError, match="holds no DICOM files"):
        read_scan(tmp_path)
    (tmp_path / "photo.png").write_bytes(b"\x89PNG" + bytes(500))
    with pytest.raises(InputError, match=r"photo\.png is not a CT"):
        read_scan(tmp_path / "photo.png")
    with pytest.raises(InputError, match="fewer than 3 CT slices"):
        read_scan(files.dicom(chest.slices()[:1]))
