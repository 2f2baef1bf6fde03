"""What formatters do to a ledger is found and undone. tests/e2e/check_formatters.py runs the real ones."""

import shutil
import textwrap
from pathlib import Path

import pytest

from memloop import Learnings
from memloop.ledger import checks
from tests.support import git

DAMAGE = {
    "emphasis": lambda lines: lines.replace("__init__", "**init**").replace("/*.", "/_."),
    "escapes": lambda lines: lines.replace("*", "\\*").replace("_", "\\_"),
    "unescaped": lambda lines: lines.replace("\\(", "(").replace("\\)", ")"),
    "dates": lambda lines: lines.replace("[", "\\[").replace("]", "\\]"),
    "joined": lambda lines: lines.replace("\n", " "),
    "wrapped": lambda lines: textwrap.fill(lines.replace("__init__", "**init**"), 50, break_on_hyphens=False),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_damage_is_found_and_undone(learnings, repo, damage):
    learnings.log("error", "python pkg/__init__.py", "a stale my_lib", "rm build/*.o dist/*.js")
    learnings.log("error", "find . ( -name a )", "syntax error", "write \\( and \\)")
    edited = learnings.log("error", "make", "no rule for __init__", "use cmake").entry
    learnings.edit(edited.id, action="delete out/*.a and out/*.so")
    logged = {entry.texts for entry in learnings.entries()}
    sound = (path := repo / ".learnings/errors.md").read_text()
    head, guard, lines = sound.partition("<pre>\n")
    path.write_text(head + guard + damage(lines.strip()) + "\n")

    assert any(found.damage and "formatter" in found.message for found in checks.check(learnings.workspace))
    assert {entry.texts for entry in learnings.entries()} <= logged

    checks.repair(learnings.workspace)
    assert path.read_text() == sound and checks.check(learnings.workspace) == []


def test_an_edit_or_a_remark_by_hand_is_no_damage(learnings, repo):
    learnings.log("error", "make", "stale objects", "rm build/*.o")
    path = repo / ".learnings/errors.md"
    path.write_text(path.read_text().replace("build/*.o", "build/**/*.o") + "Seen on CI too, status: open.\n")
    assert checks.check(learnings.workspace) == []


@pytest.mark.parametrize("command", [["init"], ["doctor", "--fix"]])
def test_a_released_folder_is_brought_up_to_date(cli, repo, command):
    shutil.copytree(Path(__file__).parents[1] / "released/0.1/.learnings", folder := repo / ".learnings")
    (repo / "package.json").write_text('{"devDependencies": {"prettier": "3"}}')
    with Learnings.open(repo) as learnings:
        before = learnings.entries(all=True)
    assert ".prettierrc: is missing" in cli("doctor", "--check").stdout

    cli(*command)

    assert ".prettierrc" not in cli("doctor", "--check").stdout
    assert (folder / "errors.md").read_text().count("\n<pre>\n[") == 1
    assert git(repo, "check-attr", "linguist-generated", ".learnings/journal.jsonl").endswith(": set\n")
    with Learnings.open(repo) as learnings:
        assert {entry.key: entry.texts for entry in learnings.entries(all=True)} == {e.key: e.texts for e in before}


@pytest.mark.parametrize(
    ("name", "content", "settings"),
    [
        ("package.json", '{"scripts": {"fmt": "prettier --config x.json --write ."}}', ".prettierignore"),
        ("package.json", '{"devDependencies": {"markdownlint-cli": "0"}}', ".markdownlintignore"),
        (".pre-commit-config.yaml", "- id: mdformat\n", ".pre-commit-config.yaml"),
        ("Makefile", "fmt:\n\tmdformat .\n", ".mdformat.toml"),
    ],
)
def test_an_exclusion_is_named_until_it_is_there(learnings, repo, name, content, settings):
    (repo / name).write_text(content)
    (found,) = checks.check(learnings.workspace)
    assert settings in found.remedy and not found.damage
    with (repo / settings).open("a") as file:
        file.write(found.remedy.split("`")[1] + "\n")
    assert checks.check(learnings.workspace) == []
