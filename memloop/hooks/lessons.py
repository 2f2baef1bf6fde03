"""The entries as hooks see them: from every scope, without waiting, and only those fit to show unasked."""

from __future__ import annotations

import os
import time

from memloop import files, local
from memloop.errors import MemloopError
from memloop.learnings import Learnings
from memloop.mirror import scopes
from memloop.mirror.mirror import recovering
from memloop.mirror.scopes import is_fit
from memloop.workspace import FOLDER, Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import TypeVar

    from memloop.ledger.entry import Entry
    from memloop.match.commands.patterns import Trap
    from memloop.match.commands.shell import Command
    from memloop.mirror.mirror import Mirror
    from memloop.recall.search import Hits

    T = TypeVar("T")

MOST_SHOWN = 3
_MOST_PENDING = 200
_GIT_WAIT = 0.15  # seconds


class Lessons:
    """A hook's view of a workspace's `Learnings`."""

    def __init__(self, workspace: Workspace) -> None:
        self.learnings = Learnings(workspace, patient=False)
        self.workspace, self.config = workspace, self.learnings.config
        self._mirrors: list[Mirror] = []
        self._are_ready = False

    def __enter__(self) -> Lessons:
        return self

    def __exit__(self, *exception: object) -> None:
        self.learnings.close()

    def search(self, work: Callable[[list[Mirror]], T]) -> T:
        """Like `Learnings.search`, but the mirrors catch up only once: a hook is over in milliseconds."""
        self._mirrors = self._mirrors or self.learnings.mirrors()
        return recovering(self._mirrors, lambda: work(self._mirrors))

    def waiting_rules(self) -> int:
        """How many rules wait for a person. Folding what hooks counted is slow, so it is done only if it may matter."""
        if repeats := files.read_text(local.paths(self.workspace, local.COUNTS)[-1]).splitlines():
            from memloop.ledger.syntax import journal

            keys = [row["key"] for row in map(journal.parse, repeats[-_MOST_PENDING:]) if row and row["op"] == "seen"]
            unqueued = [entry for entry in self.get(set(keys)) if not entry.status]
            if any(entry.count + keys.count(entry.key) >= self.config.promote_at for entry in unqueued):
                return len(self.learnings.queue())
        return self.search(lambda mirrors: sum(mirror.count_waiting() for mirror in mirrors if not mirror.scope))

    def recall(self, query: str, kind: str, *, semantic: bool = False, host: str = "") -> Hits:
        """A strict recall. With a `host`, it leaves out the rules that the model has from its instruction files."""
        from memloop.recall import search

        top_k = min(self.config.top_k, MOST_SHOWN)
        return self.search(
            lambda mirrors: search.recall(
                mirrors,
                query,
                kind,
                top_k,
                True,
                self.config,
                semantic=semantic,
                hooks=True,
                is_news=lambda entry: self.is_news(entry, host),
            )
        )

    def traps_for(self, programs: set[str], typed: str) -> list[tuple[str, Trap]]:
        """The traps that a command of these programs may walk into, with the keys of their entries."""
        from memloop.match.commands.patterns import Trap

        def find(mirrors: list[Mirror]) -> list[tuple[str, Trap]]:
            rows = [(mirror, *row) for mirror in mirrors for row in mirror.traps(programs, typed)]
            rows = [row for row in rows if not row[0].scope or scopes.home(mirrors, row[1]) is row[0]]
            return [(key, Trap(*trap)) for _, key, *trap in rows]

        return self.search(find)

    def errors_in_output(self, commands: list[Command], lines: list[str]) -> list[tuple[Entry, int]]:
        """The errors that these lines of output hold, each with how surely, the surest first."""
        from memloop.match.incidents.occurrence import Output
        from memloop.recall import search

        output = Output(commands, lines)
        return sorted(self._ask(lambda mirror: search.errors_told(mirror, output)), key=lambda pair: -pair[1])

    def entries_for_files(self, paths: list[str]) -> list[Entry]:
        """The entries that name these files, the most specific first."""
        from memloop.recall import by_file

        inside = [path for path in map(self.relative, paths) if path and not path.startswith(f"{FOLDER}/")]
        found = self._ask(lambda mirror: [pair for path in inside for pair in by_file.naming(mirror, path)])
        return list(dict.fromkeys(entry for entry, _ in sorted(found, key=lambda pair: not pair[1])))

    def warned(self, entries: list[Entry], conversation: str) -> str:
        """Note in the history that entries were shown for a call, and return their names."""
        from memloop.recall import history

        history.warned(self.workspace, [entry.key for entry in entries], conversation=conversation)
        return ", ".join(entry.ref for entry in entries)

    def marked(self, mark: str) -> list[Entry]:
        return self.search(lambda mirrors: scopes.marked(mirrors, mark))

    def _ask(self, question: Callable[[Mirror], list[tuple[Entry, T]]]) -> list[tuple[Entry, T]]:
        """What `question` finds in every scope, less the entries that are unfit or do not act from there."""

        def gather(mirrors: list[Mirror]) -> list[tuple[Entry, T]]:
            found = [pair for mirror in mirrors for pair in question(mirror)]
            return [pair for pair in found if is_fit(pair[0]) and scopes.acts(mirrors, pair[0])]

        return self.search(gather)

    def lost(self) -> int:
        """How many lessons only the backup has; 0 if git does not tell at once."""
        from memloop.mirror import backup

        try:
            return self.search(lambda mirrors: len(backup.lost(self.workspace, mirrors, _GIT_WAIT)))
        except MemloopError:
            return 0

    def is_news(self, entry: Entry, host: str) -> bool:
        """False for an entry whose rule the host surely gives to its model from an instruction file."""
        if not (host and entry.rule_file):
            return True
        from memloop.recall.brief import host_has_rule

        home = self.search(lambda mirrors: scopes.home(mirrors, entry.key))
        return not (home and host_has_rule(host, home, entry.key, entry.rule_file))

    def are_ready(self, wait: float) -> bool:
        """Whether every mirror shows what its files hold. One that another process is building gets `wait` seconds."""
        deadline = time.monotonic() + wait
        for mirror in self.search(lambda mirrors: mirrors):
            if wait and not mirror.path:  # No other process can build one that is in memory.
                mirror.patient = True
                mirror.refresh()
        while not self._are_ready:
            self._are_ready = not self.search(lambda mirrors: any(mirror.is_behind() for mirror in mirrors))
            if self._are_ready or time.monotonic() >= deadline:
                break
            time.sleep(0.03)
        return self._are_ready

    def relative(self, path: str) -> str:
        """A path from the workspace's root, with forward slashes; empty if it lies outside."""
        root = self.workspace.checkout
        path = os.path.realpath(os.path.join(root, path)) if "\0" not in path else ""
        return os.path.relpath(path, root).replace(os.sep, "/") if (path + os.sep).startswith(root + os.sep) else ""

    def get(self, keys: Collection[str]) -> list[Entry]:
        """Those of the entries that are fit to show."""
        return [entry for key in keys if (entry := self.entry(key)) and is_fit(entry)]

    def entry(self, key: str) -> Entry | None:
        """An entry, in force or not."""
        return self.search(lambda mirrors: scopes.get(mirrors, key))
