"""Options and output that are not particular to one command."""

import argparse
import pkgutil
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from activegp._strategies import STRATEGIES

if TYPE_CHECKING:
    from activegp.acquisition.strategies import Strategy


def add_command(
    commands: Any, name: str, run: Callable[[argparse.Namespace], None], summary: str
) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(command=run)
    return parser


def print_notes(notes: list[str]) -> None:
    for note in notes:
        print(f"Note: {note}", flush=True)


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"give a whole number of at least 1, not {text!r}")
    return int(text)


def add_encoder_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoder",
        metavar="NAME",
        help="a model on the Hugging Face hub, as NAME or NAME@REVISION, or a directory "
        "(default: by language)",
    )


def add_table_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("where the table leaves doubt").add_argument
    add("--text-column", action="append", default=[], metavar="NAME", help="repeat to join columns")
    add("--label-column", metavar="NAME")
    add("--sheet", metavar="NAME", help="of a workbook, or the key of a list in a .json file")
    add("--header-row", type=_parse_header_rows, metavar="N", help="or N-M for several, or none")
    add("--encoding", type=_parse_encoding, metavar="NAME", help="such as cp1252 or mac-roman")


def _parse_header_rows(text: str) -> range:
    if text.casefold() == "none":
        return range(0)
    match = re.fullmatch(r"([1-9]\d{0,5})(?:-(\d{1,6}))?", text)
    if not match or not (rows := range(int(match[1]), int(match[2] or match[1]) + 1)):
        raise argparse.ArgumentTypeError(f"give a row number from 1, N-M or none, not {text!r}")
    return rows


def _parse_encoding(text: str) -> str:
    try:
        "a".encode(text)
    except (LookupError, ValueError):
        raise argparse.ArgumentTypeError(f"{text!r} is not a text encoding") from None
    return text


def load_strategy(name: str) -> "Strategy":
    """Return a built-in strategy's name, or the function that `module:function` names."""
    if name in STRATEGIES:
        return name
    if ":" not in name:
        choices = ", ".join(STRATEGIES)
        raise ValueError(f"unknown strategy {name!r}; choose from {choices}, or module:function")
    sys.path.insert(0, str(Path.cwd()))  # as `python -m` does
    try:
        function = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise ValueError(
            f"cannot load the strategy {name!r} ({error}); "
            "for `score` in the file mine.py of this folder, write mine:score"
        ) from None
    finally:
        sys.path.remove(str(Path.cwd()))
    if not callable(function):
        raise ValueError(f"the strategy {name!r} is not a function; name one that scores draws")
    return function
