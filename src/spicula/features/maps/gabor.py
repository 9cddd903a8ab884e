"""Gabor magnitudes, and the Gaussian that is their zero-frequency member."""

from __future__ import annotations

import math
from functools import lru_cache, partial

import cv2
import numpy as np

from spicula.core.geometry import Array
from spicula.core.kernels import kernel
from spicula.features.declaration import Feature
from spicula.features.maps.window import MapSet, Window, inner

SIGMA_PER_WAVELENGTH = 0.56  # a bandwidth of one octave
DC_SIGMA_MM = 1.5
_CHUNK = 1024  # pixels whose sums stay in the processor's first cache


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
    maps = np.empty((len(wavelengths_mm), angles, *window.shape), np.float32)
    for out, wavelength_mm in zip(maps, wavelengths_mm, strict=True):
        wavelength = wavelength_mm / window.spacing_mm
        if wavelength <= 2:
            out[:] = np.nan
            continue
        waves, gains = _waves(wavelength, angles // 2)
        image = window.padded(waves.shape[-1] - 1)
        _filter_bank(image.flatten(), waves, gains, out)
    return maps.reshape(-1, *window.shape)


@lru_cache(maxsize=32)
def _waves(wavelength: float, half: int) -> tuple[Array, Array]:
    """Kernels along x for angles from 0 to 90°, as [angle, cosine or sine, tap from the centre],
    and the sum c of each angle's 2D kernel. Along y, an angle has the kernels of 90° − θ."""
    envelope = _gaussian(SIGMA_PER_WAVELENGTH * wavelength)
    radius = len(envelope) // 2
    frequencies = np.sin(np.linspace(np.pi / 2, 0, half + 1)) / wavelength
    phases = 2 * np.pi * np.outer(frequencies, np.arange(-radius, radius + 1))
    waves = np.stack([np.cos(phases), np.sin(phases)], axis=1) * envelope
    sums = waves[:, 0].sum(axis=1)
    return waves[..., radius:].astype(np.float32), (sums * sums[::-1]).astype(np.float32)


@kernel(fastmath={"contract"})
def _filter_bank(image: Array, waves: Array, gains: Array, out: Array) -> None:
    """One wavelength's magnitudes, from an image whose rows lie end to end.

    The kernels are separable. Angles θ and 180° − θ differ in the sign of one sine, and share all
    four real products.
    """
    angles, height, width = out.shape
    half, radius = angles // 2, waves.shape[2] - 1
    stride = width + 2 * radius
    across = np.empty((2, len(image) - 2 * radius), np.float32)
    products = np.empty((2, 2, (height - 1) * stride + width), np.float32)
    level = np.empty(products.shape[2], np.float32)
    for angle in range(half, -1, -1):
        _filter_line(image, 1, waves[angle], across)
        if angle == half:  # no wave along x, so a second Gaussian gives the level
            _filter_line(across[0], stride, waves[half], products[0])
            for i in range(len(level)):
                level[i] = products[0, 0, i]
        for part in range(2):
            _filter_line(across[part], stride, waves[half - angle], products[part])
        gain = gains[angle]
        for mirrored in range(2 if 0 < angle < half else 1):
            sign = np.float32(1 - 2 * mirrored)
            for y in range(height):
                row = out[angles - angle if mirrored else angle, y]
                for x in range(width):
                    at = np.uint64(y * stride + x)
                    real = products[0, 0, at] - gain * level[at] - sign * products[1, 1, at]
                    imaginary = products[0, 1, at] + sign * products[1, 0, at]
                    row[x] = np.sqrt(real * real + imaginary * imaginary)


@kernel(fastmath={"contract"})
def _filter_line(line: Array, step: int, wave: Array, out: Array) -> None:
    """Fill `out` with the responses to an even and an odd kernel whose taps lie `step` apart."""
    radius = wave.shape[1] - 1
    for start in range(0, out.shape[1], _CHUNK):
        even, odd = out[0, start : start + _CHUNK], out[1, start : start + _CHUNK]
        centre = start + radius * step
        middle, weight = line[centre:], wave[0, 0]
        for i in range(len(even)):
            even[i], odd[i] = weight * middle[i], 0
        for tap in range(1, radius + 1):
            ahead, behind = line[centre + tap * step :], line[centre - tap * step :]
            cosine, sine = wave[0, tap], wave[1, tap]
            for i in range(len(even)):
                a, b = ahead[i], behind[i]
                even[i] += cosine * (a + b)
                odd[i] += sine * (a - b)


def _radius(sigma: float) -> int:
    return math.ceil(3 * sigma)


def _gaussian(sigma: float) -> Array:
    return cv2.getGaussianKernel(2 * _radius(sigma) + 1, sigma).ravel()


def _local_density(window: Window) -> Array:
    taps = _gaussian(DC_SIGMA_MM / window.spacing_mm)
    radius = len(taps) // 2
    return inner(cv2.sepFilter2D(window.padded(radius), -1, taps, taps), radius)[None]


GABOR_DC = MapSet(
    "Convolution with a Gaussian of sum 1, cut at 3σ. It keeps its sign, as a magnitude would "
    "confuse air with bone.",
    [Feature("gabor_dc", "HU", "Local density: zero frequency, σ = 1.5 mm")],
    _local_density,
    lambda spacing_mm: _radius(DC_SIGMA_MM / spacing_mm),
)
