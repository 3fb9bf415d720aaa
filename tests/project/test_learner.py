import shutil
from pathlib import Path

import numpy as np
import pytest

from activegp import ActiveLearner, ProjectLearner, TextClassifier, load
from activegp.project.project import Project

CLASSES = ["food", "sport", "weather"]


def test_a_project_picks_what_the_python_learner_picks(tickets, topic_texts, tiny_bert):
    classifier = TextClassifier(encoder=tiny_bert)
    plain = ActiveLearner(topic_texts[0], classifier=classifier, classes=CLASSES)
    for _ in range(3):
        rows, stored = plain.query(10), ProjectLearner("p")  # anew, as each command does
        assert stored.query(10).tolist() == rows.tolist()
        for learner in (plain, stored):
            learner.teach(rows, [tickets[row] for row in rows])
    assert stored.estimate().accuracy == pytest.approx(plain.estimate().accuracy, abs=1e-4)


def test_every_label_that_an_oracle_gave_before_it_failed_is_on_the_disk(tickets):
    def oracle(rows):
        yield from (tickets[row] for row in rows[:3])
        raise KeyboardInterrupt

    learner = ProjectLearner("p", model="tiny model", prices=np.full(300, 7))
    with pytest.raises(KeyboardInterrupt):
        learner.run(oracle, budget=100)
    with Project.open("p") as project:
        answers = [project.label(row) for row in project.log.labels]
    assert [(a.author, a.cost) for a in answers] == [(("tiny model", "script", True), 7)] * 3


def test_rows_that_another_process_takes_meanwhile_are_replaced(tickets, monkeypatch):
    first, second, taken = ProjectLearner("p"), ProjectLearner("p"), []
    plan = first._plan

    def interrupted(*arguments):
        asks = plan(*arguments)
        taken.extend([] if taken else second.query(10))
        return asks

    monkeypatch.setattr(first, "_plan", interrupted)
    assert len({*first.query(10), *taken}) == 20


def test_a_learner_follows_what_others_do_to_the_project(cli, tickets):
    learner = ProjectLearner("p")
    learner.teach(range(30), tickets[:30])
    cli("classes", "p", "--rename", "food", "meals")
    Path("more.txt").write_text("soup and bread and rice today\n")
    cli("add", "p", "more.txt")
    assert learner.predict(["soup bread rice apple"]).tolist() == ["meals"]
    learner.teach([300], ["FOOD"])
    with pytest.warns(UserWarning, match="new class: '7'"):
        learner.teach([40], [7])
    assert (learner.labels_[300], learner.labels_[40]) == ("meals", "7")


def test_classify_takes_no_texts_and_an_array_of_texts(tickets, topic_texts):
    learner = ProjectLearner("p")
    learner.teach(range(30), tickets[:30])
    assert [array.shape for array in learner.classify([])] == [(0, 3), (0,)]
    texts = np.array(topic_texts[0][:2])
    assert np.allclose(learner.classify(texts)[0], learner.predict_proba(texts))


def test_a_models_label_from_a_script_never_replaces_a_persons(tickets):
    ProjectLearner("p", labeller="first user").teach([0], ["food"])
    learner = ProjectLearner("p", model="tiny model")
    learner.teach([0, 1], ["sport", "sport"])
    assert learner.labels_ == {0: "food", 1: "sport"}
    replica = ActiveLearner(learner.texts)
    replica.record(learner.log_)
    assert replica.labels_ == learner.labels_


def test_a_tuning_is_done_once_and_shared(cli, tickets, topic_texts, encoded, monkeypatch):
    monkeypatch.setattr("activegp.loop.retuning.Retuner._is_solved", lambda *_: False)
    with Project.open("p") as project:
        project.configure(fine_tune=True)
    learner, texts = ProjectLearner("p"), topic_texts[0][:20]
    learner.teach(range(60), tickets[:60])
    expected = learner.predict_proba(texts)
    encoded.clear()
    classifier = load("p")
    assert (classifier.tuning_ is not None, encoded) == (True, [])
    assert np.array_equal(classifier.predict_proba(texts), expected)
    classifier.save("model")
    shutil.rmtree("p")
    assert np.allclose(load("model").predict_proba(texts), expected, atol=1e-4)
