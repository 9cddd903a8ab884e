import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal, stats
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern
from skimage.filters import gabor_kernel

from spicula.features.maps.gabor import GABOR_DC, gabor_bank
from spicula.features.maps.haralick import HARALICK
from spicula.features.maps.laws import LAPLACIAN_LAWS, LAWS
from spicula.features.maps.local import BINARY_PATTERN, GRADIENT, GREY
from spicula.features.maps.summary import statistics_of
from spicula.features.maps.window import Window

MARGIN = 36
INNER = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
HU = np.random.default_rng(0).uniform(-1000, 200, (2 * MARGIN + 9, 2 * MARGIN + 12)).astype("f4")
EXACT = HU.astype(float)


def maps(map_set, image=HU, spacing_mm=1.0, margin=MARGIN):
    stack = map_set.compute(Window(image, margin, spacing_mm))
    return {declared.name: values for declared, values in zip(map_set.maps, stack, strict=True)}


def entropy(shares):
    return stats.entropy(np.ravel(shares), base=2)


def haralick_of(window_hu):
    levels = np.digitize(window_hu, np.linspace(-1000, 400, 65)[1:-1]).astype(np.uint8)
    counts = graycomatrix(levels, [1], np.arange(4) * np.pi / 4, levels=64, symmetric=True)
    pooled = counts.sum(axis=3, keepdims=True)
    p = pooled[:, :, 0, 0] / pooled.sum()
    i, j = np.indices(p.shape) + 1
    independent = np.outer(p.sum(0), p.sum(1))
    hx, hxy = entropy(p.sum(0)), entropy(p)
    hxy1 = -(p[p > 0] * np.log2(independent[p > 0])).sum()
    values = {
        "energy": graycoprops(pooled, "ASM").item(),
        "entropy": hxy,
        "inertia": graycoprops(pooled, "contrast").item(),
        "inverse_difference_moment": graycoprops(pooled, "homogeneity").item(),
        "correlation": graycoprops(pooled, "correlation").item(),
        "information_1": (hxy - hxy1) / hx if hx else 0,
        "information_2": np.sqrt(max(0, 1 - np.exp(-2 * (entropy(independent) - hxy)))),
    }
    for name, k in (("sum", i + j), ("difference", abs(i - j))):
        values[f"{name}_average"] = (k * p).sum()
        values[f"{name}_variance"] = ((k - (k * p).sum()) ** 2 * p).sum()
        values[f"{name}_entropy"] = entropy(np.bincount(k.ravel(), p.ravel()))
    return values


