"""An agent's store: keeping experiences, and finding them by keywords and, when it is on, by meaning."""

from __future__ import annotations

import math
import os
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from memloop import files, text
from memloop.config import ranks_by_meaning
from memloop.errors import InvalidInput, MemloopError
from memloop.match import scoring
from memloop.match.query import Query
from memloop.match.words import tokens
from memloop.store import database, embeddings, patterns, retention
from memloop.store.experience import Experience, ExperienceType, checked_type, clean
from memloop.store.table import Table, explained

_CANDIDATES = 200
_MOST_WORDS = 60
_SEARCHABLE = "agent_name = :agent AND NOT instr(coalesce(tags, ''), '\"feedback\"')"
# Each signal's value at a similarity of 0.7, the default threshold: a shared rare word, or one topic.
_FAIR_EVIDENCE, _FAIR_COSINE = 1.4, 0.27


def home() -> str:
    """The folder that holds a folder for each agent."""
    return os.path.join(os.path.expanduser("~"), ".amplihack", "memory")


def agents() -> list[str]:
    """The names that have a store under `home()`."""
    names = os.listdir(home()) if os.path.isdir(home()) else []
    return sorted(name for name in names if os.path.exists(os.path.join(home(), name, database.FILE)))


def checked_name(agent_name: str) -> str:
    """A name that is one plain folder on every system, so that it cannot lead out of `home()`."""
    plain = isinstance(agent_name, str) and re.fullmatch(r"\w(?:[\w. -]{0,62}[\w-])?", agent_name)
    if not plain or re.match(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", agent_name):
        raise InvalidInput(
            f"{agent_name!r} cannot be an agent's name; use up to 64 letters, digits, '-', '_' and '.', "
            "such as security-scanner"
        )
    return agent_name


def locate(agent_name: str, storage_path: str | os.PathLike[str] | None = None) -> str:
    """The path of an agent's database, whether or not it exists."""
    checked_name(agent_name)
    folder = os.path.join(home(), agent_name) if storage_path is None else os.path.expanduser(storage_path)
    return os.path.abspath(os.path.join(folder, database.FILE))


class MemoryQuotaExceededError(MemloopError):
    """`add` found the store larger than its `max_memory_mb`."""


class ExperienceStore:
    """The experiences of one agent, in `storage_path/experiences.db`.

    The `pattern_threshold`-th like experience makes a pattern; with None, none is ever made.
    The arguments after it are amplihack-memory-lib's, and bear on `add` alone.
    """

    def __init__(
        self,
        agent_name: str,
        storage_path: str | os.PathLike[str] | None = None,
        *,
        pattern_threshold: int | None = 3,
        auto_compress: bool = True,
        max_age_days: float | None = None,
        max_experiences: int | None = None,
        max_memory_mb: float = 100,
        backend: str = "sqlite",
    ) -> None:
        if pattern_threshold is not None and pattern_threshold < 1:
            raise InvalidInput(f"pattern_threshold is {pattern_threshold}; use 1 or more, or None for never")
        if max_memory_mb <= 0 or (max_age_days or 0) < 0 or (max_experiences or 0) < 0:
            raise InvalidInput("max_memory_mb must be above 0, and max_age_days and max_experiences 0 or more")
        if backend != "sqlite":
            raise InvalidInput(f"memloop has no backend {backend!r}; use 'sqlite'")
        self.agent_name = agent_name
        self.auto_compress, self.max_memory_mb = auto_compress, max_memory_mb
        self.max_age_days, self.max_experiences = max_age_days, max_experiences
        self.pattern_threshold = pattern_threshold
        self.path = locate(agent_name, storage_path)
        self.db_path, self.storage_path = Path(self.path), Path(self.path).parent
        try:
            self.storage_path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise files.failure("create", str(self.storage_path), error) from error
        with explained(self.path):
            self.table = Table(database.connect(self.path, wait=30.0, threads=True), self.path, agent_name)

    @property
    def connector(self) -> ExperienceStore:
        """The store itself, which has the methods that amplihack-memory-lib keeps on a second object."""
        return self

    def add(self, experience: Experience) -> str:
        """Store an experience without making a pattern, then apply the store's own limits. Returns the id."""
        if self.table.size() > self.max_memory_mb * 2**20:
            raise MemoryQuotaExceededError(f"{self.path} is over {self.max_memory_mb} MB; prune it or raise the limit")
        (experience_id,) = self._store([experience], pattern_threshold=None)
        self._cleanup()
        return experience_id

    def _cleanup(self) -> None:
        retention.trim(self.table, self.max_age_days, self.max_experiences, compress=self.auto_compress)

    def store_experience(self, experience: Experience) -> str:
        """Store an experience, without its secrets and code, in place of any with its id. Returns the id."""
        return self.store_experiences([experience])[0]

    def store_experiences(self, experiences: Iterable[Experience]) -> list[str]:
        """Store many at once: all of them, or none."""
        return self._store(experiences, self.pattern_threshold)

    def _store(self, experiences: Iterable[Experience], pattern_threshold: int | None) -> list[str]:
        cleaned = [clean(experience) for experience in experiences]
        with self.table.writing():
            stored = [replace(one, experience_id=self.table.own_id(one.experience_id)) for one in cleaned]
            self.table.put(stored)
            patterns.learn(self.table, stored, pattern_threshold, fresh=True)
        return [experience.experience_id for experience in stored]

    def retrieve_experiences(
        self, experience_type: ExperienceType | None = None, min_confidence: float = 0.0, limit: int | None = None
    ) -> list[Experience]:
        """Experiences, newest first."""
        return self._select("1", experience_type, min_confidence, limit)

    def search(
        self, query: str, experience_type: ExperienceType | None = None, min_confidence: float = 0.0, limit: int = 10
    ) -> list[Experience]:
        """The experiences that have every word of `query`, or match it as an FTS5 query, newest first."""
        query = text.inert(query or "").strip()
        if not query:
            return self._select("1", experience_type, min_confidence, limit or None)
        with self.table.lock, explained(self.path):
            words = _full_text_query(self.table.db, query)
        matching = "rowid IN (SELECT rowid FROM experiences_fts WHERE experiences_fts MATCH :words)"
        return self._select(matching, experience_type, min_confidence, limit, words=words)

    def _select(
        self, condition: str, of_type: ExperienceType | None, least: float, limit: int | None, **values: str
    ) -> list[Experience]:
        wanted = checked_type(of_type).value if of_type else None
        condition += " AND confidence >= :least AND (:type IS NULL OR experience_type = :type)"
        return self.table.select(condition, limit, least=least, type=wanted, **values)

    def retrieve_relevant(self, current_context: str, top_k: int = 10, min_similarity: float = 0.7) -> list[Experience]:
        """The experiences that are most like `current_context`, best first."""
        with self.table.lock, explained(self.path):
            found = _relevant(self.table.db, self.agent_name, current_context, top_k, min_similarity)
        return [experience for experience_id in found if (experience := self.table.get(experience_id))]

    def give_feedback(self, experience_id: str, *, useful: bool) -> None:
        """Raise or lower the pattern that an experience is, belongs to, or will belong to."""
        with self.table.writing():
            experience = self._get(experience_id)
            # A row that another tool wrote is of no kind yet.
            patterns.learn(self.table, [experience], None, fresh=False)
            patterns.judge(self.table, patterns.kind_of(experience), useful)

    def get_statistics(self) -> dict[str, Any]:
        """`total_experiences`, `by_type`, `compressed_experiences` and `storage_size_kb`."""
        found = self.table.query(
            "SELECT experience_type, count(*), sum(compressed IS 1) FROM experiences "
            "WHERE agent_name = :agent GROUP BY experience_type"
        )
        counts = {name: count for name, count, _ in found}
        return {
            "total_experiences": sum(counts.values()),
            "by_type": {member: counts.get(member, 0) for member in ExperienceType},
            "compressed_experiences": sum(compressed for _, _, compressed in found),
            "storage_size_kb": self.table.size() // 1024,
        }

    def prune(
        self,
        *,
        max_age_days: float | None = 90,
        max_experiences: int | None = 10_000,
        max_size_mb: float | None = 100,
        compress_after_days: float | None = 30,
        delete_strategy: str = "oldest_first",
        min_confidence_to_apply: float = 0.7,
    ) -> retention.Pruned:
        """Drop experiences until the store is within these limits. None lifts a limit.

        Patterns with `min_confidence_to_apply` are in use and stay, as do feedback and mirrored entries.
        """
        policy = retention.Policy(
            max_age_days, max_experiences, max_size_mb, compress_after_days, delete_strategy, min_confidence_to_apply
        )
        return retention.enforce(self.table, policy)

    def delete_experience(self, experience_id: str) -> Experience:
        """Delete one experience, wipe its text from the file, and return it."""
        with self.table.writing():
            experience = self._get(experience_id)
            patterns.forget(self.table, [experience_id])
        self.table.scrub()
        return experience

    def clear(self, older_than_days: float | None = None, experience_type: ExperienceType | None = None) -> int:
        """Delete and wipe experiences, and return how many. With no filter, runs and caches go too."""
        with self.table.writing():
            deleted = patterns.forget(self.table, self.table.ids(older_than_days, experience_type))
            if older_than_days is None and experience_type is None:
                self.table.query("DELETE FROM runs WHERE agent_name = :agent")
                self.table.query("DELETE FROM agent_state WHERE agent_name = :agent")
        self.table.scrub()
        return deleted

    def close(self) -> None:
        self.table.db.close()

    def __enter__(self) -> ExperienceStore:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _get(self, experience_id: str) -> Experience:
        if experience := self.table.get(experience_id):
            return experience
        raise MemloopError(
            f"{self.agent_name} has no experience {experience_id!r}; "
            f"`memloop memory query {self.agent_name}` lists the ids"
        )


class MemoryConnector(ExperienceStore):
    """A store with amplihack-memory-lib's arguments, in its order. It makes no patterns of its own."""

    def __init__(
        self,
        agent_name: str,
        storage_path: str | os.PathLike[str] | None = None,
        max_memory_mb: float = 100,
        enable_compression: bool = True,
        backend: str = "sqlite",
    ) -> None:
        super().__init__(agent_name, storage_path, pattern_threshold=None, max_memory_mb=max_memory_mb, backend=backend)
        self.auto_compress = self.enable_compression = enable_compression

    def retrieve_experiences(  # type: ignore[override]
        self, limit: int | None = None, experience_type: ExperienceType | None = None, min_confidence: float = 0.0
    ) -> list[Experience]:
        """Experiences, newest first."""
        return super().retrieve_experiences(experience_type, min_confidence, limit or None)

    @property
    def _connection(self) -> sqlite3.Connection:
        """Where that library's users run their own SQL."""
        return self.table.db


def _relevant(db: sqlite3.Connection, agent_name: str, text: str, top_k: int, min_similarity: float) -> list[str]:
    """The ids of an agent's best experiences for `text`, by a similarity from 0 to 1."""
    query = Query(text, "task")
    if top_k <= 0 or not query.weights:
        return []
    limit = max(_CANDIDATES, top_k)
    cosines = _cosines(db, agent_name, query.text) if ranks_by_meaning() else {}
    documents = {
        name: scoring.Document(" ".join(tokens.search_terms(told)))
        for name, told in _sharing_words(db, agent_name, query, limit).items()
    }
    # The candidates hold the query's terms if any row does, so they show how common each is.
    holders = Counter(term for document in documents.values() for term in document.counts)
    (size,) = db.execute("SELECT count(*) FROM experiences WHERE agent_name = ?", (agent_name,)).fetchone()
    rarity = {term: tokens.rarity(term, holders[term], size) for term in query.terms()}
    keywords = {name: _by_keywords(query, document, rarity) for name, document in documents.items()}
    found = [
        (name, 1 - (1 - keywords.get(name, 0.0)) * (1 - _by_meaning(cosines.get(name, 0.0))))
        for name in sorted(keywords.keys() | cosines.keys())
    ]
    fit = [(name, similarity) for name, similarity in found if similarity > 0 and similarity >= min_similarity]
    return [name for name, _ in sorted(fit, key=lambda pair: -pair[1])[:top_k]]


def _full_text_query(db: sqlite3.Connection, query: str) -> str:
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
