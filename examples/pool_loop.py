"""Label a pool of texts batch by batch. The bundled, model-written labels play the oracle."""

import csv
from importlib.resources import files

import numpy as np

from activegp import ActiveLearner

with (files("activegp") / "data" / "support_messages.csv").open(encoding="utf-8") as file:
    messages = list(csv.DictReader(file))
texts = [message["text"] for message in messages]
answers = np.array([message["label"] for message in messages])

learner = ActiveLearner(texts[:600])
for _ in range(6):
    rows = learner.query(25)  # positions in the pool
    learner.teach(rows, answers[rows])  # a person would read texts[row] here
    accuracy = np.mean(learner.predict(texts[600:]) == answers[600:])
    print(f"{len(learner.labels_):3} labels: accuracy {accuracy:.2f}")

print(learner.predict(["My parcel has not arrived", "I was charged twice"]))
