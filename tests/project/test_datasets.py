import csv
import gzip
import io
import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from activegp.project.datasets import read_dataset
from activegp.tables import readers as reading
from activegp.tables.input_file import ReadOptions

ROWS = [
    ("The café charged me £5, twice; please refund it", "billing"),
    ('It says "delivered"\nbut nothing came', "delivery"),
    ("NA", "null"),
    ("=SUM(A1) appears on my invoice", "billing"),
    ("Where is my parcel? It was due on Monday", "delivery"),
    ("007", "null"),
]
FRAME = pd.DataFrame(ROWS, columns=["text", "label"])
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", like=None, id_columns=None, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(
            tmp_path / name, ReadOptions(**options), id_columns=id_columns, like=like
        )

    return read


def pairs(dataset):
    return list(zip(dataset.examples.X.tolist(), dataset.examples.y.tolist(), strict=True))


def workbook(**sheets):
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="openpyxl") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
            for row in writer.sheets[name].iter_rows():
                for cell in row:
                    cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    return file.getvalue()


def arrays(**named):
    file = io.BytesIO()
    np.savez(file, **named)
    return file.getvalue()


AS_SAVED = {
    "clean.csv": CLEAN,
    "semicolons.csv": "sep=;\n" + FRAME.to_csv(index=False, sep=";", lineterminator="\r\n"),
    "tabs.tsv": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "marked.csv": CLEAN.encode("utf-8-sig"),
    "windows.csv": CLEAN.encode("cp1252"),
    "titled.CSV": "Tickets,\nExported:,4 January\n\n" + CLEAN.replace("text,", "TEXT ,") + ",\n\n",
    "indexed.csv": FRAME.to_csv(),
    "renamed.csv": FRAME.set_axis(["Message", "Team"], axis=1).assign(n=range(6)).to_csv(),
    "zipped.csv.gz": gzip.compress(CLEAN.encode()),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True),
    "columns.parquet": FRAME.to_parquet(),
    "book.xlsx": workbook(Notes=pd.DataFrame({"Read me": ["Hello"]}), Data=FRAME),
    "arrays.npz": arrays(X=np.array([row[0] for row in ROWS]), y=[row[1] for row in ROWS]),
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_a_file_as_people_save_it_equals_the_clean_one(read, name):
    assert pairs(read(AS_SAVED[name], name)) == ROWS


