"""Purging: wiping an entry's text from every file, and from every copy that memloop made of its words."""

import json
import os
import re
import sys
from collections.abc import Collection
from contextlib import closing, nullcontext

from memloop import files, git, instructions, local, text
from memloop.ledger import folder
from memloop.ledger.entry import Entry
from memloop.ledger.syntax import journal, line
from memloop.ledger.writing import batch, details
from memloop.match.words import tokens
from memloop.recall import cures
from memloop.store import database
from memloop.workspace import FOLDER, Workspace, find, user_folder
from memloop.write.change import Change

_PIECE = 8  # so many characters in a row of a longer word count as that word
# Fields of the local files that hold memloop's own words, which an entry may happen to use too.
_OWN_FIELDS = text.names("kind severity source outcome conversation conversations date last_seen host event")
_EXPORTED = (
    "DELETE FROM experiences WHERE json_valid(metadata) "
    "AND ? IN (json_extract(metadata, '$.entry.key'), json_extract(metadata, '$.prevention_of'))"
)


class _Traces:
    """What gives a purged entry away: its key, its texts, and each of its words that is neither common nor kept."""

    def __init__(self, key: str, texts: list[str], kept: str) -> None:
        self._quotes = [key, *(value.strip()[:60] for value in texts if len(value.strip()) > 8)]
        self._pieces = _pieces(" ".join(texts)) - _pieces(kept)

    def found_in(self, value: object) -> bool:
        """Whether a string anywhere in a JSON value holds a trace. The names of fields do not count."""
        if isinstance(value, dict):
            return any(self.found_in_member(name, part) for name, part in value.items())
        if isinstance(value, list):
            return any(map(self.found_in, value))
        if not isinstance(value, str):
            return False
        return any(quote in value for quote in self._quotes) or not self._pieces.isdisjoint(_pieces(value))

    def found_in_member(self, name: str, value: object) -> bool:
        is_field = name.isidentifier() and name not in self._quotes
        return name not in _OWN_FIELDS and (self.found_in(value) or (not is_field and self.found_in(name)))


def _pieces(source: str) -> set[str]:
    """The uncommon words of a text. Long ones come in overlapping pieces, so that a part of one is known too."""
    found: set[str] = set()
    for word in set(re.findall(r"[^\W_]+", tokens.fold(source).casefold())):
        size = 2 if tokens.unspaced(word) else _PIECE
        if len(word) >= min(size, 4) and not tokens.is_common(word):
            found.update(word[at : at + size] for at in range(max(len(word) - size, 0) + 1))
    return found


def purge(change: Change, entry: Entry, asked_in: Workspace | None = None) -> list[str]:
    """Wipe an entry's text from one folder's files, and from every local copy. A row stays, which keeps its id taken.

    `asked_in` is the repo of the person who purges a personal or global entry. Returns every text that it has had.
    """
    entry = change.find(entry.key)
    record, workspace = change.record(entry), change.workspace
    if entry.status == "promoted":
        instructions.without_rule(workspace, entry.target, entry.key).write()
    states = [record.values]
    for row in record.rows:
        states += [row.get("was", {}), row.get("set", {}), row.get("began", {}), {"detail": row.get("detail", "")}]
    named = {details.path_of(workspace, state["detail"]) for state in states if state.get("detail")}
    detail_files = [path for path in named if os.path.dirname(path) == workspace.path("details")]
    texts = [state.get(name, "") for state in states for name in (*line.TEXTS, "when", *line.LISTS, "rule")]
    texts += [value for wording in entry.wordings for value in wording]
    texts += [entry.context, *map(files.read_text, detail_files)]
    change.forget(entry)

    def wipe() -> None:
        for path in detail_files:
            files.remove(path)
        known = [one for one in within_reach(workspace, asked_in or workspace) if os.path.isdir(one.local_folder)]
        for other in known:  # A ledger as it was before a move is kept for a moment in the folder that was left.
            with nullcontext() if other.root == workspace.root else files.Lock(other.local("lock")):
                batch.carry_over(other, forget=True)
        change.mirror.delete()
        kept = " ".join(files.read_text(workspace.path(name)) for name in folder.sources(workspace))
        traces = _Traces(entry.key, texts, kept)
        for other in known:
            _wipe_local(other, traces)
        _wipe_cures(entry.key, known, traces)
        _wipe_stores(entry.key)

    change.then.append(wipe)
    return texts


