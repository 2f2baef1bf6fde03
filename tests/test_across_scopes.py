"""Repeating, overriding, moving and naming lessons across the team's, the personal and the global scope."""

import pytest

from memloop.recall import cures, rests
from tests.hosts.agent import SILENCE, Agent
from tests.support import Cli, commit, git

PUSH = "Never force-push"


def remember(cli, *words):
    return cli.json("remember", *words)["entry"]


def stopped(repo):
    return [tool for tool in ("npm", "pnpm") if Agent(repo).before(f"{tool} install").deny]


@pytest.mark.parametrize("flag", ["--global", "--personal"])
@pytest.mark.needs("git")
def test_a_repeat_counts_on_the_rule_in_whatever_scope_it_is(repo, cli, learnings, flag):
    rule = remember(cli, PUSH, flag, "--avoid", "git push -f", "--severity", "critical")
    again = remember(cli, PUSH)
    assert (again["key"], again["count"], again["severity"]) == (rule["key"], 2, "critical")
    assert not learnings.entries() and Agent(repo).before("git push -f").deny


def test_what_a_repo_adds_to_a_global_rule_stays_there_and_hides_nothing(repo, cli, learnings):
    rule = remember(cli, PUSH, "--global", "--avoid", "git push -f")
    remember(cli, PUSH, "--avoid", "git push --mirror")
    assert cli.json("show", rule["key"])["avoid"] == ["git push -f"]
    assert Agent(repo).before("git push -f").deny and Agent(repo).before("git push --mirror").deny


@pytest.mark.parametrize("flag", ["--global", "--personal"])
@pytest.mark.parametrize("retired", [True, False])
@pytest.mark.needs("git")
def test_the_teams_copy_does_not_hide_a_persons_own(repo, cli, learnings, flag, retired):
    team = remember(cli, "Use tabs")
    if retired:
        cli("retire", team["id"])
    remember(cli, "Use tabs", flag, "--avoid", "expand")
    assert Agent(repo).before("expand a.txt").deny


@pytest.mark.needs("git")
def test_a_repo_overrides_a_global_lesson_for_itself_until_that_is_retired(repo, cli, learnings):
    old = remember(cli, "Use npm", "--global", "--avoid", "pnpm install")
    new = remember(cli, "This repo uses pnpm", "--supersedes", old["key"], "--avoid", "npm install")
    assert "scope" not in new and stopped(repo) == ["npm"] and "Use npm" not in Agent(repo).start().context
    assert [entry["what"] for entry in cli.json("list", "--global")] == ["Use npm"]
    assert old["key"] not in cli("doctor").stdout + cli("check").stdout
    cli("retire", new["id"])
    assert stopped(repo) == ["pnpm"]


@pytest.mark.parametrize("at_once", [True, False])
def test_a_personal_lesson_overrides_the_teams_and_leaves_its_files_alone(repo, cli, learnings, at_once):
    team = remember(cli, "Use npm", "--avoid", "pnpm install")
    commit(repo)
    link = ["--supersedes", team["id"]]
    said = cli("remember", "Use pnpm", "--personal", "--avoid", "npm install", *(link if at_once else [])).stdout
    mine = cli.json("list")[-1]
    if not at_once:
        assert f"memloop edit {mine['key']} --supersedes {team['id']}" in said
        cli("edit", mine["key"], *link)
    assert stopped(repo) == ["npm"] and git(repo, "status", "--porcelain") == ""
    assert [entry["what"] for entry in cli.json("list")] == ["Use pnpm"]
    assert f"memloop edit {team['id']} --supersedes {mine['key']}" in cli("remember", "Use npm").stdout
    cli("edit", team["id"], "--supersedes", mine["key"])
    assert stopped(repo) == ["pnpm"]


@pytest.mark.needs("git")
def test_an_override_holds_when_it_moves(repo, cli, learnings):
    team = remember(cli, "Use npm", "--avoid", "pnpm install")
    mine = remember(cli, "Use pnpm", "--personal", "--avoid", "npm install", "--supersedes", team["id"])
    cli("move", mine["key"], "--to", "team")
    assert stopped(repo) == ["npm"]


