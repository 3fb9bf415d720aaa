import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from activegp.tables.html_text import extract_text


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (
            "<!DOCTYPE html><html><head><title>Mail</title><style>p {color: red}</style></head>"
            '<body><div style="DISPLAY: none"><p hidden>Preview</p></div><!-- note -->'
            "<p>Dear&nbsp;team,\n  my <b>ca</b>rd</p><script>track()</script>broke</body></html>",
            "Dear team, my card\nbroke",
        ),
        (
            "<table><tr><td>Order</td><td>12</td></tr><tr><td>Late</td></tr></table>",
            "Order 12\nLate",
        ),
        ("Hi team,<div>Where is it?</div>", "Hi team,\nWhere is it?"),
        ("A fine film.<br /><br />See it &amp; weep", "A fine film.\nSee it & weep"),
        ('See <a href="https://example.org">this page</a>', "See this page"),
        ("<p>It fails:</p><pre>a &lt; b\nc</pre>", "It fails:\na < b\nc"),
        ("<html><body><p>Cut off in the mid", "Cut off in the mid"),
        ("<div><br></div>", ""),
    ],
)
def test_html_gives_its_visible_text(cell, expected):
    assert extract_text(cell) == expected


@pytest.mark.parametrize(
    "cell",
    [
        "if a < b and b > c, I <3 it &amp; more",
        "Kim <kim@example.org> wrote:\n\n> hello",
        "<script>alert(1)</script>",
        '<img src=x onerror="alert(1)">',
        "Why does <script>run()</script> not work in my <div> or <p>Hello</p>?",
        'My <ul><li>a</li><li>b</li></ul> and <div style="x">c</div> look wrong',
        "<div> is not closed in my template",
        "Should I use <br> or `<br/>` here?",
        "It costs <DECIMAL> pounds, <name>",
    ],
)
def test_prose_stays_as_typed(cell):
    assert extract_text(cell) == cell


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"])))
def test_escaped_text_is_recovered(text):
    assert extract_text(f"<p>{html.escape(text)}</p>") == " ".join(text.split())
