"""Review at a terminal: what is new, cures, lost lessons, repeats, the queue, drafts and what went stale."""

from collections.abc import Callable
from typing import Any

from memloop import instructions
from memloop.capture import drafts
from memloop.cli import queue, screen
from memloop.cli.common import confirm, say
from memloop.cli.queue import Proposal, choose, show_lesson
from memloop.errors import MemloopError
from memloop.hosts import HOSTS, host_named
from memloop.instructions import readers
from memloop.learnings import Learnings
from memloop.ledger.entry import Entry
from memloop.ledger.folding import rules
from memloop.mirror import backup
from memloop.recall import cures, rests
from memloop.review import decisions, findings, news
from memloop.review.findings import Concern, DraftConcern, OrphanConcern, RequestConcern
from memloop.text import plural
from memloop.write import answers, edits

_LISTED = 10


def _news(learnings: Learnings) -> None:
    """One screen of what is new since the person's last review."""
    found = news.since_last_review(learnings)
    if not found:
        return
    screen.title(f"New since your last review: {plural(len(found), 'lesson')}")
    for verb, entry in found[:_LISTED]:
        words = " → ".join(filter(None, (entry.what, entry.action)))
        say("  " + screen.fit(f"{verb:<8}{entry.ref}  {words}", screen.columns() - 2))
        screen.labelled("          stops ", news.what_it_stops(entry), 1, fg="yellow")
    if len(found) > _LISTED:
        say(f"  … and {len(found) - _LISTED} more")
    key = choose("[k]eep all  [o]ne by one")
    if key == "k":
        news.mark_seen(learnings, [entry for _, entry in found])
    for number, (verb, entry) in enumerate(found if key == "o" else [], 1):
        screen.title(f"{verb.title()}, {number} of {len(found)} · {entry.ref}")
        try:
            _one_new(learnings, learnings.get(entry.key))
        except MemloopError as error:
            say(str(error), fg="red")


def _one_new(learnings: Learnings, entry: Entry) -> None:
    show_lesson(entry)
    screen.labelled("  Stops     ", news.what_it_stops(entry), fg="yellow")
    key = choose("[k]eep  [e]dit  [m]ove  [r]etire" if entry.active else "[k]eep it retired")
    if key == "e":
        name = "action" if entry.action else "what"
        entry = learnings.edit(entry.key, **{name: screen.read_line("Lesson", getattr(entry, name))})
    elif key == "m":
        places = {"t": "team", "p": "personal", "g": "global"}
        key = choose("to [t]eam  [p]ersonal  [g]lobal")
        entry = learnings.move(entry.key, places[key]) if key in places else entry
    elif key == "r":
        entry = learnings.retire(entry.key)
    if key != "s":
        news.mark_seen(learnings, [entry])


def _applies(name: str, entry: Entry) -> bool:
    """Whether a host can make an entry's cure. One whose hooks are a script of ours sets only variables."""
    host = host_named(name)
    return host.applies_cures and (not host.plugin or cures.are_variables(cures.proposed(entry)))


def show_cure(learnings: Learnings, entry: Entry, heading: str) -> None:
    """Print a lesson, exactly what its cure sets, and where that will hold."""
    screen.title(f"{heading} · {entry.ref}")
    show_lesson(entry)
    for setting in cures.proposed(entry):
        say(f"  Sets      {setting}", bold=True)
    titles = " and ".join(host.title for host in map(host_named, HOSTS) if _applies(host.name, entry))
    screen.labelled(
        "  Where     ", f"in the shell of {titles}, for you, in this clone. $ROOT is {learnings.workspace.checkout}"
    )


def decide_cure(learnings: Learnings, entry: Entry, *, approved: bool) -> None:
    workspace = learnings.workspace
    cures.Cures(workspace).decide(entry, approved=approved)
    if not approved:
        say("It is not set. The lesson works as before.")
        return
    say("Approved. It holds from the next conversation on.", fg="green")
    hosts = readers.installed(workspace)
    if not hosts or not all(_applies(host.name, entry) for host in hosts):
        say("For any other agent, add this to your shell's profile:")
        say(cures.script(cures.proposed(entry), workspace, follows=False).rstrip())


