"""Every test gets a private HOME, no agent's variables, and real git."""

import os
import subprocess

import pytest
from hypothesis import HealthCheck, settings

from memloop.hosts import agent_variables
from tests.support import Cli

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

HOST_PREFIXES = ("MEMLOOP_", "CLAUDE", "CODEX_", "GEMINI_", "COPILOT_", "CURSOR_", "OPENCODE", "XDG_", "GIT_")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name in agent_variables() or (name.startswith(HOST_PREFIXES) and name != "GIT_SSL_CAINFO"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    (folder / ".gitconfig").write_text(
        "[user]\nname = test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    return folder


@pytest.fixture
def repo(tmp_path, monkeypatch, home):
    """An empty git repository, which is also the working directory."""
    root = tmp_path / "repo"
    subprocess.run(["git", "init", "-q", str(root)], check=True)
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
