"""Spending a stop, and what comes of it: the lesson is followed, or the retry of the stopped call passes.

Only the retry of that very call goes through, so a wrong stop uses up no right one.
"""

from __future__ import annotations

from memloop.hooks import messages
from memloop.hooks.before_command import Stop, stops_for
from memloop.hooks.conversation import ASKED, FAILED, FOLLOWED, SHOWN, STOPPED, WAIT, WAIVED, Conversation, digest
from memloop.hooks.lessons import Lessons
from memloop.hosts.events import Event, Reply
from memloop.ledger.entry import SEVERITIES, Entry, lesson_of
from memloop.match.commands import shell
from memloop.match.commands.patterns import Pattern
from memloop.match.commands.shell import Command
from memloop.recall import history, rests

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memloop.hooks.conversation import Remedy

_MOST_NAMED = 5
_MOST_WAIVED = 500


def refuse(lessons: Lessons, conversation: Conversation, event: Event, stops: list[Stop]) -> Reply:
    """Stop a call for those of `stops` that do not rest, unless this is its retry.

    A second delivery of the same event gets silence, like the retry. The first one's refusal stands, and only
    a call that has run can put a lesson to rest, so the two need not be told apart.
    """
    resting = rests.Rests(lessons.workspace)
    stops = [stop for stop in stops if not (_is_cured(lessons, conversation, event, stop) or resting.why(stop.entry))]
    stops.sort(key=lambda stop: (not stop.entry.holds, -SEVERITIES.index(stop.entry.severity), -stop.entry.count))
    with conversation:
        if lessons.config.stop_commands:
            due = _spend(conversation, event, stops)[:_MOST_NAMED]
        else:
            due = [stop for stop in stops if conversation.once(STOPPED, stop.entry.key)][:_MOST_NAMED]
        for stop in due:
            conversation.once(STOPPED, stop.entry.key)
            conversation.give(SHOWN, stop.entry)
            watch(conversation, stop.entry, stop.command)
    if not due:
        return Reply()
    entries, remarks = [stop.entry for stop in due], {stop.entry: stop.remark for stop in due}
    refs = lessons.warned(entries, conversation.name)
    if lessons.config.stop_commands:
        return Reply(f"stopped a call for {refs}", deny=messages.stop(remarks, event.tool))
    return Reply(f"showed {refs}", context=messages.notes(entries))


def _is_cured(lessons: Lessons, conversation: Conversation, event: Event, stop: Stop) -> bool:
    """Whether a cure has ended the stop's error, or sets the very variable that its rule misses in the command."""
    if conversation.is_cured(stop.entry):
        return True
    if not (stop.command and (cure := conversation.cured.get(stop.entry.key))):
        return False
    commands = event.commands()
    if not stop.entry.env:  # A built-in cure surely ends the error, so only a pattern about something else holds.
        failing = lesson_of(stop.entry).failing
        others = [pattern for pattern in map(Pattern, stop.entry.avoid) if not any(map(pattern.matches_words, failing))]
        return not any(pattern.matches_words(command) for pattern in others for command in commands)
    for command in commands:
        command.assignments = dict(setting.partition("=")[::2] for setting in cure) | command.assignments
    return all(other.entry.key != stop.entry.key for other in stops_for(commands, event.directory, lessons))


def mention(lessons: Lessons, conversation: Conversation, event: Event, stops: list[Stop]) -> Reply:
    """A note on breaches that are not stopped: an edit's text, which is often innocent, or a commit that is made."""
    with conversation:
        is_new = conversation.once(ASKED, digest(f"{event.identity()} {[stop.breaches for stop in stops]}"))
        for stop in stops:
            conversation.give(SHOWN, stop.entry)
    if not is_new:
        return Reply()
    context = messages.breaches({stop.entry: stop.remark for stop in stops[:_MOST_NAMED]}, event.tool)
    return Reply(f"showed {lessons.warned([stop.entry for stop in stops], conversation.name)}", context=context)


