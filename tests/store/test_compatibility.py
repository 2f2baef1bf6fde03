"""The file format that amplihack-memory-lib 0.4.0 shares. Changing what is pinned here breaks its reader."""

import pytest

from memloop import ExperienceStore
from tests.store.samples import experience, indexed, sql

COLUMNS = [
    "experience_id TEXT PRIMARY KEY",
    "agent_name TEXT NOT NULL",
    "experience_type TEXT NOT NULL",
    "context TEXT NOT NULL",
    "outcome TEXT NOT NULL",
    "confidence REAL NOT NULL",
    "timestamp INTEGER NOT NULL",
    "metadata TEXT",
    "tags TEXT",
    "compressed INTEGER DEFAULT 0",
]
INDEXES = {
    "idx_agent_name": ["agent_name"],
    "idx_experience_type": ["experience_type"],
    "idx_timestamp": ["timestamp"],
    "idx_confidence": ["confidence"],
    "idx_agent_type": ["agent_name", "experience_type"],
}
ROW = "INSERT INTO experiences VALUES (?, 'scanner', 'failure', ?, 'retry', 0.5, 1772366400, '{}', '[]', ?)"


@pytest.fixture
def foreign(tmp_path):
    """A store whose triggers ignore the rowid, so that its index is already out of step."""
    path = tmp_path / "experiences.db"
    words = "experience_id, context, outcome"
    for statement in (
        f"CREATE TABLE experiences ({', '.join(COLUMNS)})",
        f"CREATE VIRTUAL TABLE experiences_fts USING fts5({words}, content=experiences, tokenize=porter)",
        "CREATE TRIGGER experiences_fts_insert AFTER INSERT ON experiences BEGIN "
        f"INSERT INTO experiences_fts({words}) SELECT new.experience_id, new.context, new.outcome; END",
        "CREATE TRIGGER experiences_fts_delete AFTER DELETE ON experiences BEGIN "
        "DELETE FROM experiences_fts WHERE old.experience_id = experience_id; END",
    ):
        sql(path, statement)
    for name in ("walrus", "penguin", "otter"):
        sql(path, ROW, name, f"{name} escaped", name == "otter")
    sql(path, "DELETE FROM experiences WHERE experience_id = 'walrus'")
    return path


def test_the_schema_is_the_shared_one(tmp_path, foreign):
    with ExperienceStore("scanner", tmp_path / "ours") as store:
        path = store.path
    assert sql(path, "PRAGMA table_info(experiences)") == sql(foreign, "PRAGMA table_info(experiences)")
    for name, columns in INDEXES.items():
        assert [row[2] for row in sql(path, f"PRAGMA index_info({name})")] == columns
    names = {name for (name,) in sql(path, "SELECT name FROM sqlite_master WHERE type = 'trigger'")}
    assert names >= {"experiences_fts_insert", "experiences_fts_delete", "experiences_fts_update"}


def test_rows_stay_within_what_the_other_reader_accepts_and_are_found_by_stem(tmp_path):
    with ExperienceStore("scanner", tmp_path) as store:
        store.store_experience(experience("migrations " * 99, "x" * 9999))
    shape = "SELECT length(context), length(outcome), typeof(timestamp), tags FROM experiences"
    assert sql(store.path, shape) == [(500, 1000, "integer", "[]")]
    assert len(indexed(store.path, "migration")) == 1


def test_a_foreign_store_is_repaired_then_read_searched_and_deleted_from(foreign):
    with ExperienceStore("scanner", foreign.parent) as store:
        assert indexed(foreign, "escaped") == ["otter escaped", "penguin escaped"]
        assert [one.experience_id for one in store.retrieve_relevant("otter")] == ["otter"]
        store.delete_experience("penguin")
    sql(foreign, ROW, "seal", "seal escaped", 0)
    assert indexed(foreign, "escaped") == ["otter escaped", "seal escaped"]
