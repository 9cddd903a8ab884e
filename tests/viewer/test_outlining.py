"""Clicking and correcting in the browser."""

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

import spicula


def analyzed(scan, point, folder):
    analysis = spicula.analyze(scan, at=point, out=folder)
    return analysis, sitk.GetArrayFromImage(sitk.ReadImage(folder / "mask.nii.gz")) > 0


def test_real_nodules_in_each_plane_get_the_masks_of_analyze_and_keep_corrections(
    visit, real_ct, saved_mask, tmp_path
):
    scan, table = real_ct / "scans/LIDC-IDRI-0003/ct", tmp_path / "ct.reviewed.csv"
    nodules = pd.read_csv(real_ct / "scans.csv")[["x", "y", "z"]].to_numpy()
    user = visit(scan, out=tmp_path)
    user.wait_for_scan()
    for row, plane in enumerate(["axial", "coronal", "sagittal"]):
        user.press("f")
        user.click(plane, nodules[row])
        user.wait_for_findings()
        clicked = pd.read_csv(table)[["x", "y", "z"]].to_numpy()[row]
        assert np.linalg.norm(clicked - nodules[row]) < 3
        analysis, mask = analyzed(scan, clicked, tmp_path / plane)
        assert np.array_equal(saved_mask(table, row), mask)
        assert user.text("#findings .big") == analysis.score.text

    user.press("n", "b")
    user.drag(*(user.place_of("axial", nodules[2] + np.array([x, 0, 0])) for x in (0, -14)))
    user.wait_for_findings()
    corrected = saved_mask(table, 2)
    assert (corrected >= mask).all()
    assert corrected.sum() > mask.sum()
    shown = user.text("#findings")

    user.page.reload()
    user.wait_for_findings()
    assert user.text("#case-state") == "Corrected"
    assert user.text("#findings") == shown
    assert f"{corrected.sum() * analysis.mask.grid.voxel_mm3:,.0f} mm³" in shown


def test_one_scan_from_click_to_download(visit, scans, saved_mask, tmp_path):
    table, centre = tmp_path / "pair.nii.reviewed.csv", scans["centre"]
    user = visit(scans["pair"], out=tmp_path)
    user.wait_for_scan()
    user.click("axial", centre + np.array([0, 18, 0]))
    assert "no nodule" in user.text("#notice")
    assert not table.exists()

    user.click("coronal", centre)
    user.wait_for_findings()
    analysis, mask = analyzed(scans["pair"], centre, tmp_path / "analyze")
    assert np.array_equal(saved_mask(table), mask)
    assert analysis.score.meaning in user.text("#findings")

    user.press("b")
    user.drag(*(user.place_of("axial", centre + np.array([x, 0, 0])) for x in (0, 12)))
    painted = saved_mask(table).sum()
    assert painted > mask.sum()
    user.press("t")
    user.click("axial", centre + np.array([12, 0, 0]))
    assert saved_mask(table).sum() < painted
    user.press("e")
    user.click("axial", centre)
    assert (saved_mask(table) < mask).any()
    user.press("Control+z", "Control+z", "Control+z")
    assert np.array_equal(saved_mask(table), mask)
    user.press("i")
    user.click("axial", centre + np.array([0, 18, 0]))
    assert "only lung" in user.text("#notice")

    user.press("o", "f")
    user.click("axial", scans["second"])
    assert user.text("#case-title") == "nodule-2"
    user.press("Control+z")
    user.page.wait_for_selector("#case-title:text-is('nodule-1')")
    user.wait_for_findings()
    assert pd.read_csv(table)["id"].tolist() == ["nodule-1"]

    with user.page.expect_download() as download:
        user.page.click("#mask")
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    assert np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(path)), mask)
    with user.page.expect_download() as download:
        user.page.click("#report")
    assert download.value.path().read_bytes() == (tmp_path / "analyze/report.html").read_bytes()

    user.press("Delete")
    assert user.page.is_visible("#welcome")
    assert pd.read_csv(table).empty


