"""The rules that wait, one screen each."""

import re
from collections.abc import Sequence

from memloop import instructions
from memloop.cli import screen
from memloop.cli.common import ask, say
from memloop.errors import MemloopError
from memloop.instructions import readers
from memloop.learnings import Learnings
from memloop.ledger.entry import Entry
from memloop.ledger.folding import rules
from memloop.review import decisions


class Quit(Exception):
    """The person has had enough. Every decision so far is already written."""


def choose(menu: str) -> str:
    """One of the keys that `menu` shows in brackets, or "s" to skip."""
    menu += "  [s]kip  [q]uit"
    key = ask(menu, "".join(re.findall(r"\[(\w)\]", menu)))
    if key == "q":
        raise Quit
    return key


def show_lesson(entry: Entry, *, beside: str = "") -> None:
    """Print an entry and its evidence, less the texts that stand in `beside`, which is on the screen too."""
    subject, what, action = ("" if _is_within(part, beside) else rules.visible(part) for part in entry.texts)
    if beside and entry.kind == "learning" and not what:
        subject = ""  # A category says nothing by itself.
    screen.labelled("  Lesson    ", ": ".join(filter(None, (subject, what))), 3)
    screen.labelled("  Fix       ", action, 3)
    seen = f"seen {entry.count}×, prevented {entry.prevented}×, {entry.severity}, from {entry.source}"
    days = " to ".join(dict.fromkeys(filter(None, (entry.date, entry.last_seen[:10]))))
    screen.labelled("  Evidence  ", f"{seen}, {days}" if days else seen)


def _is_within(part: str, whole: str) -> bool:
    """Whether `whole` has the words of `part`. A rule may have put the first of several in the imperative."""
    words, others = (re.findall(r"\w+", rules.visible(text).casefold()) for text in (part, whole))
    return f" {' '.join(words[1:] if len(words) > 2 else words)} " in f" {' '.join(others)} "


class Proposal:
    """The screen for one rule and the file that it is to go to."""

    def __init__(self, learnings: Learnings, entry: Entry, target: str | None = None) -> None:
        self.learnings, self.entry = learnings, entry
        self.rule = rules.visible(entry.rule or rules.propose(entry))
        self.target = target or decisions.target_of(learnings, entry)

    def document(self) -> instructions.InstructionFile:
        entry, workspace = self.entry, self.learnings.workspace
        if not self.target and (default := instructions.default_target(workspace, entry.folders)):
            raise MemloopError(f"{default} says that it is generated; name its source as the target")
        return instructions.with_rule(workspace, self.target, entry.key, self.rule, entry.files)

    def show(self, heading: str) -> instructions.InstructionFile | None:
        """Print the evidence, and the rule as a diff. Returns the file to write, unless it is refused."""
        screen.title(f"{heading} · {self.entry.ref}")
        show_lesson(self.entry, beside=self.rule)
        for name, rival in self.entry.rivals:
            screen.labelled("  Or        ", f"{rules.visible(rival)} (another {name})")
        try:
            document = self.document()
        except MemloopError as error:
            screen.labelled("  Rule      ", self.rule, bold=True)
            unnamed = self.learnings.workspace.is_global and not self.target
            screen.labelled("  Target    ", "none yet" if unnamed else str(error), fg="red")
            return None
        screen.labelled("  Target    ", self.target if document.existed else f"{self.target} (a new file)")
        if not (diff := document.diff()):
            screen.labelled("  Rule      ", f"{self.rule} (it stands there already)", bold=True)
        screen.diff(diff)
        for line in decisions.lines_like(self.learnings.workspace, self.entry, document):
            screen.labelled("  Like it   ", line, 2, fg="yellow")
        for caveat in instructions.caveats(self.learnings.workspace, document, self.entry.key):
            screen.labelled("  Warning   ", caveat, fg="yellow")
        return document

    def decide(self, heading: str) -> None:
        """Ask until the person approves, rejects or skips."""
        while True:
            document = self.show(heading)
            menu = "[e]dit  [t]arget  [r]eject"
            if document and self.imports():
                menu = f"approve and [i]mport  {menu}"
            key = choose(f"[a]pprove  {menu}" if document else menu)
            try:
                if key == "e":
                    self.entry = decisions.reword(self.learnings, self.entry, screen.read_line("Rule", self.rule))
                    self.rule = self.entry.rule
                elif key == "t":
                    target = screen.read_line("Target", self.target)
                    self.entry, self.target = decisions.retarget(self.learnings, self.entry, target), target
                elif key in "ai" and document:
                    return self.approve(document, self.imports() if key == "i" else ())
                elif key == "r":
                    return self.reject()
                else:
                    return None
            except MemloopError as error:
                say(str(error), fg="red")

    def imports(self) -> list[tuple[str, str]]:
        """The lines that would make further hosts read the target, each after the name of its file."""
        workspace = self.learnings.workspace
        offers = (
            readers.import_line(host, workspace, self.target) for host in readers.missing_it(workspace, self.target)
        )
        return [offer for offer in offers if offer]

    def approve(self, document: instructions.InstructionFile, imports: Sequence[tuple[str, str]] = ()) -> None:
        decisions.approve(self.learnings, self.entry, self.rule, document)
        say(f"Written to {document.name}.", fg="green")
        for name, line in imports:
            holder = instructions.InstructionFile(self.learnings.workspace, name)
            holder.append([line])
            holder.write()
            say(f"Added {line} to {name}.", fg="green")

    def reject(self) -> None:
        decisions.reject(self.learnings, self.entry)
        say("Rejected. The lesson is still recalled.")


def walk(learnings: Learnings, offered: set[str]) -> None:
    """Offer each waiting rule whose key is not yet in `offered`."""
    waiting = [entry for entry in learnings.queue() if entry.key not in offered]
    for number, entry in enumerate(waiting, 1):
        offered.add(entry.key)
        by_hand = ", marked approved but not yet written" if entry.status == "approved" else ""
        Proposal(learnings, entry).decide(f"Rule {number} of {len(waiting)}{by_hand}")
