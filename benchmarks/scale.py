"""A large book of policies through split, compare and report, beside DuckDB's own read of the file."""

import shutil
import sys
from functools import partial

import duckdb
import yaml

from .timing import BENCHMARK, row, table, timed

BOOK = """
SELECT *, (random() < exposure * exp(0.01 * (bonus - 70) + 0.4 * (age < 25)::INT + 0.1 * sin(density) -
2.3))::INT AS claims
FROM (
    SELECT i AS id, 'C' || hash(i) % ({records} // 2) AS customer, DATE '2020-01-01' + (i % 1461)::INT AS
    start, round(0.05 + 0.95 * random(), 2) AS exposure, 18 + floor(60 * random())::INT AS age,
        floor(20 * random())::INT AS vehicle_age, 50 + floor(80 * random() * random())::INT AS bonus,
        round(10 * random(), 3) AS density, 'R' || floor(22 * random())::INT AS region,
        'B' || floor(11 * random())::INT AS brand, if(random() < 0.5, 'diesel', 'petrol') AS fuel
    FROM range({records}) AS numbers(i)
)"""
PROTOCOL = {
    "version": 1,
    "name": "book",
    "data": {"path": "book.csv", "id": "id"},
    "task": {"outcome": "claims", "kind": "count", "exposure": "exposure"},
    "predictors": dict.fromkeys(("age", "vehicle_age", "bonus", "density"), "number")
    | dict.fromkeys(("region", "brand", "fuel"), "category"),
    "partitions": {"method": "random", "group": "customer", "train": 0.6, "validation": 0.2, "test": 0.2},
    "evaluation": {"primary": "poisson_deviance"},
    "candidates": {"glm": {"model": "glm"}, "lasso": {"model": "lasso"}, "boosted": {"model": "boosting"}},
}


def write_book(folder, records):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.execute("SELECT setseed(0.5)").fetchall()
        connection.sql(BOOK.format(records=records)).write_csv(str(folder / "book.csv"))
    (folder / "protocol.yaml").write_text(yaml.safe_dump(PROTOCOL, sort_keys=False))


def large_book(folder, given):
    for records in given.book:
        (own_folder := folder / str(records)).mkdir()
        write_book(own_folder, records)
        read = [sys.executable, "-c", "import duckdb; duckdb.sql(\"CREATE TABLE book AS FROM 'book.csv'\")"]
        repeats = 3 if records <= 5_000_000 else 1
        peer = timed(*read, repeats=repeats, folder=own_folder).seconds
        title = f"{records:,} records of 12 columns. DuckDB reads them into a table in {peer:.2f} s."
        table(title, "command", "seconds", "times that", "GB", "bytes for each record")
        unlock = partial(shutil.rmtree, own_folder / "protocol.lock", ignore_errors=True)
        for command in ("split", "split --check", "compare", "report"):
            again = {"repeats": repeats, "before": unlock} if command == "split" else {}
            own = timed(BENCHMARK, *command.split(), folder=own_folder, **again)
            row(command, own.seconds, own.seconds / peer, own.gigabytes, round(own.gigabytes * 1e9 / records))
        shutil.rmtree(own_folder)
