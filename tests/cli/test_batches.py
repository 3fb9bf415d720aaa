"""`query`, `teach` and `predict`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from activegp import load
from activegp.loop.log import Asked, Skipped
from activegp.project.journal import Author
from activegp.project.project import Project


def table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def labels():
    with Project.open("p") as project:
        return project.log.labels


def test_suggestions_are_hidden_on_audit_rows(batch, teach):
    teach(first := batch(30))
    second = batch()
    with Project.open("p") as project:
        audit = np.array([project.log.asked[int(row)] == "audit" for row in second.id])
    assert (set(first.suggestion), audit.sum()) == ({""}, 4)
    assert ((second.suggestion == "") == audit).all()
    assert (second.suggestion == second.label)[~audit].mean() > 0.5


def test_a_batch_that_a_spreadsheet_has_sorted_and_saved_is_taught(cli, batch, tickets):
    rows = batch().sort_values("text").assign(remarks="")
    rows["label"] = [*rows.label[:12].str.upper() + " ", *[""] * 8]
    rows.assign(id=rows.id.astype(float)).to_csv(
        "batch.csv", sep=";", index=False, encoding="utf-16"
    )
    assert "Saved 12 labels" in cli(
        "teach", "p", "batch.csv", "--by", "a colleague", "--price", "2"
    )
    assert labels() == {int(row): tickets[int(row)] for row in rows.id[:12]}
    assert "Saved 0 labels" in cli("teach", "p", "batch.csv")
    status = json.loads(cli("status", "p", "--json"))
    assert (status["pending"], status["cost"], status["labellers"]) == (8, 24, {"a colleague": 12})


def test_a_misspelt_class_is_named_and_nothing_is_taken(batch, teach):
    rows = batch()
    rows.loc[5, "label"] = "wether"
    assert "line 7: 'wether' is not a class (did you mean 'weather'?)" in teach(rows, fails=True)
    assert labels() == {}
    assert "New classes: 'wether'" in teach(rows, "--add-classes")


def test_labels_follow_the_texts_when_the_ids_have_come_apart(batch, teach, tickets):
    rows = batch()
    teach(rows.assign(id=rows.id[::-1].to_numpy()))
    assert labels() == {int(row): tickets[int(row)] for row in rows.id}


def test_a_batch_of_another_project_is_refused(batch, teach):
    rows = batch().assign(text="Something that was never in this project")
    assert "line 2: the project has no such row" in teach(rows, fails=True)


def test_texts_that_a_spreadsheet_has_mangled_still_find_their_rows(cli, teach):
    texts = ["007", "=oops(", "Tämä on hyvä, kiitos", "Это очень хорошо", "long text " * 4000]
    pd.DataFrame({"text": texts}).to_csv("a.csv", index=False)
    cli("init", "a.csv", "--project", "p")
    with Project.open("p") as project:
        project.record([Asked(row, "score") for row in range(5)], Author("me", "script"))
    mangled = [
        "7",
        "#NAME?",
        texts[2].encode().decode("cp1252"),
        "??? ????? ??????",
        texts[4][:32767],
    ]
    teach(pd.DataFrame({"id": range(5), "text": mangled, "label": list("abcde")}))
    assert labels() == dict(enumerate("abcde"))


def test_an_export_has_every_row_once_and_can_be_edited_and_taught(cli, batch, teach, tickets):
    teach(batch()[:10])
    with Project.open("p") as project:
        project.record([Skipped(project.log.pending[0])], Author("me", "script"))
    cli("export", "p", "--out", "labels.csv")
    rows = table("labels.csv")
    assert rows.drop(columns="label").equals(table("tickets.csv"))
    earlier, edited = dict(labels()), rows.assign(label=tickets)[::-7]
    teach(edited.assign(id=edited.id.astype(int)))
    assert labels() == earlier | {row: tickets[row] for row in edited.index}


def test_copies_of_a_text_keep_their_own_labels(cli, teach):
    rows = pd.DataFrame({"id": [2, 0, 1], "text": "the same text", "label": ["a", "b", ""]})
    rows.to_csv("a.csv", index=False)
    cli("init", "a.csv", "--project", "p")
    teach(rows[1:].assign(label=["b", "a"]))
    assert labels() == {0: "a", 1: "b", 2: "a"}
    assert "Saved 0 labels" in teach(rows[1:2].drop(columns="id"))


def test_an_outdated_file_does_not_undo_a_correction(cli, batch, teach):
    old = batch(2).assign(label="food")
    teach(old)
    assert "1 rows had another label" in teach(old[:1].assign(label="sport"))
    cli("classes", "p", "--rename", "food", "meals")
    assert "1 labels were left out" in teach(old)
    assert sorted(labels().values()) == ["meals", "sport"]
    teach(old, "--overrule")
    assert sorted(labels().values()) == ["meals", "meals"]


@pytest.mark.parametrize("command", ["query", "export"])
def test_labels_that_were_never_taught_are_not_overwritten(cli, batch, command):
    batch().assign(label="fod").to_csv("batch.csv", index=False)
    assert "holds 20 labels that the project lacks" in cli(
        command, "p", "--out", "batch.csv", fails=True
    )
    table("batch.csv").assign(label="food").to_csv("batch.csv", index=False)
    cli("teach", "p", "batch.csv")
    assert "Wrote" in cli(command, "p", "--out", "batch.csv")


def test_predict_needs_two_classes(cli, tickets):
    assert "at least two classes" in cli("predict", "p", "--out", "out.csv", fails=True)


def test_load_predicts_what_predict_writes_with_or_without_caches(
    cli, batch, teach, tickets, private_cache
):
    teach(batch(30))
    teach(batch(10), "--model", "some model")
    shutil.rmtree("p/cache")
    cli("predict", "p", "--out", "out.csv")
    rows = pd.read_csv("out.csv", keep_default_na=False)
    classifier = load("p")
    proba = rows[[f"p_{name}" for name in classifier.classes_]].to_numpy()
    assert np.array_equal(classifier.predict_proba(rows.Message).round(6), proba)
    assert rows.predicted.tolist() == classifier.predict(rows.Message).tolist()
    assert rows.label_source.value_counts().to_dict() == {
        "predicted": 260,
        "given": 30,
        "model-labelled": 10,
    }
    assert rows.final_label.equals(rows.label.where(rows.label != "", rows.predicted))
    assert (rows.predicted == tickets).mean() > 0.85

    next(Path("p/cache").glob("features-*")).write_bytes(b"damaged")
    cli("predict", "p", "--out", "again.csv")
    assert Path("again.csv").read_bytes() == Path("out.csv").read_bytes()
    shutil.rmtree("p/cache")
    shutil.rmtree(private_cache)
    assert np.allclose(load("p").predict_proba(rows.Message), proba, atol=0.01)
    assert "Saved 0 labels" in cli("teach", "p", "out.csv")


@pytest.mark.parametrize("labelled", [60, 300])
def test_another_file_is_classified_and_strange_texts_are_flagged(cli, tickets, teach, labelled):
    own = table("tickets.csv")
    teach(own.assign(label=tickets)[:labelled])
    texts = ["rain snow the storm wind", "zqxjk vvwp qqq zzzz xkcd", "", own.Message[0]]
    pd.DataFrame({"predicted": "mine", "Message": texts}).to_csv("new.csv", index=False)
    cli("predict", "p", "new.csv", "--out", "out.jsonl")
    rows = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert [row["outlier"] for row in rows] == [False, True, None, False]
    assert [row["label_source"] for row in rows] == ["predicted", "predicted", None, "given"]
    assert (rows[0]["predicted"], rows[0]["activegp_predicted"]) == ("mine", "weather")


def test_status_shows_the_latest_estimate_and_says_when_it_is_old(cli, batch, teach):
    teach(batch(30))
    assert "status p --refresh" in cli("status", "p")
    rows = batch()
    estimate = json.loads(cli("status", "p", "--json"))["estimate"]
    assert (estimate["labels"], estimate["current"]) == (30, True)
    assert estimate["low"] < estimate["accuracy"] <= estimate["high"]
    teach(rows)
    assert "at 30 labels\nFor a new estimate" in cli("status", "p")
    assert "at 50 labels\nKeep labelling" in cli("status", "p", "--refresh")
    assert [point[0] for point in json.loads(cli("status", "p", "--json"))["curve"]] == [30, 50]
