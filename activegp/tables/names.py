"""One spelling for names and labels that people type in several ways."""

import re
import unicodedata

MAX_CLASSES = 1000
TEXT_NAME = "text"
LABEL_NAME = "label"

_WHOLE = re.compile(r"(-?\d+)[.,]0+")


def fold(name: str) -> str:
    return " ".join(name.casefold().split())


def label_name(cell: str) -> str:
    """A label without stray spaces, and with `1.0` as `1`."""
    name = " ".join(cell.split())
    return whole[1] if (whole := _WHOLE.fullmatch(name)) else name


def label_key(cell: str) -> str:
    """One spelling for `Spam`, `spam ` and `spam.`, or `1` and `1.0`. Empty means no label."""
    return label_name(unicodedata.normalize("NFKC", cell).casefold()).removesuffix(".")
