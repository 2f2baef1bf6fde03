"""Promotion: an agent proposes a rule and a person decides. Callers make sure that it is a person."""

from __future__ import annotations

from memloop import clock, instructions, text
from memloop.config import Config
from memloop.errors import InvalidInput, MemloopError
from memloop.instructions import InstructionFile
from memloop.ledger.entry import Entry
from memloop.ledger.folding import rules
from memloop.ledger.syntax.escaping import escape
from memloop.redact import redact
from memloop.workspace import Workspace
from memloop.write.change import Change

_MAX_RULE_BYTES = 3000


def propose(change: Change, entry: Entry, rule: str | None, target: str | None) -> Entry:
    """Queue a rule, or reword one that waits."""
    entry = change.root(entry)
    check(entry)
    if entry.status not in ("", "pending"):
        raise MemloopError(f"a person has {entry.status} the rule of {entry.ref}; ask them to run `memloop review`")
    values = {"rule": checked_rule(rule) if rule else entry.rule or rules.propose(entry)}
    if target:
        instructions.checked_path(change.workspace, target)
        values["target"] = target
    return change.assign(entry, "propose", **values)


def check(entry: Entry) -> None:
    """Refuse an entry that may not become a rule."""
    ref = entry.ref
    if entry.external:
        raise MemloopError(f"{ref} is external, and what is external never becomes a rule")
    if entry.kind == "wish":
        raise MemloopError(f"{ref} is a wish; log a learning with what to do instead")
    if entry.retired or entry.archived:
        raise MemloopError(f"{ref} is retired or archived; `memloop retire {ref} --undo` brings it back")
    if entry.superseded_by:
        raise MemloopError(f"{ref} is superseded; use {entry.superseded_by}")
    if entry.expired(clock.today()):
        raise MemloopError(f"{ref} expired on {entry.expires}; `memloop edit {ref} --expires DATE` extends it")


def checked_rule(rule: str) -> str:
    text.check_size(rule, "the rule")
    rule = " ".join(text.inert(redact(text.legible(rule))).split())
    if not 0 < len(escape(rule).encode()) <= _MAX_RULE_BYTES:
        raise InvalidInput(f"a rule takes 1 to {_MAX_RULE_BYTES:,} bytes; say it in a sentence or two")
    return rule


def target_of(entry: Entry, workspace: Workspace, config: Config) -> str:
    """Where a rule is to go. The user's own rules can go outside any repo, so no agent gets to say where."""
    if workspace.personal and entry.status != "promoted":
        return config.target
    return entry.target or config.target or instructions.default_target(workspace)


def approve(change: Change, entry: Entry, rule: str, document: InstructionFile) -> Entry:
    """Write the document that the person saw, then record the decision. Doing so twice is harmless."""
    check(change.current(entry))
    document.write()
    return change.assign(entry, "approve", decision="promoted", rule=rule, target=document.name)


def reject(change: Change, entry: Entry) -> Entry:
    return change.assign(entry, "reject", decision="rejected")


def withdraw(change: Change, entry: Entry, document: InstructionFile) -> Entry:
    """Write the document without the rule, then record the decision."""
    document.write()
    return change.assign(entry, "withdraw", decision="withdrawn")
