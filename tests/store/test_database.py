import os
import sqlite3
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from memloop import ExperienceStore, MemloopError
from memloop.store import database, migrations
from tests.store.samples import experience, sql
from tests.support import WINDOWS


def test_the_version_is_the_number_of_migrations():
    assert len(migrations.STEPS) == database.VERSION


def test_a_new_store_is_private_and_in_wal_mode(home):
    with ExperienceStore("scanner") as store:
        store.store_experience(experience())
        folder = home / ".amplihack" / "memory" / "scanner"
        if not WINDOWS:
            assert stat.S_IMODE(folder.stat().st_mode) == 0o700
            assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}
    assert sql(folder / "experiences.db", "PRAGMA journal_mode") == [("wal",)]


def test_an_older_file_gets_only_the_steps_it_lacks(tmp_path, monkeypatch):
    path = str(tmp_path / "experiences.db")
    with monkeypatch.context() as older:
        older.setattr(migrations, "STEPS", migrations.STEPS[:1])
        database.connect(path).close()
    sql(path, "DROP INDEX idx_confidence")
    database.connect(path).close()
    names = {name for (name,) in sql(path, "SELECT name FROM sqlite_master")}
    assert "runs" in names and "idx_confidence" not in names


def test_a_failed_migration_leaves_nothing_behind_and_a_missing_fts5_is_named(tmp_path, monkeypatch):
    lacking = ("CREATE VIRTUAL TABLE words USING no_such_fts5(word)",)
    monkeypatch.setattr(migrations, "STEPS", (*migrations.STEPS, lacking))
    with pytest.raises(MemloopError, match="without FTS5"):
        ExperienceStore("scanner", tmp_path)
    assert sql(tmp_path / "experiences.db", "SELECT name FROM sqlite_master") == []


def test_a_newer_store_is_refused_and_left_alone(tmp_path):
    ExperienceStore("scanner", tmp_path).close()
    path = tmp_path / "experiences.db"
    sql(path, "PRAGMA user_version = 99")
    before = path.read_bytes()
    with pytest.raises(database.Newer, match="upgrade memloop"):
        ExperienceStore("scanner", tmp_path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("intact", [0, 4096], ids=["header", "pages"])
def test_a_damaged_store_is_named_and_left_alone(tmp_path, intact):
    with ExperienceStore("scanner", tmp_path) as store:
        store.store_experience(experience())
    path = Path(store.path)
    damaged = path.read_bytes()[:intact].ljust(path.stat().st_size, b"\xa5")
    path.write_bytes(damaged)
    with pytest.raises(MemloopError, match=r"experiences\.db is damaged"):
        ExperienceStore("scanner", tmp_path).store_experience(experience())
    assert path.read_bytes() == damaged


def test_a_failure_inside_nested_transactions_undoes_both():
    db = database.connect(":memory:")
    with pytest.raises(sqlite3.IntegrityError), database.transaction(db):
        with database.transaction(db):
            db.execute("INSERT INTO agent_state VALUES ('a', 't', 'p', '')")
        db.execute("INSERT INTO agent_state VALUES ('a', 't', 'p', '')")
    assert db.execute("SELECT * FROM agent_state").fetchall() == []


def test_processes_that_create_and_fill_one_store_at_once_lose_nothing(tmp_path):
    program = (
        "import sys; from memloop import Experience, ExperienceStore\n"
        "store = ExperienceStore('scanner', sys.argv[1])\n"
        "for _ in range(10): store.store_experience(Experience('failure', 'same', 'again', 0.5))"
    )
    writers = [subprocess.Popen([sys.executable, "-c", program, os.fspath(tmp_path)]) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    with ExperienceStore("scanner", tmp_path) as store:
        (pattern,) = store.retrieve_experiences("pattern")
        assert pattern.metadata["occurrences"] == len(store.retrieve_experiences("failure")) == 40
