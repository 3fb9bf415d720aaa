"""What calamine does not report: formulas with no cached value, and OpenDocument's merged cells."""

import re
from xml.etree import ElementTree
from zipfile import ZipFile

type CellRange = tuple[tuple[int, int], tuple[int, int]]  # first and last (row, column), from 0

_ODS_CONTENT = "content.xml"
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_XLSX_WORKBOOK = "xl/workbook.xml"
_XLSX_FORMULA_END = re.compile(rb"f>(?<=[/:]f>)")


def is_ods(archive: ZipFile) -> bool:
    return _ODS_CONTENT in archive.namelist()


def find_uncached_formulas(archive: ZipFile, sheet_name: str) -> dict[tuple[int, int], str]:
    """Return references such as "C2" by (row, column). Only .xlsx and .xlsm files are searched."""
    if _XLSX_WORKBOOK not in archive.namelist():
        return {}
    workbook = ElementTree.fromstring(archive.read(_XLSX_WORKBOOK))
    sheet = next(s for s in workbook.iterfind(".//{*}sheet") if s.get("name") == sheet_name)
    relation_id = next(value for key, value in sheet.items() if key.endswith("}id"))
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(r.attrib["Target"] for r in relations if r.get("Id") == relation_id)
    member = target[1:] if target.startswith("/") else f"xl/{target}"
    if not _XLSX_FORMULA_END.search(archive.read(member)):
        return {}

    from xlsxwriter.utility import xl_cell_to_rowcol

    # Libraries that cannot calculate write 0 as a placeholder, and ask for a recalculation.
    is_stale = workbook.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    references = []
    with archive.open(member) as file:
        for _, row in ElementTree.iterparse(file):
            if row.tag.endswith("}row"):
                for cell in row.iterfind("{*}c[@r]/{*}f/.."):
                    value, is_string = cell.findtext("{*}v"), cell.get("t") == "str"
                    if value is None or (not is_string and value in ("", "0" * is_stale)):
                        references.append(cell.attrib["r"])
                row.clear()
    return {xl_cell_to_rowcol(reference): reference for reference in references}


def find_ods_merged_ranges(archive: ZipFile, sheet_name: str) -> list[CellRange]:
    """Return the first column of each range that spans several rows."""
    content = archive.read(_ODS_CONTENT)
    if not re.search(rb"""number-rows-spanned=["'](?!1["'])""", content):
        return []
    tables = ElementTree.fromstring(content).iter(f"{_ODS_TABLE}table")
    table = next(table for table in tables if table.get(f"{_ODS_TABLE}name") == sheet_name)
    ranges, row_index = [], 0
    for row in table.iter(f"{_ODS_TABLE}table-row"):
        column_index = 0
        for cell in row:
            if (span := _get_count(cell, "rows-spanned")) > 1:
                ranges.append(((row_index, column_index), (row_index + span - 1, column_index)))
            column_index += _get_count(cell, "columns-repeated")
        row_index += _get_count(row, "rows-repeated")
    return ranges


def _get_count(element: ElementTree.Element, attribute: str) -> int:
    return int(element.get(f"{_ODS_TABLE}number-{attribute}", 1))
