"""Import: reading ledgers, a database, an export or files of lessons, and taking each entry in only once."""

import contextlib
import os
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from memloop import clock, files, git, text, wording
from memloop.capture import transcripts
from memloop.errors import InvalidInput, MemloopError
from memloop.hosts import host_named
from memloop.learnings import Learnings
from memloop.ledger import folder, keys
from memloop.ledger.checks import Diagnosis
from memloop.ledger.entry import CHECKS, SEVERITIES, Entry
from memloop.ledger.folding import fields
from memloop.ledger.folding.record import Record
from memloop.ledger.syntax import decoding, items, journal, line
from memloop.ledger.syntax.items import COUNTERS
from memloop.ledger.writing import details, settle
from memloop.match.incidents import sameness
from memloop.mirror.mirror import Mirror
from memloop.redact import redact, redact_together
from memloop.store import database, exchange
from memloop.store.experience import Experience
from memloop.transfer import lesson_files, portable
from memloop.transfer.portable import Bundle, PortableEntry, valid_date
from memloop.workspace import FOLDER, Workspace, repository_root
from memloop.write import applies, dedupe
from memloop.write.change import Change

_BATCH = 250
_PREFIXES = {"error": "ERR", "learning": "LRN"}
_TURN_SECONDS = 0.01  # A few of the pauses between two tries for the lock.

# For each origin, how much of it each entry has counted, by that entry's key.
_Holders = defaultdict[str, dict[str, int]]


class _BareFolder(Workspace):
    """A folder of ledgers, whatever its name."""

    def __init__(self, path: str) -> None:
        super().__init__(os.path.dirname(os.path.realpath(path)))
        self.folder = os.path.realpath(path)
        if os.path.basename(self.folder) != FOLDER:
            self._clone_folder = ""  # What hooks counted in the repo around it is about other lessons.


def read(path: str, into: Workspace | None = None) -> Bundle:
    """The entries at `path`, but for those in the ledgers that they would go `into`. Nothing is written."""
    if not os.path.exists(path):
        raise MemloopError(f"{path} does not exist; name a file or folder of lessons, a {FOLDER} folder or an export")
    if os.path.isdir(path):
        return _read_folder(path, into)
    # A mirror lacks the details, and may be behind the files.
    ledgers, local = os.path.split(os.path.dirname(os.path.abspath(path)))
    if (local, os.path.basename(path)) == (".local", database.FILE) and folder.conventional(_BareFolder(ledgers)):
        return _read_folder(ledgers, into)
    if os.path.isfile(path) and exchange.is_database(path):
        return _bundle(exchange.read_database(path), path)
    if _is_ledger(path):
        source = lesson_files.read([path] if lesson_files.ledger_name(path) else [])
        if not source.entries:
            raise MemloopError(f"{path} is one ledger, whose counts may be in others; name the folder that holds it")
        source.warnings.append(f"of {path} only the lines that are no entries were read; its folder gives all")
        return source
    if path.lower().endswith((*lesson_files.MARKDOWN, ".txt")) or lesson_files.is_mulch(path):
        return lesson_files.read([path])
    return _bundle(exchange.parse(files.read_text(path, exchange.MAX_JSON), path), path)


def _is_ledger(path: str) -> bool:
    """Whether a file is read in place in a `.learnings/`, or is a copy of one of memloop's own ledgers."""
    inside = lesson_files.ledger_name(path)
    name = inside or os.path.basename(path)
    if not (inside or folder.conventional_kind(name)):
        return False
    return any(item and (inside or not item.multiline) for _, item in items.read_all(name, decoding.read(path)))


