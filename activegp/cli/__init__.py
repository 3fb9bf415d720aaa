"""The command line. Commands import torch only once their input has been checked."""

import argparse
import io
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from activegp.cli import batches, editing, evaluate, label, results, simulate, status


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.suggest_on_error = True  # "maybe you meant 'predict'?"

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"activegp: {message}; see '{self.prog} --help'\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # a quarter of a quick command's time

        print(version("activegp"))
        parser.exit()


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="activegp", description="Active learning with fast Gaussian processes.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (label, editing, batches, status, results, simulate, evaluate):
        module.register(commands)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a column's name may not fit the console
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain(f"warning: {message}")
            options.command(options)
    except (ValueError, OSError) as error:
        _complain(str(error))
        return 1
    except KeyboardInterrupt:
        _complain("interrupted")
        return 130
    return 0


def _complain(message: str) -> None:
    print("activegp:", " ".join(message.splitlines()), file=sys.stderr)
