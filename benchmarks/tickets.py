"""A help desk's table to time things on: real texts, each labelled with the set that it is from."""

import numpy as np
import pandas as pd

from benchmarks.labels.sets import PUBLISHED, Shelf


def tickets(folder, rows):
    """Return the table, with the texts in `Description`, and the labels."""
    shelf = Shelf(folder, 0, 0)
    names = filter(shelf.has, [*PUBLISHED, "unfair_tos_en"])
    table = pd.concat(shelf.table(name)[["text"]].assign(label=name) for name in names)
    table = table.sample(rows, random_state=0)
    columns = {
        "id": 1000 + 3 * np.arange(rows),
        "Created": pd.date_range("2026-01-01", periods=rows, freq="7min"),
        "Priority": np.resize(["low", "normal", "high"], rows),
        "Description": table.text.to_numpy(),
    }
    return pd.DataFrame(columns), table.label.tolist()
