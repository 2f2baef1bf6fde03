"""Recall: the lessons that bear on a task, a command or an error."""

from __future__ import annotations

import os
import re

from memloop import clock
from memloop.config import ranks_by_meaning
from memloop.ledger.entry import Entry
from memloop.match import scoring
from memloop.match.query import Query
from memloop.match.words import tokens
from memloop.mirror import index, scopes
from memloop.mirror.mirror import Mirror

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from memloop.config import Config
    from memloop.match.incidents.occurrence import Output

_SEVERITY = {"low": 0.0, "medium": 0.3, "high": 0.7, "critical": 1.0}
_TWINS = 0.5  # the overlap of terms from which two hits tell one lesson
_KEPT_CANDIDATES = 10
_NAMES_THE_FILE, _COVERS_THE_FILE = 1.0, 0.7  # the match of an entry that is found by a path
_LONGEST_PATH = 1000

_BY_KEYWORDS = 20
_BY_VECTOR = 10
_SHORT_QUERY = 4
# What an entry that shares no word with the query needs, from synonyms or from its vector.
_LEAST_EVIDENCE, _LEAST_COSINE = 0.7, 0.25

_CANDIDATES = 8  # for the lines that read like a failure, and as many for all the lines
_MOST_TERMS = 300
_MOST_WORDINGS = 5


class Hit:
    """An entry that was recalled. `match` is how well it fits; `score` adds its merit and age."""

    def __init__(self, entry: Entry, score: float, match: float) -> None:
        self.entry, self.score, self.match = entry, score, match

    def as_json(self) -> dict[str, Any]:
        return {"entry": self.entry.as_json(), "score": round(self.score, 3)}

    def __repr__(self) -> str:
        return f"<Hit {self.entry.ref} {self.score:.2f}>"


_Found = tuple[Hit, scoring.Document]


class Hits(list[Hit]):
    """The best hits, best first."""

    kind = "task"  # what the query was taken for
    left_out = 0  # further candidates that scored at least half as high as the best
    candidates: Sequence[Hit] = ()  # the best few before any threshold


def rank(match: float, count: int, prevented: int, severity: str, age_days: float, config: Config) -> float:
    """`match`, raised by at most 0.06 for a lesson that recurs, prevents, is severe or is recent."""
    freshness: float = 0.5 ** (age_days / config.half_life_days)
    merit = (1 - 1 / max(count, 1)) + prevented / (prevented + 1) + _SEVERITY.get(severity, 0.3) + freshness
    return match + match * (1 - match) * merit / 16


def recall(
    mirrors: Sequence[Mirror],
    query: str,
    kind: str | None,
    top_k: int,
    strict: bool,
    config: Config,
    *,
    semantic: bool = True,
    hooks: bool = False,
    is_news: Callable[[Entry], bool] = lambda entry: True,
) -> Hits:
    """The best lessons for `query`. A strict recall gives only what is fit to show unasked.

    A query that is a path also finds the entries that name that file. With `hooks`, muted entries are left out.
    `is_news` is False for those that the model has from elsewhere.
    """
    asked = Query(query, kind)
    semantic = semantic and bool(asked.weights) and ranks_by_meaning()
    ranked: list[_Found] = []
    for mirror in mirrors:
        without = mirror.hidden(external=strict, muted=hooks)
        best = find_candidates(mirror, asked, top_k, without, semantic=semantic)
        if not best and not strict:
            best = second_try(mirror, asked, top_k, without)
        told = {document.text for _, document in ranked}  # by a nearer scope, under another key
        found = [(hit, document) for hit, document in _hits(mirror, best, config) if document.text not in told]
        ranked += [pair for pair in found if scopes.acts(mirrors, pair[0].entry) and is_news(pair[0].entry)]
    if not hooks and kind in (None, "task") and mirrors:
        ranked = _with_named(ranked, mirrors, query.strip(), strict)
    ranked.sort(key=lambda pair: -pair[0].score)
    fit = [pair for pair in ranked if not strict or pair[0].match >= config.strict_threshold]
    hits = Hits(_varied(fit, top_k, twins=not strict))
    hits.kind, hits.candidates = asked.kind, [hit for hit, _ in ranked[:_KEPT_CANDIDATES]]
    hits.left_out = sum(hit not in hits and hit.score >= hits[0].score / 2 for hit, _ in fit) if hits else 0
    return hits


def _with_named(ranked: list[_Found], mirrors: Sequence[Mirror], query: str, strict: bool) -> list[_Found]:
    """`ranked` and the entries that name a file, if the query is its path: absolute, or from the root."""
    root = mirrors[0].workspace.checkout
    if len(query) > _LONGEST_PATH or not query.isprintable():
        return ranked
    full = os.path.normpath(os.path.join(root, query.replace("\\", "/")))
    looks_like_one = " " not in query and any(sign in query for sign in "./\\")
    if not full.startswith(os.path.join(root, "")) or not (looks_like_one or os.path.isfile(full)):
        return ranked
    from memloop.recall import by_file

    path = os.path.relpath(full, root).replace(os.sep, "/") + ("/" if os.path.isdir(full) else "")
    named = []
    for mirror in mirrors:
        for entry, exact in by_file.naming(mirror, path):
            if not (strict and entry.external) and scopes.acts(mirrors, entry):
                match = _NAMES_THE_FILE if exact else _COVERS_THE_FILE
                named.append((Hit(entry, match, match), scoring.Document("")))
    best: dict[str, _Found] = {}
    for pair in sorted(named + ranked, key=lambda pair: -pair[0].score):
        best.setdefault(pair[0].entry.key, pair)
    return list(best.values())


