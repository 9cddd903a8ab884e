"""Slices in any pose give the patient's true geometry; missing ones are never passed over."""

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from pydicom.uid import JPEGLSLossless
from scipy.spatial.transform import Rotation

from spicula.core.errors import InputError
from spicula.core.geometry import Volume
from spicula.core.nodule import Nodule
from spicula.io.clicks import point_of_voxel
from spicula.io.masks import read_mask, write_mask
from spicula.io.scans import read_scan

UNEVEN_MM = np.cumsum([-170] + [3.0] * 8 + [1.25] * 6 + [2.0] * 8)


def nodule_of(chest, scan):
    return Nodule.from_scan(scan, Volume(chest.mask, chest.grid), 3)


def tilted(chest, degrees=20):
    tilt = np.radians(degrees)
    positions = [(-61.5, 20.25, z) for z in np.arange(-165, -125, 1.5)]
    return chest.slices_at(positions, (1, 0, 0, 0, np.cos(tilt), np.sin(tilt)))


def oblique(chest):
    axes = Rotation.from_euler("xyz", (25, -15, 35), degrees=True).as_matrix().T
    positions = [chest.centre + (-14, -15, depth) @ axes for depth in np.arange(-16, 16, 1.5)]
    return chest.slices_at(positions, axes[:2].ravel())


def uneven(chest):
    return chest.slices_at([(-61.5, 20.25, z) for z in UNEVEN_MM])


@pytest.mark.parametrize(
    ("position", "x", "y"), [("FFS", -1, 1), ("HFP", -1, -1), ("FFP", 1, -1), ("HFS", 1, 1)]
)
def test_feet_first_and_prone(chest, files, position, x, y):
    slices = chest.slices()
    for k, one in enumerate(slices):
        one.PatientPosition, one.ImageOrientationPatient = position, [x, 0, 0, 0, y, 0]
        one.ImagePositionPatient = chest.grid.point_at((k, 39 * (y < 0), 47 * (x < 0))).tolist()
        one.PixelData = one.pixel_array[::y, ::x].tobytes()
    scan = read_scan(files.dicom(slices))
    chest.assert_clean(scan)
    assert scan.position == ("prone" if position.endswith("P") else "supine")


def test_coronal_series_keeps_its_voxels(chest, files):
    slices = (chest.slices() + chest.slices())[:40]
    for j, one in enumerate(slices):
        one.ImageOrientationPatient = [1, 0, 0, 0, 0, -1]
        one.ImagePositionPatient = chest.grid.point_at((29, j, 0)).tolist()
        one.Rows, one.PixelSpacing = 30, [2, 0.625]
        one.PixelData = (chest.hu[::-1, j] + 1024).tobytes()
    chest.assert_clean(read_scan(files.dicom(slices)))


def test_overlapping_slices_are_spaced_by_position(chest, files):
    slices = chest.slices()
    for one in slices:
        one.SliceThickness = one.SpacingBetweenSlices = 4
    scan = read_scan(files.dicom(slices))
    chest.assert_clean(scan)
    assert scan.thickness_mm == 4


def test_rounded_positions_are_even(chest, files):
    slices = chest.slices()
    for k, one in enumerate(slices):
        one.ImagePositionPatient[2] = round(0.625 * k, 2)
    scan = read_scan(files.dicom(slices))
    np.testing.assert_array_equal(scan.read(np.s_[:, :, :]), chest.hu)
    assert scan.grid.spacing_zyx[0] == pytest.approx(0.625, abs=1e-3)
    assert scan.warnings == ()


@pytest.mark.parametrize(("pose", "word"), [(tilted, "tilt"), (oblique, "obl"), (uneven, "uneven")])
def test_true_geometry_there_and_back(chest, files, tmp_path, pose, word):
    scan = read_scan(files.dicom(pose(chest)))
    ball = chest.assert_true_geometry(scan)
    assert [word in warning for warning in scan.warnings] == [True]
    write_mask(ball, scan, tmp_path / "mask.nii.gz")
    shapes = sitk.LabelShapeStatisticsImageFilter()
    shapes.Execute(sitk.ReadImage(tmp_path / "mask.nii.gz"))
    np.testing.assert_allclose(shapes.GetCentroid(1), chest.centre, atol=0.35)
    chest.assert_ball(read_mask(tmp_path / "mask.nii.gz", scan)[0])


