import json
import shutil

import pytest

from memloop import Experience, ExperienceStore, Learnings
from tests.store.samples import bytes_on_disk, experience, indexed, sql


@pytest.fixture
def entry(learnings):
    return learnings.log("error", "npm install", "ERESOLVE", "run zqxjkv install").entry


@pytest.fixture
def other(tmp_path):
    (tmp_path / "other").mkdir()
    with Learnings.init(tmp_path / "other") as opened:
        opened.log("learning", "gotcha", "Makefile recipes need tabs")
    return tmp_path / "other"


def test_export_prints_a_mirror_that_is_current_and_whole_in_one_file(cli, repo, entry, tmp_path):
    with open(repo / ".learnings/wishes.md", "a") as file:
        file.write("[2026-01-05] dark mode | easier nights | none | requested:1\n")
    copy = shutil.copy(cli("export").stdout.strip(), tmp_path)
    assert sql(copy, "SELECT agent_name, experience_type FROM experiences ORDER BY 2") == [
        ("memloop", "failure"),
        ("memloop", "insight"),
    ]
    assert indexed(copy, "nights") == ["dark mode: easier nights"]


def test_export_as_json_prints_experiences(cli, entry):
    (printed,) = map(Experience.from_dict, json.loads(cli("export", "--format", "json").stdout))
    assert (printed.context, printed.metadata["entry"]) == ("npm install: ERESOLVE", entry.as_json())
    cli("export", "--format", "json", "--to", "x", code=2)


def test_export_to_a_store_follows_the_entries_and_leaves_other_rows_alone(cli, learnings, entry, tmp_path):
    export = ("export", "--to", tmp_path / "store", "--agent", "reviewer")
    cli("export", "--to", tmp_path / "store")
    with ExperienceStore("reviewer", tmp_path / "store") as store:
        store.store_experience(theirs := experience("their own", days_old=1))
        assert [cli.json(*export)["added"] for _ in range(2)] == [1, 0]
        learnings.repeat(entry.key), learnings.repeat(entry.key)
        assert cli.json(*export)["added"] == 0
        assert [one.experience_type for one in store.retrieve_experiences()] == ["pattern", "failure"]
        learnings.retire(entry.key)
        assert "1 removed" in cli(*export).stdout
        assert store.retrieve_experiences() == [theirs]
        cli("export", "--to", tmp_path / "store")
        assert b"qxjkv" not in bytes_on_disk(store.path)


def test_export_to_an_agent_finds_its_store(cli, entry):
    cli("export", "--agent", "reviewer")
    assert "ERESOLVE" in cli("memory", "query", "reviewer").stdout


def test_import_is_external_unless_a_person_says_otherwise(cli, learnings, other):
    assert "only a person" in cli("import", other, "--own", code=1).stderr
    assert "only a person" in cli.terminal("import", other, "--own", env={"CLAUDECODE": "1"}, code=1)
    cli.terminal("import", other, "--own", answers=[("as your own?", "n")], code=1)
    assert learnings.entries() == []
    assert cli.json("import", other) == {"added": 1, "updated": 0, "known": 0, "left_out": 0}
    assert [one.source for one in learnings.entries()] == ["external"]
    cli.terminal("import", other / ".learnings", "--own", answers=[("as your own?", "y")])
    assert [one.source for one in learnings.entries()] == ["agent"]


def test_import_takes_a_path_or_transcripts(cli, learnings):
    assert "name a PATH" in cli("import", code=2).stderr
    assert "use one of claude, codex" in cli("import", "--transcripts", "emacs", code=2).stderr
    assert "no transcript" in cli("import", "--transcripts", "claude").stdout
