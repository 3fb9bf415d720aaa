"""A project keeps the hub commit of its encoder."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from activegp.project.caches import ProjectPool
from activegp.project.learner import ProjectLearner
from activegp.project.outputs import CACHE
from activegp.project.project import Project


@pytest.fixture
def project(hub, tickets):
    """A labelled project whose encoder is on the mock hub, and has not been used yet."""
    hub.write_cache()
    with Project.open("p") as project:
        project.configure(encoder=hub.repo_id)
        ProjectLearner(project).teach(range(20), tickets[:20])
        yield project


def predict_proba(project):
    shutil.rmtree(project.folder / CACHE, ignore_errors=True)
    return ProjectLearner(project).predict_proba(["rain and soup", "a good coach"])


def test_predictions_stay_when_main_moves(hub, project):
    commit, expected = hub.main, predict_proba(project)
    assert project.settings.encoder_revision == commit
    hub.push_commit()
    hub.write_cache()  # another program has updated the cache
    np.testing.assert_array_equal(predict_proba(project), expected)
    assert not hub.requests

    hub.delete_cache()  # as on another machine
    np.testing.assert_array_equal(predict_proba(project), expected)

    hub.write_cache()
    project.configure(encoder_revision=None)
    assert not np.allclose(predict_proba(project), expected, atol=1e-4)


def test_a_revision_in_the_encoder_option_replaces_the_pin(hub, project, cli):
    predict_proba(project)
    commit = hub.push_commit()
    hub.write_cache()
    cli("query", "p", "--encoder", f"{hub.repo_id}@{commit}", "--out", "batch.csv")
    project.refresh()
    assert project.settings.encoder_revision == commit


def test_the_first_process_to_pin_decides(hub, project):
    pool, commit = ProjectPool(project, fine_tune=False), hub.main
    with Project.open("p") as other:
        assert ProjectPool(other, fine_tune=False).encoder.checkpoint.commit == commit
    hub.push_commit()
    hub.write_cache()
    assert pool.encoder.checkpoint.commit == commit
    assert pool.prepared.classifier.encoder == f"{hub.repo_id}@{commit}"


def test_a_local_directory_has_no_revision(tickets):
    with Project.open("p") as project:
        assert ProjectPool(project, fine_tune=False).encoder.checkpoint.commit is None
        assert project.settings.encoder_revision is None


def test_a_format_1_project_is_pinned_to_the_cached_commit(hub, tmp_path):
    stored = Path(__file__).parents[1] / "project" / "stored" / "format-1"
    directory = shutil.copytree(stored, tmp_path / "project")
    with closing(sqlite3.connect(directory / "project.sqlite")) as database, database:
        database.execute("UPDATE settings SET value = '\"owner/model\"' WHERE name = 'encoder'")
    commit = hub.write_cache().name
    hub.push_commit()
    with Project.open(directory) as project:
        assert ProjectPool(project, fine_tune=False).encoder.checkpoint.commit == commit
    with Project.open(directory) as project:
        assert (project.settings.encoder_revision, hub.requests) == (commit, [])
