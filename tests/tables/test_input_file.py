import gzip
import io
import json
import re

import pandas as pd
import pytest

from activegp.tables import input_file as sources

TEXTS = [
    "The café charged me £5, twice",
    "Where is my parcel?",
    "NA",
    "It broke, and then it broke again, badly",
    "=SUM(A1) appears on my invoice",
    "Nothing came on Monday",
]
TEAMS = ["billing", "delivery", "", "billing", "billing", "delivery"]
FRAME = pd.DataFrame({"Message": TEXTS, "Team": TEAMS})
RECORDS = FRAME.to_dict("records")


def workbook(frame):
    frame.to_excel(file := io.BytesIO(), index=False, startcol=1, engine="openpyxl")
    return file.getvalue()


LINES = "\n".join(TEXTS)
ONE_A_LINE = {
    "plain.txt": LINES,
    "windows.txt": (LINES.replace("\n", "\r\n\r\n") + "\r\n").encode("utf-16"),
    "zipped.txt.gz": gzip.compress(LINES.encode()),
    "headed.txt": "Text\n" + LINES,
    "headless.csv": LINES,
    "unquoted.csv": "Review\n" + LINES,
    "quoted.csv": FRAME[["Message"]].to_csv(index=False),
    "directive.csv": "sep=;\nReview\n" + LINES,
    "bare directive.csv": "sep=;\r\n" + LINES,
    "indexed.csv": FRAME[["Message"]].to_csv(header=["Palaute"]),
    "fenced.csv": f"```csv\ntext\n{LINES}\n```\n",
    "strings.json": json.dumps(TEXTS),
    "strings.ndjson": "\n".join(map(json.dumps, TEXTS)),
    "titled.csv": "Exported on Monday\r\rtext\r" + LINES.replace("\n", "\r"),
}


@pytest.mark.parametrize("name", ONE_A_LINE)
def test_one_text_a_line_is_one_row_a_text(read, name):
    source = read(ONE_A_LINE[name], name)
    assert (source.texts, source.label_column) == (TEXTS, None)


def test_a_line_that_mentions_a_header_is_a_text(read):
    texts = ["Good morning to you", "I got your text, label and all, thanks", "text", "Bye now"]
    assert read("\n".join(texts), "chat.txt").texts == texts


WITH_LABELS = {
    "two.csv": FRAME.to_csv(index=False),
    "spaced.csv": "Message, Team\n" + "".join(f'"{a}", "{b}"\n' for a, b in FRAME.to_numpy()),
    "ragged.csv": FRAME.to_csv(index=False).replace(",\n", "\n"),
    "excel.txt": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "with ids.csv": FRAME.assign(ticket_id=range(6)).to_csv(),
    "named.csv": FRAME.assign(Priority=list("ababab")).rename(columns={"Team": "Label"}).to_csv(),
    "lines.jsonl.gz": gzip.compress(FRAME.to_json(orient="records", lines=True).encode()),
    "columns.parquet": FRAME.to_parquet(),
    "lines.ndjson": FRAME.to_json(orient="records", lines=True),
    "wrapped.json": json.dumps({"count": 6, "errors": [], "page": {"tickets": RECORDS}}),
    "pandas.json": FRAME.to_json(),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "grid.json": json.dumps([list(FRAME), *FRAME.to_numpy().tolist()]),
    "split.csv": FRAME.assign(split=["train", "test"] * 3).to_csv(index=False),
    "row names.tsv": FRAME.set_axis(range(1, 7)).to_csv(sep="\t", index_label=False),
    "unnamed.csv": FRAME.to_csv(index=False, header=["Message", ""]),
}


@pytest.mark.parametrize("name", WITH_LABELS)
def test_labels_are_found_where_there_is_no_doubt(read, name):
    source = read(WITH_LABELS[name], name)
    assert (source.texts, source.labels) == (TEXTS, TEAMS)


def test_among_several_columns_none_is_taken_for_the_labels_unless_it_holds_the_classes(read):
    content = FRAME.assign(Priority=["low", "high"] * 3).to_csv(index=False)
    source = read(content)
    assert source.label_column is None
    assert "'Team', 'Priority', say so with --label-column" in source.notes[0]
    assert read(content, classes=["Billing", "delivery", "other"]).labels == TEAMS
    assert read(content, label_column="team").labels == TEAMS
    assert read(FRAME.to_csv(index=False), classes=["urgent", "calm"]).label_column is None


def test_dates_beside_the_texts_are_not_labels(read):
    days = ["2027-01-04", "2027-01-05"] * 3
    assert read(FRAME.assign(Team=days).to_csv(index=False)).label_column is None


