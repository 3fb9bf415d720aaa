import tracemalloc

import pytest

from activegp.tables.text_decoding import EncodedText

GERMAN = "Die Lieferung kam zu spät, und die Größe passt überhaupt nicht"
RUSSIAN = "Посылка пришла поздно, и коробка была повреждена"
POLISH = "Przesyłka dotarła późno, a pudełko było uszkodzone, proszę o zwrot pieniędzy"
ENGLISH = "The café charged me £5 \N{EN DASH} twice"


@pytest.mark.parametrize("ascii_line_count", [0, 300])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (ENGLISH, "cp1252"),
        (ENGLISH, "utf-16-le"),
        (GERMAN, "mac-roman"),
        (GERMAN, "utf-32"),
        (RUSSIAN, "koi8-r"),
        (RUSSIAN, "cp1251"),
        (POLISH, "iso8859-2"),
        (POLISH, "cp1250"),
        ("荷物が届きませんでした。返金してください", "cp932"),
        ("1+2-3 +AGE- ~{ab~} \x00", "utf-8"),
    ],
)
def test_encoding_is_detected(text, encoding, ascii_line_count):
    lines = ["text\n", *["Where is my parcel?\n"] * ascii_line_count, f"{text}\n"]
    assert list(EncodedText("".join(lines).encode(encoding))) == lines


@pytest.mark.parametrize("terminator", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("line_count", [1, 3000])
@pytest.mark.parametrize("text", [ENGLISH, RUSSIAN])
@pytest.mark.parametrize("invalid_line", [b"cut \xc3", GERMAN.encode("cp1252")])
def test_utf8_with_an_invalid_line_is_refused_at_that_line(
    text, line_count, invalid_line, terminator
):
    data = terminator.join([*[text.encode()] * line_count, invalid_line, b"last"])
    with pytest.raises(ValueError, match=f"line {line_count + 1} is not valid utf-8.*--encoding"):
        list(EncodedText(data))


def test_a_given_encoding_overrides_detection():
    text = EncodedText("Sõna €".encode("iso8859-15"), "latin9")
    assert (list(text), text.encoding) == (["Sõna €"], "iso8859-15")


def test_one_emoji_does_not_multiply_peak_memory(read):
    data = ("text\n" + ("word " * 400 + "end\n") * 2500 + "🙂\n").encode()
    tracemalloc.start()
    try:
        assert read(data).texts[-1] == "🙂"
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 4 * len(data)
