import json
import re

import pandas as pd
import pytest


def format_json_lines(**columns):
    frame = pd.DataFrame(columns)
    texts = [f"A question about order {index}" for index in range(len(frame))]
    return frame.assign(text=texts).to_json(orient="records", lines=True)


def test_a_list_of_at_most_one_label_is_that_label(read):
    cells = [
        ["billing"],
        '["billing"]',
        "['billing']",
        [],
        "[]",
        [2],
        "#N/A",
        "NA",
        "[0-9)",
        "[new]",
    ]
    source = read(format_json_lines(label=cells), "a.jsonl")
    assert source.labels == [*["billing"] * 3, "", "", "2", "", "NA", "[0-9)", "[new]"]
    assert source.notes == ["1 rows with '#N/A' in 'label' are unlabelled"]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        *((cell, "joins 2 classes") for cell in (["a", "b"], "['a', 'b']", "['a' 'b']", "[0, 1]")),
        *((cell, "is an object") for cell in ({"a": 1}, "{'a': 1}", [{"name": "a"}])),
    ],
)
def test_a_cell_that_is_not_one_value_is_refused_with_its_line(read, cell, cause):
    with pytest.raises(ValueError, match=f"line 2: .* {re.escape(cause)}"):
        read(format_json_lines(label=["a", cell]), "a.jsonl")


def test_a_parquet_column_of_tags_is_only_mentioned(read):
    frame = pd.DataFrame({"text": "Hello there", "tags": [["a"], ["a", "b"], ["b"], []] * 3})
    source = read(frame.to_parquet(), "a.parquet")
    assert source.label_column is None
    assert "'tags'" in source.notes[0]


def test_minus_one_is_a_class_with_a_note_unless_the_classes_settle_it(read):
    content = format_json_lines(label=[0, 1, -1, -1])
    source = read(content, "a.jsonl")
    assert source.labels == ["0", "1", "-1", "-1"]
    assert source.notes[0].startswith("2 rows with '-1' in 'label' are read as a class")
    assert read(content, "a.jsonl", classes=["0", "1"]).labels == ["0", "1", "", ""]
    declared = read(content, "a.jsonl", classes=["-1", "0", "1"])
    assert (declared.labels, declared.notes) == (source.labels, [])


def test_a_declared_class_is_never_reinterpreted(read):
    classes = ["#N/A", "[1, 2]"]
    assert read(format_json_lines(label=classes), "a.jsonl", classes=classes).labels == classes


@pytest.mark.parametrize("columns", [{"label": "refund"}, {"accept": [["refund"]] * 3}])
def test_only_labels_that_prodigy_accepted_count(read, columns):
    content = format_json_lines(answer=["accept", "reject", "ignore"], _task_hash=7, **columns)
    source = read(content, "a.jsonl")
    assert source.labels == ["refund", "", ""]
    assert source.notes == ["2 rows are unlabelled because 'answer' is not 'accept'"]


def test_another_column_named_answer_decides_nothing(read):
    records = [{"text": "Is it late?", "label": "a", "answer": word} for word in ("yes", "reject")]
    assert read(json.dumps(records), "a.json").labels == ["a", "a"]
