"""A conversation starts or a prompt arrives: give the brief, and the lessons and facts that bear on the prompt."""

from __future__ import annotations

import os

from memloop import files, local, text
from memloop.config import ranks_by_meaning
from memloop.hooks import messages
from memloop.hooks.conversation import ASKED, BRIEFED, SHOWN, Conversation, digest, settings_of, wording_of
from memloop.hooks.lessons import Lessons
from memloop.hosts import host_named
from memloop.hosts.events import PROMPT, Event, Reply
from memloop.ledger.entry import Entry
from memloop.ledger.folder import FACTS
from memloop.mirror.scopes import is_fit
from memloop.mirror.tables import HAS_CURE
from memloop.wording import quoted
from memloop.workspace import FOLDER, Workspace, user_folder

_TOLD = "told-of-settings.json"
_MIRROR_WAIT = 0.4  # seconds
_ENDED = "ended"  # in place of the wording of a lesson whose end the model was told
_MOST_FACTS = 4
_SURE = 0.85  # the match of a prompt that all but quotes a lesson
_SHORT = 160  # characters of an error that is quoted, and not told


def respond(lessons: Lessons, conversation: Conversation, event: Event) -> Reply:
    """The reply to a start or a prompt."""
    starts = event.moment != PROMPT or event.opens
    unset = ""
    if (starts or conversation.cured) and lessons.are_ready(_MIRROR_WAIT):
        unset = _apply_cures(lessons, conversation, event, starts=starts)
    changes = _changes(lessons, conversation)
    parts = {"gave the brief": brief(lessons, conversation, event), "said what has changed": changes}
    parts["ended a cure"] = unset
    if event.prompt.strip():
        parts |= _notes(lessons, conversation, event)
    if event.prompt.strip() and not lessons.workspace.is_global:
        parts |= _nudge(conversation, event.prompt)
    notices = [] if event.subagent else [_bad_settings(lessons, event.host)]
    if starts and not (event.subagent or lessons.workspace.is_global):
        notices.append(_for_review(lessons, conversation))
    notice = "\n".join(filter(None, notices))
    did = ", ".join(deed for deed, said in parts.items() if said) or ("gave the person a notice" if notice else "")
    return Reply(did, context="\n".join(filter(None, parts.values())), notice=notice)


def _apply_cures(lessons: Lessons, conversation: Conversation, event: Event, *, starts: bool) -> str:
    """Give the agent's shell the cures that are approved, if the host can. Returns word of those that it loses."""
    host, had = host_named(event.host), settings_of(conversation.cured)
    if not host.applies_cures or not ((entries := lessons.marked(HAS_CURE)) or had):
        return ""
    from memloop.recall import cures

    cured = {entry.key: cures.proposed(entry) for entry in cures.Cures(lessons.workspace).cured(entries)}
    if event.subagent:
        cured = Conversation(lessons.workspace, event.session).cured
    elif event.takes_variables:
        cured = {key: cure for key, cure in cured.items() if cures.are_variables(cure)}
    elif not starts:  # The shell can now only lose settings.
        cured = {key: cure for key, cure in cured.items() if set(cure) <= set(had)}
    elif not host.set_up_shell(cures.script(settings_of(cured), lessons.workspace, conversation=conversation.name)):
        cured = {}
    ended = [setting for setting in had if setting not in settings_of(cured)]
    for setting in ended:
        files.write(cures.end_marker(conversation.name, setting), b"")
    for setting in settings_of(cured):  # A resumed conversation may get one back.
        files.remove(cures.end_marker(conversation.name, setting))
    with conversation:
        conversation.cured = cured
    return messages.ended_cures(ended) if ended else ""


def _bad_settings(lessons: Lessons, host: str) -> str:
    """What is wrong with `config.toml`, once for each host."""
    faults = lessons.config.faults
    told = local.read_object(lessons.workspace, _TOLD) if faults else {}
    if not faults or told.get(host) == faults:
        return ""
    local.write(lessons.workspace, _TOLD, told | {host: faults})
    return f"memloop: {text.inert(faults[0])}. Until then, hooks use the default."


def _for_review(lessons: Lessons, conversation: Conversation) -> str:
    """One line on what waits for the person, once in a conversation."""
    if conversation.has(ASKED, "queue"):
        return ""
    waiting, lost = lessons.waiting_rules(), lessons.lost() if lessons.are_ready(0) else 0
    with conversation:
        new = conversation.once(ASKED, "queue")
    matters = []
    if entries := lessons.marked(HAS_CURE):
        from memloop.recall.cures import Cures

        if cures := Cures(lessons.workspace).waiting(entries):
            matters.append(f"{text.plural(len(cures), 'cure waits', 'cures wait')} for your approval")
    if waiting:
        matters.append(f"{text.plural(waiting, 'rule waits', 'rules wait')} for you")
    if lost:
        matters.append(f"{text.plural(lost, 'lost lesson')} can be put back")
    program = os.environ.get("MEMLOOP_PLUGIN") or "memloop"  # The plugin's copy is not on the person's PATH.
    return f"memloop: {', and '.join(matters)}; run `{quoted(program)} review`." if new and matters else ""


