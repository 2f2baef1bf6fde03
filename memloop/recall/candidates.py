"""The entries of one mirror that may answer a query, each with the signals that it is scored by."""

import re

from memloop.match import scoring
from memloop.match.query import Query
from memloop.match.words import vocabulary
from memloop.mirror import index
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
    rarity = mirror.index.rarities(query.terms())
    weights = {
        other: query.weights[term] * scoring.worth(term, other, rarity)
        for term, others in query.synonyms.items()
        for other in others
    }
    weights |= {term: weight * rarity[term] for term, weight in query.weights.items()}
    numbers = mirror.index.nearest(weights, _BY_KEYWORDS + wanted, without)
    cosines = mirror.index.cosines(query.text) if semantic else {}
    closest = sorted(cosines.keys() - without, key=cosines.__getitem__, reverse=True)[: _BY_VECTOR + wanted]
    # One character of a longer Chinese query is no more a shared word than one letter is.
    telling = {term for term in query.weights if len(term) > 1} or set(query.weights)
    documents, found = mirror.index.documents({*numbers, *closest}, {*rarity, *query.names}), []
    if query.commands:
        _add_commands(mirror, documents, {command.program for command in query.commands})
    for number, document in documents.items():
        evidence, cosine = scoring.evidence(query, document, rarity), cosines.get(number)
        if evidence >= _LEAST_EVIDENCE or (cosine or 0) >= _LEAST_COSINE or any(map(document.holds, telling)):
            found.append(Candidate(number, document, query, evidence, cosine))
    return sorted(found, key=lambda candidate: (-candidate.match, -candidate.number))


def _add_commands(mirror: Mirror, documents: dict[int, scoring.Document], programs: set[str]) -> None:
    """Tell each document how its entry uses these programs. Indexing that would slow every write for a few queries."""
    from memloop.match.commands.mentions import uses_of

    for number, entry in mirror.load(documents).items():
        for at, text in enumerate((*entry.texts, entry.context)):
            documents[number].commands += [(command, at == 0) for command in uses_of(programs, text)]


def second_try(mirror: Mirror, query: Query, wanted: int, without: set[int]) -> list[Candidate]:
    """The candidates for a short query that found nothing, with its words completed, corrected or as typed."""
    if not query.weights:
        return _literally(mirror, query, without)
    if len(query.weights) > _SHORT_QUERY:
        return []
    odd = [term for term in query.weights if len(term) > 4 and term.isalpha() and not vocabulary.is_common(term)]
    spellings = [_spelling(term, mirror.index.terms_from(term[:2])) for term in odd]
    corrected = Query("", query.kind)
    corrected.weights = dict.fromkeys(filter(None, spellings), scoring.SYNONYM)
    return find(mirror, corrected, wanted, without, semantic=False)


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
    whole = re.compile(rf"(?<![a-z0-9]){re.escape(phrase)}(?![a-z0-9])")
    entries = mirror.load([number for number in mirror.index.containing(first_word) if number not in without])
    numbers = [number for number, entry in entries.items() if whole.search(index.gist(entry).lower())]
    documents = mirror.index.documents(numbers[:_BY_KEYWORDS])
    return [Candidate(number, document, query, 0.0, None) for number, document in documents.items()]
