import numpy as np
import pytest

from spicula.core.geometry import Grid, Volume
from spicula.core.nodule import Nodule
from spicula.core.phantoms import lung_crop
from spicula.core.scan import Scan
from spicula.features.axes import axial_axes, length_mm
from spicula.features.measurements import measure


def measured(phantom, core_mm=0, core_hu=40):
    hu = phantom.hu.values.copy()
    core = lung_crop(core_mm, vessels=False).masks[0].values if core_mm else False
    scan = Scan.from_volume(Volume(np.where(core, core_hu, hu), phantom.hu.grid))
    return measure(Nodule.from_scan(scan, phantom.masks[0], 20))


@pytest.mark.parametrize("degrees", [0, 30, 75])
def test_axes_of_a_turned_ellipsoid_on_thick_slices(degrees):
    grid = Grid((-20.1, -19.8, -15), (2.5, 0.7, 0.6), (13, 58, 68))
    x, y, z = np.moveaxis(grid.point_at(np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    inside = ((x * cos + y * sin) / 10) ** 2 + ((y * cos - x * sin) / 6) ** 2 + (z / 14) ** 2 <= 1
    long, short = axial_axes(Volume(inside, grid))
    assert (length_mm(long), length_mm(short)) == pytest.approx((20, 12), abs=0.4)
    assert np.dot(np.subtract(*long), np.subtract(*short)) == pytest.approx(0, abs=1e-6)


def test_one_voxel_has_finite_axes():
    long, short = axial_axes(
        Volume(np.ones((1, 1, 1), bool), Grid((0, 0, 0), (1, 1, 1), (1, 1, 1)))
    )
    assert 0 < length_mm(short) <= length_mm(long) <= 1.5


def test_solid_ball():
    size = measured(lung_crop(12, vessels=False))
    assert size.volume_mm3 == pytest.approx(np.pi * 12**3 / 6, rel=0.03)
    assert size.mean_axis_mm == pytest.approx(12, abs=0.4)
    assert (size.type, size.calcified, size.pleural_contact) == ("solid", False, False)
    assert size.solid_long_axis_mm == size.long_axis_mm


def test_ground_glass_with_and_without_a_solid_part():
    faint = lung_crop(18, hu=-600, vessels=False)
    assert (measured(faint).type, measured(faint).solid_long_axis_mm) == ("ground glass", 0)
    assert measured(faint).mean_hu == pytest.approx(-620, abs=25)
    assert measured(faint, core_mm=7).type == "part solid"
    assert measured(faint, core_mm=7).solid_long_axis_mm == pytest.approx(7, abs=1)


def test_a_small_solid_nodule_stays_solid_on_thick_slices():
    assert measured(lung_crop(5, spacing_zyx=(2.5, 0.7, 0.7), offset_mm=(0, 0, 1))).type == "solid"


def test_calcium_is_told_from_noise():
    assert measured(lung_crop(12, vessels=False), core_mm=5, core_hu=700).calcified
    assert not measured(lung_crop(12, noise_hu=120)).calcified


def test_pleura_is_told_from_vessels():
    assert measured(lung_crop(12, pleural=True)).pleural_contact
    assert not measured(lung_crop(12, feeders=3)).pleural_contact
