import json

import pytest

from spicula.core.errors import InputError
from spicula.core.geometry import Volume
from spicula.core.scan import Scan
from spicula.io.clicks import point_of_voxel, read_markups

LPS, RAS = (-46.5, 31.25, -166.0), (46.5, -31.25, -166.0)


def test_voxel_indices_are_column_row_slice(chest):
    for scan in (chest.scan, Scan.from_volume(Volume(chest.hu, chest.grid))):
        assert point_of_voxel(scan, (8, 4, 1)) == (-56.5, 23.25, -178.0)


@pytest.mark.parametrize("ijk", [(48, 0, 0), (0, -1, 0), (0, 0, 30)])
def test_voxel_outside_the_image(chest, ijk):
    with pytest.raises(InputError, match=r"outside the image.*48 × 40 × 30"):
        point_of_voxel(chest.scan, ijk)


@pytest.mark.parametrize(("system", "position"), [("LPS", LPS), ("RAS", RAS)])
def test_markups_json(tmp_path, system, position):
    points = [{"position": "", "positionStatus": "undefined"}, {"position": position}]
    markup = {"type": "Fiducial", "coordinateSystem": system, "controlPoints": points}
    (tmp_path / "a.mrk.json").write_text(json.dumps({"markups": [markup]}))
    assert read_markups(tmp_path / "a.mrk.json") == [LPS]


@pytest.mark.parametrize(
    ("system", "position"),
    [("LPS", LPS), ("\tlps", LPS), ("1", LPS), ("RAS", RAS), ("0", RAS), (None, RAS)],
)
def test_markups_fcsv(tmp_path, system, position):
    stated = f"# CoordinateSystem = {system}\r\n" if system else ""
    row = '1,{},{},{},0,0,0,1,1,1,0,"left, upper",,\r\n'.format(*position)
    (tmp_path / "a.fcsv").write_text(
        f"# Markups fiducial file version = 4.11\r\n{stated}{row}{row}"
    )
    assert read_markups(tmp_path / "a.fcsv") == [LPS, LPS]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.mrk.json", '{"markups": [{"controlPoints": []}]}', "no placed point"),
        ("a.mrk.json", '{"markups": [{"controlPo', "not a 3D Slicer point list"),
        ("a.mrk.json", '{"markups": [{"type": "Line"}]}', "not a 3D Slicer point list"),
        ("a.mrk.json", '{"markups": [{"coordinateUnits": "um"}]}', "millimetres"),
        ("a.fcsv", "# CoordinateSystem = 2\n1,2,3,4", "RAS or LPS"),
        ("a.fcsv", "# CoordinateSystem = LPS\n1,2", "not a 3D Slicer point list"),
    ],
)
def test_markups_that_give_no_click(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_markups(tmp_path / name)
