import csv
import io
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from activegp.tables.input_file import ReadOptions, read_input_file

TEXTS = [f"The {item} was {state}, sadly." for item in "ABCDEF" for state in ("late", "broken")]
LABELS = ["delivery", "product"] * 6
RECORDS = [[str(n), *pair] for n, pair in enumerate(zip(TEXTS, LABELS, strict=True), 1)]
IMPORT_IDS = [f'{{"ImportId":"QID{number}"}}' for number in range(3)]


def format_csv(rows):
    csv.writer(file := io.StringIO()).writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize(
    ("header", "expected_names", "expected_layout"),
    [
        ([["Ticket", "", "Coding"], ["id", "text", "label"]], "id|text|label", "rows 1-2"),
        ([["id", "Response", ""], ["", "text", "label"]], "id|text|label", "rows 1-2"),
        ([["Fall", "Fall", "Kode"], ["id", "Inhalt", "Team"]], "id|Inhalt|Team", "rows 1-2"),
        (
            [["id", "text", "label"], ["Number", "What was written", "Team"]],
            "id|text|label",
            "rows 1-2",
        ),
        (
            [["id", "Q1", "Q2"], ["Response ID", "Why?", "Which team?"], IMPORT_IDS],
            "id|Q1|Q2",
            "rows 1-3",
        ),
        ([["id", "Why?", "Team?"], ["", "Open-Ended Response", ""]], "id|Why?|Team?", "rows 1-2"),
        ([["Feedback"], ["Nr", "Inhalt", "Team"]], "Nr|Inhalt|Team", "row 2"),
        ([["id", "Feedback", ""]], "id|Feedback|", "row 1"),
        (
            [["id", "What should we change, and why?", "2025"]],
            "id|What should we change, and why?|2025",
            "row 1",
        ),
        ([["Tickets"], ["Rows:", "12"], [], ["id", "Inhalt", "Team"]], "id|Inhalt|Team", "row 4"),
        (
            [["Report", "Tickets"], ["By", "Kim"], [], ["id", "Inhalt", "Team"]],
            "id|Inhalt|Team",
            "row 4",
        ),
    ],
)
def test_header_rows_are_never_records(read, header, expected_names, expected_layout):
    source = read(format_csv(header + RECORDS))
    assert (source.texts, source.labels) == (TEXTS, LABELS)
    assert "|".join(source.table.names) == expected_names
    assert source.table.format_layout() == f"header {expected_layout}, encoding utf-8"


def test_repeated_subheaders_are_qualified_by_their_groups(read):
    rows = [["Item", "Kim", "", "Lee", ""], ["text", "label", "sure", "label", "sure"]]
    rows += [[text, label, "1", "other", "0"] for _, text, label in RECORDS]
    source = read(format_csv(rows), label_column="Kim label")
    assert source.table.names == ["text", "Kim label", "Kim sure", "Lee label", "Lee sure"]
    assert source.labels == LABELS


def test_a_column_is_chosen_by_its_name_in_any_header_row(read):
    rows = [["id", "Q1", "Q2"], ["Response ID", "Why?", "Which team?"], IMPORT_IDS, *RECORDS]
    assert read(format_csv(rows), text_columns=["Why?"]).texts == TEXTS


def test_a_survey_of_one_question_has_three_header_rows(read):
    assert read(format_csv(zip(["Q1", "Why?", IMPORT_IDS[0], *TEXTS]))).texts == TEXTS


def test_a_header_below_a_title_is_found_when_the_labels_are_empty(read):
    rows = [["Export of May"], ["Inhalt", "Team"], *([text, ""] for text in TEXTS)]
    assert read(format_csv(rows)).texts == TEXTS


def test_years_may_name_columns_of_numbers(read):
    rows = [["What should we change, and why?", "2024", "2025"]]
    assert read(format_csv(rows + [[text, "3", "4"] for text in TEXTS])).texts == TEXTS


def test_concatenated_files_lose_their_repeated_headers(read):
    header = [["Ticket", "", "Coding"], ["id", "text", "label"]]
    assert read(format_csv(header + RECORDS[:6] + header + RECORDS[6:])).texts == TEXTS