def _cure(learnings: Learnings, finding: Concern, heading: str) -> None:
    (entry,) = finding.entries
    show_cure(learnings, entry, heading)
    is_in_force = cures.Cures(learnings.workspace).in_force([entry])
    screen.labelled("  Warning   ", finding.reason if is_in_force else "", fg="yellow")
    if (key := choose("[k]eep it  [r]eject" if is_in_force else "[a]pprove  [r]eject")) != "s":
        decide_cure(learnings, entry, approved=key != "r")


def _lost(learnings: Learnings, finding: Concern, heading: str) -> None:
    """Ask once for all the lost lessons, since one `git clean` can take hundreds."""
    entries = finding.entries
    screen.title(heading)
    screen.labelled("  Why       ", finding.reason, bold=True)
    if len(entries) <= 1:  # There is none if git could not be asked.
        for entry in entries:
            _offer_one(learnings, entry)
        return
    for number, entry in enumerate(entries[:_LISTED], 1):
        screen.labelled(f"{number:>3}. ", f"{entry.subject}: {entry.what}", 1)
    if len(entries) > _LISTED:
        say(f"     … and {len(entries) - _LISTED} more")
    key = choose("[p]ut all back  [f]orget all  [o]ne by one")
    if key != "o":
        _decide(learnings, entries, key)
        return
    for number, entry in enumerate(entries, 1):
        screen.title(f"Lesson {number} of {len(entries)}")
        _offer_one(learnings, entry)


def _offer_one(learnings: Learnings, entry: Entry) -> None:
    show_lesson(entry)
    _decide(learnings, [entry], choose("[p]ut it back  [f]orget it"))


def _decide(learnings: Learnings, entries: list[Entry], key: str) -> None:
    if key == "p":
        learnings.write(lambda change: [change.put_back(entry.key) for entry in entries])
        say(f"Put back {plural(len(entries), 'lesson')}.", fg="green")
    elif key == "f":
        backup.forget(learnings.workspace, entries)
        say(f"Forgot {plural(len(entries), 'lesson')}.", fg="green")


def walk(learnings: Learnings) -> None:
    """Offer every finding and every waiting rule. Rules come once it is settled which lessons are one, and hold."""
    _news(learnings)
    offered: set[str] = set()
    for kind, found in findings.by_kind(learnings):
        heading, offer = _SCREENS[kind]
        for number, finding in enumerate(found, 1):
            try:
                offer(learnings, finding, f"{heading} {number} of {len(found)}")
            except MemloopError as error:
                say(str(error), fg="red")
        if kind == "contradiction":
            queue.walk(learnings, offered)
    queue.walk(learnings, offered)


def _show_briefly(number: int, entry: Entry, rows: int, *, with_fix: bool = True) -> None:
    seen = f" ({entry.count}×)" if entry.count > 1 else ""
    screen.labelled(f"{number:>3}. ", f"{entry.ref}{seen} {entry.subject}: {entry.what}", rows)
    if with_fix and (rows > 1 or number == 1):
        screen.labelled("     → ", entry.action, rows, dim=True)


def _repeats(learnings: Learnings, group: Concern, heading: str) -> None:
    screen.title(heading)
    for number, entry in enumerate(group.entries, 1):
        said = any(entry.action == earlier.action for earlier in group.entries[: number - 1])
        _show_briefly(number, entry, 2 if len(group.entries) <= 5 else 1, with_fix=not said)
    kept, *others = group.entries
    key = choose("[m]erge into 1  [p]ick  [n]ot the same" if len(others) > 1 else "[m]erge into 1  [n]ot the same")
    if key == "n":
        decisions.keep_apart(learnings, group.entries)
    elif key != "s":
        same = others if key == "m" else _pick(others)
        root = decisions.merge(learnings, kept, same, [entry for entry in others if entry not in same])
        if same:
            queued = " Its rule is in the queue." if root.status == "pending" else ""
            say(f"Merged: seen {root.count}×.{queued}", fg="green")


