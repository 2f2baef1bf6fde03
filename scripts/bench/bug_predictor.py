"""The bug predictor's top 20% of files against ranking by size and by churn, judged by later fixes.

    python scripts/bench/bug_predictor.py REPOSITORY... [--years-back 1]

The predictor runs on a scratch clone as it was at the cut-off, so that it sees nothing later. The truth is
the files that fix commits changed in the year after the cut-off.
"""

import argparse
import math
import os
import subprocess
import tempfile
import time

from memloop import git
from memloop.agents import Agent, MemoryConfig
from memloop.agents.builtin import history
from memloop.agents.builtin.bugs import TOP_SHARE, YEAR, BugChecker


class Observed(BugChecker):
    """Keeps the lines of code of the files that it ranked, so that the baselines rank the same ones."""

    def conclude(self, survey):
        self.sizes = {path: facts[0] for path, facts in survey.facts.items() if facts[0]}
        return super().conclude(survey)


def rankings(clone, cutoff):
    checker = Observed()
    report = Agent("bug-predictor", checker, MemoryConfig(enabled=False)).run(clone)
    changes = history.by_file(list(history.commits(clone, 0, {}).values()))
    scores = {
        "size": checker.sizes.get,
        "churn, last year": lambda path: sum(commit.time > cutoff - YEAR for commit in changes[path]),
        "churn, all time": lambda path: len(changes[path]),
    }
    ranked = {name: sorted(checker.sizes, key=score, reverse=True) for name, score in scores.items()}
    return {"bug-predictor": [result.finding.path for result in report.findings], **ranked}, checker.sizes


def compare(repository, years_back):
    cutoff = int(git.run(repository, "log", "-1", "--format=%ct")) - years_back * YEAR
    revision, end = (history.revision_at(repository, moment) for moment in (cutoff, cutoff + YEAR))
    before = history.commits(repository, cutoff - YEAR, {}, revision)
    later = [one for name, one in history.commits(repository, cutoff - YEAR, {}, end).items() if name not in before]
    with tempfile.TemporaryDirectory() as clone:
        subprocess.run(["git", "clone", "--quiet", "--shared", "--no-checkout", repository, clone], check=True)
        subprocess.run(["git", "-C", clone, "checkout", "--quiet", revision], check=True)
        started, used = time.perf_counter(), sum(os.times()[:4])
        ranked, sizes = rankings(clone, cutoff)
        cost = f"{time.perf_counter() - started:.1f} s wall, {sum(os.times()[:4]) - used:.1f} s CPU"
    fixed, top = history.fixed_files(later).intersection(sizes), math.ceil(TOP_SHARE * len(sizes))
    day = time.strftime("%Y-%m-%d", time.gmtime(cutoff))
    print(f"\n{os.path.basename(repository)} at {day}: {len(sizes)} files, {len(fixed)} fixed later ({cost})")
    print(f"{'ranking':18}{f'fixed among top {top}':>20}{'share of fixed':>16}{'among top 10':>14}")
    for name, paths in ranked.items():
        hits = len(fixed.intersection(paths[:top]))
        print(f"{name:18}{hits:20}{hits / max(len(fixed), 1):16.0%}{len(fixed.intersection(paths[:10])):14}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repositories", nargs="+", type=os.path.abspath)
    parser.add_argument("--years-back", type=int, default=1, help="from the latest commit to the cut-off")
    options = parser.parse_args()
    for repository in options.repositories:
        compare(repository, options.years_back)


if __name__ == "__main__":
    main()
