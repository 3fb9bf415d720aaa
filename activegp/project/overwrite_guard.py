"""Whether replacing a file would lose anything. Where that cannot be determined, it would."""

import warnings
from pathlib import Path

from activegp.project.annotation_file import AnnotationFile
from activegp.project.project import Project
from activegp.tables.input_file import ReadOptions


def describe_unimported_content(project: Project, path: Path) -> str | None:
    """Describe what the file has that the project lacks, or return None if there is nothing."""
    try:
        with warnings.catch_warnings(action="error"):  # a reader warns of labels that it omits
            file = AnnotationFile(project, path, ReadOptions())
            return _describe_missing_labels(project, file) or describe_other_content(file)
    except (ValueError, Warning) as error:
        cause = str(error).removeprefix(str(path)).lstrip(":, ")
        return (
            f"it is not an unedited output of this project, and reading its labels failed ({cause})"
        )


def describe_other_content(file: AnnotationFile) -> str | None:
    """Describe what importing all the labels of `file` leaves out, if anything."""
    if sheets := file.source.table.other_sheets:
        return f"it has the further sheet {sheets[0]!r}"
    if row_count := file.rows.count(None):
        return f"it has {row_count:,} rows that the project lacks"
    if file.other_edits:
        cells = file.other_edits[0]
        return (
            f"its column {cells[0].column_name!r} has {len(cells):,} cells that the project lacks"
        )
    if file.ignored_label_count:
        return f"it has {file.ignored_label_count:,} label cells that were read as empty"
    if not file.label_cells:  # so whatever changed it lies elsewhere, such as in `suggestion`
        return "it has no labels, but is not an unedited output of this project"
    return None


def _describe_missing_labels(project: Project, file: AnnotationFile) -> str | None:
    missing_count = 0
    for cell in file.label_cells:
        row, label = file.rows[cell.file_row], project.classes.find(cell.value)
        annotations = [] if row is None else project.labels(row)
        is_stored = any(annotation.label == label for annotation in annotations)
        missing_count += not (cell.is_prefilled or is_stored)
    return f"it holds {missing_count:,} labels that the project lacks" if missing_count else None