def _read_folder(path: str, into: Workspace | None) -> Bundle:
    places = lesson_files.places(os.path.realpath(path))
    is_repo = os.path.isdir(os.path.join(path, FOLDER))
    workspace = Workspace(path) if is_repo else _BareFolder(path)
    if is_repo or os.path.basename(workspace.folder) == FOLDER or _is_copy_of_ledgers(workspace):
        is_own = into is not None and os.path.realpath(into.folder) == os.path.realpath(workspace.folder)
        source = Bundle() if is_own else portable.from_folder(workspace)
        if not is_own and os.path.exists(triples := os.path.join(workspace.folder, folder.FACTS)):
            source.warnings.append(f"{triples} was left out: facts are not imported")
        further = lesson_files.read([*lesson_files.beside_ledgers(workspace), *(places if is_repo else [])])
        source.entries += further.entries
        source.put_away += further.put_away
        source.warnings += further.warnings
        source.found = further.found
        return source
    if os.path.isfile(store := os.path.join(path, database.FILE)):
        return _bundle(exchange.read_database(store), store)
    # In a repo most Markdown is no lesson.
    is_project = os.path.lexists(os.path.join(path, ".git")) or any(
        os.path.isdir(place) or os.path.dirname(place) != workspace.folder for place in places
    )
    source = lesson_files.read(places if is_project else [path])
    if not source.found:
        raise MemloopError(
            f"{path} holds no {FOLDER}/, no {database.FILE} and no file of lessons; name the file itself"
        )
    return source


def _is_copy_of_ledgers(workspace: Workspace) -> bool:
    """Whether a folder has entries under the convention's names. A LEARNINGS.md may be a list of bullets instead."""
    for name in folder.conventional(workspace):
        for _, item in items.read_all(name, decoding.read(workspace.path(name))):
            if item and (not item.multiline or item.values["id"]):
                return True
    return len(folder.conventional(workspace)) > 1


def _bundle(experiences: list[Experience], path: str) -> Bundle:
    entries = [incoming for one in experiences if (incoming := portable.from_experience(one))]
    for incoming in entries:
        incoming.path = os.path.realpath(path)
    warnings = [
        f"{name} {text.clip(value, 40)!r} of {incoming.entry.key} is not YYYY-MM-DD, and was left out"
        for incoming in entries
        for name in ("date", "expires")
        if (value := getattr(incoming.entry, name)) and not valid_date(value)
    ]
    return Bundle(entries, warnings=warnings)


@dataclass
class ImportReport:
    """How many entries were new, added to an entry that was there, and were known already."""

    added: int = 0
    updated: int = 0
    known: int = 0


def tracked(workspace: Workspace, source: Bundle) -> set[str]:
    """The files of a source that this repo tracks. They are as trusted as its `.learnings/`."""
    top = repository_root(workspace.root)
    paths = {one.path for one in source.entries}
    if not top or not any(path.startswith(top + os.sep) for path in paths):
        return set()
    names = (git.run(top, "ls-files", "-z") or "").split("\0")
    return paths & {os.path.join(top, *name.split("/")) for name in names}


def shown(path: str, start: str) -> str:
    """A path from `start` if both lie in one repo, and else whole."""
    top = repository_root(start) or start
    if not path.startswith(top + os.sep):
        return path
    name = os.path.relpath(path, start).replace(os.sep, "/")
    return "./" + name if name.startswith("-") else name


def unknown(learnings: Learnings, source: Bundle) -> list[PortableEntry]:
    """The entries of a source that were never imported, and that no entry here repeats. Nothing is written."""

    def find(mirror: Mirror) -> list[PortableEntry]:
        holders = _holders(mirror)
        unseen = [
            one
            for one in source.entries
            if not any(mirror.get(key) for origin in _origins(one) for key in (origin, *holders[origin]))
        ]
        return [one for one in unseen if not _repeat(mirror, screened(one.entry, learnings.workspace))]

    return learnings.read(find) if source.entries else []


