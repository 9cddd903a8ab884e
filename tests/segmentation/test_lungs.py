import numpy as np
import pytest

from spicula.core.geometry import Volume
from spicula.core.phantoms import chest, lung_crop
from spicula.segmentation.lungs import lung_mask
from spicula.segmentation.morphology import dilated
from spicula.segmentation.overlap import overlap


@pytest.fixture(scope="module")
def phantom():
    return chest(spacing_zyx=(3, 2, 2))


@pytest.fixture(scope="module")
def whole(phantom):
    return Volume(lung_mask(phantom.hu), phantom.hu.grid)


def test_a_whole_chest(phantom, whole):
    assert overlap(phantom.lungs, whole).dice > 0.98
    assert all(whole.values[mask.values].all() for mask in phantom.masks)


@pytest.mark.parametrize(
    "point",
    [(0, 5, 100), (0, 8, 42), (-150, 0, -30), (-172, -130, 0), (16, -30, -45), (0, 60, 0)],
    ids=["trachea", "carina", "wall", "room", "heart", "spine"],
)
def test_what_is_not_lung(whole, point):
    assert not whole.values[whole.grid.voxel_of(point)]


@pytest.mark.parametrize("centre", [(-88, 22, -25), (-140, 0, -30), (20, 5, 70), (60, 0, -80)])
def test_a_crop_gives_what_the_whole_chest_does(phantom, centre):
    nothing = np.zeros(phantom.hu.grid.shape, bool)
    box = phantom.hu.grid.box_around(centre, 36)
    crop = lung_mask(phantom.hu.cropped(box), nothing[box])
    inner = np.s_[3:-3, 4:-4, 4:-4]
    assert np.mean(crop[inner] != lung_mask(phantom.hu, nothing)[box][inner]) < 0.001


@pytest.mark.parametrize("diameter_mm", [6, 14, 24])
def test_a_pleural_nodule_is_kept_without_being_pointed_out(diameter_mm):
    phantom = lung_crop(diameter_mm, pleural=True, size_mm=70)
    lung = lung_mask(phantom.hu)
    assert lung[phantom.masks[0].values].mean() > 0.7
    assert not lung[~dilated(phantom.lungs.values, 1.5, (1, 1, 1))].any()


def test_noise_does_not_carry_the_lung_into_the_wall():
    phantom = lung_crop(12, pleural=True, noise_hu=200)
    lung = lung_mask(phantom.hu, phantom.masks[0].values)
    assert lung[phantom.masks[0].values].all()
    assert overlap(phantom.lungs, Volume(lung, phantom.hu.grid)).dice > 0.97
    assert not lung[~dilated(phantom.lungs.values, 2.5, (1, 1, 1))].any()


def test_emphysema_around_the_nodule_is_lung():
    phantom = lung_crop()
    hu = phantom.hu.values
    emptied = Volume(np.where(hu < -700, hu - 130, hu), phantom.hu.grid)
    assert lung_mask(emptied, phantom.masks[0].values).mean() > 0.97
