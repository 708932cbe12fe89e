"""Files as people save them give the clean file's fingerprint, or a message that names the cause."""

import gzip
from datetime import date, timedelta

import duckdb
import numpy as np
import openpyxl
import pytest

from .helpers import policies

HEADER = ["id", "start", "amount", "rate", "region", "smoker", "y"]
ROWS = [
    [
        f"P{i}",
        date(2021, 1, 5) + timedelta(37 * i),
        (i - 3) * 1234.5,
        i / 8,
        ["Nord", "Süd, alt", "NA"][i % 3],
        i % 2 == 0,
        i * i,
    ]
    for i in range(12)
]
SECTIONS = {
    "data": {"id": ["id", "start"]},
    "predictors": {
        "start": "date",
        "amount": "number",
        "rate": "number",
        "region": "category",
        "smoker": "boolean",
    },
    "partitions": {"method": "random", "train": 0.5, "validation": 0.5},
}


def saved(delimiter=",", number=str, day=str, truth=str, header=HEADER, end="\n", pad=""):
    def cell(value):
        text = {float: number, date: day, bool: truth}.get(type(value), str)(value)
        return f'"{text}"' if delimiter in text else f"{pad}{text}{pad}"

    return "".join(delimiter.join(map(cell, row)) + end for row in [header, *ROWS])


