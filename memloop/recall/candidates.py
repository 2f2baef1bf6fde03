"""The entries of one mirror that may answer a query, each with the signals that it is scored by."""

from __future__ import annotations

import re

from memloop.match import scoring
from memloop.match.query import Query
from memloop.match.words import vocabulary
from memloop.mirror import index

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from memloop.mirror.mirror import Mirror

_BY_KEYWORDS = 20
_BY_VECTOR = 10
_SHORT_QUERY = 4
# What an entry that shares no word with the query needs, from synonyms or from its vector.
_LEAST_EVIDENCE, _LEAST_COSINE = 0.7, 0.25


class Candidate:
    """An entry, still by its number, and how well it fits."""

    def __init__(
        self, number: int, document: scoring.Document, query: Query, evidence: float, cosine: float | None
    ) -> None:
        self.number, self.document, self.evidence, self.cosine = number, document, evidence, cosine
        self.match = scoring.match(query.kind, evidence, cosine)


def find(mirror: Mirror, query: Query, wanted: int, without: set[int], *, semantic: bool) -> list[Candidate]:
    """The best entries for `query` and some more, best first."""
    rarity = index.rarities(mirror.db, query.terms())
    weights = {
        other: query.weights[term] * scoring.worth(term, other, rarity)
        for term, others in query.synonyms.items()
        for other in others
    }
    weights |= {term: weight * rarity[term] for term, weight in query.weights.items()}
    numbers = index.nearest(mirror.db, weights, _BY_KEYWORDS + wanted, without)
    cosines = cosines_with(mirror, query.text) if semantic else {}
    closest = sorted(cosines.keys() - without, key=cosines.__getitem__, reverse=True)[: _BY_VECTOR + wanted]
    # One character of a longer Chinese query is no more a shared word than one letter is.
    telling = {term for term in query.weights if len(term) > 1} or set(query.weights)
    found = []
    for number, document in index.documents(mirror.db, {*numbers, *closest}).items():
        evidence, cosine = scoring.evidence(query, document, rarity), cosines.get(number)
        if evidence >= _LEAST_EVIDENCE or (cosine or 0) >= _LEAST_COSINE or telling & document.counts.keys():
            found.append(Candidate(number, document, query, evidence, cosine))
    return sorted(found, key=lambda candidate: (-candidate.match, -candidate.number))


def cosines_with(
    mirror: Mirror,
    text: str,
    numbers: Iterable[int] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> dict[int, float]:
    """How close these entries, or all, are to `text` in meaning. Computes the vectors that are missing."""
    from memloop.store import embeddings

    digests = index.digests(mirror.db, numbers)

    def texts(missing: set[str]) -> dict[str, str]:
        entries = mirror.load([number for number, digest in digests.items() if digest in missing])
        return {digests[number]: index.gist(entry) for number, entry in entries.items()}

    found = embeddings.cosines(mirror.db, index.VECTORS, set(digests.values()), texts, text, progress)
    return {number: found[digest] for number, digest in digests.items() if digest in found}


def second_try(mirror: Mirror, query: Query, wanted: int, without: set[int]) -> list[Candidate]:
    """For someone who asked in a few words and got nothing: the words completed, corrected or as typed."""
    if not query.weights:
        return _literally(mirror, query, without)
    if len(query.weights) > _SHORT_QUERY:
        return []
    odd = [term for term in query.weights if len(term) > 4 and term.isalpha() and not vocabulary.is_common(term)]
    spellings = [_spelling(term, index.terms_from(mirror.db, term[:2])) for term in odd]
    mended = Query("", query.kind)
    mended.weights = dict.fromkeys(filter(None, spellings), scoring.SYNONYM)
    return find(mirror, mended, wanted, without, semantic=False)


def _spelling(term: str, known: list[str]) -> str | None:
    """The known term that `term` is the start of, or a typo for."""
    if longer := [word for word in known if word.startswith(term)]:
        return min(longer, key=len)
    # A typo in its ending leaves a word unstemmed, so it is compared as far as each stem goes.
    stems = [word for word in known if len(word) > 4 and -1 <= len(term) - len(word) <= 4]
    if not stems:
        return None
    from rapidfuzz.distance import OSA

    close = [word for word in stems if min(OSA.distance(word, part) for part in (term, term[: len(word)])) <= 1]
    return max(close, key=len, default=None)


def _literally(mirror: Mirror, query: Query, without: set[int]) -> list[Candidate]:
    """The entries that hold the query as typed, for one such as `don't` that has no term."""
    phrase = query.text.strip().lower()
    if not any(map(str.isalnum, phrase)) or not phrase.isprintable():
        return []
    first_word = re.findall(r"[^\W_]+", phrase)[0]
    rows = mirror.db.execute(
        "SELECT number FROM entries WHERE active AND data LIKE ? ORDER BY number DESC LIMIT 500",
        (f"%{first_word}%",),
    )
    whole = re.compile(rf"(?<![a-z0-9]){re.escape(phrase)}(?![a-z0-9])")
    entries = mirror.load([number for (number,) in rows if number not in without])
    numbers = [number for number, entry in entries.items() if whole.search(index.gist(entry).lower())]
    documents = index.documents(mirror.db, numbers[:_BY_KEYWORDS])
    return [Candidate(number, document, query, 0.0, None) for number, document in documents.items()]
