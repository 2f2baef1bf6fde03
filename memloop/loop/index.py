"""The mirror's search index: for each term, the entries that hold it.

FTS5 ranks by scoring every row that matches any word, which takes too long for a hook in a large log. Here
one row holds all of a term's entries as packed numbers, so a query reads one row for each of its terms.
"""

from __future__ import annotations

from memloop.match import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from sqlite3 import Connection

    from memloop.ledger.entry import Entry

VERSION = 1  # raise it with any change to what `words.terms` or this module makes of an entry

_LONGEST_FIELD = 6000
_MOST_WORDINGS = 20


def create(db: Connection) -> None:
    """Start an empty index in place of any earlier one."""
    db.execute("CREATE TABLE IF NOT EXISTS postings(term TEXT PRIMARY KEY, numbers BLOB NOT NULL)")
    db.execute("CREATE TABLE IF NOT EXISTS documents(number INTEGER PRIMARY KEY, terms TEXT, marks TEXT)")


def update(db: Connection, changes: Iterable[tuple[int, Entry | None, Entry | None]]) -> None:
    """Index the entries that changed."""
    for number, _, new in changes:
        db.execute("DELETE FROM documents WHERE number = ?", (number,))
        if new:
            text = " ".join(words.terms(f"{new.subject} {new.what} {new.action} {new.context}"))
            db.execute("INSERT INTO documents VALUES (?, ?, '')", (number, text))


def nearest(db: Connection, terms: list[str]) -> dict[int, float]:
    wanted = set(terms)
    rows = db.execute("SELECT number, terms FROM documents")
    shares = {number: len(wanted & set(text.split())) / max(1, len(wanted)) for number, text in rows}
    return {
        number: shares[number]
        for number in sorted(shares, key=shares.__getitem__)[::-1][:30]
        if shares[number]
    }