def take(
    learnings: Learnings, source: Bundle, *, own: bool, progress: Callable[[int, int], None] = lambda done, total: None
) -> ImportReport:
    """Add a source's entries. They are external unless this repo tracks their file or they are a person's `own`.

    They go in batches, so that an agent that logs meanwhile gets its turn. Importing again resumes.
    """
    trusted = {one.path for one in source.entries} if own else tracked(learnings.workspace, source)
    holders, outcomes = learnings.read(_holders), Counter[str]()

    def take_batch(batch: list[PortableEntry], change: Change) -> list[str]:
        return list(map(_Import(change, holders, trusted).take, batch))

    for start in range(0, len(source.entries), _BATCH):
        progress(start, len(source.entries))
        outcomes.update(learnings.write(partial(take_batch, source.entries[start : start + _BATCH])))
        time.sleep(_TURN_SECONDS)
    return ImportReport(**outcomes)


def _holders(mirror: Mirror) -> _Holders:
    """Texts may since have changed on either side, so entries are known by the origins that they have counted."""
    holders: _Holders = defaultdict(dict)
    for item in mirror.catalog.journal_rows():
        for origin, number in portable.by_origin([item.row], "count").items():
            holders[origin][item.key] = max(number, holders[origin].get(item.key, 0))
    return holders


def _origins(incoming: PortableEntry) -> list[str]:
    return [incoming.entry.key, *incoming.origins["count"]]


def screened(theirs: Entry, workspace: Workspace) -> Entry:
    """A new entry with the texts of `theirs`, redacted, and with those of its checks that `log` would take.

    The lesson is worth having without a field that is refused.
    """
    entry = Entry(theirs.kind, *redact_together(theirs.texts))
    fields: dict[str, object] = {}
    with contextlib.suppress(MemloopError):
        fields["when"] = applies.checked_when(theirs.when)
    for name, values in applies.lists_of(theirs).items():
        with contextlib.suppress(MemloopError):
            fields[name] = applies.checked_list(name, values, workspace)
    return _with_safe(entry, fields)


def _with_safe(entry: Entry, fields: dict[str, object]) -> Entry:
    """A copy of `entry` with these fields, but for those that would put a secret on its line."""

    def tried(added: dict[str, object]) -> Entry | None:
        vars(copy := entry.copy()).update(added)
        try:
            applies.refuse_secrets(copy)
        except InvalidInput:
            return None
        return copy

    return tried(fields) or tried({name: one for name, one in fields.items() if tried({name: one})}) or entry.copy()


def _repeat(mirror: Mirror, entry: Entry, sources: Sequence[str] = ("agent", "external")) -> Entry | None:
    """The entry of one of `sources` that says the same."""
    # A full judgement also ranks similar entries, which would be most of an import's time.
    alike = dedupe.same_incident(mirror, entry)
    if not any(
        sameness.same(entry.texts, other.texts, error=entry.kind == "error") or other.wordings for other in alike
    ):
        return None
    for source in sources:
        probe = entry.copy()
        probe.source = source
        if repeat := dedupe.judge(mirror, probe).repeat:
            return repeat
    return None


