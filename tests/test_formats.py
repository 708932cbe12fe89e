"""One table gives one fingerprint, whatever it is saved as."""

import shutil
from datetime import date, datetime, timedelta
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from .helpers import Study, cli

BOOKS = Path(__file__).with_name("books")
TABLE = pd.DataFrame(
    {
        "id": f"P{i}",
        "start": date(2021, 1, 5) + timedelta(37 * i),
        "amount": np.nan if i == 4 else (i - 3) * 1234.5,
        "rate": i / 10,
        "region": ["Nord", "Süd, alt", "West"][i % 3],
        "seen": datetime(2020, 2, 28, 23, 30, 15) + timedelta(hours=i),
        "y": i * i,
    }
    for i in range(12)
)
SECTIONS = {
    "predictors": {
        "start": "date",
        "amount": "number",
        "rate": "number",
        "region": "category",
        "seen": "date",
    },
    "partitions": {"method": "random", "train": 0.5, "validation": 0.5},
}
ALL_TRAIN = {"method": "random", "train": 1}


def locked_on_csv(folder):
    own = Study(folder, TABLE, **SECTIONS)
    own.ok("split")
    return own


@pytest.fixture
def locked(tmp_path):
    return locked_on_csv(tmp_path)


def is_unchanged(own, path, **keys):
    return own.edit(data={"path": path, **keys}).ok("split", "--check")["lock"] == "unchanged"


def as_book(table=TABLE):
    book = openpyxl.Workbook()
    book.active.append(list(table))
    for row in table.astype(object).where(table.notna(), None).itertuples(index=False):
        book.active.append(row)
    return book


def to_parquet(table, path, columns="*"):
    path.parent.mkdir(parents=True, exist_ok=True)
    duckdb.from_df(table).project(columns).write_parquet(str(path))


WRITERS = {
    "xlsx": lambda path: as_book().save(path),
    "parquet": lambda path: to_parquet(TABLE, path),
    "pq": lambda path: to_parquet(
        TABLE,
        path,
        "* REPLACE (amount::DECIMAL(18, 4) AS amount, encode(region) AS region, y::DECIMAL(9, 2) AS y)",
    ),
    "dta": lambda path: pyreadstat.write_dta(TABLE, str(path)),
    "xpt": lambda path: pyreadstat.write_xport(TABLE, str(path)),
}


@pytest.mark.parametrize("ending", WRITERS)
def test_a_file_that_python_wrote_matches_the_csv(locked, ending):
    WRITERS[ending](locked.folder / f"data.{ending}")
    assert is_unchanged(locked, f"data.{ending}")


@pytest.mark.parametrize(
    "name", ["table.xls", "table.xlsb", "table.ods", "haven.dta", "haven.xpt", "haven.sas7bdat"]
)
def test_a_file_that_another_program_wrote_matches_the_csv(locked, name):
    shutil.copy(BOOKS / name, locked.folder)
    assert is_unchanged(locked, name)


@pytest.mark.parametrize("ending", ["xlsx", "xls", "xlsb", "ods", "dta", "xpt", "sas7bdat", "parquet"])
def test_a_file_that_is_not_what_its_name_says_is_refused(locked, ending):
    locked.write(TABLE, f"data.{ending}")
    assert f"data.{ending}" in locked.edit(data={"path": f"data.{ending}"}).refused()


@pytest.mark.parametrize("name", ["table.xls", "table.xlsb", "table.ods", "haven.dta", "haven.sas7bdat"])
def test_a_file_that_was_cut_short_is_refused(locked, name):
    whole = (BOOKS / name).read_bytes()
    locked.write(whole[: len(whole) * 2 // 3], name)
    assert name in locked.edit(data={"path": name}).refused()


def test_stata_labels_go_by_the_declared_type(study):
    own = study(predictors={"x": "category"}, partitions=ALL_TRAIN, data={"path": "data.dta"})
    table = pd.DataFrame({"id": range(4), "x": [1, 2, 9, np.nan], "y": [1.0, 2, 4, 3]})
    pyreadstat.write_dta(
        table, str(own.folder / "data.dta"), variable_value_labels={"x": {1: "low", 2: "high"}}
    )
    assert own.seen().x.tolist()[:3] == ["low", "high", "9"]
    assert own.edit(predictors={"x": "number"}).seen().x.tolist() == pytest.approx(
        [1, 2, 9, np.nan], nan_ok=True
    )


@pytest.mark.parametrize(
    ("ending", "shown_as", "stored", "day"),
    [
        ("dta", "%td", 22281, date(2021, 1, 1)),
        ("dta", "%tdDD/NN/CCYY", -1, date(1959, 12, 31)),
        ("dta", "%tw", 53, date(1961, 1, 8)),
        ("dta", "%tm", 734, date(2021, 3, 1)),
        ("dta", "%tq", 245, date(2021, 4, 1)),
        ("dta", "%th", 123, date(2021, 7, 1)),
        ("dta", "%tc", 86400e3, date(1960, 1, 2)),
        ("xpt", "DATE9.", 22281, date(2021, 1, 1)),
        ("xpt", "YYMMDDN8.", 2936547, date(9999, 12, 29)),
        ("xpt", "MONYY7.", 31, date(1960, 2, 1)),
        ("xpt", "DATETIME20.", 86400, date(1960, 1, 2)),
    ],
)
def test_dates_count_from_1960_in_the_unit_of_their_format(study, ending, shown_as, stored, day):
    own = study(predictors={"x": "date"}, partitions=ALL_TRAIN, data={"path": f"data.{ending}"})
    write = pyreadstat.write_dta if ending == "dta" else pyreadstat.write_xport
    table = pd.DataFrame({"id": [1, 2], "x": [stored, 0.0], "y": [1.0, 2]})
    write(table, str(own.folder / f"data.{ending}"), variable_format={"x": shown_as})
    assert own.seen().x[0] == (day - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda sheet: sheet.cell(4, 3, "=1+1"), "formula.*cell C4"),
        (lambda sheet: sheet.cell(5, 5, "#REF!"), "#REF!.*cell E5"),
        (lambda sheet: sheet.merge_cells("E6:E7"), "merged.*cell E7"),
    ],
)
def test_cells_that_hold_no_value_are_named(locked, change, said):
    book = as_book()
    change(book.active)
    book.save(locked.folder / "data.xlsx")
    assert pd.Series(locked.edit(data={"path": "data.xlsx"}).refused()).str.contains(said).all()


