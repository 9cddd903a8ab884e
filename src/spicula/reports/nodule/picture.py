"""A square picture of the patient, in true proportion, that a template draws as SVG."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from spicula.core.geometry import Array, Volume
from spicula.features.contours import level_lines, smooth_field
from spicula.reports.pages import data_uri

SIDE = 240
LUNG_LEVEL_HU, LUNG_WIDTH_HU = -600, 1500
_SCALE_BARS_MM = (50, 20, 10, 5, 2, 1)


@dataclass(frozen=True)
class Plane:
    """LPS directions of a picture's right and down; `letters` are left, right, top and bottom."""

    name: str
    right: tuple[float, float, float]
    down: tuple[float, float, float]
    letters: str

    @cached_property
    def axes(self) -> Array:
        """Rows of the LPS directions right, down and away from the eye."""
        return np.array([self.right, self.down, np.cross(self.right, self.down)])

    @property
    def normal_axis(self) -> int:
        """The array axis that the plane cuts."""
        return 2 - int(np.abs(self.axes[2]).argmax())


AXIAL = Plane("Axial", (1, 0, 0), (0, 1, 0), "RLAP")
CORONAL = Plane("Coronal", (1, 0, 0), (0, 0, -1), "RLSI")
SAGITTAL = Plane("Sagittal", (0, 1, 0), (0, 0, -1), "APSI")


@dataclass
class Picture:
    """`images` are an address, a box and a CSS class; `lines` are SVG path data and a CSS class."""

    plane: Plane
    centre: Array
    side_mm: float
    caption: str
    images: list[tuple[str, list[float], str]] = field(default_factory=list)
    lines: list[tuple[str, str]] = field(default_factory=list)

    @property
    def scale_bar(self) -> tuple[int, float]:
        """Its length in millimetres and in the picture."""
        mm = next((mm for mm in _SCALE_BARS_MM if mm < self.side_mm / 3), 1)
        return mm, round(mm * SIDE / self.side_mm, 2)

    def place(self, points: ArrayLike) -> Array:
        """Where LPS points lie in the picture, from 0 to `SIDE` across and down."""
        offsets = (np.asarray(points) - self.centre) @ self.plane.axes[:2].T
        return SIDE * (0.5 + offsets / self.side_mm)

    def section(self, volume: Volume) -> Volume:
        """The slice of a volume that this picture shows."""
        box = list(volume.grid.box_around(self.centre, self.side_mm / 2))
        axis = self.plane.normal_axis
        index = volume.grid.voxel_of(self.centre)[axis]
        box[axis] = slice(index, index + 1)
        return volume.cropped(tuple(box))

    def add_ct(self, hu: Volume) -> None:
        section = self.section(hu)
        grey = 255 * np.clip((section.values - LUNG_LEVEL_HU) / LUNG_WIDTH_HU + 0.5, 0, 1)
        self.add_pixels(section, np.rint(grey).astype(np.uint8), "ct")

    def add_pixels(self, section: Volume, colours: Array, style: str) -> None:
        """Grey or RGBA `colours` for each voxel of a section."""
        pixels = colours.squeeze(self.plane.normal_axis)
        half = np.array(section.grid.spacing_zyx[::-1]) / 2
        corners = self.place(section.grid.corners() + np.array([-half, half]))
        box = [*corners.min(0), *np.ptp(corners, axis=0)]
        uri = png_uri(pixels[::-1] if min(self.plane.down) < 0 else pixels)
        self.images.append((uri, np.round(box, 2).tolist(), style))

    def add_outline(self, mask: Volume, style: str) -> None:
        section = self.section(mask)
        axis = self.plane.normal_axis
        inside = np.pad(section.values.squeeze(axis), 1)[None]
        lines = level_lines(smooth_field(inside, across_slices=False), 0)
        indices = (np.insert(line[:, ::-1] - 1, axis, 0, axis=1) for _, line in lines)
        self.add_lines((section.grid.point_at(at) for at in indices), style)

    def add_lines(self, lines: Iterable[ArrayLike], style: str) -> None:
        """Each line is a run of LPS points."""
        runs = (self.place(line).ravel().tolist() for line in lines)
        path = "".join(("M" + "%.1f,%.1f " * (len(run) // 2)) % tuple(run) for run in runs)
        self.lines.append((path, style))


def png_uri(pixels: Array) -> str:
    """Grey or RGBA bytes, rows from the top."""
    ordered = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA)
    return data_uri(cv2.imencode(".png", ordered)[1].tobytes(), "image/png")