class _Import:
    """The part of an import that is made in one change."""

    def __init__(self, change: Change, holders: _Holders, trusted: set[str]) -> None:
        self.change, self.holders, self.trusted = change, holders, trusted
        self._last_ids: dict[tuple[str, str], str] = {}  # by prefix and date

    def take(self, incoming: PortableEntry) -> str:
        """Bring in an entry, or add to the one that is there. Returns the figure of the report that it counts in."""
        entry = self._accepted(incoming)
        related = self._same_origin(incoming, entry)
        # An external entry that we know first-hand is not wanted twice.
        sources = ("agent", "external") if entry.external else ("agent",)
        found = related[0] if related else _repeat(self.change.mirror, entry, sources)
        if found is None:
            self._add(incoming, entry)
            return "added"
        target = self.change.root(found)
        if (target.external or not entry.external) and self._update(target, incoming, entry, related[1:]):
            self._note_holder(incoming, target.key)
            return "updated"
        return "known"

    def _accepted(self, incoming: PortableEntry) -> Entry:
        """A new entry with the fields of `incoming` that we accept, and no count yet."""
        entry, theirs = screened(incoming.entry, self.change.workspace), incoming.entry
        entry.count, entry.severity = 0, theirs.severity
        entry.date, entry.expires = valid_date(theirs.date) or clock.today(), valid_date(theirs.expires)
        entry.source = theirs.source if incoming.path in self.trusted else "external"
        return entry

    def _same_origin(self, incoming: PortableEntry, entry: Entry) -> list[Entry]:
        """The entries here that `incoming`, or a part of it, came from or went into. Trusted ones win."""
        origins = _origins(incoming)
        holders = dict.fromkeys(key for origin in origins for key in (origin, *sorted(self.holders[origin])))
        found = dict.fromkeys(self.change.root(held) for key in holders if (held := self.change.mirror.get(key)))
        if trusted := [other for other in found if not other.external]:
            return trusted
        # Anyone can claim an origin, so a person's word covers only the text that they are importing.
        return [other for other in found if entry.external or list(other.texts) == line.fit(list(entry.texts))]

    def _add(self, incoming: PortableEntry, entry: Entry) -> None:
        """Add `entry` with the counts of `incoming`, and with the file of lessons that it came from."""
        change = self.change
        came_from = redact(shown(incoming.path, change.workspace.root)) if incoming.titled else ""
        if incoming.detail:
            credit = f"\nFrom {text.inert(came_from)}\n" if came_from else ""
            entry.detail = change.attach(entry, _inert(incoming.detail) + credit)
        whole = list(entry.texts)
        entry.subject, entry.what, entry.action = fitted = line.fit(whole)
        if fitted != whole:
            entry.detail = change.attach(entry, details.document(entry, whole))
        entry.count, entry.prevented = (incoming.origins[counter].total() for counter in COUNTERS)
        entry.id = self._next_id(_PREFIXES[entry.kind], entry.date) if entry.kind in _PREFIXES else None
        entry.key = keys.derive(entry.kind, entry.date, fitted, entry.external)
        if pin := change.mirror.catalog.mentioned(entry.key):
            entry.key = keys.random()
        further = {"expires": entry.expires, "detail": entry.detail} | applies.on_line(entry)
        raw = settle.new_line(entry, further, pin=pin)
        if came_from:
            raw += " | " + line.field("from", text.clip(came_from, 200))
        item = items.read(folder.ledger_for(change.workspace, entry.kind), raw)
        assert item is not None
        if rows := _first_rows(entry, incoming):
            rows[0]["sketch"] = item.sketch()
            if began := fields.non_default_fields(item):
                rows[0]["began"] = began
        change.append([item, *map(items.of_row, rows)])
        self._note_holder(incoming, entry.key)

    def _next_id(self, prefix: str, date: str) -> str:
        """The catalog reads all of a day's ids to give one, and undated lessons share a day. So it is asked once."""
        if last := self._last_ids.get((prefix, date)):
            start, _, number = last.rpartition("-")
            new = f"{start}-{int(number) + 1:03d}"
        else:
            new = self.change.take_id(prefix, date)
        self._last_ids[prefix, date] = new
        return new

    def _note_holder(self, incoming: PortableEntry, key: str) -> None:
        for origin, number in incoming.origins["count"].items():
            self.holders[origin][key] = number

    def _update(self, target: Entry, incoming: PortableEntry, entry: Entry, others: list[Entry]) -> bool:
        """Give an entry what it and `others` lack of `incoming`. Returns whether there was anything."""
        record, values = self.change.record(target), {}
        if counts := _counts(incoming, record, *map(self.change.record, others)):
            # A number that no row explains would be taken for the imported one.
            typed = [settle.cover(record, name) for name in COUNTERS if record.tallies[name].unexplained]
            wordings = [entry.texts, *incoming.entry.wordings]
            self.change.apply(target, typed + counts + portable.wording_rows(record.entry, wordings))
            values = self._richer_fields(target, incoming, entry)
        if target.external and not entry.external:
            values["source"] = entry.source
        if values:
            self.change.assign(target, "import", **values)
        return bool(counts or values)

    def _richer_fields(self, target: Entry, incoming: PortableEntry, entry: Entry) -> dict[str, str]:
        """The fields in which `incoming` has more than `target`."""
        lacking = {name: getattr(entry, name) for name in CHECKS if not getattr(target, name)}
        values = applies.gains(target, _with_safe(target, lacking))
        if SEVERITIES.index(entry.severity) > SEVERITIES.index(target.severity):
            values["severity"] = entry.severity
        theirs = redact(_inert(incoming.detail))
        if theirs and theirs not in (ours := details.read(self.change.workspace, target)):
            values["detail"] = self.change.attach(target, theirs if ours in theirs else f"{ours}\n{theirs}")
        return values


