import errno
import json
import os
import tomllib

import pytest

from memloop.cli.main import exit_code, memloop
from memloop.install import permissions
from tests.install.test_installer import CLAUDE, put, set_up, take_out, tree
from tests.support import git

POLICY = ".gemini/policies/memloop.toml"
NEVER = {"approve", "reject", "review", "init", "uninstall", "import", "move"}


def test_the_rules_name_real_commands_and_none_that_decides(repo, home):
    set_up(repo)
    claude = json.loads((repo / CLAUDE).read_text())["permissions"]["allow"]
    [gemini] = tomllib.loads((home / POLICY).read_text())["rule"]
    codex = (repo / ".codex/rules/memloop.rules").read_text()
    assert {"Bash(memloop log *)", "PowerShell(memloop remember *)"} < set(claude)
    assert "memloop recall" in gemini["commandPrefix"] and '["memloop", ["log", ' in codex
    assert not [name for name in NEVER if name in f"{claude} {gemini} {codex.splitlines()[1:]}"]
    assert set(permissions.WITHHELD) > NEVER
    assert sorted([*permissions.ALLOWED, *permissions.WITHHELD]) == sorted(memloop.list_commands(None))
    assert json.loads((repo / ".gemini/settings.json").read_text()).keys() == {"hooks", "mcpServers"}


def test_nothing_is_allowed_unasked_and_doctors_remedy_works(cli, repo, home):
    assert "memloop init --host gemini --allow" in cli("init", "--host", "claude", "--host", "gemini").stdout
    assert "permissions" not in (repo / CLAUDE).read_text() and not (home / ".gemini").exists()
    assert "run `memloop init --host claude --allow`" in cli("doctor").stdout
    cli("init", "--allow")
    assert "no allow rule" not in cli("doctor").stdout


def test_a_person_is_asked_until_the_rule_is_there(cli, repo, home):
    options = ["init", "--host", "claude", "--host", "gemini", "--host", "codex"]
    cli.terminal(*options, answers=[("Add the rule?", "y"), ("all your repos. Add the rule?", "n")])
    assert "Bash(memloop log *)" in (repo / CLAUDE).read_text() and not (home / POLICY).exists()
    assert cli.terminal(*options, answers=[("Add the rule?", "y")]).count("[y/N]") == 1
    assert (home / POLICY).exists()


def test_a_host_without_a_safe_place_gets_its_rule_printed(cli):
    shown = cli("init", "--host", "copilot", "--allow").stdout
    assert "--allow-tool 'shell(memloop:*)'" in shown
    assert all(f"--deny-tool 'shell(memloop {name}:*)'" in shown for name in NEVER)


def test_geminis_policy_goes_with_the_last_repo_that_wanted_it(repo, home, tmp_path):
    git(tmp_path, "init", "other")
    before = tree(home)
    for folder in (repo, tmp_path / "other"):
        set_up(folder, "gemini")
    take_out(repo)
    assert (home / POLICY).exists()
    take_out(tmp_path / "other")
    assert tree(home) == before


def test_a_policy_that_stays_for_another_repo_is_not_called_the_users_own(cli, repo, home, tmp_path):
    for name in ("other", "third"):
        git(tmp_path, "init", name)
    for folder in (repo, tmp_path / "other"):
        cli("init", "--host", "gemini", "--allow", cwd=folder)
    assert "memloop.toml" not in cli("uninstall", cwd=tmp_path / "third").stdout
    [said] = [line for line in cli("uninstall").stdout.splitlines() if "memloop.toml" in line]
    assert "updated" in said
    (home / POLICY).write_text("# mine\n")
    assert "your own version of the allow rule" in cli("init", "--host", "gemini", "--allow").stdout


def test_geminis_own_list_of_allowed_tools_is_named(cli, home):
    put(home, ".gemini/settings.json", '{"tools": {"allowed": ["read_file", "run_shell_command(git)"]}}')
    for said in (cli("init", "--host", "gemini", "--allow"), cli("doctor")):
        assert "run_shell_command(git) in " in said.stdout


def test_a_short_allow_list_is_spread_as_a_formatter_would(repo):
    put(repo, CLAUDE, '{\n  "permissions": {\n    "allow": ["Bash(ls)"]\n  }\n}\n')
    set_up(repo, "claude")
    written = (repo / CLAUDE).read_text()
    assert written == json.dumps(json.loads(written), indent=2) + "\n"
    assert '"args": ["mcp"]' in (repo / ".mcp.json").read_text()


@pytest.mark.parametrize("scope", ["--global", "--personal"])
@pytest.mark.parametrize(
    ("variables", "remedy"), [({"CODEX_THREAD_ID": "1"}, "writable_roots"), ({}, "yours and writable")]
)
@pytest.mark.needs("git")
def test_a_sandbox_that_refuses_the_users_own_folder_gets_its_own_remedy(
    learnings, monkeypatch, capsys, scope, variables, remedy
):
    def refuse(path, *_):
        raise OSError(errno.EROFS, "Read-only file system", path)

    monkeypatch.setattr(os, "mkdir", refuse)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert exit_code(lambda: memloop(["remember", scope, "Answer briefly"])) == 1
    assert remedy in capsys.readouterr().err
