import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from activegp import TextClassifier
from activegp.cli import main
from activegp.loop import evaluation
from activegp.models.tuning.recipes import HEADS
from activegp.project.datasets import read_dataset, read_texts

STRANGE = [f"zebra {letter}, quiz {letter}x" for letter in "bcdefghjklmnopqrstuvwxyz"]
MARKUP = "<script>alert(1)</script>"


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch, topic_texts):
    """A folder with a training, a test, a shifted and an outlier file. Some labels are wrong."""
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(zip(*topic_texts, strict=True), columns=["message", "label"])
    table = table[table.label != "sport"].reset_index(drop=True)
    table.loc[::9, "label"] = table.label[::9].map({"food": "weather", "weather": "food"})
    table[:80].to_csv("train.csv", index=False)
    table[80:140].to_csv("test.csv", index=False)
    extra = [(f"{'rain snow ' * 40} {MARKUP}", "food"), ("goal", "sport"), tuple(table.loc[0])]
    shifted = pd.concat([table[140:], pd.DataFrame(extra, columns=table.columns)])
    shifted.to_csv("shifted.csv", index=False)
    Path("=odd.txt").write_text("\n".join(STRANGE))


@pytest.fixture
def evaluate(tiny_bert):
    def run(*arguments):
        try:
            return main(["evaluate", "--out", "out", "--encoder", str(tiny_bert), *arguments])
        except SystemExit as stop:
            return stop.code

    return run


def tags(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def test_every_head_gets_every_table_and_figure(evaluate, tiny_bert, capsys):
    files = "--test", "test.csv", "--shifted", "shifted.csv", "--outliers", "=odd.txt"
    assert evaluate("train.csv", *files) == 0
    printed = capsys.readouterr().out
    assert "1 rows of the shifted set have a class that no training row has" in printed
    assert "1 rows of the shifted set are copies of training rows" in printed
    table = pd.read_csv("out/measures.csv").fillna({"uncertainty": ""})
    assert table.value.notna().all()
    assert table.groupby("head", sort=False).size().to_dict() == dict.fromkeys(HEADS, 72)
    assert set(table.data) == {"test", "shifted", "outliers: =odd.txt"}

    train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
    classifier = TextClassifier(encoder=tiny_bert, head="due").fit(train.message, train.label)
    proba, wrong = (
        classifier.predict_proba(test.message),
        classifier.predict(test.message) != test.label,
    )
    due = table[table["head"] == "due"].set_index(["data", "uncertainty", "measure"]).value
    expected = {
        ("test", "", "accuracy"): 1 - wrong.mean(),
        ("test", "", "nll"): metrics.log_loss(test.label, proba),
        ("test", "", "auroc"): metrics.roc_auc_score(test.label, proba[:, 1]),
        ("test", "max-prob", "aupr"): metrics.average_precision_score(wrong, -proba.max(1)),
        ("outliers: =odd.txt", "outlier score", "auroc"): 1,
    }
    assert {key: due.to_dict()[key] for key in expected} == pytest.approx(expected, abs=1e-3)

    page = Path("out/report.html").read_text("utf-8")
    pictures = [attributes["src"] for tag, attributes in tags(page) if tag == "img"]
    assert [source[:15] for source in pictures] == ["data:image/png;"] * 6
    assert {"script", "link", "a"}.isdisjoint(tag for tag, _ in tags(page))
    assert "&lt;script&gt;alert(1)" in page


def test_one_file_is_enough_and_seeds_give_errors(evaluate):
    assert evaluate("train.csv", "--head", "gp", "--seeds", "2") == 0
    table = pd.read_csv("out/measures.csv")
    assert (set(table.seed), set(table.data)) == ({0, 1}, {"test"})
    assert re.search(r"\d ±0\.\d", Path("out/report.html").read_text("utf-8"))


def test_a_head_without_mistakes_has_gaps_and_no_crash(evaluate):
    Path("easy.csv").write_text("message,label\nrain snow wind sun,weather\n")
    assert evaluate("train.csv", "--test", "easy.csv", "--head", "gp") == 0
    assert pd.read_csv("out/measures.csv").query("question == 'errors'").value.isna().all()
    assert "No mistakes" in Path("out/report.html").read_text("utf-8")


def test_an_interruption_keeps_the_finished_heads(evaluate, monkeypatch):
    def sit(exam, classifier, sit=evaluation.sit):
        if classifier.head == "sngp":
            raise KeyboardInterrupt
        return sit(exam, classifier)

    monkeypatch.setattr(evaluation, "sit", sit)
    assert evaluate("train.csv", "--recipe", "thesis") == 130
    assert set(pd.read_csv("out/measures.csv")["head"]) == {"linear"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train.csv", "--head", "forest"], "invalid choice"),
        (["train.csv", "--head", "snpg"], "maybe you meant 'sngp'"),
        (["train.csv", "--head", "gp", "--recipe", "thesis"], "recipe is for linear"),
        (["train.csv", "--outliers", "absent.csv"], "does not exist"),
        (["train.csv", "--test", "test.csv", "--outliers", "train.csv"], "copies of training"),
        (["numbers.csv"], "heads are for texts"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(arguments, message, evaluate, capsys):
    pd.DataFrame({"x": np.sin(range(20)), "label": [0, 1] * 10}).to_csv("numbers.csv", index=False)
    assert evaluate(*arguments) in (1, 2)
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lines.txt", "\r\n\r\n".join(STRANGE)),
        ("headed.txt", "\n".join(["Text", *STRANGE])),
        ("unquoted.csv", "\n".join(["Exported on Monday", "", "message", *STRANGE])),
        (
            "other.csv",
            pd.DataFrame({"id": range(24), "body": STRANGE, "label": "x"}).to_csv(sep=";"),
        ),
        ("records.jsonl", pd.DataFrame({"text": STRANGE}).to_json(orient="records", lines=True)),
    ],
)
def test_outliers_need_no_labels(name, content):
    Path(name).write_bytes(content.encode("utf-8-sig"))
    assert read_texts(Path(name), like=read_dataset(Path("train.csv")))[0] == STRANGE


def test_outliers_in_doubt_are_refused():
    pd.DataFrame({"title": STRANGE, "body": STRANGE}).to_csv("two.csv", index=False)
    with pytest.raises(ValueError, match="could be in 'title', 'body'"):
        read_texts(Path("two.csv"), like=read_dataset(Path("train.csv")))
    pd.DataFrame({"id": range(24), "label": "odd"}).to_csv("none.csv", index=False)
    with pytest.raises(ValueError, match="no column of texts"):
        read_texts(Path("none.csv"), like=read_dataset(Path("train.csv")))