def _first_rows(entry: Entry, incoming: PortableEntry) -> list[journal.Row]:
    """The rows that explain a new line's numbers, and keep its other wordings."""
    rows = []
    for counter in COUNTERS:
        origins = incoming.origins[counter]
        rows += [portable.count_row(entry, counter, origin, number) for origin, number in origins.items() if number]
        if len(origins) > 1:
            rows.append(journal.new("wrote", entry.key, entry.id, {"field": counter, "n": origins.total()}))
    if entry.kind == "error" and (incoming.titled or incoming.entry.multiline):  # Its subject is no command.
        rows.append(journal.new("import", entry.key, entry.id, {"set": {"note.subject": "title"}}))
    return rows + portable.wording_rows(entry, incoming.entry.wordings)


def _counts(incoming: PortableEntry, record: Record, *others: Record) -> list[journal.Row]:
    """Rows that give `record` what none of the records has counted."""
    rows: list[journal.Row] = []
    for counter in COUNTERS:
        missing = incoming.origins[counter]
        for holder in (record, *others):
            missing = missing - portable.origins(holder, counter)
        earlier = portable.by_origin(record.rows, counter)
        rows += [portable.count_row(record.entry, counter, one, earlier[one] + more) for one, more in missing.items()]
    return rows


def _inert(detail: str) -> str:
    """A stranger's text with nothing in it that `cat` would pass on to the terminal."""
    return re.sub(f"(?![\n\t])[{text.UNSAFE}]", "", text.strip_escapes(detail))


def not_imported(learnings: Learnings) -> list[Diagnosis]:
    """Transcripts, and each usual place with lessons that the ledgers lack. The remedy imports them."""
    workspace, notices = learnings.workspace, []
    if workspace.is_global:
        return []
    places = [path for path in lesson_files.places(workspace.root) if not lesson_files.is_loaded(workspace, path)]
    for path in (*places, *lesson_files.beside_ledgers(workspace), _claude_memory(workspace)):
        try:
            source = lesson_files.read([path] if os.path.exists(path) else [])
        except MemloopError:
            continue
        if new := len(unknown(learnings, source)):
            trusted = tracked(workspace, source) >= {one.path for one in source.entries}
            name = text.inert(shown(path, os.getcwd()))
            line = f"memloop import {wording.quoted(name)}" + ("" if trusted else " --own")
            notices.append(Diagnosis(name, f"has {text.plural(new, 'lesson')} that memloop lacks", line))
    if hosts := transcripts.unmined(workspace):
        message = (
            f"has past conversations with {', '.join(host_named(host).title for host in hosts)} to draft lessons from"
        )
        notices.append(Diagnosis("This repo", message, "memloop import --transcripts"))
    return notices


def _claude_memory(workspace: Workspace) -> str:
    """The folder in which Claude Code keeps its memory of this repo."""
    settings = host_named("claude").user_folder()
    return os.path.join(settings, "projects", re.sub("[^A-Za-z0-9]", "-", workspace.root), "memory")
