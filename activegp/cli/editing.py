"""`activegp init`, `add` and `classes`: what a project is made of."""

import argparse
from collections import Counter
from pathlib import Path
from typing import Any

from activegp.cli import projects
from activegp.cli.options import add_command, add_table_options

_TABLE = "a table with a column of texts, or one text a line"


def register(commands: Any) -> None:
    parser = add_command(commands, "init", init, "make a project from a file of texts")
    parser.add_argument("file", type=Path, metavar="FILE", help=_TABLE)
    parser.add_argument("--project", type=Path, metavar="DIR", help="(default: FILE.activegp)")
    projects.add_creation_options(parser)

    parser = add_command(commands, "add", add, "add the rows of a file that a project lacks")
    projects.add_project_argument(parser)
    parser.add_argument("file", type=Path, metavar="FILE", help=_TABLE)
    projects.add_labels_switch(parser)
    projects.add_classes_switch(parser)
    add_table_options(parser)

    parser = add_command(commands, "classes", classes, "list, add, rename, merge or remove classes")
    projects.add_project_argument(parser)
    parser.add_argument("--add", action="append", default=[], metavar="NAME")
    merging = "renaming onto a class that exists merges the two"
    parser.add_argument(
        "--rename", action="append", default=[], nargs=2, metavar=("OLD", "NEW"), help=merging
    )
    unused = "a class that is the label of no row"
    parser.add_argument("--remove", action="append", default=[], metavar="NAME", help=unused)


def init(options: argparse.Namespace) -> None:
    folder = options.project or projects.folder_beside(options.file)
    projects.create(folder, options.file, options)
    batch = projects.command("query", folder, "--out", "batch.xlsx")
    print(f"Next: {projects.command('label', folder)}, or {batch}")


def add(options: argparse.Namespace) -> None:
    from activegp.project.intake import add_file

    with projects.open_project(options) as project:
        hints = projects.hints(options)
        intake = add_file(project, options.file, hints, new_classes=options.add_classes)
    print(f"Added {intake.rows:,} rows and {intake.labels:,} labels; {project.size:,} rows in all")
    projects.print_intake(intake)


def classes(options: argparse.Namespace) -> None:
    with projects.open_project(options) as project:
        done = []
        if options.add or options.rename or options.remove:
            with project.changing():
                project.add_classes(options.add)
                for old, new in options.rename:
                    before = len(project.classes.names)
                    project.rename_class(old, new)
                    merged = len(project.classes.names) < before
                    verb = "Merged {!r} into {!r}" if merged else "Renamed {!r} to {!r}"
                    done.append(verb.format(old, project.classes.find(new)))
                for name in options.remove:
                    project.remove_class(name)
                    done.append(f"Removed {name!r}")
    counts = Counter(project.log.labels.values())
    lines = [f"{counts[name]:8,}  {name}" for name in project.classes.names]
    print(*done, *(lines or ["There are no classes yet; add one with --add NAME"]), sep="\n")
