"""Writing the search index: what is kept of an entry, and the lists of entries for each term."""

from __future__ import annotations

import zlib
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from sqlite3 import Connection

from memloop.ledger.entry import Entry
from memloop.match.incidents import sameness
from memloop.match.words import tokens
from memloop.mirror import file_marks, index, neighbours, tables
from memloop.store import embeddings
from memloop.store.rows import batches
from memloop.text import both_ends

_LONGEST = 8000  # characters indexed of a field, half from each end
_MOST_WORDINGS = 30


def update(db: Connection, changes: Iterable[tuple[int, Entry | None, Entry | None]]) -> None:
    """Index the entries that changed, each given as its number, its old state and its new one.

    Those without an old state come in the order of their numbers, which are higher than all before.
    """
    # By term, the new entries that hold it, and the known ones that gain or lose it.
    added: dict[str, list[int]] = defaultdict(list)
    flipped: dict[str, list[int]] = defaultdict(list)
    rows, gone = [], []
    for number, old, new in changes:
        if old and new and _indexed(old) == _indexed(new):
            continue
        held: set[str] = set()
        if new:
            terms, extra, marks = _describe(new)
            cue = tokens.search_terms(new.when) if new.active and new.when else []
            held = {*terms, *extra, *cue, *marks}
            texts = (" ".join(terms), " ".join(extra), "\n".join(marks), " ".join(cue))
            rows.append((number, *texts, _digest(new), new.external, new.muted, new.expires))
        if old:
            gone.append((number, _digest(old)))
            for term in held ^ _stored_terms(db, number):
                flipped[term].append(number)
        else:
            for term in held:
                added[term].append(number)
    db.executemany("DELETE FROM documents WHERE number = ?", [(number,) for number, _ in gone])
    db.executemany("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    _flip(db, flipped)
    _append(db, added)
    if gone:
        neighbours.forget(db, [number for number, _ in gone])
        embeddings.forget(db, index.VECTORS, {digest for _, digest in gone} - {row[5] for row in rows})


def _indexed(entry: Entry) -> tuple[object, ...]:
    texts = entry.kind, *entry.texts, entry.context, entry.when, list(entry.files), list(map(tuple, entry.wordings))
    return *texts, entry.active, entry.external, entry.muted, entry.expires


def _digest(entry: Entry) -> str:
    data = index.gist(entry).encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def _stored_terms(db: Connection, number: int) -> set[str]:
    row = db.execute("SELECT terms, extra, marks, cue FROM documents WHERE number = ?", (number,)).fetchone()
    return {*row[0].split(), *row[1].split(), *row[2].split("\n"), *row[3].split()} if row else set()


def _describe(entry: Entry) -> tuple[list[str], list[str], list[str]]:
    """An entry's terms, further terms and marks. One that is put away is found only as a repeat."""
    wordings = entry.wordings[-_MOST_WORDINGS:]
    marks = [incident_mark(text[0], text[1]) for text in ((entry.subject, entry.what), *wordings)]
    if not entry.active:
        return [], [], marks
    terms = terms_of(entry)
    extra = []
    if entry.context or wordings:
        more = " ".join([entry.context, *(field for wording in wordings for field in wording)])
        known = set(terms)
        extra = [term for term in dict.fromkeys(tokens.search_terms(both_ends(more, _LONGEST))) if term not in known]
    return terms, extra, [index.EVERY, *marks, *file_marks.marks(entry)]


def terms_of(entry: Entry) -> list[str]:
    return tokens.search_terms(" ".join(both_ends(text, _LONGEST) for text in entry.texts))


def incident_mark(subject: str, what: str) -> str:
    """The index term that all wordings of an incident share, whatever their fix."""
    return f"={zlib.crc32(sameness.fingerprint(subject, what).encode(errors='replace')):x}"


def _append(db: Connection, added: dict[str, list[int]]) -> None:
    """Add numbers to the ends of the terms' lists."""
    db.executemany(
        "INSERT INTO postings VALUES (?1, ?2) ON CONFLICT (term) DO UPDATE SET numbers = CAST(numbers || ?2 AS BLOB)",
        ((term, array("I", added[term])) for term in sorted(added)),
    )


def _flip(db: Connection, flipped: dict[str, list[int]]) -> None:
    """Take these numbers out of the terms' lists, or put them in where they are missing. The lists stay sorted."""
    for terms in batches(sorted(flipped)):
        stored = dict(tables.select(db, "SELECT term, numbers FROM postings WHERE term IN ({})", terms))
        lists = [(term, _flipped(array("I", stored.get(term, b"")), flipped[term])) for term in terms]
        db.executemany("DELETE FROM postings WHERE term = ?", [(term,) for term, numbers in lists if not numbers])
        db.executemany(
            "INSERT INTO postings VALUES (?1, ?2) ON CONFLICT (term) DO UPDATE SET numbers = ?2",
            [(term, numbers) for term, numbers in lists if numbers],
        )


def _flipped(numbers: array[int], flips: list[int]) -> array[int]:
    start, end = bisect_left(numbers, min(flips)), bisect_right(numbers, max(flips))
    numbers[start:end] = array("I", sorted(set(flips).symmetric_difference(numbers[start:end])))
    return numbers
