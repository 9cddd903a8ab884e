import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import ellipe
from skimage.measure import regionprops

from spicula.features.sections import measure_sections

OFF_CENTRE = (0.2, 0.35, 0.4)


def test_ball(context_of, ball, features):
    values = features(context_of(ball(12), offset_mm=OFF_CENTRE), "shape")
    assert len(values) == 24
    assert values["width"] == values["height"] == values["depth"] == 24
    # Over height, a section's radius has mean πr/4, and its area has mean 2πr²/3 and SD 2πr²/√45.
    assert values["area_mean"] == pytest.approx(2 / 3 * np.pi * 144, rel=0.01)
    assert values["area_sd"] == pytest.approx(2 * np.pi * 144 / 45**0.5, rel=0.02)
    assert values["radial_distance_mean"] == pytest.approx(3 * np.pi, rel=0.01)
    assert values["equivalent_diameter_mean"] == pytest.approx(6 * np.pi, rel=0.01)
    assert values["perimeter_mean"] == pytest.approx(6 * np.pi**2, rel=0.02)
    assert values["extent_mean"] == pytest.approx(np.pi / 4, abs=0.02)
    for name in ("compactness_mean", "roughness_mean", "elongation_mean", "convexity_mean"):
        assert values[name] == pytest.approx(1, abs=0.03)
    assert 0.97 < values["sphericity"] <= 1


@pytest.mark.parametrize("degrees", [0, 30, 45])
def test_prolate_ellipsoid(context_of, features, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))

    def inside(x, y, z):
        return ((x * cos + y * sin) / 18) ** 2 + ((y * cos - x * sin) / 9) ** 2 + (z / 9) ** 2 <= 1

    values = features(context_of(inside, offset_mm=OFF_CENTRE), "shape")
    e = np.sqrt(0.75)
    assert values["elongation_mean"] == pytest.approx(0.5, abs=0.01)
    assert values["eccentricity_mean"] == pytest.approx(e, abs=0.01)
    compactness = 4 * np.pi * (np.pi * 18 * 9) / (4 * 18 * ellipe(e**2)) ** 2
    assert values["compactness_mean"] == pytest.approx(compactness, abs=0.025)
    volume, area = 4 / 3 * np.pi * 18 * 81, 2 * np.pi * 81 * (1 + 2 / e * np.arcsin(e))
    assert values["sphericity"] == pytest.approx(36 * np.pi * volume**2 / area**3, abs=0.025)


def test_box(context_of, features):
    def inside(x, y, z):
        return (abs(x) < 20) & (abs(y) < 10) & (abs(z) < 15)

    values = features(context_of(inside, offset_mm=OFF_CENTRE), "shape")
    assert (values["width"], values["height"], values["depth"]) == (40, 20, 30)
    assert (values["area_mean"], values["area_sd"], values["extent_mean"]) == (800, 0, 1)
    assert values["elongation_mean"] == pytest.approx(0.5)
    assert [values["convexity_mean"], values["roughness_mean"]] == pytest.approx([1, 1])
    # A smooth surface rounds the edges, which costs a few percent of perimeter and area.
    assert values["perimeter_mean"] == pytest.approx(120, rel=0.025)
    area = (36 * np.pi * 24000**2 / values["sphericity"]) ** (1 / 3)
    assert area == pytest.approx(5200, rel=0.045)


def test_cross_is_rough_and_concave():
    mask = np.zeros((1, 60, 60), bool)
    mask[0, 20:40] = mask[0, :, 20:40] = True
    measures = measure_sections(mask, 0.5)
    assert measures["area"] == 500
    assert measures["convexity"] == pytest.approx(5 / 7, rel=0.03)
    assert measures["roughness"] == pytest.approx(12 / (4 + 4 * 2**0.5), rel=0.025)


def test_cavity_takes_area_but_adds_no_perimeter():
    radius = np.hypot(*np.mgrid[-20:20, -20:20] + 0.3)[None]
    measures = measure_sections((radius < 16) & (radius > 8), 1)
    assert measures["perimeter"] == pytest.approx(32 * np.pi, rel=0.02)
    assert measures["convexity"] == pytest.approx(0.75, abs=0.02)


@given(arrays(bool, (1, 7, 9), elements=st.booleans(), fill=st.nothing()).filter(np.any))
def test_any_section_agrees_with_scikit_image(mask):
    measures = measure_sections(mask, 1)
    (region,) = regionprops(mask[0].astype(int))
    major, minor = np.add(region.inertia_tensor_eigvals, 1 / 12)
    assert measures["extent"] == pytest.approx(region.extent)
    assert measures["elongation"] == pytest.approx(np.sqrt(minor / major))
    assert 0 < measures["compactness"] <= 1
    assert 0 < measures["convexity"] <= 1 + 1e-4


@pytest.mark.parametrize("slice_mm", [0.6, 1, 1.25, 2, 2.5])
def test_volume_of_a_10_mm_ball_at_any_slice_spacing(context_of, ball, features, slice_mm):
    volumes = []
    for offset in np.arange(8) / 8 * slice_mm:
        context = context_of(
            ball(5), spacing_zyx=(slice_mm, 0.7, 0.7), half_size_mm=9, offset_mm=(0.1, 0.3, offset)
        )
        values = features(context, "shape")
        volumes.append(values["area_mean"] * values["depth"])
    assert np.mean(volumes) == pytest.approx(np.pi * 1000 / 6, rel=0.01)


def test_one_voxel_has_values_but_no_sd(context_of, ball, features):
    context = context_of(ball(0.1))
    empty = {name for name, value in features(context, "shape").items() if np.isnan(value)}
    assert len(empty) == 10
    assert all(name.endswith("_sd") for name in empty)
    assert context.warnings == ["The nodule lies in one slice, so shape has no SD over slices."]


def test_half_a_nodule_at_the_end_of_the_scan_has_no_shape(context_of, ball, features):
    context = context_of(ball(8), half_size_mm=12, offset_mm=(0, 0, 12))
    assert np.isnan(list(features(context, "shape").values())).all()
    assert "The image ends at 2" in context.warnings[0]


def test_nodule_that_just_touches_the_end_is_measured_with_a_warning(context_of, ball, features):
    context = context_of(ball(8), half_size_mm=12, offset_mm=(0, 0, 5))
    assert features(context, "shape")["width"] == 17
    assert "touches the end of the image" in context.warnings[0]
