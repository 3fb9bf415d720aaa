"""`activegp evaluate`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import activegp
from activegp.cli.options import (
    add_command,
    add_encoder_option,
    add_table_options,
    count,
    print_notes,
)
from activegp.cli.splits import read_labelled, read_outliers, read_splits
from activegp.models.tuning.recipes import HEADS, RECIPES
from activegp.project.reports.results import write_evaluation
from activegp.tables.writers import check_writable

if TYPE_CHECKING:
    from activegp.loop.evaluation import Trial
    from activegp.loop.exams import Exam


def register(commands: Any) -> None:
    summary = "compare heads on labelled texts, by accuracy and by knowing what they don't know"
    parser = add_command(commands, "evaluate", run, summary)
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a table of texts with labels")
    add("--out", required=True, type=Path, metavar="DIR", help="the folder for the results")
    add("--test", type=Path, metavar="FILE", help="the test set (default: rows held out of FILE)")
    add("--shifted", type=Path, metavar="FILE", help="labelled texts from another source")
    add(
        "--outliers",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="texts that belong to no class, and need no labels; repeat for more",
    )
    add(
        "--head",
        action="append",
        choices=HEADS,
        metavar="NAME",
        help=f"{', '.join(HEADS)}; repeat for more (default: all)",
    )
    add("--recipe", choices=RECIPES, default="default", help="how to train (default: default)")
    add("--seeds", type=count, default=1, metavar="N", help="fits of each head (default: 1)")
    add_encoder_option(parser)
    add_table_options(parser)


def run(options: argparse.Namespace) -> None:
    check_writable(options.out)
    exams, settings = _read_exams(options)

    from activegp.encoders import default_encoder
    from activegp.loop.evaluation import sit

    encoder = options.encoder or default_encoder(exams[0].training.X.tolist())
    classifiers = [
        activegp.TextClassifier(encoder=encoder, head=head, recipe=options.recipe)
        for head in dict.fromkeys(options.head or RECIPES[options.recipe].heads)
    ]
    for classifier in classifiers:
        classifier.check_options()
    settings |= {"encoder": encoder, "recipe": options.recipe}
    trials: list[Trial] = []
    print(f"\n{'head':8}{'seed':>5}{'seconds':>9}{'accuracy':>10}", flush=True)
    try:
        for exam in exams:
            for classifier in classifiers:
                trials.append(trial := sit(exam, classifier))
                times = f"{trial.head:8}{exam.seed:5}{trial.seconds:9.0f}"
                print(f"{times}{1 - trial.wrong('test').mean():10.3f}", flush=True)
    finally:  # a training takes minutes, so an interruption keeps the finished ones
        if trials:
            write_evaluation(options.out, trials, settings)
            print(f"\nWrote measures.csv and report.html to {options.out}")


def _read_exams(options: argparse.Namespace) -> tuple[list["Exam"], dict[str, object]]:
    from activegp.loop.exams import set_exam

    title = options.file.name
    data, splits, settings = read_splits(options.file, title, options, training="Training set")
    if not data.examples.are_texts:
        raise ValueError("the data are numbers, and heads are for texts; name a --text-column")
    shifted, outliers = None, {}
    if options.shifted:
        source = read_labelled(options.shifted, options, like=data)
        shifted, settings["shifted"] = source.examples, options.shifted.name
        columns = ", ".join(map(repr, [*source.input_names, source.label_name]))
        print(f"{source.layout}\n{options.shifted.name}: {len(shifted):,} rows, from {columns}")
        print_notes([f"in the shifted set, {note}" for note in source.notes])
    names = [path.name for path in options.outliers]
    for path in options.outliers:
        texts = read_outliers(path, options, data)
        outliers[path.name if names.count(path.name) == 1 else str(path)] = texts
    exams = [set_exam(split, shifted, outliers, seed) for seed, split in enumerate(splits)]
    print_notes(exams[0].notes)
    return exams, settings
