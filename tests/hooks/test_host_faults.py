"""Working directories, unmarked subagents, dropped context, background commands and other shells."""

import json
import shlex

import pytest

from tests.hosts.agent import SILENCE, Agent

ERROR = "error: no video backend is selected for this board"


@pytest.fixture
def trap(learnings):
    return learnings.log("error", "./build.sh", ERROR, "pass --video").entry


@pytest.mark.parametrize(("host", "argument"), [("gemini", "dir_path"), ("opencode", "workdir")])
def test_a_commands_own_directory_counts(repo, learnings, host, argument):
    (repo / "web").mkdir()
    learnings.log("error", "npm test", "Missing script: test", "cd web && npm test")
    agent = Agent(repo, host)
    name, payload = agent.before_event("npm test")
    (payload.get("tool_input") or payload["output"]["args"])[argument] = "web"
    assert agent.send(name, payload) == SILENCE and agent.before("npm test").deny


def test_a_gemini_subagent_is_a_conversation_of_its_own(repo, trap):
    agent = Agent(repo, "gemini")
    call = agent.payload(tool_name="invoke_agent", tool_input={"prompt": "Build it."})
    assert agent.start().context and agent.before("./build.sh").deny
    agent.send("BeforeTool", call)
    assert [bool(agent.before("./build.sh").deny) for _ in range(2)] == [True, False]
    assert ["memloop remember" in agent.after("ls").context for _ in range(2)] == [True, False]
    agent.send("AfterTool", call | {"tool_response": {"llmContent": "done"}})
    assert agent.before("./build.sh") == SILENCE


def test_a_note_that_gemini_would_drop_comes_with_the_next_result(repo, learnings):
    error = "workspace_slug is required for search"
    learnings.log("error", "wiki_search", error, "name the slug")
    agent = Agent(repo, "gemini")
    failure = agent.payload(tool_name="wiki_search", tool_input={}, tool_response={"error": {"message": error}})
    assert agent.send("AfterTool", failure) == SILENCE
    assert ["name the slug" in agent.after("ls").context for _ in range(2)] == [True, False]


def test_a_background_failure_on_claude_code(repo, learnings, trap, tmp_path):
    agent = Agent(repo)
    call = {"tool_name": "Bash", "tool_input": {"command": "./build.sh"}, "tool_use_id": "t3"}
    assert agent.send("PostToolUse", agent.payload(**call, tool_response={"backgroundTaskId": "b1"})) == SILENCE
    (output := tmp_path / "b1.output").write_text(ERROR)
    notice = (
        f"<task-notification>\n<tool-use-id>t3</tool-use-id>\n<output-file>{output}</output-file>\n"
        '<status>failed</status>\n<summary>Background command "Build it" failed with exit code 3</summary>'
    )
    assert "pass --video" in agent.prompt(notice).context and learnings.get(trap.key).count == 2


def test_a_background_failure_on_copilot(repo, learnings, trap):
    def result(tool, arguments, said):
        told = {"resultType": "success", "textResultForLlm": said}
        return agent.send("postToolUse", agent.payload(toolName=tool, toolArgs=arguments, toolResult=told))

    agent = Agent(repo, "copilot")
    assert result("bash", {"command": "./build.sh"}, "<command started in background with shellId: 7>") == SILENCE
    ended = result("read_bash", {"shellId": "7"}, f"{ERROR}\n<shellId: 7 completed with exit code 3>")
    assert "pass --video" in ended.context and learnings.get(trap.key).count == 2


def test_the_offered_line_is_quoted_for_the_agents_shell(repo, learnings):
    error = "unknown option '--a'; touch X"
    agent = Agent(repo)
    assert error in shlex.split(agent.fail("forge --a", error).context.splitlines()[1])
    offer = agent.tool("PowerShell", {"command": "smith --a"}, f"Exit code 1\n{error}").context
    assert "'unknown option ''--a''; touch X'" in offer


def test_an_id_that_a_shell_would_run_gives_way_to_the_key(repo, learnings, cli):
    (repo / ".learnings/errors.md").write_text(
        f"[2026-01-02] id:ERR-1;touch${{IFS}}X | make | {ERROR} | fix | count:1\n"
    )
    answer = cli("log", "error", "--new", "make", ERROR, "fix").stdout
    assert learnings.entries()[0].key in answer and "touch" not in answer


def test_memloop_off_silences_the_hooks(repo, trap, cli):
    name, payload = Agent(repo).before_event("./build.sh")
    assert cli("hook", "claude", name, stdin=json.dumps(payload), env={"MEMLOOP_OFF": "1"}).stdout == ""
    assert Agent(repo).before("./build.sh").deny
