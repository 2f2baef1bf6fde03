"""One function for each decision of review. Callers make sure that a person made it.

A `document` is an instruction file with the change that the person was shown.
"""

from memloop import clock, instructions
from memloop.capture import drafts
from memloop.errors import MemloopError
from memloop.instructions import InstructionFile
from memloop.learnings import Learnings
from memloop.ledger import keys
from memloop.ledger.entry import Entry
from memloop.ledger.folding import fields, rules
from memloop.match.words import tokens
from memloop.recall import rests, staleness
from memloop.wording import REMEMBERED
from memloop.workspace import Workspace
from memloop.write import edits, log
from memloop.write.change import Change


def decidable(learnings: Learnings, ref: str) -> Entry:
    """The entry whose rule a person is about to decide on."""
    entry = learnings.get(ref)
    if entry.scope:
        raise MemloopError(f"{ref} is another folder's entry; decide on it there, or with --global")
    entry = learnings.get(entry.merged_into) if entry.merged_into else entry
    if entry.status == "promoted":
        raise MemloopError(f"the rule of {entry.ref} is in {entry.target}; to withdraw it, retire the entry and review")
    return entry


def target_of(learnings: Learnings, entry: Entry) -> str:
    """Where a rule is to go; empty if a person must say, as when the hosts read only a generated file.

    The user's own rules can go outside any repo, so no agent gets to say where.
    """
    if learnings.workspace.is_global and entry.status != "promoted":
        return learnings.config.target
    if entry.status == "promoted" or (entry.target and _target_was_chosen(learnings, entry)):
        return entry.target
    default = instructions.default_target(learnings.workspace, entry.folders)
    return learnings.config.target or ("" if instructions.is_generated(learnings.workspace, default) else default)


def _target_was_chosen(learnings: Learnings, entry: Entry) -> bool:
    """False if the queue line only has the default of its day: hosts and files may have come since."""
    family = learnings.read(lambda mirror: mirror.catalog.family({keys.stem(entry.key)}))
    rows = [item.row for item in family if item.kind == "rows" and item.key == entry.key]
    defaults = [row.get("began", {}).get("target") for row in rows]
    return bool(fields.setters(rows, "target")) or entry.target not in defaults


def approve(learnings: Learnings, entry: Entry, rule: str, document: InstructionFile) -> None:
    """Write the rule, then record the promotion. Doing so twice is harmless."""

    def write(change: Change) -> None:
        edits.check(change.current(entry))
        document.write()
        basis = {"note.promoted": rules.basis(entry)}
        change.assign(entry, "approve", decision="promoted", rule=rule, target=document.name, **basis)

    learnings.write(write)


def reject(learnings: Learnings, entry: Entry) -> None:
    _assign(learnings, entry, "reject", decision="rejected")


def reword(learnings: Learnings, entry: Entry, rule: str) -> Entry:
    """Give a waiting rule other words. Returns the entry as it then stands."""
    return _assign(learnings, entry, "propose", rule=edits.checked_rule(rule))


def retarget(learnings: Learnings, entry: Entry, target: str) -> Entry:
    """Send a waiting rule to another file. Returns the entry as it then stands."""
    instructions.checked_path(learnings.workspace, target)
    return _assign(learnings, entry, "propose", target=target)


def withdraw(learnings: Learnings, entry: Entry, document: InstructionFile | None) -> None:
    """Write the file without the rule, if a file has it, then record that."""

    def write(change: Change) -> None:
        if document:
            document.write()
        change.assign(entry, "withdraw", decision="withdrawn")

    learnings.write(write)


def keep_obsolete_rule(learnings: Learnings, entry: Entry) -> None:
    _assign(learnings, entry, "keep", **{"note.rule": "kept"})


def keep_rule(learnings: Learnings, entry: Entry) -> None:
    """Leave the rule as it is. Relapses and changes of its lesson count from now."""
    _assign(learnings, entry, "keep", decision="promoted", **{"note.promoted": rules.basis(entry)})


