"""What the page shows and undoes as tabs, servers and the model come and go."""

import math
import threading
from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

from activegp.loop.estimate import UNDEFINED, Estimate, Interval
from activegp.loop.log import Labelled
from activegp.project.journal import Author
from activegp.project.labelling.insight import Insight
from activegp.project.status import keep_estimate

CLASSES = ["food", "sport"]


def record_labels(server, rows, author):
    with server.desk.lock_project() as project:
        project.record([Labelled(row, "food", 0) for row in rows], author)


def test_undo_belongs_to_the_tab_and_the_project(start_server, open_tab, read_labels):
    server, other = start_server(CLASSES), start_server(CLASSES, directory="other")
    tab = open_tab(server)
    row = tab.press("1")
    other.desk.answer("another tab", row, 0, "sport")
    for running in (server, other):
        running.stop()

    other = start_server(directory="other", port=server.port)
    tab.load(other.address)
    tab.press("ArrowLeft")
    expect(tab.locate("#failure")).to_contain_text("no answer to undo in this project")
    other.stop()
    tab.load(start_server(port=server.port).address)
    tab.press("ArrowLeft")
    assert (tab.row, read_labels(), read_labels("other")) == (row, {}, {row: "sport"})


def test_undo_after_a_reload_during_a_save_reverts_that_save(start_server, open_tab, read_labels):
    server = start_server(CLASSES)
    tab = open_tab(server)
    first_row = tab.press("1")
    has_arrived, answer = threading.Event(), server.desk.answer
    server.desk.answer = lambda *args, **kwargs: has_arrived.set() or answer(*args, **kwargs)
    with server.desk.lock_project():
        second_row = tab.press("2", wait=False)
        assert has_arrived.wait(60)
        tab.page.reload()
    expect(tab.locate("#count")).to_have_text("2 of 30 labelled")
    expect(tab.locate("#text")).to_contain_text("text number")
    tab.press("ArrowLeft")
    assert (tab.row, read_labels()) == (second_row, {first_row: "food"})


def test_the_last_row_of_a_closed_tab_and_added_rows_are_offered(cli, start_server, open_tab):
    server = start_server(CLASSES, row_count=1)
    closed_tab, tab = open_tab(server), open_tab(server)
    expect(tab.locate("#text")).to_contain_text("open in another tab")
    closed_tab.page.close()
    expect(tab.locate("#text")).to_have_text("text number 0")
    tab.press("1")
    expect(tab.locate("#text")).to_contain_text("Nothing is left")
    Path("more.txt").write_text("a later text\n")
    cli("add", "p", "more.txt")
    expect(tab.locate("#text")).to_have_text("a later text")
    tab.press("2")
    expect(tab.locate("#count")).to_have_text("2 of 2 labelled")


def test_a_failed_search_says_so_and_is_retried(start_server, open_tab):
    def raise_starting():
        raise OSError("the model is starting")

    server = start_server(CLASSES)
    server.search_by_meaning = raise_starting
    tab = open_tab(server)
    tab.page.route("**/api/search", lambda route: route.abort(), times=1)
    tab.press("/zebra")
    note = tab.locate("#found-note")
    expect(note).to_contain_text("Could not search, and will retry: the server does not answer")
    expect(note).to_contain_text("Could not search by meaning, and will retry: the model is start")
    server.search_by_meaning = lambda: [7]
    expect(tab.locate("#found")).to_contain_text("text number 7")
    expect(note).to_be_hidden()


def test_all_doubted_labels_are_listed_and_one_key_confirms_each(
    start_server, open_tab, read_labels
):
    server = start_server(CLASSES, row_count=50)
    record_labels(server, range(40), Author("llm", "script", is_model=True))
    server.desk.insight = Insight(disputes=dict.fromkeys(range(32), "sport"))
    tab = open_tab(server)
    expect(tab.locate("#count")).to_have_text("40 of 50 labelled (40 by a model)")
    tab.click("#doubted")
    expect(tab.locate("#earlier button")).to_have_count(32)
    expect(tab.locate("#earlier button").first).to_be_focused()
    tab.press("Enter")
    expect(tab.locate("#hint")).to_contain_text("Labelled food by the model llm")
    assert [tab.press(key) for key in (".", "=", "ArrowRight", ".", "Escape")] == [0, 1, 2, 3, 4]
    expect(tab.locate("#doubted")).to_have_text("29 doubted")
    expect(tab.locate("#count")).to_have_text("40 of 50 labelled (37 by a model)")
    assert tab.press(".") >= 40
    assert read_labels() == dict.fromkeys(range(40), "food") | {1: "sport"}


