"""NIfTI, NRRD and MetaImage, read and written, against SimpleITK and NiBabel."""

import gzip
import subprocess
import sys
import tracemalloc
import zipfile

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from spicula.core.errors import InputError
from spicula.core.geometry import Volume
from spicula.io import limits
from spicula.io.clicks import point_of_voxel
from spicula.io.images import write_volume
from spicula.io.masks import read_mask, write_mask
from spicula.io.scans import fingerprint, read_scan

SUFFIXES = [".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"]
poses = st.tuples(st.permutations(range(3)), st.tuples(*[st.booleans()] * 3))


def posed(image, pose):
    return sitk.Flip(sitk.PermuteAxes(image, pose[0]), pose[1])


def nifti(chest, values=None, kind=nibabel.Nifti1Image):
    affine = np.diag([-0.625, -0.75, 2, 1])
    affine[:3, 3] = 61.5, -20.25, -180
    return kind((chest.hu if values is None else values).T, affine)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kind", [np.int16, np.float32, np.float64])
def test_formats_and_types(chest, files, suffix, kind):
    chest.assert_clean(read_scan(files.image(chest.image(chest.hu.astype(kind)), "肺 é" + suffix)))


@given(poses, poses, st.sampled_from([".nii", ".nrrd", ".mha"]))
def test_flipped_and_permuted_copies_are_identical(chest, tmp_path_factory, pose, other, suffix):
    path = tmp_path_factory.mktemp("posed") / f"ct{suffix}"
    sitk.WriteImage(image := posed(chest.image(), pose), path)
    scan = read_scan(path)
    chest.assert_clean(scan)
    assert scan.read(np.s_[2:9, 1:, :7]).flags.c_contiguous
    chest.assert_mask(found := read_mask(posed(chest.image(chest.mask), other), scan))
    assert point_of_voxel(scan, (3, 8, 21)) == image.TransformIndexToPhysicalPoint((3, 8, 21))
    write_mask(found[0], scan, path)
    written, expected = sitk.ReadImage(path), posed(chest.image(chest.mask), pose)
    assert written.IsSameImageGeometryAs(expected)
    assert sitk.Hash(written) == sitk.Hash(expected)


spans = st.builds(slice, st.integers(0, 50), st.integers(0, 50) | st.none(), st.integers(1, 4))


@given(poses, st.tuples(spans, spans, spans))
def test_any_box_reads_as_numpy_would(chest, pose, box):
    np.testing.assert_array_equal(read_scan(posed(chest.image(), pose)).read(box), chest.hu[box])


def test_awkward_spacing_gives_one_grid_in_every_format_and_pose(chest, files):
    image = chest.image()
    image.SetSpacing((0.820312, 0.820312, 1.8))
    image.SetOrigin((-228.800003, -210.1, -379.045))
    flipped = files.image(posed(image, ((2, 0, 1), (True, True, True))))
    assert read_scan(flipped).grid == read_scan(image).grid


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_fourth_axis(chest, files, suffix):
    chest.assert_clean(read_scan(files.image(sitk.JoinSeries([chest.image()]), "one" + suffix)))
    with pytest.raises(InputError, match="holds 2 volumes"):
        read_scan(files.image(sitk.JoinSeries([chest.image()] * 2), "two" + suffix))


def test_slightly_non_orthonormal_matrix(chest, tmp_path):
    error = np.zeros((4, 4))
    error[0, 1], error[2, 0], error[1, 2] = 6e-4, -4e-4, 1e-3
    for name, values in (("ct.nii", chest.hu), ("mask.nii", chest.mask.astype(np.uint8))):
        nibabel.save(nibabel.Nifti1Image(values.T, nifti(chest).affine + error), tmp_path / name)
    chest.assert_clean(scan := read_scan(tmp_path / "ct.nii"))
    chest.assert_mask(read_mask(tmp_path / "mask.nii", scan))
    chest.assert_mask(read_mask(chest.image(chest.mask), scan))


def test_nifti_2_big_endian_rescaled_and_in_metres(chest, tmp_path):
    image = nifti(chest, (2 * (chest.hu + 1024)).astype(">u2"), nibabel.Nifti2Image)
    header = image.header.as_byteswapped(">")
    image = nibabel.Nifti2Image(image.dataobj, np.diag([1e-3] * 3 + [1]) @ image.affine, header)
    image.header.set_slope_inter(0.5, -1024)
    image.header.set_xyzt_units("meter")
    nibabel.save(image, tmp_path / "ct.nii.gz")
    chest.assert_clean(read_scan(tmp_path / "ct.nii.gz"))


