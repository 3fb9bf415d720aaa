"""Dividing rows of unknown class into strata, each with the audit labels that represent it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from activegp.acquisition.scan import Positions
from activegp.acquisition.scores import Floats
from activegp.loop.asking import AUDIT_EVERY
from activegp.loop.audit_design import assign_strata, compute_inclusion_rates
from activegp.loop.credible_intervals import AuditLabels, Stratum
from activegp.loop.row_partition import RowPartition

_MAX_PRIOR_SAMPLE_SIZE = 40  # however many labels it has, the model stays a few points off


@dataclass(frozen=True, eq=False)
class Stratifier:
    partition: RowPartition
    audit_proba: Floats  # leave-one-out, for the partition's audit rows

    def stratify(self, rows: Positions, sample: Positions, proba: Floats) -> list[Stratum]:
        """Divide `rows`, given `proba` for a uniform `sample` of them.

        The rows that no audit label represents form one stratum without audits. They include the
        fraction of each other stratum that its skipped audit rows stand for.
        """
        if len(rows) == 0:
            return []
        copy_counts = np.bincount(self.partition.pool.originals[rows])
        independent_fraction = len(rows) / np.square(copy_counts).sum()
        row_strata, sample_strata = self._strata[rows], self._strata[sample]
        strata, is_unaudited = [], np.ones(len(sample), dtype=bool)
        for index in np.intersect1d(self._audit_strata, sample_strata).tolist():
            audits, in_stratum = self._select_audits(index), sample_strata == index
            skipped_count = np.count_nonzero(self._strata[self._skipped_audit_rows] == index)
            response_rate = len(audits.proba) / (len(audits.proba) + skipped_count)
            count = float(response_rate * np.count_nonzero(row_strata == index))
            prior_size = self._compute_prior_sample_size(index, len(audits.proba))
            prior_size *= independent_fraction  # the model is too sure of a labelled row's copies
            strata.append(
                Stratum(proba[in_stratum], count, independent_fraction * count, audits, prior_size)
            )
            is_unaudited[in_stratum] = skipped_count > 0
        if (count := len(rows) - sum(stratum.row_count for stratum in strata)) > 0:
            # A few rows of a large pool may have none in the sample.
            unaudited_proba = proba[is_unaudited] if is_unaudited.any() else proba
            strata.append(Stratum(unaudited_proba, count, independent_count=1))
        return strata

    def count_unaudited_additions(self) -> int:
        """Count the unlabelled rows that were added later, and whose stratum has no audit row."""
        partition, originals = self.partition, self.partition.pool.originals
        if len(partition.audit_rows) == 0:
            return 0
        rows = partition.unlabelled_rows
        rows = rows[originals[rows] > originals[partition.audit_rows].max()]
        return int(np.count_nonzero(~np.isin(self._strata[rows], self._audit_strata)))

    def _select_audits(self, stratum: int) -> AuditLabels:
        in_stratum = self._audit_strata == stratum
        rows = self.partition.audit_rows[in_stratum]
        class_indices = self.partition.label_classes[rows]
        return AuditLabels(self.audit_proba[in_stratum], class_indices, 1 / self._rates[rows])

    def _compute_prior_sample_size(self, stratum: int, audit_count: int) -> float:
        """Return the number of audit labels that the model's probabilities are worth.

        Their calibration adds information only through the stratum's actively chosen labels. Any
        other label, whether imported, a model's or of another stratum, may have misled it.
        """
        log, rows = self.partition.log, self.partition.reference_rows
        queried_count = sum(
            row in log.asked for row in rows[self._strata[rows] == stratum].tolist()
        )
        reliability = max(0.0, 2 * queried_count / len(log.labels) - 1)
        chosen_size = (queried_count - audit_count) / (AUDIT_EVERY - 1)
        return reliability * min(audit_count, chosen_size, _MAX_PRIOR_SAMPLE_SIZE)

    @cached_property
    def _skipped_audit_rows(self) -> Positions:
        log = self.partition.log
        rows = (row for row in log.answers if row not in log.labels)
        return np.array([row for row in rows if log.asked.get(row) == "audit"], dtype=np.intp)

    @cached_property
    def _rates(self) -> Floats:
        partition = self.partition
        rows = np.append(partition.audit_rows, self._skipped_audit_rows).tolist()
        return compute_inclusion_rates(partition.pool.originals, partition.log, rows)

    @cached_property
    def _strata(self) -> NDArray[np.intp]:
        return assign_strata(self._rates)

    @cached_property
    def _audit_strata(self) -> NDArray[np.intp]:
        return self._strata[self.partition.audit_rows]
