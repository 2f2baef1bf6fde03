"""The bug predictor against simple rankings, by the later fixes found in a fifth of the lines.

    python scripts/bench/bug_predictor.py REPOSITORY... [--years-back 1 2 3]

Each ranking is made on a scratch clone as it was at a cut-off, and judged by the fix commits of the next year.
A fix counts once for each file that it changed, and the last file to be read counts in proportion.
"""

import argparse
import os
import subprocess
import tempfile
from collections import Counter

from memloop import git
from memloop.agents import Agent, MemoryConfig
from memloop.agents.builtin import bugs
from memloop.agents.builtin.bugs import SHARE_TO_READ, YEAR, BugChecker


class Observed(BugChecker):
    """Keeps what it knew of the files, so that the other rankings rank the same ones."""

    def conclude(self, survey):
        self.sizes = {path: lines for path, (lines, _) in survey.facts.items() if lines}
        self.commits = bugs.last_year(survey.target.root)
        return super().conclude(survey)


def rankings(clone):
    checker = Observed()
    report = Agent("bug-predictor", checker, MemoryConfig(enabled=False)).run(clone)
    sizes, commits = checker.sizes, checker.commits
    scores = {
        "size": sizes.get,
        "commits": lambda path: len(commits[path]),
        "commits per line": lambda path: len(commits[path]) / sizes[path],
        "fixes": lambda path: sum(commit.fix for commit in commits[path]),
    }
    ranked = {name: sorted(sizes, key=score, reverse=True) for name, score in scores.items()}
    return {"bug-predictor": [result.finding.path for result in report.findings], **ranked}, sizes


def later_fixes(repository, start, end, cutoff):
    """How many commits between two revisions fixed each file, under its name before them."""
    first_name, fixes = {}, Counter()
    for commit in reversed(list(bugs.commits(repository, cutoff - YEAR, f"{start}..{end}"))):
        first_name.update({new: first_name.get(old, old) for old, new in commit.renames})
        fixes.update(first_name.get(path, path) for path in commit.paths if commit.fix)
    return fixes


def compare(repository, years_back):
    cutoff = int(git.run(repository, "log", "-1", "--format=%ct")) - years_back * YEAR
    revisions = ("rev-list", "-1", "--first-parent", "HEAD")
    start, end = (git.run(repository, *revisions, f"--min-age={time}").strip() for time in (cutoff, cutoff + YEAR))
    with tempfile.TemporaryDirectory() as clone:
        subprocess.run(["git", "clone", "--quiet", "--shared", "--no-checkout", repository, clone], check=True)
        subprocess.run(["git", "-C", clone, "checkout", "--quiet", start], check=True)
        ranked, sizes = rankings(clone)
    fixes = later_fixes(repository, start, end, cutoff)
    found = Counter({"all later fixes": sum(fixes[path] for path in sizes)})
    for name, paths in ranked.items():
        left = SHARE_TO_READ * sum(sizes.values())
        for path in paths:
            found[name] += fixes[path] * min(1, max(left, 0) / sizes[path])
            left -= sizes[path]
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repositories", nargs="+", type=os.path.abspath)
    parser.add_argument("--years-back", type=int, nargs="+", default=[1, 2, 3], help="cut-offs before the last commit")
    options = parser.parse_args()
    found = sum((compare(one, years) for one in options.repositories for years in options.years_back), Counter())
    for name, fixes in found.most_common():
        print(f"{name:20}{fixes:6.0f}")


if __name__ == "__main__":
    main()
