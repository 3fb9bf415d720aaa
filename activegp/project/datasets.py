"""Reading a file of labelled texts or numbers, or of texts alone."""

import zipfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from activegp._checks import is_missing
from activegp.loop.splitting import Examples
from activegp.models.identifiers import identifier_columns
from activegp.project.classes import joined
from activegp.tables.column_inference import SPLIT_NAME, get_named_column
from activegp.tables.input_file import InputFile, ReadOptions, read_input_file, read_labelled_file
from activegp.tables.names import MAX_CLASSES, fold, label_key
from activegp.tables.number_parsing import read_numbers
from activegp.tables.readers import check_archive, prefix_errors_with_path

MAX_ARRAY_BYTES = 8 * 10**9  # more than for tables, since arrays are used as they are


@dataclass(frozen=True, eq=False)
class Dataset:
    examples: Examples
    input_names: list[str]  # of the columns used
    label_name: str
    is_test: NDArray[np.bool_] | None = None  # from a `split` column
    notes: list[str] = field(default_factory=list)  # what was left out or mended
    layout: str = ""  # the sheet, header row and encoding, as a line for the user


def read_dataset(
    path: Path,
    options: ReadOptions | None = None,
    *,
    id_columns: Sequence[str] | None = None,
    like: Dataset | None = None,
) -> Dataset:
    """Read a table or an .npz file. A test set is read `like` its pool: with the same columns.

    `id_columns` are not used as inputs; with None they are detected.
    """
    options = options or ReadOptions()
    source, features = None, list[int]()
    if path.suffix.lower() != ".npz":
        text_names = like.input_names if like and like.examples.are_texts else []
        source, features = read_labelled_file(
            path,
            options,
            text_names=text_names,
            label_names=[like.label_name] if like else [],
            id_names=id_columns or (),
        )
    with prefix_errors_with_path(path):
        if source is not None:
            for name in () if like else id_columns or ():
                get_named_column(source.table, name, "--id-column")
            dataset = _from_table(source, features)
        elif options.text_columns or options.label_column or options.sheet or id_columns:
            raise ValueError("an .npz file has no columns or sheets; leave those options out")
        else:
            dataset = _from_arrays(path)
        if like is not None:
            return _without_incomplete_rows(_aligned(dataset, like))
        if id_columns is None:
            dataset = _without_identifiers(dataset)
        return _with_checked_classes(_without_incomplete_rows(dataset))


def read_texts(
    path: Path, options: ReadOptions | None = None, *, like: Dataset
) -> tuple[list[str], InputFile]:
    """Return the texts of a file that needs no labels, and the file as it was read."""
    options = replace(options or ReadOptions(), text_columns=(), label_column=None, labels=False)
    source = read_input_file(path, options, text_names=like.input_names)
    return list(filter(None, source.texts)), source


def _from_arrays(path: Path) -> Dataset:
    try:
        check_archive(path, MAX_ARRAY_BYTES)
        with np.load(path, allow_pickle=False) as arrays:
            X, y = arrays["X"], arrays["y"]
    except (zipfile.BadZipFile, KeyError):
        raise ValueError("it lacks X or y; write it with numpy.savez(file, X=X, y=y)") from None
    except ValueError as error:
        if "pickle" not in str(error):
            raise
        raise ValueError("it holds pickled objects; save X and y as numbers or strings") from None
    texts = X.dtype.kind == "U" and X.ndim == 1
    if (
        not (texts or (X.dtype.kind in "biuf" and X.ndim == 2))
        or y.shape[:1] != X.shape[:1]
        or y.size != len(X)
    ):
        raise ValueError(
            f"X is {X.dtype} {X.shape} and y is {y.shape}; "
            "save a matrix of numbers or a list of texts as X, and a label for each row as y"
        )
    if not texts and not np.isfinite(X).all():
        row = np.argwhere(~np.isfinite(X))[0, 0]
        raise ValueError(f"row {row} of X has NaN or an infinite value; fill it in or remove it")
    labels = ["" if is_missing(label) else str(label) for label in y.ravel().tolist()]
    names = ["X"] if texts else [f"X[{index}]" for index in range(X.shape[1])]
    kind = object if texts else np.result_type(X, np.float32)
    return Dataset(_examples(X.astype(kind, copy=False), labels), names, "y")


