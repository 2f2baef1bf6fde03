"""Random three-branch histories in real git, checked against a model that knows only what was done.

MEMLOOP_HISTORIES=200 plays the full run.
"""

import os
import random
from dataclasses import dataclass

import pytest

from memloop import Learnings
from memloop.ledger import checks
from memloop.ledger.entry import SEVERITIES
from tests.support import commit, git, lost, put_back

BRANCHES = ("main", "left", "right")
LOSSES = ("reset", "clean", "worktree")


@dataclass(frozen=True, eq=False)
class Deed:
    """One thing that an agent did to an entry, and the deeds that it knew of."""

    order: int
    key: str
    field: str
    value: object
    knew: frozenset


def latest(deeds, key, field):
    """The values that nobody overrode, oldest first. There are several when they were concurrent."""
    own = [deed for deed in deeds if (deed.key, deed.field) == (key, field)]
    heads = [deed for deed in own if not any(deed in other.knew for other in own)]
    return [deed.value for deed in sorted(heads, key=lambda deed: deed.order)]


def roots(deeds, keys):
    links = {key: into[-1] for key in keys if (into := latest(deeds, key, "merged"))}
    for start in sorted(links):
        chain = [start]
        while chain[-1] in links and links[chain[-1]] not in chain:
            chain.append(links[chain[-1]])
        if chain[-1] in links:
            del links[min(chain[chain.index(links[chain[-1]]) :])]

    def root(key):
        return root(links[key]) if key in links else key

    return {key: root(key) for key in keys}


def expected(deeds):
    born = {deed.key: deed.value for deed in deeds if deed.field == "born"}
    root_of, entries = roots(deeds, born), {}
    for key, action in born.items():
        lesson = {key} | {other for other in born if root_of[other] == key}
        severities = [s for part in lesson for s in latest(deeds, part, "severity") or ["medium"]]
        entries[key] = {
            "count": sum(deed.key in lesson and deed.field in ("born", "seen") for deed in deeds),
            "prevented": sum(deed.key in lesson and deed.field == "prevented" for deed in deeds),
            "action": (latest(deeds, key, "action") or [action])[-1],
            "severity": max(severities, key=SEVERITIES.index),
            "retired": bool(latest(deeds, key, "retired")),
            "merged_into": root_of[key] if root_of[key] != key else "",
        }
    return entries


