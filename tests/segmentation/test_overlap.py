import numpy as np
import pytest

from spicula.core.errors import InputError
from spicula.core.geometry import Grid, Volume
from spicula.segmentation.overlap import Overlap, overlap


def box(origin, shape, value=True):
    return Volume(np.full(shape, value), Grid(origin, (2.5, 0.7, 0.7), shape))


REFERENCE = box((0, 0, 0), (2, 5, 10))


def test_boxes_on_different_crops():
    # 100 and 200 voxels, of which 2 × 5 × 6 are shared.
    assert overlap(REFERENCE, box((2.8, 0, -2.5), (4, 5, 10))) == Overlap(0.4, 1.4, 0.4)


def test_same_apart_and_empty():
    assert overlap(REFERENCE, REFERENCE) == Overlap(1, 0, 0)
    assert overlap(REFERENCE, box((70, 0, 0), (2, 5, 10))) == Overlap(0, 1, 1)
    assert overlap(REFERENCE, box((0, 0, 0), (2, 5, 10), False)) == Overlap(0, 0, 1)


def test_refusals():
    with pytest.raises(InputError, match="different grids"):
        overlap(REFERENCE, box((0.3, 0, 0), (2, 5, 10)))
    with pytest.raises(InputError, match="empty"):
        overlap(box((0, 0, 0), (1, 1, 1), False), REFERENCE)
