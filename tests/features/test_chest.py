from dataclasses import replace

import numpy as np
import pytest

from spicula.core.geometry import Volume
from spicula.core.nodule import Nodule
from spicula.core.phantoms import Lesion, chest, lung_crop
from spicula.core.phantoms.solids import tube_coverage, tubes_along
from spicula.core.scan import Scan
from spicula.features import catalogue
from spicula.features.context import Context
from spicula.features.settings import Settings
from spicula.io.cohort import read_cohort
from spicula.io.masks import read_mask
from spicula.io.scans import read_scan

CLASSES = ("left", "apical", "middle", "basal", "peripheral", "gravity_dependent")
PLACES = {
    (-60, 40, 85): {"apical", "peripheral", "gravity_dependent"},
    (58, -35, 75): {"left", "apical", "peripheral"},
    (-48, -12, 0): {"middle"},
    (55, 22, 15): {"left", "middle", "gravity_dependent"},
    (112, 35, -75): {"left", "basal", "peripheral", "gravity_dependent"},
    (-118, -30, -60): {"basal", "peripheral"},
}


def measured(scan, mask):
    settings = Settings()
    context = Context(Nodule.from_scan(scan, mask, settings.surround_mm), settings, scan)
    row = catalogue.extract(context, ["chest"])
    return {name.removeprefix("chest."): value for name, value in row.items()}, context.warnings


def classes_of(row):
    assert {row[name] for name in CLASSES} <= {0, 1}
    return {name for name in CLASSES if row[name]}


@pytest.fixture(scope="module")
def phantom():
    return chest(spacing_zyx=(2.5, 2, 2), nodules=[Lesion(at, 10) for at in PLACES], vessels=False)


@pytest.mark.parametrize("position", [None, "supine", "prone"])
def test_location_in_a_phantom(phantom, position):
    scan = replace(phantom.scan, position=position)
    for mask, expected in zip(phantom.masks, PLACES.values(), strict=True):
        row, warnings = measured(scan, mask)
        assert classes_of(row) == expected ^ (
            {"gravity_dependent"} if position == "prone" else set()
        )
        assert any("assumes supine" in text for text in warnings) == (position is None)


def test_on_the_side_the_lower_lung_is_dependent(phantom):
    scan = replace(phantom.scan, position="left")
    assert [measured(scan, mask)[0]["gravity_dependent"] for mask in phantom.masks[:2]] == [0, 1]


def test_emphysema_share(phantom):
    lungs, hu = phantom.lungs.values, phantom.hu.values.copy()
    upper = lungs & (np.arange(len(lungs)) > 70)[:, None, None] & (hu < -700)
    hu[upper] = -975
    row, _ = measured(Scan.from_volume(Volume(hu, phantom.hu.grid)), phantom.masks[0])
    assert row["emphysema_share"] == pytest.approx(upper.sum() / lungs.sum(), rel=0.05)
    assert measured(phantom.scan, phantom.masks[0])[0]["emphysema_share"] < 0.001


def test_the_control_grows_from_the_vessel_nearest_the_mirrored_centre(phantom):
    assert measured(phantom.scan, phantom.masks[5])[0]["opposite_branch_count"] == 0
    # The chest is moved off x = 0, which is then no plane of symmetry.
    angle = np.linspace(-1, 1, 20)
    nearest = np.column_stack([100 + 14 * np.cos(angle), 14 * np.sin(angle) - 30, 0 * angle - 60])
    tubes = tubes_along(nearest, 2) + tubes_along([(100, -45, -50), (100, -15, -45)], 2)
    hu = phantom.hu.values + 900 * tube_coverage(tubes, phantom.hu.grid)
    x, y, z = phantom.hu.grid.origin
    moved = replace(phantom.hu.grid, origin=(x + 77, y, z))
    row, _ = measured(Scan.from_volume(Volume(hu, moved)), Volume(phantom.masks[5].values, moved))
    assert row["opposite_branch_count"] == 2
    assert row["opposite_volume"] == pytest.approx(np.pi * 2**2 * 31, rel=0.25)


def test_the_scan_is_surveyed_once(phantom):
    boxes = []

    def read(box):
        boxes.append(box)
        return phantom.hu.values[box]

    scan = replace(phantom.scan, read=read)
    for mask in phantom.masks[:3]:
        measured(scan, mask)
    assert sum(box[0].start is None for box in boxes) == 1


@pytest.mark.parametrize("part", ["cube", "upper half", "one lung"])
def test_a_part_of_a_chest_gives_empty_values_and_says_why(phantom, part):
    if part == "cube":
        crop = lung_crop()
        hu, mask = crop.hu, crop.masks[0]
    else:
        box = np.s_[56:, :, :] if part == "upper half" else np.s_[:, :, :88]
        hu, mask = phantom.hu.cropped(box), phantom.masks[0].cropped(box)
    row, warnings = measured(Scan.from_volume(hu), mask)
    assert len(row) == 46
    assert np.isnan(list(row.values())).all()
    assert "two whole lungs" in warnings[0]


def test_a_mask_outside_the_lungs_has_no_location(phantom):
    grid = phantom.hu.grid.cropped(phantom.hu.grid.box_around((-150, 0, 120), 4))
    row, warnings = measured(phantom.scan, Volume(np.ones(grid.shape, bool), grid))
    assert np.isnan(row["left"])
    assert "neither lung" in warnings[-1]


def test_location_in_the_real_scans(real_ct):
    # Model-labelled from axial and coronal pictures. 0003-3 lies on the border of the apical third.
    behind = {"middle", "peripheral", "gravity_dependent"}
    expected = {
        "scan-0003-1": behind | {"left"},
        "scan-0003-2": {"left", "middle", "peripheral"},
        "scan-0003-4": behind | {"left"},
        "scan-0005-1": behind,
        "scan-0005-2": behind | {"left"},
        "scan-0005-3": behind | {"left"},
    }
    cases = read_cohort(real_ct / "scans.csv").cases
    scans = {case.image: read_scan(case.image) for case in cases}
    for case in cases:
        row, warnings = measured(scans[case.image], read_mask(case.mask, scans[case.image])[0])
        assert not warnings
        if case.id == "scan-0003-3":
            assert classes_of(row) - {"apical", "middle"} == {"peripheral"}
            assert row["height"] == pytest.approx(2 / 3, abs=0.03)
        else:
            assert classes_of(row) == expected[case.id]