def test_both_estimates_are_shown_and_agreement_is_not_called_accuracy(start_server, open_tab):
    def store_estimate(rows, unlabelled_rows, **fields):
        recall = {"food": Interval(0.7, 0.6, 0.8), "sport": UNDEFINED}
        figures = {"recall": recall, "share": {}, "audits": 2, "gain": math.nan, "poorly_known": ()}
        estimate = Estimate(
            *unlabelled_rows, new_rows=Interval(0.81, 0.77, 0.85), **figures, **fields
        )
        with server.desk.lock_project() as project:
            project.record(
                [Labelled(row, CLASSES[row % 2], 0) for row in rows], Author("a", "file")
            )
            keep_estimate(project, estimate)

    server = start_server(CLASSES)
    for rows in (range(5), range(5, 10)):
        store_estimate(rows, (0.93, 0.89, 0.97))
    tab = open_tab(server)
    panel = tab.locate("aside section").first
    expect(panel).to_contain_text("Estimated accuracy on new rows 81% 90% interval: 77% to 85%")
    expect(panel).to_contain_text("On the unlabelled rows: 93% (89% to 97%)")
    expect(tab.locate("#curve .line")).to_be_attached()
    expect(tab.locate("#classes td:nth-child(3)")).to_have_text(["70%", "\N{EN DASH}"])
    store_estimate(range(10, 30), UNDEFINED, agreement_with=("llm",))
    expect(panel).to_contain_text("Agreement with llm on new rows 81%")
    expect(tab.locate("#unlabelled-accuracy")).to_be_hidden()
    expect(tab.locate("#curve")).to_be_hidden()


def test_a_cue_shows_that_a_box_has_more_content(cli, start_server, open_tab):
    pd.DataFrame({"text": ["a long line\n" * 20 + "the end", "short"]}).to_csv("a.csv", index=False)
    cli("init", "a.csv", "--project", "p", "--classes", ",".join(f"class {n}" for n in range(90)))
    tab = open_tab(start_server())
    cued = tab.locate(".frame.overflowing > *")
    tab.press("/long", "Enter")
    tab.locate("#found button").press("Enter")
    expect(cued.first).to_have_id("text")
    assert tab.page.evaluate(
        "() => getComputedStyle(document.querySelector('.overflowing'), '::after').content"
    ).endswith('more"')
    tab.click("#find")
    tab.press(*["PageDown"] * 3)
    expect(cued.first).to_have_id("choices")
    box, row = tab.locate("#choices").bounding_box(), tab.row
    tab.advance_clock()
    tab.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] + 8)
    assert (tab.row, tab.locate("#choices").evaluate("(box) => box.scrollTop > 0")) == (row, True)


def test_rows_and_downloads_have_the_users_names(cli, start_server, open_tab):
    rows = {"text": ["the only text"], "Priority": ["high"]}
    pd.DataFrame(rows).to_csv("plain.csv", index=False)
    pd.DataFrame({"ticket_id": ["T-007"]} | rows).to_csv("März 1.0.csv", index=False)
    for name in ("plain.csv", "März 1.0.csv"):
        cli("init", name)
    tab = open_tab(start_server(directory="plain.csv.activegp"))
    expect(tab.locate("#row")).to_have_text("Row 2")
    tab = open_tab(start_server(directory="März 1.0.csv.activegp"))
    expect(tab.locate("#row")).to_have_text("ticket_id T-007")
    tab.click("summary")
    expect(tab.locate("#cells > *")).to_have_text(["ticket_id", "T-007", "Priority", "high"])
    tab.page.select_option("#format", "csv")
    with tab.page.expect_download() as download:
        tab.click("#labels")
    assert download.value.suggested_filename == "März 1.0-labels.csv"
