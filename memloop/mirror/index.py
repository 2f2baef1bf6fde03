"""The mirror's search index: for each term, the entries that hold it.

FTS5 scores every row that matches any word, which in a large log takes too long for a hook. Here one row
holds all of a term's entries as packed numbers, so a query reads a row a term and scores only the best few
entries. Some terms are marks: `*` for every active entry, `=…` for an incident, `/…` for a file.
"""

from __future__ import annotations

from collections import Counter

from memloop.ledger.entry import Entry
from memloop.match.scoring import Document
from memloop.match.words import vocabulary
from memloop.mirror import tables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Mapping
    from sqlite3 import Connection

EVERY = "*"
VECTORS = "entries"  # the name under which `store.embeddings` keeps the entries' vectors

_SCANNED = 2500  # postings that may bring in candidates; commoner terms only reorder those
_SHORTLIST = 200


def gist(entry: Entry) -> str:
    """The text that an entry's vector is made of."""
    cue = f"{entry.when}: " if entry.when else ""
    return f"{cue}{entry.subject[:200]}: {entry.what[:800]} {entry.action[:500]}"


class Index:
    """The queries on a mirror's index. Entries go by their numbers."""

    def __init__(self, db: Connection) -> None:
        self._db = db

    def postings(self, terms: Iterable[str]) -> dict[str, memoryview]:
        """The numbers of the entries that hold each term, oldest first. A term that none holds is left out."""
        rows = tables.select(self._db, "SELECT term, numbers FROM postings WHERE term IN ({})", terms)
        return {term: memoryview(numbers).cast("I") for term, numbers in rows}

    def rarities(self, terms: Collection[str]) -> dict[str, float]:
        """How rare each term is, among these entries and in general."""
        counts = dict(
            tables.select(
                self._db, "SELECT term, length(numbers) / 4 FROM postings WHERE term IN ({})", [EVERY, *terms]
            )
        )
        return {term: vocabulary.rarity(term, counts.get(term, 0), counts.get(EVERY, 0)) for term in terms}

    def terms_from(self, start: str) -> list[str]:
        """The indexed terms that start with `start`."""
        rows = self._db.execute("SELECT term FROM postings WHERE term >= ? AND term < ?", (start, start + "\U0010ffff"))
        return [term for (term,) in rows]

    def nearest(self, weights: Mapping[str, float], limit: int, without: Collection[int] = ()) -> list[int]:
        """The `limit` entries whose terms weigh most. Of equals, the newer."""
        lists = self.postings(weights)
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

    def documents(self, numbers: Iterable[int], only: set[str] | None = None) -> dict[int, Document]:
        """What is indexed of these entries, by number, with the counts of all terms or `only` of some."""
        rows = tables.select(self._db, "SELECT number, terms, extra, cue FROM documents WHERE number IN ({})", numbers)
        return {number: Document(terms, extra, cue, only) for number, terms, extra, cue in rows}

    def counts(self, numbers: Iterable[int]) -> dict[int, Counter[str]]:
        """Roughly the counts of `documents`, in a fraction of the time."""
        rows = tables.select(
            self._db, "SELECT number, terms || ' ' || extra FROM documents WHERE number IN ({})", numbers
        )
        return {number: Counter(terms.split()) for number, terms in rows}

    def containing(self, word: str) -> list[int]:
        """The newest active entries that hold `word` anywhere, indexed or not."""
        select = "SELECT number FROM entries WHERE active AND data LIKE ? ORDER BY number DESC LIMIT 500"
        return [number for (number,) in self._db.execute(select, (f"%{word}%",))]

    def cosines(
        self, text: str, numbers: Iterable[int] | None = None, progress: Callable[[int, int], None] | None = None
    ) -> dict[int, float]:
        """How close these entries, or all, are to `text` in meaning. Computes the vectors that are missing."""
        from memloop.store import embeddings

        digests = self._digests(numbers)

        def texts(missing: set[str]) -> dict[str, str]:
            entries = tables.load(self._db, [number for number, digest in digests.items() if digest in missing])
            return {digests[number]: gist(entry) for number, entry in entries.items()}

        found = embeddings.cosines(self._db, VECTORS, set(digests.values()), texts, text, progress)
        return {number: found[digest] for number, digest in digests.items() if digest in found}

    def _digests(self, numbers: Iterable[int] | None) -> dict[int, str]:
        """The digest of each entry's `gist`: of these entries, or of all the active ones."""
        if numbers is None:
            return dict(self._db.execute("SELECT number, digest FROM documents WHERE marks LIKE '*%'"))
        return dict(tables.select(self._db, "SELECT number, digest FROM documents WHERE number IN ({})", numbers))


def _heaviest(numbers: Iterable[int], sums: Mapping[int, float], limit: int) -> list[int]:
    return sorted(sorted(numbers, reverse=True), key=sums.__getitem__, reverse=True)[:limit]
