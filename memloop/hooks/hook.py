"""`memloop hook HOST [EVENT]`: a payload in, perhaps a reply out, and never in the agent's way.

The code for each moment is imported only then, since imports are most of the wait.
"""

from __future__ import annotations

import _thread
import json
import os
import time

from memloop import clock, files, hosts, text, workspace
from memloop.errors import MemloopError
from memloop.hooks import activity
from memloop.hooks.conversation import BRIEF_DUE, BRIEFED, Conversation, digest, settings_of
from memloop.hosts.events import AFTER, ASK, BEFORE, COMPACT, DELEGATE, EDIT, PASSED, PROMPT, START, Event, Reply
from memloop.workspace import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memloop.hooks.lessons import Lessons
    from memloop.hosts.base import Payload

DEADLINE = 0.8  # seconds; with the interpreter's start, that keeps a hook within one
_LARGEST_PAYLOAD = 100_000_000  # bytes


def run(arguments: list[str]) -> None:
    """Answer the event on standard input. Whatever goes wrong is kept for `doctor`, not raised."""
    if os.environ.get("MEMLOOP_OFF", "0") not in ("", "0"):
        return
    host, name, *_ = *arguments, "", ""
    call = Call(host, name)
    _thread.start_new_thread(_give_up_in_time, (call,))
    try:
        if answer := call.answer(_read_payload()):
            os.write(1, json.dumps(answer).encode() + b"\n")
        call.record()
    except BaseException as error:
        call.record(str(error) if isinstance(error, MemloopError) else f"{type(error).__name__}: {error}")


def _read_payload() -> Payload:
    try:
        with open(0, "rb", closefd=False) as stdin:
            payload = json.loads(text.decode(b"" if stdin.isatty() else stdin.read(_LARGEST_PAYLOAD)), strict=False)
    except ValueError:
        payload = None
    if not isinstance(payload, dict):
        raise MemloopError("the host sent no JSON object; run `memloop init --host HOST` to renew the hook")
    return payload


def _give_up_in_time(call: Call) -> None:
    # A thread, not a signal: it also ends a wait inside SQLite, and works on Windows.
    time.sleep(DEADLINE)
    try:
        call.record(f"gave up after {DEADLINE} seconds")
    finally:
        os._exit(0)


class Call:
    """One run of a hook, and as much as is known of it so far."""

    def __init__(self, host: str, name: str) -> None:
        self.host, self.name = host, name
        self.folders: tuple[str, ...] = ()
        self.workspace: workspace.Workspace | None = None
        self.did = ""

    def answer(self, payload: Payload) -> Payload:
        """The host's form of the reply to `payload`; empty for silence."""
        if self.host not in hosts.HOSTS:
            raise MemloopError(f"{self.host!r} is no host; there are {', '.join(hosts.HOSTS)}")
        host = hosts.host_named(hosts.host_named(self.host).sender(payload))
        self.host, self.folders = host.name, host.folders(payload)
        event = host.read(self.name, payload)
        if event is None:
            return {}
        self.name = event.name
        reply = self._reply(event)
        self.did = reply.did
        return host.answer(event, reply)

    def _reply(self, event: Event) -> Reply:
        # The refusal needs no workspace, and must not depend on a sound one.
        if event.moment == BEFORE and event.shell and "memloop" in event.command.lower():
            from memloop.hooks import guard

            if refusal := guard.refusal(event.command):
                return Reply("refused a decision that is a person's", deny=refusal)
        self.workspace = home = _find(self.folders)
        if event.prompt.strip() or (event.tool == ASK and event.outcome == PASSED):
            _release_holds(home, event)
        replies = []
        for self.workspace in _reached(home, event):
            # Begun outside any repo, a conversation gets a repo's brief when it first works there.
            event.opens |= self.workspace is not home and (not home or home.is_global)
            replies.append(respond(self.workspace, event))
        return _joined(replies)

    def record(self, error: str = "") -> None:
        """Leave word for `doctor`, if that can be done at all."""
        try:
            if found := self.workspace or _find(self.folders):
                activity.record(found, self.host, self.name, self.did, error)
        except Exception:
            return


