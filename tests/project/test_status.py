"""How `status` reports an estimate."""

import json

from activegp import ProjectLearner


def answer_query(learner, labels, count):
    rows = learner.query(count)
    learner.teach(rows, [labels[row] for row in rows])


def test_status_shows_both_accuracies_and_keeps_that_on_new_rows_to_the_end(cli, tickets):
    learner = ProjectLearner("p")
    answer_query(learner, tickets, 30)
    estimate = learner.estimate()
    lines = cli("status", "p").splitlines()
    assert [line.split(":")[0] for line in lines[-3:-1]] == [
        "Accuracy on new rows",
        "Accuracy on unlabelled rows",
    ]
    stored = json.loads(cli("status", "p", "--json"))["estimate"]
    assert stored["new_rows"] == [round(value, 4) for value in estimate.new_rows]

    learner.teach(range(len(tickets)), tickets)
    learner.estimate()
    output, status = cli("status", "p"), json.loads(cli("status", "p", "--json"))
    assert "Accuracy on new rows" in output
    assert "unlabelled" not in output
    assert "recall" not in output
    assert [point[0] for point in status["curve"]] == [30]
    assert [point[0] for point in status["new_rows_curve"]] == [30, len(tickets)]


def test_status_calls_the_figures_of_a_models_labels_agreement(cli, tickets):
    learner = ProjectLearner("p", model="llm")
    answer_query(learner, tickets, 30)
    learner.estimate()
    output, status = cli("status", "p"), json.loads(cli("status", "p", "--json"))
    assert "Agreement with llm on new rows" in output
    assert "Agreement with llm on unlabelled rows" in output
    assert "Accuracy" not in output
    assert (status["estimate"]["agreement_with"], status["estimate"]["audits"]) == (["llm"], 0)
    assert status["curve"] == status["new_rows_curve"] == []