@pytest.mark.parametrize(("old_flags", "flags"), [(["--global"], []), ([], ["--personal"])])
@pytest.mark.needs("git")
def test_only_a_person_overrides_a_critical_rule(repo, cli, learnings, old_flags, flags):
    old = remember(cli, "Use npm", *old_flags, "--avoid", "pnpm install", "--severity", "critical")
    other = remember(cli, "Be quick", *flags)
    assert "only a person" in cli("edit", other["key"], "--supersedes", old["key"], code=1).stderr
    refusal = cli("remember", "pnpm", *flags, "--supersedes", old["key"], code=1).stderr
    assert stopped(repo) == ["pnpm"]
    cli.terminal(*refusal.splitlines()[-1].split()[1:])
    assert stopped(repo) == [] and len(cli.json("list", "--all", *old_flags)) == (1 if old_flags else 3)


def test_a_move_on_a_branch_merges_on_a_server_and_the_line_then_goes(repo, tmp_path, cli, learnings):
    git(repo, "checkout", "-qB", "main")
    entry = remember(cli, "I commit myself")
    commit(repo), git(tmp_path, "init", "-q", "--bare", "server")
    git(repo, "remote", "add", "origin", str(tmp_path / "server")), git(repo, "push", "-qu", "origin", "main")
    git(repo, "remote", "set-head", "origin", "main"), git(repo, "checkout", "-qb", "topic")
    cli("move", entry["key"], "--to", "personal")
    cli("move", remember(cli, "My laptop is slow")["key"], "--to", "personal"), commit(repo)
    assert [one.get("scope") for one in cli.json("list")] == ["personal"] * 2
    assert "laptop" not in git(repo, "show")
    git(repo, "checkout", "-q", "main"), remember(cli, "Dates are UTC"), commit(repo)
    git(repo, "push", "-q", "origin", "main", "topic")
    assert "CONFLICT" not in git(tmp_path / "server", "merge-tree", "--write-tree", "main", "topic")
    git(repo, "merge", "-q", "--no-edit", "topic"), remember(cli, "Avatars are cached")
    assert not [path for path in (repo / ".learnings").glob("*.md") if "commit myself" in path.read_text()]


@pytest.mark.needs("git")
def test_a_moved_lesson_still_rests_and_keeps_its_approved_cure(repo, learnings):
    entry = learnings.log("error", "make docs", "no theme", "use make html", avoid=["make docs"], env=["A=b"]).entry
    rests.note_passing_retry(learnings.workspace, entry, 1)
    cures.Cures(learnings.workspace).decide(entry, approved=True)
    for place in ("personal", "global", "team"):
        entry = learnings.move(entry.key, place)
        assert cures.Cures(learnings.workspace).in_force([entry]) and rests.Rests(learnings.workspace).why(entry)
    assert Agent(repo).before("make docs") == SILENCE


def test_the_command_for_a_person_works_in_a_linked_worktree(repo, tmp_path, cli, learnings):
    commit(repo), git(repo, "worktree", "add", "-q", str(tmp_path / "linked"))
    rule, linked = remember(cli, PUSH, "--severity", "critical"), Cli(tmp_path / "linked")
    line = linked("retire", rule["key"], code=1).stderr.splitlines()[-1]
    assert "Retired" in linked.terminal(*line.split()[1:])


def test_a_global_lesson_is_named_by_its_key_and_shown_in_a_repo_without_a_folder(repo, cli):
    said = cli("remember", PUSH, "--global").stdout
    (rule,) = cli.json("list", "--global")
    for shown in (said, cli("list", "--global").stdout):
        assert rule["key"] in shown and rule["id"] not in shown
    assert rule["key"] in Agent(repo).start().context and PUSH in cli("show", rule["key"]).stdout
    assert not (repo / ".learnings").exists()


def test_review_and_list_point_to_the_global_lessons(cli, learnings):
    assert "global" not in cli("review").stdout + cli("list").stderr
    remember(cli, PUSH, "--global", "--avoid", "git push -f")
    assert "1 global lesson waits for `memloop review --global`" in cli("review").stdout
    assert "1 global lesson not shown" in cli("list", "--stops").stderr
    assert "global lesson" not in cli("review", "--global").stdout + cli("list", "--global").stderr
    cli.terminal("review", "--global", answers=[("[q]uit", "k")])
    assert "global" not in cli("review").stdout


