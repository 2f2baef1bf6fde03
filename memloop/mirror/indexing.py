"""Writing the search index: what is kept of an entry, and the lists of entries for each term."""

import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import filterfalse
from sqlite3 import Connection

from memloop.ledger.entry import Entry
from memloop.match import scoring
from memloop.match.commands import mentions, programs
from memloop.match.incidents import sameness
from memloop.match.words import tokens
from memloop.mirror import file_marks, index, neighbours
from memloop.store import embeddings
from memloop.text import both_ends

_LONGEST = 8000  # characters indexed of a field, half from each end
_MOST_WORDINGS = 30
_COMMAND_WORDS = programs.KNOWN | {name.split()[0] for name in programs.LAUNCHERS} | {"run", "python3", "pip3"}


def update(db: Connection, changes: Iterable[tuple[int, Entry | None, Entry | None]]) -> None:
    """Index the entries that changed, each given as its number, its old state and its new one."""
    added: dict[str, list[int]] = defaultdict(list)
    removed: dict[str, set[int]] = defaultdict(set)
    rows, gone = [], []
    for number, old, new in changes:
        if old and new and _indexed(old) == _indexed(new):
            continue
        if old:
            gone.append((number, _digest(old)))
            for term in _stored_terms(db, number):
                removed[term].add(number)
        if new:
            terms, extra, commands, marks = _describe(new)
            cue = tokens.search_terms(new.when) if new.active else []
            for term in {*terms, *extra, *cue, *marks}:
                added[term].append(number)
            texts = (" ".join(terms), " ".join(extra), "\n".join(commands), "\n".join(marks), " ".join(cue))
            rows.append((number, *texts, _digest(new), new.external, new.muted, new.expires))
    db.executemany("DELETE FROM documents WHERE number = ?", [(number,) for number, _ in gone])
    db.executemany("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    _post(db, added, removed)
    if gone:
        neighbours.forget(db, [number for number, _ in gone])
        embeddings.forget(db, index.VECTORS, {digest for _, digest in gone} - {row[6] for row in rows})


def _indexed(entry: Entry) -> tuple[object, ...]:
    texts = entry.kind, *entry.texts, entry.context, entry.when, list(entry.files), list(map(tuple, entry.wordings))
    return *texts, entry.active, entry.external, entry.muted, entry.expires


def _digest(entry: Entry) -> str:
    data = index.gist(entry).encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def _stored_terms(db: Connection, number: int) -> set[str]:
    row = db.execute("SELECT terms, extra, marks, cue FROM documents WHERE number = ?", (number,)).fetchone()
    return {*row[0].split(), *row[1].split(), *row[2].split("\n"), *row[3].split()} if row else set()


def _describe(entry: Entry) -> tuple[list[str], list[str], list[str], list[str]]:
    """An entry's terms, further terms, commands and marks. One that is put away is found only as a repeat."""
    wordings = entry.wordings[-_MOST_WORDINGS:]
    marks = [incident_mark(text[0], text[1]) for text in ((entry.subject, entry.what), *wordings)]
    if not entry.active:
        return [], [], [], marks
    terms = terms_of(entry)
    extra = []
    if entry.context or wordings:
        more = " ".join([entry.context, *(field for wording in wordings for field in wording)])
        known = set(terms)
        extra = [term for term in dict.fromkeys(tokens.search_terms(both_ends(more, _LONGEST))) if term not in known]
    return terms, extra, _commands(entry), [index.EVERY, *marks, *file_marks.marks(entry)]


def terms_of(entry: Entry) -> list[str]:
    return tokens.search_terms(" ".join(both_ends(text, _LONGEST) for text in entry.texts))


def incident_mark(subject: str, what: str) -> str:
    """The index term that all wordings of an incident share, whatever their fix."""
    return f"={zlib.crc32(sameness.fingerprint(subject, what).encode(errors='replace')):x}"


def _commands(entry: Entry) -> list[str]:
    """The commands that an entry names, as `scoring.Document` reads them."""
    lines: dict[str, None] = {}
    for at, text in enumerate((entry.subject, entry.what, entry.action, entry.context)):
        if (at == 0 and entry.kind == "error") or (text and _may_name_command(text)):
            for command in mentions.commands_in(text):
                fields = (command.program, command.subcommand, " ".join(scoring.flag_names(command)))
                if "".join(fields).isprintable():
                    prefix = "!" if at == 0 else ""
                    lines[prefix + "\t".join(fields)] = None
    return list(lines)


def _may_name_command(text: str) -> bool:
    """False for plain prose, so that the shell parser, a third of a rebuild's time, can be skipped."""
    if "`" in text or " -" in text or "=" in text or "./" in text:
        return True
    return not _COMMAND_WORDS.isdisjoint(text.lower().replace(",", " ").replace(";", " ").split())


def _post(db: Connection, added: dict[str, list[int]], removed: dict[str, set[int]]) -> None:
    """Add numbers to the terms' lists, and take others out."""
    for term in added.keys() & removed.keys():
        staying = removed[term].intersection(added[term])
        added[term] = [number for number in added[term] if number not in staying]
        removed[term] -= staying
    lists = {}
    for term, stored in index.Index(db).postings(term for term, numbers in removed.items() if numbers).items():
        lists[term] = array("I", filterfalse(removed[term].__contains__, stored))
    db.executemany("DELETE FROM postings WHERE term = ?", [(term,) for term in lists if not lists[term]])
    db.executemany("UPDATE postings SET numbers = ? WHERE term = ?", [row[::-1] for row in lists.items() if row[1]])
    db.executemany(
        "INSERT INTO postings VALUES (?1, ?2) ON CONFLICT (term) DO UPDATE SET numbers = CAST(numbers || ?2 AS BLOB)",
        ((term, array("I", added[term])) for term in sorted(added) if added[term]),
    )
