"""Extraction of the visible text from cells that hold HTML.

>>> extract_text("<div>Fish &amp; chips<p>Two, please</p></div>")
'Fish & chips\\nTwo, please'
>>> extract_text("Why does my <script> not run if a < b?")
'Why does my <script> not run if a < b?'
"""

import re

_BLOCK_TAGS = (
    *("address", "article", "aside", "blockquote", "br", "center", "dd", "div", "dl", "dt"),
    *("figcaption", "footer", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "li", "main"),
    *("nav", "ol", "p", "pre", "section", "table", "tr", "ul"),
)
_INVISIBLE_SELECTOR = (
    "head, script, style, template, title, [hidden], "
    '[style*="display:none" i], [style*="display: none" i]'
)
_LINE_BREAK = "\N{PARAGRAPH SEPARATOR}"  # unlike "\n", which is only whitespace in HTML

_BLOCK = f"(?:{'|'.join(_BLOCK_TAGS)})"
_DOCUMENT_START = re.compile(
    r"\s*<(!doctype html|html[^<>]*>\s*<|\?xml[^<>]*>\s*<(!doc|html))", re.I
)
_FRAGMENT_START = re.compile(
    rf"\s*<(!--|({_BLOCK}|html|head|body|meta|style|span|font)[\s/>])", re.I
)
_END_TAG = re.compile(r"</[a-z][a-z\d]*>", re.I)
# Forms that generated HTML has, and that prose about HTML rarely has.
_INLINE_MARKUP = re.compile(
    r"[^\s`'\"(]<br ?/?>|<br ?/?>\s*<br|\s<br ?/?>\w"
    r"|<a [^<>]{0,200}href=.?(http|mailto)|<(span|font) [^<>]{0,200}style=",
    re.I,
)
_BLOCK_MARKUP = re.compile(rf"</{_BLOCK}>\s*<{_BLOCK}[\s>]|[\w,.!?]\n*<(div|p)[\s>]", re.I)
_QUOTED_CODE = re.compile(r"<script|```|`<", re.I)


def extract_text(cell: str) -> str:
    """Return the text that the model gets for `cell`: what a browser shows, if it is HTML."""
    if not cell.isascii():  # truncation can leave half of a surrogate pair, which becomes "?"
        encodable = cell.encode(errors="replace").decode()
        cell = cell if encodable == cell else encodable
    return _render_html(cell) if "<" in cell and _is_html(cell) else cell


def _is_html(cell: str) -> bool:
    if _DOCUMENT_START.match(cell) or (_FRAGMENT_START.match(cell) and _END_TAG.search(cell)):
        return True
    has_blocks = cell.rstrip().endswith(">") and _BLOCK_MARKUP.search(cell)
    return bool(has_blocks or _INLINE_MARKUP.search(cell)) and not _QUOTED_CODE.search(cell)


def _render_html(html: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    document = LexborHTMLParser(html)
    for node in reversed(document.css(_INVISIBLE_SELECTOR)):  # descendants before ancestors
        if node.tag != "html":
            node.decompose()
    for node in reversed(document.css("pre")):
        node.replace_with(f"\n{node.text()}\n".replace("\n", _LINE_BREAK))
    for node in document.css(", ".join(_BLOCK_TAGS)):
        node.insert_before(_LINE_BREAK)
        node.insert_after(_LINE_BREAK)
    for node in document.css("td, th"):
        node.insert_after(" ")
    lines = (" ".join(line.split()) for line in document.text().split(_LINE_BREAK))
    return "\n".join(filter(None, lines))
