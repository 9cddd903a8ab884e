"""What a review saves, and what it refuses to lose."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spicula
from spicula.core.geometry import Grid
from spicula.models.scoring import load_model
from spicula.workflows.review.brush import Stroke
from spicula.workflows.review.session import Review
from spicula.workflows.review.source import open_source


def review_of(source, out=None):
    return Review(open_source(source, None, out), load_model(None), jobs=1)


def dab(point, radius_mm=2.0):
    return Stroke([tuple(point)], 2, radius_mm)


@pytest.fixture
def one_mask(cohort, scans):
    return cohort({"id": "a", "image": scans["single"], "mask": scans["mask"]})


def test_a_cohort_built_by_clicking_goes_into_extract_as_it_is(cohort, scans, tmp_path):
    known = {"patient": "007", "split": "test", "Age": 70, "label": "malignant", "stage": "I"}
    path = cohort({"image": scans["pair"]} | known, {"image": scans["single"]})
    before = path.read_bytes()
    review = review_of(path)
    assert review.click(0, scans["centre"]) == 0
    assert review.click(0, scans["second"]) == 2
    review.type_in(2, {"sex": "female", "lobe": "upper"})

    table = spicula.extract(tmp_path / "cohort.reviewed.csv", families="shape", jobs=1)
    assert table["error"].isna().all()
    assert table["id"].tolist() == ["row-1", "row-1-nodule-2"]
    assert table["long_axis_mm"].tolist() == pytest.approx([11, 8], abs=2)
    shared = table[["patient", "split", "Age", "sex"]].drop_duplicates()
    assert shared.to_numpy().tolist() == [["007", "test", 70, "female"]]
    assert table[["label", "stage", "lobe"]].notna().to_numpy().tolist() == [[1, 1, 0], [0, 0, 1]]
    assert path.read_bytes() == before


def test_a_second_click_on_or_beside_a_nodule_makes_no_second_row(one_mask, scans):
    review = review_of(one_mask)
    assert [review.click(0, scans["centre"] + np.array([x, 0, 0])) for x in (2, 6.4)] == [0, 0]
    assert len(review.entries) == 1


def test_a_correction_drops_what_described_the_old_outline(cohort, scans, tmp_path):
    row = {"image": scans["single"], "mask": scans["mask"], "segment": "1", "site": "A"}
    stale = {"dice": 0.9, "confidence": 0.8, "volume_mm3": 700, "score": 0.2}
    review = review_of(cohort(*[row | stale | {"shape.sphericity": 1.0}] * 2))
    review.paint(0, dab(scans["centre"] + np.array([6, 0, 0])))
    table = pd.read_csv(tmp_path / "cohort.reviewed.csv")
    assert "shape.sphericity" not in table
    assert table.loc[0, [*stale, "segment"]].isna().all()
    assert table.loc[1, list(stale)].to_dict() == stale
    assert table["site"].tolist() == ["A", "A"]


def test_a_refused_click_comes_first_and_can_be_clicked_again(cohort, scans, tmp_path):
    clicks = [dict(zip("xyz", scans["centre"] + np.array([0, y, 0]), strict=True)) for y in (0, 18)]
    review = review_of(cohort(*({"image": scans["single"], "label": "benign"} | c for c in clicks)))
    assert review.ranks[1].order < review.ranks[0].order < 1
    review.judge(0, "rejected")
    assert review.click(1, scans["centre"]) == 1
    table = pd.read_csv(tmp_path / "cohort.reviewed.csv")
    assert table[["id", "label", "y"]].to_numpy().tolist() == [["row-2", "benign", clicks[0]["y"]]]


def test_rows_whose_files_are_gone_come_first(cohort, scans):
    row = {"image": scans["single"], "mask": scans["mask"]}
    ranks = review_of(cohort(row, row | {"image": "gone.nii"}, row | {"mask": "lost.nii"})).ranks
    assert ranks[1].order == ranks[2].order < ranks[0].order
    assert "gone.nii does not exist" in ranks[1].problem
    assert "lost.nii does not exist" in ranks[2].problem


def test_an_ods_file_is_taken_for_a_table(tmp_path):
    (tmp_path / "cohort.ods").write_text("damaged")
    with pytest.raises(spicula.InputError, match="is not a table"):
        open_source(tmp_path / "cohort.ods", None, None)


def test_steps_and_undo_outlast_the_session_and_a_moved_folder(scans, tmp_path, saved_mask):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/ct.nii").write_bytes(scans["single"].read_bytes())
    review = review_of(tmp_path / "old/ct.nii")
    review.click(0, scans["centre"])
    clicked = saved_mask(review.store.table)
    review.erase(0, dab(scans["centre"]))
    (tmp_path / "old").rename(tmp_path / "new")

    review = review_of(tmp_path / "new/ct.nii")
    assert review.outline(0).mask.values.sum() == clicked.sum() - 13
    review.undo(0)
    assert np.array_equal(saved_mask(review.store.table), clicked)


def test_a_table_that_was_not_written_in_time_is_made_again(one_mask):
    review = review_of(one_mask)
    review.judge(0, "rejected")
    earlier = review.store.table.read_bytes()
    review.judge(0, "accepted")
    review.store.table.write_bytes(earlier)
    assert pd.read_csv(review_of(one_mask).store.table)["review"].tolist() == ["accepted"]


def test_edits_to_the_reviewed_table_are_never_overwritten(one_mask):
    review = review_of(one_mask)
    review.judge(0, "accepted")
    pd.read_csv(review.store.table).assign(label="benign").to_csv(review.store.table, index=False)
    for step in (lambda: review.judge(0, "rejected"), lambda: review_of(one_mask)):
        with pytest.raises(spicula.InputError, match="changed outside"):
            step()
    assert review.entries[0].now.verdict == "accepted"
    further = review_of(review.store.table)
    further.type_in(0, {"age": "60"})
    cells = pd.read_csv(further.store.table).loc[0, ["label", "age", "review"]]
    assert cells.tolist() == ["benign", 60, "accepted"]


def test_two_viewers_cannot_undo_each_other(one_mask):
    first, second = review_of(one_mask), review_of(one_mask)
    first.judge(0, "accepted")
    with pytest.raises(spicula.InputError, match="another viewer"):
        second.judge(0, "rejected")


def test_an_outline_is_never_laid_on_another_scan(one_mask, cohort, scans):
    review_of(one_mask).judge(0, "accepted")
    with pytest.raises(spicula.InputError, match="since changed"):
        review_of(cohort({"id": "a", "image": scans["pair"], "mask": scans["mask"]}))


def test_a_mended_row_is_no_longer_rejected(cohort, scans):
    review_of(cohort({"image": "gone.nii", "mask": scans["mask"]})).judge(0, "rejected")
    review = review_of(cohort({"image": scans["single"], "mask": scans["mask"]}))
    assert pd.read_csv(review.store.table)["review"].tolist() == ["unreviewed"]


def test_a_stroke_far_from_the_outline_starts_another_nodule(one_mask, scans):
    review, far = review_of(one_mask), scans["centre"] + np.array([0, 18, 0])
    assert [review.paint(0, dab(far + np.array([x, 0, 0]))) for x in (0, 3)] == [1, 1]
    with pytest.raises(spicula.InputError, match="whole outline"):
        review.erase(1, dab(far, 10))


@given(
    st.integers(0, 2),
    st.floats(0, 2 * np.pi),
    st.floats(0, 20),
    st.floats(3, 8),
    st.sampled_from([(0.5, 0.5, 0.5), (0.7, 0.3, 0.4)]),
)
def test_a_stroke_covers_its_capsule_on_one_slice(normal, angle, length, radius, spacing):
    grid = Grid((-30.0, -30.0, -30.0), spacing, (200, 200, 200))
    end = np.insert(length * np.array([np.cos(angle), np.sin(angle)]), normal, 0)
    marks = Stroke([(0, 0, 0), tuple(end)], normal, radius).mask_on(grid)
    assert marks.grid.shape[2 - normal] == 1
    area = marks.values.sum() * grid.voxel_mm3 / spacing[2 - normal]
    assert area == pytest.approx(np.pi * radius**2 + 2 * radius * length, rel=0.08)


@pytest.mark.parametrize(
    ("rows", "options", "reason"),
    [
        ([{"id": "a"}], {}, "no 'image' column"),
        ([{"image": "a.nii"}], {"series": "2"}, "'series' column"),
        ([{"image": "a.nii"}], {"reader": "A"}, "a mask or a click"),
        ([{"image": "a.nii", "mask": "m.nii"}], {"reader": "../A"}, "part of a file name"),
        ([{"image": "a.nii"}], {"out": __file__}, "cannot be saved"),
    ],
)
def test_refusals_leave_nothing_behind(cohort, tmp_path, rows, options, reason):
    with pytest.raises(spicula.InputError, match=reason):
        spicula.view(cohort(*rows), **options)
    assert [path.name for path in tmp_path.iterdir()] == ["cohort.csv"]