def _from_table(source: InputFile, features: list[int]) -> Dataset:
    table, inputs = source.table, source.text_columns or features
    assert source.label_column is not None
    keys = set(map(label_key, set(source.labels)))
    for label in dict.fromkeys(source.labels):
        if parts := joined(label, keys):
            raise ValueError(
                f"line {table.lines[source.labels.index(label)]}: {label[:60]!r} joins "
                f"{len(parts)} classes, and a row has one label; correct it"
            )
    X = read_numbers(table, features) if features else np.fromiter(source.texts, dtype=object)
    is_test, split = None, table.find(SPLIT_NAME)
    if split is not None and split not in (source.label_column, *inputs):
        is_test = np.array([fold(cell) == "test" for cell in table.column(split)])
    names, label_name = [table.names[i] for i in inputs], table.names[source.label_column]
    examples = _examples(X, source.labels)
    return Dataset(examples, names, label_name, is_test, source.notes, source.format_layout())


def _examples(X: NDArray[Any], labels: list[str]) -> Examples:
    keys = {label: label_key(label) for label in set(labels)}
    return Examples(X, np.array([keys[label] for label in labels], object), np.arange(len(labels)))


def _without_identifiers(dataset: Dataset) -> Dataset:
    if dataset.examples.are_texts:
        return dataset
    names = dataset.input_names
    ids = identifier_columns(dataset.examples.X, names)
    notes = [
        f"column {names[index]!r} looks like a row id, so it is not used; "
        "choose with --id-column or --no-id-columns"
        for index in ids
    ]
    kept = [index for index in range(len(names)) if index not in ids]
    return replace(_with_columns(dataset, kept), notes=dataset.notes + notes) if ids else dataset


def _aligned(dataset: Dataset, like: Dataset) -> Dataset:
    if dataset.examples.are_texts != like.examples.are_texts:
        raise ValueError("one file has texts and the other numbers; give two of the same kind")
    if set(dataset.examples.y).isdisjoint(set(like.examples.y)):
        raise ValueError("it shares no class with the pool; spell the labels alike in both files")
    if dataset.examples.are_texts:
        return dataset
    indices = {fold(name): index for index, name in enumerate(dataset.input_names)}
    if dataset.input_names == like.input_names:  # which may repeat a name
        return dataset
    for name in like.input_names:
        if fold(name) not in indices:
            raise ValueError(f"it has no column {name!r}; give it the columns of the pool")
    return _with_columns(dataset, [indices[fold(name)] for name in like.input_names])


def _with_columns(dataset: Dataset, columns: list[int]) -> Dataset:
    examples = replace(dataset.examples, X=dataset.examples.X[:, columns])
    return replace(
        dataset, examples=examples, input_names=[dataset.input_names[i] for i in columns]
    )


def _without_incomplete_rows(dataset: Dataset) -> Dataset:
    examples = dataset.examples
    lacking = {"label": examples.y == ""}
    if examples.are_texts:
        lacking["text"] = np.array([not text.strip() for text in examples.X], dtype=bool)
    notes = [
        f"{rows.sum():,} of {len(rows):,} rows have no {what}, and are left out"
        for what, rows in lacking.items()
        if rows.any()
    ]
    complete = ~np.any(list(lacking.values()), axis=0)
    if not complete.any():
        raise ValueError(f"no row has a {' and a '.join(lacking)}; fill in some rows")
    is_test = None if dataset.is_test is None else dataset.is_test[complete]
    return replace(
        dataset, examples=examples[complete], is_test=is_test, notes=dataset.notes + notes
    )


def _with_checked_classes(dataset: Dataset) -> Dataset:
    classes, rows, name = Counter(dataset.examples.y), len(dataset.examples), dataset.label_name
    if len(classes) == 1:
        raise ValueError(
            f"column {name!r} has a single class, {dataset.examples.y[0][:40]!r}; "
            "add rows of another class, or choose another --label-column"
        )
    if len(classes) > min(max(10, rows / 2), MAX_CLASSES):
        raise ValueError(
            f"column {name!r} has {len(classes):,} different values in {rows:,} rows, "
            "too many to be classes; choose another --label-column"
        )
    if lone := [label[:40] for label, count in classes.items() if count == 1]:
        note = f"classes with a single row may be misspelt: {', '.join(map(repr, lone[:5]))}"
        return replace(dataset, notes=[*dataset.notes, note])
    return dataset
