import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spicula.core.errors import InputError
from spicula.core.files import spare_inputs, staged
from spicula.core.geometry import Grid, Volume

grids = st.builds(
    Grid,
    st.tuples(*[st.floats(-300, 300)] * 3),
    st.tuples(*[st.floats(0.4, 5)] * 3),
    st.tuples(*[st.integers(3, 9)] * 3),
)


def ramp(grid):
    return grid.point_at(np.moveaxis(np.indices(grid.shape), 0, -1)) @ [1.0, -2.0, 0.5]


def test_points_are_xyz_and_indices_zyx():
    grid = Grid((10, 20, 30), (2.5, 0.8, 0.5), (4, 5, 6))
    assert grid.point_at((2, 1, 4)).tolist() == [12.0, 20.8, 35.0]
    assert grid.voxel_of((12.2, 20.5, 36.2)) == (2, 1, 4)
    assert not grid.contains((10, 20, 28.7))


@given(grids)
def test_resampling_is_exact_on_a_ramp(grid):
    finer = Grid(
        tuple(np.add(grid.origin, 0.1)), tuple(np.divide(grid.spacing_zyx, 2.3)), (4, 4, 4)
    )
    found = Volume(ramp(grid), grid).resampled(finer).values
    assert found == pytest.approx(ramp(finer), abs=0.02)


@given(grids, st.integers(0, 2))
def test_a_crop_goes_back_where_it_was(grid, start):
    whole = Volume(ramp(grid), grid)
    box = (slice(start, None), slice(0, 2), slice(1, 3))
    expected = np.zeros(grid.shape)
    expected[box] = whole.values[box]
    assert np.array_equal(whole.cropped(box).placed_on(grid).values, expected)


def test_beyond_the_edge_is_a_mirror_or_a_constant():
    line = Volume(np.array([[[1.0, 2, 3]]]), Grid((0, 0, 0), (1, 1, 1), (1, 1, 3)))
    wider = Grid((-2, 0, 0), (1, 1, 1), (1, 1, 7))
    assert line.resampled(wider).values.ravel().tolist() == [2, 1, 1, 2, 3, 3, 2]
    assert line.resampled(wider, outside=0).values.ravel().tolist() == [0, 0, 1, 2, 3, 0, 0]


def test_a_failed_write_leaves_the_old_files(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError), staged(tmp_path) as scratch:
        (scratch / "a").write_text("new")
        raise OSError
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("a", "old")]


def test_an_input_is_known_under_another_name(tmp_path):
    (tmp_path / "input").touch()
    (tmp_path / "link").symlink_to(tmp_path / "input")
    with pytest.raises(InputError, match="is an input"):
        spare_inputs([tmp_path / "link"], [None, tmp_path / "input"])
