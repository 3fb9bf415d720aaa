"""The examples, and the code in the README and the docs, run as they stand."""

import ast
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from activegp.encoders import language
from activegp.project.project import Project

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if "```python" in page.read_text("utf-8")
]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_example(name, capsys):
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
    return capsys.readouterr().out


def test_the_pool_loop_learns(capsys):
    printed = run_example("pool_loop.py", capsys)
    accuracies = [float(value) for value in re.findall(r"accuracy (\S+)", printed)]
    assert accuracies[-1] > max(0.7, accuracies[0])
    assert "['delivery' 'billing']" in printed


def test_the_own_strategy_beats_random(capsys):
    own, _, random = re.findall(r"accuracy (\S+)", run_example("own_strategy.py", capsys))
    assert float(own) > float(random)


@pytest.mark.parametrize("name", ["draws", "starvation"])
def test_a_picture_is_drawn(name, capsys):
    run_example(f"{name}.py", capsys)
    assert Path(f"{name}.png").stat().st_size > 50_000


def test_thompson_sampling_finds_the_minimum(capsys):
    best = re.findall(r"best (\S+)", run_example("thompson.py", capsys))
    assert float(best[-1]) < 0.45 < float(best[0])


def test_the_language_models_labels_are_logged_as_its_own_within_the_budget(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", "google/flan-t5-small", "1500"])
    run_example("llm_oracle.py", capsys)
    with Project.open("llm-project") as project:
        authors = {project.label(row).author for row in project.log.labels}
        assert 1300 < project.log.cost <= 1500
    assert [(author.who, author.is_model) for author in authors] == [("google/flan-t5-small", True)]


def test_every_example_is_run_here():
    names = [example.stem for example in ROOT.glob("examples/*.py")]
    assert [name for name in names if name not in Path(__file__).read_text("utf-8")] == []


def run_page(page, names):
    """Return the page's final variables, and each expression statement's value by its source."""
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))
    for statement in ast.parse(code).body:
        source = ast.unparse(statement)
        if isinstance(statement, ast.Expr):
            names[source] = eval(source, names)
        else:
            exec(source, names)
    return names


def get_result(values, prefix):
    (result,) = [value for source, value in values.items() if source.startswith(prefix)]
    return result


def check_readme(values):
    assert np.mean(values["learner.predict(texts)"] == values["labels"]) > 0.95
    unrelated_score = values["load"]("model").outlier_score(["zebra quiz"])
    assert get_result(values, "load('model').outlier_score").max() < unrelated_score
    assert values["draws"].shape == (64, 100_000, 1)
    assert values["draws"].mean() == pytest.approx(4, abs=0.1)  # a sum of eight uniform numbers


def check_classifiers(values):
    proba = values["classifier.predict_proba(X)"]
    assert np.mean(proba.argmax(1) == values["y"]) > 0.97
    assert_allclose(get_result(values, "classifier.sample_proba").mean(0), proba, atol=1e-5)
    assert get_result(values, "classifier.outlier_score").min() > 0
    expected = values["classifier"].predict(["I want my money back"])
    assert get_result(values, "load('model').predict") == expected


def check_drop_ins(values):
    is_known = np.isfinite(values["known"])
    assert is_known.sum() == 50
    X, y = values["X"], values["y"]
    assert values["model"].fit(X[is_known], y[is_known]).score(X, y) > 0.75
    assert len(set(values["learner"].indices_labeled)) == 45
    assert len(values["chosen"]) == 25


def check_heads(values):
    proba = values["classifier.predict_proba(new_texts)"]
    assert_array_equal(values["classifier"].classes_[proba.argmax(1)], values["labels"][:3])
    assert_allclose(get_result(values, "classifier.sample_proba").mean(0), proba, atol=1e-5)


def check_labelling(values):
    with Project.open("tickets.xlsx.activegp") as project:
        stored = project.log.labels
        assert all(project.log.annotations[row].is_from_model for row in stored)
    assert list(stored.values()) == values["labels"][list(stored)].tolist()
    assert len(stored) == 50  # the budget over the price


def check_loop(values):
    assert get_result(values, "learner.predict_proba").shape == (500, 2)
    assert [entry.labels for entry in values["history"]] == [50, 75, 100, 125]
    assert values["history"][-1].auroc > 0.97
    assert len(values["learner"].query(5)) == 5  # with the page's own strategy


def check_quality(values):
    learner, X, y = values["learner"], values["X"], values["y"]
    assert len(learner.labels_) < 1000
    accuracy = np.mean(learner.predict(X[learner.unlabelled_]) == y[learner.unlabelled_])
    assert accuracy > 0.92
    assert learner.estimate().accuracy == pytest.approx(accuracy, abs=0.06)


def check_samplers(values):
    expected = values["X_new"].sum(1, keepdim=True)
    assert (values["mean"] - expected).abs().mean() < 0.05
    assert (values["draws"].mean(0) / 50 - expected).abs().mean() < 0.05
    assert values["point"].grad.abs().sum() > 0


def check_scale(values):
    assert len(set(values["learner.query(25)"])) == 25
    learner = values["learner"]
    assert list(learner.labels_.values()) == values["labels"][list(learner.labels_)].tolist()
    assert len(learner.labels_) == 25


PAGE_CHECKS = {
    "README.md": check_readme,
    "classifiers.md": check_classifiers,
    "drop-ins.md": check_drop_ins,
    "heads.md": check_heads,
    "labelling.md": check_labelling,
    "loop.md": check_loop,
    "quality.md": check_quality,
    "samplers.md": check_samplers,
    "scale.md": check_scale,
}


@pytest.mark.filterwarnings(
    "ignore:::ray",
    "ignore:.*get_flattened_unique_labels:DeprecationWarning",
    "ignore::ResourceWarning",
    "ignore::pytest.PytestUnraisableExceptionWarning",
)
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_gives_the_results_that_it_describes(
    page, topic_texts, tiny_bert, cli, monkeypatch
):
    texts, labels = topic_texts
    monkeypatch.setattr(language, "ENGLISH", str(tiny_bert))
    pd.DataFrame({"text": texts}).to_excel("tickets.xlsx", index=False)
    pd.DataFrame({"body": texts}).to_parquet("tickets.parquet")
    cli("init", "tickets.xlsx", "--classes", ",".join(set(labels)))
    ask = dict(zip(texts, labels, strict=True)).get
    names = {"texts": texts, "labels": labels, "new_texts": texts[:3], "ask": ask}
    PAGE_CHECKS[page.name](run_page(page, names))


def test_the_manual_builds_with_no_broken_link(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path / "site"]
    subprocess.run(command, cwd=ROOT, check=True)
    assert "target_accuracy" in (tmp_path / "site/reference/index.html").read_text("utf-8")
