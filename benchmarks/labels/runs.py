"""One run of one method on one pool, and what is recorded of it."""

import time
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import StandardScaler

from activegp import ActiveLearner, TextClassifier
from activegp.encoders import Encoder
from activegp.loop.history import HeldOut
from activegp.loop.pool import Pool
from activegp.loop.splitting import Split
from activegp.metrics import auroc, calibration_error
from benchmarks.labels.peers import Peer

CHECKPOINTS = (100, 300, 500)  # labels
_MANY_CLASSES = 20


class Bench:
    """A pool and its test set, with the features that runs on them share."""

    def __init__(self, split: Split, encoder: str, seed: int) -> None:
        (self.examples, self.test), self.encoder, self.seed = split, encoder, seed
        self.classes = np.union1d(self.examples.y, self.test.y)
        self.truth = self.classes.searchsorted(self.test.y)
        self.batch_size = 50 if len(self.classes) >= _MANY_CLASSES else 25
        self._peers, self._pools, self._held_out = {}, {}, None

    def pool(self, *, fine_tune: bool = False) -> Pool:
        if fine_tune not in self._pools:
            for_texts = TextClassifier(encoder=self.encoder, random_state=self.seed)
            classifier = for_texts if self.examples.are_texts else None
            self._pools[fine_tune] = Pool(
                self.examples.X, classifier, self.seed, fine_tune=fine_tune
            )
        return self._pools[fine_tune]

    def predictions(self, learner: ActiveLearner) -> tuple[np.ndarray, np.ndarray]:
        """The test set's classes and their probabilities."""
        self._held_out = self._held_out or HeldOut(learner.classifier_, self.test.X, self.test.y)
        return self._held_out.predictions(learner.classifier_)

    def peer(self, *, our_features: bool, rounds: int) -> Peer:
        if (our_features, rounds) not in self._peers:
            X, X_test = self._ours() if our_features else self.plain()
            codes = self.classes.searchsorted(self.examples.y)
            self._peers[our_features, rounds] = Peer(
                X,
                codes,
                X_test,
                self.truth,
                batch_size=self.batch_size,
                rounds=rounds,
                seed=self.seed,
            )
        return self._peers[our_features, rounds]

    def _ours(self) -> list[np.ndarray]:
        prepared = self.pool().prepared
        return [prepared.local.tensor.numpy(), prepared.classifier.inputs(self.test.X).numpy()]

    def plain(self) -> list[np.ndarray]:
        """The pool and the test set as a peer sees them."""
        parts = self.examples.X, self.test.X
        if self.examples.are_texts:
            return [Encoder(self.encoder).encode(list(part)).sentence.numpy() for part in parts]
        return list(map(StandardScaler().fit(parts[0]).transform, parts))


@dataclass(frozen=True)
class Run:
    set: str
    seed: int
    rounds: int

    makers = "activegp"  # the package whose version a kept outcome depends on


@dataclass(frozen=True)
class PeerRun(Run):
    strategy: str
    C: int | None  # None for a random forest
    our_features: bool = False

    @property
    def makers(self) -> str:
        return "both" if self.our_features else "scikit-activeml"

    def on(self, bench: Bench) -> dict:
        peer = bench.peer(our_features=self.our_features, rounds=self.rounds)
        labels = [bench.batch_size * (number + 1) for number in range(self.rounds)]
        return {"labels": labels, "accuracy": peer.accuracies(self.strategy, self.C)}


@dataclass(frozen=True)
class OurRun(Run):
    strategy: str = "auto"
    batch: str = "diverse"
    batch_size: int | None = None
    names: str | None = None  # "true" or "meaningless"
    priced: bool = False  # whether the learner is told that cost goes by length
    flipped: float = 0.0  # the share of wrong answers
    review: str | None = None  # when to estimate: at "checkpoints", or "always"
    fine_tune: bool = False

    def on(self, bench: Bench) -> dict:
        """Return a list for each measure, with an entry for each round."""
        truth, prices = bench.examples.y, _prices(bench)
        answers = _flip(truth, bench.classes, self.flipped, self.seed)
        learner = ActiveLearner(
            bench.pool(fine_tune=self.fine_tune),
            classes=self._classes(bench),
            strategy=self.strategy,
            batch=self.batch,
            prices=prices if self.priced else None,
            random_state=self.seed,
        )
        rounds, start = [], time.process_time()
        for _ in range(self.rounds):
            rows = learner.query(self.batch_size or bench.batch_size)
            learner.teach(rows, answers[rows])
            bought = list(learner.labels_)
            entry = {"labels": len(bought), "cost": float(prices[bought].sum())}
            entry |= _scores(*bench.predictions(learner))
            entry["classes_seen"] = len(set(answers[bought]))
            due = self.review == "always" or (self.review and len(bought) in CHECKPOINTS)
            entry["review"] = _review(learner, bench) if due else None
            rounds.append(entry | {"seconds": time.process_time() - start})
        if self.flipped:
            rounds[-1]["doubts_wrong"] = (answers != truth)[learner.doubts(len(truth))].tolist()
        return {measure: [entry.get(measure) for entry in rounds] for measure in rounds[-1]}

    def _classes(self, bench: Bench) -> list[str] | dict[str, str] | None:
        names = bench.classes.tolist()
        if self.names == "meaningless":
            codes = np.random.default_rng(self.seed).permutation(len(names))
            return {name: f"LABEL_{code}" for name, code in zip(names, codes, strict=True)}
        return names if self.names else None


@dataclass(frozen=True)
class AllLabelsRun(Run):
    def on(self, bench: Bench) -> dict:
        learner = ActiveLearner(bench.pool())
        learner.teach(np.arange(len(bench.examples)), bench.examples.y)
        return {name: [score] for name, score in _scores(*bench.predictions(learner)).items()}


def _scores(truth: np.ndarray, proba: np.ndarray) -> dict[str, float]:
    rarest, binary = np.bincount(truth).argmin(), proba.shape[1] == 2
    return {
        "accuracy": float(np.mean(proba.argmax(1) == truth)),
        "calibration_error": calibration_error(truth, proba),
        "auroc": auroc(truth, proba) if binary else np.nan,
        "precision": average_precision_score(truth == rarest, proba[:, rarest])
        if binary
        else np.nan,
    }


def _review(learner: ActiveLearner, bench: Bench) -> dict:
    """Set the learner's estimate beside the truth that it cannot see."""
    estimate, rows, y = learner.estimate(), learner.unlabelled_, bench.examples.y
    fit = learner._retuner.fitted(learner._log)  # has the pool's inputs, which saves encoding it
    proba = fit.model.proba(fit.inputs[rows])
    right = learner.classes_[proba.argmax(1)] == y[rows]
    return {
        "accuracy": [right.mean(), estimate.accuracy, estimate.low, estimate.high],
        "enough": estimate.enough,
    }


def _prices(bench: Bench) -> np.ndarray:
    """In proportion to a text's length, and 1 on average."""
    rows = bench.examples
    lengths = np.array([len(text) for text in rows.X]) if rows.are_texts else np.ones(len(rows))
    return lengths / lengths.mean()


def _flip(labels: np.ndarray, classes: np.ndarray, share: float, seed: int) -> np.ndarray:
    rng = np.random.default_rng([seed, 1])
    steps = (rng.random(len(labels)) < share) * rng.integers(1, len(classes), len(labels))
    return classes[(classes.searchsorted(labels) + steps) % len(classes)]
