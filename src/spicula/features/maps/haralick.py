"""Haralick's 13 features of the co-occurrence matrix in a 5×5 window around each pixel.

No matrix is built. A window holds 72 pairs of neighbours, of which one step down changes 17, and
every feature is a function of a few sums over them: sums of a value per pair, and sums of n·log n
over a histogram, which a table updates as counts change. The sums are integers, so nothing drifts
and a pixel's value does not depend on where the window started.
"""

from __future__ import annotations

import cv2
import numpy as np
from numba import njit

from spicula.core.geometry import Array
from spicula.features.declaration import Feature
from spicula.features.maps.window import MapSet, Window, inner

LEVELS = 64
LOW_HU, HIGH_HU = -1000.0, 400.0
PAIRS = 72

# n·log n is held in fixed point, above 16 bits that hold the sum of squared counts.
_LOG_SCALE = 2.0**32
_SQUARE_BITS = 16
# Counts of a pair of equal levels start here, where the table of steps has their own weights.
_DIAGONAL = 160

# How many of the window's pairs each of its pixels is part of.
_NEIGHBOURS = (np.outer([2, 3, 3, 3, 2], [2, 3, 3, 3, 2]) - 1).astype(np.float32)


def _n_log(counts: Array, of: Array) -> Array:
    scaled = counts * np.log2(np.maximum(of, 1)) * _LOG_SCALE
    return np.rint(scaled).astype(np.int64) << _SQUARE_BITS


_COUNTS = np.arange(_DIAGONAL + 1)
_TOTALS = _n_log(_COUNTS, _COUNTS)
# What one more pair adds to a cell's n·log n and n². The symmetric matrix holds n twice for unequal
# levels and 2n once for equal ones; halved, these add n·log n and n², or n·log 2n and 2n².
_STEPS = np.concatenate(
    [np.diff(_TOTALS + _COUNTS**2), np.diff(_n_log(_COUNTS, 2 * _COUNTS) + 2 * _COUNTS**2)]
)


def grey_levels(hu: Array) -> Array:
    """Levels 0 to 63, in equal bins from −1000 to 400 HU; the end bins take what lies beyond."""
    bins = (hu - np.float32(LOW_HU)) / np.float32((HIGH_HU - LOW_HU) / LEVELS)
    return np.clip(bins, 0, LEVELS - 1).astype(np.uint8)


def haralick(window: Window) -> Array:
    """The 13 maps, in the order of `HARALICK.maps`."""
    levels = grey_levels(window.padded(2))
    height, width = window.shape
    # The pairs that begin at each pixel: rightward, downward, and a 2×2 block's two diagonals.
    wide = np.pad(levels, ((0, 1), (0, 1)))
    first = np.stack([levels, levels, levels, wide[:-1, 1:]])
    second = np.stack([wide[:-1, 1:], wide[1:, :-1], wide[1:, 1:], wide[1:, :-1]])
    total, difference = first + second, np.maximum(first, second) - np.minimum(first, second)

    sums = np.empty((5, width, height))
    _histogram_sums(levels, total, difference, _STEPS, _TOTALS, sums)
    cells, squares, by_sum, by_difference, by_level = sums.transpose(0, 2, 1)
    entropy = np.log2(2 * PAIRS) - cells / PAIRS
    marginal = np.maximum(np.log2(2 * PAIRS) - by_level / (2 * PAIRS), 0)
    shared = np.maximum(2 * marginal - entropy, 0)  # mutual information

    # These are sums of integers below 2²⁴, and so exact in float32.
    grey, steps = levels.astype(np.float32) + 1, difference.astype(np.float32)
    level_sum = inner(cv2.filter2D(grey, -1, _NEIGHBOURS), 2).astype(float)
    square_sum = inner(cv2.filter2D(grey * grey, -1, _NEIGHBOURS), 2).astype(float)
    step_sum, contrast_sum = _over_pairs(steps), _over_pairs(steps * steps)
    spread = 2 * PAIRS * square_sum - level_sum**2  # the marginal's variance, times 144²
    varies = spread > 0

    maps = np.empty((13, height, width), np.float32)
    maps[0] = squares / (2 * PAIRS**2)
    maps[1] = entropy * varies
    maps[2] = contrast_sum / PAIRS
    maps[3] = _over_pairs(1 / (1 + steps * steps)) / PAIRS
    maps[4] = 1 - 2 * PAIRS * contrast_sum / np.maximum(spread, 1)
    maps[5] = -shared / np.maximum(marginal, 1e-3) * varies
    maps[6] = np.sqrt(1 - np.exp(-2 * shared)) * varies
    maps[7] = level_sum / PAIRS
    maps[8] = (spread - PAIRS * contrast_sum) / PAIRS**2
    maps[9] = (_TOTALS[PAIRS] / 2**_SQUARE_BITS / _LOG_SCALE - by_sum) / PAIRS
    maps[10] = step_sum / PAIRS
    maps[11] = (PAIRS * contrast_sum - step_sum**2) / PAIRS**2
    maps[12] = (_TOTALS[PAIRS] / 2**_SQUARE_BITS / _LOG_SCALE - by_difference) / PAIRS
    return maps