@given(
    texts=st.lists(st.text("ab é🙂,;|\t\"'\n=", min_size=1).map("x{}x".format), min_size=4),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_writes_is_read_back(texts, delimiter, quoting):
    rows = [(text, "ab"[row % 2]) for row, text in enumerate(texts)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(
                [("text", "label"), *rows]
            )
        assert pairs(read_dataset(path)) == rows


def test_spellings_of_a_label_are_one_class_and_incomplete_rows_are_counted(read):
    dataset = read("text,label\na,Spam\nb,spam \nc,\nd,SPAM.\n,1\ne,1\nf,1.0\ng,007\n")
    assert dataset.examples.y.tolist() == ["spam"] * 3 + ["1", "1", "007"]
    assert dataset.examples.rows.tolist() == [0, 1, 3, 5, 6, 7]
    assert dataset.notes == [
        "1 of 8 rows have no label, and are left out",
        "1 of 8 rows have no text, and are left out",
        "classes with a single row may be misspelt: '007'",
    ]


def test_a_rare_yes_is_not_taken_for_the_header(read):
    flags = ["N", "N", "Y", "N", "N", "N"]
    dataset = read(FRAME.assign(label=flags).to_csv(index=False, header=["Message", "Urgent"]))
    assert (dataset.label_name, len(dataset.examples)) == ("Urgent", 6)


def test_named_columns_are_joined_and_a_sheet_is_chosen(read):
    frame = FRAME.assign(Subject="Re:", Mood=list("xyxyxy"))
    options = {"text_columns": ["subject", "text"], "label_column": "Mood", "sheet": "B"}
    dataset = read(workbook(A=FRAME, B=frame), "book.xlsx", **options)
    assert pairs(dataset)[2:4] == [("Re:\nNA", "x"), ("Re:\n" + ROWS[3][0], "y")]


def test_a_last_column_that_spills_over_is_joined_again(read):
    dataset = read("label,text,,\nham,see you,later, or not\nspam,win,,\n")
    assert dataset.examples.X.tolist() == ["see you,later, or not", "win"]


def test_unquoted_tabs_and_a_fifty_page_cell(read):
    limit, pages = csv.field_size_limit(), "word " * 40_000 + "end"
    dataset = read(f'text\tlabel\n"Hi" she said\ta\n{pages}\tb\n', "data.tsv")
    assert dataset.examples.X.tolist() == ['"Hi" she said', pages]
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize(
    "content",
    [
        "a,b,label\n1234.5,-0.25,x\n7,1e3,y\n",
        "a;b;label\n1234,5;-0,25;x\n7;1e3;y\n",
        "a;b;kind\n1.234,5;\N{MINUS SIGN}0,25;x\n7;1.000;y\n",
        'a,b,label,remarks,user_id\n"1,234.5",-.25,x,checked,u1\n7,"1,000",y,,u2\n',
    ],
)
def test_numbers_as_people_write_them(read, content):
    assert pairs(read(content)) == [([1234.5, -0.25], "x"), ([7, 1000], "y")]


def test_row_numbers_and_ids_are_not_features(read):
    rng = np.random.default_rng(0)
    columns = {"CustomerID": rng.permutation(999)[:40], "paid": rng.integers(99, size=40)}
    frame = pd.DataFrame({**columns, "shuffled": rng.permutation(40), "label": [0] * 20 + [1] * 20})
    dataset = read(frame.to_csv())
    assert dataset.input_names == ["paid"]
    assert len(dataset.notes) == 3


def test_id_columns_are_named_or_denied(read):
    content = pd.DataFrame({"n": range(40), "paid": np.arange(40) % 7 / 2, "label": [0, 1] * 20})
    content = content.to_csv(index=False)
    assert read(content, id_columns=[]).input_names == ["n", "paid"]
    assert read(content, id_columns=["PAID"]).input_names == ["n"]
    with pytest.raises(ValueError, match="no column 'key'; give --id-column"):
        read(content, id_columns=["key"])


def test_labels_and_texts_are_read_as_for_a_project(read):
    rows = ['<p>Win</p>,"[""spam""]"', "Lunch?,ham", "Later,#N/A", "Bye,[]"]
    dataset = read("\n".join(["Messages", "text,label", *rows]).encode("utf-16"))
    assert pairs(dataset) == [("Win", "spam"), ("Lunch?", "ham")]
    assert dataset.layout == "Read data.csv: header row 2, encoding utf-16"


@pytest.mark.parametrize("dtype", [np.uint8, bool])
def test_small_whole_numbers_in_an_npz_file_are_not_taken_for_ids(read, dtype):
    X = np.array([[9, 0], [3, 0], [5, 1]] * 10).astype(dtype)
    assert np.array_equal(read(arrays(X=X, y=[0, 1] * 15), "data.npz").examples.X, X)


def test_a_test_set_takes_the_columns_of_its_pool(read):
    pool = read("a,b,label\n1,2,x\n3,4,y\n")
    assert pairs(read("label,B,c,a\nx,2,9,1\n", like=pool)) == [([1, 2], "x")]
    with pytest.raises(ValueError, match="no column 'b'"):
        read("a,label\n1,x\n", like=pool)
    with pytest.raises(ValueError, match="shares no class"):
        read("a,b,label\n1,2,0\n", like=pool)
    with pytest.raises(ValueError, match="texts and the other numbers"):
        read(CLEAN, like=pool)


REFUSED = {
    "empty.csv": ("", "no rows"),
    "quote.csv": ('text,label\nfine,a\n"open,b\nmore,a\n', "line 3 has an unclosed or stray quote"),
    "commas.csv": ("text,label\nfine,a\nwell, well,b\n", "line 3 has more cells"),
    "two.csv": (
        FRAME.rename(columns={"text": "a"}).assign(b=FRAME.text).to_csv(),
        "'a', 'b'; choose",
    ),
    "twins.csv": ("text,text,label\na,b,c\n", "2 columns are named 'text'"),
    "labels.csv": ("text,mood,team\na,x,p\nb,y,q\n", "'mood', 'team'; choose with --label-column"),
    "texts.csv": ("text\nhello\nthere\n", "no column of labels"),
    "headless.csv": (CLEAN.partition("\n")[2] * 2 + "other text,billing\n", "not a header"),
    "joined.csv": ("text,label\na,x\nb,y\nc,x; y\n", "line 4: 'x; y' joins 2 classes"),
    "single.csv": ("text,label\na,x\nb,X\n", "a single class, 'x'"),
    "unique.csv": ("text,label\n" + "".join(f"t,{n}\n" for n in range(30)), "too many"),
    "gap.csv": ("a,b,label\n1,2,x\n3,n/a,y\n4,5,y\n", "line 3 has 'n/a' in column 'b'"),
    "commas.tsv": ("a\tlabel\n1,234\tx\n7\ty\n", "read two ways"),
    "broken.jsonl": ('{"text": "a"}\n[1]\n', "line 2 is not a JSON object"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode())[:30], "gzip"),
    "fake.xlsx": (CLEAN, "not an Excel or OpenDocument workbook"),
    "fake.parquet": (CLEAN, "not a whole Parquet file"),
    "sheets.xlsx": (workbook(A=FRAME, B=FRAME), "--sheet: 'A', 'B'"),
    "letter.docx": (CLEAN, "unknown format"),
    "pickled.npz": (arrays(X=np.array([{}, {}]), y=[0, 1]), "pickled objects"),
    "names.npz": (arrays(data=np.eye(2), y=[0, 1]), "lacks X or y"),
    "short.npz": (arrays(X=np.eye(3), y=[0, 1]), "a label for each row"),
    "nan.npz": (arrays(X=[[0], [np.nan]], y=[0, 1]), "row 1 of X has NaN"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_doubtful_file_is_refused_with_its_cause(read, name):
    content, cause = REFUSED[name]
    with pytest.raises(ValueError, match=f"{name}: .*{re.escape(cause)}"):
        read(content, name)


def test_a_file_that_unpacks_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(reading, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="limit of 1,000 bytes"):
        read(gzip.compress(CLEAN.encode() * 99), "data.csv.gz")


def test_an_npz_file_past_its_own_limit_is_told_that_limit(read, monkeypatch):
    monkeypatch.setattr("activegp.project.datasets.MAX_ARRAY_BYTES", 8000)
    with pytest.raises(ValueError, match="limit of 8,000 bytes"):
        read(arrays(X=np.eye(40), y=[0, 1] * 20), "data.npz")
