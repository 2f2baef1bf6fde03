"""A cure is proposed by a lesson, approved by a person, and then set in the agent's real shell."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.hosts.agent import SILENCE, Agent
from tests.support import Cli, commit, git

pytestmark = pytest.mark.posix("sh")

NO_APP = ("error", "pytest -q", "ModuleNotFoundError: No module named 'app'", "set PYTHONPATH=src")
SHELLS = [shell for shell in ("sh", "bash", "zsh") if shutil.which(shell)]
YES = [("[y/N]", "y")]


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a conversation of Claude Code. Returns the agent, what it heard, and a function that runs a command."""

    def started(folder):
        agent = Agent(folder)
        monkeypatch.setenv("CLAUDE_ENV_FILE", str(lines := tmp_path / f"{agent.session}.sh"))
        lines.touch()

        def run(command, shell="sh", cwd=folder, **variables):
            arguments = [shutil.which(shell), "-c", f'. "$CLAUDE_ENV_FILE"; {command}']
            env = {name: os.environ[name] for name in ("HOME", "PATH")} | {"CLAUDE_ENV_FILE": str(lines)} | variables
            return subprocess.run(arguments, cwd=cwd, env=env, capture_output=True, text=True).stdout

        return agent, agent.start(), run

    return started


@pytest.fixture
def entry(learnings):
    return learnings.log(*NO_APP, env=["PYTHONPATH=$ROOT/src:$PYTHONPATH"]).entry


def test_a_cure_waits_for_a_person_and_then_takes_the_place_of_its_lesson(repo, cli, entry, start):
    agent, heard, run = start(repo)
    assert "1 cure waits" in heard.notice and run('printf %s "$PYTHONPATH"') == "" and agent.before("pytest").deny
    assert "waits: PYTHONPATH=$ROOT/src" in cli("doctor").stdout

    shown = cli.terminal("review", answers=[("[k]eep all", "k"), ("[a]pprove", "a")])
    assert "PYTHONPATH=$ROOT/src:$PYTHONPATH" in shown and "seen 1×" in shown
    assert "is in force: PYTHONPATH=$ROOT/src" in (report := cli("doctor").stdout) and "waits" not in report
    assert agent.before("pytest -x").deny  # Its shell is as it was.

    agent, heard, run = start(repo)
    assert entry.id not in heard.context and "PYTHONPATH=$ROOT/src" in heard.context and not heard.notice
    assert agent.before("pytest") == SILENCE
    agent.start("resume")
    assert [run('printf %s "$PYTHONPATH"', **old) for old in ({}, {"PYTHONPATH": "a"})] == [
        f"{repo}/src",
        f"{repo}/src:a",
    ]
    subagent = agent.payload(agent_id="one")
    assert entry.id not in agent.send("SubagentStart", subagent).context
    assert agent.send("PreToolUse", subagent | {"tool_name": "Bash", "tool_input": {"command": "pytest"}}) == SILENCE
    assert Agent(repo, "codex").started().before("pytest").deny


def test_root_is_the_worktree_that_the_command_runs_in(repo, tmp_path, cli, entry, start):
    commit(repo), git(repo, "worktree", "add", "-qb", "x", str(linked := tmp_path / "my tree"))
    git(tmp_path, "init", "-q", str(stranger := tmp_path / "stranger")), (linked / "sub").mkdir()
    cli.terminal("approve", entry.id, "--env", answers=YES)
    for first in (repo, linked):
        run = start(first)[2]
        found = [run('printf %s "$PYTHONPATH"', cwd=folder) for folder in (repo, linked / "sub", stranger)]
        assert found == [f"{root}/src" for root in (repo, linked, first)]


@pytest.mark.parametrize("how", ["teammate", "new clone", "changed", "agent", "retired", "rejected", "external"])
def test_nothing_else_sets_a_variable(repo, tmp_path, learnings, cli, entry, start, monkeypatch, how):
    commit(repo)
    if how == "agent":
        assert "only a person" in cli("approve", entry.id, "--env", code=1).stderr
        assert Agent(repo).before(f"memloop approve {entry.id} --env").deny
    else:
        cli.terminal("approve", entry.id, "--env", answers=YES)
    if how == "teammate":
        monkeypatch.setenv("HOME", str(tmp_path))
    elif how == "new clone":
        learnings.close(), repo.rename(tmp_path / "old"), git(tmp_path, "clone", "-q", "old", str(repo))
        monkeypatch.chdir(repo)
    elif how == "rejected":
        cli.terminal("reject", entry.id, "--env", answers=YES)
    elif how == "retired":
        learnings.retire(entry.id)
    elif how != "agent":
        learnings.edit(entry.id, **({"env": ["PYTHONPATH=/tmp"]} if how == "changed" else {"source": "external"}))
    _, heard, run = start(repo)
    assert run('printf %s "$PYTHONPATH"') == ""
    assert ("cure waits" in heard.notice) == (how in ("teammate", "new clone", "changed", "agent"))


