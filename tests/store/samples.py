"""Experiences for the store's tests, and a look at what is really on disk."""

import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from memloop import Experience


def experience(context="the build failed", outcome="run make clean", type="failure", days_old=0, **fields):
    moment = datetime.now().replace(microsecond=0) - timedelta(days=days_old)
    return Experience(type, context, outcome, **{"confidence": 0.6, "timestamp": moment} | fields)


def finding(kind, place, **fields):
    return experience(f"{kind} in {place}", metadata={"pattern": kind}, **fields)


def bytes_on_disk(database):
    return b"".join(file.read_bytes() for file in Path(database).parent.glob("experiences.db*")).lower()


def sql(database, statement, *values):
    """Run a statement as another tool would, with no help from memloop."""
    with closing(sqlite3.connect(database)) as db, db:
        return db.execute(statement, values).fetchall()


def indexed(database, word):
    """The contexts that the full-text index finds, after a check that it agrees with the table."""
    sql(database, "INSERT INTO experiences_fts(experiences_fts, rank) VALUES ('integrity-check', 1)")
    found = sql(database, "SELECT context FROM experiences_fts WHERE experiences_fts MATCH ?", word)
    return sorted(context for (context,) in found)
