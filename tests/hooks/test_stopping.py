"""Patterns, and failures behind pipes, through the hooks and the commands."""

import json
import shutil

import pytest

from memloop.capture import drafts
from tests.hosts.agent import SILENCE, Agent

OFFLINE = "git submodule update --init (needs network); offline use --ignore=tests/spec.py and say so"
NO_PYTHON = "bash: python: command not found"


@pytest.fixture
def offline(learnings):
    return learnings.log("error", "pytest", "FileNotFoundError: the spec submodule is empty", OFFLINE).entry


@pytest.fixture
def venv(learnings):
    return learnings.log("error", "python -m pytest", NO_PYTHON, "use .venv/bin/python -m pytest").entry


def retry(repo, line, output="ok"):
    agent = Agent(repo)
    assert agent.before(line).deny and agent.before(line) == SILENCE
    agent.after(line, output)


def test_the_fix_is_not_stopped(repo, offline):
    assert Agent(repo).before("pytest -q --ignore=tests/spec.py | tail -3") == SILENCE
    assert Agent(repo).before("pytest -q | tail -3").deny


def test_a_line_that_first_takes_the_step_of_the_fix_is_not_stopped(repo, learnings, offline):
    learnings.log("error", "npm install", "ERESOLVE", "run `pnpm install`")
    assert Agent(repo).before("git submodule update --init --recursive && pytest") == SILENCE
    assert Agent(repo).before("git status && pytest").deny and Agent(repo).before("pnpm install; npm install").deny


def test_one_stop_names_both_lessons_and_each_gets_its_prevention(repo, learnings, offline, venv):
    agent = Agent(repo)
    stop = agent.before("python -m pytest").deny
    assert offline.id in stop and venv.id in stop
    mended = "head x.py; .venv/bin/python -m pytest --ignore=tests/spec.py 2>&1 | tail"
    assert agent.before(mended) == agent.after(mended, "12 passed") == SILENCE
    assert [entry.prevented for entry in learnings.entries()] == [1, 1]


def test_a_refusal_behind_a_pipe_gets_one_offer(repo, learnings):
    agent, line = Agent(repo), "cat x.py; python -m pytest 2>&1 | tail"
    offer = agent.after(line, f"import os\n{NO_PYTHON}").context
    assert f"memloop log error 'python -m pytest' '{NO_PYTHON}' 'FIX'" in offer
    assert agent.after(line, NO_PYTHON) == agent.after(".venv/bin/python -m pytest | tail", "1 passed") == SILENCE
    assert "`.venv/bin/python -m pytest` passed" in Agent(repo).after("python -m pytest | tail", NO_PYTHON).context


def test_a_line_that_logs_its_own_lesson_gets_silence(repo, venv):
    line = f".venv/bin/python -m pytest | tail; memloop log error 'python -m pytest' '{NO_PYTHON}' 'use the venv'"
    assert Agent(repo).after(line, f"1 passed\nLogged. Similar: {NO_PYTHON}") == SILENCE


def test_an_activated_environment_is_the_fix(repo, learnings):
    learnings.log("error", "pytest -q", "No module named 'shop'", "use .venv/bin/python -m pytest")
    assert Agent(repo).before("source .venv/bin/activate && pytest -q") == SILENCE and Agent(repo).before("pytest").deny


@pytest.mark.parametrize("options", [{"severity": "critical"}, {"source": "user"}])
def test_a_binding_lesson_never_rests(repo, learnings, options):
    learnings.log("error", "git push --force", "overwrote commits", "use --force-with-lease", **options)
    retry(repo, "git push --force")
    assert Agent(repo).before("git push --force").deny
    assert Agent(repo).before("git push --force-with-lease") == SILENCE


def test_only_a_person_switches_a_lesson_off_for_the_team(repo, learnings, cli, venv):
    retry(repo, "python x.py")
    cli.review(("[n]ever", "n"))
    assert '"overruled":"yes"' in (repo / ".learnings/journal.jsonl").read_text()
    assert Agent(repo).before("python -m pytest") == SILENCE and "switched off" in cli("show", venv.id).stdout


@pytest.mark.parametrize("file", ["journal.jsonl", ".local/pending.jsonl"])
@pytest.mark.parametrize("critical", [False, True])
def test_an_overruled_row_of_the_first_release(repo, learnings, cli, venv, file, critical):
    row = {"op": "overruled", "key": venv.key, "token": "0" * 12, "by": "hook", "set": {"overruled": "yes"}}
    with (repo / ".learnings" / file).open("a") as journal:
        journal.write(json.dumps(row) + "\n")
    learnings.edit(venv.key, severity="critical" if critical else "low")
    assert bool(Agent(repo).before("python x.py").deny) == critical
    assert ("overruled" in (repo / ".learnings/journal.jsonl").read_text()) == (file == "journal.jsonl")
    if not critical:
        cli.review(("[a]pprove", "s"), ("[k]eep", "k"))
        assert Agent(repo).before("python x.py").deny


