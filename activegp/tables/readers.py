"""Reading a file of any supported format as a table, with its cells as they were typed."""

import gzip
import io
import re
import stat
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from activegp.tables import label_studio, prodigy
from activegp.tables.cell_values import as_cell
from activegp.tables.csv_parsing import parse_delimited
from activegp.tables.header_detection import MAX_HEADER_INDEX, split_header
from activegp.tables.names import TEXT_NAME
from activegp.tables.records import parse_json, parse_json_lines
from activegp.tables.table import Table
from activegp.tables.text_decoding import EncodedText

MAX_BYTES = 10**9  # after decompression

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DELIMITED_SUFFIXES = (".csv", ".tsv", ".txt")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_SUFFIXES = (*_DELIMITED_SUFFIXES, *_JSON_SUFFIXES, *_WORKBOOK_SUFFIXES, ".parquet")
_CITATION_SUFFIXES = (".ris", ".nbib", ".ciw", ".enw", ".bib")
_CITATION_PATTERNS = {
    "RIS": r"TY  - \w+\n[A-Z][A-Z\d]  -",
    "PubMed": r"PMID- \d+\n[A-Z ]{4}- ",
    "Web of Science": r"FN .*\nVR \d|PT [A-Z]\n[A-Z]{2} ",
    "EndNote": r"%0 .*\n%\w ",
    "BibTeX": r"@\w+\{.*,\n\s*\w+ *=",
}


@dataclass(frozen=True)
class Layout:
    """Overrides for what is otherwise detected."""

    sheet: str | None = None  # or the key of a list in a JSON object
    encoding: str | None = None
    header_rows: range | None = None  # empty if there is no header


@contextmanager
def prefix_errors_with_path(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise FileNotFoundError(f"{path} does not exist; give the path of a file") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def read_table(
    path: Path,
    layout: Layout | None = None,
    *,
    text_names: Collection[str] = (),
    expected_names: Collection[str] = (),
    classes: Collection[str] = (),
    max_rows: int | None = None,
) -> Table:
    """Read a file, or a directory of .txt files. Raises ValueError with the cause if it cannot.

    `text_names` help to choose the sheet. They, `expected_names` and `classes` help to find
    the header.
    """
    layout, suffix, names = layout or Layout(), _get_suffix(path), [*text_names, *expected_names]
    raw_limit = max_rows and max_rows + MAX_HEADER_INDEX + 1  # enough to exceed `max_rows`
    if layout.sheet is not None and suffix not in (*_WORKBOOK_SUFFIXES, ".json"):
        raise ValueError("only workbooks and .json files have sheets; leave out --sheet")
    if stat.S_ISDIR(path.stat().st_mode):  # unlike `is_dir`, this raises for a missing path
        table = _read_directory(path, layout.encoding, max_rows)
    elif suffix in _WORKBOOK_SUFFIXES:
        table = _read_workbook(_read_bytes(path), layout.sheet, text_names, raw_limit)
    elif suffix == ".parquet":
        table = _read_parquet(_read_bytes(path), max_rows)
    elif suffix in (*_DELIMITED_SUFFIXES, *_JSON_SUFFIXES, *_CITATION_SUFFIXES):
        table = _read_text_file(path, layout, names, raw_limit)
    else:
        raise ValueError(f"unknown format; its name must end in one of {', '.join(_SUFFIXES)}")
    if len(table.rows) == raw_limit:
        _check_row_count(len(table.rows), max_rows)
    if not table.names:
        table = split_header(table, names, layout.header_rows, classes)
    _check_row_count(len(table.rows), max_rows)
    return prodigy.apply_decisions(label_studio.merge_annotation_rows(table))


def is_workbook(path: Path) -> bool:
    return _get_suffix(path) in _WORKBOOK_SUFFIXES


def list_text_files(directory: Path) -> list[Path]:
    """Return the sorted .txt files in `directory` and its subdirectories, except hidden ones."""
    paths = (path for path in directory.rglob("*.txt", case_sensitive=False) if path.is_file())
    return sorted(
        path
        for path in paths
        if not any(part.startswith(".") for part in path.relative_to(directory).parts)
    )


def check_archive(file: Path | io.BytesIO, max_bytes: int) -> None:
    """Raise ValueError if a zip archive would unpack to more than `max_bytes`."""
    with zipfile.ZipFile(file) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()), max_bytes)