def test_a_workbook_keeps_only_its_own_columns(read):
    source = read(workbook(FRAME.drop(4)), "book.xlsx")
    assert source.table.names == ["Message", "Team"]


def test_rows_without_text_are_kept_and_counted(read):
    source = read('{"text": "fine"}\n{"text": null}\n{"text": NaN}\n{"n": 1}', "gaps.jsonl")
    assert source.texts == ["fine", "", "", ""]
    assert "3 of 4 rows have no text" in source.notes[-1]


REFUSED = {
    "two.csv": (FRAME.assign(Reply=TEXTS[::-1]).to_csv(), "'Message', 'Reply'; choose with --text"),
    "numbers.csv": ("a,b\n1,2\n3,4\n", "no column of texts"),
    "headless.csv": (FRAME.to_csv(index=False, header=False), "not a header"),
    "numbered.csv": (FRAME[["Message"]].to_csv(header=False), "not a header"),
    "quote.csv": ('text,label\nfine,a\n"open,b\nmore,a\n', "line 3 has an unclosed"),
    "teams.csv": (FRAME[["Team"]].to_csv(), "no column of texts"),
    "appended.csv": ("id,text\n" + "1,Hello there,spam\n" * 6, "line 2 has more cells"),
    "merged.csv": ('text,label\n"Why,a\nNo,b\nThe 27",a\n', "line 2 has an unclosed or stray"),
    "lists.json": (json.dumps({"open": RECORDS, "shut": RECORDS}), "--sheet: 'open', 'shut'"),
    "numbers.json": ("[1, 2]", "record 1 is neither an object nor a string"),
    "a.txt": ("Export\n\nTY  - JOUR\r\nTI  - Soil\r\nER  - \r\n", "RIS citation records"),
    "b.txt": ("PMID- 12\nOWN - NLM\nTI  - Sleep\n", "PubMed citation records"),
    "c.txt": ("FN Web of Science\nVR 1.0\nPT J\nAU Doe, A\n", "Web of Science citation"),
    "d.txt": ("%0 Journal Article\n%T Soil\n", "EndNote citation records"),
    "e.txt": ("@article{doe,\n  title = {Soil},\n}\n", "BibTeX citation records"),
    "f.ris": ("TY - JOUR\n", ".ris citation records"),
    "empty.json": ("[{}]", "no rows"),
    "empty.txt": ("\n\n", "no rows"),
    "blank.csv": ("text,label\n,a\n,b\n", "no texts"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_doubtful_file_is_refused_with_its_cause(read, name):
    content, cause = REFUSED[name]
    with pytest.raises(ValueError, match=f"{name}: .*{re.escape(cause)}"):
        read(content, name)


@pytest.mark.parametrize("rows", [6, 60])
@pytest.mark.parametrize("kind", ["csv", "txt", "jsonl", "parquet", "xlsx"])
def test_too_many_rows_are_refused(read, monkeypatch, kind, rows):
    def content(count):
        frame = pd.DataFrame({"text": [f"text number {n}" for n in range(count)], "label": "a"})
        writers = {
            "csv": frame.to_csv,
            "txt": lambda: "\n".join(frame.text),
            "jsonl": lambda: frame.to_json(orient="records", lines=True),
            "parquet": frame.to_parquet,
            "xlsx": lambda: workbook(frame),
        }
        return writers[kind]()

    monkeypatch.setattr(sources, "MAX_ROWS", 5)
    assert len(read(content(5), f"a.{kind}").texts) == 5
    with pytest.raises(ValueError, match="limit of 5 rows"):
        read(content(rows), f"a.{kind}")


def test_a_text_past_the_limit_is_refused_with_its_line(read):
    longest = "x" * sources.MAX_TEXT_LENGTH
    assert read(f"text\nshort\n{longest}\n").texts[1] == longest
    with pytest.raises(ValueError, match="line 3 has a text of 1,000,001 characters"):
        read(f"text\nshort\n{longest}x\n")


@pytest.mark.parametrize("terminator", ["\n", "\r\n"])
@pytest.mark.parametrize("closing_index", [2, 4, None])
def test_an_unquoted_tsv_has_one_row_a_line(read, closing_index, terminator):
    texts = [f"The stand of monitor {index} is loose" for index in range(6)]
    texts[1] = '"Why was my card charged again'
    if closing_index:
        texts[closing_index] = 'I ordered the 27"'
    lines = ["Tickets", "text\tlabel", *map("\t".join, zip(texts, TEAMS, strict=True))]
    source = read(terminator.join(lines), "tickets.tsv")
    assert (source.texts, source.labels) == (texts, TEAMS)


def test_a_list_of_a_json_object_is_chosen_as_a_sheet(read):
    source = read(json.dumps({"open": RECORDS, "shut": RECORDS[:2]}), "a.json", sheet="shut")
    assert (source.texts, source.table.sheet) == (TEXTS[:2], "shut")


def test_row_numbers_count_a_multi_line_record_once(read):
    table = read('"A\ntitle"\n\ntext,label\n"two\nlines",a\n\n"1\n2\n3",b\nlast,a\n').table
    assert (table.lines, table.format_layout()) == ([5, 8, 11], "header row 3, encoding utf-8")
    assert list(map(table.get_row_number, range(3))) == [4, 6, 7]


@pytest.mark.parametrize(
    ("columns", "expected_name"),
    [
        ({"x": range(60), "y": [100 + index % 20 for index in range(60)]}, None),
        ({"x": range(60), "y": [index % 20 for index in range(60)]}, None),
        ({"y": [100 + index % 20 for index in range(60)]}, None),
        ({"year": [2024, 2025] * 30}, None),
        ({"y": [0, 1, 2] * 20, "source": ["web", "app"] * 30}, "y"),
        ({"stars": [1, 2, 3, 4, 5] * 12}, "stars"),
        ({"class": [10, 20] * 30, "source": ["web", "app"] * 30}, "class"),
    ],
)
def test_measurements_are_not_taken_for_labels(read, columns, expected_name):
    source = read(pd.DataFrame({"text": TEXTS * 10, **columns}).to_csv(index=False))
    index = source.label_column
    assert (None if index is None else source.table.names[index]) == expected_name


def test_repeated_columns_are_kept_and_can_be_chosen_by_the_offered_name(read):
    frame = FRAME.assign(Other=list("xyxyxy")).set_axis(["Summary", "Labels", "Labels"], axis=1)
    source = read(frame.to_csv(index=False))
    assert (source.table.names, source.label_column) == (list(frame), None)
    assert "'Labels#2', 'Labels#3'" in source.notes[0]
    assert read(frame.to_csv(index=False), label_column="Labels#2").labels == TEAMS


def test_a_long_name_is_offered_in_a_form_that_is_accepted(read):
    names = [f"What would you change about the\nlibrary, and its {x}?" for x in ("hours", "rooms")]
    content = pd.DataFrame(dict(zip(names, [TEXTS[::-1], TEXTS], strict=True))).to_csv(index=False)
    with pytest.raises(ValueError, match="could be in") as error:
        read(content)
    offered = re.findall("'(.*?)'", str(error.value))[1]
    assert read(content, text_columns=[offered]).texts == TEXTS
    assert read(content, text_columns=[offered[:-4]]).texts == TEXTS
    with pytest.raises(ValueError, match="has no column"):
        read(content, text_columns=[offered[:30]])


def test_nested_fields_are_columns_and_objects_and_vectors_are_never_texts(read):
    frame = pd.DataFrame(
        {
            "ticket": [{"body": {"text": text}, "team": team} for text, team in FRAME.to_numpy()],
            "turns": [[{"content": text.upper()}] for text in TEXTS],
            "vector": [[index / 7, -1e-5, 0.25] for index in range(6)],
        }
    )
    files = {
        "a.jsonl": frame.to_json(orient="records", lines=True),
        "a.parquet": frame.to_parquet(),
    }
    for name, content in files.items():
        source = read(content, name, label_column="ticket.team")
        assert (source.texts, source.labels) == (TEXTS, TEAMS)
        assert read(content, name, text_columns=["turns.0.content"]).texts[1] == TEXTS[1].upper()
        with pytest.raises(ValueError, match=r"not texts.*such as 'ticket\.body\.text'"):
            read(content, name, text_columns=["ticket"])
        with pytest.raises(ValueError, match="'vector' holds objects or vectors"):
            read(content, name, text_columns=["vector"])
    with pytest.raises(ValueError, match="no column of texts"):
        read(frame[["vector"]].to_csv(index=False))


def test_a_file_of_many_columns_is_read_in_linear_time(read, monkeypatch):
    calls = []
    monkeypatch.setattr("activegp.tables.table.fold", lambda name: calls.append(name) or name)
    names = ["text", *(f"c{index}" for index in range(2000))]
    table = read(",".join(names) + "\nHello there" + ",1" * 2000).table
    assert list(map(table.find, names)) == list(range(2001))
    assert len(calls) < 10 * len(names)