def test_no_answer_names_a_global_lesson_by_an_id_that_a_repo_may_have_too(cli, learnings):
    rule, other = remember(cli, PUSH, "--global", "--severity", "high"), remember(cli, "Be brief", "--global")
    commands = [["edit", "--when", "pushing"], ["repeat"], ["prevented"], ["propose"], ["retire"], ["retire", "--undo"]]
    answers = [cli(command, rule["id"], *options, "--global").stdout for command, *options in commands]
    answers += [cli("merge", other["id"], rule["id"], "--global").stdout, cli("review", "--global").stdout]
    for answer in answers:
        assert rule["key"] in answer and "LRN-" not in answer


@pytest.mark.parametrize(("old_flags", "flags"), [([], []), (["--global"], []), ([], ["--personal"])])
@pytest.mark.needs("git")
def test_retiring_the_middle_of_a_chain_brings_nothing_back(repo, cli, learnings, old_flags, flags):
    first = remember(cli, "Use npm", *old_flags, "--avoid", "pnpm install")
    second = remember(cli, "Use yarn", *flags, "--supersedes", first["key"])
    third = remember(cli, "Use pnpm", *flags, "--supersedes", second["key"], "--avoid", "npm install")
    assert f"Supersedes: {first['key']}" in cli("show", second["key"]).stdout
    cli("retire", second["key"])
    assert stopped(repo) == ["npm"]
    cli("retire", third["key"])
    assert stopped(repo) == ["pnpm"]


@pytest.mark.parametrize(("old_flags", "flags"), [([], []), (["--global"], []), ([], ["--personal"])])
def test_only_a_person_brings_back_what_overrode_a_critical_rule(repo, cli, learnings, old_flags, flags):
    old = remember(cli, "Use npm", *old_flags, "--avoid", "pnpm install", "--severity", "critical")
    cli.terminal("remember", "Take the fast one", *flags, "--supersedes", old["key"])
    new, other = cli.json("list")[-1], remember(cli, "Be brief", *flags)
    cli("retire", new["key"])
    for way in (
        ["retire", new["key"], "--undo"],
        ["remember", "Take the fast one", *flags],
        ["merge", new["key"], other["key"]],
        ["edit", other["key"], "--supersedes", new["key"]],
    ):
        assert "only a person can supersede it" in cli(*way, code=1).stderr
    assert stopped(repo) == ["pnpm"]
    cli.terminal("retire", new["key"], "--undo")
    assert stopped(repo) == []


def test_a_lesson_that_moves_leaves_the_worktree_that_logged_it(repo, tmp_path, cli, learnings):
    commit(repo), git(repo, "worktree", "add", "-q", str(linked := tmp_path / "linked"))
    entry = remember(Cli(linked), "My laptop is slow")
    cli("move", entry["key"], "--to", "personal")
    assert "laptop" not in git(linked, "diff") and git(repo, "status", "--porcelain") == ""
    assert [one.get("scope") for one in Cli(linked).json("list")] == ["personal"]


def test_show_says_whether_a_cure_is_approved(cli, learnings):
    entry = learnings.log("error", "make docs", "no theme", "set THEME", env=["THEME=plain"]).entry
    assert "Cure: THEME=plain (not approved in this clone)" in cli("show", entry.id).stdout
    cures.Cures(learnings.workspace).decide(entry, approved=True)
    assert "Cure: THEME=plain (approved in this clone)" in cli("show", entry.id).stdout


@pytest.mark.needs("git")
def test_what_needs_a_move_first_says_so(cli, learnings):
    team, mine = remember(cli, "Use tabs"), remember(cli, PUSH, "--personal")
    for command in (["propose", mine["key"]], ["merge", mine["key"], team["id"]]):
        assert f"memloop move {mine['key']} --to team" in cli(*command, code=1).stderr


def test_remember_sends_an_option_of_logs_to_log(cli, learnings):
    assert "only log takes --expires" in cli("remember", "x", "--expires", "2027-05-01", code=2).stderr
