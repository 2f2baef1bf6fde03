import json

import pytest

from memloop import Learnings, local
from memloop.capture import drafts
from memloop.recall import history
from memloop.write import edits
from memloop.write.purge import purge
from tests.support import commit, git


def log_and_purge(learnings):
    entry = learnings.log("error", "deploy zanzibar", 'the "zanzibär" host is down', "wait").entry
    learnings.write(lambda change: purge(change, entry))


def test_the_other_drafts_stay(learnings):
    commands = ("make docs", "deploy zanzibar", "cargo test")
    drafts.record(learnings.workspace, [drafts.Draft.of(name, "error: no", f"{name} -v", "one") for name in commands])
    log_and_purge(learnings)
    assert [draft.command for draft in drafts.load(learnings.workspace)] == ["make docs", "cargo test"]


def test_an_object_keeps_its_sections_and_loses_whole_records(learnings):
    other = {"command": "make docs", "output": ["no theme"]}
    failures = {"a": {"command": "ping", "output": ['so the "zanzibär" host is down']}, "b": other}
    state = {"marks": {"shown 1": 1}, "stops": {"deploy zanzibar": []}, "failures": failures, "did": "deploy zanzibar"}
    local.write(learnings.workspace, "conversations/one.json", state)
    log_and_purge(learnings)
    kept = local.read(learnings.workspace, "conversations/one.json")
    assert kept == {"marks": {"shown 1": 1}, "stops": {}, "failures": {"b": other}}


def test_history_keeps_its_other_rows_and_a_damaged_file_is_wiped_too(learnings, repo):
    learnings.recall("deploy zanzibar"), learnings.recall("make docs")
    (repo / ".learnings/.local/drafts.json").write_text('[{"command": "deploy zanzibar')
    log_and_purge(learnings)
    assert [recall.query for recall in history.read(learnings.workspace)] == ["make docs"]
    assert not any("zanzibar" in path.read_text() for path in repo.rglob("drafts.json"))


def test_an_edit_that_takes_words_out_tells_of_purge(learnings):
    entry = learnings.log("error", "deploy", "login with hunter2 failed", "wait").entry
    longer = learnings.edit(entry.id, action="wait a minute", severity="high")
    (notice,) = edits.old_text_notice(longer, learnings.edit(entry.id, what="login failed"))
    assert f"memloop retire {entry.id} --purge" in notice and edits.old_text_notice(entry, longer) == []


def test_mirrors_that_another_program_has_open_are_wiped_too(learnings, repo, cli):
    entry = cli.json("log", "error", "deploy zanzibar", "the zanzibar host is down", "wait")["entry"]
    with Learnings.open(repo) as other, Learnings.open(repo) as purging:
        assert [hit.entry.id for hit in other.recall("the host is down")] == [entry["id"]]
        purging.write(lambda change: purge(change, change.find(entry["id"])))
        assert [path for path in repo.rglob("*") if path.is_file() and b"zanzibar" in path.read_bytes()] == []
        assert other.recall("the host is down") == []


def holders(word, *folders):
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return [path for path in paths if word.encode() in path.read_bytes().lower()]


def purge_at_a_terminal(cli, *arguments):
    cli.terminal("retire", *arguments, "--purge", answers=[("for good?", "y\n")])


def test_no_byte_of_a_purged_word_is_left_in_the_repo_or_at_home(learnings, repo, home, cli):
    learnings.log("error", "make docs", "no theme", "install sphinx-furo")
    commit(repo)
    git(repo, "worktree", "add", "-q", str(other := repo.parent / "other"))
    learnings.recall("Quokkaberry77 before it was logged")
    entry = cli.json("remember", "The staging door opens with Quokkaberry77, says Marisol")["entry"]
    cli("prevented", entry["id"])
    for query in ("quokkaberry77", "is it xquokkaberr", "who is marisol", "staging door", "make docs theme"):
        cli("recall", query)
    cli("recall", "door quokkaberry77", cwd=other)
    cli("recall", "--global", "door quokkaberry77")
    cli("export", "--agent", "reviewer")
    failure = {"tool_name": "Bash", "tool_input": {"command": "unlock Quokkaberry77"}, "error": "Exit code 1\nno"}
    event = {"hook_event_name": "PostToolUseFailure", "session_id": "one", "cwd": str(repo)}
    cli("hook", "claude", stdin=json.dumps(event | failure))
    drafts.record(learnings.workspace, [drafts.Draft.of("open QUOKKABERRY77", "error: no", "open -f", "one")])
    request = drafts.RequestDraft({"words": "keep quokkaberry77 in mind", "conversations": ["one"]})
    drafts.record(learnings.workspace, [request])
    held = {path.parent.name for path in holders("quokkaberr", repo.parent, home)}
    assert held >= {"conversations", "reviewer", ".local"}

    purge_at_a_terminal(cli, entry["id"])
    assert holders("quokkaberr", repo.parent, home) == holders("marisol", repo.parent, home) == []
    assert [recall.query for recall in history.read(learnings.workspace)] == ["make docs theme"]
    assert cli.json("export", "--agent", "reviewer")["experiences"] == 1
    assert "sphinx-furo" in cli("recall", "make docs", cwd=other).stdout


def test_purging_a_global_lesson_reaches_the_history_of_the_repo(learnings, repo, home, cli):
    entry = cli.json("remember", "--global", "The door opens with 芝麻开门 and Quokkaberry77")["entry"]
    cli("recall", "quokkaberry77"), cli("recall", "芝麻")
    purge_at_a_terminal(cli, "--global", entry["id"])
    assert holders("quokkaberr", repo, home) == [] and history.read(learnings.workspace) == []


@pytest.mark.parametrize("to", ["personal", "global"])
def test_a_purge_reaches_the_lines_that_a_move_left_behind(learnings, repo, home, tmp_path, cli, to):
    entry, other = (cli.json("remember", words)["entry"] for words in ("The door opens to Quokkaberry77", "Use tabs"))
    commit(repo), git(repo, "remote", "add", "origin", "../server.git"), git(repo, "switch", "-qc", "topic")
    git(repo, "worktree", "add", "-q", str(tmp_path / "linked"), "main")
    cli("move", other["key"], "--to", to)
    moved = cli.json("move", entry["key"], "--to", to)
    cli("edit", moved["key"], "--what", "Ask for the code")
    purge_at_a_terminal(cli, moved["key"], *(["--global"] if to == "global" else []))
    assert holders("quokkaberr", repo, home, tmp_path / "linked") == []
    assert "Use tabs" in (repo / ".learnings/learnings.md").read_text()


def test_a_purge_spares_a_moved_lesson_that_only_has_the_same_error(learnings, repo, cli):
    moved, purged = (learnings.log("error", name, "permission denied", "ask").entry for name in ("make docs", "psql"))
    commit(repo), git(repo, "remote", "add", "origin", "../server.git"), git(repo, "switch", "-qc", "topic")
    cli("move", moved.key, "--to", "personal")
    purge_at_a_terminal(cli, purged.key)
    assert "make docs" in (left := (repo / ".learnings/errors.md").read_text()) and "psql" not in left


def test_a_later_export_takes_a_purged_lesson_out_of_its_store(learnings, repo, cli):
    entry = cli.json("remember", "The staging door opens with Quokkaberry77")["entry"]
    cli("prevented", entry["id"])
    cli("export", "--to", repo.parent / "team")
    purge_at_a_terminal(cli, entry["id"])
    assert cli.json("export", "--to", repo.parent / "team")["removed"] == 2
    assert holders("quokkaberr", repo.parent) == []