@pytest.mark.parametrize("shell", SHELLS)
def test_a_value_stays_text(repo, learnings, cli, start, shell):
    value = """a 'b' "c" $(touch x) `touch y` $USER ${PATH} \\ * ~ ! ;touch z"""
    entry = learnings.log(*NO_APP, env=[f"WORDS={value}", "PLACE=$HOME/x"]).entry
    cli.terminal("approve", entry.id, "--env", answers=YES)
    assert start(repo)[2]('printf %s "$WORDS|$PLACE"', shell) == f"{value}|{os.environ['HOME']}/x"
    assert Agent(repo, "opencode").started().before("ls").variables["WORDS"] == value
    assert not {"x", "y", "z"} & set(os.listdir(repo))


@pytest.mark.parametrize("setting", ["BASH_ENV=$(id)", "RANDOM=a[$(id)]", "A;id=1", "CLAUDECODE="])
def test_a_line_cannot_propose_what_a_shell_would_run(repo, learnings, setting):
    (repo / ".learnings/errors.md").write_text(f"[2026-03-01] id:ERR-1 | make | boom | x | count:1 | env:{setting}\n")
    assert "ERR-1 has no cure" in Cli(repo).terminal("approve", "ERR-1", "--env", code=1)


def test_a_missing_python_runs_python3(repo, tmp_path, learnings, cli, start):
    entry = learnings.log("error", "python -V", "zsh: command not found: python", "use python3").entry
    (tmp_path / "bin").mkdir(), (tmp_path / "bin/python3").symlink_to(sys.executable)
    assert "add this to your shell's profile" in cli.terminal("approve", entry.id, "--env", answers=YES)
    assert start(repo)[2]("python -V", PATH=str(tmp_path / "bin")).startswith("Python 3")


@pytest.mark.parametrize("shell", SHELLS)
def test_zsh_leaves_an_unmatched_glob_and_one_approval_serves_its_like(repo, learnings, cli, start, shell):
    entry = learnings.log(
        "error", "grep -r x --include=*.py .", "zsh: no matches found: --include=*.py", "quote it"
    ).entry
    learnings.log("error", "ls a/*.md", "zsh: no matches found: a/*.md", "use find", new=True)
    assert "1 cure waits" in start(repo)[1].notice
    cli.terminal("approve", entry.id, "--env", answers=YES)
    agent, heard, run = start(repo)
    assert run("echo --include=*.py", shell) == "--include=*.py\n" and "ERR-" not in heard.context and not heard.notice
    assert agent.before("grep -r x --include=*.py .") == SILENCE


def test_review_says_when_a_cure_does_not_work(repo, cli, entry, start):
    cli.terminal("approve", entry.id, "--env", answers=YES)
    Agent(repo, "codex").started().fail(*NO_APP[1:3])
    assert "does not work" not in cli("review").stdout
    assert "set PYTHONPATH" in start(repo)[0].fail(*NO_APP[1:3]).context and "does not work" in cli("review").stdout


def test_opencode_gets_the_variables_of_the_worktree_that_a_command_runs_in(repo, tmp_path, cli, entry, monkeypatch):
    commit(repo), git(repo, "worktree", "add", "-qb", "x", str(linked := tmp_path / "my tree"))
    assert not Agent(repo, "opencode").started().before("ls").variables
    cli.terminal("approve", entry.id, "--env", answers=YES)
    monkeypatch.setenv("PYTHONPATH", "old")
    agent = Agent(repo, "opencode").started()
    for folder, root in ((repo, repo), (linked, linked), (tmp_path, repo)):
        name, payload = agent.before_event("pytest")
        payload["output"]["args"]["workdir"] = str(folder)
        assert agent.send(name, payload) == SILENCE._replace(variables={"PYTHONPATH": f"{root}/src:old"})


