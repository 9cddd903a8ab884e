"""Texture maps and `perinodular`, put together from flash-radiomics, OpenCV and scipy.stats.

    python -m benchmarks.peer_textures INPUTS.npz

This runs in the flash-radiomics environment and prints CPU seconds by job, as JSON. The peer is
given its rings, maps only their pixels, and skips the HDF5 file that its extractor would write.
"""

import json
import logging
import sys

import cv2
import numpy as np
import SimpleITK as sitk
from flash_radiomics import RadiomicsFeatureExtractor, setVerbosity
from flash_radiomics.voxel import compute_native_voxel_features
from scipy import stats

from benchmarks.clock import cpu_seconds

setVerbosity(logging.ERROR)
EXTRACTOR = RadiomicsFeatureExtractor(backend="cpu", num_threads=1)
EXTRACTOR.disableAllFeatures()
EXTRACTOR.enableFeaturesByName(
    glcm=[
        *("JointEnergy", "JointEntropy", "Contrast", "Idm", "Correlation", "Imc1", "Imc2"),
        *("SumAverage", "ClusterTendency", "SumEntropy"),  # cluster tendency is sum variance
        *("DifferenceAverage", "DifferenceVariance", "DifferenceEntropy"),
    ]
)
LAWS = np.array(
    [[1, 4, 6, 4, 1], [-1, -2, 0, 2, 1], [-1, 0, 2, 0, -1], [-1, 2, 0, -2, 1], [1, -4, 6, -4, 1]],
    np.float32,
)


def gabor_kernels(wavelength: float, theta: float) -> list[np.ndarray]:
    sigma = 0.56 * wavelength
    size = (2 * int(np.ceil(3 * sigma)) + 1,) * 2
    return [
        cv2.getGaborKernel(size, sigma, theta, wavelength, 1, phase, cv2.CV_32F)
        for phase in (0, np.pi / 2)
    ]


GABOR = [gabor_kernels(w, theta) for w in (3, 4, 6, 8) for theta in np.arange(6) * np.pi / 6]


def haralick(hu: np.ndarray, mask: np.ndarray) -> list[np.ndarray]:
    image = sitk.GetImageFromArray(np.clip(hu, -1000, 399.9) + 1000)
    options = EXTRACTOR.settings | {"binWidth": 1400 / 64, "kernelRadius": 2, "maskedKernel": False}
    found = compute_native_voxel_features(
        EXTRACTOR, image, sitk.GetImageFromArray(mask.astype(np.uint8)), "original", **options
    )
    return [sitk.GetArrayFromImage(values) for values in found.values()]


def laws(hu: np.ndarray) -> list[np.ndarray]:
    return [cv2.sepFilter2D(hu, -1, x, y) for x in LAWS for y in LAWS]


def gabor(hu: np.ndarray) -> list[np.ndarray]:
    return [cv2.magnitude(*(cv2.filter2D(hu, -1, part) for part in pair)) for pair in GABOR]


def perinodular(hu: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    blurred = cv2.GaussianBlur(hu, (11, 11), 1.5)
    maps = np.stack([*haralick(hu, labels > 0), *laws(hu), *gabor(hu), blurred])
    regions = [maps[:, labels == label] for label in np.unique(labels[labels > 0])]
    functions = (np.median, np.std, stats.skew, stats.kurtosis)
    return [function(values, axis=1) for values in regions for function in functions]


if __name__ == "__main__":
    inputs = dict(np.load(sys.argv[1]))
    small, large = inputs.pop("small"), inputs.pop("large")
    if np.isfinite(haralick(small, np.ones(small.shape))).mean() < 1:
        sys.exit("flash-radiomics did not compute its maps")
    seconds = {
        "haralick": cpu_seconds(lambda: haralick(small, np.ones(small.shape))),
        "gabor": cpu_seconds(lambda: gabor(large)),
        "laws": cpu_seconds(lambda: laws(large)),
        "perinodular": cpu_seconds(
            lambda: [perinodular(hu, labels.astype(int)) for hu, labels in inputs.values()]
        )
        / len(inputs),
    }
    print(json.dumps(seconds))
