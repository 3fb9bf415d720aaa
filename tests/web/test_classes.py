"""Adding, renaming, merging and removing classes on the page."""

from playwright.sync_api import expect

CLASSES = ["food", "sport", "weather"]


def expect_classes(tab, *keys_and_names):
    expect(tab.locate("#choices > *")).to_have_text(list(keys_and_names))


def test_undo_removes_a_class_that_the_tab_added(start_server, open_tab, read_labels):
    tab = open_tab(start_server(["spam"]))
    row = tab.press("spma", "Enter", "Enter")
    tab.press("+", "2FA problem", "Enter")
    expect_classes(tab, "1spam", "2spma", "32FA problem")
    assert read_labels() == {row: "spma"}
    tab.press("ArrowLeft")
    assert read_labels() == {row: "spma"}
    tab.press("ArrowLeft")
    expect_classes(tab, "1spam")
    assert (tab.row, read_labels()) == (row, {})


def test_a_class_added_in_another_tab_moves_no_key(start_server, open_tab, read_labels):
    server = start_server(CLASSES)
    tab = open_tab(server)
    tab.press("s")
    server.desk.add_class("other tab", "1st service")
    expect_classes(tab, "sport", "1st service", "New class: s")
    expected = {tab.press("Enter"): "sport", tab.press("1"): "food"}
    expect_classes(tab, "1food", "2sport", "3weather", "41st service")
    assert read_labels() == expected


def test_classes_are_renamed_merged_and_removed(start_server, open_tab, read_labels):
    tab = open_tab(start_server([*CLASSES, "unused"]))
    first_row, second_row = tab.press("1"), tab.press("2")
    tab.click('#classes [value="food"]')
    expect(tab.locate("#remove")).to_be_disabled()
    tab.press("Sport", "Enter")
    expect(tab.locate("#failure")).to_contain_text("'sport' exists already")
    tab.click('#classes [value="food"]')
    tab.press("2 meals", "Enter")
    assert read_labels() == {first_row: "2 meals", second_row: "sport"}

    tab.click('#classes [value="sport"]')
    tab.page.select_option("#merge-target", "weather")
    tab.click("#merge")
    tab.click('#classes [value="unused"]')
    tab.click("#remove")
    expect_classes(tab, "12 meals", "23weather")
    third_row = tab.press("1")
    assert read_labels() == {first_row: "2 meals", second_row: "weather", third_row: "2 meals"}