@pytest.mark.parametrize(
    "first_record",
    [
        ["0", "Thanks", "praise"],
        ["n/a", "Thanks", ""],
        ["", "text", "product"],
        ["0", "id", "label"],
    ],
)
def test_an_unusual_first_record_is_not_a_header(read, first_record):
    source = read(format_csv([["id", "text", "label"], first_record, *RECORDS]))
    assert source.texts == [first_record[1], *TEXTS]


@pytest.mark.parametrize("label", ["praise", "feedback"])
def test_an_ambiguous_second_row_is_refused_until_the_header_is_given(read, label):
    content = format_csv([["text", "label"], ["Thanks", label], *(r[1:] for r in RECORDS)])
    with pytest.raises(ValueError, match=r"--header-row 1-2 or --header-row 1$"):
        read(content)
    assert read(content, header_rows=range(1, 2)).texts == ["Thanks", *TEXTS]
    assert read(content, classes=[label]).texts == ["Thanks", *TEXTS]
    assert read(content, header_rows=range(1, 3)).texts == TEXTS


def test_a_first_record_of_a_rare_class_is_not_a_header(read):
    rows = [[text, f"class_{letter}"] for text, letter in zip(TEXTS, "abcdeeffgghh", strict=True)]
    with pytest.raises(ValueError, match="row 1 is a record"):
        read(format_csv(rows))


def test_a_first_text_that_starts_with_a_column_name_is_a_text(read):
    texts = ["Question, how do I reset my card?", "It broke", "Where is it?", "Call me later"]
    assert read("\n".join(texts), "a.txt").texts == texts


CELLS = st.sampled_from(["", "", " ", "text", "label", "Why:", "7", "2025", "a", "[]", *TEXTS[:2]])


@given(st.lists(st.lists(CELLS, max_size=4), max_size=8), st.sampled_from(["csv", "tsv", "txt"]))
def test_any_grid_gives_a_rectangular_table_or_a_value_error(rows, suffix):
    with tempfile.TemporaryDirectory() as directory, suppress(ValueError):
        (path := Path(directory, f"a.{suffix}")).write_text(format_csv(rows), newline="")
        table = read_input_file(path, ReadOptions()).table
        assert set(map(len, table.rows)) == {len(table.names)}
        assert table.lines == sorted(set(table.lines))


def test_occasional_commas_without_spaces_do_not_make_columns(read):
    texts = [
        "Ok see you then",
        "Hi,how are you,all well",
        "Call me later",
        "Yes,at noon",
        "Bye now",
    ]
    assert read("\n".join(texts)).texts == texts


def test_a_table_without_a_header_is_read_on_request(read):
    content = format_csv(record[1:] for record in RECORDS)
    with pytest.raises(ValueError, match="row 1 is a record, not a header"):
        read(content)
    source = read(content, header_rows=range(0))
    assert (source.table.names, source.labels) == (["column 1", "column 2"], LABELS)
    with pytest.raises(ValueError, match="row 40 is empty"):
        read(content, header_rows=range(40, 41))


@pytest.mark.parametrize(
    ("first_cell", "is_header"),
    [
        *((name, True) for name in ("Response", "Customer comment", "Palaute", "Q1", "free_text")),
        *(
            (text, False)
            for text in ("Too slow", "Where is it?", "Excellent", "No comment", "The box was wet")
        ),
    ],
)
def test_the_first_cell_of_one_column_is_a_header_only_if_it_is_a_name(read, first_cell, is_header):
    texts = read(format_csv([cell] for cell in (first_cell, *TEXTS))).texts
    assert texts == (TEXTS if is_header else [first_cell, *TEXTS])


def test_a_text_that_equals_a_column_name_does_not_hide_the_rows_above(read):
    texts = [*TEXTS[:8], "text", "email, text, phone", *TEXTS[8:]]
    assert read("\n".join(texts), "answers.txt").texts == texts
    assert read(format_csv([text] for text in texts)).texts == texts
