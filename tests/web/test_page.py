"""The page of `activegp label`, with its model, in a real Chromium and by keyboard alone."""

import re
import resource
import signal
from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'


def test_keys_label_skip_undo_and_add_a_class(
    start_server, open_tab, read_labels, tickets, topic_texts
):
    tab = open_tab(start_server())
    expect(tab.locate("#text")).to_have_text(topic_texts[0][tab.row])
    first, second, skipped = tab.press("2"), tab.press("wEA", "Enter"), tab.press("ArrowRight")
    tab.press("travel", "Enter")
    expect(tab.locate("#new-class-name")).to_have_value("travel")
    third = tab.press("Enter")
    assert read_labels() == {first: "sport", second: "weather", third: "travel"}
    expect(tab.locate("#choices")).to_contain_text("4travel")
    expect(tab.locate("#count")).to_have_text("3 of 300 labelled, 1 skipped")

    waiting = tab.row
    tab.page.reload()
    expect(tab.locate("#text")).to_have_attribute("data-row", str(waiting))
    assert [tab.press("ArrowLeft"), tab.press("ArrowLeft"), tab.row] == [waiting, third, skipped]
    assert read_labels() == {first: "sport", second: "weather"}


def test_two_tabs_get_different_rows(start_server, open_tab, read_labels):
    server = start_server(["food"])
    tabs, rows = [open_tab(server), open_tab(server)], []
    for turn in range(6):
        assert tabs[0].row != tabs[1].row
        rows.append(tabs[turn % 2].press("1"))
    assert len(set(rows)) == len(read_labels()) == 6


def teach_first_rows(cli, labels):
    pd.read_csv("tickets.csv")[: len(labels)].assign(label=labels).to_csv("first.csv", index=False)
    cli("teach", "p", "first.csv")


def test_the_model_suggests_estimates_doubts_and_gives_predictions(
    cli, serve, open_tab, read_labels, tickets
):
    teach_first_rows(cli, ["sport" if tickets[0] == "food" else "food", *tickets[1:60]])
    tab = open_tab(serve("p"))
    expect(tab.locate("#interval")).to_contain_text("90% interval")
    while tab.page.is_visible("#kind"):
        expect(tab.locate("#hint")).not_to_contain_text("suggests")
        tab.press(tickets[tab.row], "Enter")
    suggestion, before = tab.page.inner_text("#hint b"), read_labels()
    tab.press("Enter")  # which must not choose it
    assert read_labels() == before
    row = tab.press("=")
    assert read_labels()[row] == suggestion
    expect(tab.locate("#curve .line")).to_be_attached()
    expect(tab.locate("#classes tr").first).to_contain_text("%")

    expect(tab.locate("#earlier button").first).to_have_attribute("data-row", "0")
    tab.press(",", "Enter")
    expect(tab.locate("#kind")).to_have_text("doubted")
    assert tab.press(tickets[0], "Enter") == 0
    assert read_labels()[0] == tickets[0]

    tab.press("/soup rice")
    expect(tab.locate("#found")).to_contain_text("similar meaning")
    tab.press("Enter", "Enter")
    expect(tab.locate("#text")).to_contain_text("soup rice")

    for kind, column in [("labels", "label"), ("predictions", "predicted")]:
        with tab.page.expect_download(timeout=120_000) as download:
            tab.locate(f"#{kind}").press("Enter")
        rows = pd.read_excel(download.value.path())
        assert (len(rows), rows[column][1]) == (300, tickets[1])


def test_a_fine_tuning_project_is_labelled_and_takes_new_rows(
    cli, serve, open_tab, read_labels, tickets
):
    # With some wrong labels, the frozen model makes enough errors for a tuning to start.
    labels = ["food" if row % 4 == 0 else tickets[row] for row in range(60)]
    teach_first_rows(cli, labels)
    tab = open_tab(serve("p", "--fine-tune"))
    expect(tab.locate("#interval")).to_be_visible()
    expected = {tab.row: tickets[tab.row]}
    tab.press(tickets[tab.row], "Enter")
    expect(tab.locate("#basis")).to_contain_text("From 61 labels")
    expect(tab.locate("#phase")).to_be_hidden()  # the tuning has ended, without an error
    assert list(Path("p/cache").glob("tuning*"))

    Path("more.txt").write_text("zebra quiz\n")
    cli("add", "p", "more.txt")
    tab.press("/zebra quiz puzzle")
    expect(tab.locate("#found button").first).to_have_text("zebra quizsimilar meaning")
    tab.press("Enter", "Enter")
    tab.press("1")
    assert read_labels() == dict(enumerate(labels)) | expected | {300: "food"}


def test_a_label_that_was_not_saved_is_said_so_and_its_text_stays(
    serve, open_tab, read_labels, tickets
):
    server = serve("p")
    tab, limit = open_tab(server), resource.getrlimit(resource.RLIMIT_FSIZE)
    first_row = tab.press("2")
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, limit[1]))
    row = tab.press("1")
    expect(tab.locate("#failure")).to_contain_text("This label was not saved: cannot save to")
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limit)
    tab.press("x", "Escape", delay=100)  # a name, whose first key has no label to retract
    assert (tab.row, read_labels()) == (row, {first_row: "sport"})
    assert (tab.press("1"), read_labels()[row]) == (row, "food")
    expect(tab.locate("#failure")).to_be_hidden()
    server.stop(signal.SIGKILL)
    tab.press("1")
    expect(tab.locate("#failure")).to_contain_text("not saved: the server does not answer")


def test_markup_stays_text_and_fits_a_narrow_window_in_light_and_dark(cli, start_server, open_tab):
    texts = [f"{MARKUP} {row} {'w' * 300}" for row in range(3)]
    columns = {"text": texts, "label": [MARKUP, "__proto__", ""], "note": MARKUP}
    pd.DataFrame(columns).to_csv("<b>.csv", index=False)
    cli("init", "<b>.csv", "--text-column", "text")
    tab = open_tab(start_server(directory="<b>.csv.activegp"))
    page = tab.page
    page.set_viewport_size({"width": 320, "height": 640})
    tab.click("summary")
    tab.press("/onerror")
    for selector in ("#text", "#choices", "#classes", "#earlier", "#found", "#filter", "#cells"):
        expect(tab.locate(selector)).to_contain_text(MARKUP)
    expect(tab.locate("#name")).to_have_text("<b>.csv")
    assert tab.locate("body img, body script").count() == 0
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 320
    brightness = {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("() => getComputedStyle(document.body).backgroundColor")
        brightness[scheme] = int(re.search(r"\d+", colour)[0])
    assert brightness["dark"] < 50 < 200 < brightness["light"]
    tab.press("Escape", "2")
    expect(tab.locate("#text")).to_contain_text("Nothing is left")
