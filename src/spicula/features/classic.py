"""The 645 texture features that Alilou et al. compare Ipris and vessel tortuosity with."""

from __future__ import annotations

from spicula.features.context import Context
from spicula.features.declaration import Feature
from spicula.features.maps.gabor import gabor_bank
from spicula.features.maps.haralick import HARALICK
from spicula.features.maps.laws import LAPLACIAN_LAWS, LAWS
from spicula.features.maps.local import BINARY_PATTERN, GRADIENT, GREY
from spicula.features.maps.summary import STATISTICS, Texture
from spicula.features.settings import Settings

METHOD = (
    "129 maps are summarised inside the nodule, on the axial slice where it is largest. With "
    "`shape`, this is the papers' comparison set of 669 features."
)
DEPARTURES = [
    "The papers give only the total and the kinds of map. The number of each kind and their "
    "parameters are inferred.",
    "One paper calls the set 2D and another 3D. It is 2D here.",
    "The papers' Laws-Laplacian pyramid is taken at its finest level only.",
]
TEXTURE = Texture(
    [
        HARALICK,
        LAWS,
        LAPLACIAN_LAWS,
        gabor_bank((3, 4, 5, 6, 8, 10), angles=8),
        GRADIENT,
        GREY,
        BINARY_PATTERN,
    ],
    list(STATISTICS),
)


def declare(settings: Settings) -> list[Feature]:
    return TEXTURE.declare("", "the nodule")


def compute(context: Context) -> dict[str, float]:
    return TEXTURE.measured(
        context, context.largest_slice, context.nodule_pixels, {"": "the nodule"}
    )
