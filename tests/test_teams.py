"""Lessons that stay personal, lessons for all repos, and what is new since the last review."""

import pytest

from memloop import Learnings
from tests.hosts.agent import SILENCE, Agent
from tests.support import Cli, commit, git

MINE = "Do not commit: I commit myself"
NPM = ("error", "npm install", "ERESOLVE could not resolve", "run pnpm install")
MENU = "[q]uit"


@pytest.fixture
def clone(repo, tmp_path, learnings):
    """Makes a teammate's clone of what the repo then holds."""

    def cloned():
        commit(repo), git(tmp_path, "clone", "-q", str(repo), "theirs")
        return tmp_path / "theirs"

    return cloned


def test_a_personal_lesson_acts_on_every_branch_and_worktree_and_reaches_no_teammate(repo, tmp_path, cli, clone):
    commit(repo)
    cli("remember", MINE, "--personal", "--avoid", "git commit")
    assert git(repo, "status", "--porcelain") == "" and MINE in cli("list").stdout + cli("recall", "commit").stdout
    git(repo, "worktree", "add", "-q", str(tmp_path / "linked")), git(repo, "clean", "-fdx")
    for folder in (repo, tmp_path / "linked"):
        agent = Agent(folder)
        assert f"the user said: {MINE} (personal)" in agent.start().context and agent.before("git commit").deny
    agent = Agent(clone())
    assert MINE not in agent.start().context and agent.before("git commit") == SILENCE


def test_a_shared_rule_is_not_presented_as_this_users_words(repo, cli, clone):
    cli("remember", MINE)
    theirs = clone()
    Cli(theirs)("remember", "Use tabs")
    brief = Agent(theirs).start().context
    assert f"team rule: {MINE}" in brief and "the user said: Use tabs" in brief and "--personal" in brief
    assert f"the user said: {MINE}" in Agent(repo).start().context


def test_a_teammates_rule_is_this_users_own_once_they_say_it(repo, cli, clone):
    cli("remember", "Use tabs", "--env", "TABS=wide")
    theirs = clone()
    Cli(theirs)("remember", "Use tabs")
    assert "the user said: Use tabs" in Agent(theirs).start().context
    (backup,) = theirs.glob(".git/memloop/*/backup.jsonl")
    assert "Use tabs" in backup.read_text() and "TABS=wide" not in backup.read_text()


def test_a_personal_lesson_is_changed_like_any_other(repo, cli, learnings):
    team = learnings.log(*NPM).entry
    commit(repo)
    mine = learnings.log("error", "make docs", "sphinx has no theme here", "use make html", personal=True).entry
    assert (mine.scope, mine.ref) == ("personal", mine.key) and mine.id != team.id
    assert learnings.log(*["error", *mine.texts], personal=True).repeated and learnings.repeat(mine.id).count == 3
    Agent(repo).fail("make docs", "sphinx has no theme here")
    assert cli.json("edit", mine.key, "--avoid", "make docs")["count"] == 4
    newer = learnings.log("learning", "docs", "Sphinx is gone", supersedes=mine.key).entry
    assert newer.scope == "personal" and Agent(repo).before("make docs") == SILENCE
    assert "not a personal lesson" in cli("log", "learning", "x", "--personal", "--id", team.id, code=2).stderr
    cli.terminal("retire", mine.key, "--purge", answers=[("[y/N]", "y")])
    assert not [path for path in repo.rglob("*") if path.is_file() and b"no theme" in path.read_bytes()]
    assert git(repo, "status", "--porcelain") == ""


@pytest.mark.needs("git")
def test_a_lesson_moves_between_all_places_with_its_counts(repo, cli, learnings):
    entry = learnings.log(*NPM[:3], NPM[3] + " first" * 900, avoid=["npm install"], when="adding packages").entry
    learnings.merge(learnings.log(*NPM, new=True).entry.key, entry.key), learnings.prevented(entry.key)
    ref = entry.id
    for place in ("personal", "global", "team", "global", "personal", "team"):
        moved = cli.json("move", ref, "--to", place)
        assert (moved.get("scope", "team"), moved["count"], moved["prevented"]) == (place, 2, 1)
        ref = moved["key"]
        assert [hit.entry.key for hit in learnings.recall("npm install ERESOLVE")] == [ref]
        assert moved["when"] == "adding packages" and Agent(repo).before("npm install").deny
        assert ("ERESOLVE" in (repo / ".learnings/errors.md").read_text()) == (place == "team")
    assert (repo / moved["detail"]).read_text().count("first") == 900
    assert "already" in cli("move", ref, "--to", "team", code=1).stderr


