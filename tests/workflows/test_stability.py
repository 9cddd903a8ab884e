import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from spicula import InputError, extract, stability
from spicula.io.tables import read_table
from spicula.workflows.study import study

# Shrout and Fleiss (1979): four judges' ratings of six targets. ICC(2,1) is 0.29.
JUDGES = [[9, 6, 8, 7, 10, 6], [2, 1, 4, 1, 5, 2], [5, 3, 6, 2, 6, 4], [8, 2, 8, 6, 9, 7]]


def judges(column="shape.width", **others):
    return [pd.DataFrame({"id": list("abcdef"), column: own, **others}) for own in JUDGES]


def run(*arguments):
    command = [sys.executable, "-m", "spicula", "stability", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_command_pairs_rows_by_id_and_writes_an_offline_report(tmp_path):
    paths = [tmp_path / f"<b>judge {n}.csv" for n in range(4)]
    for n, table in enumerate(judges(age=range(6), **{"shape.<script>": 1.0})):
        table.sample(frac=1, random_state=n).to_csv(paths[n], index=False)
    done = run(*paths, "-o", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    found = pd.read_csv(tmp_path / "out" / "icc.csv", index_col="feature")
    assert found.index.tolist() == ["shape.width", "shape.<script>"]
    figures = found[["icc", "icc_low", "icc_high"]].to_numpy()
    assert figures[0] == pytest.approx([0.290, 0.019, 0.761], abs=5e-4)
    assert np.isnan(figures[1]).all()
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "0.290 (0.019, 0.761)" in page
    assert not any(text in page for text in ("<script", "<b>", 'src="http', str(tmp_path)))


@pytest.mark.parametrize("column", ["original_glcm_Idm", "rating"])
def test_other_tools_columns_are_compared(column):
    found = stability(judges(column, x=range(6), label=[0, 1] * 3))
    assert found["feature"].tolist() == [column]
    assert found["icc"][0] == pytest.approx(0.29, abs=1e-3)


def test_columns_and_families_choose_what_is_compared():
    tables = judges(score=range(6), **{"vessels.volume": range(6)})
    assert stability(tables, columns="SCO*")["feature"].tolist() == ["score"]
    assert stability(tables, families="vessels")["feature"].tolist() == ["vessels.volume"]


def test_what_is_left_out_is_counted():
    first, *others = judges()
    more = pd.DataFrame({"id": ["failed", "gap"], "shape.width": 99.0})
    first = pd.concat([first, more.assign(error=["No mask.", None]), more[:1].assign(id="lone")])
    first.loc[first["id"] == "gap", "shape.width"] = np.nan
    found = stability(first.assign(**{"shape.depth": 1}), *(pd.concat([t, more]) for t in others))
    assert found["icc"][0] == pytest.approx(0.29, abs=1e-3)
    assert (found["nodules"][0], found["partly_empty"][0]) == (6, 1)
    notices = " ".join(found.attrs["spicula"]["notices"])
    assert all(f"such as {name}." in notices for name in ("shape.depth", "lone", "failed"))


def test_a_report_is_written_even_if_no_feature_has_an_icc(tmp_path):
    stability([table.assign(**{"shape.width": 1}) for table in judges()], out=tmp_path)
    assert "No feature has an ICC" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        ([], {}, "Give feature tables"),
        (judges()[:1], {}, "no 'image' column"),
        ([t.drop(columns="id") for t in judges()], {}, "have no id"),
        ([judges()[0], judges()[1].assign(id=list("uvwxyz"))], {}, "share 0 usable ids"),
        ([judges()[0], judges()[1].assign(id=list("aabcde"))], {}, "duplicate id 'a'"),
        ([judges()[0], judges("shape.depth")[1]], {}, "share no feature"),
        ([judges()[0], judges()[1].replace(4, "four")], {}, "table 2: Row c: .* 'four'"),
        (judges(), {"columns": ["shape.*", "scor"]}, "matching 'scor'"),
        (judges(), {"families": "shape,vessels"}, "of 'vessels'"),
        (judges(), {"noise_hu": 5}, "Only a single table"),
        (judges(), {"settings": {"spacing_mm": 2}}, "hold features already"),
        (judges()[:1], {"outline_mm": float("nan")}, "0 to 5 mm"),
        (judges()[:1], {"outline_mm": 0, "noise_hu": 0}, "Nothing would be perturbed"),
        (judges()[:1], {"repeats": 0}, "1 to 30 repeats"),
        (judges()[:1], {"families": "chest"}, "cannot be perturbed"),
    ],
)
def test_refusals_write_nothing(tables, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        stability(tables, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_an_input_is_never_overwritten(tmp_path):
    judges()[0].to_csv(tmp_path / "icc.csv", index=False)
    with pytest.raises(InputError, match="is an input"):
        stability(tmp_path / "icc.csv", judges()[1], out=tmp_path)


def test_a_cohort_is_extracted_to_match_the_feature_table(cohort):
    pd.read_csv(cohort).drop(columns="id").to_csv(cohort, index=False)
    features = extract(cohort, families="shape", settings={"spacing_mm": 1.5}, jobs=1)
    found = stability(features, cohort)
    assert len(found) == 24
    assert found["icc"].dropna().to_numpy() == pytest.approx(1)
    assert "hold the same numbers" in " ".join(found.attrs["spicula"]["notices"])


def test_perturbed_copies_go_by_the_seed_and_the_nodule_alone(cohort, tmp_path, monkeypatch):
    def second_copy(table, out, **options):
        monkeypatch.setenv("SPICULA_CACHE_DIR", str(tmp_path / f"cache {options}"))
        stability(table, out=out, jobs=1, **options)
        return read_table(out / "perturbed-2.parquet").filter(like="histogram.").to_numpy()

    monkeypatch.chdir(tmp_path)
    out = tmp_path / "out"
    first = second_copy(cohort, out, families="histogram")
    backwards = pd.read_csv(cohort).drop(columns="id")[::-1]
    again = second_copy(backwards, out, families="shape,histogram", repeats=2)
    assert np.array_equal(first, again[::-1])
    assert not (out / "perturbed-3.parquet").exists()
    assert not np.array_equal(first, second_copy(cohort, out, families="histogram", seed=1))
    assert (out / read_table(out / "original.parquet")["image"][0]).exists()


def test_a_failed_row_is_named_and_the_others_are_written(cohort, tmp_path):
    table = pd.read_csv(cohort, dtype=str)
    pd.concat([table, table[:1].assign(id="lost", mask="lost.nii")]).to_csv(cohort, index=False)
    done = run(cohort, "-o", tmp_path / "out", "--families", "shape", "--jobs", "1")
    assert done.returncode == 1
    assert "3 of 4 rows done" in done.stdout
    assert "lost: " in done.stderr
    found = pd.read_csv(tmp_path / "out" / "icc.csv", index_col="feature")
    # Balls of 7, 11 and 16 mm differ in size, but hardly in shape.
    assert found["icc"]["shape.area_mean"] > 0.8
    assert found["icc"]["shape.roughness_sd"] < 0.8


def test_a_recipe_filters_on_the_perturbed_tables(real_ct, tmp_path, monkeypatch):
    monkeypatch.chdir(real_ct)
    cubes = pd.read_csv("cubes.csv").dropna(subset="label").sample(40, random_state=0)
    found = stability(cubes, families="shape", repeats=1, out=tmp_path, jobs=1)
    recipe = tmp_path / "stable.toml"
    recipe.write_text('[stable]\ntables = ["original.parquet", "perturbed-1.parquet"]')
    card = study(tmp_path / "original.parquet", recipe=recipe).model.card
    assert set(card.features) == set(found["feature"][found["icc"] >= 0.75])
    assert 3 < len(card.features) < 20


def test_a_stray_word_among_plain_numbers_is_pointed_out():
    tables = judges("rating", size=range(6), site="A")
    assert stability(*tables)["feature"].tolist() == ["rating", "size"]
    tables[1]["rating"] = [2, 1, "four", 1, 5, 2]
    with pytest.raises(InputError, match="rating is 'four'"):
        stability(*tables)
