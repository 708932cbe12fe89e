"""A path that stands for several files: a folder, or a pattern such as claims-*.csv."""

from pathlib import Path
from urllib.parse import unquote

from ..core.digests import digest_of, digest_of_file
from ..core.problems import Fault
from ..core.words import natural_order
from ..protocol.types import DataFile
from .formats import FORMATS
from .formats.data_frame import FrameFile

IN_A_FOLDER = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".pq")
OWN_FOLDERS = (".lock", ".results")
NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def parts_of(file: DataFile) -> dict[str, Path] | None:
    """By their names below the folder, in natural order. None if the path is that of one file."""
    path = file.path
    if isinstance(file, FrameFile) or path.is_file():
        return None
    root = next((own for own in (path, *path.parents) if own.is_dir()), path)
    pattern = path.relative_to(root).as_posix()
    if root != path and not set("*?[").intersection(pattern):
        return None
    found = _in_folder(root) if root == path else _matching(root, pattern)
    named = {own.relative_to(root).as_posix(): own for own in found}
    if not named:
        cause = f"the folder {path} has no CSV or Parquet file" if root == path else f"no file matches {path}"
        raise Fault(cause, "check the path")
    return {name: named[name] for name in sorted(named, key=lambda name: (natural_order(name), name))}


def _is_hidden(name: str) -> bool:
    """Spark leaves _SUCCESS, and Excel ~$ beside a file that is open."""
    return name.startswith((".", "_", "~$")) or name.endswith(OWN_FOLDERS)


def _matching(root: Path, pattern: str) -> list[Path]:
    try:
        found = list(root.glob(pattern))
    except (ValueError, NotImplementedError) as error:
        raise Fault(
            f"{pattern} is not a pattern of files: {error}", "write one such as claims-*.csv"
        ) from None
    return [own for own in found if own.is_file() and not any(map(_is_hidden, own.relative_to(root).parts))]


def _in_folder(folder: Path) -> list[Path]:
    """With the files in folders such as year=2024. Any other data is refused, rather than left out unseen."""
    found = []
    for path in (path for path in folder.iterdir() if not _is_hidden(path.name)):
        inner = _in_folder(path) if path.is_dir() else [path] * path.name.lower().endswith(IN_A_FOLDER)
        if path.is_dir() and inner and "=" not in path.name:
            raise Fault(
                f"there are more files in {path}",
                f"say which to read with a pattern, such as {folder.name}/**/*.csv",
            )
        if not inner and path.suffix.lower() in FORMATS:
            raise Fault(
                f"{path} is neither CSV nor Parquet",
                f"say which files to read with a pattern, such as {folder.name}/*.csv",
            )
        found += inner
    return found


def values_in_name(name: str) -> dict[str, str]:
    """The columns that Spark, Arrow and DuckDB put in the names of folders."""
    pairs = (folder.split("=", 1) for folder in name.split("/")[:-1] if "=" in folder)
    return {unquote(column): "" if value in (NO_VALUE, "NULL") else unquote(value) for column, value in pairs}


def digest_of_parts(digests: dict[str, str]) -> str:
    return digest_of(list(digests.items()))


def digest_of_source(file: DataFile) -> str:
    """Of the bytes that are there now. Raises OSError or Fault if there are none."""
    if (parts := parts_of(file)) is None:
        return digest_of_file(file.path)
    return digest_of_parts({name: digest_of_file(path) for name, path in parts.items()})
