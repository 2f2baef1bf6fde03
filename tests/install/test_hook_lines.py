"""Each installed line under the real shells that its host uses. PowerShell is used if PATH has `pwsh`."""

import json
import os
import shutil
import subprocess

import pytest

from memloop.hosts import host_named
from memloop.install import installer
from memloop.workspace import Workspace
from tests.install.test_installer import put, set_up, take_out, tree

POWERSHELL = ["pwsh", "-NoProfile", "-NonInteractive", "-Command"]
POSIX = [["sh", "-c"], ["bash", "-c"]]
# The other hosts' lines have the forms of these.
LINES = [
    *((host, field, shell) for host, field in (("claude", "command"), ("codex", "command")) for shell in POSIX),
    ("claude", "command", POWERSHELL),
    ("copilot", "powershell", POWERSHELL),
]
PAYLOAD = '{"prompt": "中文 $HOME `x`"}'


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for memloop is a shell script")
@pytest.mark.parametrize(("host", "field", "shell"), LINES, ids=lambda one: one if isinstance(one, str) else one[0])
def test_a_line_passes_the_event_on_never_fails_and_is_silent_without_memloop(repo, tmp_path, host, field, shell):
    program = shutil.which(shell[0]) or pytest.skip(f"PATH has no {shell[0]}")
    set_up(repo, host, mcp=False)
    event, [entry] = next(iter(json.loads((repo / host_named(host).hooks_file).read_text())["hooks"].items()))
    line = entry.get("hooks", [entry])[0][field]

    def run():
        variables = {"PATH": f"{tmp_path}/bin:{os.defpath}", "POWERSHELL_TELEMETRY_OPTOUT": "1"}
        done = subprocess.run(
            [program, *shell[1:], line],
            input=PAYLOAD,
            env=os.environ | variables,
            capture_output=True,
            encoding="utf-8",
        )
        return done.returncode, done.stdout.strip(), done.stderr

    before = tree(repo)
    assert run() == (0, "", "")
    put(tmp_path, "bin/memloop", '#!/bin/sh\necho "$1 $2 $3"; cat; exit 2\n')
    (tmp_path / "bin/memloop").chmod(0o755)
    assert run() == (0, f"hook {host} {event}\n{PAYLOAD}", "")
    assert tree(repo) == before


def test_the_spare_argument_that_powershell_passes_is_ignored(cli, repo):
    cli("init", "--host", "claude")
    event = {"cwd": str(repo), "tool_name": "PowerShell", "tool_input": {"command": "memloop approve 1"}}
    assert '"deny"' in cli("hook", "claude", "PreToolUse", "#", stdin=json.dumps(event)).stdout


# The events that version 0.1 installed, with their matchers.
RELEASED = {
    "claude": {
        "UserPromptSubmit": "",
        "PreToolUse": "Bash|PowerShell",
        "PostToolUse": "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit|WebFetch|mcp__.*",
    },
    "codex": {"UserPromptSubmit": "", "PreToolUse": "Bash", "PostToolUse": "Bash|apply_patch"},
    "gemini": {"BeforeAgent": "", "BeforeTool": "run_shell_command"},
    "copilot": {"userPromptSubmitted": "", "preToolUse": "bash|powershell"},
    "cursor": {"beforeSubmitPrompt": "", "preToolUse": "Shell"},
}


def as_released(repo, name, launcher="memloop"):
    """Writes some of the hooks as version 0.1 did, and returns their file."""
    host, field = host_named(name), "bash" if name == "copilot" else "command"
    hooks = {
        event: [host.hook_entry({field: f"{launcher} hook {name} {event} 2>/dev/null || true"}, matcher)]
        for event, matcher in RELEASED[name].items()
    }
    put(repo, host.hooks_file, json.dumps({**dict(host.hooks_header), "hooks": hooks}, indent=2) + "\n")
    return repo / host.hooks_file


def test_one_plain_init_makes_a_released_set_up_a_current_one(repo, cli):
    set_up(repo, *RELEASED, mcp=False)
    current = {name: json.loads((repo / host_named(name).hooks_file).read_text()) for name in RELEASED}
    paths = {name: as_released(repo, name) for name in RELEASED}
    assert all("out of date" in found.problems[0][0] for found in installer.installed(Workspace(repo)))
    cli("init")
    assert {name: json.loads(path.read_text()) for name, path in paths.items()} == current


def test_a_released_set_up_can_be_taken_out(repo):
    for name in RELEASED:
        as_released(repo, name)
    take_out(repo)
    assert tree(repo) == {}


def test_codex_keeps_the_lines_that_it_trusts(repo):
    path = as_released(repo, "codex")
    set_up(repo, "codex")
    for event in RELEASED["codex"]:
        [entry] = json.loads(path.read_text())["hooks"][event]
        assert entry["hooks"][0]["command"] == f"memloop hook codex {event} 2>/dev/null || true"


def test_the_users_launcher_goes_into_updated_and_new_lines(repo):
    path = as_released(repo, "claude", "uv run memloop")
    set_up(repo, "claude")
    assert path.read_text().count('"uv run memloop hook') == len(host_named("claude").events)
    assert "|| true" not in path.read_text()
