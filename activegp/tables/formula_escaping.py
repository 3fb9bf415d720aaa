"""Keeping a spreadsheet from running a cell of a CSV file: an apostrophe goes before it.

>>> [shield(cell) for cell in ("=1+1", "-5.5", "-", "'=1+1")]
["'=1+1", '-5.5', '-', "''=1+1"]
>>> [unshield(cell) for cell in ("'=1+1", "'tis", "''=1+1")]
['=1+1', "'tis", "'=1+1"]
"""

import re

_FORMULA = re.compile(r"'*\s*[=+\-@].", re.DOTALL)
_NUMBER = re.compile(r"'*[+-][\d.,]+(?:[eE][+-]?\d+)?%?")


def looks_like_formula(cell: str) -> bool:
    return _FORMULA.match(cell) is not None and not _NUMBER.fullmatch(cell)


def shield(cell: str) -> str:
    return "'" + cell if looks_like_formula(cell) else cell


def unshield(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and looks_like_formula(cell) else cell
