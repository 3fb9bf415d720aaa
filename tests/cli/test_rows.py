"""`init`, `add`, `classes`, `status` and `export`."""

import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pandas as pd
import pytest

TEXTS = ["win a prize now", "see you at lunch", "claim your cash", "ok", "ok", "call me later"]


def table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def write(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


@pytest.fixture
def status(cli):
    return lambda: json.loads(cli("status", "p", "--json"))


@pytest.fixture
def exported(cli):
    return lambda: cli("export", "p", "--out", "out.csv") and table("out.csv")


@pytest.fixture
def messages(cli):
    ids, labels = ["007", "3", "12", "40", "41", "90"], ["Spam", "ham", "spam ", "", "ham", "Spam"]
    cli("init", write("week.csv", id=ids, Label=labels, text=TEXTS), "--project", "p")
    return table("week.csv")


def test_labels_in_the_file_are_taken_up_and_the_users_columns_come_back(
    messages, status, exported
):
    Path("week.csv").unlink()
    assert status()["classes"] == {"ham": 2, "Spam": 3}
    assert (status()["labellers"], status()["cost"]) == ({"week.csv": 5}, 0)
    assert exported().equals(messages.replace("spam ", "Spam"))


def test_numbers_are_one_class_and_words_for_nothing_are_classes(cli, status):
    cli(
        "init",
        write("a.csv", text=TEXTS, label=["1", "1.0", "", "NA", "null", "None"]),
        "--project",
        "p",
    )
    assert status()["classes"] == {"1": 2, "NA": 1, "None": 1, "null": 1}


@pytest.mark.parametrize("kind", ["xlsx", "parquet"])
def test_cells_keep_their_types(cli, kind):
    columns = {"n": range(6), "when": datetime(2027, 1, 5, 9, 30), "Review": TEXTS, "sum": 0.25}
    frame = pd.DataFrame(columns).assign(code="007", Liked=[0, 1] * 3)
    getattr(frame, "to_excel" if kind == "xlsx" else "to_parquet")(f"a.{kind}", index=False)
    cli("init", f"a.{kind}", "--project", "p", "--label-column", "liked")
    cli("export", "p", "--out", f"b.{kind}")
    back = (
        pd.read_excel("b.xlsx", dtype={"code": str})
        if kind == "xlsx"
        else pd.read_parquet("b.parquet")
    )
    assert back.to_dict("records") == frame.assign(label=frame.Liked).to_dict("records")


def test_json_comes_back_as_it_was(cli):
    records = [{"text": text, "meta": {"tags": ["a", 1]}, "seen": None} for text in TEXTS]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    cli("init", "a.jsonl")
    cli("export", "a.jsonl", "--out", "b.jsonl")
    back = list(map(json.loads, Path("b.jsonl").read_text().splitlines()))
    assert back == [record | {"label": None} for record in records]


def test_a_label_column_that_is_not_used_is_left_as_it_is(cli, exported):
    cli("init", write("a.csv", text=TEXTS, label="old"), "--project", "p", "--no-labels")
    assert exported().iloc[0].to_dict() == {"text": TEXTS[0], "label": "old", "activegp_label": ""}


@pytest.mark.parametrize(
    ("third", "options", "cause"),
    [
        ("spma", ["--classes", "spam,ham"], "line 4: 'spma' is not a class (did you mean 'spam'?)"),
        ("spam; ham", ["--classes", "spam,ham"], "line 4: 'spam; ham' is not a class but joins 2"),
        ("spam, ham", [], "line 4: 'spam, ham' joins 2 classes"),
        ("x" * 201, [], "line 4: 'xxx"),
    ],
)
def test_a_cell_that_is_no_class_is_named_and_nothing_is_made(cli, third, options, cause):
    write("a.csv", text=TEXTS, label=["spam", "ham", third, "", "", ""])
    assert cause in cli("init", "a.csv", "--project", "p", *options, fails=True)
    assert not Path("p").exists()


def test_init_never_overwrites_a_project(cli, messages, status):
    assert "already holds a project" in cli("init", "week.csv", "--project", "p", fails=True)
    assert status()["labelled"] == 5


def test_no_command_overwrites_a_source(cli, messages):
    cli("add", "p", write("more.csv", text=["hello there"]))
    Path("link.csv").symlink_to("week.csv")
    Path("more.csv").rename("moved.csv")
    write("week.csv", text=["edited since"])
    write("new.csv", text=["to be classified"])
    before = {path: path.read_bytes() for path in Path().glob("*.csv")}
    for command in ("export", "query", "predict"):
        for out in ("week.csv", "link.csv", "moved.csv", "p/../week.csv"):
            assert "rows were read from" in cli(command, "p", "--out", out, fails=True)
    assert "rows were read from" in cli("predict", "p", "new.csv", "--out", "new.csv", fails=True)
    assert "name a file that ends in" in cli("export", "p", "--out", "p/project.sqlite", fails=True)
    assert {path: path.read_bytes() for path in Path().glob("*.csv")} == before


def test_only_new_rows_are_added_and_columns_line_up(cli, messages, exported):
    ids, texts = ["41", "7", "91", "92"], ["ok", TEXTS[0], "ok", "free entry"]
    write("next.csv", TEXT=texts, source="sms", ID=ids, label=["spam", "spam", "", "SPAM"])
    printed = cli("add", "p", "next.csv")
    assert "Added 2 rows and 1 labels" in printed
    assert "1 labels were left out" in printed
    assert exported().iloc[4:].to_numpy().tolist() == [
        ["41", "ham", "ok", ""],
        ["90", "Spam", TEXTS[5], ""],
        ["91", "", "ok", "sms"],
        ["92", "Spam", "free entry", "sms"],
    ]
    assert "Added 0 rows and 0 labels" in cli("add", "p", "next.csv")


def test_a_file_with_a_new_class_is_added_only_on_request(cli, messages, status):
    write("next.csv", body=["your parcel is here"], label=["notice"])
    assert "line 2: 'notice' is not a class" in cli("add", "p", "next.csv", fails=True)
    assert status()["rows"] == 6
    cli("add", "p", "next.csv", "--add-classes")
    assert (status()["rows"], status()["classes"]["notice"]) == (7, 1)


def test_classes_are_added_renamed_and_merged(cli, messages, status, exported):
    cli("classes", "p", "--add", "phishing", "--add", "HAM", "--rename", "ham", "fine")
    assert status()["classes"] == {"fine": 2, "Spam": 3, "phishing": 0}
    assert "Merged 'spam' into 'phishing'" in cli("classes", "p", "--rename", "spam", "phishing")
    cli("classes", "p", "--rename", "fine", "Fine", "--add", "spam")
    assert status()["classes"] == {"Fine": 2, "phishing": 3, "spam": 0}
    assert exported().Label.tolist() == ["phishing", "Fine", "phishing", "", "Fine", "phishing"]
    assert "did you mean 'Fine'" in cli(
        "classes", "p", "--add", "x", "--rename", "fin", "y", fails=True
    )
    assert "cannot be a class" in cli("classes", "p", "--add", " ", fails=True)
    assert len(status()["classes"]) == 3


def test_only_a_class_that_labels_no_row_is_removed(cli, messages, status):
    assert "it is the label of 2 rows" in cli("classes", "p", "--remove", "ham", fails=True)
    cli("classes", "p", "--add", "spma", "--rename", "spma", "typo", "--remove", "Typo")
    assert status()["classes"] == {"ham": 2, "Spam": 3}
    write("next.csv", text=["free entry"], label=["spma"])
    assert "'spma' is not a class" in cli("add", "p", "next.csv", fails=True)


def test_next_weeks_file_of_the_same_name_is_noticed(cli, monkeypatch):
    served = []
    monkeypatch.setattr(
        "activegp.web.server.serve", lambda project, *_: served.append(project.size)
    )
    cli("label", write("week.csv", text=TEXTS), "--classes", "a,b")
    assert "Going on with week.csv.activegp" in cli("label", "week.csv", "--classes", "a,b")
    assert "made with other options" in cli("label", "week.csv", "--text-column", "x", fails=True)
    write("week.csv", text=[*TEXTS, "one more"])
    complaint = cli("label", "week.csv", fails=True)
    assert "`activegp add week.csv.activegp week.csv`" in complaint
    assert "`activegp label week.csv --project NEW_DIR`" in complaint
    cli("add", "week.csv.activegp", "week.csv")
    cli("label", "week.csv")
    assert served == [6, 6, 7]


def test_commands_that_need_no_model_import_none(messages):
    script = """
import sys
from activegp.cli import main
from activegp.web import server
for command in ("status p", "export p --out a.csv", "teach p a.csv", "classes p", "init a.csv"):
    assert main(command.split()) == 0
assert not {"torch", "sklearn", "transformers"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    store = "import sys, activegp.project.status; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", store], check=True)
