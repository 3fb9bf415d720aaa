"""`activegp export` and `predict`: what comes out of a project."""

import argparse
from pathlib import Path
from typing import Any

from activegp.cli import projects
from activegp.cli.options import add_command, add_encoder_option, add_table_options, print_notes
from activegp.cli.status import print_accuracy
from activegp.project import status as standing
from activegp.project.outputs import check_output, labelled_table, write_output


def register(commands: Any) -> None:
    parser = add_command(commands, "export", export, "write your own columns and the labels")
    projects.add_project_argument(parser)
    projects.add_output_option(parser)
    parser.add_argument("--details", action="store_true", help="add who, when and at what cost")

    parser = add_command(commands, "predict", predict, "classify every row")
    projects.add_project_argument(parser)
    other = "texts to classify (default: the project's rows)"
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help=other)
    projects.add_output_option(parser)
    projects.add_labels_switch(parser)
    add_encoder_option(parser)
    add_table_options(parser)


def export(options: argparse.Namespace) -> None:
    with projects.open_project(options) as project:
        check_output(project, options.out)
        notes = write_output(
            project, options.out, *labelled_table(project, details=options.details)
        )
    print(f"Wrote {project.size:,} rows to {options.out}, {len(project.log.labels):,} labelled")
    print_notes(notes)


def predict(options: argparse.Namespace) -> None:
    from activegp.project.intake import read_like, survey_labels

    with projects.open_project(options) as project:
        check_output(project, options.out, *filter(None, [options.file]))
        source = options.file and read_like(project, options.file, projects.hints(options))
        if not project.log.varied:
            raise ValueError("to predict, the project needs labels of at least two classes")
        if source:
            suggested_fix = "add it with `activegp classes --add`, or pass --no-labels"
            survey_labels(source, project.classes, allow_new=False, suggested_fix=suggested_fix)
            print(source.columns_used, flush=True)
            print_notes(source.notes)

        from activegp.project.predicting import predicted_table

        names, rows, tally = predicted_table(project, source)
        notes = write_output(project, options.out, names, rows)
        estimate = None if source else standing.latest_estimate(project)
    counts = ", ".join(f"{count:,} {what}" for what, count in tally.items() if count)
    print(f"Wrote {len(rows):,} rows to {options.out}: {counts}")
    print_accuracy(estimate)
    print_notes(notes)
