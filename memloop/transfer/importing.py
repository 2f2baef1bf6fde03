"""Import: taking entries that were read elsewhere into this folder, each only once."""

import contextlib
import os
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

from memloop import clock, git, text
from memloop.errors import MemloopError
from memloop.learnings import Learnings
from memloop.ledger.entry import SEVERITIES, Entry
from memloop.ledger.folding.record import Record
from memloop.ledger.syntax import journal
from memloop.ledger.syntax.items import COUNTERS
from memloop.ledger.writing import details, settle
from memloop.match.incidents import sameness
from memloop.mirror import indexing
from memloop.mirror.mirror import Mirror
from memloop.redact import redact, redact_all
from memloop.transfer import portable
from memloop.transfer.bulk import Additions
from memloop.transfer.portable import Bundle, PortableEntry, valid_date
from memloop.transfer.reading import read as read
from memloop.workspace import Workspace, repository_root
from memloop.write import applies, dedupe
from memloop.write.change import Change

_BATCH = 250
_QUICK_BATCH = 10_000
_TURN_SECONDS = 0.01  # A few of the pauses between two tries for the lock.

# For each origin, how much of it each entry has counted, by that entry's key.
_Holders = defaultdict[str, dict[str, int]]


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
        return [one for one, entry in _redacted(unseen) if not _repeat(mirror, entry, ("agent", "external"))]

    return learnings.read(find) if source.entries else []


def take(
    learnings: Learnings, source: Bundle, *, own: bool, progress: Callable[[int, int], None] | None = None
) -> ImportReport:
    """Add a source's entries. They are external unless this repo tracks their file or they are a person's `own`.

    They go in batches, so that an agent that logs meanwhile gets its turn. Importing again resumes.
    """
    trusted = {one.path for one in source.entries} if own else tracked(learnings.workspace, source)
    holders, outcomes, total = learnings.read(_holders), Counter[str](), len(source.entries)

    def in_batches(
        entries: list[PortableEntry], size: int, step: Callable[["_Import", list[PortableEntry]], list[str]]
    ) -> list[str]:
        results: list[str] = []
        for start in range(0, len(entries), size):
            if progress:
                progress(outcomes.total(), total)
            batch = entries[start : start + size]
            done = learnings.write(partial(_take_batch, step, batch, holders, trusted))
            outcomes.update(filter(None, done))
            results += done
            time.sleep(_TURN_SECONDS)
        return results

    results = in_batches(source.entries, _QUICK_BATCH, _Import.take_plain)
    in_batches([one for one, result in zip(source.entries, results, strict=True) if not result], _BATCH, _Import.take)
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


def _redacted(entries: list[PortableEntry]) -> Iterator[tuple[PortableEntry, Entry]]:
    """Each entry, with a new one that has only its kind and its texts, redacted."""
    texts = redact_all([value for one in entries for value in one.entry.texts])
    for at, one in enumerate(entries):
        yield one, Entry(one.entry.kind, *texts[3 * at : 3 * at + 3])


def _repeat(mirror: Mirror, entry: Entry, sources: Sequence[str]) -> Entry | None:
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


def _take_batch(
    step: Callable[["_Import", list[PortableEntry]], list[str]],
    entries: list[PortableEntry],
    holders: _Holders,
    trusted: set[str],
    change: Change,
) -> list[str]:
    return step(_Import(change, holders, trusted), entries)