def european(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


CLEAN = saved()
VARIANTS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": saved(end="\r\n"),
    "CR": saved(end="\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 4),
    "no last line end": CLEAN.rstrip(),
    "semicolons": saved(";"),
    "tabs": saved("\t"),
    "bars": saved("|"),
    "decimal commas": saved(";", european),
    "quoted decimal commas": saved(",", lambda value: str(value).replace(".", ",")),
    "thousands": saved(number=lambda value: f"{value:,}"),
    "spaces in thousands": saved(";", lambda value: f"{value:,}".replace(",", "\u202f").replace(".", ",")),
    "accounting": saved(
        number=lambda value: f"(${-value:,})" if value < 0 else f" $ {value:,} " if value else " $ -  "
    ),
    "euros": saved(";", lambda value: f"{european(value)} €".replace("-", "−")),
    "exponents": saved(number=lambda value: f"{value:.8E}"),
    "title rows": 'Renewals, all regions\n"Drawn on 5 May",,,,,,\n\n' + CLEAN,
    "Excel's separator line": "sep=;\n" + saved(";"),
    "empty rows": CLEAN.replace("\nP3", "\n\n,,,,,,\n  \nP3") + ",,\n\n",
    "trailing delimiters": saved(end=",\n"),
    "trailing delimiters below the header": CLEAN.replace("\n", ",\n").replace("y,\n", "y\n", 1),
    "header case and spaces": saved(header=[f" {name.upper()}  " for name in HEADER]),
    "padded cells": saved(pad=" "),
    "day first": saved(day=lambda d: f"{d.day}/{d.month}/{d.year}"),
    "month first": saved(day=lambda d: d.strftime("%m/%d/%Y")),
    "dotted": saved(day=lambda d: d.strftime("%d.%m.%Y")),
    "SAS": saved(day=lambda d: d.strftime("%d%b%Y").upper()),
    "SAS with time": saved(day=lambda d: d.strftime("%d%b%Y:00:00:00")),
    "long dates": saved(day=lambda d: d.strftime("%B %d, %Y")),
    "midnight": saved(day=lambda d: d.strftime("%m/%d/%Y 12:00 AM")),
    "yes and no": saved(truth=lambda value: "yes" if value else "No"),
    "Y and N": saved(truth=lambda value: "NY"[value]),
    "0 and 1": saved(truth=lambda value: "01"[value]),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "rows reversed": "".join([CLEAN.splitlines(True)[0], *CLEAN.splitlines(True)[:0:-1]]),
    "spaces before quotes": CLEAN.replace(',"', ', "'),
    "more spaces before quotes": CLEAN.replace(',"', ',   "'),
    "seven decimals in a time": saved(day=lambda d: f"{d} 00:00:00.0000000"),
    "another column": CLEAN.replace("\n", ",note\n"),
}


@pytest.fixture
def locked(study):
    own = study(CLEAN, **SECTIONS)
    own.ok("split")
    return own


def test_clean_file_is_read_exactly(locked):
    seen = locked.seen()
    assert seen.amount.tolist() == [row[2] for row in ROWS]
    assert seen.region.tolist() == [row[4] for row in ROWS]
    assert seen.start.tolist() == [(row[1] - date(1970, 1, 1)).days for row in ROWS]


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_matches_the_lock(locked, name):
    locked.write(VARIANTS[name])
    assert locked.ok("split", "--check")["lock"] == "unchanged"


def test_other_formats_match_the_lock(locked):
    source, book = locked.folder / "data.csv", openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in [["Renewals"], [], HEADER, *ROWS]:
        sheet.append(row)
    book.save(locked.folder / "data.xlsx")
    duckdb.read_csv(str(source)).write_parquet(str(locked.folder / "da[t]a.parquet"))
    locked.write(gzip.compress(CLEAN.encode()), "data.csv.gz")
    locked.write(CLEAN.encode("cp1252"), "windows.csv")
    locked.write(saved("\t").encode("utf-16"), "unicode.txt")
    files = {
        "data.xlsx": {},
        "da[t]a.parquet": {},
        "data.csv.gz": {},
        "windows.csv": {"encoding": "cp1252"},
        "unicode.txt": {"encoding": "utf-16"},
    }
    for path, keys in files.items():
        assert locked.edit(data={"path": path, **keys}).ok("split", "--check")["lock"] == "unchanged"
    assert "cp1252" in locked.edit(data={"path": "windows.csv", "encoding": None}).refused()
    sheet["C6"] = "#DIV/0!"
    book.save(locked.folder / "broken.xlsx")
    assert "broken.xlsx:6: amount: '#DIV/0!'" in locked.edit(data={"path": "broken.xlsx"}).refused()
    assert "did you mean 'Data'" in locked.edit(data={"path": "data.xlsx", "sheet": "Dat"}).refused()


def one_column(study, values, type_, **keys):
    text = "id,x,y\n" + "".join(f'{i},"{value}",{i % 3}\n' for i, value in enumerate(values))
    return study(text, data=keys, predictors={"x": type_}, partitions={"method": "random", "train": 1})


@pytest.mark.parametrize(
    ("values", "type_", "said", "keys", "expected"),
    [
        (
            ["1,234", "12"],
            "number",
            "data.csv:2: x: '1,234' could be 1234 or 1.234",
            {"decimal": "."},
            [1234, 12],
        ),
        (["1,234", "12"], "number", "add decimal", {"decimal": ","}, [1.234, 12]),
        (["01/02/1970", "01/02/1970"], "date", "date_format", {"date_format": "%d/%m/%Y"}, [31, 31]),
        (
            ["01/02/1970", "01/02/1970"],
            "date",
            "day first or month first",
            {"date_format": "MM/DD/YYYY"},
            [1, 1],
        ),
        (["25/1/70", "3/1/70"], "date", "two-digit year", {"date_format": "%d/%m/%y"}, [24, 2]),
        (["3", "?"], "number", "data.csv:3: x: '?' is not a number", {"missing": ["?"]}, [3, np.nan]),
    ],
)
def test_ambiguity_names_the_key_that_settles_it(study, values, type_, said, keys, expected):
    assert said in one_column(study, values, type_).refused()
    np.testing.assert_array_equal(one_column(study, values, type_, **keys).seen().x, expected)


def test_spellings_of_one_level(study):
    assert (
        "data.csv:4: x: 'male' stands beside a spelling such as 'Male'"
        in one_column(study, ["Male", "Male", "male"], "category").refused()
    )
    assert (
        one_column(study, ["Male", "male"], {"type": "category", "levels": ["Male"]}).seen().x.tolist()
        == ["Male"] * 2
    )
    assert one_column(study, ["a", "A"], {"type": "category", "levels": ["a", "A"]}).seen().x.tolist() == [
        "a",
        "A",
    ]


@pytest.mark.parametrize(
    ("values", "type_", "said"),
    [
        *(
            (["1", text], "number", "is not a number")
            for text in ("1_000", "inf", "NaN", "1e999", "0x10", "+-1", "1 2", "1$2", "-")
        ),
        (["1.5", "2.5", "1,5"], "number", "with the decimal mark '.'"),
        (["$5", "€5"], "number", "mixes $ and €"),
        (["5%", "7"], "number", "no % sign"),
        (["2024-01-31", "2024-02-31"], "date", "is not a date"),
        (["25/01/2024", "26/01/2024", "01/27/2024"], "date", "data.csv:4"),
        (["2024-01-01", "2024-01-02", "25/01/2024"], "date", "this column's format"),
        (["45123", "45124"], "date", "day numbers"),
        (["city", "city", "city."], "category", "stands beside"),
        (["2024-01-01T10:00Z", "2024-01-01 10:00"], "date", "has a time zone"),
        (["yes", "maybe"], "boolean", "'maybe' is not yes or no"),
        (["5", "500"], {"type": "number", "max": 110}, "'500' is above its max of 110"),
        (["a", "c"], {"type": "category", "levels": ["a", "b"]}, "'c' is not among its levels"),
    ],
)
def test_values_that_do_not_fit(study, values, type_, said):
    assert said in one_column(study, values, type_).refused()


def test_zones_become_utc_and_percentages_shares(study):
    assert one_column(study, ["1970-01-02T06:00+06:00", "1970-01-01T12:00Z"], "date").seen().x.tolist() == [
        1,
        0.5,
    ]
    assert one_column(study, ["12.5%", "NA", "3%"], "number").seen().x.fillna(-1).tolist() == [
        0.125,
        -1,
        0.03,
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (CLEAN + "Total,,1,1,,,506\n", "data.csv:14: this is a total row"),
        (CLEAN + "P99,2024-01-01,,,,,506\n", "looks like a total row"),
        (CLEAN + "Source: the policy system\n", "data.csv:14: this row has 1 cell"),
        ("Title\n\n" + CLEAN.replace("P5,", "\nP5,extra,"), "data.csv:10: this row has 8 cells"),
        (CLEAN.replace(",100\n", ',"100\n'), "never closed"),
        (CLEAN + CLEAN.splitlines()[3], "is also on line 4"),
        (CLEAN.replace("P4,", ","), "data.csv:6: the id id is empty"),
        (CLEAN.replace("\n", ",1\n").replace("y,1", "y,rate", 1), "are all named 'rate'"),
        (CLEAN.replace("amount", "amuont"), "did you mean 'amuont'?"),
        (CLEAN.splitlines()[0], "no records"),
        ("", "is empty"),
    ],
    ids=lambda value: value[:24] if "\n" not in value else "",
)
def test_files_that_are_refused(study, text, said):
    assert said in study(text, **SECTIONS).refused()


