"""Finding the experiences that bear on a text, by keywords and, when it is on, by meaning."""

from __future__ import annotations

import math
import sqlite3
from collections import Counter

from memloop.match import scoring
from memloop.match.query import Query
from memloop.match.words import tokens, vocabulary
from memloop.store import embeddings

_CANDIDATES = 200
_MOST_WORDS = 60
_SEARCHABLE = "agent_name = :agent AND NOT instr(coalesce(tags, ''), '\"feedback\"')"
# Each signal's value at a similarity of 0.7, the default threshold: a shared rare word, or one topic.
_FAIR_EVIDENCE, _FAIR_COSINE = 1.4, 0.27


def relevant(
    db: sqlite3.Connection, agent_name: str, text: str, top_k: int, min_similarity: float
) -> list[tuple[str, float]]:
    """The ids of an agent's best experiences for `text`, each with its similarity from 0 to 1."""
    query = Query(text, "task")
    if top_k <= 0 or not query.weights:
        return []
    limit = max(_CANDIDATES, top_k)
    cosines = _cosines(db, agent_name, query.text) if embeddings.enabled() else {}
    documents = {
        name: scoring.Document(" ".join(tokens.search_terms(told)))
        for name, told in _sharing_words(db, agent_name, query, limit).items()
    }
    # The candidates hold the query's terms if any row does, so they show how common each is.
    holders = Counter(term for document in documents.values() for term in document.counts)
    (size,) = db.execute("SELECT count(*) FROM experiences WHERE agent_name = ?", (agent_name,)).fetchone()
    rarity = {term: vocabulary.rarity(term, holders[term], size) for term in query.terms()}
    keywords = {name: _by_keywords(query, document, rarity) for name, document in documents.items()}
    found = [
        (name, 1 - (1 - keywords.get(name, 0.0)) * (1 - _by_meaning(cosines.get(name, 0.0))))
        for name in sorted(keywords.keys() | cosines.keys())
    ]
    fit = [(name, similarity) for name, similarity in found if similarity > 0 and similarity >= min_similarity]
    return sorted(fit, key=lambda pair: -pair[1])[:top_k]


def full_text_query(db: sqlite3.Connection, query: str) -> str:
    """`query` itself if it is in FTS5's syntax, and else a query for all of its words."""
    try:
        db.execute("SELECT 1 FROM experiences_fts WHERE experiences_fts MATCH ? LIMIT 1", (query,)).fetchall()
    except sqlite3.OperationalError:
        return " ".join(map(_phrase, query.split()))
    return query


def _phrase(word: str) -> str:
    return '"' + word.replace('"', '""') + '"'


def _by_keywords(query: Query, document: scoring.Document, rarity: dict[str, float]) -> float:
    """High for strong evidence, and also for a short query of which everything is there."""
    evidence = scoring.evidence(query, document, rarity)
    shared = sum(rarity[term] for term in query.weights if term in document.counts)
    covered = shared / sum(rarity[term] for term in query.weights)
    return 1 - math.pow(0.3, (evidence / _FAIR_EVIDENCE) ** 1.5) * (1 - 0.7 * covered**3)


def _by_meaning(cosine: float) -> float:
    """A cosine as a similarity. It is 0 up to 0.15, which unrelated sentences reach."""
    return 1 - math.pow(0.3, max(0.0, cosine - 0.15) / (_FAIR_COSINE - 0.15))


def _sharing_words(db: sqlite3.Connection, agent_name: str, query: Query, limit: int) -> dict[str, str]:
    """The text of the rows to score. Other programs write this file too, and keep only FTS5 current."""
    select = "SELECT experiences.experience_id, experiences.context || ' ' || experiences.outcome FROM experiences"
    values: dict[str, object] = {"agent": agent_name, "limit": limit}
    # FTS5 splits neither identifiers nor Chinese, so the newest rows are read whatever they hold.
    found = dict(db.execute(f"{select} WHERE {_SEARCHABLE} ORDER BY rowid DESC LIMIT :limit", values))
    if len(found) < limit:
        return found
    spaced = [word for word in query.text.split()[:_MOST_WORDS] if tokens.terms(word) and word.isprintable()]
    found |= db.execute(
        f"{select} JOIN experiences_fts ON experiences_fts.rowid = experiences.rowid"
        f" WHERE experiences_fts MATCH :words AND {_SEARCHABLE} ORDER BY rank LIMIT :limit",
        values | {"words": " OR ".join(map(_phrase, [*spaced, *query.terms()[:_MOST_WORDS]]))},
    )
    pairs = {f"pair{at}": term for at, term in enumerate(query.weights) if tokens.unspaced(term) and at < _MOST_WORDS}
    if pairs:
        held = " + ".join(f"(instr(context || outcome, :{name}) > 0)" for name in pairs)
        found |= db.execute(
            f"{select} WHERE {_SEARCHABLE} AND {held} ORDER BY {held} DESC LIMIT :limit", values | pairs
        )
    return found


def _cosines(db: sqlite3.Connection, agent_name: str, text: str) -> dict[str, float]:
    """The closer of each row's context and its whole text: an outcome on another topic blurs the vector."""
    _tie_vectors_to_rows(db)
    contexts = _cosines_of(db, agent_name, "context", text)
    wholes = _cosines_of(db, agent_name, "context || ' ' || outcome", text)
    return {name: max(cosine, contexts.get(name, 0.0)) for name, cosine in wholes.items()}


def _cosines_of(db: sqlite3.Connection, agent_name: str, columns: str, text: str) -> dict[str, float]:
    select = f"SELECT experience_id, {columns} FROM experiences WHERE {_SEARCHABLE}"
    told = dict(db.execute(select, {"agent": agent_name}))
    return embeddings.cosines(
        db, f"{agent_name}: {columns}", set(told), lambda missing: {name: told[name] for name in missing}, text
    )


def _tie_vectors_to_rows(db: sqlite3.Connection) -> None:
    """A vector goes when its row is deleted or reworded, whichever program does that."""
    try:
        embeddings.create(db)
        for name, event in (("delete", "DELETE"), ("update", "UPDATE OF context, outcome")):
            db.execute(
                f"CREATE TRIGGER IF NOT EXISTS vectors_{name} AFTER {event} ON experiences"
                " BEGIN DELETE FROM vectors WHERE item = old.experience_id; END"
            )
    except sqlite3.OperationalError:
        return  # locked or read-only: then no vector is kept either