def _spend(conversation: Conversation, event: Event, stops: list[Stop]) -> list[Stop]:
    """Those of `stops` that refuse the call now. If there are any, the call is remembered for its retry."""
    call = digest(event.identity())
    earlier = conversation.stops.get(call)
    if earlier and earlier["directory"] == event.directory:
        known = {*earlier["keys"], *earlier.get("breaches", [])}
        due = [
            stop
            for stop in stops
            if not known.issuperset([stop.entry.key, *stop.breaches]) or (earlier["held"] and stop.entry.holds)
        ]
    else:
        due = stops
    breaches = [name for stop in stops for name in stop.breaches]
    if not due:
        for name in breaches[:_MOST_WAIVED]:
            conversation.once(WAIVED, name)
    else:
        conversation.stops[call] = {
            "keys": [stop.entry.key for stop in stops],
            "breaches": breaches,
            "directory": event.directory,
            "held": any(stop.entry.holds for stop in due),
            "telling": True,
        }
    return due


def judge_retry(lessons: Lessons, conversation: Conversation, event: Event, *, passed: bool, clean: bool) -> str:
    """A stopped call has run after all, and did not fail. Returns what was recorded.

    If it `passed`, its slips rest. Its rules stop it again next time in any case. A line such as `make | tail` whose
    output is not `clean` has failed in some other way, which shows only that the machine was not at fault.
    """
    with conversation:
        call = conversation.stops.get(digest(event.identity()))
        if not call or call["held"]:
            return ""
        entries, is_telling = lessons.get(call["keys"]), call["telling"] and passed
        call["keys"], call["telling"] = [entry.key for entry in entries if not entry.is_rule], False
        for entry in entries:
            conversation.remedies.pop(entry.key, None)
    entries = [entry for entry in entries if is_telling and (clean or rests.is_about_machine(entry))]
    if not entries:
        return ""
    for entry in entries:
        rests.note_passing_retry(lessons.workspace, entry, WAIT)
    return f"saw a retry pass for {', '.join(entry.ref for entry in entries)}"


def watch(conversation: Conversation, entry: Entry, stopped: Command | None = None) -> None:
    """Look out for the commands that would follow a lesson.

    After a stop, that is the stopped job in any form that the lesson lets through. Otherwise it takes what the
    fix adds, since the agent may never have been about to make the mistake.
    """
    lesson = lesson_of(entry)
    remedies: list[Remedy] = []
    for fix in lesson.fixes[:4]:
        same = [command for command in lesson.failing if shell.same_job(command, fix)]
        added = shell.Difference(same[0], fix).added if same else []
        if stopped or added or (lesson.failing and not same):
            job = "" if shell.sets_up(fix) and not same else shell.job(fix)
            remedies.append({"program": fix.program, "job": job, "words": [] if stopped else added})
    if stopped:
        remedies.append({"program": stopped.program, "job": shell.job(stopped), "words": []})
    if remedies:
        conversation.remedies[entry.key] = remedies


def judge_following(lessons: Lessons, conversation: Conversation, event: Event, commands: list[Command]) -> str:
    """Record the preventions that a line which did not fail shows. Returns what was recorded."""
    matched = {stop.entry.key for stop in stops_for(commands, event.directory, lessons)}
    watched = lessons.get(set(conversation.watching({command.program for command in commands})) - matched)
    with conversation:
        followed = [entry for entry in watched if _follows(commands, conversation.remedies.get(entry.key, []))]
        followed = [entry for entry in followed if conversation.once(FOLLOWED, entry.key)]
        for entry in followed:
            conversation.remedies.pop(entry.key, None)
    did = []
    for entry in followed:
        history.followed(lessons.workspace, entry.key, history.USED, conversation=conversation.name)
        if not conversation.has(FAILED, entry.key):
            lessons.learnings.observe(entry, "prevented")
            did.append(f"recorded a prevention for {entry.ref}")
    return ", ".join(did)


def _follows(commands: list[Command], remedies: list[Remedy]) -> bool:
    return any(
        command.program == remedy["program"]
        and remedy["job"] in ("", shell.job(command))
        and {*shell.option_names(command), *command.assignments}.issuperset(remedy["words"])
        for remedy in remedies
        for command in commands
    )
