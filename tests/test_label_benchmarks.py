"""The label benchmarks measure what they say, and resume."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)


@pytest.mark.parametrize(("factor", "saving"), [(1, 1), (2.5, 2.5), (100, 10), (0.9, 0.5)])
def test_the_saving_is_the_ratio_of_labels_within_its_limits(factor, saving):
    from benchmarks.labels.reports import times_cheaper

    labels = np.arange(25, 501, 25)
    ours, peer = (pd.DataFrame({"labels": labels, "accuracy": labels * k}) for k in (factor, 1))
    assert times_cheaper(ours, peer) == pytest.approx(saving)


def test_a_thinned_set_has_one_percent_positives_and_shares_no_row(monkeypatch):
    from benchmarks.labels.sets import Shelf

    table = pd.DataFrame({"text": [f"row {n % 3000}" for n in range(3200)]})
    table["label"] = np.where(table.index % 4, "ham", "spam")
    monkeypatch.setattr(Shelf, "table", lambda shelf, name: table.copy())
    pool, test = Shelf(None, 1000, 500).split("sms_spam_1pct", seed=0)
    assert [np.mean(part.y == "spam") for part in (pool, test)] == [0.01, 0.01]
    assert len({*pool.X, *test.X}) == 1500


@pytest.mark.parametrize(
    ("name", "files", "expected"),
    [
        ("politeness", ["Prediction_human,Text\n1,a\n0,NA\n"], {"a": "polite", "NA": "impolite"}),
        ("climate-stance", ["data_entry,gpt_label,gold_label\na,0,1\n"], {"a": "agrees"}),
        ("media-bias", ["text,label,gpt_4_label\na,0,1\n"], {"a": "unbiased"}),
        ("implicit-hate", ["post\timplicit_class\na\tirony\nb\tother\n"], {"a": "irony"}),
        (
            "banking58",
            [[{"text": "a", "label": "x", "predicted": "y"}, {"text": "b", "label": "y"}]],
            {"b": "y"},
        ),
        (
            "cebab",
            [
                {"1": {"review": "a"}},
                {"w1": {"1__food": "x", "1__noise": "x"}, "w2": {"1__food": "x", "1__noise": "y"}},
            ],
            {"food: a": "x"},
        ),
    ],
)
def test_a_held_out_set_is_read_from_its_cached_files(name, files, expected, tmp_path, monkeypatch):
    from benchmarks.labels.sets import HELD_OUT, Shelf

    monkeypatch.setenv("ACTIVEGP_BENCHMARK_DATA", str(tmp_path))
    (tmp_path / name).mkdir()
    for path, content in zip(HELD_OUT[name].paths, files, strict=True):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name / Path(path).name).write_text(text)
    examples = Shelf(None, 0, 0).examples(name)
    assert dict(zip(examples.X, examples.y, strict=True)) == expected


def test_the_command_reports_every_study_and_resumes(tmp_path, tiny_bert, topic_texts):
    texts, y = topic_texts
    pd.DataFrame({"text": texts, "label": y == "food"}).to_csv(tmp_path / "own.csv", index=False)
    out = tmp_path / "out"
    options = "--quick", "--jobs", "1", "--out", out, "--data", tmp_path, "--encoder", tiny_bert

    def run(*studies):
        command = sys.executable, "-m", "benchmarks.labels", *studies, *options
        arguments = [*command, "--sets", "own", "absent"]
        return subprocess.run(
            arguments, cwd=ROOT, check=True, capture_output=True, text=True
        ).stdout

    assert "leaving out absent" in run()
    assert (len(list(out.glob("*.csv"))), len(list(out.glob("*.png")))) == (13, 9)
    table = pd.read_csv(out / "saving.csv", index_col=0)
    assert table.loc["own", "ours"] > 90

    kept = {file: file.stat().st_mtime_ns for file in (out / "runs" / "activegp").rglob("*.json")}
    for file in (out / "runs" / "scikit-activeml").rglob("0-*.json"):
        file.unlink()
    run("saving")
    assert kept == {file: file.stat().st_mtime_ns for file in kept}
    assert pd.read_csv(out / "saving.csv", index_col=0).equals(table)
