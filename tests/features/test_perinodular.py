import numpy as np
import pytest
from scipy import ndimage, stats

from spicula.features import pictures
from spicula.features.rings import rings_of

OFF_CENTRE = (0.2, 0.35, 0)


def lung_with(ball, *shapes):
    """Noisy lung around a 12 mm nodule, with each (region, HU) drawn into it."""

    def hu(x, y, z):
        image = np.random.default_rng(0).uniform(-880, -780, x.shape)
        for region, value in ((ball(6), 30), *shapes):
            image[region(x, y, z)] += value + 830
        return image

    return hu


def label_at(context, x, y):
    labels = pictures.ring_labels(context)
    return labels.values[labels.grid.voxel_of((x, y, labels.grid.origin[2]))]


def test_features_equal_scipy_on_independent_rings(context_of, ball, features):
    context = context_of(ball(6), lung_with(ball), half_size_mm=(8, 52, 52))
    values = features(context, "perinodular")
    assert len(values) == 1776
    assert np.isfinite(list(values.values())).all()

    hu, mask = context.nodule.image.values[8].astype(float), context.nodule.mask.values[8]
    expected_maps = {
        "laws_e5l5": ndimage.convolve(hu, np.outer([1, 4, 6, 4, 1], [-1, -2, 0, 2, 1])),
        "gabor_dc": ndimage.gaussian_filter(hu, 1.5, radius=5),
    }
    distance = ndimage.distance_transform_edt(~mask)
    functions = {"median": np.median, "sd": np.std, "skewness": stats.skew}
    for n, region in enumerate(["nodule", *(f"ring{n}" for n in range(1, 7))]):
        pixels = (distance > 5 * (n - 1)) & (distance <= 5 * n)
        for name, image in expected_maps.items():
            for statistic, function in (functions | {"kurtosis": stats.kurtosis}).items():
                expected = pytest.approx(function(image[pixels]), rel=1e-4, abs=0.01)
                assert values[f"{region}_{name}_{statistic}"] == expected
    assert values["shape_area"] == mask.sum()
    assert values["shape_width"] == values["shape_height"] == 13


def test_rings_keep_small_vessels_and_drop_wall_air_and_large_vessels(context_of, ball):
    hu = lung_with(
        ball,
        (lambda x, y, z: np.hypot(x - 14, y) < 1.5, 30),
        (lambda x, y, z: np.hypot(x, y - 16) < 3.5, 30),
        (lambda x, y, z: np.hypot(x, y + 16) < 3.5, -1000),
        (lambda x, y, z: x < -15, 30),
    )
    context = context_of(ball(6), hu, half_size_mm=(12, 40, 40))
    assert [label_at(context, x, 0) for x in (0, 9, 14, 19, 24, 29, 34, 37)] == [*range(1, 8), 0]
    assert label_at(context, 0, 16) == label_at(context, 0, -16) == label_at(context, -19, 0) == 0


def test_rings_beyond_the_image_are_empty(context_of, ball, features):
    context = context_of(ball(6), lung_with(ball), half_size_mm=(8, 22, 22))
    values = features(context, "perinodular")
    filled = {name.split("_")[0] for name, value in values.items() if np.isfinite(value)}
    assert filled == {"nodule", "ring1", "ring2", "ring3", "shape"}
    assert context.warnings[0].startswith("Under 80% of perinodular ring 4")


def test_padding_counts_as_outside_the_image(context_of, ball):
    hu = lung_with(ball, (lambda x, y, z: x > 14, -3000))
    context = context_of(ball(6), hu, half_size_mm=(8, 40, 40))
    assert set(np.unique(rings_of(context).labels)) == {0, 1, 2, 3}


def test_mask_over_padding_has_no_texture(context_of, ball, features):
    context = context_of(ball(6), lung_with(ball, (lambda x, y, z: x > 0, -3000)))
    for family in ("perinodular", "classic", "histogram", "ipris", "shape"):
        assert np.isnan(list(features(context, family).values())).all()


def test_ring_without_lung_is_empty(context_of, ball, features):
    hu = lung_with(ball, (lambda x, y, z: np.hypot(x, y) > 11, -1000))
    context = context_of(ball(6), hu, half_size_mm=(8, 20, 20), ring_count=2)
    values = features(context, "perinodular")
    assert len(values) == 3 * 252 + 12
    assert np.isnan(values["ring2_gabor_dc_median"])
    assert "ring 2 has under 10 pixels of lung" in context.warnings[0]


def test_wavelengths_that_the_grid_cannot_hold_are_empty(context_of, ball, features):
    context = context_of(ball(6), lung_with(ball), spacing_mm=2, ring_count=1)
    values = features(context, "perinodular")
    assert np.isnan(values["nodule_gabor_4mm_0deg_median"])
    assert np.isfinite(values["nodule_gabor_6mm_0deg_median"])
    assert "lower spacing_mm" in context.warnings[0]


def test_classic_is_measured_inside_the_largest_slice(context_of, ball, features):
    context = context_of(ball(6), lambda x, y, z: 8 * x + 6 * y + 20 * z - 400)
    values = features(context, "classic")
    assert len(values) == 645
    assert values["gradient_magnitude_mean"] == pytest.approx(10)
    assert values["grey_mean_mean"] == pytest.approx(-400)
    # Over a disc, a coordinate has an SD of r/2 and an excess kurtosis of −1.
    assert values["grey_mean_sd"] == pytest.approx(30, rel=0.01)
    assert values["grey_mean_kurtosis"] == pytest.approx(-1, abs=0.03)


def test_classic_and_perinodular_agree_on_the_maps_they_share(context_of, ball, features):
    context = context_of(ball(6), lung_with(ball), offset_mm=OFF_CENTRE)
    perinodular, classic = features(context, "perinodular"), features(context, "classic")
    shared = [name for name in classic if f"nodule_{name}" in perinodular]
    assert len(shared) == 4 * (13 + 25 + 8)
    for name in shared:
        assert classic[name] == pytest.approx(perinodular[f"nodule_{name}"], rel=1e-4, abs=1e-3)
