"""Each agent's learning curve over a repository's latest commits, and its second run on one target.

    python scripts/bench/agents.py REPOSITORY [--agent NAME]... [--commits 20]

Runs the real command, start-up included, on a scratch clone with a scratch HOME. Every run with memory is
compared with one without; any difference in their findings makes the exit status 1.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from statistics import median

from memloop.agents.catalog import BUILT_IN


@dataclass
class Run:
    wall: float
    cpu: float
    report: dict

    @property
    def found(self):
        keys = "id", "path", "line", "rule", "message", "pattern"
        return sorted(tuple(finding[key] for key in keys) for finding in self.report["findings"])


def git(folder, *arguments):
    return subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True, text=True).stdout


def run(agent, clone, home, *options):
    environment = os.environ | {"HOME": home}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, "-m", "memloop", "agent", "run", agent, "--target", clone, "--json", *options]
    used, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    wall, now = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(done.stderr)
    return Run(wall, now.ru_utime + now.ru_stime - used.ru_utime - used.ru_stime, json.loads(done.stdout))


def steady(agent, clone, home):
    """A run, timed as the best of three from the same memory, since other programs share the machine."""
    tries = []
    for _ in range(2):
        with tempfile.TemporaryDirectory() as copy:
            if os.path.isdir(home):
                shutil.copytree(home, copy, dirs_exist_ok=True)
            tries.append(run(agent, clone, copy))
    tries.append(run(agent, clone, home))
    report = tries[-1].report | {"seconds": min(one.report["seconds"] for one in tries)}
    return Run(min(one.wall for one in tries), min(one.cpu for one in tries), report)


def share(findings):
    recognized = sum(finding["recognized"] for finding in findings)
    return f"{recognized}/{len(findings)}" + (f" = {recognized / len(findings):.0%}" if findings else "")


def ratio(later, first):
    inner = later.report["seconds"] / first.report["seconds"]
    return f"{later.wall / first.wall:.0%} wall, {later.cpu / first.cpu:.0%} CPU, {inner:.0%} without start-up"


def curve(agent, clone, commits, home):
    """Prints a row for each commit. Returns whether memory changed no result."""
    print(f"\n{agent}\nrun  wall s  CPU s  no memory: CPU s  examined  findings  of a known pattern")
    runs, same, seen, unseen = [], True, set(), []
    for number, commit in enumerate(commits, 1):
        git(clone, "checkout", "--quiet", commit)
        # The run without memory goes first, so that no timed run pays for compiling or a cold disk.
        plain = run(agent, clone, home, "--no-memory")
        runs.append(latest := (steady if number in (1, len(commits)) else run)(agent, clone, home))
        findings = latest.report["findings"]
        same &= latest.found == plain.found
        unseen += [finding for finding in findings if seen and finding["path"] not in seen]
        seen.update(git(clone, "ls-files", "-z").split("\0"))
        print(
            f"{number:3}  {latest.wall:6.2f}  {latest.cpu:5.2f}  {plain.cpu:16.2f}  "
            f"{latest.report['examined']:8}  {len(findings):8}  {share(findings)}"
        )
    typical = median(one.cpu for one in runs[1:]) / runs[0].cpu
    print(f"last run against the first: {ratio(runs[-1], runs[0])}; median of the later runs {typical:.0%} CPU")
    print(f"of a known pattern, in files that these commits added: {share(unseen)}")
    return same


def second_run(agent, clone, home):
    first, second = steady(agent, clone, home), steady(agent, clone, home)
    print(f"second run on one target against the first: {ratio(second, first)}")
    # A copy has the same patterns, but no file that the agent has seen.
    with tempfile.TemporaryDirectory() as copy:
        git(clone, "clone", "--quiet", "--shared", ".", copy)
        print(f"with its patterns, but no file to skip: {ratio(steady(agent, copy, home), first)}")
    return second.found == first.found


def held_out(agent, clone, home):
    """Few commits add files, so also hide every fifth file with findings, learn, and put them back."""
    hidden = sorted({finding["path"] for finding in run(agent, clone, home, "--no-memory").report["findings"]})[::5]
    for path in hidden:
        os.remove(os.path.join(clone, path))
    run(agent, clone, home)
    git(clone, "checkout", "--quiet", "--", ".")
    findings = [finding for finding in run(agent, clone, home).report["findings"] if finding["path"] in hidden]
    print(f"of a known pattern, in {len(hidden)} files held out: {share(findings)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repository")
    parser.add_argument(
        "--agent", action="append", help="a name or an agent's folder; default: those that need no report"
    )
    parser.add_argument("--commits", type=int, default=20)
    options = parser.parse_args()
    commits = git(options.repository, "rev-list", "--first-parent", f"-{options.commits}", "HEAD").split()[::-1]
    print(f"{len(commits)} commits up to {commits[-1][:10]}")
    same = True
    for agent in options.agent or [name for name in BUILT_IN if name != "test-coverage-analyzer"]:
        with tempfile.TemporaryDirectory() as scratch:
            clone = os.path.join(scratch, "clone")
            git(options.repository, "clone", "--quiet", "--shared", ".", clone)
            same &= curve(agent, clone, commits, os.path.join(scratch, "curve"))
            same &= second_run(agent, clone, os.path.join(scratch, "second"))
            held_out(agent, clone, os.path.join(scratch, "held-out"))
    print(f"\nmemory changed {'no' if same else 'SOME'} findings")
    sys.exit(not same)


if __name__ == "__main__":
    main()
