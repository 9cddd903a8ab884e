import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spicula.core.geometry import Grid, Volume
from spicula.core.nodule import Nodule
from spicula.core.phantoms import Lesion, lung_crop
from spicula.core.phantoms.solids import tube_coverage, tubes_along
from spicula.core.scan import Scan
from spicula.features import catalogue
from spicula.features.context import Context
from spicula.features.settings import Settings
from spicula.features.vessels import compute, marching, vessels_of
from spicula.features.vessels.curves import smoothed


def context_of(scan, mask, **settings):
    settings = Settings(**settings)
    return Context(Nodule.from_scan(scan, mask, settings.surround_mm), settings)


def scene(*paths, radius_mm=1.2, size=72, noise_hu=20, **settings):
    """An 8 mm nodule at the origin, and tubes through the given points, in plain lung."""
    grid = Grid.around((0.2, -0.3, 0.1), 1.0, size)
    ball = Lesion((0, 0, 0), 8).coverage(grid).placed_on(grid).values
    tubes = [tube for path in paths for tube in tubes_along(path, radius_mm)]
    filled = np.maximum(ball, tube_coverage(tubes, grid, 0.4))
    hu = -850 + 890 * filled + np.random.default_rng(0).normal(0, noise_hu, grid.shape)
    return context_of(Scan.from_volume(Volume(hu, grid)), Volume(ball >= 0.5, grid), **settings)


def helix(radius_mm, rise_mm, turns):
    angle = np.linspace(0, 2 * np.pi * turns, 90)
    return np.column_stack(
        [radius_mm * (np.cos(angle) - 1), radius_mm * np.sin(angle), 2 + rise_mm * angle]
    )


@pytest.mark.parametrize("tube_mm", [0.9, 1.5])
@pytest.mark.parametrize(("radius", "rise"), [(4, 2), (6, 2), (9, 2.5)])
def test_helix_curvature(radius, rise, tube_mm):
    values = compute(scene(helix(radius, rise, 3.6 / rise), radius_mm=tube_mm, vessel_reach_mm=30))
    assert values["branch_count"] == 1
    expected = radius / (radius**2 + rise**2)
    assert values["curvature_mean_mean"] == pytest.approx(expected, rel=0.1)


directions = st.tuples(*[st.floats(-1, 1)] * 3).filter(lambda d: np.linalg.norm(d) > 0.3)


@given(directions, st.floats(0.9, 2.5))
def test_straight_oblique_tube(direction, radius_mm):
    end = 24 * np.array(direction) / np.linalg.norm(direction)
    values = compute(scene([(0, 0, 0), end], radius_mm=radius_mm, size=60))
    assert values["branch_count"] == 1
    assert values["tortuosity_max"] < 0.02


@pytest.mark.parametrize("radius_mm", [0.9, 1.3, 2.0])
@pytest.mark.parametrize("seed", range(3))
def test_known_tree_has_its_branch_count(radius_mm, seed):
    fork, left, right = (12, 0, 0), (18, 9, 2), (19, -9, -2)
    paths = [
        [(0, 0, 0), fork],
        [fork, left],
        [fork, right],
        [left, (21, 13, 11)],
        [left, (21, 15, -6)],
        [right, (22, -15, 6)],
        [right, (22, -12, -11)],
        [(0, 0, 0), (-14, 8, 9)],
    ]
    turn, _ = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))
    turned = [np.array(path) @ turn for path in paths]
    assert compute(scene(*turned, radius_mm=radius_mm))["branch_count"] == len(paths)


def test_volume_share_and_position_of_a_tube():
    end = np.array([20.0, 20, 15])
    context = scene([(0, 0, 0), end], radius_mm=2, vessel_reach_mm=20)
    values = compute(context)
    assert values["volume"] == pytest.approx(np.pi * 2**2 * 20, rel=0.15)
    region_mm3 = 4 / 3 * np.pi * (24**3 - 4**3)
    assert values["volume_share"] == pytest.approx(values["volume"] / region_mm3, rel=0.1)
    (branch,) = vessels_of(context).branches
    assert np.linalg.norm(np.cross(branch, end / np.linalg.norm(end)), axis=1).max() < 1
    assert np.linalg.norm(branch[[0, -1]], axis=1) == pytest.approx([4.5, 23.5], abs=2)
    assert not context.warnings


def test_no_attached_vessel_is_a_finding():
    context = scene([(12, -20, 0), (12, 20, 0)])
    row = catalogue.extract(context, ["vessels"])
    assert len(row) == 35
    assert row.pop("vessels.branch_count") == 0
    assert np.isnan(list(row.values())).all()
    assert vessels_of(context).branches == []


def test_histograms_are_shares():
    row = catalogue.extract(scene(helix(6, 2, 1.5), [(0, 0, 0), (0, 0, -20)]), ["vessels"])
    for name in ("curvature", "tortuosity"):
        assert sum(row[f"vessels.{name}_bin_{k}"] for k in range(1, 11)) == pytest.approx(1)
    assert row["vessels.tortuosity_bin_1"] == row["vessels.tortuosity_bin_10"] == 0.5


def test_a_higher_tolerance_loses_faint_vessels():
    thin = [(0, 0, 0), (20, 0, 0)]
    assert compute(scene(thin, radius_mm=0.55, vessel_tolerance_hu=-200))["branch_count"] == 1
    assert compute(scene(thin, radius_mm=0.55, vessel_tolerance_hu=300))["branch_count"] == 0


def test_noise_does_not_grow_into_vessels():
    context = scene([(0, 0, 0), (15, 12, 9)], radius_mm=1.6, noise_hu=250)
    assert compute(context)["branch_count"] == 1
    assert "smoothed" in context.warnings[-1]


def test_a_cut_off_region_is_measured_with_a_warning():
    context = scene([(0, 0, 0), (30, 0, 0)], size=36)
    assert compute(context)["branch_count"] == 1
    assert "image ends" in context.warnings[0]


def test_vessels_of_a_pleural_nodule_stay_out_of_the_wall():
    phantom = lung_crop(14, pleural=True, feeders=2, size_mm=70)
    vessels = vessels_of(context_of(phantom.scan, phantom.masks[0]))
    assert len(vessels.branches) >= 2
    assert phantom.lungs.placed_on(vessels.mask.grid).values[vessels.mask.values].all()


def test_half_circle():
    angle = np.linspace(0, np.pi, 30)
    points = 7 * np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    curves = smoothed(points, np.array([0]))
    assert curves.tortuosities()[0] == pytest.approx(1 - 2 / np.pi, abs=0.01)
    assert curves.curvature_per_mm.mean() == pytest.approx(1 / 7, rel=0.05)


def test_marching_from_a_point_gives_euclidean_distance():
    inside = np.pad(np.ones((21, 21, 21), bool), 1)
    distance = np.linalg.norm(np.argwhere(inside) - 11, axis=1)
    neighbours = marching.neighbours_of(np.flatnonzero(inside), inside.shape)
    start = np.where(distance == 0, 0, np.inf)
    time, _, order = marching.march(neighbours, start, np.ones(len(start)))
    assert time == pytest.approx(distance, rel=0.08)
    assert (np.diff(time[order]) >= 0).all()
