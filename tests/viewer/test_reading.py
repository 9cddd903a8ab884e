"""A blinded reading, from the first key to the study's report."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import spicula
from spicula.core.phantoms import lung_crop
from spicula.io.images import write_volume
from spicula.workflows.review.reading import Reading
from spicula.workflows.review.source import open_source

SECRETS = ("adenocarcinoma", "granuloma", "lesion-", "person-", "Springfield", "Colleague")
RECIPE = """
columns = ["shape.*"]
classifiers = { logistic = { C = [1] } }
validation = { folds = 2, repeats = 1, inner_folds = 2 }
"""


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("Springfield"), []
    for n in range(20):
        label = SECRETS[n % 2]
        phantom = lung_crop(12 - 3 * (n % 2) + n / 5, size_mm=32, vessels=False, seed=n)
        image, mask = folder / f"{label}-{n}.nii", folder / f"{label}-{n}-mask.nii"
        write_volume(phantom.hu, image)
        write_volume(phantom.masks[0], mask)
        known = {"id": f"lesion-{n}", "patient": f"person-{n}", "label": label}
        rows.append(known | {"image": image, "mask": mask, "site": "Springfield"})
    return rows


def reading_of(path, reader):
    return Reading(open_source(path, None, None), reader)


def test_a_reading_is_blind_resumable_and_reported_by_study(visit, cohort, rows, tmp_path):
    path = cohort(*rows)
    reading_of(path, "Colleague").answer(0, 3)
    order = [case.id for case in reading_of(path, "Ada").cases]
    answers = dict(zip(order, np.random.default_rng(0).integers(1, 6, 20).tolist(), strict=True))
    received = []

    def score(user, places):
        for place in places:
            user.page.wait_for_selector(f"#case-title:text-is('Case {place + 1} of 20')")
            user.page.wait_for_selector("#scores button:enabled")
            user.page.keyboard.press(str(answers[order[place]]))
        user.page.wait_for_selector(f"#tally:text-is('{places[-1] + 1} of 20 scored')")
        user.page.wait_for_load_state("networkidle")
        received.extend(f"{r.url} {r.headers} {r.body()}" for r in user.responses)
        user.viewer.stop()

    score(visit(path, reader="Ada"), range(3))
    score(visit(path, reader="Ada"), range(3, 20))
    assert len(received) > 60
    assert not [secret for secret in SECRETS for text in received if secret in text]
    saved = pd.read_csv(tmp_path / "cohort.reader-Ada.csv")
    assert saved.to_dict("list") == {
        "id": order,
        "reader": ["Ada"] * 20,
        "score": list(answers.values()),
    }

    (tmp_path / "cohort.reader-Colleague.csv").unlink()
    recipe = tmp_path / "quick.toml"
    recipe.write_text(RECIPE)
    spicula.study(path, recipe=recipe, positive="adenocarcinoma", out=tmp_path / "study", jobs=1)
    expected = roc_auc_score([n % 2 == 0 for n in range(20)], [answers[row["id"]] for row in rows])
    results = json.loads((tmp_path / "study/results.json").read_text())
    (reader,) = (row for row in results["comparators"] if row["name"] == "reader Ada")
    assert reader["auc"] == pytest.approx(expected)
    assert "reader Ada" in (tmp_path / "study/report.html").read_text("utf-8")


def test_a_reader_gets_no_reason_that_names_a_file_and_no_other_route(visit, cohort, rows):
    user = visit(cohort(rows[0] | {"mask": "granuloma.nii"}), reader="Ada")
    user.page.wait_for_selector("#problem:has-text('organiser')")
    assert not any(b"granuloma" in response.body() for response in user.responses)
    assert user.page.is_disabled("#scores button")
    for route in ("findings", "pictures", "report", "mask"):
        url = user.viewer.url.replace("/?", f"/api/cases/0/{route}?")
        assert user.page.request.get(url).status == 404


def test_the_order_is_the_readers_own_and_not_the_tables(cohort, rows):
    def order(reader, table):
        return [case.id for case in reading_of(cohort(*table), reader).cases]

    first = order("Ada", rows)
    assert sorted(first) == sorted(row["id"] for row in rows)
    assert first == order("Ada", rows[::-1]) != order("Bo", rows)
    assert [name for name in first if name != "lesion-0"] == order("Ada", rows[1:])


def test_an_answer_can_be_changed_and_a_damaged_file_is_left_alone(cohort, rows):
    reading = reading_of(path := cohort(*rows[:2]), "Ada")
    for score in (2, 5):
        reading.answer(1, score)
    assert reading_of(path, "Ada").scores() == [None, 5]
    reading.path.write_text("id,reader,score\nlesion-0,Ada,high\n")
    with pytest.raises(spicula.InputError, match="from 1 to 5"):
        reading.answer(0, 1)