def _find(folders: tuple[str, ...]) -> workspace.Workspace | None:
    """The workspace at or above MEMLOOP_DIR, as for a command, or else the first of `folders` that has one.

    Where none has, the user's own folder stands in, so that its lessons act and nothing is created in the repo.
    """
    if named := os.environ.get("MEMLOOP_DIR"):
        return workspace.find(named) if os.path.isdir(named) else None
    given = [folder for folder in folders if os.path.isdir(folder)] or ["."]
    if found := next(filter(None, map(workspace.find, given)), None):
        return found
    own = workspace.Workspace(workspace.user_folder())
    own.checkout = workspace.repository_root(given[0]) or os.path.realpath(given[0])
    return own if own.exists() else None


def _reached(home: Workspace | None, event: Event) -> list[Workspace]:
    """The workspaces whose lessons bear on an event: `home`, and those of other repos that a call works in."""
    places = [os.path.dirname(path) for path in event.paths]
    places += [command.runs_in() for command in event.commands() if not command.only_prepares] if event.shell else []
    places = [place for place in dict.fromkeys(places) if "\0" not in event.directory + place]
    own = home if home and not home.is_global else None
    top = own and workspace.repository_root(own.checkout)
    found: dict[str, Workspace | None] = {}
    for place in [] if os.environ.get("MEMLOOP_DIR") else places:
        path = os.path.realpath(os.path.join(event.directory, os.path.expanduser(place)))
        there = None if top and workspace.repository_root(path) == top else workspace.find(path)
        if own and there and (there.clone_folder or there.root) == (own.clone_folder or own.root):
            there = None  # a worktree or a submodule of its own
        if there:
            found[there.root] = there
        if not there or (own and path.startswith(own.checkout + os.sep)):
            found[""] = home
    return list(filter(None, found.values() or [home]))


def _joined(replies: list[Reply]) -> Reply:
    """One reply for several workspaces. All their stops come at once, so that one retry answers them."""
    reply = next(iter(replies), Reply())
    for part in ("did", "deny", "context"):
        setattr(reply, part, "\n".join(dict.fromkeys(filter(None, (getattr(one, part) for one in replies)))))
    if reply.deny and reply.context:
        reply.deny, reply.context = f"{reply.deny}\n{reply.context}", ""
    reply.variables = next(filter(None, (one.variables for one in replies)), None)
    return reply


def _name(event: Event) -> str:
    return event.conversation or f"{event.host} {clock.today()}"


def _holds_file(event: Event) -> str:
    """Lists the workspaces that hold a call of this conversation. The user's answer may arrive in another."""
    return os.path.join(workspace.user_folder(), "holds", digest(_name(event)))


def _note_hold(held_in: Workspace, event: Event) -> None:
    try:
        os.makedirs(os.path.dirname(path := _holds_file(event)), exist_ok=True)
        files.append(path, os.fsencode(held_in.root) + b"\0", private=True)
    except (OSError, MemloopError):
        return  # The stop must still be made.


def _release_holds(home: Workspace | None, event: Event) -> None:
    """The user has spoken. `home` hears of it in any case, since a sandbox may keep the list from being written."""
    roots = {
        *map(os.fsdecode, files.read(path := _holds_file(event)).split(b"\0")[:-1]),
        *([home.root] if home else []),
    }
    holders = [one for one in map(Workspace, roots) if os.path.isdir(one.local_folder)]
    released = [Conversation(one, _name(event)).hear_user(event.prompt or event.identity()) for one in holders]
    if not any(released):  # Otherwise the next prompt must find them, to end the release.
        files.remove(path)


