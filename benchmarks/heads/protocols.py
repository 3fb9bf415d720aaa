"""The texts of each protocol. Splits are fixed: a seed changes only the training."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from activegp.loop.exams import Exam, set_exam
from activegp.loop.splitting import Examples, Split, split_against
from activegp.models.copies import text_key
from benchmarks.labels.sets import Shelf

VALIDATION = "validation"


class Protocol(NamedTuple):
    sets: tuple[str, ...]
    make: Callable[..., Exam]  # from the sets' tables

    def exam(self, shelf: Shelf, seed: int) -> Exam:
        return replace(self.make(*map(shelf.table, self.sets)), seed=seed)


def _thesis(own: pd.DataFrame, shifted: pd.DataFrame, legal: pd.DataFrame) -> Exam:
    rows = _examples(_polar(own))
    cuts = round(0.64 * len(rows)), round(0.8 * len(rows))
    training, validation, test = (rows[part] for part in np.split(np.arange(len(rows)), cuts))
    outliers = {"legal": legal.text.drop_duplicates().tolist()}
    exam = set_exam(Split(training, test), _examples(_polar(shifted)), outliers, seed=0)
    return replace(exam, labelled=exam.labelled | {VALIDATION: validation})


def _clinc150(table: pd.DataFrame) -> Exam:
    """The out-of-scope queries for training and validation are not used."""
    parts = {name: _examples(rows) for name, rows in table.groupby("split")}
    labelled = {"test": parts["test"], VALIDATION: parts["val"]}
    training = split_against(parts["train"], parts["test"]).pool
    return Exam(training, labelled, {"out of scope": parts["oos_test"].X}, seed=0, balanced=False)


def _polar(table: pd.DataFrame) -> pd.DataFrame:
    """Shuffle; drop neutral rows and copies; balance the classes."""
    table = table.drop_duplicates("text").sample(frac=1, random_state=0)
    table = table[(table.label != "neutral") & ~table.text.map(text_key).duplicated()]
    return table.groupby("label").tail(table.label.value_counts().min())


def _examples(table: pd.DataFrame) -> Examples:
    return Examples(table.text.to_numpy(object), table.label.to_numpy(str), table.index.to_numpy())


PROTOCOLS = {
    "english": Protocol(("scandisent_fi_mt_en", "tweeteval_sentiment", "unfair_tos_en"), _thesis),
    "finnish": Protocol(("finnsentiment", "scandisent_fi_native_100", "finlex_fi"), _thesis),
    "clinc150": Protocol(("clinc150",), _clinc150),
}
