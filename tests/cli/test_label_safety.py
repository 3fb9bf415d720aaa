"""No command loses a label, or stores one on the wrong row or under the wrong annotator."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from activegp.loop.log import Asked, Labelled, Undone
from activegp.project.journal import Author
from activegp.project.project import Project

ROW_COUNT = 40
PAGE = Author("page user", "page")


def read_csv(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def get_labels():
    with Project.open("p") as project:
        return project.log.labels


def get_annotations(row):
    with Project.open("p") as project:
        return [(annotation.author.who, annotation.label) for annotation in project.labels(row)]


def record_events(*events):
    with Project.open("p") as project:
        project.record(events, PAGE)


@pytest.fixture
def source(cli):
    """The rows of the project `p`, which has the classes a and b and needs no encoder."""
    frame = pd.DataFrame(
        {
            "ticket_id": [str(row + 1) for row in range(ROW_COUNT)],
            "text": [f"this is message number {row}" for row in range(ROW_COUNT)],
            "Status": "open",
            "category": "",
        }
    )
    frame.to_csv("source.csv", index=False)
    cli("init", "source.csv", "--project", "p", "--classes", "a,b")
    return frame


@pytest.fixture
def export(cli):
    return lambda name="export.csv": cli("export", "p", "--out", name) and read_csv(name)


@pytest.fixture
def assert_not_replaced(cli):
    def check(path, cause):
        content = Path(path).read_bytes()
        assert cause in cli("export", "p", "--out", path, fails=True)
        assert Path(path).read_bytes() == content

    return check


def make_batch(source, rows, labels):
    record_events(*(Asked(row, "score") for row in rows))
    return pd.DataFrame({"id": rows, "text": source.text[rows], "label": labels, "suggestion": ""})


def test_a_workbook_with_a_further_sheet_is_not_replaced(cli, source, assert_not_replaced):
    with pd.ExcelWriter("batch.xlsx") as book:
        make_batch(source, [3, 4, 5], "a").to_excel(book, sheet_name="batch", index=False)
        codebook = {"code": ["a", "b", "c"], "meaning": ["the first", "the second", "neither"]}
        pd.DataFrame(codebook).to_excel(book, sheet_name="codebook", index=False)
    assert_not_replaced("batch.xlsx", "was not replaced")
    cli("teach", "p", "batch.xlsx", "--sheet", "batch")
    assert_not_replaced("batch.xlsx", "was not replaced")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,text,label,suggestion\n1,a text of another project,a,\n", "1 labels"),
        ("id,text,label,suggestion\n1,a text of another project,,\n", "1 rows"),
        ('id,text,label,suggestion\n1,"this is message number 1,a,\n2,x,b,\n', "failed"),
        ("id,text,label,suggestion\n1,this is message number 1,,b\n", "no labels"),
        ("id,text,label,suggestion,mine\n1,this is message number 1,,,b\n", "'mine'"),
        ("id,text,label,suggestion\n1,this is message number 1,,,b\n", "1 cells"),
        ("id,text,label,suggestion\n1,this is message number 1,#N/A,\n", "1 label cells"),
        ("year,revenue\n2025,3\n", "failed"),
        ("\0\1\2", "failed"),
    ],
)
def test_a_file_with_unimported_content_is_not_replaced(
    source, assert_not_replaced, content, cause
):
    Path("out.csv").write_text(content)
    assert_not_replaced("out.csv", cause)


def test_outputs_and_imported_files_are_replaced(cli, source, export, teach):
    Path("export.csv").touch()
    rows = export()
    record_events(Labelled(0, "a", 1))
    export()
    shutil.rmtree("p/cache", ignore_errors=True)
    record_events(Labelled(0, "b", 1))
    export().to_csv("export.csv", sep=";", index=False)  # saved again, with no edit
    assert export().label[0] == "b"
    teach(rows.assign(label="a")[5:9])
    record_events(Labelled(5, "b", 1))
    assert len(export("answers.csv")) == ROW_COUNT


def test_remarks_are_neither_imported_nor_replaced(source, teach, assert_not_replaced):
    assert "'remarks'" in teach(make_batch(source, [1, 2], "a").assign(remarks="unsure"))
    assert_not_replaced("answers.csv", "'remarks' has 2 cells")


@pytest.mark.parametrize("label", ["a", "a new class"])
def test_labels_in_a_column_that_is_not_read_are_named(
    source, export, teach, assert_not_replaced, label
):
    rows = export()
    rows.loc[7:9, "category"] = label
    assert f"line 9: column 'category' has {label!r}" in teach(rows, fails=True)
    assert_not_replaced("answers.csv", "'category' has 3 cells")
    teach(rows, "--label-column", "category", "--add-classes")
    assert get_labels() == dict.fromkeys([7, 8, 9], label)


def test_edits_of_the_users_own_label_column_are_imported(cli, export, teach):
    texts = [f"this is message number {row}" for row in range(6)]
    pd.DataFrame({"text": texts, "category": [*"abab", "", ""]}).to_csv("a.csv", index=False)
    cli("init", "a.csv", "--project", "p")
    record_events(Labelled(0, "b", 1))
    rows = export()
    rows.loc[[1, 4], "category"], rows.loc[5, "label"] = "a", "b"
    assert "Saved 3 labels" in teach(rows)
    assert get_labels() == dict(enumerate("baabab"))
    rows.loc[5, "category"] = "a"
    assert "line 7: column 'label' has 'b', but 'category' has 'a'" in teach(rows, fails=True)


def test_corrected_predictions_are_imported_and_the_others_are_not(
    cli, tickets, batch, teach, assert_not_replaced
):
    teach(batch(30))
    before = dict(get_labels())
    cli("predict", "p", "--out", "out.csv")
    rows = read_csv("out.csv")
    first, second, third = [row for row in rows.index if row not in before][:3]
    corrected = {
        row: "food" if rows.final_label[row] != "food" else "sport"
        for row in (first, second, third, min(before))
    }
    for row in (first, third, min(before)):
        rows.loc[row, "final_label"] = corrected[row]
    rows.loc[[second, third], "predicted"] = corrected[second], corrected[third]
    rows.to_csv("out.csv", index=False)
    assert_not_replaced("out.csv", "holds 4 labels")
    assert "'final_label'" in teach(rows[["Message", "label", "final_label"]], fails=True)
    assert "Saved 4 labels" in teach(rows)
    assert "Saved 0 labels" in teach(rows, "--label-column", "final_label")
    assert get_labels() == before | corrected


def test_the_users_own_ids_are_never_read_as_row_indices(source, teach):
    answers = pd.DataFrame({"id": range(1, 31), "label": [*"ab"] * 15})
    assert "name the column of your own ids 'ticket_id'" in teach(answers, fails=True)
    record_events(*(Asked(row, "score") for row in range(ROW_COUNT)))
    assert "may be your own or a batch's" in teach(answers, fails=True)
    teach(answers.rename(columns={"id": "Ticket_ID"}))
    assert get_labels() == dict(enumerate(answers.label))
    unknown = pd.DataFrame({"ticket_id": [99], "label": "a"})
    assert "line 2: the project has no such row; restore its id" in teach(unknown, fails=True)


def test_a_column_named_id_may_be_the_users_own_or_a_batchs(batch, teach, tickets):
    rows = batch()
    teach(pd.DataFrame({"id": range(0, 70, 7), "label": "food"}))
    assert get_labels() == dict.fromkeys(range(10), "food")
    teach(rows[["id", "label"]])
    assert all(get_labels()[int(row)] == tickets[int(row)] for row in rows.id)


def test_ids_of_another_tool_do_not_choose_among_identical_texts(cli, teach):
    pd.DataFrame({"ticket_id": [1, 2, 3], "text": "the same text"}).to_csv("a.csv", index=False)
    cli("init", "a.csv", "--project", "p")
    teach(pd.DataFrame({"id": [1], "ticket_id": [1], "text": "the same text", "label": "a"}))
    assert get_labels() == {0: "a"}


def test_a_batch_of_another_project_in_another_script_is_refused(cli, teach):
    pd.DataFrame({"text": ["Это хорошо", "Это плохо"]}).to_csv("a.csv", index=False)
    cli("init", "a.csv", "--project", "p")
    record_events(Asked(0, "score"))
    other = pd.DataFrame({"id": [0], "text": "Совсем иной", "label": "a", "suggestion": ""})
    assert "no such row" in teach(other, fails=True)


def test_two_labels_for_one_row_are_refused(source, teach):
    rows = make_batch(source, [1, 2, 1], [*"aab"])
    assert "line 4 gives the label 'b' to the row that has 'a' on line 2" in teach(rows, fails=True)
    assert get_labels() == {}


def test_a_models_label_is_stored_and_never_replaces_a_persons(cli, source, teach):
    teach(source[:2].assign(label="a"), "--by", "first user")
    assert "2 labels are stored, but" in teach(source[:4].assign(label="b"), "--model", "llm")
    assert get_labels() == dict(enumerate("aabb"))
    assert get_annotations(0) == [("first user", "a"), ("llm", "b")]
    assert "Saved 0 labels" in teach(source[:4].assign(label="b"))  # the same file, unnamed
    teach(source[2:3].assign(label="b"), "--by", "first user")
    assert json.loads(cli("status", "p", "--json"))["model_labelled"] == 1
    record_events(Undone(2))
    assert json.loads(cli("status", "p", "--json"))["model_labelled"] == 2


@pytest.mark.parametrize("columns", [["text"], ["ticket_id", "text", "Status", "category"]])
def test_a_second_persons_label_is_stored_whether_or_not_it_agrees(source, export, teach, columns):
    rows = source[columns][:2].assign(label="a")
    teach(rows, "--by", "first user")
    export()
    for saved_count in (2, 0):
        assert f"Saved {saved_count} labels" in teach(rows, "--by", "second user")
    assert get_annotations(1) == [("first user", "a"), ("second user", "a")]
    record_events(Labelled(1, "b", 1))
    teach(rows, "--by", "third user")
    assert get_annotations(1)[2:] == [("page user", "b"), ("third user", "a")]


@pytest.mark.parametrize("columns", [["text", "label"], slice(None)])
def test_an_export_does_not_turn_a_models_labels_into_a_persons(source, export, teach, columns):
    teach(source[:3].assign(label="a"), "--model", "llm")
    rows = export().loc[:, columns]
    rows.loc[2, "label"] = "b"
    assert "Saved 1 labels" in teach(rows, "--by", "first user", "--overrule")
    assert get_annotations(0) == [("llm", "a")]
    assert "Saved 2 labels" in teach(rows, "--by", "first user", "--confirm")
    assert get_annotations(0) == [("llm", "a"), ("first user", "a")]


@pytest.mark.parametrize("options", [[], ["--by", "second user"]])
@pytest.mark.parametrize("later", [[], [Labelled(0, "b", 1)]])
def test_an_export_does_not_restore_an_undone_label(source, export, teach, later, options):
    record_events(Labelled(0, "a", 1))
    rows = export()
    record_events(Undone(0), *later)
    assert "1 labels were left out" in teach(rows, *options)
    assert get_labels() == {event.row: event.label for event in later}
    teach(rows, "--overrule", *options)
    assert get_labels() == {0: "a"}


@pytest.mark.parametrize("text_columns", [["body"], ["body", "subject"]])
def test_a_workbook_that_altered_the_texts_is_taught(cli, text_columns):
    long_text = "word " * 7000
    bodies = ["bell \x07 here", long_text + "one", long_text + "two", "😀" * 17_000, "plain"]
    bodies.append("<html><body>" + "<p>some markup</p>" * 2000 + "</body></html>")
    frame = pd.DataFrame({"id": range(6), "body": bodies, "subject": "a\x0bsubject"})
    frame.to_json("a.jsonl", orient="records", lines=True)
    cli("init", "a.jsonl", "--project", "p", *(f"--text-column={name}" for name in text_columns))
    cli("export", "p", "--out", "out.xlsx")
    assert "Saved 0 labels" in cli("teach", "p", "out.xlsx")
    pd.read_excel("out.xlsx").assign(label=[*"abcdef"])[::-1].to_excel("out.xlsx", index=False)
    cli("teach", "p", "out.xlsx")
    assert get_labels() == dict(enumerate("abcdef"))
    assert "Added 0 rows" in cli("add", "p", "out.xlsx")


@pytest.mark.parametrize("id_name", ["Ticket number", "Vorgang", "#", None])
@pytest.mark.parametrize("first_row", [0, 8])
def test_a_later_export_adds_only_its_new_rows(cli, export, id_name, first_row):
    texts = [f"this is message number {row}" for row in range(28)] + ["thanks", "thanks"]
    texts[10] = texts[11] = "thanks"
    later = pd.DataFrame({"text": texts, "Opened": [f"day {row // 2}" for row in range(30)]})
    if id_name:
        later[id_name] = [f"T-{row}" for row in range(30)]
    earlier = later[:20].assign(Status="open", assignee_id="u1", Updated=range(100, 120))
    later = later.assign(Status="closed", assignee_id="u2", Updated=range(200, 230))[first_row:][
        ::-1
    ]
    if id_name == "#":  # a row number, which changes with the order
        earlier, later = (rows.assign(**{"#": range(len(rows))}) for rows in (earlier, later))
    earlier.to_csv("earlier.csv", index=False)
    later.to_csv("later.csv", index=False)
    cli("init", "earlier.csv", "--project", "p", "--no-labels")
    assert "Added 10 rows" in cli("add", "p", "later.csv", "--no-labels")
    assert sorted(export().text) == sorted(texts)


def test_add_outranks_a_model_and_restores_nothing_from_an_export(cli, source, export, teach):
    teach(source[:2].assign(label="a"), "--model", "llm")
    record_events(Labelled(2, "a", 1))
    rows = export()
    record_events(Undone(2))
    rows.loc[1, "label"] = "b"
    rows.to_csv("edited.csv", index=False)
    assert "Added 0 rows and 1 labels" in cli("add", "p", "edited.csv")
    assert list(map(get_annotations, range(3))) == [
        [("llm", "a")],
        [("llm", "a"), ("edited.csv", "b")],
        [],
    ]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_a_models_labels_stay_a_models_in_a_project_made_from_an_export(cli, source, teach, name):
    teach(source[:3].assign(label="a"), "--model", "llm")
    record_events(Labelled(0, "b", 1))
    cli("export", "p", "--details", "--out", name)
    cli("init", name, "--project", "q")
    status = json.loads(cli("status", "q", "--json"))
    assert (status["model_labelled"], status["labellers"]) == (2, {"llm": 2, name: 1})


def test_a_repeated_text_in_a_file_of_new_rows_is_added(cli):
    for name, day in [("first.csv", "Monday"), ("second.csv", "Friday")]:
        texts = [*(f"{day} message number {row}" for row in range(9)), "thanks a lot"]
        pd.DataFrame({"text": texts, "day": day}).to_csv(name, index=False)
    cli("init", "first.csv", "--project", "p")
    assert "Added 10 rows" in cli("add", "p", "second.csv")


def test_identical_texts_get_the_label_that_a_person_gave_one(cli, tickets, teach):
    Path("copies.csv").write_text(
        "id,Message\n" + "".join(f"c{n},Rain snow wind\n" for n in range(5))
    )
    cli("add", "p", "copies.csv")
    teach(read_csv("tickets.csv").assign(label=tickets)[:60])
    teach(pd.DataFrame({"id": ["c2"], "label": "food"}))
    teach(pd.DataFrame({"id": ["c4"], "label": "sport"}), "--model", "llm")
    cli("predict", "p", "--out", "out.csv")
    rows = read_csv("out.csv")
    assert (
        rows[["final_label", "label_source"]][300:].to_numpy().tolist() == [["food", "given"]] * 5
    )
    assert "Saved 0 labels" in teach(rows[::-1])


def test_predict_names_a_label_that_is_not_a_class(cli, tickets, teach):
    teach(read_csv("tickets.csv").assign(label=tickets)[:30])
    Path("new.csv").write_text("Message,label\nrain today,weather\nsoup today,fod\n")
    error = cli("predict", "p", "new.csv", "--out", "out.csv", fails=True)
    assert "line 3: 'fod' is not a class" in error
    assert "2 predicted" in cli("predict", "p", "new.csv", "--out", "out.csv", "--no-labels")
