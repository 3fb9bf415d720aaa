"""The labelled sets: where they come from, and how each is divided into a pool and a test set."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pooch

from activegp.loop.splitting import Examples, Split
from activegp.models.copies import number_copies
from benchmarks.labels.held_out_sets import HELD_OUT

Fetch = Callable[[str], Path]

RARE_SHARE = 0.01
_TEST_SHARE = 0.3
_TREC = {
    "ABBR": "abbreviation",
    "DESC": "description",
    "ENTY": "entity",
    "HUM": "human",
    "LOC": "location",
    "NUM": "numeric",
}


def _lines(path: Path, encoding: str = "utf-8") -> list[str]:
    return path.read_text(encoding).rstrip("\n").split("\n")  # splitlines would also cut at NEL


def _file_per_class(fetch: Fetch, **files: str) -> pd.DataFrame:
    rows = [(text, label) for label in files for text in _lines(fetch(files[label]), "cp1252")]
    return pd.DataFrame(rows, columns=["text", "label"])


def _trec6(fetch: Fetch) -> pd.DataFrame:
    lines = _lines(fetch("TREC.train"), "cp1252") + _lines(fetch("TREC.test"), "cp1252")
    table = pd.Series(lines).str.extract(r"(?P<label>\w+):\S+ (?P<text>.*)")
    return table.assign(label=table.label.map(_TREC))


def _ag_news(fetch: Fetch) -> pd.DataFrame:
    table = pd.read_csv(fetch("test.csv"), names=["number", "title", "body"])
    names = dict(enumerate(_lines(fetch("classes.txt")), start=1))
    text = (table.title + ". " + table.body).str.replace("\\", " ")
    return pd.DataFrame({"text": text, "label": table.number.map(names)})


def _sms_spam(fetch: Fetch) -> pd.DataFrame:
    rows = [line.split("\t", 1) for line in _lines(fetch("SMSSpamCollection"))]
    return pd.DataFrame(rows, columns=["label", "text"])


def _scandisent(fetch: Fetch) -> pd.DataFrame:
    with ZipFile(fetch("ScandiSent-mt.zip")) as archive:
        table = pd.read_csv(archive.open("ScandiSent-mt/fi.csv"), keep_default_na=False)
    return table.assign(label=table.label.map({0: "negative", 1: "positive"}))


def _tweeteval(fetch: Fetch, splits: tuple[str, ...]) -> pd.DataFrame:
    names = dict(line.split("\t") for line in _lines(fetch("mapping.txt")))
    texts, numbers = (
        [line for split in splits for line in _lines(fetch(f"{split}_{part}.txt"))]
        for part in ("text", "labels")
    )
    return pd.DataFrame({"text": texts, "label": [names[number] for number in numbers]})


def _banking77(fetch: Fetch) -> pd.DataFrame:
    parts = [pd.read_csv(fetch(name)) for name in ("train.csv", "test.csv")]
    return pd.concat(parts).rename(columns={"category": "label"})


def _clinc150(fetch: Fetch) -> pd.DataFrame:
    splits = json.loads(fetch("data_full.json").read_bytes())
    rows = [(*row, split) for split in splits for row in splits[split]]
    return pd.DataFrame(rows, columns=["text", "label", "split"])


PUBLISHED: dict[str, Callable[[Fetch], pd.DataFrame]] = {
    "trec6": _trec6,
    "cr": partial(_file_per_class, positive="custrev.pos", negative="custrev.neg"),
    "mr": partial(_file_per_class, positive="rt-polarity.pos", negative="rt-polarity.neg"),
    "subj": partial(_file_per_class, objective="subj.objective", subjective="subj.subjective"),
    "ag_news": _ag_news,
    "sms_spam": _sms_spam,
    "scandisent_fi_mt_en": _scandisent,
    "tweeteval_emotion": partial(_tweeteval, splits=("train", "test")),
    "banking77": _banking77,
    "tweeteval_sentiment": partial(_tweeteval, splits=("val",)),
    "clinc150": _clinc150,
}
NINE = tuple(PUBLISHED)[:9]  # on which the defaults were chosen
THINNED = {"ag_news_1pct": ("ag_news", "Sci/Tech"), "sms_spam_1pct": ("sms_spam", "spam")}


@dataclass(frozen=True)
class Shelf:
    """Gives sets by name: published ones through pooch, others from the user's `folder`."""

    folder: Path | None
    pool_rows: int
    test_rows: int

    def has(self, name: str) -> bool:
        return name in {*PUBLISHED, *HELD_OUT, *THINNED} or self._own_file(name) is not None

    def examples(self, name: str) -> Examples:
        """Return a set's rows, without copies and without empty texts."""
        if name in THINNED:
            source, positive = THINNED[name]
            whole = self.examples(source)
            return Examples(whole.X, np.where(whole.y == positive, positive, "other"), whole.rows)
        table = self.table(name)
        labels = table.pop("label").to_numpy(str)
        X = table.text.str.strip().to_numpy(object) if "text" in table else table.to_numpy(float)
        examples = Examples(X, labels, np.arange(len(labels)))
        return examples[number_copies(examples.copy_keys()) == examples.rows]

    def split(self, name: str, seed: int) -> Split:
        examples = self.examples(name)
        examples = examples[np.random.default_rng(seed).permutation(len(examples))]
        if name not in THINNED:
            return self._cut(examples)
        rare = examples.y != "other"
        positives, cut = examples[rare], self._cut(examples[~rare])
        return Split(_thin(cut.pool, positives), _thin(cut.test, positives[::-1]))

    def _cut(self, examples: Examples) -> Split:
        tested = min(self.test_rows, round(_TEST_SHARE * len(examples)))
        return Split(examples[tested : tested + self.pool_rows], examples[:tested])

    def table(self, name: str) -> pd.DataFrame:
        if name not in PUBLISHED and (own_file := self._own_file(name)):
            return pd.read_csv(own_file, keep_default_na=False)
        files = pooch.create(
            pooch.os_cache("activegp-benchmarks"), "", env="ACTIVEGP_BENCHMARK_DATA"
        )
        if name in HELD_OUT:
            return HELD_OUT[name].fetch_table(files.abspath / name)
        files.load_registry(Path(__file__).with_name("registry.txt"))
        return PUBLISHED[name](lambda file: Path(files.fetch(f"{name}/{file}")))

    def _own_file(self, name: str) -> Path | None:
        files = [self.folder / f"{name}{end}" for end in (".csv", ".csv.gz") if self.folder]
        return next(filter(Path.exists, files), None)


def _thin(others: Examples, positives: Examples) -> Examples:
    """Replace every hundredth row with a positive one."""
    X, y, rows = others.X.copy(), others.y.copy(), others.rows.copy()
    places = np.arange(0, len(others), round(1 / RARE_SHARE))
    taken = positives[: len(places)]
    X[places], y[places], rows[places] = taken.X, taken.y, taken.rows
    return Examples(X, y, rows)
