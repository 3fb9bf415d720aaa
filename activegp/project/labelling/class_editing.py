"""The page's changes to classes. Each refuses what a stale tab could otherwise do by mistake."""

from activegp.project.project import Project


def add_class(project: Project, name: str) -> int | None:
    """Return the id of the new class, or None if a class has that `name` already."""
    with project.changing():
        if project.classes.current(name) is not None:
            return None
        project.add_classes([name])
        return project.classes.id_of(name)


def rename_class(project: Project, name: str, new_name: str) -> None:
    """Raises `ValueError` if `new_name` is another class's, since a merge cannot be undone."""
    with project.changing():
        if (other := project.classes.current(new_name)) not in (None, name):
            raise ValueError(f"the class {other!r} exists already; merge {name!r} into it instead")
        project.rename_class(name, new_name)


def merge_class(project: Project, name: str, target: str) -> None:
    """Raises `ValueError` unless `target` is a class."""
    with project.changing():
        if project.classes.current(target) is None:
            raise ValueError(project.classes.explain(target))
        project.rename_class(name, target)


def remove_unused_class(project: Project, class_id: int) -> str | None:
    """Remove a class and return its name, unless it has labels or was renamed or merged."""
    with project.changing():
        entries = project.classes.entries
        [entry] = (entry for entry in entries if entry.id == class_id)
        is_edited = entry.is_removed or entry.successor_id is not None
        is_merge_target = any(other.successor_id == class_id for other in entries)
        if is_edited or is_merge_target or entry.name in project.log.labels.values():
            return None
        project.remove_class(entry.name)
        return entry.name
