import threading
from pathlib import Path

import pytest

from activegp.loop.log import Labelled
from activegp.project.caches import KeptRetuner
from activegp.project.journal import Author
from activegp.project.labelling import coach as coaching
from activegp.project.labelling.coach import Coach
from activegp.project.labelling.desk import Desk
from activegp.project.project import Project


class Session:
    def __init__(self, topics):
        self.topics, self.desk = topics, Desk(Project.open("p"), "me")
        self.coach = Coach(Project.open("p"), lambda news: setattr(self.desk, "insight", news))

    def label(self, count):
        cards = []
        for _ in range(count):
            cards.append(card := self.desk.next("tab"))
            self.desk.answer("tab", card["row"], card["answers"], self.topics[card["row"]])
            self.coach.step()
        return cards

    def settle(self):
        while self.coach.step():
            pass
        return self.desk.overview("tab")


def test_the_model_chooses_rows_estimates_and_doubts(tickets):
    session = Session(tickets)
    assert session.settle()["model"]["phase"] == "ready"
    cards = session.label(50)[20:]
    assert 4 <= sum(card["audit"] for card in cards) <= 8
    assert all(card["audit"] or card["suggestion"] for card in cards)
    wrong = session.coach.related("bread soup rice apple", 1)[0]
    session.desk.answer("other", wrong, 0, "sport")
    overview = session.settle()
    assert (overview["estimate"]["current"], overview["estimate"]["accuracy"] > 0.7) == (True, True)
    assert wrong in overview["doubted"]
    related = session.coach.related("rain snow storm wind", 10)
    assert [tickets[row] for row in related].count("weather") >= 8


@pytest.fixture
def slow_encoding(monkeypatch):
    """Each step encodes about three texts."""
    for name, value in {"_FIRST_SAMPLE": 30, "_WORTH_A_SAMPLE": 0}.items():
        monkeypatch.setattr(coaching, name, value)
    monkeypatch.setattr("activegp.project.labelling.reader._CHUNK", 60)
    encode = coaching.Reader.encode
    monkeypatch.setattr(coaching.Reader, "encode", lambda reader, seconds: encode(reader, 0))


def test_a_model_on_a_sample_serves_while_the_rest_is_encoded(
    tickets, topic_texts, encoded, slow_encoding
):
    with Project.open("p") as project:
        project.record([Labelled(row, tickets[row], 0) for row in (299, 298)], Author("a", "file"))
    session = Session(tickets)
    cards, overview = session.label(30), session.desk.overview("tab")
    assert set(topic_texts[0][298:]) <= set(encoded[:4])
    assert encoded[4:20] != sorted(encoded[4:20], key=topic_texts[0].index)
    assert all(card["audit"] for card in cards[:5])
    assert sum(bool(card["suggestion"]) for card in cards) >= 8
    assert (overview["model"]["phase"], 0.1 < overview["model"]["encoded"] < 0.9) == (
        "encoding",
        True,
    )
    assert "only a sample" in overview["estimate"]["advice"]
    assert "only a sample" not in session.settle()["estimate"]["advice"]
    assert len([text for text in encoded if text in topic_texts[0]]) == 300


def test_rows_that_are_added_meanwhile_are_encoded_and_found(cli, tickets):
    session = Session(tickets)
    session.label(5)
    Path("more.txt").write_text("zebra quiz\n")
    cli("add", "p", "more.txt")
    assert session.settle()["rows"] == 301
    assert session.coach.related("zebra quiz", 1) == [300]


def test_rows_are_chosen_while_the_encoder_is_tuned(tickets, monkeypatch):
    allowed, tune = threading.Event(), KeptRetuner.tune
    monkeypatch.setattr(KeptRetuner, "tune", lambda *both: allowed.wait(60) and tune(*both))
    monkeypatch.setattr(KeptRetuner, "_is_solved", lambda *_: False)
    with Project.open("p") as project:
        project.configure(fine_tune=True)
        project.record([Labelled(row, tickets[row], 0) for row in range(60)], Author("a", "file"))
    session = Session(tickets)
    assert session.settle()["model"]["phase"] == "tuning"
    assert sum(bool(card["suggestion"]) for card in session.label(10)) >= 7
    allowed.set()
    session.coach._learner.tuning.result()
    assert session.settle()["model"]["phase"] == "ready"
    assert session.coach._learner.classifier_.tuning_ is not None
