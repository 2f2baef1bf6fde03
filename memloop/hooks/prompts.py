"""A conversation starts or a prompt arrives: give the brief, and the lessons and facts that bear on the prompt."""

from __future__ import annotations

import os

from memloop import text
from memloop.hooks import messages
from memloop.hooks.conversation import ASKED, BRIEF_DUE, BRIEFED, SHOWN, Conversation, digest
from memloop.hooks.lessons import Lessons
from memloop.hosts.events import PROMPT, Event, Reply
from memloop.ledger.entry import Entry
from memloop.ledger.folder import FACTS
from memloop.workspace import FOLDER, Workspace, user_folder

_MOST_FACTS = 4
_SURE = 0.85  # the match of a prompt that all but quotes a lesson
_SHORT = 160  # characters of an error that is quoted, and not told


def respond(lessons: Lessons, conversation: Conversation, event: Event) -> Reply:
    """The reply to a start or a prompt."""
    starts = event.moment != PROMPT or event.opens
    notice = _waiting_rules(lessons, conversation) if starts and not event.subagent else ""
    parts = {}
    if starts or conversation.has(BRIEF_DUE, ""):
        parts["gave the brief"] = brief(lessons, conversation, event)
    if event.prompt.strip():
        parts |= _notes(lessons, conversation, event) | _nudge(conversation, event.prompt)
    did = ", ".join(deed for deed, said in parts.items() if said) or (
        "said that rules wait for review" if notice else ""
    )
    return Reply(did, context="\n".join(filter(None, parts.values())), notice=notice)


def _waiting_rules(lessons: Lessons, conversation: Conversation) -> str:
    if conversation.has(ASKED, "queue"):
        return ""
    waiting = lessons.waiting_rules()
    with conversation:
        new = conversation.once(ASKED, "queue")
    if not (new and waiting):
        return ""
    return f"memloop: {text.plural(waiting, 'rule waits', 'rules wait')} for you; run `memloop review`."


def brief(lessons: Lessons, conversation: Conversation, event: Event) -> str:
    """The brief, unless the model has it."""
    budget, workspace = lessons.config.brief_tokens, lessons.workspace
    if not budget or conversation.has(BRIEFED, ""):
        return ""
    from memloop.recall.brief import compose

    directory = lessons.relative(event.directory) or "."
    made = lessons.search(lambda mirrors: compose(mirrors, workspace, directory, budget))
    with conversation:
        if not conversation.once(BRIEFED, ""):
            return ""
        for entry in made.whole:
            conversation.once(BRIEFED, entry.key)
    return made.text


def _notes(lessons: Lessons, conversation: Conversation, event: Event) -> dict[str, str]:
    from memloop.recall import history

    workspace, prompt = lessons.workspace, event.prompt
    hits = lessons.recall(prompt, "task")
    facts = _facts(workspace, prompt)
    if not (hits or facts):
        from memloop.store import embeddings

        # Loading the model may take the hook's whole second, so that is risked only with nothing to lose.
        if embeddings.enabled():
            hits = lessons.recall(prompt, "task", semantic=True)
    directory = lessons.relative(event.directory) or "."
    hits[:] = [hit for hit in hits if hit.match >= _SURE or not _comes_by_itself(hit.entry)]
    hits[:] = [hit for hit in hits if _concerns(hit.entry, directory, prompt) and lessons.is_current(hit.entry)]
    with conversation:
        new_prompt = conversation.once(ASKED, digest(prompt))
        unseen = [hit.entry for hit in hits if not conversation.has(BRIEFED, hit.entry.key)]
        entries = [entry for entry in unseen if conversation.once(SHOWN, entry.key)]
        facts = [fact for fact in facts if not conversation.has(SHOWN, digest(fact))][:_MOST_FACTS]
        for fact in facts:
            conversation.once(SHOWN, digest(fact))
        for error in (hit.entry for hit in hits if hit.entry.kind == "error"):
            from memloop.hooks import following

            following.watch(conversation, error)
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


def _comes_by_itself(entry: Entry) -> bool:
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