def _hits(mirror: Mirror, best: list[Candidate], config: Config) -> list[_Found]:
    entries, found = mirror.load([candidate.number for candidate in best]), []
    for candidate in best:
        if entry := entries.get(candidate.number):
            age = clock.days_since(entry.last_seen or entry.date)
            score = rank(candidate.match, entry.count, entry.prevented, entry.severity, age, config)
            found.append((Hit(entry, score, candidate.match), candidate.document))
    return found


def _varied(ranked: list[_Found], top_k: int, *, twins: bool) -> list[Hit]:
    """The best `top_k` that tell different lessons. With `twins`, those fill the places that are left."""
    chosen: list[_Found] = []
    alike = []
    for hit, document in ranked:
        if len(chosen) >= top_k:
            break
        if any(scoring.overlap(document, other) >= _TWINS for _, other in chosen[:_KEPT_CANDIDATES]):
            alike.append(hit)
        else:
            chosen.append((hit, document))
    hits = [hit for hit, _ in chosen] + (alike if twins else [])
    return sorted(hits[:top_k], key=lambda hit: -hit.score)


def embed(mirror: Mirror, progress: Callable[[int, int], None] | None = None) -> None:
    """Compute the vectors that are missing now, which the first semantic recall would otherwise wait for."""
    mirror.index.cosines("any text", progress=progress)


class Candidate:
    """An entry, still by its number, and how well it fits."""

    def __init__(
        self, number: int, document: scoring.Document, query: Query, evidence: float, cosine: float | None
    ) -> None:
        self.number, self.document, self.evidence, self.cosine = number, document, evidence, cosine
        self.match = scoring.match(query.kind, evidence, cosine)


def find_candidates(mirror: Mirror, query: Query, wanted: int, without: set[int], *, semantic: bool) -> list[Candidate]:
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
    missed = _other_commands(mirror.load(documents), query) if query.commands else []
    for number, document in documents.items():
        evidence, cosine = scoring.evidence(query, document, rarity), cosines.get(number)
        evidence *= scoring.MISMATCH if number in missed else 1
        if evidence >= _LEAST_EVIDENCE or (cosine or 0) >= _LEAST_COSINE or any(map(document.holds, telling)):
            found.append(Candidate(number, document, query, evidence, cosine))
    return sorted(found, key=lambda candidate: (-candidate.match, -candidate.number))


def _other_commands(entries: dict[int, Entry], query: Query) -> list[int]:
    from memloop.match.commands.traps import failing_commands

    return [number for number, one in entries.items() if query.misses(failing_commands(one.subject, one.context))]


def second_try(mirror: Mirror, query: Query, wanted: int, without: set[int]) -> list[Candidate]:
    """The candidates for a short query that found nothing, with its words completed, corrected or as typed."""
    if not query.weights:
        return _literally(mirror, query, without)
    if len(query.weights) > _SHORT_QUERY:
        return []
    odd = [term for term in query.weights if len(term) > 4 and term.isalpha() and not tokens.is_common(term)]
    spellings = [_spelling(term, mirror.index.terms_from(term[:2])) for term in odd]
    corrected = Query("", query.kind)
    corrected.weights = dict.fromkeys(filter(None, spellings), scoring.SYNONYM)
    return find_candidates(mirror, corrected, wanted, without, semantic=False)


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


def errors_told(mirror: Mirror, output: Output) -> list[tuple[Entry, int]]:
    """The trusted errors that tell of `output`, in their own words or a recent repeat's, each with how surely."""
    index, without = mirror.index, mirror.hidden(external=True)
    numbers: list[int] = []
    for text in dict.fromkeys("\n".join(lines) for lines in (output.failures, output.lines)):
        numbers += index.nearest(dict.fromkeys(tokens.search_terms(text)[:_MOST_TERMS], 1.0), _CANDIDATES, without)
    found = []
    for entry in mirror.load(dict.fromkeys(numbers)).values():
        if entry.kind == "error" and (sureness := _sureness(entry, output)):
            found.append((entry, sureness))
    return found


def _sureness(entry: Entry, output: Output) -> int:
    wordings = [entry.texts, *entry.wordings[-_MOST_WORDINGS:]]
    # Most candidates share a word or two by chance, and their command is not worth parsing.
    near = [(subject, what) for subject, what, _ in wordings if output.may_tell(what)]
    if not near:
        return 0
    from memloop.match.commands.traps import failing_commands

    return max(output.tells(what, failing_commands(subject, entry.context)) for subject, what in near)
