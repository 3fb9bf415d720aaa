"""No ordinary sequence of keys or clicks stores a label that the user did not mean."""

import pytest
from playwright.sync_api import expect

from activegp.project.project import Project

CLASSES = ["food", "sport", "weather"]


def send_key(tab, key, code, **fields):
    """Send a keydown as another keyboard layout, or an input method, would."""
    tab.advance_clock()
    session = tab.page.context.new_cdp_session(tab.page)
    session.send("Input.dispatchKeyEvent", {"type": "keyDown", "key": key, "code": code} | fields)
    tab.wait_until_idle()


def test_a_double_press_or_a_held_key_is_one_action(start_server, open_tab, read_labels):
    tab = open_tab(start_server(CLASSES))
    expected = {tab.press("11", interval=200): "food", tab.press("23", interval=30): "sport"}
    expect(tab.locate("#notice")).to_have_text("A double press counts once.")
    expected[tab.row] = "weather"
    for _ in range(3):
        tab.advance_clock(500)
        tab.page.keyboard.down("3")
        tab.wait_until_idle()
    tab.page.keyboard.up("3")
    skipped_row = tab.press("ArrowRight", "ArrowRight", interval=200)
    tab.press("ArrowLeft", "ArrowLeft", interval=200)
    assert (tab.row, read_labels()) == (skipped_row, expected)


def test_a_double_click_is_one_action(start_server, open_tab, read_labels):
    tab = open_tab(start_server(CLASSES))

    def double_click_slowly(selector):
        row = tab.row
        tab.click(selector)
        tab.advance_clock(450)
        tab.page.mouse.down(click_count=2)
        tab.page.mouse.up(click_count=2)
        tab.wait_until_idle()
        return row

    labelled_row, skipped_row = double_click_slowly("#choice-1"), double_click_slowly("#skip")
    expect(tab.locate("#count")).to_have_text("1 of 30 labelled, 1 skipped")
    double_click_slowly("#undo")
    tab.press(" ", "Enter")
    assert (tab.row, read_labels()) == (skipped_row, {labelled_row: "sport"})


def test_a_fast_labeller_loses_no_key(start_server, open_tab, read_labels):
    tab = open_tab(start_server(CLASSES))
    tab.advance_clock()
    expected = {tab.press(key, delay=260): CLASSES[int(key) - 1] for key in "1112331"}
    expected[tab.press("wea", "Enter", delay=300, interval=40)] = "weather"
    expected[tab.press("s", "Enter", delay=100, interval=40)] = "sport"
    tab.press("2", "ArrowLeft", delay=300, interval=40, wait=False)
    tab.wait_until_idle()
    assert read_labels() == expected


def test_keys_during_a_slow_save_label_no_unseen_text(start_server, open_tab, read_labels):
    server = start_server(CLASSES)
    tab = open_tab(server)
    with server.desk.lock_project():
        first_row = tab.press("1", "1", interval=1000, wait=False)
        expect(tab.locate("#notice")).to_contain_text("had not appeared yet")
    tab.wait_until_idle()
    with server.desk.lock_project():
        second_row = tab.press("2", wait=False)
        tab.advance_clock(1000)
    tab.wait_until_idle()
    tab.press("2", delay=100)
    expect(tab.locate("#notice")).to_contain_text("only just appeared")
    assert read_labels() == {first_row: "food", second_row: "sport"}


def test_typing_straight_after_enter_loses_no_letter(start_server, open_tab, read_labels):
    server = start_server(CLASSES)
    tab = open_tab(server)
    with server.desk.lock_project():
        first_row = tab.press("food", "Enter", "wea", wait=False)
    tab.wait_until_idle()
    expect(tab.locate("#find")).to_have_value("wea")
    with server.desk.lock_project():
        second_row = tab.press("ther", "Enter", "/num", wait=False)
    tab.press("ber 12")
    expect(tab.locate("#query")).to_have_value("number 12")
    assert read_labels() == {first_row: "food", second_row: "weather"}


def test_a_name_within_another_is_stored_as_typed(start_server, open_tab, read_labels):
    tab = open_tab(start_server(["not spam", "irrelevant", "urgent_later", "P10", "harmless"]))
    names = ["spam", "relevant", "urgent", "P1", "spam"]
    expected = {tab.press(name, "Enter", "Enter"): name for name in names}
    row = tab.press("urg", "Enter", "Enter")
    expect(tab.locate("#notice")).to_contain_text("Type more of the name")
    tab.press("ArrowDown", "Enter")
    expected[row] = "urgent_later"
    row = tab.press("harm", "Enter", "Enter")
    assert (tab.row, read_labels()) == (row, expected)
    tab.press("ArrowUp", "Enter", "Enter")
    assert read_labels() == expected | {row: "harm"}


@pytest.mark.parametrize(
    ("classes", "names"),
    [
        (["false", "delivery"], ["2FA problem", "2FA problem", "1 star", "2D"]),
        ([*"abcdefghij"], ["404", "24/7 help", "2024 taxes"]),
        (["+1", "-1", ".NET"], ["+1", ".NET"]),
    ],
)
def test_no_shortcut_intercepts_a_name(start_server, open_tab, read_labels, classes, names):
    tab = open_tab(start_server(classes))
    expected = {tab.press(name, "Enter", "Enter"): name for name in names}
    assert read_labels() == expected
    with Project.open("p") as project:
        assert set(project.classes.names) == {*classes, *names}