def keep_stale(learnings: Learnings, entry: Entry) -> None:
    """Record that an entry which looked stale still holds. It stops every command again."""
    values = {"expires": ""} if entry.expired(clock.today()) else {}
    if entry.overruled:
        values["overruled"] = ""
    if deleted := staleness.deleted_files(learnings.workspace, [entry]).get(entry.key):
        values["note.deleted"] = " ".join([entry.note("deleted"), *deleted]).strip()
    if values:
        _assign(learnings, entry, "keep", **values)
    rests.wake(learnings.workspace, learnings.get(entry.key))


def switch_stops_off(learnings: Learnings, entry: Entry) -> None:
    """Confirm for the whole team that an entry should stop no command. It is still recalled."""
    _assign(learnings, entry, "overruled", overruled="yes", **{"note.overruled": "confirmed"})


def merge(learnings: Learnings, kept: Entry, same: list[Entry], different: list[Entry]) -> Entry:
    """Merge `same` into `kept`, and never offer `different` beside it again. Returns the entry that stays."""

    def write(change: Change) -> Entry:
        for entry in same:
            edits.merge(change, entry, kept)
        for entry in different:
            _note_apart(change, entry, [kept])
        return change.root(kept)

    return learnings.write(write)


def keep_apart(learnings: Learnings, entries: list[Entry]) -> None:
    """Never offer any two of these as repeats or as a contradiction again."""

    def write(change: Change) -> None:
        for entry in entries[1:]:
            _note_apart(change, entry, entries)

    learnings.write(write)


def prefer(learnings: Learnings, right: Entry, wrong: Entry) -> None:
    """Settle a contradiction. An entry supersedes only one other, so a further one is retired."""
    if right.supersedes:
        learnings.write(lambda change: edits.retire(change, wrong, undo=False))
    else:
        learnings.write(lambda change: edits.edit(change, right, {"supersedes": wrong.key}, by_person=True))


def choose_wording(learnings: Learnings, entry: Entry, field: str, value: str) -> None:
    """Settle two concurrent edits of a field."""
    _assign(learnings, entry, "edit", **{field: value})


def log_draft(learnings: Learnings, draft: drafts.Draft) -> log.LogResult:
    """Log a draft like any error, with an occurrence for each of its conversations, and dismiss it."""
    source = "agent" if draft.source == "agent" else "external"
    texts = [rules.without_invisible(part) for part in (draft.command, draft.error, draft.action)]
    incident = log.checked("error", texts, None, source, None)

    def write(change: Change) -> log.LogResult:
        result = log.log(change, incident, supersedes=None, repeat_of=None, new=False, by_person=True)
        for _ in draft.conversations[1:]:
            result.entry = log.count(change, result.entry, "seen")
        return result

    result = learnings.write(write)
    drafts.dismiss(learnings.workspace, draft)
    return result


def log_request(learnings: Learnings, request: drafts.RequestDraft, words: str) -> log.LogResult:
    """Remember, in `words`, what the person once asked for, and dismiss the draft."""
    said = log.checked("learning", [REMEMBERED, rules.without_invisible(words), ""], None, "user", None)
    result = learnings.write(
        lambda change: log.log(change, said, supersedes=None, repeat_of=None, new=False, by_person=True)
    )
    drafts.dismiss(learnings.workspace, request)
    return result


def _assign(learnings: Learnings, entry: Entry, op: str, **values: str) -> Entry:
    return learnings.write(lambda change: change.assign(entry, op, **values))


def _note_apart(change: Change, entry: Entry, others: list[Entry]) -> None:
    keys = {*change.current(entry).note("apart").split(), *(other.key for other in others)} - {entry.key}
    change.assign(entry, "keep", **{"note.apart": " ".join(sorted(keys))})


def lines_like(workspace: Workspace, entry: Entry, document: instructions.InstructionFile) -> list[str]:
    """The lines of a rule's target that may say the same already: they hold most of the rare words of its fix."""
    wanted = {term: tokens.rarity(term, 0, 0) for term in tokens.search_terms(entry.action or entry.what)}
    lines = instructions.InstructionFile(workspace, document.name).lines if document.existed else []
    found = []
    for number, line in enumerate(lines, 1):
        held = sum(wanted.get(term, 0) for term in set(tokens.search_terms(line)))
        if held > sum(wanted.values()) / 2 and entry.key not in line:
            found.append((held, f"{document.name}:{number}: {line.strip()}"))
    return [line for _, line in sorted(found, key=lambda pair: -pair[0])[:3]]
