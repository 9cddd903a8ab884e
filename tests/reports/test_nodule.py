"""The report of one nodule: its pictures against known geometry, and its words."""

import base64
import re
import subprocess
import sys
from dataclasses import replace
from html import escape

import cv2
import numpy as np
import pytest

from spicula.core.geometry import Grid, Volume
from spicula.core.phantoms import lung_crop
from spicula.core.scan import Acquisition, Scan
from spicula.models.risk import Facts
from spicula.models.score import Grade, Reason
from spicula.reports.nodule import findings_html, report_html
from spicula.reports.nodule.picture import AXIAL, CORONAL, SAGITTAL, SIDE, Picture
from spicula.reports.nodule.planes import three_planes
from spicula.reports.nodule.reasons import chart
from spicula.reports.nodule.solid import solid_views
from spicula.reports.nodule.textures import layers_of, texture_pictures
from spicula.segmentation.outline import Outline
from spicula.workflows.analyze import analyze_outline


def analysis_of(phantom, **options):
    return analyze_outline(phantom.scan, Outline(phantom.masks[0].trimmed(), "given"), **options)


@pytest.fixture(scope="module")
def ball():
    return analysis_of(lung_crop(16, size_mm=90, spacing_zyx=(2, 0.7, 0.7), vessels=False))


def decoded(uri):
    png = np.frombuffer(base64.b64decode(uri.partition(",")[2]), np.uint8)
    return cv2.imdecode(png, cv2.IMREAD_UNCHANGED)


def drawn_mm(picture, style):
    """The points of a picture's lines, in millimetres right of and below its centre."""
    path = next(path for path, drawn in picture.lines if drawn == style)
    points = np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", path), float)
    return (points / SIDE - 0.5) * picture.side_mm


@pytest.mark.parametrize(
    ("plane", "expected"), [(AXIAL, (8, -5)), (CORONAL, (8, -6)), (SAGITTAL, (-5, -6))]
)
def test_a_spot_to_the_left_front_and_top_is_drawn_where_radiologists_expect(plane, expected):
    grid = Grid((-20.0, -20.0, -20.0), (2.0, 1.0, 0.5), (21, 41, 81))
    spot, mask = np.array([8.0, -5.0, 6.0]), np.zeros(grid.shape, bool)
    mask[grid.voxel_of(spot)] = True
    picture = Picture(plane, spot * (np.arange(3) == 2 - plane.normal_axis), 30, "")
    picture.add_ct(Volume(np.where(mask, 200, -1000), grid))
    picture.add_outline(Volume(mask, grid), "outline")
    (uri, box, _), outline = picture.images[0], drawn_mm(picture, "outline")
    pixels = decoded(uri)
    share = (np.argwhere(pixels == 255)[0][::-1] + 0.5) / pixels.shape[::-1]
    assert ((box[:2] + share * box[2:]) / SIDE - 0.5) * 30 == pytest.approx(expected, abs=0.02)
    assert outline[1:].mean(0) == pytest.approx(expected, abs=0.05)


def test_a_ball_is_round_in_all_planes_and_the_scale_bar_and_axes_measure_it(ball):
    pictures = three_planes(ball)
    for picture in pictures:
        assert np.ptp(drawn_mm(picture, "outline"), axis=0) == pytest.approx((16, 16), abs=2)
        mm, length = picture.scale_bar
        assert length * picture.side_mm / SIDE == pytest.approx(mm, abs=0.01)
    start, end = drawn_mm(pictures[0], "long axis")
    assert np.linalg.norm(end - start) == pytest.approx(ball.measurements.long_axis_mm, abs=0.1)


def test_rings_and_shells_lie_at_their_radii(ball):
    (shells, _), (rings, _), *_ = texture_pictures(ball.context)
    radii = [np.hypot(*drawn_mm(shells, f"shell-{n}").T).mean() for n in (1, 2, 3)]
    assert radii == pytest.approx([8, 16 / 3, 8 / 3], abs=0.8)
    beyond_mm = np.hypot(*drawn_mm(rings, "ring").T) - 8
    assert set(np.round(beyond_mm / 5)) == {1, 2, 3, 4, 5, 6}


