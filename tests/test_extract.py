"""Drawing the data from SQLite and from PostgreSQL."""

import json
import os

import duckdb
import pandas as pd
import pytest

from . import postgres
from .test_formats import TABLE, is_unchanged, locked_on_csv

sqlalchemy = pytest.importorskip("sqlalchemy")
QUERY = "select * from policy"


def filled(url):
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    types = {"amount": sqlalchemy.Numeric(12, 2)}
    TABLE.to_sql("policy", engine, index=False, dtype=types)
    return url


@pytest.fixture(scope="module")
def postgresql():
    if os.name != "posix" or not postgres.INITDB:
        pytest.skip("needs POSIX, and PostgreSQL's server")
    with postgres.server() as url:
        yield filled(url)


@pytest.fixture
def sqlite(tmp_path):
    return filled(f"sqlite:///{tmp_path}/warehouse.db")


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def drawing(tmp_path, monkeypatch):
    own = locked_on_csv(tmp_path)

    def with_query(url, query=QUERY, path="drawn.parquet"):
        monkeypatch.setenv("WAREHOUSE_URL", url)
        return own.edit(data={"path": path, "extract": {"connection": "WAREHOUSE_URL", "query": query}})

    return with_query


def files_in(own):
    return {
        path.name: path.read_bytes() for path in own.folder.iterdir() if path.is_file() and path != own.path
    }


def refused_without_harm(drawing, good_url, url, query=QUERY):
    drawing(good_url).ok("extract")
    own = drawing(url, query)
    before = files_in(own)
    said = own.refused("extract") + own.refused("extract", "--json")
    assert files_in(own) == before
    assert postgres.PASSWORD not in said and not (url and url in said)
    return said


@pytest.mark.parametrize("path", ["drawn.parquet", "drawn.csv", "drawn.csv.gz"])
def test_a_database_gives_the_fingerprint_of_the_csv(drawing, url, path):
    own = drawing(url, path=path)
    assert own.ok("extract")["files"] == {path: 12}
    assert is_unchanged(own, path)


def test_no_other_command_reaches_the_database(drawing, sqlite):
    own = drawing(sqlite)
    assert "benchmark extract" in own.refused("split") and not (own.folder / "drawn.parquet").exists()
    own.ok("extract")
    assert drawing("").ok("split", "--check")["lock"] == "unchanged"


def test_a_query_that_was_edited_and_not_run_is_pointed_out(drawing, sqlite):
    drawing(sqlite).ok("extract")
    assert not drawing(sqlite).ok("split")["warnings"]
    own = drawing(sqlite, QUERY + " where y > 1")
    assert all("has changed since" in own.ok(command)["warnings"][-1] for command in ("validate", "split"))


def test_the_report_has_the_query_and_its_time_and_no_url(drawing, url):
    own = drawing(url, "select * from policy where id like 'P%' and region <> '<b>:x'")
    own.edit(predictors={"rate": "number"}).ok("extract")
    own.ok("split", "--relock", "fewer predictors")
    own.ok("report")
    page = (own.results / "report.html").read_text(encoding="utf-8")
    note = json.loads((own.folder / "drawn.parquet.extract.json").read_text())
    assert "&lt;b&gt;:x" in page and note["time"][:10] in page
    stored = [path for path in own.folder.rglob("*") if path.is_file()]
    assert not any(url.encode() in path.read_bytes() for path in stored)


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("select * from polcy", "polcy"),
        ("select id, rate as ID from policy", "a name of its own"),
        ("select * from policy where 1 = 0", "no rows"),
        ("delete from policy", "select"),
        ("select 1; commit; drop table policy", "select"),
        ("with gone as (delete from policy returning *) select * from gone", "refused"),
        ("with none as (select 1) delete from policy", "refused"),
    ],
)
def test_a_bad_query_changes_neither_the_file_nor_the_database(drawing, url, query, said):
    assert said in refused_without_harm(drawing, url, url, query)
    assert drawing(url).ok("extract")["files"] == {"drawn.parquet": 12}


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("", "WAREHOUSE_URL is not set"),
        (f"user analyst, password {postgres.PASSWORD}", "does not hold a URL"),
        ("sqlite:///nowhere.db", "does not exist"),
        (f"mssql+pymssql://analyst:{postgres.PASSWORD}@127.0.0.1/x", "pymssql is not installed"),
    ],
)
def test_a_url_that_leads_nowhere(drawing, sqlite, url, said):
    assert said in refused_without_harm(drawing, sqlite, url)