def test_rotated_image_is_put_in_true_geometry_and_its_mask_written_back(chest, tmp_path):
    axes = Rotation.from_euler("xyz", (160, 20, -70), degrees=True).as_matrix()
    origin = chest.centre - axes @ (12, 12, 12)
    image = sitk.Resample(
        chest.image(),
        (48,) * 3,
        sitk.Transform(),
        sitk.sitkLinear,
        origin,
        (0.5,) * 3,
        axes.flat,
        -900,
    )
    scan = read_scan(image)
    write_mask(chest.assert_true_geometry(scan), scan, tmp_path / "mask.nii")
    assert sitk.ReadImage(tmp_path / "mask.nii").IsSameImageGeometryAs(image, 1e-4, 1e-5)
    header = nibabel.load(tmp_path / "mask.nii").header
    np.testing.assert_allclose(header.get_qform(), header.get_sform(), atol=1e-5)


def test_nan_is_padding(chest):
    hu = chest.hu.astype(np.float32)
    hu[:, :4] = np.nan
    region, measured = read_scan(chest.image(hu)).region(chest.centre, 100)
    assert (region.values[:, :4] == -1024).all()
    np.testing.assert_array_equal(measured, ~np.isnan(hu))


def padded(hu, value):
    return np.pad(hu[:, 6:], ((0, 0), (6, 0), (0, 0)), constant_values=value)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda hu: np.clip((hu + 1000) / 1400 * 255, 0, 255).astype(np.uint8), "windowed"),
        (lambda hu: (hu + 1000) / 1400, "normalised"),
        (lambda hu: (hu - hu.mean()) / hu.std(), "normalised"),
        (lambda hu: hu > -400, "mask"),
        (lambda hu: np.clip(hu, -160, 240), "windowed"),
        (lambda hu: hu + 1024, "offset by 1024"),
        (lambda hu: hu + 1000, "offset by 1024"),
        (lambda hu: padded(hu, -2048) + 1024, "offset by 1024"),
        (lambda hu: padded(hu, -3024) + 1024, "offset by 1024"),
        (lambda hu: hu - 1024, "offset by -1024"),
        (lambda hu: np.where(hu > -200, 1000, hu) - 1024, "offset by -1024"),
        (lambda hu: hu * 10, "scaled"),
    ],
)
def test_values_that_are_not_hounsfield(chest, change, cause):
    with pytest.raises(InputError, match=f"not in Hounsfield units.*{cause}"):
        read_scan(chest.image(change(chest.hu)))


@pytest.mark.parametrize("padding_hu", [-1500, -2000, -2048, -3024])
def test_padding_that_was_interpolated_is_no_offset(chest, padding_hu):
    hu = chest.hu.astype(np.float32)
    hu[:, :10] = np.random.default_rng(0).normal(padding_hu, 1, hu[:, :10].shape)
    assert read_scan(chest.image(hu)).grid == chest.grid


@pytest.mark.parametrize("nodule_hu", [-600, 40, 1000])
def test_a_ball_without_noise_is_hounsfield(chest, nodule_hu):
    assert read_scan(chest.image(np.where(chest.mask, nodule_hu, -850))).grid == chest.grid


def test_image_that_lost_its_geometry(chest):
    assert "default geometry" in read_scan(sitk.GetImageFromArray(chest.hu)).warnings[0]
    with pytest.raises(InputError, match="lost its geometry"):
        read_scan(sitk.GetImageFromArray(np.tile(chest.hu[:3], (1, 13, 11))))


def test_voxel_size_in_the_wrong_unit(chest):
    image = chest.image()
    image.SetSpacing((0.0007, 0.0007, 0.002))
    with pytest.raises(InputError, match=r"0\.0007 × 0\.002 mm.*millimetres"):
        read_scan(image)


