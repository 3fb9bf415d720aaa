"""The columns that a project adds to the files that it writes."""

from collections.abc import Iterable, Sequence

from activegp.tables.names import fold

BATCH_COLUMNS = "id", "text", "label", "suggestion"
DETAIL_COLUMNS = "labelled_by", "model_labelled", "labelled_at", "cost"
PREDICTION_COLUMNS = "final_label", "label_source", "predicted", "outlier"
PROBABILITY_PREFIX = "p_"

_CLASH_PREFIX = "activegp_"


def name_added_columns(added: Iterable[str], existing: Sequence[str]) -> list[str]:
    """Prefix each of the `added` names until it differs from the `existing` ones."""
    existing_keys, names = set(map(fold, existing)), []
    for name in added:
        while fold(name) in existing_keys:
            name = _CLASH_PREFIX + name
        names.append(name)
    return names


def find_added_columns(file_names: Sequence[str], user_names: Sequence[str]) -> dict[str, int]:
    """Return the index of each detail or prediction column in a file, by its unprefixed name."""
    user_keys, found = set(map(fold, user_names)), {}
    for index, key in enumerate(map(fold, file_names)):
        name = key
        while name.startswith(_CLASH_PREFIX):
            name = name.removeprefix(_CLASH_PREFIX)
        is_probability = name.startswith(PROBABILITY_PREFIX) and "predicted" in found
        if key not in user_keys and (is_probability or name in DETAIL_COLUMNS + PREDICTION_COLUMNS):
            found[name] = index
    return found
