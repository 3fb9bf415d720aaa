import pandas as pd
import pytest


@pytest.fixture
def teach(cli):
    """Saves a DataFrame as answers.csv, and teaches it to the project `p`."""

    def teach_frame(frame, *options, **expectation):
        frame.to_csv("answers.csv", index=False)
        return cli("teach", "p", "answers.csv", *options, **expectation)

    return teach_frame


@pytest.fixture
def batch(cli, tickets):
    """Queries the next batch into batch.csv, and returns it filled in."""

    def query_batch(row_count=20):
        cli("query", "p", "-n", row_count, "--out", "batch.csv")
        rows = pd.read_csv("batch.csv", dtype=str, keep_default_na=False)
        assert (list(rows), set(rows.label)) == (["id", "text", "label", "suggestion"], {""})
        return rows.assign(label=[tickets[int(row)] for row in rows.id])

    return query_batch
