import numpy as np
import pytest


def block(x, y, z):
    return (abs(x - 0.5) < 10) & (abs(y - 0.5) < 5) & (abs(z) < 2)


def test_box_with_its_margin(context_of, features):
    values = features(context_of(block), "histogram")
    assert len(values) == 29
    assert (values["diameter"], values["aspect_ratio"], values["area"]) == (20, 2, 200)
    assert values["perimeter"] == pytest.approx(60, rel=0.05)
    # 30 HU is in the twelfth bin of 87.5 HU, and −850 HU in the second.
    assert values["grey_12"] == pytest.approx(1 / 1.1**2)
    assert values["grey_02"] == pytest.approx(1 - 1 / 1.1**2)


@pytest.mark.parametrize(("degrees", "number"), [(10, 1), (95, 5), (170, 9), (230, 3)])
def test_ramp_falls_in_one_unsigned_orientation(context_of, features, degrees, number):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    context = context_of(block, lambda x, y, z: 9 * (x * cos + y * sin) - 500)
    assert features(context, "histogram")[f"orientation_{number}"] == pytest.approx(1)


def test_orientations_are_weighted_by_magnitude(context_of, features):
    """Two edges cross the 22 × 11 mm region, and share four pixels where they meet."""
    context = context_of(block, lambda x, y, z: 300.0 * (x > 0) + 100 * (y > 0) - 500)
    values = features(context, "histogram")
    total = 9 * 300 + 20 * 100 + 2 * np.hypot(300, 100)
    assert values["orientation_5"] == pytest.approx(20 * 100 / total)


def test_values_beyond_the_range_fall_in_the_end_bins(context_of, features):
    values = features(context_of(block, lambda x, y, z: np.where(x > 0, 1500, -1020)), "histogram")
    assert values["grey_01"] == values["grey_16"] == pytest.approx(0.5)


def test_flat_image_has_no_orientation(context_of, features):
    context = context_of(block, lambda x, y, z: 0 * x)
    assert np.isnan(features(context, "histogram")["orientation_1"])
    assert "flat" in context.warnings[0]
