import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from spicula.segmentation.morphology import closed, depth_mm, dilated, eroded, opened

spacings = st.tuples(*[st.floats(0.5, 2.5)] * 3)


def blobs(seed, share=0.5):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(12, 17, 21)), 2)
    return noise > np.quantile(noise, 1 - share)


@given(st.integers(0, 99), st.floats(0.4, 6), spacings)
def test_dilation_is_a_threshold_of_the_distance_map(seed, radius_mm, spacing):
    mask = blobs(seed, 0.03)
    distance = ndimage.distance_transform_edt(~mask, spacing)
    grown = dilated(mask, radius_mm, spacing)
    assert grown[distance <= radius_mm].all()
    assert not grown[distance > 1.02 * radius_mm].any()
    assert np.array_equal(eroded(~mask, radius_mm, spacing), ~grown)


@given(st.integers(0, 99), st.floats(1, 5), spacings)
def test_opening_only_takes_and_closing_only_adds(seed, radius_mm, spacing):
    mask = blobs(seed)
    shut = closed(mask, radius_mm, spacing)
    assert (opened(mask, radius_mm, spacing) <= mask).all()
    assert (mask <= shut).all()
    assert np.array_equal(closed(shut, radius_mm, spacing), shut)


def test_depth_is_the_distance_map():
    mask = blobs(0)
    assert depth_mm(mask, 126**0.5, (1, 1, 1)) == pytest.approx(
        ndimage.distance_transform_edt(mask)
    )
