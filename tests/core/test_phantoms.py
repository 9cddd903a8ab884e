import numpy as np
import pytest

from spicula.core.phantoms import DEMO_NODULES, chest, lung_crop


@pytest.mark.parametrize("spacing_zyx", [(0.6, 0.6, 0.6), (1, 1, 1), (2.5, 0.7, 0.7), (5, 1, 1)])
def test_a_nodule_holds_the_mass_of_its_ball_at_any_spacing(spacing_zyx):
    phantom = lung_crop(10, hu=50, spacing_zyx=spacing_zyx, size_mm=30, noise_hu=0, vessels=False)
    volume_mm3 = ((phantom.hu.values + 850) / 900).sum() * phantom.hu.grid.voxel_mm3
    assert volume_mm3 == pytest.approx(np.pi / 6 * 10**3, rel=0.01)


def test_the_mask_is_the_stretched_ball_at_the_centre():
    phantom = lung_crop(12, hu=-300, stretch=(1.5, 1, 0.8), offset_mm=(2.3, -1.2, 0.4))
    mask = phantom.masks[0]
    assert mask.values.sum() == pytest.approx(np.pi / 6 * 12**3 * 1.2, rel=0.03)
    points = mask.grid.point_at(np.argwhere(mask.values))
    assert points.mean(axis=0) == pytest.approx(phantom.centres[0], abs=0.1)
    assert points.std(axis=0) == pytest.approx(np.array([9, 6, 4.8]) / np.sqrt(5), rel=0.03)
    assert np.median(phantom.hu.values[mask.values]) == pytest.approx(-300, abs=20)


def test_the_seed_changes_only_the_noise():
    first, again, other = (lung_crop(seed=seed).hu.values for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert np.std(first - other) == pytest.approx(20 * np.sqrt(2), rel=0.02)


def test_a_chest_has_lungs_of_a_real_size_that_hold_its_nodules():
    phantom = chest(spacing_zyx=(4, 3, 3))
    grid, lungs = phantom.hu.grid, phantom.lungs.values
    assert 3.5e6 < lungs.sum() * grid.voxel_mm3 < 7e6
    assert np.median(phantom.hu.values[lungs]) == pytest.approx(-850, abs=10)
    assert phantom.hu.values.max() > 500
    assert phantom.centres == [nodule.centre for nodule in DEMO_NODULES]
    assert all(mask.values.any() and lungs[mask.values].all() for mask in phantom.masks)
