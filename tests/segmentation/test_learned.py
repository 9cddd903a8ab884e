import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spicula
from spicula import InputError
from spicula.core.geometry import Volume
from spicula.core.phantoms import chest, lung_crop
from spicula.core.scan import Scan
from spicula.io.images import write_volume
from spicula.segmentation.click import outline_at
from spicula.segmentation.learned import search
from spicula.segmentation.overlap import overlap


@pytest.fixture(scope="module")
def body():
    return chest(spacing_zyx=(2.5, 1.5, 1.5))


def dice(phantom, offset=(0, 0, 0)):
    click = tuple(np.add(phantom.centres[0], offset))
    return overlap(phantom.masks[0], outline_at(phantom.scan, click).mask).dice


def test_weights_are_small():
    assert search.BUNDLED.stat().st_size <= 5_000_000


@pytest.mark.parametrize(
    "options",
    [
        {"diameter_mm": 6},
        {"diameter_mm": 16, "spicules": 20, "feeders": 3},
        {"diameter_mm": 14, "hu": -600},
        {"diameter_mm": 12, "pleural": True},
        {"diameter_mm": 15, "spacing_zyx": (5, 0.7, 0.7)},
        {"diameter_mm": 35, "size_mm": 90},
        {"diameter_mm": 58, "size_mm": 120, "spacing_zyx": (2, 1.2, 1.2)},
    ],
    ids=str,
)
def test_phantom_nodules(options):
    assert dice(lung_crop(**options)) >= 0.8


def test_a_click_just_off_a_small_nodule_finds_it():
    assert dice(lung_crop(5, vessels=False), offset=(4.4, 0, 0)) >= 0.7


def test_a_larger_lesion_is_refused_with_advice():
    with pytest.raises(InputError, match=r"over 60 mm.*[Gg]ive a mask"):
        dice(lung_crop(80, size_mm=130, spacing_zyx=(2, 2, 2)))


@settings(max_examples=8)
@given(st.tuples(*[st.floats(-3.5, 3.5)] * 3))
def test_where_the_click_fell_does_not_matter(offset):
    phantom = lung_crop(14, feeders=2)
    masks = [
        outline_at(phantom.scan, tuple(np.add(phantom.centres[0], o))).mask for o in (0, offset)
    ]
    assert overlap(*masks).dice >= 0.97


def test_the_crop_does_not_matter():
    phantom = lung_crop(10, size_mm=70, spacing_zyx=(1.25, 0.7, 0.7))
    crop = Scan.from_volume(phantom.hu.cropped(np.s_[5:, 11:-3, :-14]))
    whole, part = (outline_at(scan, phantom.centres[0]).mask for scan in (phantom.scan, crop))
    assert np.array_equal(whole.values, part.values)


@pytest.mark.parametrize("method", ["learned", "segvac"])
@pytest.mark.parametrize(
    ("click", "message"),
    [
        ((900, 0, 0), "outside the image"),
        ((float("nan"), 0, 0), "outside the image"),
        ((-160, -120, 0), "outside the chest"),
        ((-100, -20, 0), "plain lung"),
        ((-150, 0, -30), "chest wall"),
    ],
)
def test_clicks_on_no_nodule(body, method, click, message):
    with pytest.raises(InputError, match=message):
        outline_at(body.scan, click, method=method)


def test_a_faint_nodule_is_less_certain_than_a_solid_one():
    solid, faint = lung_crop(14), lung_crop(7, hu=-600, noise_hu=50)
    confidence = [outline_at(p.scan, p.centres[0]).confidence for p in (solid, faint)]
    assert 1 >= confidence[0] > confidence[1] > 0


def test_training_is_seeded_resumes_and_can_start_from_the_bundled(torch, tmp_path, monkeypatch):
    from spicula.segmentation.learned import fitting, training

    rows = []
    for size in (8, 13):
        phantom = lung_crop(size)
        mask = Volume(phantom.masks[0].values.astype(np.uint8), phantom.hu.grid)
        rows.append({"image": tmp_path / f"{size}.nii", "mask": tmp_path / f"{size}-mask.nii"})
        write_volume(phantom.hu, rows[-1]["image"])
        write_volume(mask, rows[-1]["mask"])
    options = {"cohort": pd.DataFrame(rows).astype(str), "steps": 3, "start": "bundled", "jobs": 1}
    monkeypatch.setattr(training, "BATCH", 2)
    monkeypatch.setattr(fitting, "_SAVE_EVERY", 2)
    straight = spicula.train_segmenter(out=tmp_path / "straight", **options)

    batches, draw = iter([True, True, False, True]), training.batch

    def failing_once(*arguments):
        if not next(batches):
            raise KeyboardInterrupt
        return draw(*arguments)

    monkeypatch.setattr(training, "batch", failing_once)
    with pytest.raises(KeyboardInterrupt):
        spicula.train_segmenter(out=tmp_path / "stopped", **options)
    resumed = spicula.train_segmenter(out=tmp_path / "stopped", **options)

    assert resumed.read_bytes() == straight.read_bytes() != search.BUNDLED.read_bytes()
    found = outline_at(phantom.scan, phantom.centres[0], segmenter=resumed)
    assert overlap(phantom.masks[0], found.mask).dice >= 0.8
