import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from activegp.loop.log import Asked, Labelled
from activegp.project.journal import Author
from activegp.project.labelling import class_editing
from activegp.project.labelling import desk as desks
from activegp.project.labelling.desk import ConflictError, Desk
from activegp.project.labelling.insight import Insight
from activegp.project.labelling.shortcut_keys import assign_free_keys
from activegp.project.project import Project

PAGE, SCRIPT = Author("me", "page"), Author("me", "script")


@pytest.fixture
def project(tickets):
    with Project.open("p") as project:
        yield project


@pytest.fixture
def desk(project):
    return Desk(Project.open("p"), "me")


def answer(desk, tab, card, label):
    return desk.answer(tab, card["row"], card["answers"], label)


def test_without_a_model_rows_are_audits_and_get_no_suggestion(desk, project):
    desk.insight = Insight(suggestions=dict.fromkeys(range(300), ("food", 0.9)))
    card = desk.next("a")
    project.record([Asked(row := (card["row"] + 1) % 300, "score")], PAGE)
    assert (card["audit"], card["suggestion"]) == (True, None)
    assert project.log.events[0].probability == 1 / 300
    card = answer(desk, "a", card, "sport")
    assert (card["row"], card["suggestion"], card["label"]) == (row, "food", None)


def test_rows_out_in_a_batch_come_last_and_rows_without_text_never(cli):
    Path("a.csv").write_text("id,text\n0,first one\n1,second one\n2,\n3,First  one\n")
    cli("init", "a.csv", "--project", "p", "--classes", "x")
    with Project.open("p") as project:
        project.record([Asked(1, "score")], SCRIPT)
        desk, rows = Desk(project, "me"), []
        while card := desk.next("a"):
            rows.append(card["row"])
            answer(desk, "a", card, "x")
    assert rows == [0, 1, 3]


def test_a_silent_tab_loses_its_row_and_is_told(desk, monkeypatch):
    row = desk.next("a")["row"]
    with pytest.raises(ConflictError, match="another tab"):
        desk.open("b", row)
    monkeypatch.setattr(desks, "LEASE_TIMEOUT_SECONDS", -1)
    assert desk.next("b")["row"] == row
    assert (desk.overview("a")["holding"], desk.overview("b")["holding"]) == (None, row)


def test_an_answer_that_is_sent_again_counts_once_and_anothers_is_not_undone(desk, project):
    card = desk.next("a")
    assert answer(desk, "a", card, "food") == answer(desk, "a", card, "food")
    project.record([Labelled(card["row"], "sport", 1)], SCRIPT)
    assert project.log.cost == 2
    with pytest.raises(ConflictError, match="changed elsewhere"):
        desk.undo("a")
    assert not desk.overview("a")["can_undo"]


def test_an_unknown_class_is_refused_unless_it_is_said_to_be_new(desk):
    with pytest.raises(ValueError, match="did you mean 'food'"):
        desk.answer("a", 0, 0, "fod")
    desk.answer("a", 0, 0, "travel", new=True)
    assert desk.overview("a")["classes"][-1] == ("travel", 1)


def test_doubted_labels_come_first_until_they_have_had_a_second_look(desk, project):
    project.record([Labelled(row, "food", 1) for row in range(5)], SCRIPT)
    desk.insight = Insight(disputes={1: "sport", 2: "weather"})
    assert [card["row"] for card in desk.earlier(None, 5)] == [1, 2, 4, 3, 0]
    answer(desk, "a", desk.open("a", 1), "food")
    assert [card["doubted"] for card in desk.earlier("food", 4)] == [True, False, False, False]
    assert desk.earlier("sport", 5) == []


def test_search_finds_unlabelled_rows_with_every_word_and_they_are_no_audits(
    desk, project, topic_texts
):
    expected = {row for row, text in enumerate(topic_texts[0]) if "soup" in text and "rice" in text}
    found = desk.search("RICE soup", 99)
    assert {card["row"] for card in found} == expected
    assert "rice soup" in found[0]["text"]
    answer(desk, "a", desk.open("a", row := found[0]["row"]), "food")
    assert len(desk.search("rice soup", 99)) == len(expected) - 1
    project.refresh()
    assert row not in project.log.asked


def test_a_row_open_in_another_tab_is_excluded_from_the_audit_probability(desk, project):
    desk.open("a", 7)
    desk.next("b")
    project.refresh()
    assert project.log.events[0].probability == 1 / 299