@pytest.mark.parametrize("name", ["flawed.xls", "flawed.ods"])
def test_errors_and_merged_cells_are_named_in_other_books(locked, name):
    shutil.copy(BOOKS / name, locked.folder)
    said = locked.edit(data={"path": name}).refused()
    assert "cell C4" in said and "cell E7" in said


def test_a_flaw_in_a_column_that_is_not_read_stops_nothing(locked):
    book = as_book(TABLE.assign(note="=1+1"))
    book.active.merge_cells("H2:H9")
    book.save(locked.folder / "data.xlsx")
    assert is_unchanged(locked, "data.xlsx")


def in_parts(own):
    (own.folder / "book").mkdir()
    own.write(TABLE[:5], "book/part-2.csv")
    to_parquet(TABLE[5:9], own.folder / "book/part-10.parquet")
    own.write(TABLE[9:].iloc[:, ::-1].rename(columns=str.upper), "book/part-11.csv")
    own.write("", "book/_SUCCESS")
    return own


@pytest.mark.parametrize("path", ["book", "book/", "book/part-*", "**/part-*"])
def test_a_folder_or_a_pattern_is_one_table(locked, path):
    assert is_unchanged(in_parts(locked), path)


def test_columns_in_the_names_of_folders_are_read(locked):
    duckdb.from_df(TABLE).write_parquet(str(locked.folder / "book"), partition_by=["region"])
    assert is_unchanged(locked, "book")


@pytest.mark.parametrize(
    ("name", "table", "said"),
    [
        ("part-3.csv", TABLE[:1].assign(id="Q", rate="high"), "part-3.csv:2: rate: 'high'"),
        ("part-3.csv", TABLE[:1].drop(columns="rate"), "part-3.csv:1"),
        ("part-3.csv", TABLE[1:2], "line 3 of part-2.csv"),
        ("more.xlsx", TABLE, "neither CSV nor Parquet"),
    ],
)
def test_a_fault_in_a_folder_names_its_file(locked, name, table, said):
    in_parts(locked).write(table, f"book/{name}")
    assert said in locked.edit(data={"path": "book"}).refused()


def test_a_file_that_joins_the_folder_breaks_the_lock(locked):
    assert is_unchanged(in_parts(locked), "book")
    locked.write(TABLE[:1].assign(id="Q"), "book/part-12.csv")
    assert locked.run("split", "--check").code == 3
    assert "no file matches" in locked.edit(data={"path": "book/*.tsv"}).refused()


@pytest.mark.parametrize(("fitted_on", "given"), [("data.csv", "data.dta"), ("data.dta", "data.csv")])
def test_codes_are_not_taken_for_unseen_labels_nor_the_reverse(study, fitted_on, given):
    table = pd.DataFrame({"id": range(12), "x": [1, 2] * 6, "y": np.arange(12.0)})
    own = study(
        table, predictors={"x": "category"}, partitions=SECTIONS["partitions"], data={"path": fitted_on}
    )
    pyreadstat.write_dta(
        table, str(own.folder / "data.dta"), variable_value_labels={"x": {1: "low", 2: "high"}}
    )
    own.ok("split")
    said = own.refused("predict", "--candidate", "glm", own.folder / given)
    assert "codes, such as '1'" in said and "labels, such as 'high'" in said


def test_predict_takes_every_format_too(tmp_path):
    own = Study(tmp_path, TABLE, **SECTIONS | {"predictors": {"rate": "number", "region": "category"}})
    own.ok("split")
    shutil.copy(BOOKS / "haven.dta", tmp_path)
    in_parts(own)
    printed = [
        cli("predict", tmp_path / name, own.path, "--candidate", "glm")
        for name in ("data.csv", "haven.dta", "book")
    ]
    assert [one.code for one in printed] == [0, 0, 0] and len({one.out for one in printed}) == 1
