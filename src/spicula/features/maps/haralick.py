"""Haralick's 13 features of the co-occurrence matrix in a 5×5 window around each pixel.

No matrix is built. A window holds 72 pairs of neighbours, of which one step down changes 17, and
every feature is a function of a few sums over them: sums of a value per pair, and sums of n·log n
over a histogram, which a table updates as counts change. The sums are integers, so nothing drifts
and a pixel's value does not depend on where the window started.
"""

from __future__ import annotations

import numpy as np

from spicula.core.geometry import Array
from spicula.core.kernels import kernel
from spicula.features.declaration import Feature
from spicula.features.maps.window import MapSet, Window

LEVELS = 64
LOW_HU, HIGH_HU = -1000.0, 400.0
PAIRS = 72

# Sums of fractions are held in fixed point, and two sums share one integer above and below bit 16.
_SCALE = 2.0**32
_LOW_BITS = 16
_LOW = 2**_LOW_BITS - 1
# Counts of a pair of equal levels start here, where the table of steps has their own weights.
_DIAGONAL = 160


def _fixed(values: Array) -> Array:
    return np.rint(values * _SCALE).astype(np.int64) << _LOW_BITS


_N = np.arange(_DIAGONAL + 1)
_LOG_N = np.log2(np.maximum(_N, 1))
_N_LOG_N = _fixed(_N * _LOG_N)
# What one more pair adds to a cell's n·log n and n². The symmetric matrix holds n twice for unequal
# levels and 2n once for equal ones; halved, these add n·log n and n², or n·log 2n and 2n².
_STEPS = np.concatenate([np.diff(_N_LOG_N + _N**2), np.diff(_fixed(_N * (_LOG_N + 1)) + 2 * _N**2)])
# What a pair adds to the sums of 1 / (1 + d²) and of d, by the difference d of its levels.
_BY_DIFFERENCE = _fixed(1 / (1 + _N**2)) + _N


def haralick(window: Window) -> Array:
    """The 13 maps, in the order of `HARALICK.maps`."""
    bins = (window.padded(2) - np.float32(LOW_HU)) / np.float32((HIGH_HU - LOW_HU) / LEVELS)
    levels = np.clip(bins, 0, LEVELS - 1).astype(np.uint8)
    # The pairs that begin at each pixel: rightward, downward, and a 2×2 block's two diagonals.
    wide = np.zeros((len(levels) + 1, levels.shape[1] + 1), np.uint8)
    wide[:-1, :-1] = levels
    first = np.stack([levels, levels, levels, wide[:-1, 1:]])
    second = np.stack([wide[:-1, 1:], wide[1:, :-1], wide[1:, 1:], wide[1:, :-1]])
    difference = np.maximum(first, second) - np.minimum(first, second)
    maps = np.empty((13, *window.shape), np.float32)
    _slide(levels, first + second, difference, maps)
    return maps


@kernel(error_model="numpy")
def _slide(levels: Array, total: Array, difference: Array, maps: Array) -> None:
    """Move the window down each column, keeping histograms of the pairs' cells, sums and
    differences, and the sums over them."""
    height, width = maps.shape[1:]
    cell = np.zeros((LEVELS, 2 * LEVELS), np.uint8)
    cell[0] = _DIAGONAL
    by_sum = np.zeros(2 * LEVELS, np.uint8)
    by_difference = np.zeros(LEVELS, np.uint8)
    by_level = np.zeros(LEVELS, np.uint8)
    cells = summed = differed = linear = contrast = 0
    for x in range(width):
        # Rows enter until the window is full, and leave until the histograms are empty again.
        for y in range(-4, height + 4 + 1):
            for kind in range(4):
                rows, columns = (5, 4) if kind == 0 else (4, 5) if kind == 1 else (4, 4)
                leaving, entering = y - 1, y + rows - 1
                if 0 <= leaving < height + rows - 1:
                    for column in range(columns):
                        at = kind, np.uint64(leaving), np.uint64(x + column)
                        s, d = total[at], difference[at]
                        cell[d, s] -= 1
                        by_sum[s] -= 1
                        by_difference[d] -= 1
                        cells -= _STEPS[cell[d, s]]
                        summed -= _STEPS[by_sum[s]]
                        differed -= _STEPS[by_difference[d]]
                        linear -= _BY_DIFFERENCE[d]
                        contrast -= np.int64(d) * d
                if 0 <= entering < height + rows - 1:
                    for column in range(columns):
                        at = kind, np.uint64(entering), np.uint64(x + column)
                        s, d = total[at], difference[at]
                        cells += _STEPS[cell[d, s]]
                        summed += _STEPS[by_sum[s]]
                        differed += _STEPS[by_difference[d]]
                        linear += _BY_DIFFERENCE[d]
                        contrast += np.int64(d) * d
                        cell[d, s] += 1
                        by_sum[s] += 1
                        by_difference[d] += 1
            if not 0 <= y < height:
                continue

            level_sum = square_sum = marginal = 0
            for row in range(5):
                for column in range(5):
                    level = levels[np.uint64(y + row), np.uint64(x + column)]
                    pairs = (3 if 0 < row < 4 else 2) * (3 if 0 < column < 4 else 2) - 1
                    by_level[level] += pairs
                    level_sum += pairs * level
                    square_sum += pairs * level * level
            for row in range(5):
                for column in range(5):
                    level = levels[np.uint64(y + row), np.uint64(x + column)]
                    marginal += _N_LOG_N[by_level[level]]
                    by_level[level] = 0

            spread = 2 * PAIRS * square_sum - level_sum * level_sum  # σ², times 144²
            steps = linear & _LOW
            hx = _entropy(marginal, 2 * PAIRS)
            entropy = _entropy(cells, PAIRS) + 1 if spread else 0.0
            shared = max(2 * hx - entropy, 0.0)  # mutual information
            maps[0, y, x] = (cells & _LOW) * (0.5 / PAIRS**2)
            maps[1, y, x] = entropy
            maps[2, y, x] = contrast * (1 / PAIRS)
            maps[3, y, x] = (linear >> _LOW_BITS) / (_SCALE * PAIRS)
            maps[4, y, x] = 1 - 2 * PAIRS * contrast / max(spread, 1)
            maps[5, y, x] = -shared / hx if spread else 0.0
            maps[6, y, x] = np.sqrt(1 - np.exp(-2 * shared))
            maps[7, y, x] = level_sum * (1 / PAIRS) + 2  # levels count from 1
            maps[8, y, x] = (spread - PAIRS * contrast) * (1 / PAIRS**2)
            maps[9, y, x] = _entropy(summed, PAIRS)
            maps[10, y, x] = steps * (1 / PAIRS)
            maps[11, y, x] = (PAIRS * contrast - steps * steps) * (1 / PAIRS**2)
            maps[12, y, x] = _entropy(differed, PAIRS)


@kernel(inline="always")
def _entropy(n_log_n: int, count: int) -> float:
    """Of a histogram of `count` entries; exactly 0 if they are all in one bin."""
    return ((_N_LOG_N[count] >> _LOW_BITS) - (n_log_n >> _LOW_BITS)) * (1 / (_SCALE * count))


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
