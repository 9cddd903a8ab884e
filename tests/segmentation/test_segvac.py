import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st

from spicula.core.errors import InputError
from spicula.core.phantoms import lung_crop
from spicula.core.scan import Scan
from spicula.io.cohort import read_cohort
from spicula.io.masks import read_mask
from spicula.io.scans import read_scan
from spicula.segmentation import segvac
from spicula.segmentation.outline import NoNodule
from spicula.segmentation.overlap import overlap
from spicula.segmentation.segvac import snake, tuning
from spicula.segmentation.segvac.embedding import embedded
from spicula.segmentation.segvac.flow import gradient_vector_flow, tensor_gradient
from spicula.segmentation.segvac.removal import retained
from spicula.segmentation.segvac.structure import Structure


def dice(phantom, offset_mm=(0, 0, 0), **options):
    found = segvac.outline(phantom.scan, tuple(np.add(phantom.centres[0], offset_mm)), **options)
    return overlap(phantom.masks[0], found).dice


def image_of(hu):
    image = sitk.GetImageFromArray(hu.values)
    image.SetOrigin(hu.grid.origin)
    image.SetSpacing(hu.grid.spacing_zyx[::-1])
    return image


@pytest.mark.parametrize("embedding", [True, False])
@pytest.mark.parametrize("spacing_zyx", [(1, 1, 1), (2.5, 0.7, 0.7)])
@pytest.mark.parametrize(
    "nodule",
    [
        {"diameter_mm": 8},
        {"diameter_mm": 36, "size_mm": 70},
        {"diameter_mm": 14, "pleural": True},
        {"diameter_mm": 14, "spicules": 20, "feeders": 3},
        {"diameter_mm": 12, "hu": -650},
        {"diameter_mm": 12, "stretch": (1.4, 0.8, 1), "offset_mm": (9, -6, 5)},
    ],
    ids=["small", "large", "pleural", "spiculated", "ground glass", "off centre"],
)
def test_nodules_of_known_shape(nodule, spacing_zyx, embedding):
    assert dice(lung_crop(**nodule, spacing_zyx=spacing_zyx), embedding=embedding) > 0.85


@pytest.fixture(scope="module")
def small():
    return lung_crop(6, spacing_zyx=(1.25, 0.7, 0.7))


@settings(max_examples=12)
@given(
    st.tuples(*[st.floats(-1, 1)] * 3).filter(lambda d: np.linalg.norm(d) > 0.3), st.floats(1, 2)
)
def test_a_click_that_just_misses_finds_the_nodule(small, direction, gap_mm):
    assert dice(small, (3 + gap_mm) * np.array(direction) / np.linalg.norm(direction)) > 0.8


@pytest.mark.parametrize("offset_mm", [(-14, 0, 0), (-8, 15, 12), (14, 10, -10), (20, -12, 9)])
def test_wall_and_plain_lung_are_refused(offset_mm):
    with pytest.raises(NoNodule):
        dice(lung_crop(8, pleural=True, vessels=False), offset_mm)


def test_feeding_vessels_and_the_wall_are_left_out():
    phantom = lung_crop(12, pleural=True, feeders=3)
    found = segvac.outline(phantom.scan, phantom.centres[0])
    points = found.grid.point_at(np.argwhere(found.values))
    assert np.linalg.norm(points - phantom.centres[0], axis=1).max() < 8.5
    assert phantom.lungs.placed_on(found.grid).values[found.values].mean() > 0.97


@pytest.fixture(scope="module")
def spiculated():
    return lung_crop(14, spicules=20, feeders=2, spacing_zyx=(2, 0.7, 0.8), size_mm=100)


def same_mask(a, b):
    return a.grid.shape == b.grid.shape and overlap(a, b).dice == 1


def test_storage_order_and_crop_change_nothing(spiculated):
    click, image = spiculated.centres[0], image_of(spiculated.hu)
    expected = segvac.outline(spiculated.scan, click)
    for stored in (image[::-1, ::-1, ::-1], sitk.PermuteAxes(image[:, ::-1], (2, 0, 1))):
        assert same_mask(expected, segvac.outline(read_scan(stored), click))
    lopsided = Scan.from_volume(spiculated.hu.cropped(np.s_[12:, :-30, 20:]))
    assert overlap(expected, segvac.outline(lopsided, click)).dice > 0.99


def test_given_slices_bound_the_outline_in_the_files_own_numbers(spiculated):
    click, image = spiculated.centres[0], image_of(spiculated.hu)
    found = segvac.outline(read_scan(image), click, first_slice=24, last_slice=27)
    assert found.grid.corners()[:, 2] - click[2] == pytest.approx([-2, 4])
    head_first = read_scan(image[:, :, ::-1])
    assert same_mask(found, segvac.outline(head_first, click, first_slice=22, last_slice=25))
    one_end = segvac.outline(head_first, click, last_slice=25)
    assert one_end.grid.corners()[0, 2] == found.grid.corners()[0, 2]
    assert one_end.grid.shape[0] > 4


def test_slices_beyond_the_nodule_add_no_lung(small):
    assert dice(small, first_slice=2, last_slice=38) > 0.8


