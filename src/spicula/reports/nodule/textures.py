"""The rings, the Ipris shells and texture heat maps, on the nodule's largest slice."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from spicula.core.geometry import Array, Volume
from spicula.features import pictures
from spicula.features.context import Context
from spicula.features.contours import level_lines
from spicula.features.distance import distance_to
from spicula.features.perinodular import TEXTURE
from spicula.reports.nodule.picture import AXIAL, Picture, png_uri

# The perinodular paper's two most telling maps, and one of each other kind.
_HEAT_MAPS = {
    "gabor_dc": "Local density (zero-frequency Gabor)",
    "haralick_entropy": "Haralick entropy",
    "laws_e5w5": "Laws E5W5",
    "gabor_4mm_0deg": "Gabor, 4 mm at 0°",
}
_SHELL_SURROUND_MM = 6


@dataclass(frozen=True, eq=False)
class Layer:
    """RGBA `colours` for the voxels of one axial `section`, and the ends of their scale."""

    name: str
    section: Volume
    colours: Array
    low: str
    high: str
    scale_uri: str


def layers_of(context: Context) -> list[Layer]:
    """The rings, then the heat maps, which cover the pixels that the features summarise."""
    labels, maps = pictures.ring_labels(context), pictures.texture_maps(context)
    units = {declared.name: declared.unit for declared in TEXTURE.maps}
    heat = [_heat(title, maps[name], labels, units[name]) for name, title in _HEAT_MAPS.items()]
    return [_rings(labels, context.settings.ring_width_mm), *heat]


def texture_pictures(context: Context) -> list[tuple[Picture, Layer | None]]:
    labels = pictures.ring_labels(context)
    nodule = Volume(labels.values == 1, labels.grid)
    corners = nodule.trimmed().grid.corners()
    centre, size_mm = corners.mean(0), np.ptp(corners, axis=0).max()
    settings = context.settings
    radii_mm = settings.ring_width_mm * np.arange(1, labels.values.max())
    from_nodule_mm = distance_to(nodule.values) * settings.spacing_mm
    edges = [
        labels.grid.point_at(np.insert(line[:, ::-1], 0, 0, axis=1))
        for radius_mm in radii_mm
        for _, line in level_lines(-from_nodule_mm, -radius_mm)
    ]

    def slice_picture(caption: str, surround_mm: float) -> Picture:
        picture = Picture(AXIAL, centre, size_mm + 2 * surround_mm, caption)
        picture.add_ct(context.image)
        return picture

    shells = slice_picture("Ipris shells, from the surface inward", _SHELL_SURROUND_MM)
    for number, outlines in enumerate(pictures.ipris_outlines(context), 1):
        here = [line for line in outlines if abs(line[0, 2] - centre[2]) < settings.spacing_mm / 2]
        shells.add_lines(here, f"shell-{number}")
    shown: list[tuple[Picture, Layer | None]] = [(shells, None)]
    for layer in layers_of(context):
        picture = slice_picture(layer.name, max(_SHELL_SURROUND_MM, radii_mm.max(initial=0) + 3))
        picture.add_pixels(layer.section, layer.colours, "map")
        picture.add_lines(edges, "ring")
        picture.add_outline(nodule, "edge")
        shown.append((picture, layer))
    return shown


def _rings(labels: Volume, width_mm: float) -> Layer:
    count = int(labels.values.max()) - 1
    palette = _coloured(np.linspace(1, 0.15, max(count, 1)), cv2.COLORMAP_VIRIDIS)
    colours = np.concatenate([np.zeros((2, 4), np.uint8), palette])[labels.values]
    steps = png_uri(palette.repeat(20, axis=0)[None])
    return Layer(
        f"Rings of {width_mm:g} mm", labels, colours, "0", f"{count * width_mm:g} mm", steps
    )


def _heat(name: str, values: Volume, labels: Volume, unit: str) -> Layer:
    shown = (labels.values > 0) & np.isfinite(values.values)
    low, high = np.percentile(values.values[shown], (2, 98))
    colours = np.zeros((*shown.shape, 4), np.uint8)
    colours[shown] = _coloured((values.values[shown] - low) / (high - low or 1), cv2.COLORMAP_TURBO)
    ramp = png_uri(_coloured(np.linspace(0, 1, 32), cv2.COLORMAP_TURBO)[None])
    digits = 0 if high - low > 20 else 1
    return Layer(name, values, colours, f"{low:,.{digits}f}", f"{high:,.{digits}f} {unit}", ramp)


def _coloured(shares: Array, colour_map: int) -> Array:
    """Opaque RGBA for a list of values from 0 to 1."""
    levels = np.rint(255 * shares.clip(0, 1)).astype(np.uint8)
    return cv2.cvtColor(cv2.applyColorMap(levels[None], colour_map), cv2.COLOR_BGR2RGBA)[0]