class History:
    def __init__(self, repo, seed):
        self.repo, self.random, self.order = repo, random.Random(seed), 0
        self.learnings = Learnings.init(repo)
        self.branch, self.deeds, self.commits = "main", {"main": set()}, []
        # A cherry-pick out of order may bring earlier rows along. Until their commits follow, only git knows.
        self.owed = {name: set() for name in BRANCHES}
        self.born, self.ever_done = {}, set()  # in the whole clone, whatever git did since
        for _ in range(3):
            self.log()
        commit(repo)
        for name in BRANCHES[1:]:
            git(repo, "branch", name)
            self.deeds[name] = set(self.deeds["main"])

    def did(self, key, field, value=None):
        self.order += 1
        if field == "born":
            self.born.setdefault(key, self.order)
        deed = Deed(self.order, key, field, value, frozenset(self.deeds[self.branch]))
        self.deeds[self.branch].add(deed)
        self.ever_done.add(deed)

    def by_birth(self, entries):
        """In an order that random keys and today's date do not change, so that a seed plays one history."""
        return sorted(entries, key=lambda entry: self.born[entry.key])

    def log(self):
        name = f"tool{self.random.randrange(12)}"
        known = [entry for entry in self.learnings.entries(all=True) if entry.subject == name]
        kind = "error" if int(name[4:]) % 3 else "learning"
        result = self.learnings.log(kind, name, f"{name} broke", f"mend {name}", new=True)
        assert result.entry.count >= 1 and result.entry not in known
        self.did(result.entry.key, "born", f"mend {name}")

    def act(self):
        entries = self.by_birth(self.learnings.entries())
        verb = self.random.choice(["log"] * 2 + ["repeat"] * 4 + ["prevented", "edit", "raise", "merge", "retire"])
        if verb == "log" or len(entries) < 2:
            return self.log()
        entry, other = self.random.sample(entries, 2)
        if verb in ("repeat", "prevented"):
            getattr(self.learnings, verb)(entry.key)
            return self.did(entry.key, "seen" if verb == "repeat" else verb)
        if verb == "edit":
            self.learnings.edit(entry.key, action=f"fix number {self.order}")
            return self.did(entry.key, "action", f"fix number {self.order}")
        if verb == "raise":
            return self.raise_severity(entry)
        if verb == "merge":
            self.learnings.merge(entry.key, other.key)
            return self.did(entry.key, "merged", other.key)
        self.learnings.retire(entry.key)
        return self.did(entry.key, "retired", True)

    def raise_severity(self, entry):
        severity = self.random.choice(SEVERITIES)
        members = [other.key for other in self.learnings.entries(all=True) if other.merged_into == entry.key]
        self.learnings.edit(entry.key, severity=severity)
        for key in (entry.key, *members):
            self.did(key, "severity", severity)

    def work(self, first=lambda: None):
        before = frozenset(self.deeds[self.branch])
        first()
        for _ in range(self.random.randint(1, 3)):
            self.act()
        if self.branch == "main" or not git(self.repo, "remote"):
            self.check_files_are_settled()
        commit(self.repo)
        name = git(self.repo, "rev-parse", "HEAD").strip()
        self.commits.append((name, before, self.deeds[self.branch] - before))

    def count_by_hook(self):
        """Returns the deed, which no reset, clean or removal may undo."""
        entry = self.random.choice(self.by_birth(self.learnings.entries(all=True)))
        before = set(self.deeds[self.branch])
        self.learnings.observe(entry, "seen", by="")  # A repeat would absorb one that is marked as a hook's.
        self.did(entry.key, "seen")
        return self.deeds[self.branch] - before

    def clean(self):
        self.count_by_hook()
        git(self.repo, "clean", "-fdx")

    def discard(self, how):
        """Work without committing, and let git throw that away. Then put some of the new lessons back."""
        deeds, main, linked = set(self.deeds[self.branch]), self.learnings, self.repo.parent / "linked"
        if how == "worktree":
            git(self.repo, "worktree", "add", "--detach", str(linked))
            self.learnings = Learnings.open(linked)
        known = expected(deeds)
        deeds |= self.count_by_hook()
        self.log(), self.act(), self.act()
        done, self.deeds[self.branch] = self.deeds[self.branch], deeds
        if how == "worktree":
            self.learnings.close()
            git(self.repo, "worktree", "remove", "--force", str(linked))
        else:
            git(self.repo, "add", "-A")
            git(self.repo, "reset", "--hard")
        self.learnings = main
        if self.random.random() < 0.5:
            git(self.repo, "clean", "-fdx")
        self.check()
        offered = {entry.key: entry for entry in lost(main)}
        taken = expected(done)
        for key in sorted(taken.keys() - known.keys(), key=self.born.get):
            parts = {key} | {other for other in taken if taken[other]["merged_into"] == key}
            earlier = [deed for deed in self.ever_done - done if deed.key in parts]
            if parts != {key} or earlier or taken[key]["merged_into"]:
                continue  # The backup has what every branch did to an entry, and the model only what this one did.
            assert (key in offered) != taken[key]["retired"]
            if key in offered:
                assert {name: getattr(offered[key], name) for name in taken[key]} == taken[key]
            if key in offered and self.random.random() < 0.5:
                put_back(main, [offered[key]])
                deeds |= {deed for deed in done if deed.key == key}

    def combine(self, verb, *arguments):
        """Git may take a new branch file for a renamed one that was collected. Mend that as the manual says."""
        git(self.repo, verb, *arguments, check=False)
        while unmerged := git(self.repo, "diff", "--name-only", "--diff-filter=U").split():
            assert all(".branch-" in name for name in unmerged)
            checks.repair(self.learnings.workspace)
            git(self.repo, "add", ".learnings")
            if "--squash" not in arguments:
                git(self.repo, "-c", "core.editor=true", verb, "--continue", check=False)

    def take(self, other, how):
        if how == "merge":
            self.combine("merge", "--no-edit", other)
        elif how == "rebase":
            self.combine("rebase", other)
        else:
            self.combine("merge", "--squash", other)
            commit(self.repo)
        self.deeds[self.branch] |= self.deeds[other]
        self.owed[self.branch] |= self.owed[other]

    def stash_around_merge(self, other):
        self.act()
        git(self.repo, "add", "-A")
        git(self.repo, "stash")
        self.take(other, "merge")
        git(self.repo, "stash", "pop")
        commit(self.repo)

    def cherry_pick(self):
        absent = [entry for entry in self.commits if not entry[2] <= self.deeds[self.branch]]
        if absent:
            name, before, deeds = self.random.choice(absent)
            self.combine("cherry-pick", "--keep-redundant-commits", name)
            self.deeds[self.branch] |= deeds
            self.owed[self.branch] |= before

    def switch(self, branch):
        self.branch = branch
        git(self.repo, "checkout", "-q", branch)

    def step(self):
        branch, other = self.random.sample(BRANCHES, 2)
        self.switch(branch)
        exact = self.owed[branch] <= self.deeds[branch]
        move = self.random.choice(["work"] * 6 + ["merge", "rebase", "squash", "stash", "pick", *LOSSES])
        if move == "work" and exact:
            self.work()
        elif move in LOSSES and exact:
            self.work(self.clean if move == "clean" else lambda: self.discard(move))
        elif move == "stash" and exact:
            self.stash_around_merge(other)
        elif move == "pick":
            self.cherry_pick()
        else:
            self.take(other, move if move in ("rebase", "squash") else "merge")
        self.check()

    def check(self):
        if self.owed[self.branch] <= self.deeds[self.branch]:
            wanted = expected(self.deeds[self.branch])
            found = {entry.key: entry for entry in self.learnings.entries(all=True)}
            assert found.keys() == wanted.keys()
            assert {key: {name: getattr(found[key], name) for name in wanted[key]} for key in wanted} == wanted
            due = {key for key, entry in found.items() if entry.count >= 3 or entry.severity == "critical"}
            assert {entry.key for entry in self.learnings.queue()} == {key for key in due if found[key].active}
            absent = self.born.keys() - found.keys()
            put_away = {deed.key for deed in self.ever_done if deed.field in ("merged", "retired")}
            on_a_branch = {deed.key for deeds in self.deeds.values() for deed in deeds}
            offered = {entry.key for entry in lost(self.learnings)}
            assert absent - put_away - on_a_branch <= offered <= absent - on_a_branch
        assert git(self.repo, "status", "--porcelain") == ""

    def check_files_are_settled(self):
        entries = self.learnings.entries(all=True)
        folder = self.repo / ".learnings"
        lines = [line for name in ("errors.md", "learnings.md") for line in entry_lines(folder / name)]
        assert len(lines) == len(entries) == len({entry.id for entry in entries})
        for entry in entries:
            numbers = f"count:{entry.count} | prevented:{entry.prevented} "
            assert any(f"id:{entry.id} | {entry.subject} |" in line and numbers in line for line in lines)
        queued = sorted(line.split()[1] for line in entry_lines(folder / "promotion-queue.md"))
        assert queued == sorted(f"id:{entry.id}" for entry in self.learnings.queue())


def entry_lines(path):
    return [line for line in path.read_text().splitlines() if line.startswith("[2")]


@pytest.mark.parametrize("seed", range(int(os.environ.get("MEMLOOP_HISTORIES", "6"))))
@pytest.mark.parametrize("has_remote", [False, True])
def test_every_entry_and_count_is_exact_after_a_random_history(repo, seed, has_remote):
    history = History(repo, seed)
    if has_remote:
        git(repo, "remote", "add", "origin", "../server.git")
    for _ in range(24):
        history.step()
    history.switch("main")
    for other in BRANCHES[1:]:
        history.take(other, "merge")
    assert history.owed["main"] <= history.deeds["main"]
    history.check()

    history.work()
    history.check()
    assert checks.check(history.learnings.workspace) == []
    history.learnings.caught_up().delete()
    history.check()
