"""The three views, on a box of known size and place."""

import numpy as np
import pytest
import SimpleITK as sitk

# A cube of 20 mm that lies to the patient's left, front and top: x 20..40, y −40..−20, z 18..38.
CUBE = np.array([30.0, -30.0, 28.0])
DOT = np.array([-29.5, 30.5, 1.0])


@pytest.fixture
def user(visit, tmp_path):
    z, y, x = np.meshgrid(
        np.arange(-49, 50, 2), np.arange(-49.5, 50), np.arange(-49.5, 50), indexing="ij"
    )
    hu = np.full(z.shape, -850, np.int16)
    hu[(abs(np.stack([x, y, z], -1) - CUBE) < 10).all(-1)] = 100
    hu[(np.stack([x, y, z], -1) == DOT).all(-1)] = -200
    # Stored back to front in all three axes, which must not show.
    image = sitk.GetImageFromArray(hu[::-1, ::-1, ::-1])
    image.SetSpacing((1, 1, 2))
    image.SetOrigin((49.5, 49.5, 49))
    image.SetDirection(-np.eye(3).ravel())
    user = visit(image, out=tmp_path)
    user.wait_for_scan()
    user.press("x")
    return user


def test_views_are_linked_square_and_hung_as_radiologists_expect(user):
    user.click("axial", CUBE + np.array([0, 0, 1]))
    user.press("h")
    for plane, side in {"axial": 1, "coronal": 1, "sagittal": -1}.items():
        picture = user.pixels(plane)
        rows, columns = np.nonzero((abs(picture - 246) <= 1).all(-1))
        scale = min(picture.shape[:2]) / 100
        offset = (np.median([columns, rows], axis=1) - np.array(picture.shape[1::-1]) / 2) / scale
        assert offset == pytest.approx((30 * side, -30 if plane == "axial" else -28), abs=1)
        assert np.sqrt(len(rows)) / scale == pytest.approx(19, abs=1)


def test_readout_ruler_zoom_and_pan(user):
    start, end = (user.place_of("axial", CUBE + np.array([x, 0, 1])) for x in (-9, 9))
    assert user.read_at(start)[0] == 100
    assert user.read_at(start - 30)[0] == -850

    plain = user.pixels("axial")
    user.press("d")
    user.page.evaluate(
        """() => { window.written = []; const { prototype } = CanvasRenderingContext2D;
        const write = prototype.fillText;
        prototype.fillText = function (...a) { written.push(a[0]); write.apply(this, a); }; }"""
    )
    user.drag(start, end)
    lengths = [text for text in user.page.evaluate("written") if "." in text]
    assert float(lengths[-1].split()[0]) == pytest.approx(18, abs=0.3)
    user.page.mouse.click(*start)
    assert np.array_equal(user.pixels("axial"), plain)

    there, span = user.read_at(start)[1], user.read_at(end)[1] - user.read_at(start)[1]
    user.page.keyboard.down("Control")
    user.page.mouse.wheel(0, -100)
    user.page.keyboard.up("Control")
    user.page.wait_for_timeout(100)
    assert user.read_at(start)[1] == pytest.approx(there, abs=0.3)
    assert (user.read_at(end)[1] - there)[0] < 0.9 * span[0]
    user.drag(start, start + np.array([-80, 60]), "right")
    assert user.read_at(start + np.array([-80, 60]))[1] == pytest.approx(there, abs=0.3)


def test_window_presets_and_drag(user):
    middle = user.middle_of("axial")
    assert user.pixels("axial")[200, 100, 0] == pytest.approx(255 * 500 / 1500, abs=1)
    user.press("s")
    assert user.text("#window") == "W 400 L 40"
    assert user.pixels("axial")[200, 100, 0] == 0
    user.drag(middle, middle + np.array([90, -50]))
    _, width, _, level = user.text("#window").split()
    assert float(width) > 400
    assert float(level) < 40


def test_a_click_in_a_mip_goes_to_the_slice_that_it_shows(user):
    place = user.place_of("axial", DOT + np.array([0, 0, 4]))
    assert user.read_at(place)[0] == -850
    user.press("m")
    assert user.read_at(place)[0] == -200
    user.page.mouse.click(*place)
    user.press("m")
    hu, point = user.read_at(place)
    assert (hu, point[2]) == (-200, DOT[2])


def test_scrolling_asks_the_server_nothing_and_nothing_comes_from_elsewhere(user):
    before, z = len(user.responses), user.read_at(user.middle_of("axial"))[1][2]
    for _ in range(3):
        user.page.mouse.wheel(0, 100)
        user.settle()
    assert user.read_at(user.middle_of("axial"))[1][2] == z - 6
    assert len(user.responses) == before
    origin = user.viewer.url.partition("?")[0]
    assert all(response.url.startswith(origin) for response in user.responses)


def test_the_first_slice_is_drawn_before_the_others_arrive(user):
    held = []

    def only_one_slice(route):
        start, stop = (int(part.split("=")[1]) for part in route.request.url.split("&")[:2])
        route.continue_() if stop - start == 1 else held.append(route)

    user.page.route("**/slices?*", only_one_slice)
    user.page.reload()
    user.page.wait_for_selector("#loading")
    assert user.pixels("axial")[200, 100, 0] == pytest.approx(85, abs=1)
    assert float(user.page.get_attribute("#loading", "value")) == 1 / 50
