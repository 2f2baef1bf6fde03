"""Import: taking in the entries of another folder, a database or an exported file."""

import contextlib
import os
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from memloop import clock, files, text
from memloop.errors import InvalidInput, MemloopError
from memloop.learnings import Learnings
from memloop.ledger import folder
from memloop.ledger.entry import SEVERITIES, Entry
from memloop.ledger.folding.record import Record
from memloop.ledger.syntax import journal
from memloop.ledger.syntax.items import COUNTERS
from memloop.ledger.writing import details, settle
from memloop.mirror import indexing
from memloop.mirror.mirror import Mirror
from memloop.redact import redact
from memloop.store import database, exchange
from memloop.store.experience import Experience
from memloop.transfer import portable
from memloop.transfer.portable import Bundle, PortableEntry
from memloop.workspace import FOLDER, Workspace
from memloop.write import applies, dedupe
from memloop.write.change import Change

_BATCH = 250
_TURN_SECONDS = 0.01  # A few of the pauses between two tries for the lock.


@dataclass
class ImportReport:
    """How many entries were new, added to an entry that was there, and were known already."""

    added: int = 0
    updated: int = 0
    known: int = 0


class _BareFolder(Workspace):
    """A folder of ledgers, whatever its name."""

    def __init__(self, path: str) -> None:
        self.root = self.folder = os.path.realpath(path)


def read(path: str) -> Bundle:
    """The entries at `path`. Nothing is written there."""
    if not os.path.exists(path):
        raise MemloopError(f"{path} does not exist; name a {FOLDER} folder, an {database.FILE} or a JSON export")
    if os.path.isdir(path):
        return _read_folder(path)
    # A mirror lacks the details, and may be behind the files.
    ledgers, local = os.path.split(os.path.dirname(os.path.abspath(path)))
    if (local, os.path.basename(path)) == (".local", database.FILE) and _has_ledgers(_BareFolder(ledgers)):
        return _read_folder(ledgers)
    if os.path.isfile(path) and exchange.is_database(path):
        return _bundle(exchange.read_database(path))
    if path.lower().endswith(".md"):
        raise MemloopError(f"{path} is one ledger, whose counts may be in others; name the folder that holds it")
    return _bundle(exchange.parse(files.read_text(path, exchange.MAX_JSON), path))


def _read_folder(path: str) -> Bundle:
    workspace = Workspace(path) if os.path.isdir(os.path.join(path, FOLDER)) else _BareFolder(path)
    if _has_ledgers(workspace):
        source = portable.from_folder(workspace)
        if os.path.exists(triples := os.path.join(workspace.folder, folder.FACTS)):
            source.warnings.append(f"{triples} was left out: facts are not imported")
        return source
    if os.path.isfile(store := os.path.join(path, database.FILE)):
        return _bundle(exchange.read_database(store))
    raise MemloopError(f"{path} holds no {FOLDER}/, no ledger and no {database.FILE}; name a folder that does")


def _has_ledgers(workspace: Workspace) -> bool:
    return any(folder.kind_of(name) != "rows" for name in folder.sources(workspace))


def _bundle(experiences: list[Experience]) -> Bundle:
    entries = [incoming for one in experiences if (incoming := portable.from_experience(one))]
    warnings = [
        f"{name} {text.clip(value, 40)!r} of {incoming.entry.key} is not YYYY-MM-DD, and was left out"
        for incoming in entries
        for name in ("date", "expires")
        if (value := getattr(incoming.entry, name)) and not _date(value)
    ]
    return Bundle(entries, warnings=warnings)


def take(
    learnings: Learnings, source: Bundle, *, own: bool, progress: Callable[[int, int], None] | None = None
) -> ImportReport:
    """Add a source's entries. They are external unless a person said that they are their `own`.

    They go in batches, so that an agent that logs meanwhile gets its turn. Importing again resumes.
    """
    holders, outcomes = learnings.read(_holders), Counter[str]()
    for start in range(0, len(source.entries), _BATCH):
        if progress:
            progress(start, len(source.entries))
        outcomes += learnings.write(partial(_take_batch, source.entries[start : start + _BATCH], holders, own))
        time.sleep(_TURN_SECONDS)
    return ImportReport(**outcomes)


def _holders(mirror: Mirror) -> defaultdict[str, set[str]]:
    """The keys of the entries that have counted each origin. Texts may since have changed on either side."""
    holders = defaultdict(set)
    for item in mirror.catalog.journal_rows():
        for origin in portable.by_origin([item.row], "count"):
            holders[origin].add(item.key)
    return holders


def _take_batch(
    entries: list[PortableEntry], holders: defaultdict[str, set[str]], own: bool, change: Change
) -> Counter[str]:
    return Counter(map(_Import(change, holders, own).take, entries))


