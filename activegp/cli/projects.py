"""What the commands on a project share: finding it, and saying what became of a file."""

import argparse
import csv
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from activegp.cli.options import add_encoder_option, add_table_options, print_notes
from activegp.project.project import Project
from activegp.project.store import holds_project

if TYPE_CHECKING:
    from activegp.project.intake import Intake
    from activegp.tables.input_file import ReadOptions


def add_project_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="DIR", help="the project's folder")


def add_output_option(parser: argparse.ArgumentParser, more: str = "") -> None:
    formats = "its extension chooses .csv, .tsv, .jsonl, .xlsx or .parquet" + more
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help=formats)


def add_labels_switch(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-labels", action="store_true", help="take no labels from the file")


def add_classes_switch(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--add-classes", action="store_true", help="accept new classes from the file"
    )


def add_creation_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--classes", type=_names, default=[], metavar="A,B,C", help="if you know them"
    )
    parser.add_argument(
        "--fine-tune", action="store_true", help="train the encoder as labels double"
    )
    add_labels_switch(parser)
    add_encoder_option(parser)
    add_table_options(parser)


def folder_beside(file: Path) -> Path:
    file = file.resolve() if file.name in ("", "..") else file
    return file.with_name(f"{file.name}.activegp")


def open_project(options: argparse.Namespace) -> Project:
    """A source stands for the project beside it. An --encoder is kept from now on."""
    path: Path = options.project
    is_source = path.is_file() or (not holds_project(path) and holds_project(folder_beside(path)))
    project = Project.open(folder_beside(path) if is_source else path)
    name = getattr(options, "encoder", None)
    if name and (name := _lasting(name)) != project.settings.encoder:
        from activegp.encoders import Encoder

        # An encoder that cannot be found raises here, and so replaces none.
        project.configure(encoder=Encoder(name).name, encoder_revision=None)
    return project


def create(folder: Path, file: Path, options: argparse.Namespace) -> None:
    from activegp.project.intake import create_project

    encoder = options.encoder and _lasting(options.encoder)
    settings = {"classes": options.classes, "encoder": encoder, "fine_tune": options.fine_tune}
    intake = create_project(folder, file, hints(options), **settings)
    print(f"Made the project {folder}: {intake.rows:,} rows, {intake.labels:,} of them labelled")
    print_intake(intake)
    if intake.labels == intake.rows:
        again = command("label", file, "--project", Path("NEW_DIR"), "--no-labels")
        print_notes(
            [f"every row has a label, so you can review them; to label afresh, run {again}"]
        )


def hints(options: argparse.Namespace) -> "ReadOptions":
    from activegp.tables.input_file import ReadOptions

    labels = not getattr(options, "no_labels", False)
    if options.label_column and not labels:
        raise ValueError("give --label-column or --no-labels, not both")
    return ReadOptions(
        text_columns=options.text_column,
        label_column=options.label_column,
        sheet=options.sheet,
        labels=labels,
        encoding=options.encoding,
        header_rows=options.header_row,
    )


def print_intake(intake: "Intake") -> None:
    print(intake.source.columns_used)
    if names := intake.classes:
        more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
        print(f"New classes: {', '.join(map(repr, names[:12]))}{more}")
    print_notes(intake.notes)


def command(*words: str | Path) -> str:
    return f"`activegp {shlex.join(map(str, words))}`"


def _names(text: str) -> list[str]:
    """A name with a comma goes in double quotes."""
    return [
        name for row in csv.reader(text.splitlines(), skipinitialspace=True) for name in row if name
    ]


def _lasting(encoder: str) -> str:
    """A folder must be found from any other, too."""
    path = Path(encoder).expanduser()
    return str(path.resolve()) if path.is_dir() else encoder
