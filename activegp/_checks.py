"""Checks of options, cells and names, with one wording wherever they are taken."""

import math
import re
from collections.abc import Collection
from numbers import Integral, Real

_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NAME_TOKEN = re.compile(r"[^\W\d_]+|[#№]")
# Both patterns match a name's lowercase tokens, joined by spaces.
_IDENTIFIER_NAME = re.compile(
    r"unnamed|row|(row )?(idx|index)|serial|pk|pmid|doi|id .+"
    r"|(.+ )?(id|uid|uuid|guid|identifier|key)"
    r"|(.+ )?(number|num|nr|(?<!yes )(?<!or )no|[#№])"
    r"|(row|user|item|order|ticket|record|customer)(id|num|number)"
)
_QUANTITY_NAME = re.compile(
    r"\b(age|amount|area|balance|cost|count|distance|duration|height|income|length|mileage"
    r"|population|price|quantity|revenue|salary|score|size|total|volume|weight|width|year)s?\b"
    r"|^(n|no|num|number|#) (?!id$)"
)


def check_count(name: str, value: object, *, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}")


def check_positive(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number above zero, not {value!r}")


def check_share(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must be a number between 0 and 1, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"unknown {name} {value!r}; choose from {', '.join(choices)}")


def has_identifier_name(name: str) -> bool:
    """Return whether a column's name is that of a row identifier.

    >>> [has_identifier_name(name) for name in ("Ticket number", "userId", "number of rooms")]
    [True, True, False]
    """
    return not name.strip() or bool(_IDENTIFIER_NAME.fullmatch(_normalize_name(name)))


def has_quantity_name(name: str) -> bool:
    """Return whether a column's name is that of a measurement, such as `unit_price`."""
    return bool(_QUANTITY_NAME.search(_normalize_name(name)))


def is_missing(value: object) -> bool:
    """Whether a cell holds None, NaN or one of pandas' markers for nothing."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value
        return True


def _normalize_name(name: str) -> str:
    return " ".join(_NAME_TOKEN.findall(_CAMEL_CASE_BOUNDARY.sub(" ", name).lower()))
