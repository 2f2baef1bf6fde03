"""The file format and the Python names of amplihack-memory-lib 0.4.0. A change here breaks its users."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from memloop import Experience, ExperienceStore, MemoryConnector, MemoryQuotaExceededError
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


def contexts(experiences):
    return [one.context for one in experiences]


def test_a_json_time_has_no_zone_and_an_export_still_keeps_its_moment(cli):
    stored = Experience(context="a", outcome="b", metadata=None)
    with ExperienceStore("scanner") as store:
        store.add(stored)
    exported = cli("memory", "export", "scanner", env={"TZ": "EAST-9"}).stdout
    assert datetime.fromisoformat(json.loads(exported)[0]["timestamp"]).tzinfo is None
    cli("memory", "import", "other", stdin=exported, env={"TZ": "WEST+5"})
    with ExperienceStore("other") as store:
        assert store.retrieve_experiences() == [stored]


@pytest.mark.parametrize(("stored", "read"), [(0, 86_400), (1772366400_000, 32_503_680_000)])
def test_a_time_is_read_as_one_that_windows_can_convert(foreign, stored, read):
    sql(foreign, "UPDATE experiences SET timestamp = ?", stored)
    with ExperienceStore("scanner", foreign.parent) as store:
        assert {one.timestamp.timestamp() for one in store.retrieve_experiences()} == {read}


def test_add_keeps_the_newest_and_the_sure_patterns_and_makes_none():
    with ExperienceStore("scanner", max_age_days=30, max_experiences=3) as store:
        store.add(experience("too old", type="pattern", confidence=0.9, days_old=31))
        store.add(experience("sure", type="pattern", confidence=0.8, days_old=29))
        for number in range(5):
            store.add(experience(f"a.py:{number}"))
        assert contexts(store.search("")) == ["a.py:4", "a.py:3", "a.py:2", "sure"]


def test_add_refuses_once_the_store_is_over_its_quota():
    with ExperienceStore("scanner", max_memory_mb=0.2) as store:
        store.add(experience(metadata={"log": "x " * 150_000}))
        with pytest.raises(MemoryQuotaExceededError):
            store.add(experience())
        assert store.table.count() == 1


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("test slow", ["slow tests"]),
        ("slow OR dry", ["slow tests", "a dry-run"]),
        ('dry-run"', ["a dry-run"]),
        ("?", []),
    ],
)
def test_search_takes_words_or_a_full_text_query(query, found):
    with ExperienceStore("scanner") as store:
        store.store_experiences([experience("a dry-run"), experience("slow tests"), experience("slow", confidence=0)])
        assert contexts(store.search(query, min_confidence=0.5)) == found


def test_threads_share_a_connector():
    with MemoryConnector("scanner") as connector, ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(connector.store_experience, [experience() for _ in range(40)]))
        assert {one.experience_id for one in connector.retrieve_experiences()} == ids
        assert len(connector.retrieve_experiences(7)) == 7
