import csv

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from spicula.core.errors import InputError
from spicula.core.nodule import Nodule
from spicula.core.phantoms import lung_crop
from spicula.features import catalogue, pictures
from spicula.features.context import Context
from spicula.features.distance import distance_to
from spicula.features.settings import Settings
from spicula.io.images import write_volume
from spicula.io.masks import read_mask
from spicula.io.scans import read_scan

FAMILIES = catalogue.DEFAULT_FAMILIES
MARGIN_MM = catalogue.margin_mm(FAMILIES, Settings())
masks = arrays(bool, (3, 5, 6), elements=st.booleans(), fill=st.nothing()).filter(np.any)


@pytest.fixture(scope="module")
def phantom():
    return lung_crop(11, spicules=12, feeders=3, spacing_zyx=(2.5, 0.8, 0.8), size_mm=120)


def context_from(scan, mask, margin_mm=MARGIN_MM):
    return Context(Nodule.from_scan(scan, mask, margin_mm), Settings())


def context_from_files(image, mask):
    scan = read_scan(image)
    return context_from(scan, read_mask(mask, scan)[0])


def assert_same(found, expected, tolerance):
    assert found == pytest.approx(expected, rel=tolerance, abs=tolerance, nan_ok=True)


def test_one_millimetre_image_is_untouched():
    crop = lung_crop(9, offset_mm=(0.3, 0.4, 0.2))
    context = context_from(crop.scan, crop.masks[0])
    np.testing.assert_array_equal(context.image.values, np.maximum(crop.hu.values, -1024))
    np.testing.assert_array_equal(context.mask.values, crop.masks[0].values)
    assert context.grid.origin == pytest.approx(crop.hu.grid.origin)


def test_resampled_image_is_in_true_position(context_of, ball):
    context = context_of(ball(5), lambda x, y, z: x + 2 * y + 3 * z, spacing_zyx=(2.5, 0.7, 0.6))
    points = context.grid.point_at(np.argwhere(context.mask.values))
    assert context.image.values[context.mask.values] == pytest.approx(points @ (1, 2, 3), abs=1e-3)
    assert points.mean(axis=0) == pytest.approx([0, 0, 0], abs=0.1)


@given(mask=masks, slice_mm=st.sampled_from([0.3, 1, 2.5, 5]), pixel_mm=st.floats(0.3, 1.4))
def test_any_mask_keeps_its_volume_and_gives_a_row(context_of, mask, slice_mm, pixel_mm):
    spacing = np.array([slice_mm, pixel_mm, pixel_mm])

    def inside(x, y, z):
        return np.pad(mask, [(6, n - 6 - m) for n, m in zip(x.shape, mask.shape, strict=True)])

    context = context_of(inside, spacing_zyx=tuple(spacing), half_size_mm=8.5 * spacing)
    assert context.mask.values.sum() == pytest.approx(mask.sum() * spacing.prod(), abs=1)
    values = list(catalogue.extract(context, FAMILIES).values())
    assert not np.isinf(values).any()
    assert context.warnings


def test_region_over_the_size_limit_is_refused(context_of, ball):
    context = context_of(ball(40), spacing_zyx=(4, 4, 4), half_size_mm=80, spacing_mm=0.25)
    with pytest.raises(InputError, match="the limit is 40 million"):
        catalogue.extract(context, ["shape"])


@given(masks)
def test_distance_equals_scipy(mask):
    np.testing.assert_allclose(distance_to(mask), ndimage.distance_transform_edt(~mask), rtol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_values_depend_neither_on_the_crop_nor_on_other_families(phantom, family):
    margin_mm = catalogue.margin_mm([family], Settings())
    tight = catalogue.extract(context_from(phantom.scan, phantom.masks[0], margin_mm), [family])
    wide = catalogue.extract(context_from(phantom.scan, phantom.masks[0], 99), [family])
    assert np.isfinite(list(tight.values())).all()
    assert_same(tight, wide, 1e-9)


@pytest.mark.parametrize("orientation", ["RAI", "SLP", "AIR"])
def test_flipped_and_permuted_files_give_the_same_features(phantom, tmp_path, orientation):
    rows = []
    for code in ("LPS", orientation):
        paths = tmp_path / f"{code}.nii", tmp_path / f"{code}-mask.nii"
        for volume, path in zip((phantom.hu, phantom.masks[0]), paths, strict=True):
            write_volume(volume, path)
            sitk.WriteImage(sitk.DICOMOrient(sitk.ReadImage(path), code), path)
        rows.append(catalogue.extract(context_from_files(*paths), FAMILIES))
    assert len(rows[0]) == 2557
    assert_same(*rows, 1e-9)


def test_saved_volumes_line_up_with_the_scan(phantom, tmp_path):
    volumes = pictures.saved_volumes(context_from(phantom.scan, phantom.masks[0]))
    assert len(volumes) == 65
    saved = {}
    for name in ("rings", "gabor_dc", "vessels"):
        write_volume(volumes[name], tmp_path / f"{name}.nii.gz")
        saved[name] = sitk.ReadImage(tmp_path / f"{name}.nii.gz")
    centre = saved["rings"].TransformPhysicalPointToIndex(phantom.centres[0])[:2]
    assert saved["rings"][(*centre, 0)] == 1
    assert saved["gabor_dc"][(*centre, 0)] > -50
    points = volumes["vessels"].grid.point_at(np.argwhere(volumes["vessels"].values))
    assert np.median([phantom.hu.values[phantom.hu.grid.voxel_of(p)] for p in points]) > -400


def test_real_nodules_have_every_value_of_their_inner_regions(real_ct):
    rows = list(csv.DictReader((real_ct / "scans.csv").read_text().splitlines()))
    for row in rows[1:3]:
        values = catalogue.extract(
            context_from_files(real_ct / row["image"], real_ct / row["mask"]), FAMILIES
        )
        empty = [name for name, value in values.items() if not np.isfinite(value)]
        assert [name for name in empty if not name.startswith("vessels.")] == []
        volume_mm3 = values["shape.area_mean"] * values["shape.depth"]
        diameter_mm = (6 * volume_mm3 / np.pi) ** (1 / 3)
        assert diameter_mm == pytest.approx(float(row["reader_diameter_mm"]), abs=0.02)
