"""The active learner."""

import secrets
import time
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import NotFittedError

from activegp._checks import check_choice, check_count, check_positive, check_share
from activegp.acquisition.scan import Positions
from activegp.acquisition.strategies import Strategy, check_strategy
from activegp.loop.answers import as_descriptions, as_positions, pair
from activegp.loop.asking import Asker
from activegp.loop.estimate import Estimate
from activegp.loop.history import HeldOut, Quality, Round
from activegp.loop.log import Asked, Event, Labelled, Log, Skipped
from activegp.loop.pool import Pool
from activegp.loop.refitting import Refitter
from activegp.loop.retuning import Retuner
from activegp.loop.review import Review
from activegp.models.classifier import Classifier


class ActiveLearner:
    """Chooses which rows of a pool to label, and learns from the answers.

    Args:
        pool: Texts, a matrix of vectors, or a `RayPool`. Rows are known by their positions.
        classifier: A `TextClassifier` or `GPClassifier` to copy; by default, the one that fits.
        classes: Classes that are known in advance, as a list or as {label: description}. For
            texts, names and descriptions help the classifier. Others may still be taught.
        strategy: "auto", "expected-entropy", "epistemic", "max-prob", "random", or a function
            from probability draws (draws, rows, classes) to scores (rows,).
        batch: "diverse" spreads a batch out and draws a fifth of it at random; "top" takes the
            plain highest scores.
        prices: What a label costs: one number, or one for each row. By default 1. Diverse
            batches go by value for cost.
        fine_tune: Whether to train the encoder as well, each time that the labels double. A
            classifier with a head other than "gp" implies it.
        random_state: The seed. The same pool, settings and log give the same picks.

    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> learner = ActiveLearner(X)
    >>> rows = learner.query(10)
    >>> learner.teach(rows, X[rows, 0] > 0)
    >>> learner.predict([[2, 0], [-2, 0]]).tolist()
    [True, False]
    """

    def __init__(
        self,
        pool: Any,
        *,
        classifier: Classifier | None = None,
        classes: Iterable[Hashable] | None = None,
        strategy: Strategy = "auto",
        batch: str = "diverse",
        prices: ArrayLike | None = None,
        fine_tune: bool = False,
        random_state: int | None = 0,
    ) -> None:
        check_strategy(strategy)
        check_choice("batch", batch, ["diverse", "top"])
        seed = secrets.randbits(62) if random_state is None else random_state
        check_count("random_state", seed, minimum=0)
        declared = as_descriptions(classes)
        shared = isinstance(pool, Pool)
        if shared and (classifier is not None or fine_tune):
            raise ValueError("this pool has its own classifier; leave out classifier and fine_tune")
        self._pool: Pool = pool if shared else Pool(pool, classifier, seed, fine_tune=fine_tune)
        self._prices = _as_prices(prices, len(self._pool))
        self._asker = Asker(strategy, batch == "diverse", self._prices, seed, self._pool.tunes)
        self._log = Log()
        self._refitter = Refitter(self._pool, declared, seed)
        self._retuner = Retuner(self._pool, self._refitter)

    def query(self, n: int = 25) -> Positions:
        """Return the positions of the next `n` rows to label, or of all that are left.

        A second query before `teach` gives other rows. Rows that were never answered come up
        again once nothing new is left; skipped rows do not.
        """
        check_count("n", n, minimum=0)
        return self._ask(n, np.inf)

    def teach(self, rows: ArrayLike, labels: Any) -> None:
        """Record a label for each row; None skips it. Of two labels for a row, the later stands."""
        answers = pair(as_positions(rows, len(self._pool)), labels)
        self.record([self._answer(row, label) for row, label in answers])

    def run(
        self,
        oracle: Callable[[Positions], Any],
        *,
        budget: float,
        batch_size: int = 25,
        test: tuple[Any, Any] | None = None,
        stop_early: bool = False,
        target_accuracy: float | None = None,
    ) -> list[Round]:
        """Buy labels from `oracle(rows)` until this call has spent `budget`, or none are left.

        The oracle returns or yields a label for each row. A yielded label is recorded at once, so
        an exception or Ctrl-C loses none. Each round is scored on `test`, a pair (X, y).

        With `stop_early`, the run also ends once `estimate().enough`, and with a `target_accuracy`
        once `estimate().reaches` it, which judges the accuracy on new rows.
        """
        check_positive("budget", budget)
        check_count("batch_size", batch_size)
        if target_accuracy is not None:
            check_share("target_accuracy", target_accuracy)
        if budget < (cheapest := self._prices.min()):
            raise ValueError(f"a budget of {budget} buys no label; the lowest price is {cheapest}")
        prepared = self._pool.prepared
        held_out = None if test is None else HeldOut(prepared.classifier, *test)
        limit = self._log.cost + budget * (1 + 1e-9)  # ten prices of 0.1 fit a budget of 1
        history: list[Round] = []
        while not self._may_stop(stop_early, target_accuracy):
            start = time.perf_counter()
            rows = self._ask(batch_size, limit - self._log.cost)
            if len(rows) == 0:
                break
            seconds = time.perf_counter() - start
            for row, label in pair(rows.tolist(), oracle(rows)):
                self.record([self._answer(row, label)])
            quality = Quality()
            if held_out is not None and self._log.labels:
                start = time.perf_counter()
                classifier = self._retuner.fitted(self._log).classifier
                seconds += time.perf_counter() - start
                quality = held_out.quality(classifier)
            totals = len(history) + 1, len(self._log.labels), round(self._log.cost, 9)
            history.append(Round(*totals, *quality, seconds))
        return history

    def estimate(self) -> Estimate:
        """Estimate the accuracy on new and on unlabelled rows, and say whether to go on."""
        return self._review().estimate()

    def doubts(self, n: int = 20) -> Positions:
        """Return the positions of the `n` labels that are most likely wrong, likeliest first."""
        check_count("n", n, minimum=0)
        return self._review().doubts(n) if self._log.labels else np.empty(0, dtype=np.intp)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's most probable class."""
        return self.classifier_.predict(X)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return probabilities (rows, classes), in the order of `classes_`."""
        return self.classifier_.predict_proba(X)

    def record(self, events: Iterable[Event]) -> None:
        """Append events to the log. Given another learner's `log_`, this goes on where it was."""
        events = list(events)
        as_positions([event.row for event in events], len(self._pool))
        for event in events:
            self._log.append(event)

    @property
    def classifier_(self) -> Classifier:
        """The classifier fitted on the labels so far. It needs no pool."""
        self._check_labelled()
        return self._retuner.fitted(self._log).classifier

    @property
    def classes_(self) -> NDArray[Any]:
        """The declared and the taught classes, sorted."""
        return self._refitter.classes(self._log)

    @property
    def labels_(self) -> dict[int, Hashable]:
        """The label of each labelled row, by position."""
        return dict(self._log.labels)

    @property
    def unlabelled_(self) -> Positions:
        """The positions of the rows without a label, skipped and unanswered ones included."""
        return np.delete(np.arange(len(self._pool)), list(self._log.labels))

    @property
    def log_(self) -> tuple[Event, ...]:
        """Everything that was asked and answered, in order."""
        return tuple(self._log.events)

    def _ask(self, count: int, funds: float) -> Positions:
        asks = self._plan(count, funds)
        self.record(asks)
        return np.array([ask.row for ask in asks], dtype=np.intp)

    def _plan(self, count: int, funds: float) -> list[Asked]:
        originals, log = self._pool.prepared.originals, self._log
        return self._asker.plan(originals, log, lambda: self._retuner.beliefs(log), count, funds)

    def _may_stop(self, early: bool, target: float | None) -> bool:
        if not self._log.labels or (not early and target is None):
            return False
        estimate = self.estimate()
        return (early and estimate.enough) or (target is not None and estimate.reaches(target))

    def _review(self) -> Review:
        self._check_labelled()
        return Review(
            self._pool.prepared, self._log, self._refitter, self._retuner, self._asker.seed
        )

    def _check_labelled(self) -> None:
        if not self._log.labels:
            raise NotFittedError("the learner has no labels yet; call query and teach, or run")

    def _answer(self, row: int, label: Hashable) -> Event:
        return Skipped(row) if label is None else Labelled(row, label, float(self._prices[row]))


def _as_prices(prices: ArrayLike | None, size: int) -> NDArray[np.float64]:
    values = np.array(1.0 if prices is None else prices, dtype=np.float64)
    if values.shape not in ((), (size,)):
        raise ValueError(f"prices must be one number or {size}, one a row; got {values.size}")
    if not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError("prices must be finite and not negative")
    return np.broadcast_to(values, size)
