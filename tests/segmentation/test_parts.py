import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from spicula.segmentation.parts import labelled


@settings(max_examples=200)
@given(st.integers(0, 1000), st.tuples(*[st.integers(1, 14)] * 3), st.floats(0, 1), st.booleans())
def test_parts_are_scipy_s(seed, shape, share, corners):
    mask = np.random.default_rng(seed).random(shape) < share**2
    theirs, count = ndimage.label(mask, np.ones((3, 3, 3)) if corners else None)
    ours, our_count = labelled(mask, corners=corners)
    assert our_count == count == ours.max()
    assert np.array_equal(ours > 0, mask)
    assert len(set(zip(ours[mask], theirs[mask], strict=True))) == count
