"""The plugin's manifests and its launcher, offline. tests/e2e/check_plugin.py runs it in the real hosts."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

pytestmark = pytest.mark.posix("the shell that the launcher needs")

CHECKOUT = Path(__file__).parents[2]
LAUNCHER = CHECKOUT / "bin/memloop"
# It stands in for the download, with the packages that these tests run on.
PIP = """import os, shutil, sys, click, rapidfuzz
home, target = os.environ["HOME"], sys.argv[sys.argv.index("--target") + 1]
if os.path.exists(f"{home}/offline"):
    sys.exit("ERROR: no route to https://me:hunter2hunter2@index.example.invalid")
print("fetched", file=open(f"{home}/fetches", "a"))
os.mkdir(target)
for package in (click, rapidfuzz):
    os.symlink(package.__path__[0], f"{target}/{package.__name__}")
"""


def program(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def tools(tmp_path):
    """The only folder on PATH. Its `python3` is too old."""
    (folder := tmp_path / "tools").mkdir()
    for name in ("sh", "bash", "dirname", "readlink", "mkdir", "grep", "sort", "git"):
        (folder / name).symlink_to(shutil.which(name))
    program(folder / "python3", "exit 1")
    return folder


@pytest.fixture
def python(tools, tmp_path):
    """A Python without packages, under the name of a later version, and a uv for it."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    program(tools / "python3.15", f"echo '{tmp_path}/bare/bin/python'")
    (tmp_path / "pip.py").write_text(PIP)
    program(tools / "uv", f"exec '{sys.executable}' '{tmp_path}/pip.py' \"$@\"")


@pytest.fixture
def launch(repo, tools):
    def run(*arguments, command=LAUNCHER, code=0, payload=None):
        environment, given = os.environ | {"PATH": str(tools)}, json.dumps(payload or {})
        done = subprocess.run([command, *arguments], env=environment, input=given, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    return run


def test_the_manifests_are_current():
    for path, content in runpy.run_path(str(CHECKOUT / "scripts/write_plugin.py"))["manifests"]().items():
        assert (CHECKOUT / path).read_text() == content, "run `python scripts/write_plugin.py`"


def test_it_fetches_what_the_package_requires():
    required = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert list(runpy.run_path(str(CHECKOUT / "scripts/plugin.py"))["REQUIREMENTS"]) == required


def test_an_old_python_is_named_at_the_start_and_hooks_are_silent(launch):
    assert "Python 3.11 or later" in json.loads(launch("start-plugin", "claude"))["systemMessage"]
    assert launch("hook", "claude", "PreToolUse") == ""
    assert "Python 3.11 or later" in launch("list", code=1)


@pytest.mark.parametrize("name", ["python3.11", "python3.15", "python3.100", "python"])
def test_any_python_that_is_new_enough_is_found(launch, tools, name):
    (tools / name).symlink_to(sys._base_executable)
    found = launch("-c", '. "$0" && find_python', CHECKOUT / "scripts/lib.sh", command=tools / "bash")
    assert os.path.samefile(found.strip(), sys._base_executable)


def test_it_sets_up_once_and_creates_nothing_in_the_repo_until_asked(launch, python, repo, home):
    link = home / ".local/share/memloop-plugin/memloop"
    launch("--version")
    notice = json.loads(launch("start-plugin", "claude"))["systemMessage"]
    assert "/memloop:init" in notice and f"`{link} review`" in notice
    assert launch("start-plugin", "claude") == launch("start-plugin", "codex") == ""
    assert launch("hook", "claude", "SessionStart", payload={"cwd": str(repo)}) == ""
    assert os.listdir(repo) == [".git"]

    launch("init", command=link)
    assert f"`{link} review`" in launch("doctor", command=link)
    assert (home / "fetches").read_text() == "fetched\n"


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_the_agent_is_told_what_the_person_can_run_until_it_is_on_path(launch, python, learnings, tools, home, host):
    link = home / ".local/share/memloop-plugin/memloop"
    launch("--version")
    assert str(link) in json.loads(launch("start-plugin", host))["hookSpecificOutput"]["additionalContext"]
    assert "Pending rules" in launch("review", command=link)
    (tools / "memloop").symlink_to(link)
    assert launch("start-plugin", host) == ""


def test_a_missing_extra_names_the_install_script_of_the_plugin(launch, python, learnings):
    launch("--version"), launch("start-plugin", "claude")
    assert f"bash {CHECKOUT}/scripts/install.sh --mcp" in launch("mcp", code=1)


def test_a_link_on_path_follows_an_update_of_the_plugin(launch, python, tools, home, tmp_path):
    link = home / ".local/share/memloop-plugin/memloop"
    launch("--version")
    program(tmp_path / "older", "echo older")
    link.symlink_to(tmp_path / "older"), (tools / "memloop").symlink_to(link)
    launch("start-plugin", "claude")
    assert launch("--version", command=tools / "memloop").startswith("memloop ")


def test_without_the_network_it_says_so_and_tries_again_and_hooks_work(launch, python, learnings, repo, home):
    (home / "offline").touch()
    assert "the network" in json.loads(launch("start-plugin", "claude"))["systemMessage"]
    said = launch("list", code=1)
    assert "Is the network away?" in said and "no route" in said and "hunter2" not in said
    learnings.log("error", "npm install", "ERESOLVE could not resolve", "use pnpm", avoid=["npm install"])
    call = {"cwd": str(repo), "session_id": "s", "tool_name": "Bash", "tool_input": {"command": "npm install"}}
    assert "use pnpm" in launch("hook", "claude", "PreToolUse", payload=call)

    (home / "offline").unlink()
    assert "ERESOLVE" in launch("list")


def test_an_installed_memloop_is_used_in_its_place(launch, tools):
    program(tools / "memloop", 'echo "installed $*"')
    assert launch("list") == "installed list\n"
    assert launch("start-plugin", "claude") == ""


def test_a_link_to_the_launcher_may_be_on_path(launch, python, tools):
    (tools / "memloop").symlink_to(LAUNCHER)
    assert launch("--version") == launch("--version", command=tools / "memloop") != ""


@pytest.mark.parametrize(
    ("host", "name", "settings"),
    [
        ("claude", ".claude/settings.json", '{"enabledPlugins": {"memloop@memloop": true}}'),
        ("codex", ".codex/config.toml", '[plugins."memloop@memloop"]\nenabled = true\n'),
    ],
)
def test_init_and_doctor_know_the_plugin_unless_the_repo_turns_it_off(cli, repo, home, host, name, settings):
    (home / name).parent.mkdir()
    (home / name).write_text(settings)
    assert "the plugin brings the hooks" in cli("init").stdout
    assert sorted(os.listdir(repo)) == [".git", ".learnings"]
    assert f"{host}: has memloop as a plugin" in cli("doctor").stdout
    assert "still has the plugin" in cli("uninstall").stdout

    assert "(allow rule)" in cli("init", "--allow").stdout
    assert not any("memloop hook" in path.read_text() for path in (repo / f".{host}").rglob("*.*"))

    (repo / name).write_text(settings.replace("true", "false"))
    assert "no hook and no instruction file" in cli("doctor").stdout
