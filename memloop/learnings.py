"""`Learnings`: one `.learnings` folder, and all that an agent may do with it."""

from __future__ import annotations

import os

from memloop import clock, config, local, text
from memloop.errors import InvalidInput, MemloopError
from memloop.ledger.entry import SEVERITIES, Entry
from memloop.mirror import scopes
from memloop.mirror.mirror import Mirror, recovering
from memloop.workspace import Workspace, find, repository_root, require, user_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from contextlib import AbstractContextManager
    from typing import TypeVar

    from memloop.recall.search import Hits
    from memloop.write.change import Change
    from memloop.write.log import LogResult

    T = TypeVar("T")

# The methods import what they need late: a hook opens this class before every command.


class Learnings:
    """The lessons of one repository. A `ref` is an entry's id or key."""

    def __init__(self, workspace: Workspace, *, patient: bool = True, scope: str = "") -> None:
        self.workspace = workspace
        self.start = workspace.root  # where its user is, which may be inside a package of a monorepo
        self.by_person = False  # The command line sets it when a person is at the terminal.
        self.config = config.load(workspace, strict=patient)
        self._mirror = Mirror(workspace, self.config.promote_at, scope=scope, patient=patient)
        self._others: dict[str, Mirror] = {}
        self._other_scopes: Callable[[], list[Mirror]] = lambda: scopes.others(self._mirror, self._others)

    @classmethod
    def init(cls, root: str | os.PathLike[str] = ".") -> Learnings:
        """Create what is missing of `root/.learnings`, and open it."""
        from memloop.ledger.writing import scaffold

        scaffold.create(workspace := Workspace(root))
        return cls(workspace)

    @classmethod
    def open(cls, start: str | os.PathLike[str] = ".") -> Learnings:
        """Open the nearest `.learnings` at or above `start`; failing that, the main checkout's or the parent's."""
        workspace = require(start)
        learnings = cls(workspace)
        inside = os.path.relpath(os.path.realpath(start), workspace.checkout)
        learnings.start = os.path.normpath(os.path.join(workspace.root, inside))
        return learnings

    def close(self) -> None:
        """Release the databases. They open again if needed."""
        for mirror in (self._mirror, *self._others.values()):
            mirror.close()

    def __enter__(self) -> Learnings:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def entries(self, all: bool = False) -> list[Entry]:
        """The entries; with `all`, also those that are retired, archived, merged or superseded."""
        return self.read(Mirror.all if all else Mirror.active)

    def get(self, ref: str) -> Entry:
        """One entry. A key also finds one that recall brought from another scope."""
        return self.read(lambda mirror: scopes.find(mirror, ref, self.mirrors))

    def queue(self) -> list[Entry]:
        """The entries whose rules wait for a person, most important first."""
        self._mirror.needs_counts = True
        entries = self.read(lambda mirror: mirror.with_status("pending", "approved"))
        waiting = [entry for entry in entries if entry.waiting(clock.today())]
        return sorted(waiting, key=_importance, reverse=True)

    def recall(self, query: str, kind: str | None = None, top_k: int | None = None, strict: bool = False) -> Hits:
        """The best lessons for a task, a command or an error. Strict: only those fit to show unasked."""
        from memloop.match.query import KINDS
        from memloop.recall import history, search

        text.check_size(query, "the query")
        if kind is not None and kind not in KINDS:
            raise InvalidInput(f"kind {kind!r} is not one of {', '.join(KINDS)}")
        if top_k is not None and top_k < 1:
            raise InvalidInput(f"top_k is {top_k}; ask for at least 1")
        query, most = text.legible(query), top_k or self.config.top_k
        hits = self.search(lambda mirrors: search.recall(mirrors, query, kind, most, strict, self.config))
        history.asked(self.workspace, query, hits.kind, hits, hits.candidates, strict=strict)
        return hits

    def log(
        self,
        kind: str,
        subject: str,
        what: str,
        action: str = "",
        *,
        severity: str | None = None,
        source: str = "agent",
        expires: str | None = None,
        supersedes: str | None = None,
        id: str | None = None,
        new: bool = False,
        avoid: Sequence[str] = (),
        when: str = "",
        files: Sequence[str] = (),
        protect: Sequence[str] = (),
        avoid_text: Sequence[str] = (),
        env: Sequence[str] = (),
        personal: bool = False,
    ) -> LogResult:
        """Log an error, learning or wish. A repeat is counted; `id` says that it is one, `new` that not.

        `avoid` has patterns of the commands to stop; `when` and `files` tell the tasks and files that it bears on.
        `protect` has globs of the files not to edit, `avoid_text` what no edit should add, and `env` the NAME=VALUE
        that would cure the mistake, for a person to approve.
        Without `files`, an agent's lesson that is logged inside a package of a monorepo belongs to that folder.
        A `personal` lesson stays in this clone, and so does one that supersedes such a lesson.
        A repeat of a personal or global lesson is counted there. Superseding a global lesson holds in this repo only,
        and superseding with a `personal` one for this person only.
        """
        from memloop.write import across, applies, authority, log

        entry = log.checked(kind, [subject, what, action], severity, source, expires)
        entry.when = applies.checked_when(when)
        lists = {"avoid": avoid, "files": files, "protect": protect, "avoid_text": avoid_text, "env": env}
        for name, values in lists.items():
            setattr(entry, name, applies.checked_list(name, values, self.workspace, self.start))
        if not entry.files and entry.source != "user":
            entry.files = applies.package_of(self.start, entry, self.workspace)
        named = self.get(id or supersedes or "") if id or supersedes else None
        if personal and id and named and named.scope != scopes.PERSONAL:
            raise InvalidInput(f"{named.ref} is not a personal lesson; leave --personal out, or move it first")
        if personal:
            scope = scopes.PERSONAL
        elif named:
            scope = named.scope if id or named.scope == scopes.PERSONAL else ""
        else:
            scope = "" if new else self.search(lambda mirrors: across.scope_of_repeat(mirrors, entry))
        old = self.get(supersedes) if supersedes else None
        if overridden := old if old and scopes.may_override(scope, old.scope) else None:
            command = log.typed_by_person(entry, overridden, None, new) + authority.options({"id": id} if id else {})
            command += ["--personal"] if personal else []
            across.check_override(entry, overridden, command, by_person=self.by_person)

        def write(change: Change) -> LogResult:
            here = None if overridden else supersedes
            result = log.log(change, entry, supersedes=here, repeat_of=id, new=new, by_person=self.by_person)
            if overridden:
                result.entry = across.override(change, result.entry, overridden)
                result.replaced.append(overridden)
            return result

        with self._folder(scope) as folder:
            result = folder.write(write)
        self.search(lambda mirrors: across.add_what_others_say(mirrors, result))
        if result.repeated:
            self._wake(result.entry)
        return result

    def _wake(self, entry: Entry) -> Entry:
        """An entry's mistake was made here, so it rests no longer."""
        from memloop.recall import rests

        rests.wake(self.workspace, entry)
        return entry

    def repeat(self, ref: str) -> Entry:
        """Count another occurrence."""
        return self._wake(self._count(ref, "seen"))

    def prevented(self, ref: str) -> Entry:
        """Count a time that the lesson kept the mistake from being made."""
        return self._count(ref, "prevented")

    def _count(self, ref: str, op: str) -> Entry:
        from memloop.write import log

        entry = self.get(ref)
        if entry.scope in (scopes.WORKTREE, scopes.GLOBAL):
            self.observe(entry, op, by="")
            return self.get(ref)
        with self._folder(entry.scope) as folder:
            return folder.write(lambda change: log.count(change, entry, op))

    def merge(self, ref: str, into: str) -> Entry:
        """Make two entries one lesson, whose counts add up. Returns the one that stays."""
        from memloop.write import edits

        pair = self.get(ref), self.get(into)
        if _place(pair[0]) != _place(pair[1]):
            move = f"memloop move {pair[0].ref} --to {_place(pair[1])}"
            raise MemloopError(f"only lessons that are kept in one place can be merged; first run `{move}`")
        return self._alter("merge", [ref, into], edits.merge)

    def unmerge(self, ref: str) -> Entry:
        """Let a merged entry stand by itself again, with the counts that are its own."""
        from memloop.write import edits

        return self._alter("unmerge", [ref], edits.unmerge)

    def edit(self, ref: str, **fields: str | int | bool | Sequence[str]) -> Entry:
        """Change fields, by their names in the JSON shape; also `supersedes`, `detail` and `muted`."""
        from memloop.write import applies, authority, edits

        for name in filter(fields.get, applies.LISTS):
            fields[name] = applies.checked_list(name, fields[name], self.workspace, self.start)
        if fields.get("supersedes") and _place(old := self.get(str(fields["supersedes"]))) != _place(self.get(ref)):
            entry = self._supersede_across(self.get(ref), old)
            del fields["supersedes"]
            if not fields:
                return entry
        return self._alter(
            "edit",
            [ref],
            lambda change, entry: edits.edit(change, entry, fields, by_person=self.by_person),
            options=authority.options(fields),
            also=[str(fields["supersedes"])] if fields.get("supersedes") else [],
        )

    def _supersede_across(self, entry: Entry, old: Entry) -> Entry:
        """Put `entry` in the place of a lesson of another scope: override that if it may, and otherwise retire it."""
        from memloop.write import across

        command = ["edit", entry.ref, "--supersedes", old.ref]
        across.check_override(entry, old, command, by_person=self.by_person)
        if not scopes.may_override(entry.scope, old.scope):
            self.retire(old.key)
            return entry
        with self._folder(entry.scope) as folder:
            return folder.write(lambda change: across.override(change, change.find(entry.key), old))

    def retire(self, ref: str, undo: bool = False) -> Entry:
        """Stop recalling and queueing an entry, or start again. Its line stays."""
        from memloop.write import edits

        return self._alter(
            "retire", [ref], lambda change, entry: edits.retire(change, entry, undo), options=["--undo"] if undo else []
        )

    def _alter(
        self,
        command: str,
        refs: list[str],
        work: Callable[..., Entry],
        options: Sequence[str] = (),
        also: Sequence[str] = (),
    ) -> Entry:
        """Call `work` with a change and the entries of `refs`, unless it needs a person. It bears on `also` too."""
        from memloop.write import authority

        def guarded(change: Change) -> Entry:
            entries = [change.find(ref) for ref in refs]
            typed = [command, *(entry.ref for entry in entries), *options]
            with authority.guarding(change, [*entries, *map(change.find, also)], typed, by_person=self.by_person):
                return work(change, *entries)

        with self._folder(self.get(refs[0]).scope) as folder:
            return folder.write(guarded)

    def move(self, ref: str, to: str) -> Entry:
        """Move a lesson with its counts to "team", "personal" or "global". It gets a new id and key there."""
        from memloop.ledger.writing import details
        from memloop.write import edits

        entry = self.get(ref)
        entry = self.get(entry.merged_into) if entry.merged_into else entry
        edits.check_move(entry, to, self.workspace, by_person=self.by_person)
        # Or another worktree would keep its line, and commit it.
        held = self._worktrees_with(entry) if entry.scope == scopes.WORKTREE else []
        leaving = Learnings(Workspace(held[0])) if held else self._folder(entry.scope)
        with leaving as source, self._folder("" if to == "team" else to) as target:
            detail = details.read(source.workspace, entry)
            # In this order, a failure leaves the lesson twice, and never nowhere.
            moved = target.write(lambda change: edits.take_in(change, entry, detail))
            edits.carry_over(self.workspace, entry, moved)
            link = source.write(lambda change: edits.give_up(change, change.find(entry.key)))
        old = self.search(lambda mirrors: scopes.get(mirrors, link))
        if old and old.active and (self.by_person or not old.holds):  # It was overridden, and must not come back.
            if _place(old) == to:
                return self.edit(moved.key, supersedes=old.key)
            return self._supersede_across(moved, old)
        return moved

    def _folder(self, scope: str) -> AbstractContextManager[Learnings]:
        """The learnings through which a scope is written, made on first use. A worktree's lesson is changed here."""
        from contextlib import nullcontext

        if scope not in (scopes.PERSONAL, scopes.GLOBAL):
            return nullcontext(self)
        root = user_folder() if scope == scopes.GLOBAL else self.workspace.personal_root
        if not root:
            raise MemloopError("a personal lesson is kept in a repo's .git, and there is none here; use --global")
        folder = Learnings(Workspace(root), scope=scope)
        folder._other_scopes = lambda: [mirror for mirror in self.mirrors() if mirror.scope != scope]
        return folder

    def propose(self, ref: str, rule: str | None = None, target: str | None = None) -> Entry:
        """Put an entry in the promotion queue, whatever its count."""
        from memloop.write import edits

        if (place := _place(entry := self.get(ref))) != "team":
            move = f"memloop move {entry.ref} --to team"
            raise MemloopError(f"{entry.ref} is a {place} lesson, and a rule here is the team's; first run `{move}`")
        return self.write(lambda change: edits.propose(change, change.find(ref), rule, target))

    # The rest is for memloop's own commands and hooks, and is no part of the public surface.

    def caught_up(self) -> Mirror:
        """This folder's mirror, once it has caught up with its files."""
        return self._mirror.refresh()

    def mirrors(self) -> list[Mirror]:
        """The caught-up mirrors of every scope, this folder's first."""
        own = [self.caught_up()] if self.workspace.exists() or os.path.isdir(self.workspace.clone_folder) else []
        return own + self._other_scopes()

    def read(self, work: Callable[[Mirror], T]) -> T:
        """Read from the mirror, which is caught up first and replaced if it proves damaged."""
        return recovering([self.caught_up()], lambda: work(self._mirror))

    def search(self, work: Callable[[list[Mirror]], T]) -> T:
        """Like `read`, with the mirrors of every scope."""
        mirrors = self.mirrors()
        return recovering(mirrors, lambda: work(mirrors))

    def change(self) -> Change:
        """A batch of writes under the lock."""
        from memloop.write.change import Change

        return Change(self._mirror, self.config, self._other_scopes)

    def write(self, work: Callable[[Change], T]) -> T:
        """Make one change. A database that fails it has written no file, so it is safe to start again."""

        def attempt() -> T:
            with self.change() as change:
                return work(change)

        return recovering([self._mirror], attempt)

    def purge(self, entry: Entry) -> None:
        """Wipe an entry's text from every file, for good. It may be one that only the backup has."""
        from functools import partial

        from memloop.mirror.backup import LOST
        from memloop.write.purge import ended_keys, purge, within_reach

        texts: set[str] = set()

        def wipe(change: Change) -> None:
            here = change.put_back(entry.key) if entry.scope == LOST and not roots else entry
            texts.update(purge(change, here, self.workspace))

        # The other worktrees first: if one cannot be written, the entry can still be named here.
        roots = self._worktrees_with(entry)
        for root in roots:
            with Learnings(Workspace(root)) as other:
                other.write(wipe)
        if not roots or entry.scope not in (LOST, scopes.WORKTREE):
            with self._folder(entry.scope) as folder:
                folder.write(wipe)
        # A move leaves its committed line behind on a branch, and in the other worktrees.
        ended = ended_keys(places := within_reach(self.workspace, self.workspace))
        for place in places:
            with Learnings(place) as other:
                for old in filter(None, map(other.caught_up().get, ended)):
                    if texts.issuperset(old.texts):
                        other.write(partial(purge, entry=old, asked_in=self.workspace))

    def _worktrees_with(self, entry: Entry) -> list[str]:
        """The roots of the other worktrees that have an entry."""
        return [one.workspace.root for one in self.mirrors() if one.scope == scopes.WORKTREE and one.get(entry.key)]

    def observe(self, entry: Entry, op: str, by: str = "hook") -> None:
        """Note "seen" or "prevented" for the next write to take in, without touching a tracked file."""
        from memloop.ledger.syntax import journal

        row = journal.new(op, entry.key, entry.id, {"by": by})
        roots = {scopes.GLOBAL: user_folder(), scopes.PERSONAL: self.workspace.personal_root}
        local.append(
            Workspace(roots[entry.scope]) if entry.scope in roots else self.workspace,
            local.COUNTS,
            [journal.write(row)],
        )


def for_recall(start: str) -> Learnings:
    """Like `Learnings.open`; but a repo with no folder can still recall from the user's own."""
    if find(start) is None:
        learnings = Learnings(Workspace(repository_root(start) or start))
        if learnings.mirrors():
            return learnings
    return Learnings.open(start)


def _place(entry: Entry) -> str:
    """Where an entry is kept, as `move` calls it."""
    return entry.scope if entry.scope in (scopes.PERSONAL, scopes.GLOBAL) else "team"


def _importance(entry: Entry) -> tuple[bool, bool, int, int]:
    weight = SEVERITIES.index(entry.severity)
    evidence = (entry.count + 2 * entry.prevented) * (weight + 1)
    return entry.status == "approved", entry.severity == "critical", evidence, weight
