import os
import shutil

import pytest

from memloop import Learnings
from memloop.errors import MemloopError
from memloop.workspace import asset
from tests.support import WINDOWS, commit, git

SNIPPET = asset("snippet.md").decode().strip()


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    """Puts programs on a PATH that has no host of this machine."""
    folder = tmp_path / "bin"
    folder.mkdir()
    if not WINDOWS:
        (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder))
    return lambda name: (folder / (f"{name}.exe" if WINDOWS else name)).touch(0o755)


def names(folder):
    return set(os.listdir(folder)) - {".git"}


def test_without_a_terminal_init_prints_the_snippet_and_makes_only_the_folder(cli, repo):
    (repo / "src").mkdir()
    assert SNIPPET in cli("init", cwd=repo / "src").stdout
    assert names(repo) == {".learnings", "src"} and names(repo / "src") == set()


def test_init_uses_the_named_folder_then_the_nearest_one_then_the_working_directory(cli, repo, tmp_path):
    for folder in (repo / "app/src", tmp_path / "no repo"):
        folder.mkdir(parents=True)
    cli("init", "--dir", "app")
    cli("init", "--host", "cursor", cwd=repo / "app/src")
    cli("init", cwd=tmp_path / "no repo")
    assert names(repo) == {"app"} and names(repo / "app") == {".learnings", ".cursor", ".agents", "src"}
    assert names(tmp_path / "no repo") == {".learnings"}


def test_global_makes_the_users_own_folder(cli, repo, home):
    cli("init", "--global")
    assert (home / ".memloop/.learnings/errors.md").exists() and names(repo) == set()


def test_init_names_each_file_and_the_trust_step_and_a_second_run_changes_nothing(cli, repo):
    options = ["--host", "codex", "--host", "openclaw", "--snippet", "AGENTS.md"]
    shown = cli("init", *options).stdout
    for expected in ("created .codex/hooks.json", "created AGENTS.md", "/hooks", "openclaw.json"):
        assert expected in shown
    commit(repo)
    assert "created" not in cli("init", *options).stdout + cli("init").stdout
    assert git(repo, "status", "--porcelain") == ""


def test_init_says_which_of_its_files_git_ignores(cli, repo):
    (repo / ".gitignore").write_text(".claude/\n")
    commit(repo)
    assert "git ignores .claude/settings.json" in cli("init", "--host", "claude").stdout
    assert "git ignores" not in cli("init", "--host", "gemini").stdout


def test_a_terminal_offers_the_hosts_that_are_found_and_then_no_snippet(cli, repo, on_path):
    on_path("codex")
    (repo / ".gemini").mkdir()
    cli.terminal("init", answers=[("Codex?", "y"), ("Gemini CLI?", "n")])
    assert (repo / ".codex/hooks.json").exists() and names(repo / ".gemini") == set()
    assert not (repo / "AGENTS.md").exists()
    assert cli.terminal("init", answers=[("Gemini CLI?", "n")]).count("[y/N]") == 1


def test_no_means_no_and_an_agent_is_not_asked(cli, repo, on_path):
    on_path("claude")
    cli.terminal("init", answers=[("Claude Code?", "n"), ("AGENTS.md?", "\n")])
    assert "[y/N]" not in cli.terminal("init", env={"CLAUDECODE": "1"})
    assert names(repo) == {".learnings"}


def test_init_warns_when_the_hooks_could_not_find_memloop(cli, on_path):
    assert "not on PATH" in cli("init", "--host", "claude").stderr
    on_path("memloop")
    assert cli("init", "--host", "claude").stderr == ""


def test_mcp_alone_goes_to_the_hosts_that_are_set_up(cli, repo):
    pytest.importorskip("mcp", exc_type=ImportError)
    assert "--host" in cli("init", "--mcp", code=2).stderr
    cli("init", "--host", "claude")
    assert "created .mcp.json" in cli("init", "--mcp").stdout