def test_single_slices_and_colour(chest, files):
    with pytest.raises(InputError, match="2D image"):
        read_scan(files.image(chest.image()[:, :, 0]))
    with pytest.raises(InputError, match="single slice"):
        read_scan(files.image(chest.image()[:, :, :1]))
    with pytest.raises(InputError, match="3 volumes or colour"):
        read_scan(files.image(sitk.Compose([chest.image()] * 3), "rgb.nrrd"))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("kept", [0, 0.002, 0.8])
def test_truncated_file(chest, tmp_path, suffix, compressed, kept):
    sitk.WriteImage(chest.image(), tmp_path / f"ct{suffix}", compressed)
    data = max(tmp_path.iterdir(), key=lambda file: file.stat().st_size)
    data.write_bytes(data.read_bytes()[: int(kept * data.stat().st_size)])
    with pytest.raises(InputError, match=f"ct{suffix} cannot be read: it is truncated"):
        read_scan(tmp_path / f"ct{suffix}")


def test_wrong_gzip_checksum(chest, files):
    path = files.image(chest.image())
    path.write_bytes(path.read_bytes()[:-8] + bytes(4) + path.read_bytes()[-4:])
    with pytest.raises(InputError, match="damaged"):
        read_scan(path)


def test_too_many_voxels_are_refused_from_the_header(chest, files, tmp_path):
    header = nifti(chest).header
    header.set_data_shape((2000, 2000, 2000))
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(4)))
    (tmp_path / "b.nrrd").write_text(
        "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2000 2000 2000\nencoding: raw\n\n"
    )
    slices = chest.slices()
    for one in slices:
        one.Rows = one.Columns = 8000
    tracemalloc.start()
    for path in (tmp_path / "a.nii.gz", tmp_path / "b.nrrd", files.dicom(slices)):
        with pytest.raises(InputError, match="more than the limit of 1,073,741,824"):
            read_scan(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 50e6


def test_archive_that_expands_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "ct.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("slice", bytes(10**6 + 1))
    with pytest.raises(InputError, match="expands to 1,000,001 bytes"):
        read_scan(tmp_path / "ct.zip")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_written_volume_is_in_true_position(chest, tmp_path, suffix):
    write_volume(Volume(chest.hu, chest.grid).cropped(np.s_[2:, 3:, 4:]), tmp_path / f"a{suffix}")
    written, expected = sitk.ReadImage(tmp_path / f"a{suffix}"), chest.image()[4:, 3:, 2:]
    assert written.IsSameImageGeometryAs(expected)
    assert sitk.Hash(written) == sitk.Hash(expected)


def test_unknown_output_format_leaves_nothing(chest, tmp_path):
    with pytest.raises(InputError, match=r"End its name in \.nii"):
        write_volume(Volume(chest.hu, chest.grid), tmp_path / "a.png")
    assert not list(tmp_path.iterdir())


def test_written_series_is_the_volume_to_itk(chest):
    image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(chest.folder)))
    assert image.IsSameImageGeometryAs(chest.image())
    np.testing.assert_array_equal(sitk.GetArrayFromImage(image), chest.hu)


def test_from_dicom_to_a_mask_file_imports_nothing_heavy(chest, tmp_path):
    script = f"""
import sys
from spicula.core.geometry import Volume
from spicula.io.masks import write_mask
from spicula.io.scans import read_scan
scan = read_scan({str(chest.folder)!r})
region, _ = scan.region({chest.centre.tolist()}, 9)
write_mask(Volume(region.values > -400, region.grid), scan, {str(tmp_path / "m.nii.gz")!r})
print(*{{"SimpleITK", "pydicom", "pandas", "nibabel", "scipy"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_fingerprint_follows_every_file_behind_a_path(chest, files):
    folder, mhd = files.dicom(chest.slices()), files.image(chest.image(), "a.mhd")
    nhdr, single = files.image(chest.image(), "b.nhdr"), files.image(chest.image(), "c.nii")
    behind = {
        folder: folder / "007.dcm",
        folder / "000.dcm": folder / "008.dcm",
        mhd: mhd.with_suffix(".raw"),
        nhdr: nhdr.with_suffix(".raw"),
        single: single,
    }
    for path, file in behind.items():
        before = fingerprint(path)
        (file.parent / "bystander.txt").write_text("" if path == folder else str(path))
        assert path == folder or fingerprint(path) == before
        before = fingerprint(path)
        file.write_bytes(file.read_bytes() + b"\0\0")
        assert fingerprint(path) != before
