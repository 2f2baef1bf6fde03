"""Experiences that come from elsewhere: reading JSON or another database, and merging them in."""

import json
import os
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any

from memloop import files
from memloop.errors import InvalidInput, MemloopError
from memloop.store import database, patterns
from memloop.store.experience import Experience, clean
from memloop.store.experience_store import ExperienceStore
from memloop.store.table import Table, explained

MAX_JSON = 200_000_000
_NOT_SPACE = re.compile(r"[^\s\ufeff\x1a]")


def parse(source: str, name: str) -> list[Experience]:
    """The experiences of a JSON list, of `{"experiences": [...]}`, or of JSON Lines. One bad record refuses all."""
    if not source.strip():
        raise MemloopError(f"{name} is empty; give it the JSON that an export printed")
    records = []
    decoder, at = json.JSONDecoder(strict=False, parse_constant=str), 0
    while start := _NOT_SPACE.search(source, at):
        try:
            value, at = decoder.raw_decode(source, start.start())
        except (ValueError, RecursionError) as error:
            raise MemloopError(f"{name} is not valid JSON: {error}; correct it, or export again") from None
        items = _plain_keys(value).get("experiences", value) if isinstance(value, dict) else value
        records += items if isinstance(items, list) else [items]
    return [_experience(_plain_keys(record), number, name) for number, record in enumerate(records, 1)]


def _plain_keys(record: Any) -> Any:
    """`experienceType`, `Experience Type` and `EXPERIENCE-TYPE` all become `experience_type`."""
    if not isinstance(record, dict):
        return record
    return {re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", key.strip()).lower(): value for key, value in record.items()}


def _experience(record: Any, number: int, name: str) -> Experience:
    try:
        experience = Experience.from_dict(record)
    except InvalidInput as error:
        raise MemloopError(f"{name}, experience {number}: {error}; nothing was imported") from None
    if not record.get("experience_id"):
        # Its content names it, so that a second import adds nothing.
        day = f"{experience.timestamp:%Y%m%d}" if record.get("timestamp") else ""
        experience.experience_id = database.derived_id(day, json.dumps(record, sort_keys=True))
    return experience


def is_database(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(16) == b"SQLite format 3\0"
    except OSError as error:
        raise files.failure("read", path, error) from error


def read_database(path: str) -> list[Experience]:
    """Every agent's experiences, read from a copy: even a reader leaves files beside a WAL database."""
    with tempfile.TemporaryDirectory() as folder, explained(path):
        copy = os.path.join(folder, database.FILE)
        for suffix in ("", "-wal", "-journal"):
            if os.path.isfile(path + suffix) and not (suffix and os.path.islink(path + suffix)):
                shutil.copyfile(path + suffix, copy + suffix)
        with closing(sqlite3.connect(copy)) as db:
            database.version(db, path)
            # A view could compute for ever.
            stored = "SELECT 1 FROM sqlite_master WHERE name = 'experiences' AND sql LIKE 'CREATE TABLE%'"
            if not db.execute(stored).fetchall():
                raise MemloopError(f"{path} has no table of experiences; name an {database.FILE}")
            agents = db.execute("SELECT DISTINCT agent_name FROM experiences").fetchall()
            return [one for (agent,) in agents for one in reversed(Table(db, path, agent).select())]


def merge(store: ExperienceStore, experiences: Iterable[Experience]) -> int:
    """Add what a store lacks, and return how many that was. Doing it again changes nothing."""
    table, cleaned = store.table, [clean(experience) for experience in experiences]
    with table.writing():
        before = set(table.ids())
        owned = [replace(one, experience_id=table.own_id(one.experience_id)) for one in cleaned]
        wanted = [one for one in owned if _is_new_or_changed(one, table.get(one.experience_id))]
        table.put(wanted)
        patterns.learn(table, wanted, store.pattern_threshold, fresh=False)
        return len({one.experience_id for one in wanted}.intersection(table.ids()) - before)


def _is_new_or_changed(theirs: Experience, ours: Experience | None) -> bool:
    """True if we lack it, if it mirrors an entry that has changed, or if it is a pattern seen more often."""
    if ours is None:
        return True
    if database.MIRRORED in ours.tags:
        return ours != theirs
    return patterns.occurrences(theirs) > patterns.occurrences(ours)