@given(
    seed=st.integers(0, 99),
    shape=st.tuples(st.integers(5, 10), st.integers(5, 8)),
    mean=st.sampled_from([-1000, -850, -300, 420]),
    spread=st.sampled_from([0, 6, 40, 900]),
)
def test_haralick_equals_a_matrix_built_window_by_window(seed, shape, mean, spread):
    image = np.random.default_rng(seed).normal(mean, spread, shape).round().astype("f4")
    found = maps(HARALICK, image, margin=2)
    for y, x in np.ndindex(shape[0] - 4, shape[1] - 4):
        ours = {name.removeprefix("haralick_"): values[y, x] for name, values in found.items()}
        assert ours == pytest.approx(haralick_of(image[y : y + 5, x : x + 5]), rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("spacing_mm", [0.5, 1])
def test_laws_equal_direct_convolution(spacing_mm):
    three = {"l": [1, 2, 1], "e": [-1, 0, 1], "s": [-1, 2, -1]}
    pairs = {"l5": "ll", "e5": "le", "s5": "ls", "w5": "es", "r5": "ss"}
    five = {name: np.convolve(three[a], three[b]) for name, (a, b) in pairs.items()}
    five["w5"] = -five["w5"]
    for map_set, image in ((LAWS, EXACT), (LAPLACIAN_LAWS, ndimage.laplace(EXACT) / spacing_mm**2)):
        found = maps(map_set, spacing_mm=spacing_mm)
        assert len(found) == 25
        for name, values in found.items():
            expected = signal.convolve2d(
                image, np.outer(five[name[-2:]], five[name[-4:-2]]), "same"
            )
            np.testing.assert_allclose(values, expected[INNER], atol=1e-6 * abs(expected).max())


@pytest.mark.parametrize(("angles", "spacing_mm"), [(6, 1), (8, 0.5)])
def test_gabor_equals_direct_convolution(angles, spacing_mm):
    found = iter(maps(gabor_bank((3, 10), angles), spacing_mm=spacing_mm).values())
    for wavelength in np.array([3, 10]) / spacing_mm:
        sigma = 0.56 * wavelength
        radius = int(np.ceil(3 * sigma))
        for theta in np.arange(angles) * np.pi / angles:
            kernel = gabor_kernel(1 / wavelength, theta, sigma_x=sigma, sigma_y=sigma, n_stds=6)
            cut = len(kernel) // 2 - radius
            kernel = kernel[cut:-cut, cut:-cut] / abs(kernel[cut:-cut, cut:-cut]).sum()
            kernel -= abs(kernel) * kernel.sum()
            around = EXACT[MARGIN - radius : radius - MARGIN, MARGIN - radius : radius - MARGIN]
            expected = abs(signal.convolve2d(around, kernel, "valid"))
            np.testing.assert_allclose(next(found), expected, atol=2e-3)


def test_gabor_answers_to_its_own_wave_with_half_the_amplitude():
    y, x = np.indices(HU.shape) * 0.5
    wave = -800 + 100 * np.cos(2 * np.pi * (x * np.cos(np.pi / 6) + y * np.sin(np.pi / 6)) / 6)
    found = maps(gabor_bank((3, 6), 6), wave.astype("f4"), spacing_mm=0.5)
    np.testing.assert_allclose(found.pop("gabor_6mm_30deg"), 50, rtol=0.01)
    assert max(values.max() for values in found.values()) < 12


def test_zero_frequency_gabor_is_a_gaussian():
    expected = ndimage.gaussian_filter(EXACT, 3, radius=9)[INNER]
    np.testing.assert_allclose(maps(GABOR_DC, spacing_mm=0.5)["gabor_dc"], expected, atol=1e-3)


def test_gradients():
    kirsch = np.array([[-3, -3, 5], [-3, 0, 5], [-3, -3, 5]])
    dy, dx = np.gradient(EXACT)
    expected = {
        "sobel_0deg": ndimage.sobel(EXACT, 1),
        "sobel_45deg": ndimage.correlate(EXACT, [[-2, -1, 0], [-1, 0, 1], [0, 1, 2]]),
        "sobel_90deg": ndimage.sobel(EXACT, 0),
        "kirsch_0deg": ndimage.correlate(EXACT, kirsch),
        "kirsch_90deg": ndimage.correlate(EXACT, kirsch.T),
        "central_0deg": dx,
        "central_135deg": ndimage.correlate(EXACT, [[0, 0, -0.5], [0, 0, 0], [0.5, 0, 0]]),
        "magnitude": np.hypot(dx, dy),
    }
    found = maps(GRADIENT, spacing_mm=0.5)
    for name, values in expected.items():
        np.testing.assert_allclose(found[f"gradient_{name}"], 2 * values[INNER], atol=0.01)


def test_grey_levels():
    found = maps(GREY)
    functions = {"mean": np.mean, "median": np.median, "sd": np.std, "range": np.ptp}
    near = EXACT[MARGIN - 2 : 2 - MARGIN, MARGIN - 2 : 2 - MARGIN]
    for name, function in functions.items():
        expected = ndimage.generic_filter(near, function, 5)[2:-2, 2:-2]
        np.testing.assert_allclose(found[f"grey_{name}"], expected, atol=1e-3)


def test_binary_pattern():
    def pattern(block):
        return maps(BINARY_PATTERN, np.array(block, "f4"), margin=1)["binary_pattern"].item()

    for block in ([[9, 9, 9], [0, 5, 0], [0, 0, 0]], [[0, 0, 0], [0, 5, 0], [0, 0, 0]]):
        assert pattern(block) == local_binary_pattern(np.array(block), 8, 1, "uniform")[1, 1]
    assert pattern([[9, 9, 9], [9, 5, 9], [9, 9, 0]]) == 7
    assert pattern([[9, 0, 0], [0, 5, 0], [0, 0, 9]]) == 9


@given(seed=st.integers(0, 99), count=st.integers(2, 200))
def test_statistics_equal_scipy(seed, count):
    values = np.random.default_rng(seed).gamma(2, 50, (3, count)).astype("f4") - 800
    found, exact = statistics_of(values), values.astype(float)
    functions = (np.mean, np.median, np.std, stats.skew, stats.kurtosis)
    for name, function in zip(found, functions, strict=True):
        np.testing.assert_allclose(found[name], function(exact, axis=1), atol=1e-9)


def test_constant_values_have_no_skewness():
    found = statistics_of(np.full((1, 9), 0.1, "f4"))
    assert found["sd"] == 0
    assert np.isnan([found["skewness"], found["kurtosis"]]).all()
