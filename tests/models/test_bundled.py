"""The bundled model on phantoms, whose size and shape are known."""

import spicula
from spicula.core.phantoms import lung_crop
from spicula.io.images import write_volume


def scored(tmp_path, diameter_mm, **options):
    phantom = lung_crop(diameter_mm, size_mm=60, **options)
    write_volume(phantom.hu, tmp_path / "ct.nii")
    return spicula.analyze(tmp_path / "ct.nii", at=phantom.centres[0]).score


def test_spicules_are_told_from_size(tmp_path):
    smooth, spiculated = (scored(tmp_path, 21, spicules=n).grades[0] for n in (0, 24))
    assert (smooth.name, smooth.word) == ("spiculation", "none")
    assert spiculated.value > 2.5


def test_size_raises_the_score_and_is_its_first_reason(tmp_path):
    small, large = (scored(tmp_path, size) for size in (5, 24))
    assert small.value < small.threshold < large.value
    assert (large.reasons[0].name, large.reasons[0].push > 0) == ("Diameter", True)
    assert large.reasons[0].sentence.startswith("Above 100% of benign")
    assert small.cautions == large.cautions == ()


def test_calcium_lowers_the_score_and_is_named(tmp_path):
    score = scored(tmp_path, 10, hu=900)
    (reason,) = (each for each in score.reasons if "calcification" in each.name)
    assert score.value < score.threshold and reason.push < 0
    assert reason.sentence.startswith("Present")


def test_outside_the_training_range_it_says_so(tmp_path):
    size, slices = scored(tmp_path, 40, spacing_zyx=(5, 1, 1)).cautions
    assert "diameter is" in size and "slice thickness is 5.0 mm" in slices
