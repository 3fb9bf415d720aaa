import csv
import tempfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pyarrow import parquet

from activegp.tables.cell_values import pack, unpack
from activegp.tables.formula_escaping import shield, unshield
from activegp.tables.readers import read_table
from activegp.tables.writers import write_table

FORMATS = ["csv", "tsv", "jsonl", "xlsx", "parquet"]
AWKWARD = st.text("ab é🙂,;|\t\"'\n\r=+-@<>&07", max_size=8)
FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", "{=A1}", "<r>&</r>", "http://a.b"]


@pytest.mark.parametrize("kind", FORMATS)
@given(cells=st.lists(st.tuples(AWKWARD, AWKWARD), min_size=1, max_size=6))
@example(cells=[(text, "007") for text in FORMULAS])
@example(cells=[("a", " b"), ("c", " d"), ("e", ' "f"')])
@example(cells=[("a\tb\r\nc\td", "e"), ("a,b\r\nc,d,e\r\nf,g", "h")])
def test_what_is_written_is_read_back(kind, cells):
    rows = [[f"r{number}", *pair] for number, pair in enumerate(cells)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"t.{kind}")
        assert write_table(path, ["id", "text", "note"], rows) == []
        table = read_table(path, text_names=["text"])
    assert (table.names, table.rows) == (["id", "text", "note"], rows)


@given(st.text("'=+-@ 1.a", max_size=6))
def test_a_shielded_cell_comes_back(cell):
    assert unshield(shield(cell)) == cell


def test_no_cell_is_a_formula_to_a_spreadsheet_and_numbers_stay_numbers(tmp_path):
    rows = [[text, "-1.5", -2] for text in FORMULAS]
    write_table(tmp_path / "t.csv", ["=name", "typed", "number"], rows)
    with (tmp_path / "t.csv").open(newline="") as file:
        written = list(csv.reader(file))
    assert not [row for row in written if row[0].strip()[0] in "=+-@"]
    assert {tuple(row[1:]) for row in written[1:]} == {("-1.5", "-2")}
    write_table(tmp_path / "t.xlsx", ["=name", "typed", "number"], rows)
    first = next(openpyxl.load_workbook(tmp_path / "t.xlsx").active.columns)
    assert [(c.value, c.data_type, c.hyperlink) for c in first[1:]] == [
        (t, "s", None) for t in FORMULAS
    ]


def test_what_a_workbook_cannot_hold_is_reported(tmp_path):
    rows = [["a\x00b\x1b"], ["\ud83d"], ["🙂" * 20_000], [12345678901234567], [float("inf")]]
    notes = write_table(tmp_path / "t.xlsx", ["text"], [*rows, [datetime(2027, 1, 5, tzinfo=UTC)]])
    assert pd.read_excel(tmp_path / "t.xlsx", dtype=str).text.tolist() == [
        *("a\ufffdb\ufffd", "\ufffd", "🙂" * 16_383),
        *("12345678901234567", "inf", "2027-01-05 00:00:00+00:00"),
    ]
    assert [note[:18] for note in notes] == ["in 2 of the cells,", "in 1 of the cells,"]


def test_repeated_names_and_mixed_types_lose_nothing(tmp_path):
    notes = write_table(tmp_path / "t.parquet", ["a", "a"], [[1, "x"], ["two", None]])
    assert pd.read_parquet(tmp_path / "t.parquet").fillna("").to_dict("list") == {
        "a": ["1", "two"],
        "a.1": ["x", ""],
    }
    assert "'a'" in notes[0]


def test_empty_strings_among_numbers_are_nulls_in_parquet(tmp_path):
    assert write_table(tmp_path / "t.parquet", ["a", "a.1", "a"], [[1, "", 2], ["", "x", 3]]) == []
    columns = parquet.read_table(tmp_path / "t.parquet").to_pydict()
    assert columns == {"a": [1, None], "a.1": ["", "x"], "a.2": [2, 3]}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_table(path := tmp_path / "t.jsonl", ["a"], [[1]])
    with pytest.raises(ValueError, match="longer"):
        write_table(path, ["a"], [[2], [3, 4]])
    assert (path.read_text(), list(tmp_path.iterdir())) == ('{"a": 1}\n', [path])


VALUES = st.recursive(
    st.one_of(
        *(st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.text()),
        *(st.datetimes(timezones=st.just(UTC) | st.none()), st.dates(), st.times(), st.binary()),
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@given(st.lists(st.lists(VALUES, max_size=4), max_size=3))
@example([[Decimal("1.10"), timedelta(hours=30), time(9), date(2027, 1, 5), "\ud83d"]])
def test_stored_cells_keep_their_values(rows):
    assert unpack([pack(row) for row in rows]) == rows
