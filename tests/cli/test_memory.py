import json

import pytest

from memloop import ExperienceStore
from memloop.store import metrics
from tests.store.samples import experience, finding, sql


@pytest.fixture
def store():
    with ExperienceStore("scanner") as opened:
        opened.store_experiences(finding("sql injection", name) for name in ("login", "search", "admin"))
        opened.store_experience(experience("weak hash \x1b[2Jof passwords", type="insight", days_old=40))
        yield opened


def total(store):
    return store.get_statistics()["total_experiences"]


def test_query_lists_searches_filters_and_counts(cli, store):
    assert cli("memory", "query", "scanner", "--count").stdout == "5\n"
    assert cli("memory", "query", "scanner", "sql injection", "--type", "PATTERN", "--count").stdout == "1\n"
    shown = cli("memory", "query", "scanner", "weak", "hash").stdout
    assert "weak hash of passwords" in shown and "injection" not in shown
    assert "3 more" in cli("memory", "query", "scanner", "--top-k", 2).stdout


def test_a_mistyped_agent_gets_the_real_names_and_no_store(cli, store, home):
    assert "those that have one: scanner" in cli("memory", "metrics", "scaner", code=1).stderr
    assert "cannot be an agent's name" in cli("memory", "import", "../up", stdin="[]", code=2).stderr
    assert [folder.name for folder in (home / ".amplihack").rglob("*") if folder.is_dir()] == [
        "memory",
        "scanner",
    ]


def test_metrics_come_from_recorded_runs(cli, store):
    assert "No run was recorded" in cli("memory", "metrics", "scanner").stdout
    metrics.record_run(store.table, "app", 10, findings=4, recognized=0)
    metrics.record_run(store.table, "app", 3, findings=4, recognized=2)
    figures = cli.json("memory", "metrics", "scanner")
    assert figures["current"]["pattern_recognition_rate"] == 0.25 and figures["previous"]["runs"] == 0
    assert "Runtime against the first run 30% -" in " ".join(cli("memory", "metrics", "scanner").stdout.split())


def test_clear_asks_first(cli, store):
    assert "--yes" in cli("memory", "clear", "scanner", code=1).stderr
    cli.terminal("memory", "clear", "scanner", answers=[("Delete 5 experiences", "n")])
    assert total(store) == 5
    cli.terminal("memory", "clear", "scanner", "--older-than", 30, answers=[("Delete 1 experience", "y")])
    assert total(store) == 4
    cli("memory", "clear", "scanner", "--type", "failure", "--yes")
    assert total(store) == 1


def test_delete_takes_one_and_points_to_a_pattern_that_repeats_it(cli, store):
    doomed, *_ = store.store_experiences(experience("leaked name") for _ in range(3))
    assert "says the same" in cli("memory", "delete", "scanner", "--experience-id", doomed).stderr
    assert "has no experience" in cli("memory", "delete", "scanner", "--experience-id", doomed, code=1).stderr
    assert total(store) == 8


def test_export_and_import_share_everything_once(cli, store):
    exported = cli("memory", "export", "scanner").stdout
    assert cli.json("memory", "import", "reviewer", stdin=exported) == {"added": 5, "known": 0}
    assert cli.json("memory", "import", "reviewer", stdin=exported) == {"added": 0, "known": 5}
    assert json.loads(cli("memory", "export", "reviewer").stdout) == json.loads(exported)


def test_hand_written_json_lines_are_imported_once(cli):
    lines = (
        '\ufeff{"Experience Type": "Insight", "context": "a", "outcome": "b", "confidence": "0.5",'
        '"metadata": {"score": NaN}}\r\n\r\n'
    )
    assert [cli.json("memory", "import", "scanner", stdin=lines)["added"] for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "is empty"),
        ('[{"context": ', "not valid JSON"),
        ("[" * 50_000, "not valid JSON"),
        (json.dumps([experience().to_dict(), {"context": "a"}]), "experience 2: experience_type is missing"),
    ],
    ids=["empty", "cut short", "deep", "bad record"],
)
def test_a_bad_import_names_the_fault_and_adds_nothing(cli, store, source, message):
    assert message in cli("memory", "import", "scanner", stdin=source, code=1).stderr
    assert total(store) == 5


def test_not_even_clear_touches_a_newer_store(cli, store):
    sql(store.path, "PRAGMA user_version = 99")
    assert "newer memloop" in cli("memory", "clear", "scanner", "--yes", code=1).stderr
    assert total(store) == 5
