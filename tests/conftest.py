"""Every test gets a private HOME, no agent's variables, and real git, or is skipped for what is missing."""

import contextlib
import functools
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest
from hypothesis import HealthCheck, settings

from memloop.hosts import agent_variables
from tests.support import HAS_GIT, WINDOWS, Cli, git

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

HOST_PREFIXES = ("MEMLOOP_", "CLAUDE", "CODEX_", "GEMINI_", "COPILOT_", "CURSOR_", "OPENCODE", "XDG_", "GIT_")


def pytest_configure():
    if not WINDOWS:
        return
    if not sys.flags.utf8_mode:
        raise pytest.UsageError("the tests read and write UTF-8; run them with `python -X utf8 -m pytest`")
    # For xdist's workers. `home` takes it away, so that memloop's own processes meet the system's code page.
    os.environ["PYTHONUTF8"] = "1"


def pytest_runtest_setup(item):
    if not WINDOWS:
        return
    for mark in item.iter_markers("posix"):
        pytest.skip(f"needs {mark.args[0]}")
    for mark in item.iter_markers("needs"):
        if not starts(mark.args[0]):
            pytest.skip(f"needs {mark.args[0]}")


@functools.cache
def starts(program):
    found = shutil.which(program, path=sysconfig.get_path("scripts")) or shutil.which(program)
    return found and subprocess.run([found, "--version"], capture_output=True).returncode == 0


@pytest.fixture(autouse=WINDOWS)
def skip_at_special_files(monkeypatch, tmp_path_factory):
    """Skips a test when it makes a named pipe, or a symbolic link that the system does not let it make."""
    symlink = os.symlink

    def link_or_skip(target, link, *arguments, **options):
        # Windows refuses without a privilege; Wine reports success and makes nothing.
        with contextlib.suppress(OSError):
            symlink(target, link, *arguments, **options)
        by_pytest = os.path.dirname(link) == str(tmp_path_factory.getbasetemp())
        if not by_pytest and not os.path.islink(link):
            pytest.skip("needs symbolic links")

    monkeypatch.setattr(os, "symlink", link_or_skip)
    monkeypatch.setattr(os, "mkfifo", lambda path: pytest.skip("needs named pipes"), raising=False)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name in agent_variables() or (name.startswith(HOST_PREFIXES) and name != "GIT_SSL_CAINFO"):
            monkeypatch.delenv(name)
    monkeypatch.delenv("PYTHONUTF8", raising=False)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    (folder / ".gitconfig").write_text(
        "[user]\nname = test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    return folder


@pytest.fixture
def repo(tmp_path, monkeypatch, home):
    """An empty git repository, which is also the working directory. Without git, only its `.git` folder."""
    root = tmp_path / "repo"
    if HAS_GIT:
        git(tmp_path, "init", "-q", str(root))
    else:
        (root / ".git").mkdir(parents=True)
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def learnings(repo):
    from memloop import Learnings

    with Learnings.init(repo) as opened:
        yield opened


@pytest.fixture
def cli(repo):
    """Runs `memloop` as a real process in `repo`."""
    return Cli(repo)
