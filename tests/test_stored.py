"""What each release stored of one phantom still opens whole. Never rewrite the files in stored/."""

import shutil
from pathlib import Path

import pytest

import spicula
from spicula.io.tables import read_table
from spicula.models.scoring import load_model
from spicula.workflows.review.reading import Reading
from spicula.workflows.review.session import Review
from spicula.workflows.review.source import open_source

# The score that each release's model gave.
SCORES = {"0.1.0": 0.499186}


@pytest.fixture(params=SCORES)
def stored(request, tmp_path):
    return shutil.copytree(
        Path(__file__).parent / "stored" / request.param, tmp_path / request.param
    )


def test_a_model_gives_the_score_that_it_gave(stored):
    scores = spicula.predict(stored / "cohort.csv", model=stored / "model.spicula")["score"]
    assert scores.tolist() == pytest.approx([SCORES[stored.name]], abs=1e-4)


def test_a_feature_table_still_means_the_same(stored):
    then = read_table(stored / "features.csv")
    options = {key: then.attrs["spicula"][key] for key in ("families", "settings")}
    now = spicula.extract(stored / "cohort.csv", **options)
    names = then.filter(like=".").columns
    assert then["id"].tolist() == ["007"] and len(names) == 24 + 48 + 29
    assert now[names].to_numpy() == pytest.approx(then[names].to_numpy(), rel=1e-4, abs=1e-6)


def test_a_review_and_a_reading_resume(stored):
    source = open_source(stored / "cohort.csv", None, None)
    review = Review(source, load_model(None))
    assert (review.entries[0].now.verdict, review.entries[0].cells) == (
        "accepted",
        {"label": "benign"},
    )
    volume_mm3 = read_table(stored / "features.csv")["volume_mm3"][0]
    assert review.outline(0).mask.values.sum() == volume_mm3
    assert Reading(source, "A").scores() == [4]
