"""The loop under cmd, and our lines under PowerShell. Run with `bash scripts/test_windows.sh loop`."""

import json
import os
import re
import shutil
import subprocess
import sysconfig

import pytest

from memloop.hosts import host_named
from tests.hosts.agent import Agent, heard
from tests.support import WINDOWS, Cli

CMD, POWERSHELL = shutil.which("cmd"), shutil.which("pwsh") or shutil.which("powershell")
needs_cmd = pytest.mark.skipif(not WINDOWS, reason="needs Windows or Wine")
needs_powershell = pytest.mark.skipif(not POWERSHELL, reason="needs PowerShell")

LESSON = ("npm install", "ERESOLVE 无法解析依赖", "run pnpm install")
# For each host, the field of a hook that it runs on Windows.
FIELDS = {
    "claude": "command",
    "codex": "commandWindows",
    "gemini": "command",
    "copilot": "powershell",
    "cursor": "command",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    root = tmp_path / "我的 项目 (new)"
    (root / ".git").mkdir(parents=True)
    (root / ".git/HEAD").write_text("ref: refs/heads/main\n")
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def cli(folder):
    return Cli(folder)


def run(command, stdin, installed):
    """What a shell prints, with or without memloop on its PATH. It must exit 0 and print no error."""
    folders = [os.path.dirname(CMD)] if CMD else []
    if installed:
        folders.append(sysconfig.get_path("scripts"))
    environment = os.environ | {"PATH": os.pathsep.join(folders), "POWERSHELL_TELEMETRY_OPTOUT": "1"}
    done = subprocess.run(command, input=stdin, env=environment, capture_output=True, encoding="utf-8", timeout=300)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


def cmd(line, stdin="", installed=True):
    return run(f'"{CMD}" /c "{line}"', stdin, installed)


def powershell(line, stdin="", installed=True):
    if not WINDOWS:
        # As on Windows, which has no such folder.
        line = line.replace("/dev/null", "/missing/null")
    return run([POWERSHELL, "-NoProfile", "-NonInteractive", "-Command", line], stdin, installed)


def hook_before(command, folder, host):
    """The line that `init` wrote for the moment before a command, and the input that the host gives it."""
    name, payload = Agent(folder, host).before_event(command)
    entry = json.loads((folder / host_named(host).hooks_file).read_bytes())["hooks"][name][0]
    return entry.get("hooks", [entry])[0][FIELDS[host]], json.dumps(payload, ensure_ascii=False)


@needs_cmd
def test_the_loop_runs_under_cmd(folder, cli):
    rules = "# 规则\r\n\r\nBe kind.\r\n".encode()
    (folder / "AGENTS.md").write_bytes(rules)
    cmd("memloop init --host codex --snippet AGENTS.md")
    assert b"memloop" in (folder / "AGENTS.md").read_bytes()

    assert cmd('memloop log error "{}" "{}" "{}"'.format(*LESSON)).startswith("Logged")
    assert LESSON[1] in cmd('memloop recall "解析依赖"')
    line, payload = hook_before("npm install 左边", folder, "codex")
    assert cmd(line, payload, installed=False) == ""
    assert LESSON[1] in heard("codex", json.loads(cmd(line, payload))).deny

    cmd("memloop uninstall")
    assert (folder / "AGENTS.md").read_bytes() == rules
    assert sorted(os.listdir(folder)) == [".git", ".learnings", "AGENTS.md"]
    assert [(entry["subject"], entry["what"], entry["action"]) for entry in cli.json("list")] == [LESSON]


@needs_cmd
def test_variables_and_wildcards_are_stored_as_typed(folder, cli):
    (folder / "setup.py").touch()
    cli("init")
    texts = ("*.py", "$DEPLOY_PW and %DEPLOY_PW% are empty", "~/deploy reads them")
    cli("log", "error", *texts, env={"DEPLOY_PW": "amber"})
    assert [(entry["subject"], entry["what"], entry["action"]) for entry in cli.json("list")] == [texts]


@needs_powershell
@pytest.mark.parametrize("host", [host for host in FIELDS if WINDOWS or host != "codex"])
def test_a_hook_starts_under_powershell_and_is_silent_without_memloop(folder, cli, host):
    cli("init", "--host", host)
    cli("log", "error", *LESSON)
    line, payload = hook_before("npm install 左边", folder, host)
    assert powershell(line, payload, installed=False) == ""
    assert LESSON[1] in heard(host, json.loads(powershell(line, payload))).deny


@needs_powershell
@pytest.mark.parametrize(
    "error",
    [
        "error: unknown option '--a'; mkdir ran; 'b'",
        "error: can’t open ‘文件’; mkdir ran; ‘b’",
        'error: $HOME, $(mkdir ran), `n, *.py and "C:\\two words\\" are unset',
        "--frozen: unknown option",
    ],
    ids=["quotes", "typographic quotes", "expansions", "dashes"],
)
def test_the_offered_line_logs_its_error_as_it_stands_under_powershell(folder, cli, error):
    cli("init")
    offer = Agent(folder).tool("PowerShell", {"command": "forge 'a b'"}, f"Exit code 1\n{error}").context
    powershell(re.search(r"^memloop log .*", offer, re.MULTILINE)[0].replace("FIX", "ask first"))
    assert [(entry["subject"], entry["what"]) for entry in cli.json("list")] == [("forge 'a b'", error)]
    assert not (folder / "ran").exists()
