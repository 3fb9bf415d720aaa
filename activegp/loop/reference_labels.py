"""Which labels an estimate treats as ground truth. This needs only the standard library."""

from typing import NamedTuple

from activegp.loop.log import Labelled, Log


class ReferenceLabels(NamedTuple):
    rows: list[int]  # sorted; the class of every other row is unknown
    audit_rows: list[int]  # those of `rows` that are a random sample
    model_names: tuple[str, ...]  # not empty if the estimate is of agreement with these models


def select_reference_labels(log: Log) -> ReferenceLabels:
    """Select the experts' labels, or all labels if the estimate can only rest on a model's.

    That is so while experts have labelled no audit row, and models have labelled one or more audit
    rows or most of the labelled rows.
    """
    annotations = log.annotations
    model_rows = {row for row, annotation in annotations.items() if annotation.is_from_model}
    audit_rows = [row for row in log.answered if log.asked[row] == "audit"]
    expert_audit_rows = audit_rows
    if not model_rows.isdisjoint(audit_rows):
        # An expert who reviews only some of a model's labels selects the suspicious ones.
        expert_audit_rows = [row for row in audit_rows if not _is_first_labelled_by_model(log, row)]
    if expert_audit_rows or (not audit_rows and 2 * len(model_rows) <= len(annotations)):
        return ReferenceLabels(sorted(annotations.keys() - model_rows), expert_audit_rows, ())
    names = {annotator.name for row in model_rows if (annotator := annotations[row].annotator)}
    return ReferenceLabels(sorted(annotations), audit_rows, tuple(sorted(names)))


def _is_first_labelled_by_model(log: Log, row: int) -> bool:
    return next(a for a in log.answers[row] if isinstance(a, Labelled)).is_from_model