def test_the_density_map_spans_lung_to_nodule(ball):
    layer = next(layer for layer in layers_of(ball.context) if "density" in layer.name)
    assert float(layer.low) == pytest.approx(-850, abs=60)
    blue, red = (layer.colours[0, ..., channel].astype(int) for channel in (2, 0))
    assert (red > blue)[red.shape[0] // 2, red.shape[1] // 2]


def test_a_ball_in_3d_is_a_disc_of_its_size_lit_from_the_upper_left(ball):
    for picture in solid_views(ball.context):
        pixels = decoded(picture.images[0][0])
        area_mm2 = (pixels[..., 3] > 0).mean() * picture.side_mm**2
        assert area_mm2 == pytest.approx(np.pi * 8**2, rel=0.08)
        assert pixels[80, 80, 2] > pixels[130, 130, 2] > 0


def test_centrelines_lie_on_their_vessels():
    analysis = analysis_of(lung_crop(10, feeders=3))
    for picture in solid_views(analysis.context):
        pixels = decoded(picture.images[0][0])
        at = ((drawn_mm(picture, "centreline") / picture.side_mm + 0.5) * len(pixels)).astype(int)
        _, green, red, _ = pixels[at[:, 1], at[:, 0]].T.astype(int)
        assert (red > 2 * green).mean() > 0.8


def test_a_value_beyond_the_training_range_stays_on_the_chart():
    places = chart(Reason("size", "mm", 100, 1, (4, 5, 6, 8, 12), (7, 10, 28, 30, 52), ""))
    assert (places.benign[0], places.malignant[4], places.value) == (2, 50, 98)


@pytest.mark.parametrize("page", [report_html, findings_html, lambda a: a._repr_html_()])
def test_every_page_has_the_score_with_its_limits_and_keeps_text_as_text(ball, page):
    tag = "<script>"
    reason = Reason("size", "mm", np.nan, -1, (1,) * 5, (1,) * 5, f"reason{tag}")
    score = replace(
        ball.score,
        meaning=f"meaning{tag}",
        cautions=(f"caution{tag}",),
        grades=(Grade("margin", 4.5, f"grade{tag}", "1 to 5"),),
        reasons=(reason,),
    )
    nodule = replace(ball.nodule, acquisition=Acquisition(tag, tag, 2))
    html = page(replace(ball, nodule=nodule, score=score, warnings=(f"warning{tag}",)))
    assert tag not in html
    assert 'nan%"' not in html
    assert "<strong>Size</strong>" in html
    for word in ("meaning", "caution", "grade", "reason", "warning"):
        assert f"{word}&lt;script&gt;" in html
    assert f">{escape(score.text)}<" in html
    assert f"{ball.measurements.volume_mm3:,.0f} mm³" in html
    assert all(uri == "data:" for uri in re.findall(r'(?:href|src)="(.{5})', html))


def test_a_nodule_of_one_voxel_at_the_edge_of_solid_tissue_still_gets_a_report():
    grid = Grid((0.0, 0.0, 0.0), (2.5, 0.7, 0.7), (9, 30, 30))
    mask = np.zeros(grid.shape, bool)
    mask[4, 3, 26] = True
    scan = Scan.from_volume(Volume(np.full(grid.shape, 40.0), grid))
    analysis = analyze_outline(scan, Outline(Volume(mask, grid), "given"))
    assert report_html(analysis).count('class="picture"') == 12


def test_the_report_prints_on_few_pages_without_asking_for_anything(chromium, tmp_path):
    from playwright.sync_api import sync_playwright

    facts = Facts(age=65, smoked=True, extrathoracic_cancer=False, lobe="upper", spiculation=True)
    path = tmp_path / "report.html"
    path.write_text(report_html(analysis_of(lung_crop(12, feeders=2), facts=facts)), "utf-8")
    with sync_playwright() as playwright:
        page, asked = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(path.as_uri())
        assert re.search(r"Mayo\s+\d+\.\d%", page.inner_text(".risks"))
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 3
    assert asked == [path.as_uri()]


def test_drawing_imports_nothing_slow():
    code = "import sys; from spicula.reports.nodule import solid, textures; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "pandas", "skimage", "sklearn"} & set(modules)
