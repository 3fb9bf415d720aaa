"""Building an `Estimate` from a learner's fit and its log."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from activegp.acquisition.scan import Positions
from activegp.acquisition.scores import Floats
from activegp.loop.credible_intervals import (
    DRAW_COUNT,
    TAIL_PROBABILITY,
    Stratum,
    draw_rates,
    draw_total_errors,
    draw_total_members,
    summarize_ratio,
)
from activegp.loop.estimate import UNDEFINED, Estimate, Interval
from activegp.loop.log import Log
from activegp.loop.pool import Prepared
from activegp.loop.refitting import Refitter
from activegp.loop.retuning import Fit, Retuner
from activegp.loop.row_partition import RowPartition
from activegp.loop.stopping import ClassSummary, PoorlyKnownClasses
from activegp.loop.stratification import Stratifier
from activegp.models.features import sample_rows

_MAX_PREDICTED_ROWS = 16_384  # a uniform sample of this size stands for the unlabelled rows
_MAX_LEAVE_ONE_OUT_ROWS = 2048  # likewise for the labelled rows
_DESIGN_EFFECT = 2  # the variance of leave-one-out errors, over that of independent ones
_SELECTION_BIAS_STD = 0.15  # between data sets, relative to the chosen rows' leave-one-out errors
_MIN_ANSWERS_FOR_GAIN = 150
_MIN_UNAUDITED_FRACTION = 0.02  # of the pool, for the advice to take account of those rows


@dataclass(frozen=True, eq=False)
class PerformanceEstimator:
    pool: Prepared
    log: Log
    refitter: Refitter
    retuner: Retuner
    seed: int

    def estimate(self) -> Estimate:
        partition, model_names = self._partition, self._partition.reference.model_names
        classes = partition.classes.tolist()
        summaries = {label: self._summarize_class(index) for index, label in enumerate(classes)}
        poorly_known = PoorlyKnownClasses(summaries)
        recommendations = poorly_known.describe_recommendations(
            audit_count=len(partition.audit_rows),
            answered_count=len(self.log.answered),
            unlabelled_count=len(partition.unlabelled_rows),
        )
        unaudited_count = round(sum(s.row_count for s in self._all_strata if s.audits is None))
        if self._is_substantial(unaudited_count):
            recommendations.append(self._describe_unaudited_rows(unaudited_count))
        return Estimate(
            *self._estimate_unlabelled_accuracy(),
            recall={label: summary.recall for label, summary in summaries.items()},
            share={label: summary.share for label, summary in summaries.items()},
            audits=0 if model_names else len(partition.audit_rows),
            gain=self._estimate_gain(),
            poorly_known=poorly_known.labels,
            new_rows=self._estimate_new_rows_accuracy(),
            agreement_with=model_names,
            unaudited_rows=unaudited_count,
            recommendations=tuple(recommendations),
        )

    def _estimate_unlabelled_accuracy(self) -> Interval:
        errors = draw_total_errors(self._unlabelled_strata, np.random.default_rng(self.seed))
        row_count = len(self._partition.unlabelled_rows) + len(self._partition.copy_rows)
        return summarize_ratio(row_count - errors - self._count_copy_errors(), row_count)

    def _estimate_new_rows_accuracy(self) -> Interval:
        """The pool is a sample of the source, so count each row's error as if it were new."""
        rng, row_count = np.random.default_rng(self.seed), self._partition.row_count
        errors = draw_total_errors(self._all_strata, rng) + self._count_copy_errors()
        errors = (errors + self._draw_reference_errors(rng)).clip(0, row_count)
        correct = row_count - errors
        rates = draw_rates(correct[1:] / _DESIGN_EFFECT, errors[1:] / _DESIGN_EFFECT, rng)
        interval = summarize_ratio(np.append(correct[0], rates * row_count), row_count)
        # Jeffreys's interval never reaches 1, so extend it if the pool may have no error.
        may_be_perfect = np.quantile(errors, TAIL_PROBABILITY) < 1
        return interval._replace(high=1.0) if may_be_perfect else interval

    def _draw_reference_errors(self, rng: np.random.Generator) -> Floats:
        """Return the count of reference rows that would be misclassified without their label."""
        partition, rows = self._partition, self._partition.reference_rows
        # Without such a row, the learner would have asked for one of its copies.
        originals = self.pool.originals
        has_copies = np.isin(originals[rows], originals[partition.label_classes < 0], kind="table")
        is_audit = np.isin(rows, partition.audit_rows)
        copied, audited = rows[has_copies], ~has_copies[is_audit]
        error_count = self._find_errors(copied, _predict(self._fit, copied)).sum()
        error_count += self._audit_errors[audited].sum()

        others = rows[~has_copies & ~is_audit]
        sample = others[sample_rows(len(others), _MAX_LEAVE_ONE_OUT_ROWS, self.seed)]
        wrong = int(self._find_errors(sample, self._leave_one_out(self._frozen, sample)).sum())
        rates = draw_rates(wrong, len(sample) - wrong, rng)
        drawn = wrong + rng.binomial(len(others) - len(sample), rates)
        other_errors = np.append(wrong * len(others) / max(1, len(sample)), drawn)
        other_errors *= self._draw_selection_ratio(rng) * self._draw_tuning_ratio(rng)
        return np.asarray(error_count + other_errors.clip(max=len(others)))

    def _draw_selection_ratio(self, rng: np.random.Generator) -> Floats:
        """Return the ratio of the true errors on chosen rows to their leave-one-out errors.

        Without a chosen row, the learner would have chosen others. That ceases to matter as the
        unlabelled rows run out.
        """
        fraction = len(self._partition.unlabelled_rows) / max(1, self._partition.row_count)
        deviation = _SELECTION_BIAS_STD * math.sqrt(fraction)
        return np.append(1, rng.lognormal(0, deviation, DRAW_COUNT))

    def _draw_tuning_ratio(self, rng: np.random.Generator) -> Floats | float:
        """Return the ratio of the fine-tuned model's errors to the frozen model's.

        A tuned encoder cannot forget a label. The rows that it may have seen are therefore left
        out of the frozen model, and the audit rows, which it never sees, compare the two models.
        """
        if self._fit.classifier is self._frozen.classifier:
            return 1.0
        rows, tuned = self._partition.audit_rows, self._audit_errors
        frozen = self._find_errors(rows, self._leave_one_out(self._frozen, rows))
        counts = np.sum([tuned & frozen, tuned & ~frozen, ~tuned & frozen], axis=1) + 0.5
        both, only_tuned, only_frozen = np.vstack([counts, rng.dirichlet(counts, DRAW_COUNT)]).T
        return np.asarray((both + only_tuned) / (both + only_frozen))

    def _summarize_class(self, index: int) -> ClassSummary:
        partition, strata = self._partition, self._unlabelled_strata
        rng, copies = np.random.default_rng([self.seed, index]), self._copy_confusion
        hits, misses = draw_total_members(strata, index, rng)
        copy_hits, copy_count = copies[index, index], copies[index].sum()
        is_predicted = copies[:, index].any() or any(s.predicted_fractions[index] for s in strata)
        recall = summarize_ratio(hits + copy_hits, hits + misses + copy_count)
        members = hits + misses
        if self._all_strata is not strata:
            members = draw_total_members(self._all_strata, index, rng).sum(0)
        members = members + copy_count + partition.reference_counts[index]
        label_count = int(partition.label_counts[index])
        return ClassSummary(
            label_count,
            recall if is_predicted else UNDEFINED,
            summarize_ratio(members, partition.row_count),
            found_count=label_count + float(hits[0] + copy_count),
            max_missed_count=float(np.quantile(misses[1:], 1 - TAIL_PROBABILITY)),
        )

    def _estimate_gain(self) -> float:
        """Return the accuracy per 100 labels that the latest third of the answers added.

        Both models are scored by today's probabilities. A tuned encoder cannot forget those
        answers, so this is the frozen model's gain.
        """
        answered, frozen = self.log.answered, self._frozen
        if len(answered) < _MIN_ANSWERS_FOR_GAIN or len(self._sample) == 0:
            return math.nan
        if self._has_unaudited_additions:  # the latest answers say nothing about those rows
            return math.nan
        latest = answered[-(len(answered) // 3) :]
        is_frozen = frozen.classifier is self._fit.classifier
        now = self._sample_proba if is_frozen else _predict(frozen, self._sample)
        earlier = frozen._replace(classifier=self.refitter.without(self.log, latest))
        kept = np.take_along_axis(now, _predict(earlier, self._sample).argmax(1)[:, None], axis=1)
        return float(now.max(1).mean() - kept.mean()) * 100 / len(latest)

    def _describe_unaudited_rows(self, count: int) -> str:
        model_rows = self._partition.model_labelled_rows.tolist()
        lacks_audits = len(self._partition.audit_rows) == 0 and len(self._sample) > 0
        if lacks_audits or self._has_unaudited_additions:
            recommendation = "answer more queries, whose diverse batches include audit rows"
        elif any(self.log.asked.get(row) == "audit" for row in model_rows):
            recommendation = "a person must relabel the audit rows that a model labelled"
        elif model_rows:
            recommendation = "a person must relabel the rows that a model labelled"
        else:
            recommendation = "label the audit rows that were skipped"
        return f"{count:,} rows are not audited yet, which widens the intervals: {recommendation}."

    def _is_substantial(self, row_count: int) -> bool:
        return row_count > _MIN_UNAUDITED_FRACTION * self._partition.row_count

    def _count_copy_errors(self) -> int:
        return int(self._copy_confusion.sum() - self._copy_confusion.trace())

    def _find_errors(self, rows: Positions, proba: Floats) -> NDArray[np.bool_]:
        return np.asarray(proba.argmax(1) != self._partition.label_classes[rows])

    def _leave_one_out(self, fit: Fit, rows: Positions) -> Floats:
        logits = fit.model.left_out(fit.inputs[rows], self._partition.label_classes[rows])
        return logits.softmax(1).numpy()

    @cached_property
    def _has_unaudited_additions(self) -> bool:
        return self._is_substantial(self._stratifier.count_unaudited_additions())

    @cached_property
    def _unlabelled_strata(self) -> list[Stratum]:
        rows = self._partition.unlabelled_rows
        return self._stratifier.stratify(rows, self._sample, self._sample_proba)

    @cached_property
    def _all_strata(self) -> list[Stratum]:
        """The strata of the unlabelled and the model-labelled rows together."""
        partition = self._partition
        if len(partition.model_labelled_rows) == 0:
            return self._unlabelled_strata
        rows = np.concatenate([partition.unlabelled_rows, partition.model_labelled_rows])
        sample = rows[sample_rows(len(rows), _MAX_LEAVE_ONE_OUT_ROWS, self.seed)]
        is_labelled = partition.label_classes[sample] >= 0
        unlabelled, labelled = sample[~is_labelled], sample[is_labelled]
        proba = [_predict(self._fit, unlabelled), self._leave_one_out(self._frozen, labelled)]
        return self._stratifier.stratify(rows, np.append(unlabelled, labelled), np.vstack(proba))

    @cached_property
    def _stratifier(self) -> Stratifier:
        return Stratifier(self._partition, self._audit_proba)

    @cached_property
    def _copy_confusion(self) -> NDArray[np.intp]:
        """The counts of the partition's copy rows by (true class, predicted class)."""
        partition = self._partition
        groups, sizes = np.unique(partition.groups[partition.copy_rows], return_counts=True)
        predicted = _predict(self._fit, groups).argmax(1)
        confusion = np.zeros((len(partition.classes),) * 2, dtype=np.intp)
        np.add.at(confusion, (partition.group_classes[groups], predicted), sizes)
        return confusion

    @cached_property
    def _partition(self) -> RowPartition:
        return RowPartition(self.pool, self.log, self.refitter.classes(self.log))

    @cached_property
    def _audit_proba(self) -> Floats:
        return self._leave_one_out(self._fit, self._partition.audit_rows)

    @cached_property
    def _audit_errors(self) -> NDArray[np.bool_]:
        return self._find_errors(self._partition.audit_rows, self._audit_proba)

    @cached_property
    def _sample(self) -> Positions:
        rows = self._partition.unlabelled_rows
        return rows[sample_rows(len(rows), _MAX_PREDICTED_ROWS, self.seed)]

    @cached_property
    def _sample_proba(self) -> Floats:
        return _predict(self._fit, self._sample)

    @cached_property
    def _fit(self) -> Fit:
        return self.retuner.fitted(self.log)

    @cached_property
    def _frozen(self) -> Fit:
        return self.retuner.frozen(self.log)


def _predict(fit: Fit, rows: Positions) -> Floats:
    blocks = np.split(rows, range(_MAX_PREDICTED_ROWS, len(rows), _MAX_PREDICTED_ROWS))
    return np.concatenate([fit.model.proba(fit.inputs[block]) for block in blocks])
