"""Review's first part: the rules that wait, one screen each."""

from __future__ import annotations

import re

from memloop import instructions
from memloop.cli import screen
from memloop.cli.common import ask, say
from memloop.errors import MemloopError
from memloop.learnings import Learnings
from memloop.ledger.entry import Entry
from memloop.ledger.folding import rules
from memloop.write import promotion


class Quit(Exception):
    """The person has had enough. Every decision so far is already written."""


def choose(menu: str) -> str:
    """One of the keys that `menu` shows in brackets, or "s" to skip."""
    menu += "  [s]kip  [q]uit"
    key = ask(menu, "".join(re.findall(r"\[(\w)\]", menu)))
    if key == "q":
        raise Quit
    return key


def show_lesson(entry: Entry, rows: int = 3) -> None:
    screen.labelled("  Lesson    ", f"{entry.subject}: {entry.what}", rows)
    screen.labelled("  Fix       ", entry.action, rows)
    seen = f"seen {entry.count}×, prevented {entry.prevented}×, {entry.severity}, from {entry.source}"
    days = " to ".join(dict.fromkeys(filter(None, (entry.date, entry.last_seen[:10]))))
    screen.labelled("  Evidence  ", f"{seen}, {days}" if days else seen)


def decidable(learnings: Learnings, ref: str) -> Entry:
    """The entry whose rule a person is about to decide on."""
    entry = learnings.get(ref)
    if entry.scope:
        raise MemloopError(f"{ref} is another folder's entry; decide on it there, or with --global")
    entry = learnings.get(entry.merged_into) if entry.merged_into else entry
    if entry.status == "promoted":
        raise MemloopError(f"the rule of {entry.ref} is in {entry.target}; to withdraw it, retire the entry and review")
    return entry


class Proposal:
    """A rule on its way to a file."""

    def __init__(self, learnings: Learnings, entry: Entry, target: str | None = None) -> None:
        self.learnings, self.entry = learnings, entry
        self.rule = entry.rule or rules.propose(entry)
        self.target = target or promotion.target_of(entry, learnings.workspace, learnings.config)

    def document(self) -> instructions.InstructionFile:
        return instructions.with_rule(self.learnings.workspace, self.target, self.entry.key, self.rule)

    def show(self, heading: str) -> instructions.InstructionFile | None:
        """Print the rule, its evidence and the diff. Returns the file to write, unless it is refused."""
        screen.title(f"{heading} · {self.entry.ref}")
        screen.labelled("  Rule      ", self.rule, bold=True)
        for name, rival in self.entry.rivals:
            screen.labelled("  Or        ", f"{rival} (another {name})")
        show_lesson(self.entry)
        try:
            document = self.document()
        except MemloopError as error:
            screen.labelled("  Target    ", str(error) if self.target else "none yet", fg="red")
            return None
        screen.labelled("  Target    ", self.target + " (a new file)" * (not document.existed))
        screen.diff(document.diff())
        return document

    def decide(self, heading: str) -> None:
        """Ask until the person approves, rejects or skips."""
        while True:
            document = self.show(heading)
            key = choose("[a]pprove  " * bool(document) + "[e]dit  [t]arget  [r]eject")
            try:
                if key == "e":
                    self._stage(rule=promotion.checked_rule(screen.read_line("Rule", self.rule)))
                elif key == "t":
                    self._retarget(screen.read_line("Target", self.target))
                else:
                    return self.approve(document) if key == "a" and document else self._pass(key)
            except MemloopError as error:
                say(str(error), fg="red")

    def _pass(self, key: str) -> None:
        if key == "r":
            self.reject()

    def _retarget(self, target: str) -> None:
        instructions.checked_path(self.learnings.workspace, target)
        self._stage(target=target)

    def _stage(self, **values: str) -> None:
        """Keep a new rule or target, even if the person then skips."""
        self.entry = self.learnings.write(lambda change: change.assign(self.entry, "propose", **values))
        vars(self).update(values)

    def approve(self, document: instructions.InstructionFile) -> None:
        self.learnings.write(lambda change: promotion.approve(change, self.entry, self.rule, document))
        say(f"Written to {document.name}.", fg="green")

    def reject(self) -> None:
        self.learnings.write(lambda change: promotion.reject(change, self.entry))
        say("Rejected. The lesson is still recalled.")


def walk(learnings: Learnings, offered: set[str]) -> None:
    """Offer each waiting rule whose key is not yet in `offered`."""
    waiting = [entry for entry in learnings.queue() if entry.key not in offered]
    for number, entry in enumerate(waiting, 1):
        offered.add(entry.key)
        by_hand = ", marked approved but not yet written" * (entry.status == "approved")
        Proposal(learnings, entry).decide(f"Rule {number} of {len(waiting)}{by_hand}")
