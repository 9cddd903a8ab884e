"""Small scans on disk, and a user who works the page by mouse and keys alone."""

import base64
import re
from contextlib import ExitStack

import cv2
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

import spicula
from spicula.core.geometry import Grid, Volume
from spicula.core.phantoms import lung_crop
from spicula.io.images import write_volume

NORMALS = {"sagittal": 0, "coronal": 1, "axial": 2}


@pytest.fixture(scope="session")
def scans(tmp_path_factory):
    """`single.nii` has an 11 mm nodule; `pair.nii` has that and, 50 mm to the left, one of 8 mm."""
    folder = tmp_path_factory.mktemp("scans")
    first, second = (lung_crop(mm, spacing_zyx=(2, 1, 1), vessels=False) for mm in (11, 8))
    write_volume(first.hu, folder / "single.nii")
    write_volume(first.masks[0], folder / "mask.nii")
    values = np.concatenate([first.hu.values, second.hu.values], axis=2)
    grid = Grid(first.hu.grid.origin, (2, 1, 1), values.shape)
    write_volume(Volume(values, grid), folder / "pair.nii")
    centre = grid.point_at(grid.voxel_of(first.centres[0]))
    shift = np.array([first.hu.grid.shape[2], 0, 0])
    return {
        "single": folder / "single.nii",
        "mask": folder / "mask.nii",
        "pair": folder / "pair.nii",
        "centre": centre,
        "second": centre + shift,
    }


@pytest.fixture
def cohort(tmp_path):
    def write(*rows):
        pd.DataFrame(rows).to_csv(tmp_path / "cohort.csv", index=False)
        return tmp_path / "cohort.csv"

    return write


@pytest.fixture(scope="session")
def saved_mask():
    """The mask of a row of a table, read by SimpleITK."""

    def read(table, row=0):
        path = table.parent / pd.read_csv(table)["mask"][row]
        return sitk.GetArrayFromImage(sitk.ReadImage(path)) > 0

    return read


@pytest.fixture(scope="module")
def browser(chromium):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Start a viewer and open it. Any error in the page's scripts fails the test."""
    errors = []
    with ExitStack() as stack:

        def start(source, **options):
            viewer = stack.enter_context(spicula.view(source, jobs=1, **options))
            page = stack.enter_context(browser.new_page(viewport={"width": 1366, "height": 768}))
            page.on("pageerror", errors.append)
            user = User(page, viewer)
            page.goto(viewer.url)
            return user

        yield start
    assert not errors


class User:
    """Finds its way by the coordinates that the status bar shows, as a person could."""

    def __init__(self, page, viewer):
        self.page, self.viewer, self.responses = page, viewer, []
        page.on("response", lambda response: self.responses.append(response))

    def settle(self):
        self.page.wait_for_selector("body:not(.busy)")
        self.page.evaluate(
            "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )

    def wait_for_scan(self):
        self.page.wait_for_selector("#readout:has-text('HU')")
        self.page.wait_for_selector("#loading", state="hidden")

    def wait_for_findings(self):
        self.settle()
        self.page.wait_for_selector("#findings:not(.stale) .score")
        self.page.wait_for_selector("#solid:not(.empty)")

    def text(self, selector):
        self.settle()
        return self.page.inner_text(selector)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def middle_of(self, plane):
        box = self.page.locator(f"#{plane} canvas").bounding_box()
        return np.round([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])

    def read_at(self, place):
        """HU and LPS point under the pointer."""
        self.page.mouse.move(*place)
        hu, *point = map(float, re.findall(r"-?[\d.]+", self.text("#readout")))
        return hu, np.array(point)

    def place_of(self, plane, point):
        """Where a point is on the screen, once its slice has been scrolled to."""
        normal, middle = NORMALS[plane], self.middle_of(plane)
        before = self.read_at(middle)[1]
        self.press("ArrowDown")
        start = self.read_at(middle)[1]
        step_mm = (start - before)[normal]
        while slices := round((point[normal] - start[normal]) / step_mm):
            tens, ones = divmod(abs(slices), 10)
            way = "Down" if slices > 0 else "Up"
            self.press(*[f"Page{way}"] * tens, *[f"Arrow{way}"] * ones)
            before, start = start, self.read_at(middle)[1]
            step_mm = (start - before)[normal] / slices
        axes = [axis for axis in range(3) if axis != normal]
        mm_per_pixel = (self.read_at(middle + 50)[1] - start)[axes] / 50
        return middle + (np.array(point) - start)[axes] / mm_per_pixel

    def click(self, plane, point):
        self.page.mouse.click(*self.place_of(plane, point))
        self.settle()

    def drag(self, start, end, button="left"):
        self.page.mouse.move(*start)
        self.page.mouse.down(button=button)
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up(button=button)
        self.settle()

    def pixels(self, view):
        """The canvas as `[y, x, RGB]`."""
        self.settle()
        uri = self.page.locator(f"#{view} canvas").evaluate("(canvas) => canvas.toDataURL()")
        png = np.frombuffer(base64.b64decode(uri.partition(",")[2]), np.uint8)
        return cv2.imdecode(png, cv2.IMREAD_COLOR_RGB).astype(int)
