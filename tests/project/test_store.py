import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from activegp.loop.log import Labelled, Skipped, Undone
from activegp.project.journal import Author
from activegp.project.migrations import FORMAT
from activegp.project.project import Project

HERE = Path(__file__).parent
AUTHOR = Author("first user", "script")


def execute(statement):
    with closing(sqlite3.connect("p/project.sqlite")) as database, database:
        return database.execute(statement).fetchall()


def test_a_label_is_logged_with_who_when_and_its_cost(tickets):
    with Project.open("p") as project:
        project.record([Labelled(3, "food", 2.5), Skipped(4)], AUTHOR)
    with Project.open("p") as project:
        answer = project.label(3)
    assert (answer.label, answer.cost, answer.author) == ("food", 2.5, AUTHOR)
    assert abs(datetime.fromisoformat(answer.at) - datetime.now(UTC)) < timedelta(hours=1)
    for statement in ("DELETE FROM events", "UPDATE events SET row = 0"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            execute(statement)


def test_a_change_that_fails_leaves_no_trace_in_the_file_or_in_memory(tickets):
    def change(project):
        with project.changing():
            project.add_classes(["travel"])
            project.record([Labelled(1, "travel", 1)], AUTHOR)
            project.rename_class("nonsense", "food")

    with Project.open("p") as project:
        project.record([Labelled(0, "food", 1)], AUTHOR)
        with pytest.raises(ValueError, match="'nonsense' is not a class"):
            change(project)
        project.refresh()
        assert (project.log.labels, len(project.classes.names)) == ({0: "food"}, 3)


def test_a_newer_format_is_refused_and_left_alone(cli, tickets):
    execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = Path("p/project.sqlite").read_bytes()
    for command in (["status", "p"], ["init", "tickets.csv", "--project", "p"], ["label", "p"]):
        assert f"has format {FORMAT + 1}" in cli(*command, fails=True)
    assert Path("p/project.sqlite").read_bytes() == before


def test_what_is_no_project_is_named(cli):
    Path("p").mkdir()
    assert "is not a project" in cli("status", "p", fails=True)
    execute("CREATE TABLE theirs (a)")
    assert "not activegp's" in cli("status", "p", fails=True)
    Path("p/project.sqlite").write_text("something else" * 99)
    assert "not a database" in cli("status", "p", fails=True)


def test_an_init_that_was_cut_short_can_be_run_again(cli, monkeypatch):
    Path("a.txt").write_text("one text\nand another\n")
    with monkeypatch.context() as patch:
        patch.setattr(Project, "add_rows", lambda *_: (_ for _ in ()).throw(OSError("disk")))
        cli("init", "a.txt", "--project", "p", fails=True)
    assert "is not a project" in cli("status", "p", fails=True)
    assert "2 rows" in cli("init", "a.txt", "--project", "p")


def test_a_project_is_private_to_its_owner(tickets):
    assert [Path(path).stat().st_mode & 0o77 for path in ("p", "p/project.sqlite")] == [0, 0]


@pytest.mark.parametrize("stored", sorted((HERE / "stored").iterdir()), ids=lambda path: path.name)
def test_a_project_of_every_format_opens_whole(cli, stored):
    shutil.copytree(stored, "p")
    cli("export", "p", "--details", "--out", "rows.jsonl")
    assert Path("rows.jsonl").read_text("utf-8") == (stored / "rows.jsonl").read_text("utf-8")
    assert json.loads(cli("status", "p", "--json")) == json.loads(
        (stored / "status.json").read_text()
    )


def test_undo_restores_a_removed_class_along_with_its_label(tickets):
    with Project.open("p") as project:
        project.record([Labelled(0, "food", 1), Labelled(0, "sport", 1)], AUTHOR)
        project.remove_class("food")
        assert project.classes.names == ["sport", "weather"]
        project.record([Undone(0)], AUTHOR)
    with Project.open("p") as project:
        assert (project.log.labels, project.classes.names[-1]) == ({0: "food"}, "food")


def test_a_migrated_project_has_the_schema_of_a_new_one(tickets):
    query = "SELECT sql FROM sqlite_master ORDER BY name"
    expected = execute(query)
    shutil.rmtree("p")
    shutil.copytree(HERE / "stored" / "format-1", "p")
    Project.open("p").close()
    assert (execute(query), execute("PRAGMA user_version")) == (expected, [(FORMAT,)])


KILLED_MIGRATION = """
import os
from activegp.project import store
from activegp.project.project import Project

def migrate_and_exit(database, migrate=store.migrate):
    database.execute("PRAGMA cache_size = 1")  # so that changes reach the file before the commit
    migrate(database)
    os._exit(9)

store.migrate = migrate_and_exit
Project.open("p")
"""


def test_a_kill_during_the_migration_loses_nothing(cli):
    stored = shutil.copytree(HERE / "stored" / "format-1", Path("p"))
    assert subprocess.run([sys.executable, "-c", KILLED_MIGRATION]).returncode == 9
    assert execute("PRAGMA user_version") == [(1,)]
    cli("export", "p", "--details", "--out", "rows.jsonl")
    assert Path("rows.jsonl").read_text("utf-8") == (stored / "rows.jsonl").read_text("utf-8")


def test_a_read_only_project_of_format_1_is_exported_and_left_unchanged(cli, monkeypatch):
    stored = shutil.copytree(HERE / "stored" / "format-1", Path("p"))
    content, connect = (stored / "project.sqlite").read_bytes(), sqlite3.connect

    def connect_read_only(path, **options):  # permissions do not bind root
        return connect(path if path == ":memory:" else f"file:{path}?mode=ro", uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", connect_read_only)
    cli("export", "p", "--details", "--out", "rows.jsonl")
    assert Path("rows.jsonl").read_text("utf-8") == (stored / "rows.jsonl").read_text("utf-8")
    assert "readonly" in cli("classes", "p", "--add", "new", fails=True)
    assert (stored / "project.sqlite").read_bytes() == content


def test_200_kills_lose_no_acknowledged_label(tickets):
    with Project.open("p") as project:  # so that the page leaves the batch's rows alone
        project.record([Skipped(row) for row in range(21)], AUTHOR)
    command = [sys.executable, HERE / "killing.py"]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    rounds = list(map(json.loads, printed.splitlines()))
    assert [(r["lost"], r["halves"], r["integrity"]) for r in rounds] == [({}, [], "ok")] * 100
    assert min(rounds[-1]["acknowledged"][writer] for writer in ("label", "teach")) > 0
    assert any(r["torn"] for r in rounds), "no kill fell within a transaction"


FULL_DISK = """
mount -t tmpfs -o size=1m none disk || exit 77
cp -r p disk/p
run() { "$0" -m activegp "$@" 2>&1; echo "exit $?"; }
run teach disk/p first.csv
cat /dev/zero > disk/filler 2> /dev/null
run teach disk/p second.csv
run export disk/p --out disk/labels.xlsx
run export disk/p --out while-full.csv
rm disk/filler
run teach disk/p second.csv
"""


def test_a_full_disk_refuses_labels_and_keeps_the_earlier_ones(tickets):
    Path("disk").mkdir()
    for name, rows in {"first": range(5), "second": range(5, 105)}.items():
        lines = "".join(f"{row},{tickets[row]},\n" for row in rows)
        Path(f"{name}.csv").write_text("id,label,suggestion\n" + lines)
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c", FULL_DISK, sys.executable]
    done = shutil.which("unshare") and subprocess.run(private, capture_output=True, text=True)
    if not done or done.returncode:
        pytest.skip("cannot mount a small disk here")
    first, refused, unwritten, exported, second, _ = done.stdout.split("exit ")
    assert "Saved 5 labels" in first
    assert "disk is full" in refused
    assert "Saved" not in refused
    assert "No space left" in unwritten
    assert "300 rows to while-full.csv, 5 labelled" in exported
    assert "Saved 100 labels; 105 of 300" in second
