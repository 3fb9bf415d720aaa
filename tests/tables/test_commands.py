"""Files as the commands read and write them."""

import json
from pathlib import Path

import pandas as pd
import pytest

from activegp.project.project import Project

TEXTS = [
    f"The café's {item} was {state}" for item in ("soup", "bread") for state in ("cold", "old")
]
FORMATS = ["csv", "tsv", "jsonl", "xlsx", "parquet"]


def read_project():
    with Project.open("p") as project:
        return project.texts(), project.log.labels


def write_json_lines(path, records):
    Path(path).write_text("\n".join(map(json.dumps, records)))
    return path


def read_json_lines(path):
    return list(map(json.loads, Path(path).read_text("utf-8").splitlines()))


def test_commands_print_the_layout_and_take_an_encoding(cli):
    pd.DataFrame({"text": TEXTS, "label": "a"}).to_csv("a.csv", index=False, encoding="cp500")
    for command in (["init", "--project", "p"], ["add", "p"], ["teach", "p"]):
        output = cli(*command, "a.csv", "--encoding", "cp500")
        assert "Read a.csv: header row 1, encoding cp500\n" in output
    assert read_project()[0] == TEXTS


def test_label_does_not_resume_a_project_that_was_read_with_another_layout(cli, monkeypatch):
    monkeypatch.setattr("activegp.web.server.serve", lambda *_: None)
    Path("a.txt").write_text("\n".join(TEXTS), "cp1252")
    for expected in ("Made the project", "Going on with"):
        assert expected in cli("label", "a.txt", "--encoding", "cp1252")
    for option in ("--encoding=mac-roman", "--header-row=1"):
        assert "made with other options" in cli("label", "a.txt", option, fails=True)


@pytest.mark.parametrize("option", ["--encoding=base64", "--header-row=0", "--header-row=3-2"])
def test_an_invalid_layout_option_is_named(cli, capsys, option):
    with pytest.raises(SystemExit):
        cli("init", "a.csv", option)
    assert option.partition("=")[0] in capsys.readouterr().err


def test_a_directory_has_one_row_a_file(cli, monkeypatch):
    names = ["ham/a.txt", "ham/b.TXT", "spam/c.txt", "spam/d.txt", ".git/e.txt", "notes.md"]
    for name, text in zip(names, TEXTS * 2, strict=False):
        Path("mail", name).parent.mkdir(parents=True, exist_ok=True)
        Path("mail", name).write_text(f"{text}\nBye\n", "utf-8")
    cli("init", "mail", "--project", "p", "--label-column", "directory")
    expected_labels = dict(enumerate(["ham", "ham", "spam", "spam"]))
    assert read_project() == ([f"{text}\nBye" for text in TEXTS], expected_labels)

    monkeypatch.setattr("activegp.web.server.serve", lambda *_: None)
    assert "Made the project mail.activegp: 4 rows" in cli("label", "mail")
    assert "Going on with mail.activegp" in cli("label", "mail")
    Path("mail/new.txt").write_text("One more")
    assert "Added 1 rows" in cli("add", "mail", "mail")


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_nested_text_is_found_again_in_an_export_and_in_a_further_file(cli, suffix):
    records = [{"ticket": {"text": text, "subject": f"About {text}"}} for text in TEXTS]
    source = write_json_lines("a.jsonl", records[:3])
    cli("init", source, "--project", "p", "--text-column", "ticket.text")
    cli("export", "p", "--out", f"out.{suffix}")
    assert "Added 0 rows" in cli("add", "p", f"out.{suffix}")
    assert "Added 1 rows" in cli("add", "p", write_json_lines("b.jsonl", records))
    cli("teach", "p", write_json_lines("c.jsonl", [records[3] | {"label": "a"}]))
    assert read_project() == (TEXTS, {3: "a"})
    cli("export", "p", "--out", "last.jsonl")
    assert read_json_lines("last.jsonl")[3] == records[3] | {"label": "a"}


def test_html_is_exported_unchanged(cli):
    records = [{"body": f"<div><p>{text}</p></div>", "label": "a"} for text in TEXTS]
    cli("init", write_json_lines("a.jsonl", records), "--project", "p")
    cli("export", "p", "--out", "out.jsonl")
    assert (read_project()[0], read_json_lines("out.jsonl")) == (TEXTS, records)


def test_a_label_given_to_a_row_that_prodigy_rejected_is_taught(cli):
    answers = zip(TEXTS, ["accept", "reject"] * 2, strict=True)
    records = [
        {"text": t, "label": "a", "answer": answer, "_task_hash": 1} for t, answer in answers
    ]
    cli("init", write_json_lines("a.jsonl", records), "--project", "p", "--classes", "a,b")
    cli("export", "p", "--out", "out.jsonl")
    exported = read_json_lines("out.jsonl")
    exported[1]["label"] = "b"
    cli("teach", "p", write_json_lines("out.jsonl", exported))
    assert read_project()[1] == {0: "a", 1: "b", 2: "a"}


def test_empty_workbook_cells_are_nulls_in_parquet(cli):
    frame = pd.DataFrame({"text": TEXTS, "price": [1.5, None, 3, None]})
    frame.to_excel("a.xlsx", index=False)
    cli("init", "a.xlsx", "--project", "p", "--no-labels")
    assert "Note" not in cli("export", "p", "--out", "out.parquet")
    assert pd.read_parquet("out.parquet").price.equals(frame.price)