def within_reach(workspace: Workspace, asked_in: Workspace) -> list[Workspace]:
    """The folders that may have held a workspace's entries or been asked about them, as far as they are known."""
    repo = (find(os.getcwd()) if not asked_in.clone_folder else None) or asked_in
    roots = {workspace.root, repo.root, repo.personal_root or repo.root, *git.other_worktrees(repo.root), user_folder()}
    return [Workspace(root) for root in roots if os.path.isdir(os.path.join(root, FOLDER))]


def ended_keys(known: list[Workspace]) -> set[str]:
    """The keys that a purge or a move has ended in these folders."""
    journals = [folder.path_of(one, name) for one in known for name in folder.sources(one) if name.endswith(".jsonl")]
    rows = [journal.parse(row) for name in journals for row in files.read_text(name).splitlines() if '"purge"' in row]
    return {row["key"] for row in rows if row and row["op"] == "purge"}


def _wipe_local(workspace: Workspace, traces: _Traces) -> None:
    """Drop the drafts, hook state and rows of history that hold a trace."""
    if os.path.exists(mirror := workspace.local(database.FILE)):
        database.empty(mirror)
    root = os.path.dirname(workspace.local("lock"))
    for parent, _, names in os.walk(root):
        for path in (os.path.join(parent, name) for name in names if ".json" in name):
            if os.path.islink(path) or path.endswith((os.path.basename(folder.PENDING), local.BACKUP)):
                continue
            name = os.path.relpath(path, root)
            if not name.endswith(".json") or local.read(workspace, name) is None:
                _wipe_lines(path, traces)
            else:
                _wipe_records(workspace, name, traces)
    for name in local.RECORDS:
        _wipe_records(workspace, name, traces)


def _wipe_records(workspace: Workspace, name: str, traces: _Traces) -> None:
    """Drop a JSON file's records that hold a trace. An object keeps its sections, even if they empty."""
    kept = value = local.read(workspace, name)
    if isinstance(value, dict):
        kept = {section: _without(traces, part) for section, part in value.items()}
    if (kept := _without(traces, kept)) != value:
        local.write(workspace, name, kept)


def _without(traces: _Traces, records: object) -> object:
    if isinstance(records, list):
        return [record for record in records if not traces.found_in(record)]
    if isinstance(records, dict):
        return {name: record for name, record in records.items() if not traces.found_in_member(name, record)}
    return records


def _wipe_lines(path: str, traces: _Traces) -> None:
    """Drop the lines that hold a trace from JSON Lines, or from a file that is damaged."""
    lines = files.read(path).splitlines(keepends=True)
    kept = [row for row in lines if not traces.found_in(_value_of(row))]
    if kept != lines:
        files.write(path, b"".join(kept), private=True)


def _value_of(row: bytes) -> object:
    try:
        return json.loads(row)
    except (ValueError, RecursionError):
        return row.decode("unicode_escape", "replace")


def _wipe_cures(key: str, known: list[Workspace], traces: _Traces) -> None:
    """Drop what the person decided on an entry's cure, also under a key that it had before a move."""
    path = os.path.join(user_folder(), cures.FILE)
    if not os.path.exists(path):
        return
    gone = ended_keys(known)
    with files.Lock(path + ".lock"):
        stored = _value_of(files.read(path))
        if not isinstance(stored, dict):
            _wipe_lines(path, traces)
            return
        for decisions in (part for part in stored.values() if isinstance(part, dict)):
            for other in gone.intersection(decisions):
                if other == key or traces.found_in(decisions[other]):
                    del decisions[other]
        files.write(path, json.dumps(stored, indent=1).encode(), private=True)


def _wipe_stores(key: str) -> None:
    """Take an entry out of the agents' stores, where `export --agent` puts it."""
    from memloop.store import experience_store

    for agent in experience_store.agents():
        remove_exported(experience_store.locate(agent), [key])


def remove_exported(path: str, keys: Collection[str]) -> int:
    """Delete the experiences that were exported for these entries from a store. Returns how many there were."""
    from memloop.store import table

    if not any(key.encode() in files.read(path + suffix, sys.maxsize) for key in keys for suffix in ("", "-wal")):
        return 0  # Another program's store is not even opened.
    with table.explained(path), closing(database.connect(path, wait=30.0)) as db:
        removed = sum(db.execute(_EXPORTED, (key,)).rowcount for key in keys)
        database.scrub(db)
    return removed