def test_overlays_the_3d_view_and_clinical_facts(visit, scans, cohort):
    user = visit(cohort({"image": scans["single"], "mask": scans["mask"], "Age": 65}))
    user.wait_for_findings()
    plain = user.pixels("axial")
    for name in ("Rings of 5 mm", "Haralick entropy"):
        user.page.select_option("#overlay", name)
        user.page.wait_for_timeout(100)
        coloured = np.ptp(user.pixels("axial"), axis=-1) > 30
        assert coloured.mean() > 0.2 > (np.ptp(plain, axis=-1) > 30).mean()
        for control in ("#mask", "#clinical summary"):
            box = user.page.locator(control).bounding_box()
            middle = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
            seen = "(control, [x, y]) => document.elementFromPoint(x, y) === control"
            assert user.page.locator(control).evaluate(seen, middle)
    user.page.select_option("#overlay", "Vessels")
    assert user.text("#legend") == "None joins the nodule."

    front = user.pixels("solid")
    assert front[*(np.array(front.shape[:2]) // 2)][0] > 150
    user.drag(user.middle_of("solid"), user.middle_of("solid") + np.array([60, 20]))
    assert not np.array_equal(user.pixels("solid"), front)

    user.page.click("#clinical summary")
    assert user.page.input_value("[name=age]") == "65"
    facts = {"smoked": "yes", "extrathoracic_cancer": "no", "lobe": "upper", "spiculation": "no"}
    for name, word in facts.items():
        user.page.select_option(f"[name={name}]", word)
    user.wait_for_findings()
    size_mm = float(user.text(".measurements td").split()[0])
    logit = -6.8272 + 0.0391 * 65 + 0.7917 + 0.1274 * size_mm + 0.7838
    shown = float(user.text(".risks strong").rstrip("%"))
    assert shown == pytest.approx(100 / (1 + np.exp(-logit)), abs=0.2)
    user.page.fill("[name=age]", "old")
    user.press("Enter")
    assert "age is 'old'" in user.text("#notice")


def test_the_page_says_that_a_scan_is_opening_until_it_shows_or_fails(visit, scans, cohort):
    user = visit(cohort({"image": scans["single"]}, {"image": "gone.nii"}))
    user.page.wait_for_selector("#problem:has-text('gone.nii')")
    user.page.wait_for_selector("#opening", state="hidden")
    assert user.page.is_disabled("#correct")
    held = []
    user.page.route("**/api/scans/0?*", lambda route: held.append(route))
    with user.page.expect_request("**/api/scans/0?*"):
        user.press("ArrowRight")
    assert user.text("#opening") == "Opening the scan…"
    assert user.page.is_visible("#opening")
    held[0].continue_()
    user.wait_for_scan()
    assert user.page.is_hidden("#opening")


def test_a_cohort_is_reviewed_by_keys_least_confident_first(visit, scans, cohort, tmp_path):
    hostile = "<img src=x onerror=alert(1)>"
    given = {"image": scans["single"], "mask": scans["mask"], "note": hostile}
    path = cohort(
        {"id": "sure", "confidence": 0.9} | given,
        {"id": hostile, "confidence": 0.4} | given,
        {"id": "middling", "confidence": 0.7} | given,
        {"id": "broken", "image": "gone.nii", "x": 0, "y": 0, "z": 0},
    )
    user = visit(path)

    def at(name):
        user.page.wait_for_function(
            "(name) => document.querySelector('#case-title').title === name", arg=name
        )
        user.page.wait_for_selector("#reject:enabled")

    at("broken")
    order = user.page.locator("#cases .name").all_inner_texts()
    assert order == ["broken", hostile, "middling", "sure"]
    assert "does not exist" in user.text("#problem")
    user.press("r")
    at(hostile)
    user.page.click("#row summary")
    assert hostile in user.text("#covariates")
    assert not user.page.locator("img[src=x]").count()
    user.press("r")
    at("middling")
    user.press("Control+z")
    at(hostile)
    user.press("a")
    at("middling")
    user.wait_for_scan()
    user.press("c")
    user.click("axial", scans["centre"] + np.array([6, 0, 0]))
    user.press("a")
    at("sure")
    assert user.text("#tally") == "3 of 4 reviewed"
    table = pd.read_csv(tmp_path / "cohort.reviewed.csv", index_col="id")
    assert table["review"].to_dict() == {
        "sure": "unreviewed",
        hostile: "accepted",
        "middling": "corrected",
    }
