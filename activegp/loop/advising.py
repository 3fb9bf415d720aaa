"""Choosing a batch for another framework's loop, which keeps the labels and the model itself."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing

from activegp._checks import check_choice, check_count
from activegp.acquisition.beliefs import Beliefs, LocalScanner, Opinion
from activegp.acquisition.scan import Positions, Scored, Sieve
from activegp.acquisition.strategies import Strategy, check_strategy, score_of
from activegp.encoders import as_texts
from activegp.loop.asking import Asker
from activegp.loop.log import Labelled, Log
from activegp.loop.pool import Pool, Prepared, holds_texts
from activegp.loop.refitting import Refitter
from activegp.models import foreign
from activegp.models.classifier import Classifier
from activegp.models.copies import digests, first_rows, row_digests, text_key
from activegp.models.inputs import LocalInputs
from activegp.models.labels import plain
from activegp.models.predictive import Regression
from activegp.models.text_classifier import TextClassifier
from activegp.models.vector_classifier import GPClassifier


class Adviser:
    """It keeps a pool's features for as long as it is shown the same rows, in any order."""

    def __init__(self) -> None:
        self._kept: tuple[np.ndarray, Prepared] | None = None

    def choose(
        self,
        estimators: Sequence[Any],
        X: Any,
        labels: Mapping[int, Hashable],
        candidates: Positions,
        count: int,
        *,
        strategy: Strategy,
        batch: str,
        seed: int,
        opinion: Opinion | None = None,
        column_names: Sequence[Hashable] | None = None,
    ) -> Scored:
        """Return `count` of the candidates, best first, with their scores.

        `estimators` is the framework's model, a committee's members, or nothing. A model that is
        not scikit-learn's may give its `opinion` instead. `labels` go by position in `X`.
        `column_names` are those that the framework has stripped from `X`; they reveal id columns.
        """
        check_strategy(strategy)
        check_choice("batch", batch, ["diverse", "top"])
        check_count("the size of a batch", count, minimum=0)
        check_count("random_state", seed, minimum=0)
        if (count := min(count, len(candidates))) == 0:
            return Scored(np.empty(0, dtype=np.intp), np.empty(0))
        allowed, log = np.zeros(foreign.count_rows(X), dtype=bool), Log()
        allowed[candidates] = True
        for row, label in labels.items():
            log.append(Labelled(int(row), plain(label), 0.0))
        beliefs, originals = self._believe(estimators, X, log, seed, opinion, column_names)

        for row in [row for row in log.labels if allowed[row]]:  # it may be asked about again
            del log.answers[row]
        prices = np.where(allowed, 0.0, np.inf)
        asker = Asker(strategy, batch == "diverse", prices, seed, tunes=False, audits=False)
        rows = np.array([ask.row for ask in asker.plan(originals, log, lambda: beliefs, count, 0)])
        if strategy == "random" or not beliefs.informed:
            return Scored(rows, np.zeros(count))
        [scored] = beliefs.shortlists(rows, [Sieve(count, seed)], score_of(strategy), seed)
        scores = dict(zip(*scored, strict=True))
        return Scored(rows, np.array([scores[row] for row in rows]))

    def _believe(
        self,
        estimators: Sequence[Any],
        X: Any,
        log: Log,
        seed: int,
        opinion: Opinion | None,
        column_names: Sequence[Hashable] | None,
    ) -> tuple[Beliefs, Positions]:
        """Covariances come from the model itself if it is ours, or else from a GP beside it."""
        last, seen = foreign.last_step(estimators[0], X) if estimators else (None, X)
        rows = as_texts(seen) if holds_texts(seen) else foreign.as_numbers(seen)
        alone = len(estimators) == 1
        own = getattr(last, "model_", None)
        if alone and isinstance(last, Classifier) and isinstance(own, Regression):
            scanner = LocalScanner(LocalInputs(last.inputs(seen)))
            return Beliefs(own, scanner, informed=True), first_rows(last.copy_keys(rows))
        keys = _keys(rows)
        if seen is X and isinstance(rows, np.ndarray):
            rows = foreign.name_columns(rows, column_names)
        pool = self._pool(rows, keys, _make_surrogate(last, seed), seed)
        refitter = Refitter(pool, {}, seed)
        model = refitter.fitted(log).model_
        assert isinstance(model, Regression)
        if opinion is None:
            opinion = _opinion([last], seen) if alone else _opinion(estimators, X)
        if opinion.proba and not opinion.draws and not log.varied:
            opinion = Opinion(opinion.proba, partial(_single_draw, opinion.proba))
        informed = log.varied or opinion.proba is not None
        return Beliefs(model, refitter.scanner, informed, opinion), pool.prepared.originals

    def _pool(self, rows: Any, keys: np.ndarray, classifier: Classifier | None, seed: int) -> Pool:
        pool = Pool(rows, classifier, seed)
        if self._kept is None or not np.isin(keys, self._kept[0]).all():
            self._kept = keys, pool.prepared
            return pool
        known, kept = self._kept
        order = known.argsort()
        places = order[known.searchsorted(keys, sorter=order)]
        originals = first_rows((kept.originals[places] + 1).astype(np.uint64))
        texts = rows if kept.texts else ()
        pool.prepared = Prepared(
            kept.classifier, LocalInputs(kept.inputs[places]), originals, texts
        )
        return pool

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()


def _make_surrogate(estimator: Any, seed: int) -> Classifier | None:
    """Return a classifier with the feature options of `estimator`, or None for the default."""
    if isinstance(estimator, GPClassifier):
        return GPClassifier(id_columns=estimator.id_columns, random_state=seed)
    if isinstance(estimator, TextClassifier):
        return estimator.make_frozen_classifier().set_params(random_state=seed)
    return None


def _opinion(estimators: Sequence[Any], X: Any) -> Opinion:
    """Say what a model can tell by itself: its probabilities, and its own draws or its members'."""
    if not estimators or not all(map(foreign.is_fitted, estimators)):
        return Opinion()
    if len(foreign.known_classes(estimators)) < 2:
        return Opinion()
    model, rows_at = estimators[0], partial(_safe_indexing, X.tocsr() if sparse.issparse(X) else X)
    if len(estimators) > 1:
        votes = partial(foreign.committee_draws, estimators)
        return Opinion(lambda rows: votes(rows_at(rows)).mean(0), lambda rows: votes(rows_at(rows)))
    if not hasattr(model, "predict_proba"):
        return Opinion()
    draw = partial(foreign.bagged_draws, model) if foreign.is_bagged(model) else None
    draw = getattr(model, "sample_proba", draw)
    return Opinion(
        lambda rows: model.predict_proba(rows_at(rows)),
        draw and (lambda rows: draw(rows_at(rows))),
    )


def _single_draw(proba: Any, rows: Positions) -> Any:
    """For a model that was fitted on labels which the GP is not shown."""
    return proba(rows)[None]


def _keys(rows: Any) -> np.ndarray:
    return digests(map(text_key, rows)) if isinstance(rows, list) else row_digests(rows)
