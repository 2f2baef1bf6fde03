"""install.sh, offline. PATH holds only basic tools, and a stand-in for uv that links our own command."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from memloop import Learnings
from tests.support import commit, git

pytestmark = pytest.mark.posix("the shell and the tools that install.sh uses")

CHECKOUT = Path(__file__).parents[2]
TOOLS = "bash cat cksum dirname find git grep ln mkdir paste readlink sort"
MULTILINE = "# Errors\n\n## [ERR-20260101-001] build\n\n### Summary\nIt broke.\n"

UV = """#!/bin/sh
[ "$2" = dir ] && echo "$HOME/.local/bin" && exit
for requirement; do :; done
echo "$requirement" >>"$HOME/installs"
mkdir -p "$HOME/.local/bin"
ln -sf "$HOME/agent-memloop/bin/memloop" "$HOME/.local/bin/memloop"
"""


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def contents(folder):
    files = (path for path in (folder / ".learnings").rglob("*") if path.is_file() and ".local" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture
def tools(tmp_path):
    (tmp_path / "tools").mkdir()
    for name in TOOLS.split():
        (tmp_path / "tools" / name).symlink_to(shutil.which(name))
    return tmp_path / "tools"


@pytest.fixture
def checkout(tmp_path):
    copy = tmp_path / "a checkout"
    for name in ("scripts", "assets"):
        shutil.copytree(CHECKOUT / name, copy / name)
    program(copy / "memloop" / "__init__.py", "")
    shutil.copy(CHECKOUT / "pyproject.toml", copy)
    return copy


@pytest.fixture
def run(repo, tools, checkout):
    def script(*arguments, name="install.sh", code=0, cwd=repo):
        command = [tools / "bash", checkout / "scripts" / name, *arguments]
        environment = os.environ | {"PATH": str(tools)}
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, input="")
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    return script


@pytest.fixture
def installs(tools, home):
    """What uv has been asked to install."""
    program(tools / "uv", UV)
    program(home / "agent-memloop/bin/memloop", f'#!/bin/sh\nexec "{sys.executable}" -m memloop "$@"\n')
    return lambda: (home / "installs").read_text().split()


@pytest.mark.parametrize(
    "existing",
    [
        {},
        {"ERRORS.md": MULTILINE, "LEARNINGS.md": "# Learnings\n"},
        {"errors.md": MULTILINE, "learnings.md": "## 2026-01-01\n[2026-01-01] a | b | c\n"},
        {".gitattributes": "mine\n", "wishes.md": ""},
    ],
)
def test_files_only_makes_the_same_folder_as_python(run, repo, tmp_path, existing):
    twin = tmp_path / "twin"
    for root in (repo, twin):
        (root / ".learnings").mkdir(parents=True)
        for name, text in existing.items():
            (root / ".learnings" / name).write_text(text)
    Learnings.init(twin).close()
    for _ in range(2):
        assert "AGENTS.md" in run("--files-only")
        assert contents(repo) == contents(twin)


def test_the_folder_goes_to_the_repos_root_or_where_it_is_told(run, repo):
    (repo / "src dir").mkdir()
    run("--files-only", name="setup.sh", cwd=repo / "src dir")
    assert contents(repo) and not contents(repo / "src dir")
    run("--files-only", "src dir")
    assert contents(repo / "src dir") == contents(repo)


@pytest.mark.parametrize("mode", [["--cone"], ["--cone", "--sparse-index"], ["--no-cone"]], ids=" ".join)
def test_files_only_refuses_a_folder_that_a_sparse_checkout_leaves_out(run, repo, mode):
    run("--files-only")
    before = contents(repo)
    commit(repo)
    git(repo, "sparse-checkout", "set", *mode, "src")
    assert "`git sparse-checkout add .learnings`" in run("--files-only", code=1)
    assert not contents(repo)
    git(repo, "sparse-checkout", "add", ".learnings")
    run("--files-only")
    assert contents(repo) == before


def test_files_only_needs_no_git(run, repo, tools):
    (tools / "git").unlink()
    assert "git" not in run("--files-only").splitlines()[0].removeprefix(str(repo)) and contents(repo)


def test_files_only_follows_no_link(run, repo, home):
    (repo / ".learnings").symlink_to(home)
    assert "is a link" in run("--files-only", code=1)
    assert not (home / "errors.md").exists()


@pytest.mark.parametrize("arguments", [["--nope"], ["--host"], ["a", "b"], ["--files-only", "--mcp"]])
def test_wrong_usage_changes_nothing(run, repo, arguments):
    assert "--help" in run(*arguments, code=2)
    assert not contents(repo)


def test_a_missing_python_or_venv_is_explained(run, tools):
    assert "Python 3.11 or later" in run(code=1)
    program(tools / "python3", '#!/bin/sh\ncase $3 in *ensurepip*) exit 1 ;; esac\necho "$0"\n')
    assert "python3-venv" in run(code=1)


def test_a_strangers_command_is_never_overwritten(run, home, installs):
    program(home / ".local/bin/memloop", "theirs")
    assert "move it away" in run(code=1)
    assert (home / ".local/bin/memloop").read_text() == "theirs"


def test_only_a_changed_checkout_is_installed_again(run, repo, checkout, installs):
    assert "PATH lacks" in run("--snippet", "AGENTS.md")
    assert "memloop recall" in (repo / "AGENTS.md").read_text()
    before = contents(repo)
    assert "up to date" in run()
    assert installs() == ["."] and contents(repo) == before
    (checkout / "memloop" / "__init__.py").write_text("newer = True\n")
    run()
    assert installs() == [".", "."]


def test_a_new_extra_joins_those_that_are_there(run, home, installs):
    program(home / "agent-memloop/bin/memloop", '#!/bin/sh\necho "ran: $*"\n')
    run()
    program(home / "agent-memloop/bin/python", "#!/bin/sh\necho agents\n")
    assert "ran: init --mcp --host claude --semantic" in run("--mcp", "--host", "claude", "--semantic")
    assert installs() == [".", ".[agents,mcp,semantic]"]


def test_a_command_that_hides_ours_on_path_is_named(run, tools, installs):
    program(tools / "memloop", "#!/bin/sh\n")
    assert f"{tools}/memloop comes before" in run()


def test_review_finds_the_command_or_says_how_to_get_it(run, installs):
    assert "install.sh" in run(name="review.sh", code=1)
    run()
    assert '"queue": []' in run("--json", name="review.sh")
