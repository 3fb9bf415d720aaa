"""`activegp status`."""

import argparse
import json
from typing import Any

from activegp.cli import projects
from activegp.cli.options import add_command
from activegp.loop.estimate import UNDEFINED, Interval, format_accuracies
from activegp.project import status as standing


def register(commands: Any) -> None:
    parser = add_command(commands, "status", status, "show the counts and the latest estimate")
    projects.add_project_argument(parser)
    parser.add_argument("--json", action="store_true", help="for scripts")
    parser.add_argument("--refresh", action="store_true", help="fit the model, for a new estimate")


def status(options: argparse.Namespace) -> None:
    with projects.open_project(options) as project:
        if options.refresh and project.log.labels:
            from activegp.project.learner import ProjectLearner

            ProjectLearner(project).estimate()
        counts, estimate = standing.status(project), standing.latest_estimate(project)
        if options.json:
            curves = {
                "curve": standing.curve(project),
                "new_rows_curve": standing.get_new_rows_curve(project),
            }
            print(json.dumps(counts | {"estimate": estimate} | curves))
            return
    parts = {"model-labelled": "model_labelled", "skipped": "skipped", "asked for": "pending"}
    others = "".join(f", {counts[key]:,} {name}" for name, key in parts.items() if counts[key])
    print(f"{counts['rows']:,} rows: {counts['labelled']:,} labelled{others}")
    if counts["labellers"]:
        labellers = ", ".join(f"{who} ({count:,})" for who, count in counts["labellers"].items())
        print(f"Labelled by {labellers}, at a cost of {counts['cost']:,.10g}")
    recalls = estimate["recall"] if estimate and estimate["accuracy"] is not None else {}
    width = max(map(len, counts["classes"]), default=0)
    for name, count in counts["classes"].items():
        recall = _to_interval(recalls.get(name, [None]))
        shown = f"  recall {recall}" if recall.is_defined else ""
        print(f"  {name:{width}}  {count:7,}{shown}")
    print_accuracy(estimate)
    if estimate and estimate["current"]:
        print(estimate["advice"])
    elif counts["labelled"]:
        print(f"For a new estimate, run {projects.command('status', options.project, '--refresh')}")


def print_accuracy(estimate: dict[str, Any] | None) -> None:
    if estimate is None:
        return
    new_rows = _to_interval(estimate["new_rows"])
    unlabelled_rows = _to_interval([estimate["accuracy"], estimate["low"], estimate["high"]])
    for line in format_accuracies(new_rows, unlabelled_rows, estimate["agreement_with"]):
        print(f"{line}, at {estimate['labels']:,} labels")


def _to_interval(values: list[Any]) -> Interval:
    return UNDEFINED if None in values else Interval(*values)
