"""Masks in image files: any grid and any values give the clean mask, or a refusal."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from spicula.core.errors import InputError
from spicula.core.geometry import Volume
from spicula.io.masks import read_mask, write_mask


def resampled(image, spacing, origin, size):
    return sitk.Resample(image, size, sitk.Transform(), sitk.sitkNearestNeighbor, origin, spacing)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
@pytest.mark.parametrize("value", [np.uint8(1), np.uint8(255), np.int16(1000), np.float32(1)])
def test_cropped_and_flipped_with_any_value(chest, files, suffix, value):
    image = sitk.Flip(chest.image(chest.mask * value)[9:35, 6:30, 15:25], (True, False, True))
    chest.assert_mask(read_mask(files.image(image, "mask" + suffix), chest.scan))


@pytest.mark.parametrize(("full", "kind"), [(1, np.float32), (255, np.float32), (255, np.uint8)])
def test_fractional_values_are_cut_at_half(chest, full, kind):
    soft = ndimage.gaussian_filter(chest.mask.astype(float), 0.5)
    values = np.round(soft * full).astype(kind) if kind == np.uint8 else (soft * full).astype(kind)
    chest.assert_mask(read_mask(chest.image(values), chest.scan), soft >= 0.5)


def test_labels_that_nibabel_stored_with_a_scale(chest, files):
    labels = chest.mask * 2.0
    labels[:3] = 7
    path = files.image(chest.image(labels))
    image = nibabel.load(path)
    nibabel.save(nibabel.Nifti1Image(image.get_fdata(), image.affine, dtype=np.int16), path)
    chest.assert_mask(read_mask(path, chest.scan, segment=2))


def test_finer_grid_gives_the_same_voxels(chest):
    step = np.array(chest.grid.spacing_zyx[::-1]) / 2
    fine = resampled(chest.image(chest.mask), step, chest.grid.origin - step / 2, (96, 80, 60))
    chest.assert_mask(read_mask(fine, chest.scan))


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.4, 0.4, 0.9), (0.625, 0.75, 2)])
def test_another_grid_keeps_place_and_volume(chest, spacing):
    origin = np.array([-56.2, 25.7, -147.6])
    points = origin + np.moveaxis(np.indices((40, 40, 40)), 0, -1)[..., ::-1] * spacing
    image = sitk.GetImageFromArray((np.linalg.norm(points - chest.centre, axis=-1) <= 5) * 1)
    image.SetOrigin(origin)
    image.SetSpacing(spacing)
    mask = read_mask(image, chest.scan)[0]
    centroid = mask.grid.point_at(np.argwhere(mask.values).mean(axis=0))
    np.testing.assert_allclose(centroid, chest.centre, atol=0.5)
    assert mask.values.sum() == pytest.approx(chest.mask.sum(), rel=0.06)


def test_a_mask_of_another_series_gets_a_warning(chest):
    image = chest.image(chest.mask)
    assert read_mask(image, chest.scan)[1] == ()
    image.SetSpacing(np.multiply(image.GetSpacing(), (0.9, 0.9, 1)))
    assert "another series" in read_mask(image, chest.scan)[1][0]


def test_half_a_voxel_off_neither_grows_nor_shrinks(chest):
    image = chest.image(chest.mask)
    image.SetOrigin(np.add(chest.grid.origin, (0, 0, 1)))
    assert read_mask(image, chest.scan)[0].values.sum() == chest.mask.sum()


def test_label_map_needs_a_choice(chest):
    labels = chest.mask * np.uint8(4)
    labels[:5] = 9
    with pytest.raises(InputError, match=r"2 segments.*--segment.*\n  4\n  9$"):
        read_mask(chest.image(labels), chest.scan)
    with pytest.raises(InputError, match="no segment '5'"):
        read_mask(chest.image(labels), chest.scan, segment="5")
    chest.assert_mask(read_mask(chest.image(labels), chest.scan, segment="4"))


def test_slicer_segments_that_overlap(chest, files):
    lung = chest.hu < -400
    core = ndimage.binary_erosion(chest.mask)
    image = sitk.Compose(chest.image((lung + 2 * core).astype(np.uint8)), chest.image(chest.mask))
    segments = [("lung", 0, 1), ("Nodule é", 1, 1), ("core", 0, 2), ("not drawn", 0, 3)]
    for n, segment in enumerate(segments):
        for key, value in zip(("ID", "Name", "Layer", "LabelValue"), (n, *segment), strict=True):
            image.SetMetaData(f"Segment{n}_{key}", str(value))
    path = files.image(image, "a.seg.nrrd")
    with pytest.raises(InputError, match=r"3 segments.*\n  1   lung\n  2   Nodule é\n  3   core$"):
        read_mask(path, chest.scan)
    chest.assert_mask(read_mask(path, chest.scan, segment="nodule É"))
    chest.assert_mask(read_mask(path, chest.scan, segment=3), core)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.seg.nrrd", "a.mha"])
def test_written_mask_is_on_the_scans_grid_and_reads_back(chest, tmp_path, name):
    write_mask(Volume(chest.mask, chest.grid).trimmed(), chest.scan, tmp_path / name)
    image = sitk.ReadImage(tmp_path / name)
    assert image.IsSameImageGeometryAs(chest.image())
    np.testing.assert_array_equal(sitk.GetArrayFromImage(image), chest.mask)
    segment = "Nodule" if "seg" in name else None
    chest.assert_mask(read_mask(tmp_path / name, chest.scan, segment=segment))


def test_a_far_speck_is_dropped_with_a_warning(chest):
    values = chest.mask.copy()
    values[2, 3:5, 3:5] = True
    mask, warnings = read_mask(chest.image(values), chest.scan)
    chest.assert_mask((mask, ()))
    assert warnings == ("Dropped a speck of 3.75 mm³ from the mask, over 5 mm from the rest.",)


def test_a_chain_of_near_pieces_is_kept(chest):
    values = chest.mask.copy()
    top = np.flatnonzero(values[:, 17, 21])[-1]
    values[[top + 2, top + 4, top + 6], 17, 21] = True
    chest.assert_mask(read_mask(chest.image(values), chest.scan), values)


def test_separate_lesions_are_listed_and_can_be_chosen(chest):
    second = np.zeros_like(chest.mask)
    second[2:5, 10:15, 10:15] = True
    image = chest.image(chest.mask | second)
    with pytest.raises(InputError, match="2 separate lesions") as refusal:
        read_mask(image, chest.scan)
    assert "'lesion 2'   70 mm³ at -54.0,29.2,-174.0" in str(refusal.value)
    chest.assert_mask(read_mask(image, chest.scan, segment="lesion 1"))
    chest.assert_mask(read_mask(image, chest.scan, segment="1, lesion 2"), second)
    with pytest.raises(InputError, match="no lesion 3"):
        read_mask(image, chest.scan, segment="lesion 3")


def test_many_small_lesions_are_not_specks(chest):
    values = np.zeros_like(chest.mask)
    values[::5, ::12, ::12] = True
    with pytest.raises(InputError, match=r"(?s)96 separate lesions.*lesion 30.*\n  \.\.\.$"):
        read_mask(chest.image(values), chest.scan)


def test_lost_geometry(chest, tmp_path):
    bare = sitk.GetImageFromArray(chest.mask.astype(np.uint8))
    spaced = sitk.Image(bare)
    spaced.SetSpacing(chest.grid.spacing_zyx[::-1])
    nibabel.save(nibabel.Nifti1Image(chest.mask.T.astype(np.uint8), None), tmp_path / "a.nii")
    for source in (bare, spaced, tmp_path / "a.nii"):
        with pytest.raises(InputError, match="lost its geometry"):
            read_mask(source, chest.scan)


def test_mask_off_the_image(chest):
    crop = chest.image(chest.mask)[9:35, 6:30, 15:25]
    for shift_mm, share in ((500, "100%"), (17, r"\d\d%")):
        crop.SetOrigin((-55.875, 24.75, -150 + shift_mm))
        with pytest.raises(InputError, match=rf"outside the image \({share}"):
            read_mask(crop, chest.scan)


def test_mask_of_another_scan_that_would_land_inside(chest):
    image = chest.image(chest.mask)
    image.SetOrigin(np.add(chest.grid.origin, (0, 0, -24)))
    with pytest.raises(InputError, match="24 mm off it"):
        read_mask(image, chest.scan)


def test_empty_missing_and_foreign_masks(chest, files, tmp_path):
    with pytest.raises(InputError, match=r"image\.nii\.gz is empty"):
        read_mask(files.image(chest.image(chest.mask & False)), chest.scan)
    with pytest.raises(InputError, match="does not exist"):
        read_mask(tmp_path / "none.nii", chest.scan)
    with pytest.raises(InputError, match=r"not a mask.*swapped"):
        read_mask(chest.image(), chest.scan)
    with pytest.raises(InputError, match="not a mask that Spicula reads"):
        read_mask(chest.folder, chest.scan)