def _pick(others: list[Entry]) -> list[Entry]:
    chosen = []
    for number, entry in enumerate(others, 2):
        _show_briefly(number, entry, 3)
        if confirm("The same as 1?"):
            chosen.append(entry)
    return chosen


def _contradiction(learnings: Learnings, pair: Concern, heading: str) -> None:
    older, newer = (learnings.get(entry.key) for entry in pair.entries)
    if not (older.active and newer.active):
        return
    screen.title(heading)
    _show_briefly(1, older, 3)
    _show_briefly(2, newer, 3)
    key = choose("only [1] holds  only [2] holds  [b]oth hold")
    if key == "b":
        decisions.keep_apart(learnings, [older, newer])
    elif key != "s":
        right, wrong = (older, newer) if key == "1" else (newer, older)
        decisions.prefer(learnings, right, wrong)
        say(f"{wrong.ref} is no longer recalled.", fg="green")


def _draft(learnings: Learnings, finding: DraftConcern, heading: str) -> None:
    draft = finding.draft
    screen.title(f"{heading} · seen in {len(draft.conversations)} conversations")
    screen.labelled("  Failed    ", draft.command, 3)
    screen.labelled("  With      ", draft.error, 3)
    screen.labelled("  Then ran  ", draft.fix, 3)
    key = choose("[l]og it  [d]ismiss")
    if key == "l":
        say(answers.logged(decisions.log_draft(learnings, draft), learnings.workspace.root), fg="green")
    elif key == "d":
        drafts.dismiss(learnings.workspace, draft)


def _request(learnings: Learnings, finding: RequestConcern, heading: str) -> None:
    request = finding.request
    screen.title(heading)
    screen.labelled("  You said  ", request.words)
    key = choose("[r]emember it  [e]dit and remember  [d]ismiss")
    if key == "d":
        drafts.dismiss(learnings.workspace, request)
    elif key != "s":
        words = request.words if key == "r" else screen.read_line("Lesson", request.words)
        say(answers.logged(decisions.log_request(learnings, request, words), learnings.workspace.root), fg="green")


def _show_finding(finding: Concern, heading: str) -> None:
    (entry,) = finding.entries
    screen.title(f"{heading} · {entry.ref}")
    screen.labelled("  Why       ", finding.reason, bold=True)
    show_lesson(entry, beside=entry.rule if entry.status == "promoted" else "")


def _show_withdrawal(learnings: Learnings, entry: Entry) -> instructions.InstructionFile:
    """Show how the file changes if the rule goes. Returns the file without it."""
    document = instructions.without_rule(learnings.workspace, findings.file_of(learnings, entry), entry.key)
    if document.diff():
        screen.labelled("  Rule in   ", document.name)
    else:
        screen.labelled("  Rule      ", f"{entry.rule} (no longer in {document.name})")
    screen.diff(document.diff())
    return document


def _withdraw(learnings: Learnings, entry: Entry, document: instructions.InstructionFile) -> None:
    decisions.withdraw(learnings, entry, document)
    say(f"Withdrawn from {document.name}.", fg="green")


def _missing(learnings: Learnings, finding: Concern, heading: str) -> None:
    (entry,) = finding.entries
    proposal = Proposal(learnings, entry)
    while True:
        document = proposal.show(heading)
        key = choose(f"{'write it [a]gain  ' if document else ''}[t]arget  [w]ithdraw")
        if key != "t":
            break
        proposal.target = screen.read_line("Target", proposal.target)
    if key == "a" and document:
        proposal.approve(document)
    elif key == "w":
        decisions.withdraw(learnings, entry, None)
        say("Withdrawn. The lesson is still recalled.", fg="green")


