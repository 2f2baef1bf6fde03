"""The real server process, through the SDK's own client."""

import asyncio
import os
import sys

import pytest

from memloop.hooks.hook import Call
from tests.hosts.agent import Agent
from tests.support import commit, git

mcp = pytest.importorskip("mcp", exc_type=ImportError)

TOOLS = {"recall", "log", "remember", "repeat", "prevented", "merge", "memorize_fact", "get_facts"}
ERROR = {"kind": "error", "subject": "npm install", "what": "ERESOLVE", "action": "run `pnpm install`"}


def converse(folder, conversation, *options):
    """Run `conversation(client, call)` against a server started in `folder`."""

    async def run():
        arguments = ["-m", "memloop", "mcp", *options]
        server = mcp.StdioServerParameters(command=sys.executable, args=arguments, cwd=folder, env={**os.environ})
        async with mcp.Client(server) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error == fails, result.content
                return result.content[0].text

            await conversation(client, call)

    asyncio.run(run())


def test_every_tool_is_listed_and_answers(learnings, repo, home, cli):
    async def conversation(client, call):
        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools} == TOOLS
        assert {tool.name for tool in tools if tool.annotations.read_only_hint} == {"recall", "get_facts"}
        assert all(tool.annotations.open_world_hint is False and tool.description for tool in tools)

        answer = await call("log", **ERROR)
        await call("log", kind="error", subject="npm i", what="the dependency tree has a conflict")
        first, second = [entry.id for entry in learnings.entries()]
        assert first in answer
        assert first in await call("repeat", id=first)
        assert first in await call("prevented", id=first)
        assert first in await call("merge", id=second, into=first)
        [entry] = learnings.entries()
        assert (entry.count, entry.prevented, entry.status) == (3, 1, "pending")
        assert await call("recall", query="ERESOLVE") == cli("recall", "ERESOLVE").stdout.strip()

        await call("memorize_fact", relation="lives_in", object="Boston")
        await call("memorize_fact", relation="lives_in", object="Seattle", replace=True)
        await call("memorize_fact", subject="staging-db", relation="runs_on", object="port-5433")
        assert await call("get_facts") == "User lives_in Seattle"
        assert await call("get_facts", subject="Staging-DB", relation="runs_on") == "staging-db runs_on port-5433"

    (repo / "src").mkdir()
    converse(repo / "src", conversation)
    assert "Seattle" not in (repo / ".learnings/facts.jsonl").read_text()
    assert "Seattle" in (home / ".memloop/.learnings/facts.jsonl").read_text()


def test_a_running_server_sees_later_changes_and_survives_bad_calls(repo, tmp_path, cli):
    async def conversation(client, call):
        assert "memloop init" in await call("recall", query="kiln", fails=True)
        cli("init")
        assert "kiln" not in await call("recall", query="kiln")
        with open(repo / ".learnings/learnings.md", "a") as ledger:
            ledger.write("[2026-03-01] gotcha | The kiln cools overnight\x1b[31m | wait\n")
        assert "The kiln cools overnight → wait" in await call("recall", query="kiln")

        assert "ERR-20260301-404" in await call("repeat", id="ERR-20260301-404", fails=True)
        assert "top" in await call("recall", query="kiln", top_k=-1, fails=True)
        await call("log", **ERROR | {"kind": "rule"}, fails=True)
        await call("approve", id="ERR-20260301-001", fails=True)

        await call("memorize_fact", subject="kiln", relation="is", object="cold", source="external")
        assert await call("get_facts", subject="kiln") == "kiln is cold [external]"
        await asyncio.gather(*(call("log", **ERROR) for _ in range(8)))

    converse(tmp_path, conversation, "--dir", str(repo))
    assert sorted(entry["count"] for entry in cli.json("list")) == [1, 8]


def test_the_server_follows_claude_code_into_a_worktree_but_not_into_another_repo(learnings, repo, tmp_path, cli):
    async def conversation(client, call):
        assert all("cwd" not in str(tool.input_schema) for tool in (await client.list_tools()).tools)
        for folder, words in ((linked, "Fire the kiln at dawn"), (other, "Amounts are in cents")):
            payload = Agent(folder).payload(tool_name="mcp__memloop__remember", tool_input={"text": words})
            answer = Call("claude", "PreToolUse").answer(payload)["hookSpecificOutput"]
            assert "permissionDecision" not in answer
            await call("remember", **answer["updatedInput"])

    commit(repo), git(repo, "worktree", "add", "-qb", "x", str(linked := tmp_path / "my tree"))
    git(tmp_path, "clone", "-q", str(repo), str(other := tmp_path / "other"))
    converse(repo, conversation)
    kept = [(folder / ".learnings/learnings.md").read_text() for folder in (linked, repo)]
    assert [("kiln" in one, "cents" in one) for one in kept] == [(True, False), (False, True)]


def test_no_tool_writes_where_a_sparse_checkout_leaves_the_folder_out(repo, cli):
    async def conversation(client, call):
        advice = "git sparse-checkout add .learnings"
        assert advice in await call("memorize_fact", subject="a", relation="b", object="c", fails=True)
        assert advice in await call("remember", text="The glaze is wet", fails=True)
        assert advice in await call("log", **ERROR, fails=True)
        for tool in ("repeat", "prevented"):
            await call(tool, id=entry["id"], fails=True)

    cli("init"), cli("remember", "The kiln is hot"), cli("fact", "add", "db", "port", "5433")
    [entry] = cli.json("list")
    commit(repo), git(repo, "sparse-checkout", "set", "src")
    converse(repo, conversation)
    git(repo, "sparse-checkout", "add", ".learnings")
    assert git(repo, "status", "--porcelain") == ""


def test_a_misspelt_argument_is_refused_and_one_text_stands_for_a_list(learnings, repo):
    async def conversation(client, call):
        refusal = await call("remember", text="Use tabs", severty="critical", fails=True)
        assert "no argument 'severty'" in refusal and "severity" in refusal
        assert "'querry'" in await call("recall", querry="tabs", fails=True)
        assert not learnings.entries()
        await call(
            "remember", text="Never force a push", avoid="git push --force", files="*.py", wait_for_previous=True
        )
        await call("log", **ERROR, avoid='["npm install", "npm ci"]', files="")

    converse(repo, conversation)
    found = {entry.kind: (list(entry.avoid), list(entry.files)) for entry in learnings.entries()}
    assert found == {"learning": (["git push --force"], ["*.py"]), "error": (["npm install", "npm ci"], [])}


def test_a_fact_is_answered_as_the_command_does(learnings, repo):
    async def conversation(client, call):
        said = await call("memorize_fact", relation="lives_in", object="Boston")
        assert said == "Saved in your own folder: User lives_in Boston"
        assert "Ended: Boston" in await call("memorize_fact", relation="lives_in", object="Oslo", replace=True)
        said = await call("memorize_fact", subject="password", relation="is", object="hunter2")
        assert said.startswith("Saved: password is [REDACTED]\nA secret was left out")

    converse(repo, conversation)
