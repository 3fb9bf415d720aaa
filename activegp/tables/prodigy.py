"""Prodigy's exports, in which a label counts only if its `answer` is "accept"."""

from dataclasses import replace

from activegp.tables.cell_values import NULL_CELL
from activegp.tables.names import LABEL_NAME
from activegp.tables.table import Table

_ANSWERS = {"accept", "reject", "ignore", ""}
_ORIGINAL_LABEL_NAME = "prodigy_label"  # also marks our own export of such a table


def apply_decisions(table: Table) -> Table:
    """Return a Prodigy export with only accepted labels in `label`, or any other table as is."""
    indices = {name: index for index, name in enumerate(table.names)}
    source = indices.get("accept", indices.get(LABEL_NAME))  # the choice interface has `accept`
    if source is None or "answer" not in indices or _ORIGINAL_LABEL_NAME in indices:
        return table
    answers, labels = table.column(indices["answer"]), table.column(source)
    if not (_ANSWERS.issuperset(answers) and any(answers)):
        return table
    if "_task_hash" not in indices and not all(labels):
        return table
    pairs = list(zip(labels, answers, strict=True))
    if LABEL_NAME in indices:
        names = [_ORIGINAL_LABEL_NAME if name == LABEL_NAME else name for name in table.names]
        table = replace(table, names=names)
    else:
        table = table.append_column(_ORIGINAL_LABEL_NAME, labels)
    accepted = (label if answer == "accept" else NULL_CELL for label, answer in pairs)
    table = table.append_column(LABEL_NAME, accepted)
    if count := sum(bool(label) and answer != "accept" for label, answer in pairs):
        return table.add_notes(f"{count:,} rows are unlabelled because 'answer' is not 'accept'")
    return table
