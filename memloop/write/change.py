"""A change: the one way in which entries are written.

Each step folds the entries that it touches, settles them, and shows the result in the mirror at once. The
files are written when the change ends, so a step that is refused leaves no trace.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial

from memloop import clock, files, text
from memloop.config import Config
from memloop.errors import MemloopError
from memloop.ledger import folder, keys
from memloop.ledger.entry import Entry
from memloop.ledger.folding import fields
from memloop.ledger.folding.fold import fold
from memloop.ledger.folding.record import Record
from memloop.ledger.syntax import items, journal, line
from memloop.ledger.syntax.items import Item
from memloop.ledger.writing import batch, branches, details, scaffold, settle
from memloop.ledger.writing.batch import Batch
from memloop.mirror import backup, scopes
from memloop.mirror.mirror import Mirror
from memloop.redact import redact, redact_together
from memloop.workspace import FOLDER
from memloop.write import applies

ABSORB_SECONDS = 30 * 60
_PREFIXES = {"error": "ERR", "learning": "LRN", "wish": "WISH"}


class Change:
    """`with Change(…) as change:` holds the workspace's lock, and writes everything or nothing."""

    def __init__(self, mirror: Mirror, config: Config, others: Callable[[], list[Mirror]] = list) -> None:
        self.mirror, self.workspace, self.config = mirror, mirror.workspace, config
        self._on_branch = folder.on_other_branch(self.workspace)
        if not self.workspace.exists() and self._on_branch:  # The default branch may have the usual files by now.
            scaffold.check_not_left_out(self.workspace)
            files.write(self.workspace.path("details/.gitkeep"), b"")
        elif not self.workspace.exists():  # `git clean` took it
            scaffold.create(self.workspace)
        self._tidying = False  # whether a branch may write the usual files for the moment
        self._lock = files.Lock(self.workspace.local("lock"))
        self._batch = Batch(self.workspace)
        self._ledger_for = cache(partial(folder.ledger_for, self.workspace))
        self._others = others  # the mirrors of the other scopes
        self._copies: dict[str, backup.Copy] = {}  # by key, what this change did, for the backup
        self.attached: list[str] = []  # the detail files that it writes
        self.then: list[Callable[[], object]] = []  # more to write, once the entries are and under the lock

    def __enter__(self) -> Change:
        self._lock.__enter__()
        try:
            self._branch = branches.current(self.workspace) if self._on_branch else None
            batch.carry_over(self.workspace)
            # Held while the files are written, or a reader would mirror them a second time.
            self.mirror.begin()
            self._catalog = self.mirror.catalog
            if not self._on_branch and any(map(folder.is_branch_file, self._catalog.files())):
                self.collect(branches.tracked(self.workspace))
        except BaseException:
            self.mirror.rollback()
            self._lock.__exit__()
            raise
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            if failure is None:
                self._settle_the_rest()
                self._write()
                for step in self.then:
                    step()
        finally:
            self.mirror.rollback()
            self._lock.__exit__()

    def add(self, entry: Entry, *, keep_apart: bool = False) -> Entry:
        """Add an entry under a new id. With `keep_apart`, it gets a key that no other folder can know."""
        date = entry.date or clock.today()
        entry = entry.copy()
        entry.date = date
        fitted = self._fitted(entry, list(entry.texts))
        entry.subject, entry.what, entry.action = (fitted[name] for name in line.TEXTS)
        entry.detail = fitted.get("detail", entry.detail)
        entry.id = None if entry.kind == "wish" else self.take_id(_PREFIXES[entry.kind], date)
        entry.key = keys.derive(entry.kind, date, list(entry.texts), entry.external)
        # A repo's lesson in the same words must not hide a personal or global one.
        keep_apart = keep_apart or bool(self.mirror.scope) or self.workspace.is_global
        if pin := keep_apart or self._catalog.mentioned(entry.key):
            entry.key = keys.random()
        further = {"expires": entry.expires, "detail": entry.detail, "supersedes": entry.supersedes}
        further |= {"status": "retired" if entry.retired else "", "muted": "yes" if entry.muted else ""}
        further |= applies.on_line(entry)
        item = self._read(self._file_for(entry.kind), settle.new_line(entry, further, pin=pin))
        self._add([item])
        self._copy(entry.key).items.append(item)
        return self.apply(entry, [journal.new("seen", entry.key, entry.id, {"n": 1})], item.names())

    def take_id(self, prefix: str, date: str) -> str:
        """A new id. That of a branch or of another scope must not be one that the team's ledgers give too."""
        return self._catalog.take_id(prefix, date, at_random=bool(self._branch or self.mirror.scope))

    def _file_for(self, kind: str, *, archived: bool = False, multiline: bool = False) -> str:
        """The file that takes a new item of this kind."""
        usual = folder.JOURNAL if kind == "rows" else self._ledger_for(kind, archived=archived, multiline=multiline)
        return self._branch.file_for(usual) if self._branch and not self._tidying else usual

    def _placed(self, item: Item) -> Item:
        """An item from elsewhere, for the file that takes it here."""
        name = self._file_for(item.kind, archived=folder.is_archive(item.file), multiline=item.multiline)
        return item if name == item.file and not item.number else self._read(name, item.raw, item.multiline)

    def _is_writable(self, name: str) -> bool:
        return not self._branch or self._branch.owns(name) or (self._tidying and not folder.is_branch_file(name))

    @contextmanager
    def _in_usual_files(self) -> Iterator[None]:
        self._tidying = True
        try:
            yield
        finally:
            self._tidying = False

    def _add(self, added: list[Item]) -> set[str]:
        """Add items to their files. Returns the names that they mention."""
        names = self._catalog.add(added)
        for item in added:
            self._batch.add(item)
        return names

    def collect(self, merged: list[str]) -> None:
        """Move the items of these branch files to the usual files, and settle their entries.

        What is written depends on nothing but these files and the usual ones, so two clones can do it at once.
        """

        def shared() -> list[Item]:
            family = self._catalog.family(names)
            return [item for item in family if item.file != folder.PENDING and not folder.is_branch_file(item.file)]

        self._batch.collected += [name for name in self._catalog.files() if name in merged]
        leaving = sorted(self._catalog.in_files(merged), key=_age)
        names = self._catalog.remove(leaving)
        for item in leaving:
            self._batch.edit(item, None)
        with self._in_usual_files():
            # A branch that went on after its squash merge brings its files a second time.
            present = {(item.file, item.raw) for item in shared()}
            arriving = {(item.file, item.raw): item for item in map(self._placed, leaving)}
            self._add([item for place, item in arriving.items() if place not in present])
            for record in sorted(fold(shared(), self.mirror.promote_at), key=lambda record: record.key):
                plan = settle.Settlement(record, self._default_target, today=record.entry.queued_on)
                plan.make_reproducible()
                self._carry_out(plan, record.entry)
        self._catalog.refold(names, self._catalog.family(names))

    def append(self, imported: list[Item]) -> None:
        """Add the settled lines and rows of entries whose keys and ids nothing else mentions."""
        imported = list(map(self._placed, imported))
        self._catalog.refold(self._add(imported), imported)

    def put_back(self, key: str) -> Entry:
        """Write an entry of the backup to the files, with its counts, its detail file and what was merged into it."""
        copies = backup.copies(self.workspace, [key])
        if key not in copies:
            raise MemloopError(f"{key} has just left the backup; see `memloop review`")
        absent = [copy for copy in copies.values() if not self.mirror.get(copy.key)]
        present = self._catalog.family(keys.stem(copy.key) for copy in absent)
        tokens = {item.row["token"] for item in present if item.kind == "rows" and item.file != folder.PENDING}
        added = [
            item for copy in absent for item in copy.items if item.kind != "rows" or item.row["token"] not in tokens
        ]
        names = self._add(list(map(self._placed, added)))
        for name, content in (pair for copy in absent for pair in copy.details.items()):
            if not os.path.exists(self.workspace.path(name)):
                self._batch.details[name] = text.encode(content)
        # A row that sets a field is done again even if the journal has it, since the line is the first one.
        rows = [row for copy in absent for row in copy.rows if "set" in row or row["token"] not in tokens]
        self._settle(names, rows)
        return scopes.find(self.mirror, key)

    def back_up(self, said: Entry, known: Entry) -> None:
        """Let the backup have what the user said, though `known` came from a file. That marks it as said here."""
        if not backup.holds(self.workspace, known.key):
            own = Entry(known.kind, *line.fit(redact_together(said.texts)))
            own.id, own.key, own.date = known.id, known.key, known.date
            own.severity, own.source = known.severity, "user"
            item = self._read(folder.NAMES[own.kind], settle.new_line(own, {}, pin=True))
            self._copy(known.key).items.append(item)

    def _copy(self, key: str) -> backup.Copy:
        return self._copies.setdefault(key, backup.Copy(key))

    def _fitted(self, entry: Entry, texts: list[str]) -> dict[str, str]:
        """Texts as a line may hold them: redacted and, if too long, clipped, with a detail file."""
        texts = redact_together(texts)
        fitted = dict(zip(line.TEXTS, line.fit(texts), strict=True))
        if list(fitted.values()) != texts:
            fitted["detail"] = self.attach(entry, details.document(entry, texts))
        return fitted

    def attach(self, entry: Entry, content: str) -> str:
        """Keep `content` as a detail file of the entry. Returns the value for its `detail` field."""
        content = redact(content)
        name = details.name_for(entry, content)
        self._batch.details[name] = text.encode(content)
        self.attached.append(f"{FOLDER}/{name}")
        return self.attached[-1]

    def count(self, entry: Entry, op: str, wording: list[str] | None = None, *, token: str = "") -> Entry:
        """Count an occurrence ("seen") or a prevention ("prevented"). A given token counts only once."""
        record = self.record(entry)
        if any(row["token"] == token for row in record.rows):
            return self.apply(entry, [])
        row = journal.new(op, entry.key, entry.id, {"token": token} if token else {})
        if not token and (observed := recent_hook_token(self.record(self.root(entry)), op)):
            row |= {"op": "claim", "of": observed}
        known = [list(entry.texts), *map(list, entry.wordings)]
        if wording and (wording := redact_together(wording)) not in known:
            fitted = self._fitted(entry, wording)
            row["text"] = [fitted[name] for name in line.TEXTS]
            if "detail" in fitted:
                row["detail"] = fitted["detail"]
        return self.apply(entry, [row])

    def assign(self, entry: Entry, op: str, **values: str) -> Entry:
        """Give fields new values. `op` says why, for whoever reads the journal."""
        record = self.record(entry)
        if values.keys() & line.TEXTS:
            texts = [values.get(name, record.values[name]) for name in line.TEXTS]
            fitted = self._fitted(entry, texts).items()
            values |= {name: value for name, value in fitted if value != record.values.get(name) or name in values}
        if "rule" in values:
            values["rule"] = redact(values["rule"])
        return self.apply(entry, [fields.setting(record, op, values)])

    def archive(self, chosen: list[str]) -> None:
        """Move the entries with these keys to the archive."""
        self._set_in_each(chosen, lambda record: fields.setting(record, "archive", {"archived": "yes"}))

    def _set_in_each(self, chosen: list[str], row_for: Callable[[Record], journal.Row]) -> None:
        members = self._catalog.family(map(keys.stem, chosen))
        records = {record.key: record for record in fold(members, self.mirror.promote_at)}
        with self._in_usual_files():
            self._settle(set(), [row_for(records[key]) for key in chosen], members)

    def reset(self, entry: Entry, counter: str, number: int) -> Entry:
        """Void the tokens of a counter, so that it stands at `number`."""
        record = self.record(entry)
        tally = record.tallies[counter]
        merged = getattr(record.entry, counter) - tally.own
        if number < merged:
            raise MemloopError(f"{merged} of that comes from entries merged into {entry.ref}; edit or unmerge those")
        rows = []
        if tally.unexplained:
            rows.append(settle.cover(record, counter))
        void = [row["token"] for row in (*tally.live, *rows) if row["op"] != "wrote"]
        rows.append(journal.new("void", entry.key, entry.id, {"field": counter, "void": void, "base": number - merged}))
        return self.apply(entry, rows)

    def convert(self, chosen: list[str]) -> None:
        """Turn the multi-line entries with these keys into lines, each with the whole original as its detail file."""
        self._set_in_each(chosen, self._conversion)

    def _conversion(self, record: Record) -> journal.Row:
        entry, copy = record.entry, record.copies[0]
        dated = entry.copy()
        dated.date = entry.date or clock.today()
        texts = line.fit([redact(" ".join(record.values[name].split())) for name in line.TEXTS])
        values = dict(zip(line.TEXTS, texts, strict=True), detail=self.attach(dated, copy.raw + "\n"))
        values |= {"mark": copy.values["mark"], "note.subject": "title"}
        return fields.setting(record, "convert", values)

    def forget(self, entry: Entry) -> None:
        """Remove an entry's lines and rows, now and whenever a merge brings them back."""
        self._settle({keys.stem(entry.key)}, [journal.new("purge", entry.key, entry.id)])
        self.then.append(lambda: backup.wipe(self.workspace, [entry.key]))

    def find(self, ref: str) -> Entry:
        """The entry with this id or key. Another worktree's is written here too, so that it can be changed."""
        entry = scopes.find(self.mirror, ref, self._checkouts)
        return self.put_back(entry.key) if entry.scope == scopes.WORKTREE else entry

    def _checkouts(self) -> list[Mirror]:
        return [self.mirror, *(other for other in self._others() if other.scope == scopes.WORKTREE)]

    def elsewhere(self, key: str) -> Entry | None:
        """The entry with this key in the nearest other scope that has it."""
        return next(filter(None, (other.get(key) for other in self._others())), None)

    def record(self, entry: Entry) -> Record:
        """All that the files say about an entry."""
        for record in fold(self._catalog.family([keys.stem(entry.key)]), self.mirror.promote_at):
            if record.key == entry.key:
                return record
        raise MemloopError(f"{entry.ref} has just left the files; see `memloop list`")

    def current(self, entry: Entry) -> Entry:
        """An entry as it now stands."""
        return self.mirror.get(entry.key) or self.record(entry).entry

    def root(self, entry: Entry) -> Entry:
        """The entry as it now stands, or the one that it was merged into."""
        entry = self.current(entry)
        return (self.mirror.get(entry.merged_into) or entry) if entry.merged_into else entry

    def apply(self, entry: Entry, rows: list[journal.Row], names: Iterable[str] = ()) -> Entry:
        """Add journal rows about an entry. `names` are of other entries that they bear on."""
        self._settle({keys.stem(entry.key), *names}, rows)
        return self.current(entry)

    def _settle(self, names: set[str], rows: list[journal.Row], known: Iterable[Item] = ()) -> None:
        """Add rows, and make the lines of everything that they touch say what the fold says.

        The `known` items need not be read again.
        """
        for row in rows:
            names |= self._read(folder.JOURNAL, journal.write(row)).names()
        members = self._catalog.family(names, known)
        records = fold(members, self.mirror.promote_at, rows)
        names |= {name for item in members for name in item.names()}
        written: list[Item] = []
        changes_lines = False
        for record in records:
            plan = settle.Settlement(record, self._default_target, self._is_writable)
            # Not the rows that tell of a hand edit, which the backup must not learn.
            self._copy(record.key).rows += record.fresh + plan.counted
            written += self._carry_out(plan, record.entry)
            changes_lines = changes_lines or bool(plan.edits or plan.additions)
        names.update(name for item in written for name in item.names())
        if changes_lines or self._branch:  # A line that lags stays unsettled.
            self._catalog.refold(names, self._catalog.family(names, members + written))
        else:
            self._catalog.store(names, records)

    def _settle_the_rest(self) -> None:
        """Persist what hooks, hand edits and git left for the next write."""
        if unsettled := set(map(keys.stem, self._catalog.unsettled())):
            records = fold(self._catalog.family(unsettled), self.mirror.promote_at)
            rows = []
            for record in [] if self._branch else settle.colliding(records):
                new_id = self._catalog.take_id(_PREFIXES[record.entry.kind], record.entry.date)
                rows.append(fields.setting(record, "renumber", {"id": new_id}) | {"id": new_id})
            self._settle(unsettled, rows)

    def _carry_out(self, plan: settle.Settlement, entry: Entry) -> list[Item]:
        """Change the items as planned. Returns those that are new or edited."""
        edited = []
        for old, raw in plan.edits:
            new = None if raw is None else self._read(old.file, raw)
            self._catalog.remove([old])
            if new:
                new.number = old.number
                self._catalog.add([new])
                edited.append(new)
            self._batch.edit(old, new)
        added = [self._read(self._file_for("rows"), journal.write(row)) for row in plan.rows]
        for kind, raw, multiline in plan.additions:
            archived = entry.archived and kind != "queue"
            name = self._file_for(kind, archived=archived, multiline=multiline)
            added.append(self._read(name, raw, multiline))
        if added:
            self._add(added)
        return edited + added

    def _default_target(self, entry: Entry) -> str:
        from memloop import instructions

        return self.config.target or instructions.default_target(self.workspace, entry.folders)

    def _read(self, name: str, raw: str, multiline: bool = False) -> Item:
        item = items.read(name, raw, multiline)
        if item is None:
            raise MemloopError(f"this would leave an unreadable line in {name}: {text.clip(raw, 200)}")
        return item

    def _write(self) -> None:
        # First, since nothing may fail once an occurrence is written.
        if self._batch:
            scaffold.check_not_left_out(self.workspace)
        if self._batch and not self._branch:
            scaffold.add_attributes(self.workspace)
        checksums = self.mirror.checksums()
        self._catalog.forget_files(self._batch.edited_files())
        self.mirror.commit(self._batch.write(checksums))
        for copy in self._copies.values():
            said = copy.as_row()
            copy.details = {name: text.decode(data) for name, data in self._batch.details.items() if name in said}
        with suppress(MemloopError):  # The entries are written, so a retry would count twice.
            backup.add(self.workspace, [copy for copy in self._copies.values() if copy.items or copy.rows])
        batch.carry_over(self.workspace)


def _age(item: Item) -> tuple[str, str]:
    """Rows sort by their time, and lines by the date that they begin with."""
    return item.row.get("at", "") if item.kind == "rows" else "", item.raw


def recent_hook_token(root: Record, op: str) -> str:
    """The token of what a hook counted a moment ago, and the agent is now reporting too."""
    rows = [row for record in (root, *root.members) for row in record.rows]
    claimed = {row.get("of") for row in rows}
    for row in rows:
        recent = "by" in row and clock.days_since(row.get("at", "")) * 86400 < ABSORB_SECONDS
        if recent and row["op"] == op and row["token"] not in claimed:
            return str(row["token"])
    return ""