@pytest.mark.parametrize(
    "options", [["--host", "emacs"], ["--model", "x"], ["--global", "--private"], ["--allow"]], ids=" ".join
)
def test_wrong_usage_writes_nothing(cli, repo, home, options):
    cli("init", *options, code=2)
    assert names(repo) == set() and not (home / ".memloop").exists()


def test_semantic_names_a_folder_that_is_no_model(cli, repo):
    pytest.importorskip("onnxruntime")
    (repo / "models").mkdir()
    assert "models is no model" in cli("init", "--semantic", "--model", "./models", code=1).stderr


def test_a_refused_snippet_file_writes_nothing(cli, repo):
    assert "../AGENTS.md" in cli("init", "--host", "claude", "--snippet", "../AGENTS.md", code=1).stderr
    assert names(repo) == set() and not (repo.parent / "AGENTS.md").exists()


def test_settings_that_cannot_be_parsed_are_refused_untouched(cli, repo):
    (repo / ".gemini").mkdir()
    (repo / ".gemini/settings.json").write_text('{\n  "theme": dark\n}')
    refusal = cli("init", "--host", "claude", "--host", "gemini", "--snippet", "AGENTS.md", code=1).stderr
    assert ".gemini/settings.json" in refusal and "line 2" in refusal
    assert names(repo) == {".gemini"}


@pytest.mark.parametrize("before", [None, b"", b"# Rules\r\n\r\nBe brief."])
def test_uninstall_leaves_the_repo_as_it_was_but_for_the_learnings(cli, repo, before):
    if before is not None:
        (repo / "AGENTS.md").write_bytes(before)
    commit(repo)
    cli("init", "--host", "claude", "--host", "opencode", "--snippet", "AGENTS.md")
    assert "AGENTS.md (snippet)" in cli("uninstall").stdout
    assert git(repo, "status", "--porcelain") == "?? .learnings/\n"
    assert names(repo) - {"AGENTS.md"} == {".learnings"}
    assert "Nothing to take out" in cli("uninstall").stdout


def test_uninstall_leaves_promoted_rules(cli, repo):
    cli("init", "--snippet", "AGENTS.md")
    logged = cli.json("log", "learning", "gotcha", "The kiln is hot", "Wear gloves", "--severity", "critical")
    cli.terminal("approve", logged["entry"]["id"], answers=[("[y/N]", "y")])
    cli("uninstall")
    left = (repo / "AGENTS.md").read_text()
    assert "Wear gloves" in left and SNIPPET not in left


def test_uninstall_where_memloop_never_was_creates_nothing(cli, repo):
    cli("uninstall")
    assert names(repo) == set()


@pytest.mark.parametrize("mode", [["--cone"], ["--cone", "--sparse-index"], ["--no-cone"]], ids=" ".join)
def test_nothing_is_written_where_a_sparse_checkout_leaves_the_lessons_out(cli, repo, mode):
    cli("init")
    cli("remember", "The kiln is hot")
    commit(repo)
    git(repo, "clone", "-q", ".", str(clone := repo.parent / "clone"))
    for folder in (repo, clone):
        git(folder, "sparse-checkout", "set", *mode, "src")
    advice = "git sparse-checkout add .learnings"
    for options in ([], ["--host", "claude"], ["--private"]):
        assert advice in cli("init", *options, cwd=clone, code=1).stderr
    with pytest.raises(MemloopError, match=advice):
        Learnings.init(clone)
    assert names(clone) == set()
    assert advice in cli("doctor", "--fix", code=1).stderr
    assert advice in cli("remember", "The glaze is wet", code=1).stderr
    assert not list(repo.glob(".learnings/*.md")) and git(repo, "status", "--porcelain") == ""

    git(clone, *advice.split()[1:])
    cli("init", cwd=clone)
    assert "kiln" in cli("list", cwd=clone).stdout