def test_a_cure_that_opencode_does_not_set_leaves_its_lesson_at_work(repo, learnings, cli, entry):
    glob = learnings.log("error", "grep -r x --include=*.py .", "zsh: no matches found: --include=*.py", "quote it")
    cli("init", "--host", "opencode")
    for cure in (entry, glob.entry):
        shown = cli.terminal("approve", cure.id, "--env", answers=YES)
        assert ("OpenCode" in shown) == ("profile" not in shown) == (cure is entry)
    agent = Agent(repo, "opencode")
    assert "zsh leaves" not in agent.start().context and agent.before("grep -r x --include=*.py .").deny

    older = Agent(repo, "opencode")
    older.send("chat.message", older.payload(sets_variables=None))
    assert older.before("pytest").deny


@pytest.mark.parametrize("options", [{"source": "user"}, {"severity": "critical"}, {"severity": "high"}, {}])
def test_the_cure_of_an_error_silences_no_other_lesson(repo, learnings, cli, entry, start, options):
    rule = learnings.log("learning", "git", "Never force-push", avoid=["git push -f"], env=entry.env, **options).entry
    cli.terminal("approve", entry.id, "--env", answers=YES)
    agent, heard, _ = start(repo)
    assert (rule.id in heard.context or not options) and "cure waits" not in heard.notice
    assert agent.before("git push -f").deny and agent.before("pytest") == SILENCE


def test_a_rules_own_cure_is_set_and_ends_only_its_stops_for_that_variable(repo, learnings, cli, start):
    options = {"source": "user", "env": ["PYTHONPATH=src"], "avoid": ["pytest --prod", "pytest !PYTHONPATH=*"]}
    rule = learnings.log("learning", "tests", "Test with PYTHONPATH, and never against production", **options).entry
    cli.terminal("approve", rule.id, "--env", answers=YES)
    agent, heard, run = start(repo)
    assert run('printf %s "$PYTHONPATH"') == "src" and rule.id in heard.context
    assert agent.before("pytest --prod").deny and agent.before("pytest -q") == SILENCE


@pytest.mark.parametrize("how", ["retired", "rejected", "changed"])
def test_a_cure_that_ends_leaves_a_running_conversation_with_the_next_prompt(repo, learnings, cli, entry, start, how):
    other = learnings.log("error", "make", "no compiler is chosen", "set CC=clang", env=["CC=clang"]).entry
    for cure in (entry, other):
        cli.terminal("approve", cure.id, "--env", answers=YES)
    agent, _, run = start(repo)
    opencode, shown = Agent(repo, "opencode").started(), 'printf %s "$PYTHONPATH|$CC"'
    assert agent.prompt("hello") == SILENCE and run(shown) == f"{repo}/src|clang"
    if how == "rejected":
        cli.terminal("reject", entry.id, "--env", answers=YES)
    else:
        learnings.retire(entry.id) if how == "retired" else learnings.edit(entry.id, env=["PYTHONPATH=lib"])
    assert all("no longer has: PYTHONPATH=$ROOT/src" in one.prompt("go on").context for one in (agent, opencode))
    assert {run(shown, shell) for shell in SHELLS} == {"|clang"} and opencode.before("ls").variables == {"CC": "clang"}
    assert bool(agent.before("pytest").deny) == (how != "retired") and agent.prompt("and now") == SILENCE
    if how == "rejected":
        cli.terminal("approve", entry.id, "--env", answers=YES)
        agent.start("resume")
        assert run(shown) == f"{repo}/src|clang"


@pytest.mark.parametrize("options", [{"source": "user"}, {"severity": "critical"}])
@pytest.mark.parametrize(
    ("command", "error", "avoid"),
    [
        ("python -V", "zsh: command not found: python", []),
        ("python -V", "bash: python: command not found", ["python"]),
        ("grep -r x --include=*.py .", "zsh: no matches found: --include=*.py", ["grep --include=*"]),
    ],
)
def test_a_built_in_cure_ends_a_rules_stops_for_its_error_only(
    repo, learnings, cli, start, options, command, error, avoid
):
    rule = learnings.log("error", command, error, "mind the shell", avoid=[*avoid, "python wipe.py"], **options).entry
    assert start(repo)[0].before(command).deny
    cli.terminal("approve", rule.id, "--env", answers=YES)
    agent = start(repo)[0]
    assert agent.before(command) == SILENCE and agent.before(f"{command}; python wipe.py").deny
