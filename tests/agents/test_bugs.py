import subprocess
from dataclasses import replace

import pytest

from memloop.agents import load
from memloop.agents.builtin import bugs
from tests.support import commit, git

START = 1_600_000_000


def code(branches):
    return "def f(x):\n" + "".join(f"    if x == {n}:\n        return {n}\n" for n in range(branches))


def build(repo, commits):
    """A history of (day, subject, {path: content}), in one git process."""
    stream = ""
    for day, subject, files in commits:
        stream += f"commit refs/heads/main\ncommitter t <t@example.invalid> {START + day * 86400} +0000\n"
        stream += f"data {len(subject)}\n{subject}\n"
        stream += "".join(f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo, input=stream.encode(), check=True)
    git(repo, "checkout", "-q", "-f", "main")


def ranking(report):
    return [result.finding.path for result in report.findings]


def test_without_history_the_most_complex_fifth_comes_first(repo, write):
    for number in range(10):
        write(f"m{number}.py", code(number + 1))
    write("tests/test_big.py", code(50))
    write("packed.js", "function f(x){" + "if(x){x--}" * 500 + "}")
    report = load("bug-predictor").run(repo)
    assert ranking(report) == ["m9.py", "m8.py"]
    assert "no fix in the last year" in report.remarks[0]


@pytest.mark.needs("git")
def test_recent_fixes_for_the_length_rank_a_file_until_a_fifth_of_the_lines_is_read(repo):
    sizes = {"huge.py": 400, "long.py": 200, "short.py": 30, "long ago.py": 30, "busy.py": 30}
    changes = [(10, "Fix it", "long ago.py")] * 5 + [(500, "Fix it", "long.py")] * 2 + [(501, "Fix it", "short.py")]
    changes += [(502, "Extend it", "busy.py")] * 9
    edits = [(day, subject, {path: f"{code(sizes[path])}# {n}"}) for n, (day, subject, path) in enumerate(changes)]
    build(repo, [(0, "Begin", {path: code(size) for path, size in sizes.items()}), *edits])
    report = load("bug-predictor").run(repo)
    assert ranking(report) == ["long.py"]
    assert "(401 lines; 2 fixes among 2 commits in the last year); review f()" in report.findings[0].finding.message


@pytest.mark.needs("git")
def test_nothing_trivial_is_ranked_and_many_fixes_outrank_one_in_a_short_file(repo):
    trivial = {
        "pkg/__init__.py": "VERSION = 1\n",
        "exports.py": "".join(f"from pkg import name{n}\n" for n in range(80)),
        "getters.py": "".join(f"def get{n}():\n    return {n}\n" for n in range(20)),
        "tiny.py": code(1),
    }
    files = trivial | {"core.py": code(400), "quiet.py": code(4000)} | {f"m{n}.py": code(10) for n in range(6)}
    fixed = [*trivial] * 20 + ["core.py"] * 12 + [f"m{n}.py" for n in range(6)]
    build(repo, [(0, "Begin", files), *((1, "Fix it", {path: f"{files[path]}# {n}"}) for n, path in enumerate(fixed))])
    ranked = ranking(load("bug-predictor").run(repo))
    assert ranked[0] == "core.py" and len(ranked) > 6 and trivial.keys().isdisjoint(ranked)


@pytest.mark.needs("git")
def test_a_new_commit_changes_the_ranking_as_it_does_without_memory(repo, write):
    agent = load("bug-predictor")
    plain = replace(agent, config=replace(agent.config, enabled=False))
    build(repo, [(0, "Begin", {f"m{n}.py": code(5) for n in range(5)})])
    agent.run(repo)
    write("m2.py", code(5) + "# mended\n")
    agent.run(repo)
    commit(repo, "Fix the total")
    report = agent.run(repo)
    assert (report.examined, ranking(report)) == (0, ["m2.py"])
    assert [one.finding for one in report.findings] == [one.finding for one in plain.run(repo).findings]


def test_history_follows_renames_and_leaves_out_sweeping_commits(repo, write):
    write("old name.py", code(9))
    commit(repo, "Fix a bug")
    commit(repo, "Nothing")
    git(repo, "mv", "old name.py", "new.py")
    commit(repo, "Move")
    for number in range(bugs.MAX_FILES + 1):
        write(f"m{number}.py", str(number))
    commit(repo, "Fix everything")
    commits = bugs.commits(str(repo), 0)
    assert {path: len(changes) for path, changes in bugs.by_file(commits).items()} == {"new.py": 1}


@pytest.mark.parametrize(
    ("subject", "fix"),
    [
        ("fix: empty cart", True),
        ("Avoid a crash", True),
        ("Fix typo", False),
        ("Add a prefix fixture", False),
    ],
)
def test_a_fix_is_told_by_its_subject(subject, fix):
    assert bugs.is_fix(subject) is fix
