"""A purge reaches the other worktrees, the person's own folder, and the folders that a lesson has left."""

import pytest

from memloop import Learnings
from memloop.recall.cures import Cures
from tests.support import Cli, commit, git

YES = [("[y/N]", "y")]


def holders(word, *folders):
    return [path for top in folders for path in top.rglob("*") if path.is_file() and word.encode() in path.read_bytes()]


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize("state", ["uncommitted", "committed", "in both"])
@pytest.mark.parametrize("ref", ["key", "id"])
def test_another_worktree_loses_the_text(learnings, repo, cli, tmp_path, home, remote, state, ref):
    commit(repo)
    if remote:
        git(repo, "remote", "add", "origin", str(tmp_path / "origin"))
    git(repo, "worktree", "add", "-q", "-b", "topic", str(linked := tmp_path / "linked"))
    entry = Cli(linked).json("remember", "The staging door word is llamagranite")["entry"]
    other = Cli(linked).json("remember", "Keep commits small")["entry"]
    if state != "uncommitted":
        commit(linked)
    if state == "in both":
        git(repo, "merge", "topic")
    cli.terminal("retire", entry[ref], "--purge", answers=YES)
    assert holders("llamagranite", tmp_path, home) == []
    assert cli.json("recall", "staging door word") == Cli(linked).json("recall", "staging door word") == []
    assert "Keep commits small" in Cli(linked)("show", other["key"]).stdout


@pytest.mark.parametrize("to", [None, "personal", "global"])
def test_an_approved_cure_goes_and_the_others_stay(learnings, repo, cli, home, to):
    entry = learnings.log("error", "psql", "no such host", "name it", env=["DB_HOST=zebrafalcon.internal"]).entry
    other = learnings.log("error", "make docs", "no theme", "name it", env=["THEME_HOST=docs.internal"]).entry
    for one in (entry, other):
        cli.terminal("approve", one.id, "--env", answers=YES)
    assert holders("zebrafalcon", home)
    if to:
        learnings.by_person = True
        entry = learnings.move(entry.key, to)
    cli.terminal("retire", entry.key, "--purge", answers=YES)
    assert holders("zebrafalcon", repo, home) == []
    assert Cures(learnings.workspace).in_force([other]) == [other]


@pytest.mark.parametrize("way", [["personal"], ["personal", "team"], ["global"], ["global", "team"]], ids="-".join)
@pytest.mark.needs("git")
def test_the_folders_that_a_lesson_left_keep_nothing(learnings, repo, home, monkeypatch, way):
    monkeypatch.chdir(home)
    with Learnings.open(repo) as person:
        person.by_person = True
        entry = person.log("learning", "correction", "Door word is quokkamarble", source="user").entry
        for to in way:
            entry = person.move(entry.key, to)
        person.purge(person.get(entry.key))
    assert holders("quokkamarble", repo, home) == []