def test_a_slowly_typed_number_labels_no_row(start_server, open_tab, read_labels):
    tab = open_tab(start_server(CLASSES))
    expected = {tab.press("1"): "food"}
    expected[tab.press(*"321", " go", "Enter", "Enter", delay=700, interval=400)] = "321 go"
    assert read_labels() == expected


def test_a_name_typed_during_a_slow_save_labels_its_own_row(start_server, open_tab, read_labels):
    server = start_server(CLASSES)
    tab = open_tab(server)
    with server.desk.lock_project():
        first_row = tab.press("2FA problem", "Enter", "Enter", "3D", wait=False)
    tab.wait_until_idle()
    second_row = tab.press(" print", "Enter", "Enter")
    assert read_labels() == {first_row: "2FA problem", second_row: "3D print"}


def test_a_digit_in_the_empty_class_box_is_a_class_key(start_server, open_tab, read_labels):
    tab = open_tab(start_server(CLASSES))
    tab.click("#find")
    row = tab.press("1", "Enter", "Enter")
    assert read_labels() == {row: "food"}


def test_a_digit_goes_to_the_class_of_that_name_or_starts_one(start_server, open_tab, read_labels):
    tab = open_tab(start_server(list(map(str, range(13)))))
    rows = [tab.press("0"), tab.press("12", "Enter"), tab.press("1", "Enter"), tab.press("2")]
    assert read_labels() == dict(zip(rows, ["0", "12", "1", "2"], strict=True))


def test_keys_of_an_ime_composition_are_no_shortcuts(start_server, open_tab, read_labels):
    tab = open_tab(start_server(["请求", "投诉"]))
    session, first_row = tab.page.context.new_cdp_session(tab.page), tab.row

    def compose(draft, text):
        send_key(tab, "Process", "KeyT", windowsVirtualKeyCode=229)
        composition = {"text": draft, "selectionStart": 1, "selectionEnd": 1}
        session.send("Input.imeSetComposition", composition)
        for key in ("1", "ArrowRight", "Escape", "Enter"):
            send_key(tab, key, key)
        session.send("Input.insertText", {"text": text})
        send_key(tab, "Enter", "Enter", windowsVirtualKeyCode=229)  # Safari's order of events

    compose("tousu", "投诉")
    assert (tab.row, read_labels()) == (first_row, {})
    tab.press("Enter")
    compose("1", "\N{FULLWIDTH DIGIT ONE}")
    second_row = tab.press("Enter")
    assert read_labels() == {first_row: "投诉", second_row: "请求"}


def test_shortcuts_follow_the_keyboard_layout(start_server, open_tab, read_labels):
    tab, alt, control, shift = open_tab(start_server(["food", "été", "sport"])), 1, 2, 8
    expected = {tab.row: "food"}
    send_key(tab, "1", "Digit1", text="1", modifiers=shift)  # French
    send_key(tab, "é", "Digit2", text="é")
    expect(tab.locate("#find")).to_have_value("é")
    expected[tab.press("Enter")] = "été"
    expected[tab.row] = "sport"
    send_key(tab, "\N{EXTENDED ARABIC-INDIC DIGIT THREE}", "Digit3")
    row = tab.press("1")
    send_key(tab, "я", "KeyZ", modifiers=control)  # Russian
    send_key(tab, "y", "KeyZ", modifiers=control)  # German
    send_key(tab, "ArrowRight", "Numpad6")
    send_key(tab, "1", "Digit1", modifiers=alt)
    send_key(tab, "ż", "KeyZ", text="ż", modifiers=alt | control)  # Polish, with AltGr
    assert (tab.row, read_labels()) == (row, expected)


def test_keys_after_using_a_select_go_to_the_text(start_server, open_tab, read_labels):
    tab = open_tab(start_server(CLASSES))
    tab.locate("#format").focus()
    expected = {tab.press("ArrowDown", "2"): "sport"}
    tab.locate("#format").focus()
    tab.press("ArrowRight")
    tab.locate("#filter").focus()
    expected[tab.press("food", "Enter")] = "food"
    expect(tab.locate("#format")).to_have_value("csv")
    expect(tab.locate("#filter")).to_have_value("all")
    tab.locate("#labels").focus()
    tab.press("Tab", "ts")  # straight after Tab, letters are the select's
    expect(tab.locate("#format")).to_have_value("tsv")
    assert read_labels() == expected


def test_repeated_searches_by_keyboard_retain_the_focus(start_server, open_tab, read_labels):
    tab = open_tab(start_server(CLASSES))
    for row in (12, 25):
        tab.press(f"/number {row}", "Enter")
        expect(tab.locate(f'#found [data-row="{row}"]')).to_be_focused()
        tab.press("1")
        expect(tab.locate("#notice")).to_contain_text("Enter opens the selected row")
        tab.press("Enter", "Enter")
        tab.press("2")
    assert read_labels() == {12: "sport", 25: "sport"}