def test_bad_slices_are_refused(spiculated):
    click, image = spiculated.centres[0], image_of(spiculated.hu)
    with pytest.raises(InputError, match="does not lie from the first slice"):
        segvac.outline(read_scan(image), click, first_slice=30, last_slice=35)
    with pytest.raises(InputError, match="outside the image"):
        segvac.outline(read_scan(image), click, last_slice=50)
    with pytest.raises(InputError, match="not axial"):
        segvac.outline(read_scan(sitk.PermuteAxes(image, (1, 2, 0))), click, first_slice=3)


def test_the_rules_keep_only_round_structures_of_a_nodules_size_and_the_clicked_one():
    z, y, x = np.indices((50, 50, 110))

    def ball(centre_x, radius):
        return (z - 25) ** 2 + (y - 25) ** 2 + (x - centre_x) ** 2 <= radius**2

    clicked, nodule = ball(3, 1), ball(14, 4)
    speck, mass, cup = ball(24, 1.5), ball(48, 17), ball(90, 12) & ~ball(90, 9)
    vessel = ((z - 5) ** 2 + (y - 5) ** 2 <= 4) & (x < 25)
    bright = clicked | nodule | speck | mass | cup | vessel
    kept = retained(Structure(clicked, bright, np.array([25, 25, 3]), 1, 400))
    assert kept[clicked].all()
    assert kept[nodule].mean() > 0.9
    assert not kept[speck | mass | cup | vessel].any()


def test_the_embedding_spans_the_exact_eigenvectors():
    z, y, x = np.indices((9, 12, 15))
    level = np.clip((4.5 - np.sqrt((z - 4) ** 2 + (y - 5) ** 2 + (x - 8) ** 2)) / 2, 0, 1)
    points = np.column_stack([level.ravel() / 0.3, z.ravel() / 9, y.ravel() / 9, x.ravel() / 9])
    affinity = np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / 2)
    affinity /= np.sqrt(np.outer(affinity.sum(axis=1), affinity.sum(axis=1)))
    root = np.sqrt(affinity.sum(axis=1))
    exact = (np.linalg.eigh(affinity / root / root[:, None])[1] / root[:, None])[:, :-8:-1]
    ours = embedded(level, 0.3, np.full(3, 9.0)).reshape(4, -1)
    assert abs(np.corrcoef(ours[0], exact[:, 1])[0, 1]) > 0.99
    # Later eigenvalues lie close together, so their vectors mix.
    residuals = np.linalg.lstsq(exact, ours.T)[1]
    assert (residuals < 0.05 * level.size * ours.var(axis=1)).all()


def test_tensor_gradient_is_the_jacobians_largest_singular_value():
    jacobian = np.random.default_rng(0).normal(size=(4, 2))
    ramps = np.einsum("ca,ayx->cyx", jacobian, np.indices((5, 6)))[:, None]
    assert tensor_gradient(ramps) == pytest.approx(np.linalg.norm(jacobian, 2))


@pytest.mark.parametrize("start_radius", [7, 14])
def test_a_contour_settles_on_an_edge_from_either_side(start_radius):
    radius = np.hypot(*(np.indices((41, 41)) - 20))[None]
    flow = gradient_vector_flow(np.exp(-((radius - 10.5) ** 2) / 2), 0.1)
    contours, slices = snake.contours_of(radius <= start_radius)
    contours = snake.settled(contours, slices, flow, tuning.SEGVAC)
    assert np.abs(contours - (20 + 20j)) == pytest.approx(10.5, abs=0.4)
    assert snake.filled(contours, slices, radius.shape).sum() == pytest.approx(346, rel=0.06)


@pytest.mark.parametrize("box", [np.s_[25:, :, :], np.s_[:, :, 23:], np.s_[22:29, :, :]])
def test_an_image_that_ends_in_the_nodule(box):
    phantom = lung_crop(12)
    hu, mask = phantom.hu.cropped(box), phantom.masks[0].cropped(box)
    found = segvac.outline(Scan.from_volume(hu), phantom.centres[0])
    assert overlap(mask, found).dice > 0.7


def test_the_real_scans(real_ct):
    dices = {}
    for case in read_cohort(real_ct / "scans.csv").cases:
        scan = read_scan(case.image)
        dices[case.id] = overlap(
            read_mask(case.mask, scan)[0], segvac.outline(scan, case.click)
        ).dice
    assert len(dices) == 7
    assert dices["scan-0003-3"] >= 0.8


def test_the_test_fold_of_the_real_cubes(real_ct):
    cohort = read_cohort(real_ct / "cubes.csv")
    folds = cohort.table["fold"].astype(int)
    cases = [case for case, fold in zip(cohort.cases, folds, strict=True) if fold == 0]
    dices = np.zeros((len(cases), 2))
    for row, case in zip(dices, cases, strict=True):
        scan = read_scan(case.image)
        try:
            found = [segvac.outline(scan, case.click, embedding=use) for use in (True, False)]
        except NoNodule:
            continue
        row[:] = [overlap(read_mask(case.mask, scan)[0], mask).dice for mask in found]
    with_embedding, plain = dices.mean(axis=0)
    assert with_embedding >= 0.74
    assert with_embedding > plain
