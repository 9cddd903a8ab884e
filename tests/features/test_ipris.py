import numpy as np
import pytest
from scipy import stats

from spicula.features import pictures

OFF_CENTRE = (0.2, 0.35, 0.4)


def edge_hu(radius_mm):
    return -400 - 400 * np.tanh((radius_mm - 12) / 4)


def edge_slope(radius_mm):
    return 100 / np.cosh((radius_mm - 12) / 4) ** 2


@pytest.mark.parametrize("spacing_mm", [0.5, 1])
def test_shells_of_a_rod_match_its_analytic_edge(context_of, features, spacing_mm):
    """A rod along z, so that each slice's normals are the radii of a circle.

    On the tail of this edge, a central difference over 1 mm is 4% steeper than the slope.
    """
    context = context_of(
        lambda x, y, z: (np.hypot(x, y) < 12) & (abs(z) < 13),
        lambda x, y, z: edge_hu(np.hypot(x, y)),
        spacing_zyx=(spacing_mm,) * 3,
        half_size_mm=19,
        offset_mm=OFF_CENTRE,
        spacing_mm=spacing_mm,
    )
    values = features(context, "ipris")
    assert len(values) == 48
    q = np.arange(1, 5)
    for shell, outlines in enumerate(pictures.ipris_outlines(context), start=1):
        radius = np.hypot(*np.concatenate(outlines)[:, :2].T).mean()
        assert radius == pytest.approx(16 - 4 * shell, abs=0.3)
        inner, outer = radius - (q - 0.5) * spacing_mm, radius + (q - 0.5) * spacing_mm
        slopes = edge_slope(radius + (np.arange(10) - 4.5) * spacing_mm)
        expected = {
            "intensity_difference": (np.mean((edge_hu(inner) - edge_hu(outer)) / (2 * q)), 0.03, 0),
            "gradient_difference": (
                np.mean((edge_slope(inner) - edge_slope(outer)) / (2 * q)),
                0.05,
                0.2,
            ),
            "sharpness": (slopes.mean(), 0.05, 0),
            "entropy": (stats.entropy(slopes, base=2), 0.015, 0),
        }
        for name, (value, relative, absolute) in expected.items():
            low, mean, high = (values[f"shell{shell}_{name}_{s}"] for s in ("min", "mean", "max"))
            assert mean == pytest.approx(value, rel=relative, abs=absolute), (shell, name)
            assert low < mean < high


def test_linear_ramp_gives_exact_values(context_of, ball, features):
    """Along a normal at angle θ to a ramp of 10 HU/mm, f_q − b_q is −10·(2q − 1)·cos θ."""
    values = features(context_of(ball(9), lambda x, y, z: 10 * x - 500), "ipris")
    peak = 10 * np.mean([(2 * q - 1) / (2 * q) for q in range(1, 5)])
    for shell in ("shell1", "shell2", "shell3"):
        assert values[f"{shell}_intensity_difference_max"] == pytest.approx(peak)
        assert values[f"{shell}_intensity_difference_min"] == pytest.approx(-peak)
        assert values[f"{shell}_intensity_difference_sd"] == pytest.approx(peak / 2**0.5)
        assert values[f"{shell}_gradient_difference_max"] == pytest.approx(0, abs=1e-9)
        assert values[f"{shell}_sharpness_mean"] == pytest.approx(10)
        assert values[f"{shell}_entropy_min"] == pytest.approx(np.log2(10))


def test_shells_lie_at_thirds_of_the_depth(context_of, ball):
    shells = pictures.ipris_outlines(context_of(ball(12), offset_mm=OFF_CENTRE))
    radii = [np.linalg.norm(np.concatenate(outlines), axis=1).mean() for outlines in shells]
    assert radii == pytest.approx([12, 8, 4], abs=0.6)


def test_one_voxel_has_every_value(context_of, ball, features):
    assert np.isfinite(list(features(context_of(ball(0.1)), "ipris").values())).all()


def test_shell_whose_samples_leave_the_image_is_empty(context_of, ball, features):
    context = context_of(ball(9), lambda x, y, z: 10 * x, half_size_mm=10)
    values = features(context, "ipris")
    assert np.isnan(values["shell1_sharpness_mean"])
    assert values["shell3_sharpness_mean"] == pytest.approx(10)
    assert "Under 80% of Ipris shell 1" in context.warnings[0]
