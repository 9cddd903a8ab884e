import numpy as np
import pytest
from scipy import ndimage

from spicula import InputError
from spicula.core.geometry import Grid, Volume
from spicula.core.scan import Scan
from spicula.segmentation.edits import add_part, remove_part
from spicula.segmentation.overlap import overlap

GRID = Grid((-30, -30, -30), (1.25, 0.8, 0.8), (49, 76, 76))
POINTS = GRID.point_at(np.moveaxis(np.indices(GRID.shape), 0, -1))
LOBE, APART = (10, 0, 0), (0, 17, 0)


def balls(*pairs):
    return Volume(np.any([np.linalg.norm(POINTS - c, axis=-1) <= r for c, r in pairs], 0), GRID)


CORE, BOTH = balls(((0, 0, 0), 7)), balls(((0, 0, 0), 7), (LOBE, 4))
TISSUE = BOTH.values | balls((APART, 3)).values
SCAN = Scan.from_volume(Volume(ndimage.gaussian_filter(np.where(TISSUE, 30.0, -850), 0.6), GRID))


def test_a_click_adds_the_missed_lobe():
    assert overlap(BOTH, CORE).dice < 0.93
    assert overlap(BOTH, add_part(SCAN, CORE.trimmed(), LOBE)).dice > 0.98


def test_a_click_removes_a_lobe_at_its_neck():
    assert overlap(CORE, remove_part(SCAN, BOTH.trimmed(), LOBE)).dice > 0.98


@pytest.mark.parametrize(
    ("edit", "click", "message"),
    [
        (add_part, (-12, 0, 0), "only lung"),
        (add_part, APART, "does not join"),
        (remove_part, (0, 0, 0), "core"),
        (remove_part, APART, "outside the outline"),
    ],
)
def test_clicks_that_cannot_be_meant(edit, click, message):
    with pytest.raises(InputError, match=message):
        edit(SCAN, CORE.trimmed(), click)
