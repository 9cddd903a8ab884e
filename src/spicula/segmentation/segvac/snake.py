"""Active contours on a stack of slices. A contour is a row of complex points x + iy, in pixels."""

from __future__ import annotations

import cv2
import numpy as np

from spicula.core.geometry import Array
from spicula.segmentation.segvac.tuning import Weights

POINTS = 64
ROUNDS = 4
STEPS_PER_ROUND = 12
STEP_PIXELS = 0.4
_SAMPLES_PER_PIXEL = 4


def contours_of(sections: Array) -> tuple[Array, Array]:
    """The outer boundary of each part of each boolean slice, and the slice that it lies on."""
    found = [
        (z, boundary[:, 0] @ (1, 1j))
        for z, section in enumerate(sections)
        for boundary in cv2.findContours(
            section.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
        )[0]
    ]
    # OpenCV goes round the other way from that in which area is positive.
    return np.array([_evenly(points[::-1]) for _, points in found]), np.array([z for z, _ in found])


def settled(contours: Array, slices: Array, flow: Array, weights: Weights) -> Array:
    """Move contours under the flow, pressure, tension and rigidity (Kass et al. 1988)."""
    pull = flow / (np.abs(flow) + weights.weakest_pull * np.abs(flow).max() + 1e-12)
    sheet = np.ascontiguousarray(pull, np.complex64).view(np.float32).reshape(-1, flow.shape[2], 2)
    _, height, width = flow.shape
    for _ in range(ROUNDS):
        contours = np.array([_evenly(contour) for contour in contours])
        perimeters = np.abs(contours - np.roll(contours, 1, axis=1)).sum(axis=1, keepdims=True)
        # The internal forces are taken implicitly; on a closed curve that is a Fourier filter.
        wave = (2 * np.pi * np.fft.fftfreq(POINTS, 1 / POINTS) / (perimeters + 1e-6)) ** 2
        damping = 1 / (1 + STEP_PIXELS * (weights.tension * wave + weights.rigidity * wave**2))
        for _ in range(STEPS_PER_ROUND):
            x = contours.real.clip(0, width - 1).astype(np.float32)
            y = (contours.imag.clip(0, height - 1) + height * slices[:, None]).astype(np.float32)
            force = cv2.remap(sheet, x, y, cv2.INTER_LINEAR).view(np.complex64)[..., 0]
            along = np.roll(contours, -1, axis=1) - np.roll(contours, 1, axis=1)
            outward = -1j * along / (np.abs(along) + 1e-9)
            push = (force * outward.conj()).real + weights.pressure
            contours = np.fft.ifft(np.fft.fft(contours + STEP_PIXELS * push * outward) * damping)
    return contours


def filled(contours: Array, slices: Array, shape: tuple[int, ...]) -> Array:
    """Share of each pixel that lies inside a contour. One that turned inside out has vanished."""
    n = _SAMPLES_PER_PIXEL
    share = np.zeros(shape, np.float32)
    areas = (contours.conj() * np.roll(contours, -1, axis=1)).imag.sum(axis=1) / 2
    for contour, z in zip(contours[areas > 0.5], slices[areas > 0.5], strict=True):
        fine = np.zeros((shape[1] * n, shape[2] * n), np.float32)
        corners = (np.column_stack([contour.real, contour.imag]) + 0.5) * n - 0.5
        cv2.fillPoly(fine, [np.rint(corners * 16).astype(np.int32)], 1.0, shift=4)
        share[z] = np.maximum(
            share[z], cv2.resize(fine, shape[:0:-1], interpolation=cv2.INTER_AREA)
        )
    return share


def _evenly(contour: Array) -> Array:
    closed = np.append(contour, contour[0])
    arc = np.append(0, np.abs(np.diff(closed)).cumsum())
    return np.interp(np.arange(POINTS) * arc[-1] / POINTS, arc, closed)