@pytest.mark.parametrize("line", ["timeout 60 npm install", "sudo npm install", "npm i lodash"])
def test_a_wrapper_hides_nothing(repo, learnings, line):
    learnings.log("error", "npm install", "ERESOLVE could not resolve", "run pnpm install")
    assert Agent(repo).before(line).deny


def test_a_later_fix_replaces_a_drafts_earlier_one(repo, learnings):
    for fix in ("wrap bun run test --no-cache", "bun run test"):
        agent = Agent(repo)
        agent.fail("wrap bun run test", "error: unrecognized subcommand 'bun'")
        agent.after(fix)
    assert [draft.fix for draft in drafts.load(learnings.workspace)] == ["bun run test"]


def test_a_like_failure_does_not_use_up_the_certain_hint(repo, learnings):
    entry = learnings.log("error", "pytest", "ModuleNotFoundError: No module named 'shop'", "install it first").entry
    agent = Agent(repo)
    assert "A like failure" in agent.fail("pytest", "ModuleNotFoundError: No module named 'other'").context
    assert "as it has before" in agent.after("pytest | tail", "E  ModuleNotFoundError: No module named 'shop'").context
    assert learnings.get(entry.key).count == 2


@pytest.mark.parametrize("error", ["bash: {}: command not found", "zsh: command not found: {}", "sh: 1: {}: not found"])
def test_one_missing_program_is_not_like_another(repo, learnings, error):
    learnings.log("error", "jq keys a.json", error.format("jq"), "use node -p")
    heard = Agent(repo).fail("tox -q", error.format("tox")).context
    assert "memloop log error 'tox -q'" in heard and "node -p" not in heard
    assert "node -p" in Agent(repo).fail("./report.sh", error.format("jq")).context


def test_text_that_ran_from_backticks_is_alike_whatever_its_word(repo, learnings):
    learnings.log("error", 'git commit -m "Drop `retries`"', "zsh: command not found: retries", "use single quotes")
    assert "single quotes" in Agent(repo).fail('git tag -m "Add `limit`"', "zsh: command not found: limit").context


@pytest.mark.parametrize(
    ("pattern", "line", "stops"),
    [
        ("git push main", 'git push origin "main"', True),
        ("rm -rf vendor", "rm -rf './vendor/'", True),
        ("git push !topic", "git push origin 'topic'", False),
        ("git commit --amend", "git commit -m '--amend'", False),
        ("git commit main", "git commit -m 'merge main'", False),
    ],
)
def test_a_plain_word_is_the_same_in_quotes(repo, learnings, pattern, line, stops):
    learnings.log("learning", "git", "Leave that to the owner", avoid=[pattern])
    assert bool(Agent(repo).before(line).deny) == stops


def test_an_error_that_is_only_printed_is_none(repo, venv):
    assert Agent(repo).after("cd logs && cat ci.log", NO_PYTHON) == SILENCE
    assert Agent(repo).after("cat ci.log | grep -i found", "step 3: python: command not found") == SILENCE


@pytest.mark.parametrize(
    ("printer", "printed"),
    [
        ("cat .learnings/*.md", f"[2026-03-01] id:ERR-20260301-001 | python -m pytest | {NO_PYTHON} | use the venv"),
        ("git diff", f"+{NO_PYTHON}"),
        ("grep -rn python docs", f"docs/help.md:2:{NO_PYTHON}"),
        ("cat help.md", NO_PYTHON),
    ],
)
def test_an_error_that_is_printed_beside_the_fix_is_none(repo, learnings, venv, printer, printed):
    (repo / "help.md").write_text(f"If you see\n\n    {NO_PYTHON}\n")
    assert Agent(repo).after(f".venv/bin/python -m pytest; {printer}", f"3 passed\n{printed}") == SILENCE
    assert learnings.get(venv.key).count == 1


def test_a_recurrence_that_was_not_stopped_asks_once_for_a_wider_pattern(repo, learnings):
    error = "go: cannot find main module here"
    entry = learnings.log("error", "go build ./agents/a", error, "cd agents first", avoid=["go build"]).entry
    told = [Agent(repo).fail("go build ./agents/b", error).context]
    told += [Agent(repo).fail("go vet ./agents/a", error).context for _ in range(2)]
    asked = f"memloop edit {entry.id} --avoid 'go build' --avoid 'PATTERN'"
    assert [asked in one for one in told] == [False, True, False]


