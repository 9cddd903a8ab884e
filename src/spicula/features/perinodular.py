"""The intranodular and perinodular features of Beig et al., Radiology 2019."""

from __future__ import annotations

from spicula.core.geometry import bounding_box
from spicula.features.context import Context
from spicula.features.declaration import Feature
from spicula.features.maps.gabor import GABOR_DC, gabor_bank
from spicula.features.maps.haralick import HARALICK
from spicula.features.maps.laws import LAWS
from spicula.features.maps.summary import Texture
from spicula.features.rings import rings_of
from spicula.features.sections import MEASURES, measure_sections
from spicula.features.settings import Settings

METHOD = (
    "On the axial slice where the nodule is largest, 63 maps are summarised in the nodule and in "
    "each ring. Ring n holds the pixels more than (n − 1) × `ring_width_mm` and at most n × "
    "`ring_width_mm` from the nodule in that slice, cut to the lung and to −900 to −100 HU. Holes "
    "under `ring_hole_mm2` are then filled, so that small vessels stay. A ring is empty if under "
    "10 pixels remain, or if under 80% of it, before it is cut, lies inside the image."
)
DEPARTURES = [
    "The paper's supplement, which defines the filters and the 12 shape values, was not available. "
    "Windows, grey levels and wavelengths are ours; the shape values are the ten measures of "
    "`shape` on this slice and the two sides of its box.",
    "Grey levels span a fixed HU range and wavelengths are in millimetres, so that values can be "
    "compared between patients.",
    "The paper's most telling features are low-frequency Gabor responses. A kernel much smaller "
    "than its wavelength measures local density, for which `gabor_dc` stands.",
]
TEXTURE = Texture(
    [HARALICK, LAWS, gabor_bank((3, 4, 6, 8), angles=6), GABOR_DC],
    ["median", "sd", "skewness", "kurtosis"],
)
SHAPE = [
    *(Feature(f"shape_{m.name}", m.unit, f"On the largest slice: {m.meaning}") for m in MEASURES),
    Feature("shape_width", "mm", "On the largest slice: side of the box from right to left"),
    Feature("shape_height", "mm", "On the largest slice: side of the box from front to back"),
]


def declare(settings: Settings) -> list[Feature]:
    regions = _regions(settings).items()
    return [f for prefix, region in regions for f in TEXTURE.declare(prefix, region)] + SHAPE


def compute(context: Context) -> dict[str, float]:
    rings = rings_of(context)
    # Only the pixels in use are mapped. Without any, every region is left out.
    used = bounding_box(rings.labels if rings.labels.any() else rings.labels + 1)
    box = tuple(
        slice(outer.start + part.start, outer.start + part.stop)
        for outer, part in zip(rings.box, (slice(0, 1), *used), strict=True)
    )
    values = TEXTURE.measured(context, box, rings.labels[used], _regions(context.settings))
    if not context.cut_off:
        section = context.mask.values[context.largest_slice]
        spacing_mm = context.settings.spacing_mm
        for name, (value,) in measure_sections(section, spacing_mm).items():
            values[f"shape_{name}"] = value
        values["shape_height"], values["shape_width"] = (n * spacing_mm for n in section.shape[1:])
    return values


def _regions(settings: Settings) -> dict[str, str]:
    rings = range(1, settings.ring_count + 1)
    return {"nodule_": "the nodule"} | {f"ring{n}_": f"ring {n}" for n in rings}