def respond(workspace: Workspace, event: Event) -> Reply:
    """The reply to an event."""
    conversation = Conversation(workspace, _name(event))
    if event.tool == DELEGATE or (event.moment == PROMPT and conversation.delegated):
        _delegate(conversation, event)
    elif subagent := next(iter(conversation.delegated), ""):
        conversation, event.subagent = Conversation(workspace, subagent), True
    if event.moment == COMPACT or event.compacted:
        with conversation:
            conversation.forget_context()
    elif (event.moment == START or event.opens or event.subagent) and not conversation.has(BRIEF_DUE, ""):
        with conversation:  # First of all, since this hook may not get to its end.
            conversation.once(BRIEF_DUE, "")
    reply = _reply(workspace, conversation, event) if event.tool != DELEGATE else Reply()
    brief_is_late = conversation.has(BRIEF_DUE, "") and not conversation.has(BRIEFED, "")
    if brief_is_late and event.moment in (BEFORE, AFTER) and event.takes_context and not reply.deny:
        from memloop.hooks import prompts
        from memloop.hooks.lessons import Lessons

        with Lessons(workspace) as lessons:
            reply.context = "\n".join(filter(None, (prompts.brief(lessons, conversation, event), reply.context)))
    if reply.deny and any(call["held"] for call in conversation.stops.values()):
        _note_hold(workspace, event)
    if event.takes_variables and event.shell and event.moment == BEFORE and conversation.cured:
        from memloop.recall import cures

        reply.variables = cures.variables(settings_of(conversation.cured), workspace, event.directory)
    return _deliver(conversation, event, reply)


def _delegate(conversation: Conversation, event: Event) -> None:
    """Until the call that starts a subagent returns, or the user speaks again, events are the subagent's."""
    with conversation:
        if event.moment != BEFORE:
            conversation.delegated.clear()
        elif not conversation.delegated:
            conversation.delegated[f"{conversation.name} {clock.now()}"] = 1


def _deliver(conversation: Conversation, event: Event, reply: Reply) -> Reply:
    """Hold context back that the host would drop now, and add what was held if it would not."""
    if reply.context and not event.takes_context:
        with conversation:
            conversation.held[reply.context] = 1
        return Reply(f"{reply.did} (held for the next event)")
    if conversation.held and event.takes_context and not reply.deny and event.moment != COMPACT:
        with conversation:
            reply.context = "\n".join(filter(None, [*conversation.held, reply.context]))
            conversation.held.clear()
    return reply


def _reply(workspace: Workspace, conversation: Conversation, event: Event) -> Reply:
    if event.moment == COMPACT or event.tool == ASK:
        return Reply()
    if event.moment == AFTER:
        from memloop.hooks import after_command

        reply = after_command.respond(workspace, conversation, event)
        return _joined([reply, after_command.check_commit(workspace, conversation, event)])
    from memloop.hooks.lessons import Lessons

    with Lessons(workspace) as lessons:
        if event.moment != BEFORE:
            from memloop.hooks import prompts

            return prompts.respond(lessons, conversation, event)
        return _before(lessons, conversation, event)


def _before(lessons: Lessons, conversation: Conversation, event: Event) -> Reply:
    """The reply to a call that is about to run."""
    from memloop.hooks import before_command
    from memloop.mirror.tables import CHECKS_EDITS

    commands = event.commands() if event.shell else []
    found = before_command.stops_for(commands, event.directory, lessons) + before_command.stops_for_tool(event, lessons)
    noted = []
    commits = any(map(before_command.is_commit, commands))
    if (event.tool == EDIT or commits) and (entries := lessons.marked(CHECKS_EDITS)):
        from memloop.hooks import before_edit

        if commits:
            found += before_edit.stops_for(before_edit.in_commit(lessons, conversation, event, commands, entries))
        else:
            breaches = before_edit.in_edit(lessons, event, entries)
            found += before_edit.stops_for([breach for breach in breaches if not breach.line])
            noted = before_edit.stops_for([breach for breach in breaches if breach.line])
    if not (found or noted):
        return Reply()
    from memloop.hooks import stops

    reply = stops.refuse(lessons, conversation, event, found)
    return stops.mention(lessons, conversation, event, noted) if noted and not reply.did else reply
