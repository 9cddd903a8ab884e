"""Gabor magnitudes, and the Gaussian that is their zero-frequency member."""

from __future__ import annotations

import math
from functools import lru_cache, partial

import cv2
import numpy as np

from spicula.core.geometry import Array
from spicula.features.declaration import Feature
from spicula.features.maps.window import MapSet, Window, inner

SIGMA_PER_WAVELENGTH = 0.56  # a bandwidth of one octave
DC_SIGMA_MM = 1.5


def gabor_bank(wavelengths_mm: tuple[int, ...], angles: int) -> MapSet:
    """Each wavelength at an even number of `angles`, spread over 180°."""
    return MapSet(
        "Magnitude of the convolution with g·(exp(2πi·(x cos θ + y sin θ)/λ) − c), where g is a "
        "round Gaussian of sum 1 and σ = 0.56 λ, cut at 3σ along x and y, and c makes the kernel "
        "sum to 0. θ runs from the patient's left towards the back. A wavelength of two voxels or "
        "less cannot be sampled, and its maps are empty.",
        [
            Feature(
                f"gabor_{wavelength}mm_{int(angle)}deg",
                "HU",
                f"λ = {wavelength} mm, θ = {angle:g}°",
            )
            for wavelength in wavelengths_mm
            for angle in np.arange(angles) * 180 / angles
        ],
        partial(_magnitudes, wavelengths_mm=wavelengths_mm, angles=angles),
        lambda spacing_mm: _radius(SIGMA_PER_WAVELENGTH * max(wavelengths_mm) / spacing_mm),
    )


def _magnitudes(window: Window, wavelengths_mm: tuple[int, ...], angles: int) -> Array:
    """The kernels are separable, so each pass is a product with a banded matrix. Angles θ and
    180° − θ differ in the sign of one sine, and share all four real products."""
    height, width = window.shape
    half = angles // 2
    maps = np.full((len(wavelengths_mm), angles, height, width), np.nan, np.float32)
    for out, wavelength_mm in zip(maps, wavelengths_mm, strict=True):
        wavelength = wavelength_mm / window.spacing_mm
        if wavelength <= 2:
            continue
        waves = _waves(wavelength, half)
        image = window.padded(waves.shape[-1] // 2)
        # Rounding errors grow with the level, which the kernels ignore.
        image = image - image[0, 0]
        across = image @ _banded(waves, width).swapaxes(-1, -2)  # [angle, cos or sin, y, x]
        down = _banded(waves[::-1], height)  # sin θ = cos(90° − θ)
        level = down[0, 0] @ across[half, 0]
        gains = waves[:, 0].sum(axis=1)
        for angle in range(half + 1):
            (cos_cos, sin_cos), (cos_sin, sin_sin) = down[angle, :, None] @ across[angle]
            cos_cos -= gains[angle] * gains[half - angle] * level
            cv2.magnitude(cos_cos - sin_sin, cos_sin + sin_cos, out[angle])
            if 0 < angle < half:
                cv2.magnitude(cos_cos + sin_sin, cos_sin - sin_cos, out[angles - angle])
    return maps.reshape(-1, height, width)


@lru_cache(maxsize=32)
def _waves(wavelength: float, half: int) -> Array:
    """Kernels along x for angles from 0 to 90°, as [angle, cosine or sine, tap]."""
    envelope = _gaussian(SIGMA_PER_WAVELENGTH * wavelength)
    offsets = np.arange(len(envelope)) - len(envelope) // 2
    frequencies = np.cos(np.linspace(0, np.pi / 2, half + 1)) / wavelength
    phases = 2 * np.pi * np.outer(frequencies, offsets)
    phases[half] = 0
    return (np.stack([np.cos(phases), np.sin(phases)], axis=1) * envelope).astype(np.float32)


def _banded(kernels: Array, size: int) -> Array:
    """Matrices whose row i holds a kernel from column i on."""
    *stack, taps = kernels.shape
    rows = np.zeros((*stack, size, size + taps), np.float32)
    rows[..., :taps] = kernels[..., None, :]
    # Read with rows one shorter, each row starts one column further right.
    return rows.reshape(*stack, -1)[..., :-size].reshape(*stack, size, size + taps - 1)


def _radius(sigma: float) -> int:
    return math.ceil(3 * sigma)


def _gaussian(sigma: float) -> Array:
    return cv2.getGaussianKernel(2 * _radius(sigma) + 1, sigma).ravel()


def _local_density(window: Window) -> Array:
    kernel = _gaussian(DC_SIGMA_MM / window.spacing_mm)
    radius = len(kernel) // 2
    return inner(cv2.sepFilter2D(window.padded(radius), -1, kernel, kernel), radius)[None]


GABOR_DC = MapSet(
    "Convolution with a Gaussian of sum 1, cut at 3σ. It keeps its sign, as a magnitude would "
    "confuse air with bone.",
    [Feature("gabor_dc", "HU", "Local density: zero frequency, σ = 1.5 mm")],
    _local_density,
    lambda spacing_mm: _radius(DC_SIGMA_MM / spacing_mm),
)
