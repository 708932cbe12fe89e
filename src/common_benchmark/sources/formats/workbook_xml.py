"""What a workbook's XML says and its reader does not: formulas that were never computed, and ODS's merged
cells.
"""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

type Cell = tuple[int, int]  # its row and its column, from 0
FORMULA = re.compile(
    rb'<c\b(?P<tag>[^>]*?\br="(?P<letters>[A-Z]+)(?P<row>\d+)"[^>]*)><f\b(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v>(?P<value>[^<]*)</v>)?'
)
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def _member(path: Path, name: str) -> bytes:
    """Empty if the workbook is of another kind."""
    if not zipfile.is_zipfile(path):
        return b""
    with zipfile.ZipFile(path) as archive:
        return archive.read(name) if name in archive.namelist() else b""


def uncomputed_formulas(path: Path, sheet: str) -> list[Cell]:
    """A program that writes formulas stores no value for them, or zero with a request to compute them all."""
    if not (book := _member(path, "xl/workbook.xml")):
        return []
    entry = next(
        own for own in ElementTree.fromstring(book).iterfind(".//{*}sheet") if own.get("name") == sheet
    )
    link = next(value for key, value in entry.attrib.items() if key.endswith("}id"))
    links = ElementTree.fromstring(_member(path, "xl/_rels/workbook.xml.rels"))
    target = next(own.attrib["Target"] for own in links if own.get("Id") == link)
    xml = _member(path, target.lstrip("/") if target.startswith("/") else f"xl/{target}")
    formulas = list(FORMULA.finditer(xml)) if b"<f" in xml else []
    if not (b'fullCalcOnLoad="1"' in book and all(own["value"] == b"0" for own in formulas)):
        formulas = [own for own in formulas if not own["value"] and b't="str"' not in own["tag"]]
    return [(int(own["row"]) - 1, _column_number(own["letters"])) for own in formulas]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def spans_in_ods(path: Path) -> dict[str, list[tuple[Cell, Cell]]] | None:
    """For each sheet, the first and the last cell of each merged range.

    None if the workbook is of another kind.
    """
    if not (content := _member(path, "content.xml")):
        return None
    tables = ElementTree.fromstring(content).iter(f"{TABLE}table") if b"-spanned" in content else ()
    return {table.attrib[f"{TABLE}name"]: list(_spans(table)) for table in tables}


def _spans(table: ElementTree.Element) -> Iterator[tuple[Cell, Cell]]:
    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{TABLE}number-{what}", 1))

    row = 0
    for line in table.iter(f"{TABLE}table-row"):
        column = 0
        for cell in line:
            last = row + count(cell, "rows-spanned") - 1, column + count(cell, "columns-spanned") - 1
            if last != (row, column):
                yield (row, column), last
            column += count(cell, "columns-repeated")
        row += count(line, "rows-repeated")
