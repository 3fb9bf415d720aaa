"""Reading a command's labelled files, and saying what was made of them."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from activegp.cli.options import print_notes
from activegp.cli.projects import hints

if TYPE_CHECKING:
    from activegp.loop.splitting import Split
    from activegp.project.datasets import Dataset
    from activegp.tables.input_file import ReadOptions


def read_splits(
    path: Path, title: str, options: argparse.Namespace, *, training: str
) -> tuple["Dataset", list["Split"], dict[str, object]]:
    """Return the data, a split for each seed, and the settings to record.

    `training` is what to call the rows that are not tested.
    """
    from activegp.loop.splitting import split_against, split_at_random

    data = read_labelled(path, options)
    examples, notes, layouts = data.examples, list(data.notes), [data.layout]
    if options.test:
        test = read_labelled(options.test, options, like=data)
        layouts.append(test.layout)
        notes += [f"in the test set, {note}" for note in test.notes]
        source, splits = options.test.name, [split_against(examples, test.examples)] * options.seeds
    elif data.is_test is not None and 0 < data.is_test.sum() < len(examples):
        source = "those marked 'test' in the column 'split'"
        splits = [split_against(examples[~data.is_test], examples[data.is_test])] * options.seeds
    else:
        source = "drawn anew for each seed"
        splits = [split_at_random(examples, seed) for seed in range(options.seeds)]
    pool, held_out = map(len, splits[0])
    if copies := len(examples) - pool - (0 if options.test else held_out):
        notes.append(f"{copies:,} copies of test rows are left out of the {training.lower()}")

    names = ", ".join(map(repr, data.input_names[:8])) + ", ..." * (len(data.input_names) > 8)
    kind = "text" if examples.are_texts else "numbers"
    print(f"{title}: {len(examples):,} rows in {len(set(examples.y))} classes")
    print(*filter(None, layouts), f"Columns: {kind} {names}; label {data.label_name!r}", sep="\n")
    print(f"{training}: {pool:,} rows. Test set: {held_out:,} rows ({source})", flush=True)
    print_notes(notes)
    settings = {"data": title, "inputs": data.input_names, "label": data.label_name, "test": source}
    return data, splits, settings


def read_labelled(
    path: Path, options: argparse.Namespace, like: "Dataset | None" = None
) -> "Dataset":
    from activegp.project.datasets import read_dataset

    read_options = hints(options) if like is None else _get_further_options(path, options)
    id_columns = getattr(options, "id_columns", None)
    return read_dataset(path, read_options, id_columns=id_columns, like=like)


def read_outliers(path: Path, options: argparse.Namespace, like: "Dataset") -> list[str]:
    """Return the texts of a file that needs no labels, and print how it was read."""
    from activegp.project.datasets import read_texts

    texts, source = read_texts(path, _get_further_options(path, options), like=like)
    names = source.table.format_names(source.text_columns)
    print(f"{source.format_layout()}\n{path.name}: {len(texts):,} rows, from {names}")
    return texts


def _get_further_options(path: Path, options: argparse.Namespace) -> "ReadOptions":
    """--sheet holds for a further file only if that is a workbook too."""
    from activegp.tables.readers import is_workbook

    return replace(hints(options), sheet=options.sheet if is_workbook(path) else None)
