"""`memloop check`, on real repositories."""

import shlex
import shutil

import pytest

from tests.support import MEMLOOP, commit, git

RULES = (
    "[2026-01-05] id:LRN-20260105-001 | correction | Never edit the build |  | source:user | protect:dist/**\n"
    "[2026-01-05] id:LRN-20260105-002 | correction | Use the logger |  | source:user | avoid-text:console.log(\n"
)


def write(repo, name, content):
    (repo / name).parent.mkdir(parents=True, exist_ok=True)
    (repo / name).write_text(content)


def broken(cli, *options, **where):
    return [(one["path"], one["line"]) for one in cli.json("check", *options, code=1, **where)["breaches"]]


@pytest.fixture
def branch(repo):
    write(repo, ".learnings/learnings.md", RULES)
    write(repo, "dist/app.js", "built\n")
    write(repo, "src/a.js", "console.log(0)\n")
    commit(repo)
    git(repo, "switch", "-qc", "topic")


def test_a_repo_without_a_commit_is_checked_and_nothing_is_written(repo, cli, home):
    write(repo, ".learnings/my-branch.md", RULES)
    write(repo, "a b.js", "console.log(1)\n")
    write(repo, "dist/app.js", "")
    git(repo, "add", "dist")
    before = sorted([*repo.rglob("*"), *home.rglob("*")])
    assert cli("check", code=1).stdout == (
        "a b.js: adds `console.log(1)`\n  LRN-20260105-002 the user said: Use the logger\n"
        "dist/app.js: is protected\n  LRN-20260105-001 the user said: Never edit the build\n"
    )
    assert broken(cli, "--staged", cwd=repo / "dist") == [("dist/app.js", "")]
    assert sorted([*repo.rglob("*"), *home.rglob("*")]) == before


def test_only_new_breaches_count(repo, cli, branch):
    write(repo, "src/a.js", "first()\nconsole.log(0)\n")
    assert cli("check").stdout == "No rule is broken.\n"
    (repo / "dist/app.js").unlink()
    commit(repo)
    cli("check")
    assert broken(cli, "--base", "main") == [("dist/app.js", "")]


@pytest.mark.parametrize("field", ["source:external", "status:retired", "expires:2020-01-01", "muted:yes"])
@pytest.mark.needs("git")
def test_a_lesson_that_is_not_in_force_checks_nothing(repo, cli, field):
    write(repo, ".learnings/learnings.md", f"[2026-01-05] a | b | c | {field} | protect:dist/**\n")
    write(repo, "dist/app.js", "")
    cli("check")


def test_as_a_git_hook_it_refuses_the_commit(repo, branch):
    write(repo, ".git/hooks/pre-commit", f"#!/bin/sh\nexec {shlex.join(MEMLOOP)} check --staged\n")
    (repo / ".git/hooks/pre-commit").chmod(0o755)
    write(repo, "dist/app.js", "edited\n")
    git(repo, "commit", "-am", "breach", check=False)
    git(repo, "commit", "--allow-empty", "-m", "harmless")
    assert git(repo, "log", "--format=%s").split() == ["harmless", "work"]


def test_what_a_merge_brings_is_no_breach(repo, cli, branch):
    write(repo, "dist/app.js", "rebuilt\n")
    commit(repo)
    git(repo, "switch", "-q", "main")
    git(repo, "merge", "--no-ff", "--no-commit", "topic")
    cli("check", "--staged")


def test_added_lessons_are_shown_with_what_they_stop_and_counts_are_not(repo, cli, branch):
    write(
        repo,
        ".learnings/topic.md",
        "[2026-02-01] id:LRN-20260201-001 | a | b | c | severity:critical | avoid:* ; npm ci\n",
    )
    cli("repeat", "LRN-20260105-001")
    commit(repo)
    assert cli("check", "--base", "main").stdout == (
        "Adds LRN-20260201-001 a: b → c (critical)\n  Stops `npm ci`.\n"
        "  `*` would stop everything, so it does not act.\nNo rule is broken.\n"
    )


@pytest.mark.parametrize(
    ("weaken", "change"),
    [
        (["retire"], "Retires"),
        (["edit", "--mute"], "Changes"),
        (["edit", "--protect", "dist/**", "--protect", "!dist/app.js"], "Changes"),
        (None, "Removes"),
    ],
)
def test_a_branch_does_not_pass_by_weakening_the_rule(repo, cli, branch, weaken, change):
    if weaken:
        cli(*weaken, "LRN-20260105-001")
    else:
        shutil.rmtree(repo / ".learnings")
    write(repo, "dist/app.js", "edited\n")
    commit(repo)
    shown = cli("check", "--base", "main", code=1).stdout
    assert f"{change} LRN-20260105-001" in shown
    assert "Before: Stops edits of `dist/**`." in shown
    assert "This branch removes or weakens that rule." in shown


def test_a_ledger_that_is_not_utf8_is_read_at_the_base(repo, cli):
    (repo / ".learnings").mkdir()
    (repo / ".learnings/learnings.md").write_bytes(RULES.replace("build", "büild").encode("utf-16"))
    commit(repo)
    assert cli.json("check", "--base", "HEAD") == {"breaches": [], "lessons": []}


@pytest.mark.parametrize(("commits", "fetch_tip"), [(1, False), (1, True), (3, True)])
def test_a_shallow_clone_works_or_is_told_what_to_fetch(repo, cli, branch, tmp_path, commits, fetch_tip):
    for number in range(commits):
        write(repo, "dist/app.js", f"{number}\n")
        commit(repo)
    git(tmp_path, "clone", "-q", "--depth=1", repo.as_uri(), clone := tmp_path / "clone")
    if fetch_tip:
        git(clone, "fetch", "--depth=1", "origin", "main:refs/remotes/origin/main")
    if (commits, fetch_tip) != (1, True):
        remedy = cli("check", "--base", "origin/main", cwd=clone, code=2).stderr.split("`")[1]
        git(clone, *shlex.split(remedy)[1:])
    assert broken(cli, "--base", "origin/main", cwd=clone) == [("dist/app.js", "")]


@pytest.mark.parametrize("base", ["", "--all", "nowhere"])
def test_a_base_that_is_none_is_an_error(cli, branch, base):
    assert "--base" in cli("check", f"--base={base}", code=2).stderr