def test_a_missing_program_is_the_same_error_whatever_its_job(repo, learnings):
    entry = learnings.log("error", "pnpm -r build", "pnpm: command not found", "use npx pnpm").entry
    Agent(repo).fail("pnpm test", "bash: line 1: pnpm: command not found")
    assert learnings.get(entry.id).count == 2


def test_log_tells_what_is_stopped_and_what_looks_wrong(cli, learnings):
    def log(*arguments):
        return cli("log", "error", "--new", *arguments).stdout

    assert "Stops `npm install|i|add !pnpm`." in log("npm install", "ERESOLVE", "use pnpm")
    assert "Stops no command" in log("cargo test", "port in use", "stop the server")
    assert "no pattern matches the failing command" in log("make all", "boom", "x", "--avoid", "make docs")
    assert "--avoid '*pytest !-x'" in log(".venv/bin/python -m pytest", "boom", "add -x", "--avoid", "pytest !-x")
    assert "also stops the fix" in log("make all", "boom", "run `make all CC=clang`", "--avoid", "make all")
    assert "Warning" not in log("make all", "boom", "run `make all CC=clang`", "--avoid", "make !CC=*")
    assert "Stops" not in cli("log", "learning", "style", "Short names read well").stdout


def test_patterns_come_by_every_way_and_survive_repeats_and_merges(repo, cli, learnings):
    line = {"kind": "learning", "subject": "tools", "what": "No yarn here", "avoid": ["yarn add|install", "yarn up"]}
    entry = cli.json("log", "-", stdin=json.dumps(line))["entry"]
    assert "| avoid:yarn add|install ; yarn up" in (repo / ".learnings/learnings.md").read_text()
    assert learnings.log("learning", "tools", "No yarn here", avoid=["bun"]).entry.avoid == [*line["avoid"], "bun"]
    other = learnings.log("learning", "tools", "Deno is not set up", avoid=["deno"]).entry
    learnings.merge(other.id, entry["id"])
    assert entry["id"] in Agent(repo).before("deno run a.ts").deny
    assert cli.json("edit", entry["id"], "--avoid", "npx")["avoid"] == ["npx"]
    assert "avoid" not in cli.json("edit", entry["id"], "--avoid", "")


def test_typed_fields_are_read_and_text_that_starts_like_one_stays_text(repo, learnings):
    (repo / ".learnings/errors.md").write_text(
        "[2026-01-02] id:ERR-20260102-001 | make | when: it rains | avoid: mud | count:1 | avoid:make a | avoid:tox\n"
    )
    (entry,) = learnings.entries()
    assert (entry.what, entry.action, entry.avoid) == ("when: it rains", "avoid: mud", ["make a", "tox"])
    assert learnings.edit(entry.key, avoid=["nox"]).avoid == ["nox"]
    assert "tox" not in (repo / ".learnings/errors.md").read_text()


def test_a_pattern_typed_straight_after_the_fix_is_a_field(repo, learnings):
    (repo / ".learnings/errors.md").write_text("[2026-01-02] make | no rule | use just | avoid:make a | when:we go\n")
    (entry,) = learnings.entries()
    assert (entry.texts, entry.avoid, entry.when) == (("make", "no rule", "use just"), ["make a"], "we go")
    learnings.edit(entry.key, avoid=["nox"])
    learnings.caught_up().delete()
    assert [(one.key, one.avoid) for one in learnings.entries()] == [(entry.key, ["nox"])]


@pytest.mark.needs("git")
def test_a_clone_folder_that_cannot_be_read_costs_no_stop(repo, learnings, offline):
    shutil.rmtree(repo / ".git/memloop")
    (repo / ".git/memloop").touch()
    assert Agent(repo).before("pytest").deny


def test_a_pattern_overlays_a_multi_line_entry(repo, learnings):
    body = "## [ERR-20260102-001] slow_suite\n\n### Summary\nThe whole suite takes an hour.\n"
    (repo / ".learnings/errors.md").write_text(body)
    learnings.edit("ERR-20260102-001", avoid=["tox !-e"])
    assert Agent(repo).before("tox").deny and (repo / ".learnings/errors.md").read_text() == body


def test_a_path_is_the_same_with_a_dot_or_a_slash(repo, learnings):
    learnings.log("error", "rm -rf vendor", "wiped the patches", "ask first", severity="critical")
    assert all(Agent(repo).before(f"rm -fr {path}").deny for path in ("./vendor", "vendor/", "./vendor/"))
    assert Agent(repo).before("rm -rf vendor/cache") == SILENCE
