"""`activegp label`."""

import argparse
import threading
import webbrowser
from pathlib import Path
from typing import Any

from activegp.cli import projects
from activegp.cli.options import add_command
from activegp.project.journal import user_name
from activegp.project.project import Project, file_digest
from activegp.project.store import holds_project
from activegp.tables.names import fold
from activegp.tables.table import Table


def register(commands: Any) -> None:
    parser = add_command(commands, "label", run, "label a file or a project in the browser")
    add = parser.add_argument
    add(
        "target",
        type=Path,
        metavar="FILE|DIR",
        help="a table, a directory of .txt files, or a project's directory",
    )
    add("--project", type=Path, metavar="DIR", help="for a FILE (default: FILE.activegp)")
    add("--by", metavar="NAME", help="who gives the labels (default: you)")
    add("--port", type=_port, default=0, metavar="N", help="(default: any that is free)")
    add("--no-browser", action="store_true", help="only print the address")
    projects.add_creation_options(parser)


def run(options: argparse.Namespace) -> None:
    from activegp.web.server import serve

    def announce(address: str, launch: str) -> None:
        print(f"Label at {address}\nEach label is saved at once. Ctrl-C ends this.", flush=True)
        if not options.no_browser:
            threading.Thread(target=webbrowser.open, args=(launch,), daemon=True).start()

    with _open_or_create(options) as project:
        serve(project, options.by or user_name(), options.port, announce)
        project.refresh()
    predict = projects.command("predict", options.project, "--out", "predictions.xlsx")
    print(f"\n{len(project.log.labels):,} rows are labelled. To classify the rest, run {predict}")


def _open_or_create(options: argparse.Namespace) -> Project:
    from activegp.tables.readers import list_text_files

    target = options.target
    is_project = target.is_dir() and (holds_project(target) or not list_text_files(target))
    file = None if is_project else target
    if file is None and options.project:
        raise ValueError("--project is for a FILE; leave it out for a project's folder")
    folder = options.project = (
        (options.project or projects.folder_beside(file)) if file else options.target
    )
    if file and not holds_project(folder):
        projects.create(folder, file, options)
        return Project.open(folder)

    project = projects.open_project(options)
    anew = projects.command("label", file or "FILE", "--project", "NEW_DIR")
    if file and file.exists() and file_digest(file) not in dict(project.sources()).values():
        add, go_on = projects.command("add", folder, file), projects.command("label", folder)
        raise ValueError(
            f"{file} has changed since the project {folder} was made from it. Add its new rows "
            f"with {add}, start anew with {anew}, or go on with the old rows with {go_on}"
        )
    if _has_other_options(project, options) or (file and _has_other_texts(project, file, options)):
        raise ValueError(
            f"the project {folder} was made with other options; start anew with {anew}"
        )
    if missing := [name for name in options.classes if project.classes.find(name) is None]:
        project.add_classes(missing)
    if options.fine_tune:
        project.configure(fine_tune=True)
    print(
        f"Going on with {folder}: {len(project.log.labels):,} of {project.size:,} rows are labelled"
    )
    return project


def _has_other_options(project: Project, options: argparse.Namespace) -> bool:
    """The same command may be run again, but other columns need another project."""
    from activegp.tables.column_inference import get_named_column

    settings, label = project.settings, options.label_column
    table = Table(settings.columns, [], [])
    try:
        text_columns = [get_named_column(table, name, "") for name in options.text_column]
        label_column = (
            settings.label_column if label is None else get_named_column(table, label, "")
        )
    except ValueError:
        return True
    return (
        (options.no_labels and label_column is not None)
        or label_column != settings.label_column
        or text_columns not in ([], settings.text_columns)
        or (options.sheet is not None and fold(options.sheet) != fold(settings.sheet or ""))
    )


def _has_other_texts(project: Project, file: Path, options: argparse.Namespace) -> bool:
    """A project stores no encoding or header row, so compare the texts that they give."""
    if not file.exists() or (options.encoding is None and options.header_row is None):
        return False
    from activegp.project.intake import read_like

    texts = read_like(project, file, projects.hints(options)).texts
    if len(project.sources()) == 1:
        return texts != project.texts()
    return not set(texts) <= set(project.texts())


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"give a port from 0 to 65535, not {text!r}")
    return int(text)