def test_moving_brings_no_superseded_rule_back_and_a_critical_one_needs_a_person(repo, cli, learnings):
    old = cli.json("remember", "Use npm")["entry"]
    new = cli.json("remember", "Use pnpm", "--supersedes", old["id"], "--severity", "critical")["entry"]
    assert f"memloop move {new['id']} --to personal" in cli("move", new["id"], "--to", "personal", code=1).stderr
    cli.terminal("move", new["id"], "--to", "personal")
    assert [entry["what"] for entry in cli.json("brief")["entries"]] == ["Use pnpm"]


def test_global_lessons_act_in_a_repo_without_a_folder_and_nothing_is_created_there(repo, cli):
    cli("remember", "--global", "Never force-push", "--avoid", "git push --force", "--protect", "*.lock")
    before = sorted(repo.rglob("*"))
    agent = Agent(repo)
    brief = agent.start().context
    assert "Never force-push" in brief and "memloop log" not in brief and agent.before("git push --force").deny
    assert agent.send("PreToolUse", agent.payload(tool_name="Write", tool_input={"file_path": "a.lock"})).deny
    assert agent.fail("frob", "bash: frob: command not found") == agent.prompt("remember: be brief") == SILENCE
    assert sorted(repo.rglob("*")) == before


def test_review_begins_with_what_is_new_to_this_person(repo, cli, learnings, clone):
    plain, old = (learnings.log("learning", "tip", what).entry for what in ("Dates are UTC", "The kiln is hot"))
    stopping = learnings.log(*NPM).entry
    shown = cli.terminal("review", answers=[("[k]eep all", "k")])
    assert shown.index(stopping.id) < shown.index("stops `npm install") < shown.index(plain.id)
    learnings.repeat(stopping.key)
    assert cli.json("review")["new"] == []

    learnings.edit(plain.key, what="Dates are local"), learnings.retire(old.key)
    added = learnings.log("learning", "tip", "Avatars are cached", personal=True).entry
    news = {one["entry"]["key"]: one["change"] for one in cli.json("review")["new"]}
    assert news == {plain.key: "changed", old.key: "retired", added.key: "added"} and "changed" in cli("review").stdout
    with Learnings.open(clone()) as theirs:
        assert len(Cli(theirs.workspace.root).json("review")["new"]) == 2


@pytest.mark.parametrize(
    ("keys", "left"),
    [
        ([(MENU, "k")], [("Dates are UTC", None)]),
        ([(MENU, "e"), ("Enter to keep", "Dates are local\n")], [("Dates are local", None)]),
        ([(MENU, "m"), ("[g]lobal", "p")], [("Dates are UTC", "personal")]),
        ([(MENU, "r")], []),
    ],
)
def test_one_key_keeps_edits_moves_or_retires_what_is_new(cli, learnings, keys, left):
    learnings.log("learning", "tip", "Dates are UTC")
    cli.terminal("review", answers=[("[o]ne by one", "o"), *keys])
    assert [(entry["what"], entry.get("scope")) for entry in cli.json("list")] == left
    assert cli.json("review")["new"] == []


def test_review_shows_the_lines_of_the_target_that_are_like_a_rule(repo, cli, learnings):
    (repo / "AGENTS.md").write_text(
        "# Shop\n\n- We use pnpm, never npm.\n- Use tabs.\n\nInstall with `pnpm install`.\n"
    )
    entry = learnings.log(*NPM[:3], "use pnpm").entry
    shown = cli.terminal("approve", entry.id, answers=[("[y/N]", "n")], code=1)
    assert "AGENTS.md:3: - We use pnpm" in shown and "AGENTS.md:6:" in shown and "AGENTS.md:4" not in shown
