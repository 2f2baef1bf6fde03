"""A tool has run: read its output for a failure, whatever its exit code, or else judge what it followed or fixed."""

from __future__ import annotations

import os

from memloop import files
from memloop.hooks.conversation import SHOWN, WAIT, Conversation, digest
from memloop.hosts.events import EDIT, FAILED, INTERRUPTED, PASSED, READ, Event, Reply
from memloop.hosts.outcome import is_clean, outcome_of
from memloop.match.commands import shell
from memloop.match.commands.shell import Command, hides_exit_codes
from memloop.match.incidents import errors
from memloop.workspace import Workspace

_MOST_FILES = 10  # of one patch or command line
_LARGEST_DOCUMENT = 1_000_000  # bytes


def respond(workspace: Workspace, conversation: Conversation, event: Event) -> Reply:
    """The reply to a tool's result. Mostly nothing is amiss or pending, and then the mirror is not even opened."""
    if event.job:
        _follow_job(conversation, event)
    commands = event.commands()
    outcome = outcome_of(event, commands)
    if outcome == INTERRUPTED:
        return Reply()
    # Our own output quotes errors, and an agent that is logging needs no offer.
    logs = event.shell and any(command.program == "memloop" for command in commands)
    reply = None
    if not logs and (lines := _suspect_lines(event, commands, outcome)):
        from memloop.hooks.failures import reply_to_failure

        reply = reply_to_failure(workspace, conversation, event, commands, outcome, lines)
    if outcome == FAILED:
        return reply or Reply()
    did = _judge(workspace, conversation, event, commands, outcome, followed=reply is None)
    if reply is None:
        reply = _after_success(workspace, conversation, event, commands, passed=outcome == PASSED, logs=logs)
    reply.did = ", ".join(filter(None, (did, reply.did)))
    return reply


def check_commit(workspace: Workspace, conversation: Conversation, event: Event) -> Reply:
    """A note on the breaches that a line committed unforeseen, whether or not the rest of it passed."""
    if digest(event.identity()) not in conversation.committing:
        return Reply()
    from memloop.hooks import before_edit, stops
    from memloop.hooks.lessons import Lessons

    with Lessons(workspace) as lessons:
        found = before_edit.stops_for(before_edit.after_commit(lessons, conversation, event))
        return stops.mention(lessons, conversation, event, found) if found else Reply()


def _suspect_lines(event: Event, commands: list[Command], outcome: str) -> list[str]:
    """The lines of the output that may be an error of the line's own."""
    if outcome != FAILED and not event.shell:
        return []
    if outcome == PASSED and all("--help" in command.flags for command in commands):
        return []
    lines = errors.lines_of(event.output)
    if all(map(shell.only_looks, commands)) and not (outcome == FAILED and len(lines) < 10):
        has_passed = outcome == PASSED and not (hides_exit_codes(commands) or any(one.nested for one in commands))
        return [] if has_passed else errors.own_lines(lines, [command.name for command in commands])
    if outcome != FAILED and any(map(shell.only_looks, commands)):
        lines = _without_quotations(lines, event.directory, commands)
    if outcome == PASSED and not hides_exit_codes(commands):
        return errors.complaints(lines)
    return lines if outcome == FAILED else errors.statements(lines)


def _without_quotations(lines: list[str], directory: str, commands: list[Command]) -> list[str]:
    """The lines that no `git diff`, `grep` or `cat` beside the work took from a document, such as our own ledger."""
    if any(command.program == "git" and command.subcommand in ("diff", "show") for command in commands):
        lines = [line for line in lines if not line.startswith(("+", "-"))]
    if any(command.program in ("grep", "rg") and len(command.arguments) > 1 for command in commands):
        lines = [line for line in lines if not line.partition(":")[0].endswith(".md")]
    printed = [os.path.join(directory, path) for command in commands for path in shell.files_read(command)]
    for path in printed[:_MOST_FILES]:
        if path.endswith(".md") and os.path.isfile(path) and files.size(path) < _LARGEST_DOCUMENT:
            quoted = set(errors.lines_of(files.read_text(path)))
            lines = [line for line in lines if line not in quoted]
    return [line for line in lines if " id:ERR-" not in line]


def _follow_job(conversation: Conversation, event: Event) -> None:
    """Keep a command that goes to the background, and give it back to the event that tells how it ended."""
    from memloop.redact import redact

    with conversation:
        if event.exit_code is not None:
            event.command = conversation.jobs.pop(event.job, event.command)
        elif event.command:
            conversation.jobs[event.job] = redact(event.command[:4000])


def _judge(
    workspace: Workspace,
    conversation: Conversation,
    event: Event,
    commands: list[Command],
    outcome: str,
    *,
    followed: bool,
) -> str:
    """Record what a call that did not fail shows of earlier stops. `followed` is False if it had errors."""
    is_retry = digest(event.identity()) in conversation.stops
    followed = followed and bool(conversation.watching({command.program for command in commands}))
    if not (is_retry or followed):
        return ""
    from memloop.hooks import stops
    from memloop.hooks.lessons import Lessons

    with Lessons(workspace) as lessons:
        passed, clean = outcome == PASSED, is_clean(event, commands)
        did = [stops.judge_retry(lessons, conversation, event, passed=passed, clean=clean) if is_retry else ""]
        did.append(stops.judge_following(lessons, conversation, event, commands) if followed else "")
    return ", ".join(filter(None, did))


def _after_success(
    workspace: Workspace, conversation: Conversation, event: Event, commands: list[Command], *, passed: bool, logs: bool
) -> Reply:
    """Offer the lesson of a failure that this call fixed, or else give the notes on the files that it touched."""
    if event.tool == EDIT or (event.tool != READ and not all(map(shell.only_looks, commands))):
        conversation.note_change()
    if conversation.failures and event.tool != READ:
        from memloop.capture import drafts, unfixed
        from memloop.hooks import messages

        with conversation:
            if event.tool == EDIT:
                unfixed.edited(conversation.failures)
            fixes = passed and event.tool != EDIT
            draft = unfixed.passed(conversation.failures, event, commands, conversation.name) if fixes else None
        if draft and drafts.record(workspace, [draft], wait=WAIT) and not logs:
            return Reply(
                "kept a draft and offered to log it", context=messages.offer(draft, powershell=event.powershell)
            )
    printed = [path for command in commands for path in shell.files_read(command)] if event.shell else []
    return _file_notes(workspace, conversation, event, paths) if (paths := event.paths or printed) else Reply()


def _file_notes(workspace: Workspace, conversation: Conversation, event: Event, paths: list[str]) -> Reply:
    """The notes on files that were just read or edited. Each file speaks once, of its most specific lessons."""
    from memloop.hooks.lessons import MOST_SHOWN, Lessons

    paths = [os.path.join(event.directory, os.path.expanduser(path)) for path in paths[:_MOST_FILES]]
    with Lessons(workspace) as lessons:
        named = [entry for entry in lessons.entries_for_files(paths) if lessons.is_news(entry, event.host)][:MOST_SHOWN]
    if all(conversation.has(SHOWN, entry.key) for entry in named):
        return Reply()
    from memloop.hooks import messages

    with conversation:
        entries = [entry for entry in named if conversation.give(SHOWN, entry)]
    return (
        Reply(f"showed {lessons.warned(entries, conversation.name)}", context=messages.file_notes(entries))
        if entries
        else Reply()
    )
