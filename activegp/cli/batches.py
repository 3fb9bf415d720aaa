"""`activegp query` and `teach`: labelling in a spreadsheet or a script."""

import argparse
import math
from pathlib import Path
from typing import Any

from activegp.cli import projects
from activegp.cli.options import (
    add_command,
    add_encoder_option,
    add_table_options,
    count,
    print_notes,
)
from activegp.project.journal import Author
from activegp.project.outputs import check_output, is_for_label_studio, write_batch


def register(commands: Any) -> None:
    parser = add_command(commands, "query", query, "write the next rows to label to a table")
    projects.add_project_argument(parser)
    parser.add_argument("-n", type=count, default=25, metavar="N", help="rows (default: 25)")
    projects.add_output_option(parser, ", or .json for Label Studio")
    add_encoder_option(parser)

    parser = add_command(commands, "teach", teach, "take the labels of a filled-in table")
    projects.add_project_argument(parser)
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a batch or an export, with `label` filled in")
    who = parser.add_mutually_exclusive_group()
    who.add_argument("--by", metavar="NAME", help="who gave the labels (default: you)")
    who.add_argument("--model", metavar="NAME", help="the model that gave them instead")
    add("--price", type=_price, default=1.0, metavar="COST", help="of each label (default: 1)")
    add("--overrule", action="store_true", help="take labels that were corrected since, too")
    add("--confirm", action="store_true", help="store an export's unchanged labels as yours, too")
    projects.add_classes_switch(parser)
    add_table_options(parser)


def query(options: argparse.Namespace) -> None:
    with projects.open_project(options) as project:
        check_output(project, options.out, batch=True)

        from activegp.project.learner import ProjectLearner

        learner = ProjectLearner(project)
        rows = learner.query(options.n).tolist()
        suggested = learner.suggestions(rows)
        batch = [(row, learner.texts[row], suggested.get(row)) for row in rows]
        notes = write_batch(project, options.out, batch)
        if project.log.labels:
            learner.estimate()
    print(
        f"Wrote {len(rows):,} rows to {options.out}" + ("" if rows else ": none is left to label")
    )
    print_notes(notes)
    if rows and is_for_label_studio(options.out):
        teach = projects.command("teach", options.project, "EXPORT.json")
        print(f"Import them into Label Studio, export its project as JSON, then run {teach}")
    elif rows:
        teach = projects.command("teach", options.project, options.out)
        print(f"Fill in `label`, then run {teach}")


def teach(options: argparse.Namespace) -> None:
    from activegp.project.teaching import teach_file

    name = options.model or options.by
    author = Author(name, "teach", bool(options.model)) if name else None
    with projects.open_project(options) as project:
        intake = teach_file(
            project,
            options.file,
            projects.hints(options),
            author,
            price=options.price,
            new_classes=options.add_classes,
            overrule=options.overrule,
            confirm=options.confirm,
        )
    total = f"{len(project.log.labels):,} of {project.size:,} rows are labelled"
    print(f"Saved {intake.labels:,} labels; {total}", flush=True)
    projects.print_intake(intake)


def _price(text: str) -> float:
    try:
        price = float(text)
    except ValueError:
        price = math.nan
    if not 0 <= price < math.inf:
        raise argparse.ArgumentTypeError(f"give a number that is not negative, not {text!r}")
    return price
