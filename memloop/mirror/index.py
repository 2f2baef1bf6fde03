"""The mirror's search index: for each term, the entries that hold it.

FTS5 scores every row that matches any word, which in a large log takes too long for a hook. Here one row
holds all of a term's entries as packed numbers, so a query reads a row a term and scores only the best few
entries. Some terms are marks: `*` for every active entry, `$…` for a command, `=…` for an incident.

The hook before every command imports this module for `by_command`, so scoring is imported late.
"""

from __future__ import annotations

from memloop import clock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Iterator, Mapping
    from sqlite3 import Connection
    from typing import Any

    from memloop.ledger.entry import Entry
    from memloop.match.scoring import Document
    from memloop.mirror.mirror import Mirror

VERSION = 8  # raise it with any change to what is indexed of an entry
EVERY = "*"
VECTORS = "entries"  # the name under which `store.embeddings` keeps the entries' vectors

_SCANNED = 2500  # postings that may bring in candidates; commoner terms only reorder those
_SHORTLIST = 200
_MOST_BY_COMMAND = 25


def create(db: Connection) -> None:
    """Make the tables, unless they are there."""
    db.execute("CREATE TABLE IF NOT EXISTS postings(term TEXT PRIMARY KEY, numbers BLOB NOT NULL)")
    db.execute(
        "CREATE TABLE IF NOT EXISTS documents(number INTEGER PRIMARY KEY, terms TEXT, extra TEXT,"
        " commands TEXT, marks TEXT, digest TEXT, external INT, muted INT, expires TEXT)"
    )
    db.execute(
        "CREATE INDEX IF NOT EXISTS documents_limited ON documents(external, muted, expires)"
        " WHERE external OR muted OR expires > ''"
    )


def update(db: Connection, changes: Iterable[tuple[int, Entry | None, Entry | None]]) -> None:
    """Index the entries that changed, each given as its number, its old state and its new one."""
    from memloop.mirror import indexing

    indexing.apply(db, changes)


def gist(entry: Entry) -> str:
    """The text that an entry's vector is made of."""
    return f"{entry.subject[:200]}: {entry.what[:800]} {entry.action[:500]}"


def command_mark(program: str, subcommand: str, important: bool) -> str:
    return f"${program} {subcommand}{'!' * important}"


def _select(db: Connection, sql: str, values: Iterable[object]) -> Iterator[Any]:
    """The rows of `sql`, whose `{}` is a list of `values`. Old SQLite takes at most 999 of them at once."""
    listed = list(values)
    for start in range(0, len(listed), 900):
        part = listed[start : start + 900]
        yield from db.execute(sql.format(",".join("?" * len(part))), part)


def postings(db: Connection, terms: Iterable[str]) -> dict[str, memoryview]:
    """The numbers of the entries that hold each term, oldest first. A term that none holds is left out."""
    rows = _select(db, "SELECT term, numbers FROM postings WHERE term IN ({})", terms)
    return {term: memoryview(numbers).cast("I") for term, numbers in rows}


def holders(db: Connection, terms: Iterable[str]) -> dict[str, int]:
    """How many entries hold each term that any does."""
    return dict(_select(db, "SELECT term, length(numbers) / 4 FROM postings WHERE term IN ({})", terms))


def rarities(db: Connection, terms: Collection[str]) -> dict[str, float]:
    from memloop.match.words import vocabulary

    counts = holders(db, [EVERY, *terms])
    return {term: vocabulary.rarity(term, counts.get(term, 0), counts.get(EVERY, 0)) for term in terms}


def terms_from(db: Connection, start: str) -> list[str]:
    """The indexed terms that start with `start`."""
    rows = db.execute("SELECT term FROM postings WHERE term >= ? AND term < ?", (start, start + "\U0010ffff"))
    return [term for (term,) in rows]


def hidden(db: Connection, *, external: bool = False, muted: bool = False) -> set[int]:
    """The entries that have expired, and on request the external and the muted ones."""
    rows = db.execute(
        "SELECT number FROM documents WHERE (external OR muted OR expires > '')"
        " AND (external AND ? OR muted AND ? OR expires > '' AND expires < ?)",
        (external, muted, clock.today()),
    )
    return {number for (number,) in rows}


def nearest(db: Connection, weights: Mapping[str, float], limit: int, without: Collection[int] = ()) -> list[int]:
    """The `limit` entries whose terms weigh most. Of equals, the newer."""
    lists = postings(db, weights)
    order = sorted(lists, key=lambda term: (len(lists[term]) / weights[term], term))
    sums: dict[int, float] = {}
    scanned = 0
    while order and (len(sums) < limit + len(without) or scanned + len(lists[order[0]]) <= _SCANNED):
        term = order.pop(0)
        scanned += len(lists[term])
        weight, earlier = weights[term], sums.get
        for number in lists[term]:
            sums[number] = earlier(number, 0.0) + weight
    for number in without:
        sums.pop(number, None)
    best = _heaviest(sums, sums, max(limit, _SHORTLIST))
    shortlist = set(best)
    for term in order[:12]:
        for number in shortlist.intersection(lists[term]):
            sums[number] += weights[term]
    return _heaviest(best, sums, limit)


def _heaviest(numbers: Iterable[int], sums: Mapping[int, float], limit: int) -> list[int]:
    return sorted(sorted(numbers, reverse=True), key=sums.__getitem__, reverse=True)[:limit]


def documents(db: Connection, numbers: Iterable[int]) -> dict[int, Document]:
    from memloop.match.scoring import Document

    rows = _select(db, "SELECT number, terms, extra, commands FROM documents WHERE number IN ({})", numbers)
    return {number: Document(terms, extra, commands) for number, terms, extra, commands in rows}


def by_command(mirror: Mirror, program: str, subcommand: str = "") -> list[Entry]:
    """The entries that hooks may show and that name this command, then those that name its program alone.

    Within each, the important ones come first, and then the newest.
    """
    marks = [command_mark(program, name, important) for name in (subcommand, "") for important in (True, False)]
    lists = postings(mirror.db, filter(str.isprintable, marks))
    without = hidden(mirror.db, external=True, muted=True) if lists else set()
    newest = [number for mark in marks for number in lists.get(mark, ())[: -_MOST_BY_COMMAND - len(without) - 1 : -1]]
    entries = mirror.load([number for number in dict.fromkeys(newest) if number not in without][:_MOST_BY_COMMAND])
    for entry in entries.values():
        entry.scope = mirror.scope
    return list(entries.values())


def digests(db: Connection, numbers: Iterable[int] | None = None) -> dict[int, str]:
    """The digest of each entry's `gist`: of these entries, or of all the active ones."""
    if numbers is None:
        return dict(db.execute("SELECT number, digest FROM documents WHERE marks LIKE '*%'"))
    return dict(_select(db, "SELECT number, digest FROM documents WHERE number IN ({})", numbers))