def test_the_last_row_is_taken_only_from_an_inactive_tab(desk, project, monkeypatch):
    project.record([Labelled(row, "food", 1) for row in range(1, 300)], SCRIPT)
    assert (desk.next("a")["row"], desk.next("b")) == (0, None)
    assert desk.overview("b")["rows_in_other_tabs"] == 1
    monkeypatch.setattr(desks, "ACTIVE_TIMEOUT_SECONDS", -1)
    assert desk.next("b")["row"] == 0


def test_undo_removes_only_an_unused_class_that_the_action_added(desk, project):
    def get_class_names():
        return [name for name, _ in desk.overview("a")["classes"]]

    for row, name in enumerate(["food", "spma", "shared", "merged"]):
        desk.answer("a", row, 0, name, new=True)
    project.record([Labelled(9, "shared", 1)], SCRIPT)
    project.rename_class("merged", "sport")
    assert [desk.undo("a")["removed_class"] for _ in range(4)] == [None, None, "spma", None]
    assert get_class_names() == ["food", "sport", "weather", "shared"]


def test_a_class_retains_its_key_through_every_edit_and_a_restart(desk, project):
    desk.add_class("a", "typo")
    assert desk.overview("a")["keys"] == {"1": "food", "2": "sport", "3": "weather", "4": "typo"}
    project.add_classes(["1st class"])
    desk.overview("a")
    desk.undo("a")
    class_editing.rename_class(project, "sport", "games")
    class_editing.merge_class(project, "weather", "food")
    expected = {"1": "food", "2": "games", "3": "food", "5": "1st class"}
    assert Desk(project, "me").overview("b")["keys"] == expected
    project.add_classes(["2"])
    assert "2" not in desk.overview("a")["keys"]


@given(st.lists(st.text("0123ab ", min_size=1, max_size=3), unique=True, max_size=14))
def test_assigned_keys_are_never_reassigned_and_never_contradict_a_number(names):
    keys = {}
    for count in range(len(names) + 1):
        new_keys = assign_free_keys(names[:count], keys)
        assert new_keys.keys().isdisjoint(keys)
        keys |= new_keys
    assert len(set(keys.values())) == len(keys)
    assert all(name.startswith(key) for key, name in keys.items() if name.isdigit())


def test_a_rename_never_merges_and_a_merge_never_renames(project):
    with pytest.raises(ValueError, match="'sport' exists already"):
        class_editing.rename_class(project, "food", "Sport")
    with pytest.raises(ValueError, match="'travel' is not a class"):
        class_editing.merge_class(project, "food", "travel")
    class_editing.rename_class(project, "food", "Food")
    assert project.classes.names == ["Food", "sport", "weather"]


def test_a_later_model_label_neither_raises_nor_clears_a_doubt(desk, project):
    project.record([Labelled(row, "food", 1) for row in (0, 1)], SCRIPT)
    answer(desk, "a", desk.open("a", 1), "food")
    project.record([Labelled(row, "sport", 1) for row in (0, 1)], Author("llm", "script", True))
    desk.insight = Insight(disputes={0: "sport", 1: "sport"})
    assert desk.overview("a")["doubted"] == [0]


def test_a_row_is_named_by_a_distinct_id_or_else_by_its_spreadsheet_row(cli):
    Path("a.csv").write_text(",customer_id,ticket_id,text\n0,7,T1,first one\n1,7,,second one\n")
    cli("init", "a.csv", "--project", "p")
    with Project.open("p") as project:
        captions = [Desk(project, "me").open("a", row)["caption"] for row in range(2)]
    assert captions == ["ticket_id T1", "Row 3"]


STEPS = st.tuples(
    st.sampled_from("abc"), st.sampled_from(["food", "sport", None, "undo", "restart"])
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(steps=st.lists(STEPS, max_size=25))
def test_tabs_never_share_a_row_and_the_log_follows_their_answers(tickets, steps):
    with (
        tempfile.TemporaryDirectory() as folder,
        Project.open(shutil.copytree("p", f"{folder}/p")) as project,
    ):
        desk, expected, done = Desk(project, "me"), {}, {tab: [] for tab in "abc"}
        for tab, step in steps:
            cards = {name: desk.next(name) for name in "abc"}
            assert len({card["row"] for card in cards.values()}) == 3
            if step == "restart":
                desk = Desk(project, "me")
            elif step != "undo":
                assert cards[tab]["row"] not in expected
                answer(desk, tab, cards[tab], step)
                done[tab].append(cards[tab]["row"])
                expected[cards[tab]["row"]] = step
            elif done[tab]:
                del expected[(row := done[tab].pop())]
                assert desk.undo(tab)["card"]["row"] == row
        assert project.log.labels == {row: label for row, label in expected.items() if label}
