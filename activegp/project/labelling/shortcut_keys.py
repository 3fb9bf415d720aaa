"""The digit keys of classes. They are stored, so that changing one class moves no other key."""

import re
from collections.abc import Mapping, Sequence

from activegp.project.project import Project

_DIGITS = "1234567890"
_LEADING_NUMBER = re.compile(r"\d+\b")


def update_shortcut_keys(project: Project) -> dict[str, str]:
    """Store keys for the classes that lack one, and return the class name for each key.

    A renamed class retains its key, and a merged class has the keys of both. A key is disabled
    while another class is named exactly that digit, since it would then have two meanings.
    """
    keys = _read_keys(project)
    if assign_free_keys(project.classes.names, keys):
        with project.changing():
            keys, classes = _read_keys(project), project.classes
            new_keys = assign_free_keys(classes.names, keys)
            records = [(key, classes.id_of(name)) for key, name in new_keys.items()]
            project.store.write("REPLACE INTO shortcut_keys VALUES (?, ?)", records)
        keys |= new_keys
    names = project.classes.names
    return {key: name for key, name in keys.items() if key == name or key not in names}


def assign_free_keys(names: Sequence[str], keys: Mapping[str, str]) -> dict[str, str]:
    """Return keys that are not in `keys` for the `names` that have none.

    A digit goes to the class whose name starts with it, and to none if several do. The remaining
    digits go to the other classes in order, except those whose name starts with a number.
    """
    unassigned = [name for name in names if name not in keys.values()]
    new_keys, free_digits = {}, []
    for digit in (digit for digit in _DIGITS if digit not in keys):
        prefixed = [name for name in unassigned if name.startswith(digit)]
        if len(prefixed) == 1:
            new_keys[digit] = prefixed[0]
        elif not any(name.startswith(digit) for name in names):
            free_digits.append(digit)
    remaining = (
        n for n in unassigned if n not in new_keys.values() and not _LEADING_NUMBER.match(n)
    )
    return new_keys | dict(zip(free_digits, remaining, strict=False))


def _read_keys(project: Project) -> dict[str, str]:
    records = project.store.read("SELECT key, class FROM shortcut_keys")
    names = {key: project.classes.by_id.get(class_id) for key, class_id in records}
    return {key: name for key, name in names.items() if name in project.classes.names}