def test_a_refused_login(drawing, postgresql):
    wrong = postgresql.replace("analyst", "stranger")
    assert "password authentication failed" in refused_without_harm(drawing, postgresql, wrong)


def test_a_connection_that_breaks_halfway(drawing, postgresql):
    query = """select i, case when i = 150000 then pg_terminate_backend(pg_backend_pid()) end as last
        from generate_series(1, 200000) as i"""
    assert "broke off" in refused_without_harm(drawing, postgresql, postgresql, query)


def test_postgresql_types_keep_their_values(drawing, postgresql):
    own = drawing(
        postgresql,
        """select 12345678901234567890123::numeric as long, 0.1::real as single, 2.50::numeric as cents,
        true as flag, date '9999-12-31' as never, timestamptz '2024-01-01 00:30+01' as zoned,
        e'a,"b"\\nc' as note, null::int as nothing, '007' as code""",
    )
    own.ok("extract")
    source = duckdb.read_parquet(str(own.folder / "drawn.parquet"))
    assert source.project("* REPLACE (never::VARCHAR AS never, epoch(zoned) AS zoned)").fetchall() == [
        (
            "12345678901234567890123",
            0.1,
            2.5,
            True,
            "9999-12-31",
            pd.Timestamp("2023-12-31 23:30").timestamp(),
            'a,"b"\nc',
            None,
            "007",
        )
    ]


def test_a_type_is_that_of_all_the_values_and_not_the_first(drawing, sqlite):
    own = drawing(
        sqlite,
        """with recursive n(i) as (select 1 union all select i + 1 from n where i < 60000)
        select iif(i < 60000, i, 0.5) as a, iif(i < 60000, i, 'x') as b, iif(i < 60000, null, 7) as c from
        n""",
    )
    own.ok("extract")
    assert duckdb.read_parquet(str(own.folder / "drawn.parquet")).fetchall()[-1] == (0.5, "x", 7)


@pytest.mark.parametrize("path", ["drawn.parquet", "drawn.csv"])
def test_line_breaks_of_every_kind_stay_in_their_text(drawing, sqlite, path):
    query = "select 'a' || char(10) || 'b' as a, 'c' || char(13) as b, char(13, 10) || 'd' as c from policy"
    own = drawing(sqlite, query, path)
    own.ok("extract")
    drawn = (
        duckdb.read_parquet(str(own.folder / path)).df()
        if "parquet" in path
        else pd.read_csv(own.folder / path)
    )
    assert drawn.values.tolist() == [["a\nb", "c\r", "\r\nd"]] * 12


def test_a_column_of_nulls_alone_keeps_its_rows(drawing, sqlite):
    own = drawing(sqlite, "select amount from policy")
    own.ok("extract")
    assert len(duckdb.read_parquet(str(own.folder / "drawn.parquet"))) == 12


def test_the_data_and_its_events_are_written_together_or_not_at_all(drawing, sqlite):
    def with_claims(query):
        extract = {"connection": "WAREHOUSE_URL", "query": query}
        return drawing(sqlite).edit(
            data={"events": {"claims": {"path": "claims.csv", "key": "id", "extract": extract}}}
        )

    own = with_claims("select * from claim")
    assert "no such table" in own.refused("extract") and not (own.folder / "drawn.parquet").exists()
    assert with_claims("select id from policy limit 3").ok("extract")["files"] == {
        "drawn.parquet": 12,
        "claims.csv": 3,
    }
