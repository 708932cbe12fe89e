"""The rows of a query, from the user's database. Nothing is committed there, and no message holds its URL."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

from ..core.problems import Fault
from ..protocol.types import Extract

CELLS_AT_ONCE = 100_000
READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    **dict.fromkeys(("postgresql", "oracle"), "SET TRANSACTION READ ONLY"),
    **dict.fromkeys(("mysql", "mariadb"), "START TRANSACTION READ ONLY"),
}
URL_FORM = "write it as postgresql://user:password@host/database or sqlite:///file.db"
type Rows = Sequence[Sequence[Any]]


class WarehouseFault(Fault):
    def __init__(self, setting: str, cause: str, fix: str) -> None:
        """`setting` is the key of the protocol that it concerns."""
        super().__init__(cause, fix)
        self.setting = setting


@contextmanager
def queried(extract: Extract) -> Iterator[tuple[list[str], Iterator[Rows]]]:
    """The names of the columns, and the rows in batches."""
    url = os.environ.get(extract.connection, "").strip()
    engine = _engine(extract.connection, url)
    try:
        with _explained(
            url,
            "connection",
            "cannot connect to the database",
            f"check {extract.connection}, and that the server is up",
        ):
            connection = engine.connect()
        try:
            with _explained(
                url, "query", "the database refused the query", "try it in the database's own client"
            ):
                if statement := READ_ONLY.get(engine.dialect.name):
                    connection.exec_driver_sql(statement)
                # With no parameters, a % or a : in the query is just that.
                streaming = connection.execution_options(stream_results=True, no_parameters=True)
                result = streaming.exec_driver_sql(extract.query.strip().rstrip("; \n"))
                names = list(result.keys())
            yield names, _batches(result, max(CELLS_AT_ONCE // len(names), 1), url)
        finally:
            connection.invalidate()  # which drops it uncommitted, and does not wait on a server that has gone
    finally:
        engine.dispose()


def _batches(result: Any, size: int, url: str) -> Iterator[Rows]:
    with _explained(
        url, "query", "the query broke off", "mend the query, or if the connection was lost, run it again"
    ):
        yield from result.partitions(size)


def _engine(variable: str, url: str) -> Any:
    if not url:
        raise WarehouseFault(
            "connection",
            f"the environment variable {variable} is not set",
            f"set it to the database's URL; {URL_FORM}",
        )
    try:
        import sqlalchemy
    except ImportError:
        fix = 'install this package with its extra, as in pip install ".[sql]"'
        raise WarehouseFault("connection", "SQLAlchemy is not installed", fix) from None
    try:
        # PostgreSQL's own clients take the short name too.
        engine = sqlalchemy.create_engine(
            re.sub("^postgres:", "postgresql:", url), poolclass=sqlalchemy.NullPool
        )
    except ImportError as error:
        cause = f"the driver {error.name or 'for this database'} is not installed"
        raise WarehouseFault("connection", cause, "install it with pip, or name another in the URL") from None
    except sqlalchemy.exc.ArgumentError, ValueError, TypeError:
        cause = f"{variable} does not hold a URL that SQLAlchemy knows"
        raise WarehouseFault("connection", cause, f"{URL_FORM}, with any @ in the password as %40") from None
    file = engine.url.database or ":memory:"
    if engine.dialect.name == "sqlite" and not (
        file.startswith((":memory:", "file:")) or os.path.isfile(file)
    ):
        fix = "check its path, which starts from the current folder"  # SQLite would create the file
        raise WarehouseFault("connection", f"the SQLite file that {variable} names does not exist", fix)
    return engine


@contextmanager
def _explained(url: str, setting: str, what: str, fix: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each driver has errors of its own
        said = " ".join(str(getattr(error, "orig", None) or error).strip().split("\nLINE")[0].split())
        raise WarehouseFault(setting, f"{what}: {_without_secrets(said, url)[:400]}", fix) from None


def _without_secrets(text: str, url: str) -> str:
    """A password with a stray @ is split there, and a driver then quotes its end as the host."""
    login = re.search(r"://[^:/]*:(.*)@", url)
    passwords = [
        *([login[1], *login[1].split("@")] if login else []),
        *re.findall(r"(?:password|pwd)=([^&;]+)", unquote(url), re.IGNORECASE),
    ]
    for secret in sorted(filter(None, {url, *passwords, *map(unquote, passwords)}), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    return text