def _get_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _check_size(byte_count: int, max_bytes: int) -> None:
    if byte_count > max_bytes:
        raise ValueError(f"it holds more than the limit of {max_bytes:,} bytes; use part of it")


def _check_row_count(row_count: int, max_rows: int | None) -> None:
    if max_rows is not None and row_count > max_rows:
        raise ValueError(f"it has more than the limit of {max_rows:,} rows; use part of it")


def _read_bytes(path: Path) -> bytes:
    _check_size(path.stat().st_size, MAX_BYTES)
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        with gzip.open(path) as file:
            data = file.read(MAX_BYTES + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"it is not a whole gzip file ({error}); compress it again") from None
    _check_size(len(data), MAX_BYTES)
    return data


def _read_text_file(
    path: Path, layout: Layout, expected_names: Collection[str], max_rows: int | None
) -> Table:
    text, suffix = EncodedText(_read_bytes(path), layout.encoding), _get_suffix(path)
    if suffix == ".json":
        table = parse_json("".join(text), layout.sheet, max_rows)
    elif suffix in _JSON_SUFFIXES:
        table = parse_json_lines(text, max_rows)
    else:
        _check_not_citations(text, suffix)
        table = parse_delimited(text, suffix, expected_names, max_rows)
    return replace(table, encoding=text.encoding)


def _check_not_citations(lines: Iterable[str], suffix: str) -> None:
    max_lines = 3 if suffix in (".csv", ".tsv") else 12  # further down, it may be a quoted cell
    head = "\n".join(islice(filter(None, map(str.rstrip, lines)), max_lines))
    formats = [name for name, p in _CITATION_PATTERNS.items() if re.search(f"(?m)^(?:{p})", head)]
    if formats or suffix in _CITATION_SUFFIXES:
        raise ValueError(
            f"it holds {formats[0] if formats else suffix} citation records, which cannot be read; "
            "export them as CSV or Excel, with one row a record"
        )


def _read_workbook(
    data: bytes, sheet: str | None, text_names: Collection[str], max_rows: int | None
) -> Table:
    from activegp.tables.workbooks import read_workbook

    try:
        if data.startswith(b"PK"):
            check_archive(io.BytesIO(data), MAX_BYTES)
        return read_workbook(data, sheet, text_names, max_rows)
    except (zipfile.BadZipFile, zlib.error, KeyError, NotImplementedError, SyntaxError) as error:
        raise ValueError(f"the workbook is damaged ({error}); save it again") from None


def _read_parquet(data: bytes, max_rows: int | None) -> Table:
    from pyarrow import ArrowException, parquet

    try:
        file = parquet.ParquetFile(io.BytesIO(data))
        _check_row_count(file.metadata.num_rows, max_rows)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        _check_size(sum(group.total_byte_size for group in groups), MAX_BYTES)
        content = file.read()
        columns = [map(as_cell, column.to_pylist()) for column in content.columns]
    except (ArrowException, OSError):
        raise ValueError("it is not a whole Parquet file; write it again") from None
    rows = list(map(list, zip(*columns, strict=True)))
    return Table(content.column_names, rows, list(range(1, len(rows) + 1)))


def _read_directory(directory: Path, encoding: str | None, max_rows: int | None) -> Table:
    """Return one row a file. Subdirectories, which often name classes, get a column."""
    paths = list_text_files(directory)
    if not paths:
        raise ValueError("it is a directory without .txt files; give the path of a file")
    _check_row_count(len(paths), max_rows)
    _check_size(sum(path.stat().st_size for path in paths), MAX_BYTES)
    rows, encodings = [], set()
    for path in paths:
        relative_path = path.relative_to(directory)
        text = EncodedText(path.read_bytes(), encoding)
        try:
            content = "".join(text)
        except ValueError as error:
            raise ValueError(f"{relative_path}: {error}") from None
        rows.append([relative_path.as_posix(), content, "/".join(relative_path.parts[:-1])])
        encodings.add(text.encoding)
    lines, encoding = list(range(1, len(rows) + 1)), " and ".join(sorted(encodings))
    table = Table(["file", TEXT_NAME, "directory"], rows, lines, encoding=encoding)
    return table if any(table.column(2)) else table.select_columns([0, 1])
