"""The format is that of labelstud.io/guide/task_format and /guide/predictions."""

import json
import warnings
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from activegp.project.project import Project
from activegp.tables.label_studio import as_tasks, flatten_tasks, labelling_interface


def annotation(*choices, control="sentiment", **more):
    result = {"from_name": control, "to_name": "text", "type": "choices"}
    return {"result": [result | {"value": {"choices": list(choices)}}], "completed_by": 1, **more}


def export(*annotations, **data):
    return [
        {"id": 900 + n, "data": {"text": f"message number {n}", **data}, "annotations": own}
        for n, own in enumerate(annotations)
    ]


def labels(folder="p"):
    with Project.open(folder) as project:
        return project.log.labels


def test_a_batch_goes_out_as_tasks_and_comes_back_as_an_export(cli, tickets):
    for turn in range(2):
        assert "label-studio.xml" in cli("query", "p", "-n", 20, "--out", "tasks.json")
        tasks = json.loads(Path("tasks.json").read_text())
        for number, task in enumerate(tasks):
            task |= {"id": number, "annotations": [annotation(tickets[task["data"]["id"]])]}
        tasks[0]["annotations"] = []
        Path("export.json").write_text(json.dumps(tasks[::-1]))
        assert f"Saved 19 labels; {19 * (turn + 1)} of" in cli("teach", "p", "export.json")
    assert all(tickets[row] == label for row, label in labels().items())

    view = ElementTree.parse("p/label-studio.xml")
    text, choices = view.find("Text").attrib, view.find("Choices")
    assert text["value"].removeprefix("$") in tasks[0]["data"]
    predictions = [one for task in tasks for one in task.get("predictions", [])]
    assert len(predictions) == 16  # none on the audit rows
    for prediction in predictions:
        [result] = prediction["result"]
        assert (result["from_name"], result["to_name"]) == (choices.get("name"), text["name"])
        assert result["value"][result["type"]][0] in [choice.get("value") for choice in choices]
        assert 1 / 3 < prediction["score"] <= 1


def test_ground_truth_then_the_majority_count_and_skips_and_predictions_never(cli):
    good, bad = annotation("good"), annotation("bad")
    tasks = export(
        [good],
        [good, bad, bad],
        [bad, bad, annotation("good", ground_truth=True)],
        [annotation("bad", was_cancelled=True)],
        [good, bad],
        [],
        label="an older column",
    )
    tasks[-1]["predictions"] = [good]
    Path("export.json").write_text(json.dumps(tasks), "utf-8-sig")
    with pytest.warns(UserWarning, match="1 tasks have no label.* number 5"):
        flatten_tasks(tasks)
    with warnings.catch_warnings(action="ignore"):
        cli("init", "export.json", "--project", "p")
    assert labels() == {0: "good", 1: "bad", 2: "good"}


def test_each_of_several_controls_is_a_column(cli):
    both = [annotation("good"), annotation("food", control="topic")]
    Path("export.json").write_text(json.dumps(export(both, both[:1])))
    cli("init", "export.json", "--project", "p", "--label-column", "topic")
    assert labels() == {0: "food"}


def test_the_minimal_export_is_a_plain_table(cli):
    rows = [{"text": "fine by me", "sentiment": "good", "id": 4}, {"text": "not yet", "id": 5}]
    Path("min.json").write_text(json.dumps(rows))
    cli("init", "min.json", "--project", "p", "--label-column", "sentiment")
    assert labels() == {0: "good"}


@pytest.mark.parametrize("name", ["min.json", "export.csv"])
def test_exports_with_a_row_for_each_annotation_take_the_majority(cli, name):
    votes = [["good", "bad", "bad"], ["good"], ["good", "bad"], [None, "bad"], ["good"]]
    rows = [
        {"id": task, "text": f"message number {task}", "sentiment": label, "annotator": annotator}
        | {"annotation_id": 9 * task + annotator, "lead_time": annotator / 2}
        for task, task_votes in enumerate(votes)
        for annotator, label in enumerate(task_votes)
    ]
    frame = pd.DataFrame(rows)
    Path(name).write_text(frame.to_csv(index=False) if name.endswith("csv") else json.dumps(rows))
    with warnings.catch_warnings(action="always"):
        assert "5 rows" in cli("init", name, "--project", "p")
    assert labels() == {0: "bad", 1: "good", 3: "bad", 4: "good"}


def test_taxonomy_paths_are_distinct_classes(cli):
    values = [{"taxonomy": [[parent, "Other"]]} for parent in "AB"]
    results = [{"from_name": "label", "type": "taxonomy", "value": value} for value in values]
    Path("full.json").write_text(json.dumps(export(*([{"result": [r]}] for r in results))))
    frame = pd.DataFrame({"text": ["one", "two"], "label": [json.dumps([v]) for v in values]})
    frame.to_csv("export.csv", index=False)
    for name in ("full.json", "export.csv"):
        cli("init", name)
        assert labels(f"{name}.activegp") == {0: "A/Other", 1: "B/Other"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (export([annotation("a")], [annotation("b")], [annotation("a", "b")]), "joins 2 classes"),
        (export([{"result": [{"type": "choices"}]}]), "task 1 has annotations that are not"),
        ({"text": "a"}, "no list of records"),
    ],
)
def test_what_is_no_single_label_is_named(cli, content, cause):
    Path("export.json").write_text(json.dumps(content))
    assert cause in cli("init", "export.json", fails=True)


@given(st.text(), st.text(st.characters(categories=["L", "P", "S"]), min_size=1))
def test_texts_and_class_names_stay_text(text, name):
    [task] = json.loads(as_tasks([(7, text, (name, 0.5))]))
    [record] = flatten_tasks([task | {"annotations": task["predictions"]}])
    assert (record["id"], record["text"], record["label"]) == (7, text, name)
    assert ElementTree.fromstring(labelling_interface([name])).find("*/Choice").get("value") == name