@dataclass
class _Import:
    change: Change
    holders: defaultdict[str, set[str]]
    own: bool

    def take(self, incoming: PortableEntry) -> str:
        """Bring in one entry. Returns the figure of the report that it counts toward."""
        entry = self._as_ours(incoming.entry)
        related = self._same_origin(incoming, entry)
        target = related[0] if related else self._repeat(entry)
        if target is None:
            target, outcome = self._add(incoming, entry), "added"
        elif (target.external or not entry.external) and self._update(target, incoming, entry, related[1:]):
            outcome = "updated"
        else:
            return "known"
        for origin in incoming.origins["count"]:
            self.holders[origin].add(target.key)
        return outcome

    def _as_ours(self, theirs: Entry) -> Entry:
        """A new entry with their text, and no count yet."""
        texts = map(redact, theirs.texts)
        entry = Entry(theirs.kind, *texts)
        entry.count, entry.severity = 0, theirs.severity
        entry.date, entry.expires = _date(theirs.date) or clock.today(), _date(theirs.expires)
        entry.source = theirs.source if self.own else "external"
        with contextlib.suppress(MemloopError):  # The lesson is worth having without them.
            entry.when, entry.avoid = applies.checked_when(theirs.when), applies.checked_avoid(theirs.avoid)
            entry.files = applies.checked_files(theirs.files, self.change.workspace)
        return entry

    def _same_origin(self, incoming: PortableEntry, entry: Entry) -> list[Entry]:
        """The entries here that `incoming`, or a part of it, came from or went into. Trusted ones win."""
        origins = [incoming.entry.key, *incoming.origins["count"]]
        holders = dict.fromkeys(key for origin in origins for key in (origin, *sorted(self.holders[origin])))
        found = dict.fromkeys(self.change.root(held) for key in holders if (held := self.change.mirror.get(key)))
        if trusted := [other for other in found if not other.external]:
            return trusted
        # Anyone can claim an origin, so a person's word covers only the text that they are importing.
        return [other for other in found if entry.external or list(other.texts) == details.fit(list(entry.texts))]

    def _repeat(self, entry: Entry) -> Entry | None:
        """The entry that says the same. An external entry that we know first-hand is not wanted twice."""
        # A full judgement also ranks similar entries, which would be most of an import's time.
        if not self.change.mirror.marked(indexing.incident_mark(entry.subject, entry.what)):
            return None
        for source in ("agent", "external") if entry.external else ("agent",):
            probe = entry.copy()
            probe.source = source
            if repeat := dedupe.judge(self.change.mirror, probe).repeat:
                return self.change.root(repeat)
        return None

    def _add(self, incoming: PortableEntry, entry: Entry) -> Entry:
        if incoming.detail:
            entry.detail = self.change.attach(entry, _inert(incoming.detail))
        record = self.change.record(self.change.add(entry, seen=False))
        return self.change.apply(record.entry, _counts(incoming, record) + _wordings(record, incoming.entry.wordings))

    def _update(self, target: Entry, incoming: PortableEntry, entry: Entry, others: list[Entry]) -> bool:
        """Give an entry what it and `others` lack of `incoming`. Returns whether there was anything."""
        record, values = self.change.record(target), {}
        if counts := _counts(incoming, record, *map(self.change.record, others)):
            # A number that no row explains would be taken for the imported one.
            typed = [settle.cover(record, name) for name in COUNTERS if record.tallies[name].unexplained]
            self.change.apply(target, typed + counts + _wordings(record, [entry.texts, *incoming.entry.wordings]))
            values = self._richer_fields(target, incoming, entry)
        if target.external and not entry.external:
            values["source"] = entry.source
        if values:
            self.change.assign(target, "import", **values)
        return bool(counts or values)

    def _richer_fields(self, target: Entry, incoming: PortableEntry, entry: Entry) -> dict[str, str]:
        """The fields in which `incoming` has more than `target`."""
        values = {}
        if SEVERITIES.index(entry.severity) > SEVERITIES.index(target.severity):
            values["severity"] = entry.severity
        theirs = redact(_inert(incoming.detail))
        if theirs and theirs not in (ours := details.read(self.change.workspace, target)):
            values["detail"] = self.change.attach(target, theirs if ours in theirs else f"{ours}\n{theirs}")
        return values


def _date(value: str) -> str:
    """`value` if it is a date, else nothing."""
    try:
        return clock.checked_date(value, "date")
    except InvalidInput:
        return ""


def _counts(incoming: PortableEntry, record: Record, *others: Record) -> list[journal.Row]:
    """Rows that give `record` what none of the records has counted."""
    rows: list[journal.Row] = []
    for counter in COUNTERS:
        missing = incoming.origins[counter]
        for holder in (record, *others):
            missing = missing - portable.origins(holder, counter)
        rows += portable.count_rows(record, counter, missing)
    return rows


def _wordings(record: Record, wordings: Iterable[Sequence[str]]) -> list[journal.Row]:
    entry = record.entry
    known = set(map(tuple, [entry.texts, *entry.wordings]))
    fitted = dict.fromkeys(tuple(details.fit([redact(text.legible(part)) for part in one])) for one in wordings)
    return [journal.new("import", entry.key, entry.id, {"text": list(one)}) for one in fitted if one not in known]


def _inert(detail: str) -> str:
    """A stranger's text with nothing in it that `cat` would pass on to the terminal."""
    return re.sub(f"(?![\n\t])[{text.UNSAFE}]", "", text.strip_escapes(detail))