def test_personal_values_stay_out_of_messages(study):
    own = study(
        "id,x,y,born\n1,1,1,Ada-1815\n2,2,2,1990-01-01\n",
        predictors={"x": "number"},
        withheld={"born": "personal"},
        data={"columns": {"born": "date"}},
        partitions={"method": "random", "train": 1},
    )
    assert "data.csv:2: born" in own.refused() and "Ada" not in own.refused()


def test_column_that_only_the_audit_reads_stops_nothing(study):
    own = study(policies().assign(born="01/02/1990"), withheld={"born": "protected"})
    assert own.compare()["selected"] == "glm" and own.ok("audit")["findings"] == []


@pytest.mark.parametrize(
    ("written", "value"), [("1,234.5", 1234.5), ("NA", None), ("1_000", "refused"), ("inf", "refused")]
)
def test_an_odd_number_far_down_the_file_is_read_as_one_near_the_top(study, written, value):
    table = policies(3000).astype({"x": str})
    table.loc[2500, "x"] = written
    own = study(table)
    if value == "refused":
        assert "data.csv:2502" in own.refused()
    else:
        assert own.seen().x[2500] == pytest.approx(value or float("nan"), nan_ok=True)


@pytest.mark.parametrize(
    ("marker", "written"), [(-999, "-999.0"), (-999, "-999.00"), ("-999.0", "-999"), (9999, "9.999e3")]
)
def test_a_number_that_marks_a_missing_value_matches_however_it_is_written(study, marker, written):
    assert one_column(study, [written, "2.5"], "number", missing=[marker]).seen().x.isna().tolist() == [
        True,
        False,
    ]


def test_dollars_settle_that_a_comma_is_for_thousands(study):
    assert one_column(study, ["$1,043", "$12"], "number").seen().x.tolist() == [1043, 12]


def test_the_last_day_that_databases_know(study):
    own = one_column(study, ["9999-12-31 23:59:59.9999999", "9999-12-31", "1900-01-01"], "date")
    days = [(day - date(1970, 1, 1)).days for day in (date.max, date.max, date(1900, 1, 1))]
    assert own.seen().x.tolist() == pytest.approx([days[0] + 1, *days[1:]], abs=1e-4)
    assert own.ok("split")["lock"] == "written"


def with_notes(note, rows=9000):
    return "id,note,x,y\n" + "".join(f'{i},"{note}",{i % 7},{i % 5}\n' for i in range(rows))


ONLY_X = {"predictors": {"x": "number"}, "partitions": {"method": "random", "train": 1}}


def test_notes_of_many_lines_are_read(study):
    own = study(with_notes("a line, of a long note about the claim, with 2 commas\n" * 25), **ONLY_X)
    assert own.seen().x.tolist() == [i % 7 for i in range(9000)]


@pytest.mark.parametrize("row", [0, 20000, 39998])
def test_a_quote_that_is_never_closed_loses_no_rows_in_silence(study, row):
    lines = [f"{i},{i % 7},{i % 5},note" for i in range(40000)]
    lines[row] = lines[row].replace("note", '"note')
    said = study("id,x,y,note\n" + "\n".join(lines) + "\n", **ONLY_X).refused()
    assert "never closed" in said and f"data.csv:{row + 2}:" in said


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (lambda: with_notes("a", 3) + f'9,"{"a" * 3_000_000}",1,1\n', "data.csv:5: this row is over 2 MB"),
        (lambda: "id,x,y" + ",c" * 10_000_000 + "\n1,2,3\n", "data.csv:1: this row is over 2 MB"),
        (lambda: "id,x,y" + ",c" * 30_000 + "\n1,2,3\n", "the limit is 20,000"),
        (
            lambda: with_notes("a", 3) + f"{'9' * 200_000},a,1,1\n",
            "data.csv:5: this record's id is over 1,000",
        ),
    ],
)
def test_input_past_a_limit_is_told_the_limit(study, text, said):
    assert said in study(text(), **ONLY_X).refused()


def test_a_header_without_a_name_for_the_row_names(study):
    said = study(
        "x,y\n" + "".join(f"r{i},{i},{i % 3}\n" for i in range(9)), data={"id": None}, **ONLY_X
    ).refused()
    assert "data.csv:1: the header lacks one name" in said
