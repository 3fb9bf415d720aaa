import pytest

from activegp.tables.input_file import ReadOptions, read_input_file


@pytest.fixture
def read(tmp_path):
    """Write `content` to a file, and read that with `options`."""

    def write_and_read(content, name="data.csv", classes=(), **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_input_file(tmp_path / name, ReadOptions(**options), classes=classes)

    return write_and_read
