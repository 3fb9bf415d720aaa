"""`activegp simulate`."""

import argparse
import math
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import activegp
from activegp._strategies import STRATEGIES
from activegp.cli.options import (
    add_command,
    add_encoder_option,
    add_table_options,
    count,
    load_strategy,
)
from activegp.cli.splits import read_splits
from activegp.project.reports.results import write_results
from activegp.tables.writers import check_writable

if TYPE_CHECKING:
    from activegp.loop.simulation import Results

_BUNDLED = Path(str(files("activegp") / "data" / "support_messages.csv"))
_BUNDLED_TITLE = "Support messages (model-written and model-labelled)"


def register(commands: Any) -> None:
    summary = "compare strategies on labelled data, by quality against labelling cost"
    parser = add_command(commands, "simulate", run, summary)
    add = parser.add_argument
    add(
        "file",
        nargs="?",
        type=Path,
        metavar="FILE",
        help="a table of texts or numbers with labels, or an .npz file of X and y "
        "(default: bundled, model-written support messages)",
    )
    add("--out", required=True, type=Path, metavar="DIR", help="the folder for the results")
    add("--test", type=Path, metavar="FILE", help="the test set (default: rows held out of FILE)")
    add(
        "--strategy",
        action="append",
        metavar="NAME",
        help=f"{', '.join(STRATEGIES)} or module:function; repeat for more "
        "(default: all; random always runs, as the baseline)",
    )
    add("--budget", type=count, metavar="N", help="labels to buy (default: 500, or half the pool)")
    add("--batch-size", type=count, default=25, metavar="N", help="labels a round (default: 25)")
    add("--seeds", type=count, default=3, metavar="N", help="runs of each strategy (default: 3)")
    add("--fine-tune", action="store_true", help="train the encoder too, as the labels double")
    add_id_option = parser.add_mutually_exclusive_group().add_argument
    add_id_option(
        "--id-column",
        action="append",
        dest="id_columns",
        metavar="NAME",
        help="a column that is no feature; repeat for more (default: row ids are detected)",
    )
    add_id_option(
        "--no-id-columns",
        action="store_const",
        const=[],
        dest="id_columns",
        help="use every numeric column, even one that looks like a row id",
    )
    add_encoder_option(parser)
    add_table_options(parser)


def run(options: argparse.Namespace) -> None:
    names = [*(options.strategy or STRATEGIES), "random"]
    strategies = {name: load_strategy(name) for name in names}
    check_writable(options.out)
    title = options.file.name if options.file else _BUNDLED_TITLE
    _, splits, settings = read_splits(options.file or _BUNDLED, title, options, training="Pool")
    pool = splits[0].pool
    if (options.encoder or options.fine_tune) and not pool.are_texts:
        option = "--encoder" if options.encoder else "--fine-tune"
        raise ValueError(f"the data are numbers, which need no encoder; leave out {option}")

    from activegp.encoders import default_encoder
    from activegp.loop.simulation import simulate

    encoder = (options.encoder or default_encoder(pool.X.tolist())) if pool.are_texts else None
    half = math.ceil(len(pool) / 2 / options.batch_size) * options.batch_size
    sizes = {"budget": options.budget or min(500, half), "batch_size": options.batch_size}
    head = "tuned" if options.fine_tune else "gp"
    for_texts = activegp.TextClassifier(encoder=encoder, head=head)
    for_numbers = activegp.GPClassifier(id_columns=[])  # they were removed on reading
    classifier = for_texts if encoder else for_numbers
    results = simulate(splits, strategies, classifier, **sizes)
    settings |= {"encoder": encoder, "fine_tune": options.fine_tune}
    settings |= {**sizes, "seeds": options.seeds}
    write_results(options.out, results, settings)
    _print_summary(results)
    print(f"\nWrote curves.csv, curves.png, picks.csv and run.json to {options.out}")


def _print_summary(results: "Results") -> None:
    from activegp.loop.saving import labels_to_match_random

    measures = ("auroc", "accuracy")
    width = max(map(len, [*results.strategies, "all labels"]))

    def show(name: str, *cells: str) -> None:
        print(name.ljust(width), *(cell.rjust(12) for cell in cells))

    def score(value: float) -> str:
        return "-" if math.isnan(value) else f"{value:.3f}"

    bought = results.curves("random", "labels")[:, -1].mean()
    print(f"\n{'':{width}} {f'at {bought:,.0f} labels':>25}   labels to match random's")
    show("strategy", "AUROC", "accuracy", "final AUROC", "and accuracy")
    for strategy in results.strategies:
        finals = [score(results.curves(strategy, name)[:, -1].mean()) for name in measures]
        needed = [labels_to_match_random(results, strategy, name) for name in measures]
        show(strategy, *finals, *("not reached" if n is None else f"{n:,.0f}" for n in needed))
    show("all labels", *(score(results.ceiling(name)) for name in measures))
