"""Cohort tables as people save them, and tables that come back as they were written."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spicula.core.errors import InputError
from spicula.io.case import Case
from spicula.io.cohort import read_cohort
from spicula.io.tables import read_table, write_table

CLEAN = """id,patient,image,mask,x,y,z,label,Age
007,01,ct/é.nii,masks/a.nii,,,,benign,61.5
1e3,NA,ct/b,,-46.5,31.25,-166,malignant,
"""


def expected(folder):
    return [
        Case("007", folder / "ct/é.nii", folder / "masks/a.nii"),
        Case("1e3", folder / "ct/b", click=(-46.5, 31.25, -166)),
    ]


def saved(folder, text, name="cohort.csv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def european(text):
    return text.replace(",", ";").replace(".5", ",5").replace(".25", ",25")


VARIANTS = {
    "clean": lambda text: text,
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": european,
    "quoted decimal commas": lambda text: text.replace("-46.5", '"-46,5"'),
    "separator line": lambda text: "sep=;\n" + european(text),
    "byte-order mark": lambda text: "\ufeff" + text,
    "windows": lambda text: text.replace("/", "\\").replace("\n", "\r\n"),
    "headers": lambda text: text.replace("id,patient,image,mask,x", " ID ,Patient,Image,Mask, X"),
    "padded cells": lambda text: text.replace(",", " , "),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n,,,,,,,,\n\n"),
    "empty columns": lambda text: text.replace("\n", ",,\n"),
    "title": lambda text: "Nodules, 2024\nExported by: A; B\n\n" + text,
    "padded title": lambda text: "Nodules;;;;;;;;\n" + european(text),
    "short row": lambda text: text.replace("malignant,", "malignant"),
    "missing as NA": lambda text: text.replace(",,,,", ",NA,n/a,NaN,"),
    "spreadsheet errors": lambda text: text.replace("malignant,", "malignant,#DIV/0!"),
    "every cell quoted": lambda text: '"' + text.replace(",", '", "').replace("\n", '"\n"')[:-1],
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "repeated header": lambda text: text.replace("1e3", text.split()[0] + "\n1e3"),
    "cells beyond the header": lambda text: text.replace("61.5", "61.5, ,"),
    "typographic minus": lambda text: text.replace("-", "−"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_clean_cohort(tmp_path, variant):
    cohort = read_cohort(saved(tmp_path, VARIANTS[variant](CLEAN)))
    assert cohort.cases == expected(tmp_path)
    assert list(cohort.table) == CLEAN.split()[0].split(",")
    assert cohort.table["patient"].tolist() == ["01", "NA"]
    np.testing.assert_array_equal(cohort.table["Age"], [61.5, np.nan])


def test_excel_with_a_title_behind_a_sheet_of_notes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "on the study"])
    sheet = book.create_sheet("Cohort")
    for row in (
        ["Nodules"],
        [],
        ["ID", "Patient", "Image", "Mask", "x", "y", "z"],
        ["007", 12, "ct\\é.nii", "masks\\a.nii"],
        [],
        ["1e3", None, "ct/b", None, -46.5, 31.25, -166],
    ):
        sheet.append(row)
    book.save(tmp_path / "cohort.xlsx")
    cohort = read_cohort(tmp_path / "cohort.xlsx")
    assert cohort.cases == expected(tmp_path)
    assert cohort.table["patient"][0] == "12"


def test_dataframe_is_relative_to_the_working_folder_and_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"Image": [tmp_path / "a", "b"], "Mask": "m", "segment": [2, None]})
    before = frame.copy()
    assert read_cohort(frame).cases == [
        Case("row-1", tmp_path / "a", tmp_path / "m", segment="2"),
        Case("row-2", tmp_path / "b", tmp_path / "m"),
    ]
    pd.testing.assert_frame_equal(frame, before)


def test_a_bad_row_is_that_rows_problem(tmp_path):
    text = "image,x,y,z\na,1.5,2,3\n,1,2,3\na,1,,3\na,left,2,3\na,,,\na,1,inf,3\n"
    cases = read_cohort(saved(tmp_path, text)).cases
    assert (cases[0].click, cases[0].problem) == ((1.5, 2, 3), None)
    causes = ["no image", "y = ''", "x = 'left'", "neither a mask nor a click", "y = 'inf'"]
    assert all(cause in case.problem for cause, case in zip(causes, cases[1:], strict=True))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,image,mask\na,i,m\nb,i,m\nA,i,m", "rows 1 and 3 have the duplicate id 'A'"),
        ("id,image,mask\n../up,i,m", "row 1: the id '../up' cannot name a file inside"),
        ("id,image,mask\n/root,i,m", "cannot name a file inside"),
        ("id,image,mask\n..\\up,i,m", "cannot name a file inside"),
        ("id,image,mask\nC:up,i,m", "cannot name a file inside"),
        ("id,image,mask\n..,i,m", "cannot name a file inside"),
        ("id,scan,mask\na,i,m", r"no 'image' column \(it has: id, scan, mask\)"),
        ("id,image,x,y\na,i,1,2", "does not say where the nodules are"),
        ("id,image,Image\na,i,m", "two columns named 'image'"),
        ("id,image,mask\n", "has no rows"),
        ("\n\n", "is empty"),
        ("id,image,x,y,z\na,i,1,5,2,5,3,5", "row 2: 8 cells under 5 column names"),
        ('id,image,mask,mm3\na,i,m,"1,234"', "column 'mm3': '1,234' could be"),
        ("id;image;mask;mm3;d\na;i;m;1.234;2,5", r"column 'mm3': '1\.234' could be"),
        ('id,image,mask\na,"i,m\nb,i,m\n', "quote"),
    ],
)
def test_refused_tables(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_cohort(saved(tmp_path, text))


def test_unreadable_tables(tmp_path):
    (tmp_path / "old.csv").write_bytes(CLEAN.encode("cp1252"))
    with pytest.raises(InputError, match="not UTF-8"):
        read_table(tmp_path / "old.csv")
    for name in ("a.xlsx", "a.xls", "a.parquet"):
        with pytest.raises(InputError, match="damaged or is not a table"):
            read_table(saved(tmp_path, CLEAN, name))


def test_column_types(tmp_path):
    text = "n,code,long,flag,words,gaps\n1,007,12345678901234567,TRUE,none,NA\n-2,12,1,false,-,3\n"
    table = read_table(saved(tmp_path, text))
    assert table.iloc[0, :5].tolist() == [1, "007", "12345678901234567", True, "none"]
    assert table.dtypes.astype(str).tolist() == ["int64", "str", "str", "bool", "str", "float64"]


@pytest.mark.parametrize(
    "cells", ["1,234.5;88.25;2,000,000", "1.234,5;88,25;2.000.000", "1\u00a0234,5;88,25;2 000 000"]
)
def test_separators_of_thousands(tmp_path, cells):
    table = read_table(saved(tmp_path, "a;b;c\n" + cells))
    assert table.iloc[0].tolist() == [1234.5, 88.25, 2e6]


def test_a_decimal_comma_far_down_casts_doubt_on_points(tmp_path):
    with pytest.raises(InputError, match="could be a decimal"):
        read_table(saved(tmp_path, "a;b\n" + "1.234;2\n" * 500 + "1.234;2,5"))


def test_a_table_of_over_a_million_cells(tmp_path):
    header, row = ";".join(f"f{n}" for n in range(1000)), ";".join(["1.5"] * 1000)
    table = read_table(saved(tmp_path, "\n".join([header, *[row] * 1100, "2.5;;-3"])))
    assert table.shape == (1101, 1000)
    assert (table[:-1] == 1.5).all(axis=None)
    np.testing.assert_array_equal(table.iloc[-1, :4], [2.5, np.nan, -3, np.nan])


def test_one_patient_in_two_codings_of_an_accent(tmp_path):
    table = read_cohort(saved(tmp_path, "patient,image,mask\n\u00e9,i,m\ne\u0301,i,m")).table
    assert table["patient"].nunique() == 1


def test_paths_follow_the_table_to_another_folder(tmp_path):
    cohort = read_cohort(saved(tmp_path, CLEAN.replace("ct/b", "/data/b").replace("s/a", "s\\a")))
    table = cohort.table_for(tmp_path / "out")
    assert table["image"].tolist() == ["../ct/é.nii", "/data/b"]
    assert table["mask"].fillna("").tolist() == ["../masks/a.nii", ""]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".xlsx"])
def test_round_trip_with_provenance(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "id": ["007", "=1+1", "-x"],
            "=note": ['two\n"lines", é', None, "@home"],
            "count": [1, 2, -3],
            "shape.size": [0.125, np.nan, -1e-12],
        }
    )
    path = tmp_path / f"features{suffix}"
    write_table(frame, path, {"families": ["shape"]})
    pd.testing.assert_frame_equal(table := read_table(path), frame)
    assert (table.attrs, frame.attrs) == ({"spicula": {"families": ["shape"]}}, {})
    write_table(table, path, None)
    assert read_table(path).attrs == {}
    assert list(tmp_path.iterdir()) == [path]


def test_formulas_stay_text(tmp_path):
    frame = pd.DataFrame({"id": ["=SUM(A1)", "+1+1", "-1+1", "@a"], "x": [-1.5, 0, 1, 2]})
    for name in ("a.csv", "a.xlsx"):
        write_table(frame, tmp_path / name)
    plain = pd.read_csv(tmp_path / "a.csv")
    assert plain["id"].tolist() == ["'" + text for text in frame["id"]]
    assert plain["x"].tolist() == frame["x"].tolist()
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]
    assert {cell.data_type for cell in cells} == {"s"}


texts = st.text("ab=+-@'\",;\t\n.1é", min_size=1).filter(lambda text: text == text.strip())


@given(st.lists(st.tuples(texts, st.floats()), min_size=1, max_size=6))
def test_any_text_and_any_float_survive_a_csv(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    write_table(frame := pd.DataFrame(rows, columns=["id", "value"]), path)
    pd.testing.assert_frame_equal(read_table(path), frame, check_exact=True)
