"""The entries as hooks see them: from every scope, without waiting, and only those fit to show unasked."""

from __future__ import annotations

from functools import lru_cache

from memloop import clock
from memloop.learnings import Learnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable

    from memloop.ledger.entry import Entry
    from memloop.match.commands.advice import Advice
    from memloop.match.commands.shell import Command
    from memloop.match.commands.traps import Trap
    from memloop.mirror.mirror import Mirror
    from memloop.recall.search import Hits
    from memloop.workspace import Workspace

MOST_SHOWN = 3
_MOST_READ = 8  # entries whose prose is read for one command, at a third of a millisecond each


class Lessons:
    """A hook's view of a workspace's `Learnings`."""

    def __init__(self, workspace: Workspace) -> None:
        self.learnings = Learnings(workspace, patient=False)
        self.config = self.learnings.config

    def __enter__(self) -> Lessons:
        return self

    def __exit__(self, *exception: object) -> None:
        self.learnings.close()

    def recall(self, query: str, kind: str, *, semantic: bool = False) -> Hits:
        from memloop.recall import search

        top_k = min(self.config.top_k, MOST_SHOWN)
        return self.learnings.search(
            lambda mirrors: search.recall(mirrors, query, kind, top_k, True, self.config, semantic=semantic, hooks=True)
        )

    def naming(self, command: Command) -> list[Entry]:
        """The entries that name a command like this one. Of many, those that are most like it."""
        found = self._ask(lambda mirror: mirror.by_command(command.program, command.subcommand))
        found = [entry for entry in found if is_fit(entry) and entry.kind != "wish"]
        return sorted(found, key=lambda entry: _relevance(entry, command), reverse=True)[:_MOST_READ]

    def get(self, keys: Collection[str]) -> list[Entry]:
        return list(filter(is_fit, self._ask(lambda mirror: map(mirror.get, keys)))) if keys else []

    def _ask(self, question: Callable[[Mirror], Iterable[Entry | None]]) -> list[Entry]:
        """The entries that `question` finds in any mirror. One that is in several is taken from the nearest."""

        def gather(mirrors: list[Mirror]) -> list[Entry]:
            found = []
            for at, mirror in enumerate(mirrors):
                for entry in filter(None, question(mirror)):
                    if not any(nearer.get(entry.key) for nearer in mirrors[:at]):
                        entry.scope = mirror.scope
                        found.append(entry)
            return found

        return self.learnings.search(gather)


def _relevance(entry: Entry, command: Command) -> int:
    """A cheap guess at whether an entry is a trap for `command`: the words they share, and signs of a fix."""
    told = f"{entry.subject} {entry.what[:500]} {entry.context[:500]}"
    shared = sum(word in told for word in command.words[1:12])
    return shared + sum(sign in entry.action for sign in (command.program, " -", "=", "`")) + is_grave(entry)


def is_grave(entry: Entry) -> bool:
    return entry.severity in ("high", "critical")


def is_fit(entry: Entry) -> bool:
    return entry.active and not (entry.external or entry.muted or entry.expired(clock.today()))


@lru_cache(maxsize=32)
def advice(entry: Entry) -> Advice:
    from memloop.match.commands.advice import Advice

    return Advice(entry.kind, entry.subject, entry.what, entry.action, entry.context)


def traps(entry: Entry) -> list[Trap]:
    from memloop.match.commands.traps import traps_in

    return traps_in(advice(entry))


def programs(entry: Entry) -> list[str]:
    """The programs whose next run may show whether the lesson was followed."""
    commands = [command for trap in traps(entry) for command in (trap.failing, *trap.replacements)]
    return sorted({command.program for command in commands})