@pytest.mark.parametrize("pose", [tilted, oblique, uneven])
def test_voxel_clicks_follow_the_headers(chest, files, pose):
    slices = pose(chest)
    across, down = np.reshape(slices[9].ImageOrientationPatient, (2, 3))
    expected = slices[9].ImagePositionPatient + 20 * 0.625 * across + 11 * 0.75 * down
    found = point_of_voxel(read_scan(files.dicom(slices)), (20, 11, 9))
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("pose", [tilted, uneven])
def test_mask_drawn_on_itk_reading_lands_on_its_slices(chest, files, pose):
    folder = files.dicom(pose(chest))
    drawn = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))) > -405
    mask, warnings = read_mask(drawn, read_scan(folder), segment="lesion 2")
    chest.assert_ball(mask)
    assert "evenly stacked" in warnings[0]


def test_beyond_a_tilted_scan_nothing_is_measured(chest, files):
    scan = read_scan(files.dicom(tilted(chest)))
    _, measured = scan.region(chest.centre, 100)
    volume_mm3 = 27 * 1.5 * np.cos(np.radians(20)) * 30 * 30
    assert measured.sum() * scan.grid.voxel_mm3 == pytest.approx(volume_mm3, rel=0.05)


def test_a_shifted_slice_is_refused(chest, files):
    slices = chest.slices()
    slices[12].ImagePositionPatient[0] += 3
    with pytest.raises(InputError, match="shifted against each other"):
        read_scan(files.dicom(slices))


def spoiled(chest, files, k, how):
    slices = chest.slices()
    if how.startswith("compressed"):
        slices[k].compress(JPEGLSLossless)
    file = files.dicom(slices) / f"{k:03}.dcm"
    data = file.read_bytes()
    cut = {"emptied": 0, "cut in header": 500, "cut in pixels": -900, "compressed, cut": -900}
    if how == "deleted":
        file.unlink()
    else:
        file.write_bytes(data[: cut[how]] if how in cut else data[:-900] + bytes(800) + data[-100:])
    return file.parent


SPOILS = ["deleted", "emptied", "cut in header", "cut in pixels", "compressed, cut", "compressed"]


@pytest.mark.parametrize("how", SPOILS)
@pytest.mark.parametrize("k", [20, 25])
def test_a_lost_slice_through_or_beside_the_nodule_is_refused(chest, files, how, k):
    scan = read_scan(spoiled(chest, files, k, how))
    with pytest.raises(InputError, match=rf"z = {2 * k - 180}\.0 mm, through or beside the nodule"):
        Nodule.from_scan(scan, Volume(chest.mask, chest.grid), 0)


@pytest.mark.parametrize("how", SPOILS)
def test_a_lost_slice_far_from_the_nodule_is_a_warning(chest, files, how):
    scan = read_scan(spoiled(chest, files, 3, how))
    found, clean = nodule_of(chest, scan), nodule_of(chest, chest.scan)
    assert found.image.grid == clean.image.grid
    np.testing.assert_array_equal(found.image.values, clean.image.values)
    np.testing.assert_array_equal(scan.read(np.s_[3:4, :, :])[0], chest.hu[[2, 4]].mean(axis=0))
    assert "z = -174.0 mm" in scan.warnings[-1]


def test_runs_of_missing_slices_are_counted(chest, files):
    slices = chest.slices()
    del slices[9], slices[4:7], slices[1]
    scan = read_scan(files.dicom(slices))
    assert scan.grid == chest.grid
    assert [warning[:10] for warning in scan.warnings] == ["A slice is", "3 slices a", "A slice is"]


def test_truncated_multi_frame_file_is_refused(chest, files):
    file = files.dicom([chest.enhanced()]) / "000.dcm"
    file.write_bytes(file.read_bytes()[:-5000])
    with pytest.raises(InputError, match="truncated"):
        read_scan(file)


@pytest.fixture(scope="module")
def five_slices(chest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("five")
    for k, one in enumerate(chest.slices()[:5]):
        one.save_as(folder / str(k))
    return folder, (folder / "2").read_bytes()


@given(st.lists(st.tuples(st.integers(128, 1100), st.integers(0, 255)), min_size=1, max_size=8))
def test_a_damaged_header_is_refused_or_spares_the_other_slices(chest, five_slices, changes):
    folder, data = five_slices[0], bytearray(five_slices[1])
    for at, byte in changes:
        data[at] = byte
    (folder / "2").write_bytes(data)
    try:
        scan = read_scan(folder)
    except InputError as refusal:
        assert "secret" not in str(refusal).lower()
    else:
        np.testing.assert_array_equal(scan.read(np.s_[:2, :, :]), chest.hu[:2])
