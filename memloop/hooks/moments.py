"""What a hook does at each moment. Its code is imported only then, since imports are most of the wait."""

from __future__ import annotations

from memloop import clock, text
from memloop.hooks.conversation import ASKED, SHOWN, Conversation, digest
from memloop.hosts.events import AFTER, BEFORE, COMPACT, START, Event, Reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memloop.hooks.lessons import Lessons
    from memloop.workspace import Workspace


def respond(workspace: Workspace, event: Event) -> Reply:
    """The reply to an event."""
    conversation = Conversation(workspace, event.conversation or f"{event.host} {clock.today()}")
    if event.moment == COMPACT:
        with conversation:
            conversation.forget_context()
        return Reply()
    if event.moment == AFTER:
        from memloop.hooks.results import after

        return after(workspace, conversation, event)
    from memloop.hooks.lessons import Lessons

    with Lessons(workspace) as lessons:
        if event.moment == BEFORE:
            from memloop.hooks.stopping import before

            return before(lessons, conversation, event)
        reply = Reply() if event.moment == START else _prompt(lessons, conversation, event.prompt)
        if (event.moment == START or event.opens) and (notice := _waiting_rules(lessons, conversation)):
            reply.notice, reply.did = notice, reply.did or "said that rules wait for review"
        return reply


def _waiting_rules(lessons: Lessons, conversation: Conversation) -> str:
    if conversation.has(ASKED, "queue"):
        return ""
    waiting = len(lessons.learnings.queue())
    with conversation:
        new = conversation.once(ASKED, "queue")
    if not (new and waiting):
        return ""
    return f"memloop: {text.plural(waiting, 'rule waits', 'rules wait')} for you; run `memloop review`."


def _prompt(lessons: Lessons, conversation: Conversation, prompt: str) -> Reply:
    from memloop.facts import fact_store
    from memloop.hooks import messages
    from memloop.recall import history
    from memloop.store import embeddings

    if not prompt.strip():
        return Reply()
    workspace = lessons.learnings.workspace
    hits = lessons.recall(prompt, "task")
    known = [str(fact) for fact in fact_store.mentioned(workspace, prompt)]
    if not (hits or known) and embeddings.enabled():
        # Loading the model may take the hook's whole second, so that is risked only with nothing to lose.
        hits = lessons.recall(prompt, "task", semantic=True)
    with conversation:
        new_prompt = conversation.once(ASKED, digest(prompt))
        entries = [hit.entry for hit in hits if conversation.once(SHOWN, hit.entry.key)]
        known = [fact for fact in known if not conversation.has(SHOWN, digest(fact))][: messages.MOST_FACTS]
        for fact in known:
            conversation.once(SHOWN, digest(fact))
        for entry in entries:
            from memloop.hooks import following

            following.watch(conversation, entry)
    if new_prompt:
        history.asked(workspace, prompt, "task", hits, hits.candidates, strict=True, conversation=conversation.name)
    if not (entries or known):
        return Reply()
    shown = [entry.ref for entry in entries]
    if known:
        shown.append(text.plural(len(known), "fact"))
    return Reply(f"showed {', '.join(shown)}", context=messages.notes(entries, known))
