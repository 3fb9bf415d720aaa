"""The head benchmarks follow their protocols, and resume."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def shelf(monkeypatch, topic_texts):
    """Small stand-ins for every set."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    from benchmarks.labels.sets import Shelf

    table = pd.DataFrame(zip(*topic_texts, strict=True), columns=["text", "label"])
    table["label"] = table.label.replace("sport", "neutral")
    table["split"] = np.resize(["train", "train", "val", "test", "oos_test"], len(table))
    own = "scandisent_fi_mt_en", "clinc150"

    def read(_, name):
        return (
            pd.concat([table, table[:20]]) if name in own else table.assign(text=table.text + " x")
        )

    monkeypatch.setattr(Shelf, "table", read)
    return Shelf(None, 0, 0)


def test_the_thesis_protocol_is_balanced_and_shares_no_text(shelf):
    from benchmarks.heads.protocols import PROTOCOLS

    exam = PROTOCOLS["english"].exam(shelf, seed=1)
    parts = exam.training, exam.labelled["validation"], exam.labelled["test"]
    texts, y = (np.concatenate([getattr(part, name) for part in parts]) for name in "Xy")
    assert len(set(texts)) == len(texts) == 2 * np.sum(y == "food") == 2 * np.sum(y == "weather")
    assert [len(part) / len(y) for part in parts] == pytest.approx([0.64, 0.16, 0.2], abs=0.01)
    assert len(exam.outliers["outliers: legal"]) == len(parts[2])


def test_the_command_writes_every_table_and_resumes(tiny_bert, tmp_path, monkeypatch, capsys):
    from benchmarks.heads.__main__ import main
    from benchmarks.labels.sets import Shelf

    monkeypatch.setattr(Shelf, "has", lambda _, name: name != "finlex_fi")
    options = "--seeds", 1, "--jobs", 1, "--encoder", tiny_bert, "--out", tmp_path
    monkeypatch.setattr(sys, "argv", ["heads", *map(str, options)])
    main()
    assert "leaving out finnish; put finlex_fi.csv" in capsys.readouterr().out
    page = (tmp_path / "thesis.md").read_text()
    assert page.count("Table ") == 5
    assert "| published | sngp | 0.959 | 0.118 |" in page
    assert page.count("| english | due |") == 10
    assert (tmp_path / "best.md").read_text().count("validation chooses") == 2

    monkeypatch.setattr("benchmarks.heads.fits.sit", None)
    main()
    assert (tmp_path / "thesis.md").read_text() == page
