"""The real formatters on what memloop writes. Run by scripts/test_formatters.sh."""

import subprocess

import pytest

from memloop import instructions, local
from memloop.hosts import HOSTS
from memloop.ledger import checks
from memloop.ledger.writing import scaffold
from memloop.review import decisions

LESSONS = [
    ("python pkg/__init__.py", "a *stale* [build] of <lib> in C:\\tmp\\_x", "rm build/*.o dist/*.js"),
    ("ls | wc -l", "counts my_dir_ & ~two~ more, see https://example.com/a_b", "quote it, as in `ls 'a*b'` or a*b"),
    ("jest", "cannot find __mocks__ or _setup_", "move them to src/**/__tests__ and - then # rerun"),
]
CHECKS = ["prettier --check .", "markdownlint --dot .", "markdownlint-cli2 **/*.md", "mdformat --check ."]
WRITERS = ["prettier --write .", "prettier --write --prose-wrap always .", "mdformat .", "mdformat --wrap 50 ."]
WRITERS += ["prettier --write --no-config --prose-wrap never .", "markdownlint --dot --fix ."]


def run(line):
    done = subprocess.run(line.split(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def promoted(learnings, repo):
    (repo / "AGENTS.md").write_text("# Agents\n")
    (repo / ".markdownlintrc").write_text("{}\n")
    entries = [learnings.log("error", *texts, severity="critical").entry for texts in LESSONS]
    for entry in entries:
        document = instructions.with_rule(learnings.workspace, "AGENTS.md", entry.key, entry.rule)
        decisions.approve(learnings, entry, entry.rule, document)
    local.write(learnings.workspace, "state.json", {"a": [1] * 99})
    return entries


@pytest.mark.parametrize("check", CHECKS)
def test_a_fresh_folder_and_the_snippet_pass(cli, check):
    cli("init", "--snippet", "AGENTS.md")
    run(check)


@pytest.mark.parametrize("check", CHECKS[:3])  # Without a plugin, mdformat knows no front matter.
def test_the_files_of_every_host_pass(cli, check):
    cli("init", "--mcp", "--allow", *(f"--host={host}" for host in HOSTS))
    run(check)


@pytest.mark.parametrize("check", CHECKS)
def test_lessons_and_rules_pass(cli, promoted, check):
    cli("init", "--snippet", "AGENTS.md")
    run(check)


@pytest.mark.parametrize("writer", WRITERS)
def test_lessons_stay_and_rules_keep_their_words_and_go_whole(learnings, promoted, repo, writer):
    def state():
        ledgers = [path.read_text() for path in sorted(repo.glob(".learnings/*.md"))]
        return [ledger.partition("<pre>")[2] for ledger in ledgers], (repo / "AGENTS.md").read_text().split()

    before = state()
    run(writer), run(writer)
    assert state() == before and not any(found.damage for found in checks.check(learnings.workspace))
    for entry in promoted:
        instructions.without_rule(learnings.workspace, "AGENTS.md", entry.key).write()
    assert (repo / "AGENTS.md").read_text() == "# Agents\n"


@pytest.mark.parametrize("writer", WRITERS[:5])
def test_damage_to_an_unguarded_folder_is_found_and_undone(cli, learnings, promoted, repo, writer):
    (repo / ".learnings/.prettierrc").unlink()
    for path in repo.glob(".learnings/*.md"):
        path.write_bytes(path.read_bytes().replace(scaffold.GUARD, b""))
    run(writer)

    assert "a formatter has" in cli("doctor", "--check", code=1).stdout

    cli("doctor", "--fix"), cli("doctor", "--check")
    assert {(entry.key, entry.texts, entry.rule) for entry in learnings.entries()} == {
        (entry.key, entry.texts, entry.rule) for entry in promoted
    }
