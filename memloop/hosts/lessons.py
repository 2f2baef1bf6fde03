"""The entries as hooks see them: from every scope, without waiting, and only those fit to show unasked."""

from __future__ import annotations

from memloop import clock
from memloop.loop import recall
from memloop.loop.learnings import Learnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable

    from memloop.ledger.entry import Entry
    from memloop.loop.mirror import Mirror
    from memloop.match.advice import Advice
    from memloop.match.shell import Command
    from memloop.match.traps import Trap
    from memloop.workspace import Workspace

MOST_SHOWN = 3


class Lessons:
    """A hook's view of a workspace's `Learnings`."""

    def __init__(self, workspace: Workspace) -> None:
        self.learnings = Learnings(workspace, patient=False)
        self.config = self.learnings.config

    def __enter__(self) -> Lessons:
        return self

    def __exit__(self, *exception: object) -> None:
        self.learnings.close()

    def recall(self, query: str, kind: str) -> recall.Hits:
        top_k = min(self.config.top_k, MOST_SHOWN)
        return self.learnings.search(
            lambda mirrors: recall.recall(mirrors, query, kind, top_k, True, self.config, hooks=True)
        )

    def naming(self, command: Command) -> list[Entry]:
        """The entries that name a command like this one."""
        found = self._ask(lambda mirror: recall.by_command(mirror, command.program, command.subcommand))
        return [entry for entry in found if is_fit(entry) and entry.kind != "wish"]

    def certain(self, command: str, output: str) -> Entry | None:
        """The entry of which a failure is an occurrence. It may be muted."""
        found = self._ask(lambda mirror: [recall.certain(mirror, command, output)])
        return next((entry for entry in found if is_fit(entry) or entry.muted), None)

    def get(self, keys: Collection[str]) -> list[Entry]:
        return list(filter(is_fit, self._ask(lambda mirror: map(mirror.get, keys)))) if keys else []

    def _ask(self, question: Callable[[Mirror], Iterable[Entry | None]]) -> list[Entry]:
        """What the mirrors answer. Of an entry that is in several, the nearest one's word counts."""

        def gather(mirrors: list[Mirror]) -> list[Entry]:
            found = []
            for at, mirror in enumerate(mirrors):
                for entry in filter(None, question(mirror)):
                    if not any(nearer.get(entry.key) for nearer in mirrors[:at]):
                        entry.scope = mirror.scope
                        found.append(entry)
            return found

        return self.learnings.search(gather)


def is_fit(entry: Entry) -> bool:
    return entry.active and not (entry.external or entry.muted or entry.expired(clock.today()))


def advice(entry: Entry) -> Advice:
    from memloop.match.advice import Advice

    return Advice(entry.kind, entry.subject, entry.what, entry.action, entry.context)


def traps(entry: Entry) -> list[Trap]:
    from memloop.match.traps import traps_in

    return traps_in(advice(entry))


def programs(entry: Entry) -> list[str]:
    """The programs whose next run may show whether the lesson was followed."""
    commands = [command for trap in traps(entry) for command in (trap.failing, *trap.replacements)]
    return sorted({command.program for command in commands})