def brief(lessons: Lessons, conversation: Conversation, event: Event) -> str:
    """The brief, unless the model has it. If the mirror is not ready, a later event brings it."""
    budget, workspace = lessons.config.brief_tokens, lessons.workspace
    if conversation.has(BRIEFED, "") or not lessons.are_ready(0):
        return ""
    from memloop.recall.brief import compose

    directory = lessons.relative(event.directory) or "."
    made = lessons.search(
        lambda mirrors: compose(mirrors, workspace, directory, budget, event.host, conversation.cured)
    )
    with conversation:
        if not conversation.once(BRIEFED, ""):
            return ""
        for entry in made.entries:
            conversation.give(BRIEFED, entry)
    settings = settings_of(conversation.cured)
    return "\n".join(filter(None, (made.text, messages.cures(settings) if settings else "")))


def _changes(lessons: Lessons, conversation: Conversation) -> str:
    """Word of the lessons that the model was given, and that have since been superseded, retired, reworded or restored.

    One that is simply missing gets none: a switch of branches does that too.
    """
    changed = {}
    for key, wording in conversation.given.items():
        if (entry := lessons.entry(key)) and (wording_of(entry) if entry.active else _ENDED) != wording:
            changed[key] = entry, _successor(lessons, entry)
    if not changed:
        return ""
    ended, in_force = [], []
    with conversation:
        for entry, successor in [pair for key, pair in changed.items() if conversation.given.pop(key, None)]:
            if entry.merged_into and successor and successor.key == entry.merged_into:
                conversation.given.setdefault(successor.key, wording_of(successor))
                continue
            if not entry.active:
                ended.append(entry)
                conversation.given[entry.key] = _ENDED
                for mark in (BRIEFED, SHOWN):  # The user may go back to it.
                    conversation.marks.pop(f"{mark} {entry.key}", None)
            if successor and successor not in in_force:
                conversation.given.pop(successor.key, None)
                conversation.give(BRIEFED, successor)
                in_force.append(successor)
    return messages.changed(ended, in_force) if ended or in_force else ""


def _successor(lessons: Lessons, entry: Entry) -> Entry | None:
    """The entry that is in force in an entry's place, which may be that entry."""
    passed, found = set(), lessons.entry(entry.key)
    while found and found.key not in passed and (key := found.merged_into or found.superseded_by):
        passed.add(found.key)
        found = lessons.entry(key)
    return found if found and is_fit(found) else None


def _notes(lessons: Lessons, conversation: Conversation, event: Event) -> dict[str, str]:
    from memloop.recall import history, rests, staleness

    workspace, prompt = lessons.workspace, event.prompt
    hits = lessons.recall(prompt, "task", host=event.host)
    facts = _facts(workspace, prompt)
    # Loading the model may take the hook's whole second, so that is risked only with nothing to lose.
    if not (hits or facts) and ranks_by_meaning():
        hits = lessons.recall(prompt, "task", semantic=True, host=event.host)
    directory = lessons.relative(event.directory) or "."
    hits[:] = [hit for hit in hits if hit.match >= _SURE or not _is_plain_command_error(hit.entry)]
    hits[:] = [
        hit for hit in hits if _concerns(hit.entry, directory, prompt) and not staleness.hides(workspace, hit.entry)
    ]
    resting = rests.Rests(workspace)
    hits[:] = [hit for hit in hits if not (conversation.is_cured(hit.entry) or resting.hides(hit.entry))]
    with conversation:
        new_prompt = conversation.once(ASKED, digest(prompt))
        unseen = [hit.entry for hit in hits if not conversation.has(BRIEFED, hit.entry.key)]
        entries = [entry for entry in unseen if conversation.give(SHOWN, entry)]
        facts = [fact for fact in facts if not conversation.has(SHOWN, digest(fact))][:_MOST_FACTS]
        for fact in facts:
            conversation.once(SHOWN, digest(fact))
        for error in (hit.entry for hit in hits if hit.entry.kind == "error"):
            from memloop.hooks import stops

            stops.watch(conversation, error)
    if new_prompt:
        history.asked(workspace, prompt, "task", hits, hits.candidates, strict=True, conversation=conversation.name)
    shown = [entry.ref for entry in entries]
    if facts:
        shown.append(text.plural(len(facts), "fact"))
    return {f"showed {', '.join(shown)}": messages.notes(entries, facts)} if shown else {}


def _facts(workspace: Workspace, prompt: str) -> list[str]:
    folders = workspace.folder, os.path.join(user_folder(), FOLDER)
    if not any(os.path.exists(os.path.join(folder, FACTS)) for folder in folders):
        return []  # Most repos have none, and are spared the import.
    from memloop.facts import fact_store

    return [str(fact) for fact in fact_store.mentioned(workspace, prompt)]


def _is_plain_command_error(entry: Entry) -> bool:
    """Whether an entry is only a command and its error. Its stop or its hint is better timed than a loose match."""
    return entry.kind == "error" and not (entry.multiline or entry.when or entry.binding) and len(entry.what) < _SHORT


def _concerns(entry: Entry, directory: str, prompt: str) -> bool:
    """False for a package's lesson when the agent is in another package, or the prompt names only others."""
    if any(folder.rstrip("/") in prompt for folder in entry.folders):
        return True
    parents = [os.path.dirname(folder.rstrip("/")) for folder in entry.folders]
    return entry.applies_in(directory) and not any(parent and f"{parent}/" in prompt for parent in parents)


def _nudge(conversation: Conversation, prompt: str) -> dict[str, str]:
    from memloop.capture.requests import asks_to_remember

    if not asks_to_remember(prompt):
        return {}
    with conversation:
        new = conversation.once(ASKED, f"remember {digest(prompt)}")
    return {"named the command to remember": messages.nudge()} if new else {}