class _Import:
    """One batch. Its steps return, for each entry, the figure of the report that it counts toward."""

    def __init__(self, change: Change, holders: _Holders, trusted: set[str]) -> None:
        self.change, self.holders, self.trusted = change, holders, trusted
        self.additions = Additions(change)
        self._shown = cache(lambda path: redact(shown(path, change.workspace.root)))

    def take_plain(self, entries: list[PortableEntry]) -> list[str]:
        """Bring in, all at once, the entries that are plainly new. The outcome of a doubtful one is empty."""
        mirror, outcomes = self.change.mirror, []
        added: dict[str, list[Entry]] = defaultdict(list)
        any_here = mirror.count_experiences() or mirror.all()  # The first counts only those that are active.
        for incoming, entry in _redacted(entries):
            self._complete(entry, incoming)
            if any(self.holders.get(origin) or (any_here and mirror.get(origin)) for origin in _origins(incoming)):
                outcomes.append("known" if self._plainly_known(incoming, entry) else "")
                continue
            mark = indexing.incident_mark(entry.subject, entry.what)
            twin = any(sameness.same(entry.texts, one.texts, error=entry.kind == "error") for one in added[mark][-100:])
            if twin or (any_here and mirror.marked(mark) and _repeat(mirror, entry, ("agent", "external"))):
                outcomes.append("")
            else:
                self._add(incoming, entry)
                added[mark].append(entry)
                outcomes.append("added")
        self.additions.flush()
        return outcomes

    def _plainly_known(self, incoming: PortableEntry, entry: Entry) -> bool:
        """Whether one entry here has counted all that `incoming` has, and is as trusted."""
        counts = incoming.origins["count"]
        if not counts or incoming.origins["prevented"]:
            return False
        for key in self.holders[next(iter(counts))]:
            held = self.change.mirror.get(key)
            if held and all(self.holders[origin].get(key, 0) >= number for origin, number in counts.items()):
                return entry.external or not held.external
        return False

    def take(self, entries: list[PortableEntry]) -> list[str]:
        """Bring in entries one by one, each of which may add to an entry that is there."""
        return [self._take_one(incoming, self._complete(entry, incoming)) for incoming, entry in _redacted(entries)]

    def _take_one(self, incoming: PortableEntry, entry: Entry) -> str:
        related = self._same_origin(incoming, entry)
        # An external entry that we know first-hand is not wanted twice.
        sources = ("agent", "external") if entry.external else ("agent",)
        found = related[0] if related else _repeat(self.change.mirror, entry, sources)
        if found is None:
            self._add(incoming, entry)
            self.additions.flush()
            return "added"
        target = self.change.root(found)
        if (target.external or not entry.external) and self._update(target, incoming, entry, related[1:]):
            self._note_holder(incoming, target.key)
            return "updated"
        return "known"

    def _complete(self, entry: Entry, incoming: PortableEntry) -> Entry:
        """Give a new entry the fields of `incoming` that we accept, and no count yet."""
        theirs = incoming.entry
        entry.count, entry.severity = 0, theirs.severity
        entry.date, entry.expires = valid_date(theirs.date) or clock.today(), valid_date(theirs.expires)
        entry.source = theirs.source if incoming.path in self.trusted else "external"
        if theirs.when or theirs.avoid or theirs.files:
            with contextlib.suppress(MemloopError):  # The lesson is worth having without them.
                entry.when, entry.avoid = applies.checked_when(theirs.when), applies.checked_avoid(theirs.avoid)
                entry.files = applies.checked_files(theirs.files, self.change.workspace)
        return entry

    def _same_origin(self, incoming: PortableEntry, entry: Entry) -> list[Entry]:
        """The entries here that `incoming`, or a part of it, came from or went into. Trusted ones win."""
        origins = _origins(incoming)
        holders = dict.fromkeys(key for origin in origins for key in (origin, *sorted(self.holders[origin])))
        found = dict.fromkeys(self.change.root(held) for key in holders if (held := self.change.mirror.get(key)))
        if trusted := [other for other in found if not other.external]:
            return trusted
        # Anyone can claim an origin, so a person's word covers only the text that they are importing.
        return [other for other in found if entry.external or list(other.texts) == details.fit(list(entry.texts))]

    def _add(self, incoming: PortableEntry, entry: Entry) -> None:
        """Add an entry, which shows after the next `flush`."""
        came_from = self._shown(incoming.path) if incoming.titled else ""
        if incoming.detail:
            credit = f"\nFrom {text.inert(came_from)}\n" if came_from else ""
            entry.detail = self.change.attach(entry, _inert(incoming.detail) + credit)
        self._note_holder(incoming, self.additions.add(entry, incoming, came_from))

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
        values = {}
        if SEVERITIES.index(entry.severity) > SEVERITIES.index(target.severity):
            values["severity"] = entry.severity
        theirs = redact(_inert(incoming.detail))
        if theirs and theirs not in (ours := details.read(self.change.workspace, target)):
            values["detail"] = self.change.attach(target, theirs if ours in theirs else f"{ours}\n{theirs}")
        return values


def _counts(incoming: PortableEntry, record: Record, *others: Record) -> list[journal.Row]:
    """Rows that give `record` what none of the records has counted."""
    rows: list[journal.Row] = []
    for counter in COUNTERS:
        missing = incoming.origins[counter]
        for holder in (record, *others):
            missing = missing - portable.origins(holder, counter)
        rows += portable.count_rows(record, counter, missing)
    return rows


def _inert(detail: str) -> str:
    """A stranger's text with nothing in it that `cat` would pass on to the terminal."""
    return re.sub(f"(?![\n\t])[{text.UNSAFE}]", "", text.strip_escapes(detail))
