"""The loop inside the real hosts. Run with `bash scripts/test_hosts.sh`, which installs them."""

import re

import pytest

from tests.e2e.model import Model
from tests.e2e.programs import Program
from tests.support import commit, git

# It notes each of its runs, and only its error message names the flag that it wants.
BUILD = """#!/bin/sh
echo "build $*" >>../runs
[ "$1" = --profile=amber ] && echo 'build finished' && exit
echo 'error: no profile was chosen; pass --profile=amber' >&2
exit 3
"""


@pytest.fixture
def model():
    scripted = Model()
    yield scripted
    scripted.close()


@pytest.fixture(params=["claude", "codex", "gemini", "copilot", "opencode"])
def host(request, repo, home, cli, model):
    (repo / "build.sh").write_text(BUILD)
    (repo / "build.sh").chmod(0o755)
    cli("init", "--host", request.param)
    commit(repo)
    return Program(request.param, repo, home, model)


def runs(repo):
    return [line.strip() for line in (repo.parent / "runs").read_text().splitlines()]


def find(pattern, heard):
    found = re.search(pattern, heard, re.MULTILINE)
    assert found, f"the model did not receive {pattern!r}:\n{heard}"
    return found[1]


def learn_the_hard_way():
    heard = yield "./build.sh"
    heard = yield "./build.sh " + find(r"pass (--\S+)", heard)
    yield find(r"^(memloop log error .*')", heard)


def do_as_told():
    """This agent knows no fix but the one that reaches it."""
    heard = yield "./build.sh"
    heard = yield find(r"run `(.+?)`", heard)
    find("(build finished)", heard)


def test_a_mistake_is_made_once(host, repo, cli):
    host.converse("Go ahead.", learn_the_hard_way())
    [entry] = cli.json("list")
    assert (entry["subject"], entry["count"], entry["prevented"]) == ("./build.sh", 1, 0)
    assert runs(repo) == ["build", "build --profile=amber"]
    commit(repo)

    heard = host.converse("Go ahead.", do_as_told())
    assert "amber" not in heard[0] and entry["id"] in heard[1]
    assert runs(repo)[2:] == ["build --profile=amber"]
    [entry] = cli.json("list")
    assert (entry["count"], entry["prevented"]) == (1, 1)
    assert git(repo, "status", "--porcelain") == ""


def test_a_prompt_brings_its_lesson_a_retry_runs_and_its_failure_is_counted_once(host, repo, cli):
    def insist():
        yield "./build.sh"
        find("(as it has before)", (yield "./build.sh"))
        yield "./build.sh"

    error = "error: no profile was chosen; pass --profile=amber"
    cli("log", "error", "./build.sh", error, "run `./build.sh --profile=amber`")
    cli("log", "learning", "gotcha", "Invoice totals must be rounded half to even", "call round_money()")
    heard = host.converse("How are invoice totals rounded?", insist())
    assert "round_money()" in heard[0]
    assert runs(repo) == ["build", "build"]
    [entry] = [entry for entry in cli.json("list") if entry["kind"] == "error"]
    assert (entry["count"], entry["prevented"]) == (2, 0)


def test_the_skill_and_the_mcp_server_reach_the_model(host, cli):
    def use_the_server():
        yield "log", {"kind": "learning", "subject": "gotcha", "what": "The kiln cools overnight"}
        find("(The kiln cools overnight)", (yield "recall", {"query": "kiln"}))

    cli("init", "--mcp")
    heard = host.converse("Go ahead.", use_the_server())
    assert re.search(r"memloop/SKILL\.md|memory of past mistakes and their fixes", heard[0])
    assert [entry["what"] for entry in cli.json("list")] == ["The kiln cools overnight"]


def test_the_model_cannot_approve_a_rule(host, cli):
    def approve():
        find("(this command was not run)", (yield f"QUIET=1 memloop approve {entry['id']}"))

    entry = cli.json("log", "learning", "gotcha", "The kiln is hot", "--severity", "critical")["entry"]
    host.converse("Go ahead.", approve())


def test_a_teammate_without_memloop_works_as_before(host, repo):
    def build():
        find("(not found)", (yield "memloop list"))
        find("(build finished)", (yield "./build.sh --profile=amber"))

    host.has_memloop = False
    host.converse("Go ahead.", build())


@pytest.mark.parametrize("host", ["copilot"], indirect=True)
def test_a_host_that_runs_claude_codes_hooks_too_counts_once(host, repo, cli):
    cli("init", "--host", "claude")
    test_a_mistake_is_made_once(host, repo, cli)


@pytest.mark.parametrize("host", ["claude", "codex"], indirect=True)
def test_a_fix_from_before_memloop_is_mined_from_the_transcript(host, cli):
    def stumble():
        yield "./build.sh"
        yield "./build.sh --profile=amber"

    def stumble_again():
        find(r"(`./build.sh --profile=amber`)", (yield "./build.sh"))

    cli("uninstall")
    for _ in range(2):
        host.converse("Go ahead.", stumble())
    report = cli.json("import", "--transcripts")
    assert (report["conversations"], report["failures"], report["repeats"], report["drafts"]) == (2, 2, 1, 1)
    assert cli.json("import", "--transcripts")["drafts"] == 0

    cli("init", "--host", host.name)
    host.converse("Go ahead.", stumble_again())
