"""`init` and `doctor` point out lessons that memloop does not have, and files that it does not read."""

import json
import re

import pytest

from tests.support import commit

LESSONS = "# Lessons\n\n- Run the migrations before the seed script.\n- Never edit files under gen/ by hand.\n"


@pytest.mark.parametrize("command", ["init", "doctor"])
def test_a_lessons_file_is_named_until_it_is_imported(cli, learnings, repo, command):
    (repo / "tasks").mkdir()
    (repo / "tasks/lessons.md").write_text(LESSONS)
    commit(repo)

    assert "memloop import tasks/lessons.md\n" in cli(command).stdout
    cli("import", "tasks/lessons.md")
    assert "memloop import" not in cli(command).stdout


@pytest.mark.parametrize("command", ["init", "doctor"])
def test_transcripts_are_named_until_they_are_mined(cli, learnings, repo, home, command):
    folder = home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(repo))
    folder.mkdir(parents=True)
    row = {"type": "user", "cwd": str(repo), "sessionId": "s", "message": {"role": "user", "content": "Hello"}}
    (folder / "s.jsonl").write_text(json.dumps(row) + "\n")

    assert "memloop import --transcripts" in cli(command).stdout
    cli("import", "--transcripts")
    assert "--transcripts" not in cli(command).stdout


def test_doctor_names_a_file_and_a_line_that_are_not_read(cli, learnings, repo):
    (repo / ".learnings/notes.txt").write_text("something\n")
    (repo / ".learnings/errors.md").write_text("# Errors\n\nsee ERR-20260301-007 for the broken build\n")

    places = [finding["where"] for finding in cli.json("doctor", "--check")["findings"]]

    assert places == [".learnings/notes.txt", ".learnings/errors.md:3"]


def test_the_snippet_names_the_ledger_that_exists(cli, repo):
    (repo / ".learnings").mkdir()
    (repo / ".learnings/ERRORS.md").write_text("# Errors\n")

    cli("init", "--snippet", "AGENTS.md")

    assert "`.learnings/ERRORS.md`" in (repo / "AGENTS.md").read_text(encoding="utf-8")
