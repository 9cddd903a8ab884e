import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spicula.core.geometry import Grid, Volume
from spicula.core.nodule import Nodule
from spicula.core.phantoms import lung_crop
from spicula.studies.perturbation import Perturbation


def radii_mm(spacing_zyx):
    shape = tuple(round(24 / step) + 1 for step in spacing_zyx)
    grid = Grid((-12.0, -12.0, -12.0), spacing_zyx, shape)
    return np.linalg.norm(grid.point_at(np.moveaxis(np.indices(shape), 0, -1)), axis=-1), grid


def test_a_ball_s_surface_moves_by_the_stated_amount():
    radii, grid = radii_mm((0.5, 0.5, 0.5))
    ball, rng = Volume(radii < 7, grid), np.random.default_rng(0)
    inside = np.mean([Perturbation(1.0).outline(ball, rng).values for _ in range(60)], axis=0)
    # The normal distribution at -1, 0 and 1 standard deviations.
    for radius_mm, share in ((6, 0.84), (7, 0.5), (8, 0.16)):
        assert inside[np.abs(radii - radius_mm) < 0.1].mean() == pytest.approx(share, abs=0.08)


def test_the_surface_lies_midway_between_thick_slices():
    radii, grid = radii_mm((2.0, 0.5, 0.5))
    block, rng = np.zeros(radii.shape, bool), np.random.default_rng(0)
    block[3:10, 5:-5, 5:-5] = True
    moved = [Perturbation(1.0).outline(Volume(block, grid), rng).values for _ in range(60)]
    # The next slice's centre is 1 mm, or one standard deviation, from the surface.
    assert np.mean(moved, axis=0)[10, 10:-10, 10:-10].mean() == pytest.approx(0.16, abs=0.06)


@given(st.integers(0, 1000), st.floats(0.1, 6), st.sampled_from([1.0, 3.0]), st.floats(0.1, 2))
def test_an_outline_keeps_its_core_and_stays_near(seed, radius_mm, thickness_mm, outline_mm):
    radii, grid = radii_mm((thickness_mm, 1.0, 1.0))
    ball = Volume(radii < radius_mm, grid)
    moved = Perturbation(outline_mm).outline(ball, np.random.default_rng(seed)).values
    assert moved[radii == 0].all()
    assert radii[moved].max() <= radius_mm + 3 * outline_mm + thickness_mm / 2


def test_noise_alone_has_the_stated_size_and_leaves_the_mask():
    phantom = lung_crop(20, vessels=False)
    nodule = Nodule.from_scan(phantom.scan, phantom.masks[0], 5)
    noisy = Perturbation(0, 30)(nodule, np.random.default_rng(0))
    added = (noisy.image.values - nodule.image.values)[nodule.mask.values]
    assert (added.mean(), added.std()) == pytest.approx((0, 30), abs=1.5)
    assert np.array_equal(noisy.mask.values, nodule.mask.values)
