import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from activegp._strategies import STRATEGIES
from activegp.cli import main

QUICK = ["--budget", "20", "--batch-size", "10", "--seeds", "1", "--strategy", "auto"]


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch, topic_texts):
    """A folder that holds texts.csv and numbers.csv."""
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(zip(*topic_texts, strict=True), columns=["text", "label"]).to_csv("texts.csv")
    numbers = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    numbers.assign(label=numbers["a"] > 0).to_csv("numbers.csv", index=False)


def simulate(*arguments):
    try:
        return main(["simulate", "--out", "out", *map(str, arguments)])
    except SystemExit as stop:
        return stop.code


def test_every_strategy_runs_and_leaves_tables_and_a_picture(tiny_bert, capsys):
    assert simulate("texts.csv", "--encoder", tiny_bert, "--budget", 40, "--seeds", 2) == 0
    curves, picks = pd.read_csv("out/curves.csv"), pd.read_csv("out/picks.csv")
    assert " ".join(curves) == "strategy seed round labels cost auroc accuracy macro_f1 seconds"
    assert curves.iloc[:, :5].to_numpy().tolist() == [
        [name, seed, number, labels, labels]
        for seed in (0, 1)
        for name in STRATEGIES
        for number, labels in ((1, 25), (2, 40))
    ]
    assert curves["auroc"].between(0.8, 1).all()
    assert picks.groupby(["strategy", "seed"])["row"].nunique().tolist() == [40] * 10
    assert imread("out/curves.png").std() > 0.05
    assert json.loads(Path("out/run.json").read_text())["encoder"] == str(tiny_bert)
    printed = capsys.readouterr()
    assert "text 'text'; label 'label'" in printed.out
    assert all(
        re.search(rf"^{name} .* (\d+|not reached)$", printed.out, re.M) for name in STRATEGIES
    )
    assert "100%" in printed.err


def test_fine_tuning_trains_under_every_strategy_and_needs_texts(tiny_bert, capsys, monkeypatch):
    monkeypatch.setattr("activegp.loop.retuning._LEAST_ERROR", 0)
    assert simulate("texts.csv", *QUICK, "--budget", 60, "--encoder", tiny_bert, "--fine-tune") == 0
    assert capsys.readouterr().err.count("Training tuned on 40 labels:   0%") == 2
    assert pd.read_csv("out/curves.csv").query("labels == 60")["accuracy"].min() > 0.9
    assert simulate("numbers.csv", "--fine-tune") == 1
    assert "leave out --fine-tune" in capsys.readouterr().err


def test_the_bundled_set_is_hard_and_choosing_pays_on_it(capsys):
    assert simulate("--strategy", "auto", "--budget", 200) == 0
    assert "model-written" in capsys.readouterr().out
    accuracy = pd.read_csv("out/curves.csv").groupby("strategy")["accuracy"].mean()
    assert 0.6 < accuracy["random"] < accuracy["auto"] - 0.01 < 0.9


def test_a_table_and_an_npz_file_of_the_same_numbers_give_the_same_picks():
    frame = pd.read_csv("numbers.csv")
    np.savez("numbers.npz", X=frame[["a", "b"]], y=frame["label"])
    picks = []
    for name in ("numbers.csv", "numbers.npz"):
        assert simulate(name, *QUICK) == 0
        picks.append(Path("out/picks.csv").read_text())
    assert picks[0] == picks[1]


@pytest.mark.parametrize(
    ("arguments", "expected_inputs"),
    [
        ([], ["a", "b", "price"]),
        (["--no-id-columns"], ["a", "b", "price", "order_number"]),
        (["--id-column", "b", "--id-column", "order_number"], ["a", "price"]),
    ],
)
def test_id_columns_are_detected_named_or_denied(arguments, expected_inputs, capsys):
    frame = pd.read_csv("numbers.csv").sort_values("a")
    frame = frame.assign(price=np.arange(200) * 3, order_number=np.arange(200) ** 2)
    frame.to_csv("orders.csv", index=False)
    assert simulate("orders.csv", *QUICK, *arguments) == 0
    assert json.loads(Path("out/run.json").read_text())["inputs"] == expected_inputs
    assert ("looks like a row id" in capsys.readouterr().out) == (not arguments)


@pytest.mark.parametrize("given_as", ["file", "column"])
def test_picks_are_rows_of_the_file_and_never_copies_of_test_rows(given_as, capsys):
    frame = pd.read_csv("numbers.csv", dtype=str)
    frame.loc[0, "label"] = None
    test = frame[1:171]
    if given_as == "file":
        frame.to_csv("pool.csv", index=False)
        test.to_csv("test.csv", index=False)
    else:
        pd.concat([frame, test.assign(split="test")]).to_csv("pool.csv", index=False)
    arguments = ["--test", "test.csv"] if given_as == "file" else []
    assert simulate("pool.csv", *arguments, *QUICK, "--budget", 99) == 0
    assert set(pd.read_csv("out/picks.csv")["row"]) == set(range(171, 200))
    assert "170 copies of test rows" in capsys.readouterr().out


def test_a_test_set_of_one_class_leaves_auroc_empty():
    pd.read_csv("numbers.csv").query("a > 1").to_csv("test.csv", index=False)
    assert simulate("numbers.csv", "--test", "test.csv", *QUICK) == 0
    assert pd.read_csv("out/curves.csv")["auroc"].isna().all()


def test_a_strategy_of_ones_own_runs_beside_the_baseline():
    Path("my_scores.py").write_text("def spread(draws):\n    return draws.std(0).sum(1)\n")
    assert simulate("numbers.csv", *QUICK, "--strategy", "my_scores:spread") == 0
    assert set(pd.read_csv("out/curves.csv")["strategy"]) == {"auto", "my_scores:spread", "random"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.csv"], "absent.csv does not exist; give"),
        (["texts.csv", "--text-column", "body"], "no column 'body'; give --text-column one of"),
        (["single.csv"], "a single class, 'x'; add"),
        (["texts.csv", "--encoder", "./absent"], "cannot load the encoder './absent'"),
        (["texts.csv", "--encoder", "not a name"], "cannot load the encoder 'not a name'"),
        (["texts.csv", "--budget", "0"], "--budget: give a whole number of at least 1"),
        (["texts.csv", "--strategy", "best"], "unknown strategy 'best'; choose from auto"),
        (["texts.csv", "--strategy", "absent:score"], "No module named 'absent'"),
        (["texts.csv", "--out", "texts.csv/out"], "choose another --out"),
        (["texts.csv", "--test", "texts.csv"], "every row is also in the test set"),
        (["numbers.csv", "--encoder", "bert"], "need no encoder"),
    ],
)
def test_a_mistake_gets_one_line_and_no_output(arguments, cause, capsys):
    Path("single.csv").write_text("text,label\na,x\nb,x\n")
    assert simulate(*arguments) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not Path("out").exists()


def test_a_failure_while_writing_leaves_the_last_results_whole(monkeypatch):
    assert simulate("numbers.csv", *QUICK) == 0
    before = {path: path.read_bytes() for path in Path("out").iterdir()}

    def full_disk(*arguments, **options):
        raise OSError("No space left on device")

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", full_disk)
    assert simulate("numbers.csv", *QUICK, "--seeds", 2) == 1
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


@pytest.mark.parametrize("arguments", [["--help"], ["simulate", "absent.csv", "--out", "out"]])
def test_help_and_early_errors_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "activegp", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True).stderr
    assert "activegp.cli" in imports
    assert not re.search(r"\b(torch|sklearn|matplotlib|transformers)\b", imports)