def _over_pairs(values: Array) -> Array:
    """The sum over each window's 72 pairs, given a value for each of a pixel's four."""
    height, width = values.shape[1] - 4, values.shape[2] - 4
    total = np.zeros((height, width))
    for part, size in ((values[0], (4, 5)), (values[1], (5, 4)), (values[2] + values[3], (4, 4))):
        total += cv2.boxFilter(part, -1, size, anchor=(0, 0), normalize=False)[:height, :width]
    return total


@njit(cache=True)
def _histogram_sums(
    levels: Array, total: Array, difference: Array, steps: Array, totals: Array, sums: Array
) -> None:
    """Fill `sums[:, x, y]` with Σ n·log n and Σ n² of the cells, and Σ n·log n of the histograms
    of sums, differences and levels, sliding the window down each column."""
    width, height = sums.shape[1:]
    cell = np.zeros((LEVELS, 2 * LEVELS), np.uint8)
    cell[0] = _DIAGONAL
    by_sum = np.zeros(2 * LEVELS, np.uint8)
    by_difference = np.zeros(LEVELS, np.uint8)
    by_level = np.zeros(LEVELS, np.uint8)
    cells = summed = differed = 0
    for x in range(width):
        # Rows enter until the window is full, and leave until the histograms are empty again.
        for y in range(-4, height + 4 + 1):
            for kind in range(4):
                rows, columns = (5, 4) if kind == 0 else (4, 5) if kind == 1 else (4, 4)
                leaving, entering = y - 1, y + rows - 1
                if 0 <= leaving < height + rows - 1:
                    for column in range(columns):
                        at = np.uint64(leaving), np.uint64(x + column)
                        s, d = total[kind, at[0], at[1]], difference[kind, at[0], at[1]]
                        cell[d, s] -= 1
                        by_sum[s] -= 1
                        by_difference[d] -= 1
                        cells -= steps[cell[d, s]]
                        summed -= steps[by_sum[s]]
                        differed -= steps[by_difference[d]]
                if 0 <= entering < height + rows - 1:
                    for column in range(columns):
                        at = np.uint64(entering), np.uint64(x + column)
                        s, d = total[kind, at[0], at[1]], difference[kind, at[0], at[1]]
                        cells += steps[cell[d, s]]
                        summed += steps[by_sum[s]]
                        differed += steps[by_difference[d]]
                        cell[d, s] += 1
                        by_sum[s] += 1
                        by_difference[d] += 1
            if 0 <= y < height:
                for row in range(5):
                    for column in range(5):
                        weight = (3 if 0 < row < 4 else 2) * (3 if 0 < column < 4 else 2) - 1
                        by_level[levels[np.uint64(y + row), np.uint64(x + column)]] += weight
                marginal = 0
                for row in range(5):
                    for column in range(5):
                        level = levels[np.uint64(y + row), np.uint64(x + column)]
                        marginal += totals[by_level[level]]
                        by_level[level] = 0
                sums[0, x, y] = (cells >> _SQUARE_BITS) / _LOG_SCALE
                sums[1, x, y] = cells & (2**_SQUARE_BITS - 1)
                sums[2, x, y] = (summed >> _SQUARE_BITS) / _LOG_SCALE
                sums[3, x, y] = (differed >> _SQUARE_BITS) / _LOG_SCALE
                sums[4, x, y] = (marginal >> _SQUARE_BITS) / _LOG_SCALE


HARALICK = MapSet(
    "p(i, j) is the co-occurrence matrix of the 5×5 pixels around each pixel: distance 1, four "
    "directions pooled, symmetric, with levels 1 to 64 in equal bins from −1000 to 400 HU (the end "
    "bins take what lies beyond). Its marginal has mean μ, variance σ² and entropy HX; p₊ is the "
    "distribution of i + j, and p₋ that of the absolute difference of i and j.",
    [
        Feature(f"haralick_{name}", unit, meaning)
        for name, unit, meaning in (
            ("energy", "", "Uniformity, Σ p²"),
            ("entropy", "bit", "Randomness, H = −Σ p log₂ p"),
            ("inertia", "level²", "Local contrast, Σ (i − j)² p"),
            ("inverse_difference_moment", "", "Homogeneity, Σ p / (1 + (i − j)²)"),
            ("correlation", "", "Σ (i − μ)(j − μ) p / σ²; 1 in a flat window"),
            ("information_1", "", "(H − 2·HX) / HX; 0 in a flat window"),
            ("information_2", "", "√(1 − exp(−2·(2·HX − H)))"),
            ("sum_average", "level", "Mean of p₊"),
            ("sum_variance", "level²", "Variance of p₊"),
            ("sum_entropy", "bit", "Entropy of p₊"),
            ("difference_average", "level", "Mean of p₋"),
            ("difference_variance", "level²", "Variance of p₋"),
            ("difference_entropy", "bit", "Entropy of p₋"),
        )
    ],
    haralick,
    lambda spacing_mm: 2,
)