def _stale(learnings: Learnings, finding: Concern, heading: str) -> None:
    (entry,) = finding.entries
    _show_finding(finding, heading)
    document = _show_withdrawal(learnings, entry) if entry.status == "promoted" else None
    menu = f"[r]etire{' it and its rule' if document else ''}  [k]eep: it still holds"
    if rests.Rests(learnings.workspace).why(entry):
        menu += ", so wake it  [l]et it rest  [n]ever stop for it"
    key = choose(menu)
    if key != "s":
        rests.note_review(learnings.workspace, entry)
    if key == "k":
        decisions.keep_stale(learnings, entry)
    elif key == "n":
        decisions.switch_stops_off(learnings, entry)
    elif key == "r":
        if document:
            _withdraw(learnings, entry, document)
        say(f"Retired {learnings.retire(entry.key).ref}.", fg="green")


def _obsolete(learnings: Learnings, finding: Concern, heading: str) -> None:
    (entry,) = finding.entries
    _show_finding(finding, heading)
    document = _show_withdrawal(learnings, entry)
    key = choose("[w]ithdraw  [k]eep the rule")
    if key == "w":
        _withdraw(learnings, entry, document)
    elif key == "k":
        decisions.keep_obsolete_rule(learnings, entry)


def _orphan(learnings: Learnings, finding: OrphanConcern, heading: str) -> None:
    document = instructions.without_rule(learnings.workspace, finding.file, finding.key)
    screen.title(f"{heading} · {document.name}")
    screen.diff(document.diff())
    say("  Its entry was deleted. To keep the rule as your own, delete its memloop comment.")
    if choose("[w]ithdraw") == "w":
        document.write()
        say(f"Withdrawn from {document.name}.", fg="green")


def _doubtful_rule(learnings: Learnings, finding: Concern, heading: str) -> None:
    (entry,) = finding.entries
    _show_finding(finding, heading)
    document = _show_withdrawal(learnings, entry)
    key = choose("r[e]word  [w]ithdraw  [k]eep")
    if key == "w":
        _withdraw(learnings, entry, document)
    elif key == "k":
        decisions.keep_rule(learnings, entry)
    elif key == "e":
        _reword(learnings, entry, screen.read_line("Rule", rules.propose(entry) if entry.outgrew_rule else entry.rule))


def _reword(learnings: Learnings, entry: Entry, rule: str) -> None:
    proposal = Proposal(learnings, entry, findings.file_of(learnings, entry))
    proposal.rule = edits.checked_rule(rule)
    document = proposal.document()
    screen.diff(document.diff())
    if confirm(f"Write this to {document.name}?"):
        proposal.approve(document)


def _rejected(learnings: Learnings, finding: Concern, heading: str) -> None:
    (entry,) = finding.entries
    Proposal(learnings, entry).decide(f"{heading}, rejected at {entry.decided_count}×")


def _wordings(learnings: Learnings, finding: Concern, heading: str) -> None:
    (entry,) = finding.entries
    for name, rival in entry.rivals:
        screen.title(f"{heading} · {entry.ref}")
        show_lesson(entry, beside=(current := getattr(entry, name)))
        screen.labelled("  1.        ", current, 6)
        screen.labelled("  2.        ", rival, 6)
        key = choose(f"keep {name} [1]  take [2]")
        if key == "2" and name == "rule" and entry.status == "promoted":
            _reword(learnings, entry, rival)
        elif key != "s":
            decisions.choose_wording(learnings, entry, name, current if key == "1" else rival)


# For each kind of finding, its heading and the function that offers it.
_SCREENS: dict[str, tuple[str, Callable[[Learnings, Any, str], None]]] = {
    "cure": ("Cure", _cure),
    "failed-cure": ("Cure that does not work", _cure),
    "lost": ("Lost lessons", _lost),
    "repeats": ("Probable repeats", _repeats),
    "contradiction": ("Contradiction", _contradiction),
    "draft": ("Draft", _draft),
    "request": ("From a past conversation", _request),
    "missing": ("Rule that left its file", _missing),
    "stale": ("Stale lesson", _stale),
    "obsolete": ("Rule without ground", _obsolete),
    "orphan": ("Rule without entry", _orphan),
    "outgrown": ("Outdated rule", _doubtful_rule),
    "relapse": ("Failing rule", _doubtful_rule),
    "rejected": ("Rejected, yet recurring", _rejected),
    "wordings": ("Two wordings", _wordings),
}
