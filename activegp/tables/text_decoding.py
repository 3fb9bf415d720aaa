"""Decoding of text files, line by line."""

import codecs
import io
from collections.abc import Iterator
from itertools import filterfalse, islice

_SAMPLE_LINES = 2000
_CONTEXT_BYTES = 100
_MIN_CONFIDENCE = 0.03
_MAX_ACCIDENTAL_UTF8_FRACTION = 0.02  # of the non-ASCII lines of a file in a legacy encoding
# chardet prefers these to Windows-1252 for ordinary Windows files.
_EXCLUDED_ENCODINGS = ("iso8859-15", "mac-latin2", "mac-iceland")


class EncodedText:
    """The bytes of a text file. As one string, a single emoji would quadruple their size."""

    def __init__(self, data: bytes, encoding: str | None = None) -> None:
        self._data = data
        self.encoding = codecs.lookup(encoding or _detect_encoding(data)).name

    def __iter__(self) -> Iterator[str]:
        """Yield the lines with their terminators. Raises ValueError at an invalid byte."""
        buffer = io.BytesIO(self._data)
        file = io.TextIOWrapper(buffer, self.encoding, newline="")
        try:
            yield file.readline().removeprefix("\N{BYTE ORDER MARK}")
            yield from file
        except UnicodeDecodeError as error:
            offset = buffer.tell() - len(error.object) + error.start
            prefix = self._data[:offset].decode(self.encoding, errors="replace")
            line = prefix.count("\n") + prefix.count("\r") - prefix.count("\r\n") + 1
            raise ValueError(
                f"line {line} is not valid {self.encoding}; "
                "correct it, or name the file's encoding with --encoding"
            ) from None


def _detect_encoding(data: bytes) -> str:
    """Return UTF-8 for a file that is only partly UTF-8, so that decoding names the bad line."""
    head = data[:1000]
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or head.count(0) > len(head) / 5:
        sample = data
    else:  # a few ASCII lines tell the language, but many would outweigh the others
        lines = list(islice(filterfalse(bytes.isascii, data.splitlines()), _SAMPLE_LINES))
        utf8_count = sum(line.decode(errors="ignore").encode() == line for line in lines)
        if utf8_count >= _MAX_ACCIDENTAL_UTF8_FRACTION * len(lines):
            return "utf-8"
        sample = b"\n".join([*filter(bytes.isascii, head[:_CONTEXT_BYTES].splitlines()), *lines])

    from chardet import EncodingEra, detect

    eras = EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO | EncodingEra.LEGACY_MAC
    result = detect(
        sample,
        encoding_era=eras,
        prefer_superset=True,
        compat_names=False,
        exclude_encodings=_EXCLUDED_ENCODINGS,
    )
    return (result["confidence"] > _MIN_CONFIDENCE and result["encoding"]) or "utf-8"
