import io
import zipfile
from datetime import datetime

import openpyxl
import pytest
import xlsxwriter

from activegp.tables.cell_values import value_of

TEXTS = [f"The {item} was {state}, sadly." for item in "ABCD" for state in ("late", "broken")]
CODEBOOK = [["code", "meaning"], ["a", "It came late"], ["b", "It broke"], ["c", "All else"]]


def build_workbook(merged=(), hidden=(), **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    for cell_range in merged:
        workbook.worksheets[0].merge_cells(cell_range)
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def build_ods(rows_xml):
    urn, media_type = (
        "urn:oasis:names:tc:opendocument:xmlns",
        "application/vnd.oasis.opendocument.spreadsheet",
    )
    namespaces = " ".join(
        f'xmlns:{name}="{urn}:{name}:1.0"' for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", media_type)
        archive.writestr("META-INF/manifest.xml", f'<manifest xmlns="{urn}:manifest:1.0"/>')
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{rows_xml}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return file.getvalue()


def test_responses_beside_a_codebook_need_their_sheet_named(read):
    content = build_workbook(Codes=CODEBOOK, Responses=[["Why?"], *zip(TEXTS)], Empty=[])
    with pytest.raises(ValueError, match=r"--sheet: 'Codes', 'Responses'$"):
        read(content, "a.xlsx")
    source = read(content, "a.xlsx", text_columns=["Why?"])
    assert (source.texts, source.table.other_sheets) == (TEXTS, ["Codes"])
    assert source.format_layout() == "Read a.xlsx: sheet 'Responses', header row 1"


def test_notes_and_hidden_sheets_are_passed_over(read):
    sheets = {"Notes": [["Read me"]], "Codes": CODEBOOK, "Data": list(zip(TEXTS))}
    source = read(build_workbook(hidden=["Codes"], **sheets), "a.xlsm")
    assert (source.texts, source.table.other_sheets) == (TEXTS, ["Notes", "Codes"])
    assert source.table.format_layout() == "sheet 'Data', no header row"


def test_merged_cells_name_their_columns_and_label_their_rows(read):
    rows = [[], [None, "Survey"], [None, "id", "Response"], [None, None, "text", "label"]]
    labels = ["a", None, None, "b", None, None, None, "a"]
    rows += [[None, n, *pair] for n, pair in enumerate(zip(TEXTS, labels, strict=True))]
    merged = ["B2:D2", "B3:B4", "C3:D3", "D5:D7", "D8:D9", "D12:D40"]
    source = read(build_workbook(merged, Data=rows), "a.xlsx")
    assert (source.table.names, source.texts) == (["id", "text", "label"], TEXTS)
    assert source.labels == ["a", "a", "a", "b", "b", "", "", "a"]
    assert source.table.lines == list(range(5, 13))


def test_an_opendocument_sheet_is_read_with_its_merged_cells(read):
    def format_cell(text, span=1):
        attributes = f'office:value-type="string" table:number-rows-spanned="{span}"'
        return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"

    gap = '<table:table-cell table:number-columns-repeated="2"/>'
    label_cells = [format_cell("label"), format_cell("a", 2), "<table:covered-table-cell/>", ""]
    rows = [f'<table:table-row table:number-rows-repeated="2">{gap}</table:table-row>'] + [
        f"<table:table-row>{gap}{format_cell(text)}{label}</table:table-row>"
        for text, label in zip(["text", *TEXTS], label_cells, strict=False)
    ]
    source = read(build_ods("".join(rows)), "a.ods")
    assert (source.texts, source.labels) == (TEXTS[:3], ["a", "a", ""])


def test_a_formula_without_a_cached_value_is_named_where_it_is_needed(read):
    rows = [["text", "label", "length"], [TEXTS[0], "a", "=LEN(A2)"], [TEXTS[1], "=B2"]]
    with pytest.raises(ValueError, match="cell B3 has a formula with no cached value"):
        read(build_workbook(Data=rows), "a.xlsx")
    source = read(build_workbook(Data=rows), "a.xlsx", labels=False)
    assert source.notes == ["2 formulas have no cached value, such as C2"]
    with pytest.raises(ValueError, match="cell A3 has a formula"):
        read(build_workbook(Data=[["text"], [TEXTS[0]], ["=A2"]]), "a.xlsx")


def test_a_cached_value_is_read_and_a_placeholder_is_not(read):
    def build(*cached_value):
        with xlsxwriter.Workbook(file := io.BytesIO()) as workbook:
            sheet = workbook.add_worksheet()
            sheet.write_row(0, 0, ["text", "label"])
            sheet.write(1, 0, TEXTS[0])
            sheet.write_formula(1, 1, '=IF(A2="", "a", "b")', None, *cached_value)
        return file.getvalue()

    assert read(build("b"), "a.xlsx").labels == ["b"]
    with pytest.raises(ValueError, match="cell B2 has a formula"):
        read(build(), "a.xlsx")


def test_cells_keep_their_values(read):
    values = ["a_x000B_b_x000D_ _x005F_x000B_", 3, 2.5, None, True, datetime(2027, 1, 5), "#N/A"]
    table = read(build_workbook(Data=[["text", *"bcdefg"], values]), "a.xlsx", labels=False).table
    assert list(map(value_of, table.rows[0])) == ["a\x0bb\r _x000B_", *values[1:]]
    assert table.rows[0][1:4] == ["3", "2.5", ""]


def test_a_truncated_workbook_is_refused(read):
    with pytest.raises(ValueError, match="the workbook is damaged"):
        read(build_workbook(Data=CODEBOOK)[:500], "a.xlsx")
