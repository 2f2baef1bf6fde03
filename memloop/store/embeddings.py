"""Semantic ranking: fetching the model, and the vectors that a store keeps for it."""

from __future__ import annotations

import _sqlite3 as sqlite3
import json
import os

from memloop import config, files
from memloop.errors import MemloopError
from memloop.store.database import transaction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable

_BATCH = 64


def fetch(model: str | None = None) -> str:
    """Download a model or adopt a folder, check that it runs, and remember it. Returns its name."""
    from memloop import extras

    extras.require("semantic")
    from memloop.store import encoder

    name = model or os.environ.get("MEMLOOP_MODEL") or config.remembered_model().get("model") or config.DEFAULT_MODEL
    if name != config.DEFAULT_MODEL and (os.path.isdir(name) or name.startswith((".", "~")) or os.path.isabs(name)):
        name = folder = os.path.realpath(os.path.expanduser(name))
    else:
        folder = (
            cached
            if config.network_in(cached := config.in_hub_cache(name))
            else encoder.download(name, config.NETWORKS)
        )
    if not (network := config.network_in(folder)):
        raise MemloopError(f"{folder} is no model; name a folder with tokenizer.json and model.onnx")
    encoder.load(name, folder, network).encode("a first sentence")
    files.write(config.model_record(), json.dumps({"model": name, "folder": folder}).encode() + b"\n", private=True)
    return name


def cosines(
    db: sqlite3.Connection,
    space: str,
    items: set[str],
    texts: Callable[[set[str]], dict[str, str]],
    query: str,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, float]:
    """The cosine of `query` with each item. `texts` is asked only for the items that have no vector yet."""
    from memloop.store.encoder import load

    if not (model := config.chosen_model()) or not (network := config.network_in(model[1])):
        raise MemloopError("no embedding model is on this machine; run `memloop init --semantic`")
    encoder = load(*model, network)
    if not encoder.reads(query) or not (wanted := encoder.encode(query)):
        return {}
    select = "SELECT item, vector FROM vectors WHERE space = ? AND model = ?"
    stored = dict(db.execute(select, (space, encoder.name))) if _exists(db) else {}
    missing = list(texts(items - stored.keys()).items()) if items - stored.keys() else []
    for start in range(0, len(missing), _BATCH):
        fresh = {item: encoder.encode(text) for item, text in missing[start : start + _BATCH]}
        rows = [(space, item, encoder.name, vector) for item, vector in fresh.items()]
        _write(db, "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)
        stored |= fresh
        if progress:
            progress(start + len(fresh), len(missing))
    return encoder.cosines(wanted, {item: vector for item, vector in stored.items() if item in items})


def _exists(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = 'vectors'").fetchone())


def forget(db: sqlite3.Connection, space: str, items: Collection[str]) -> None:
    """Delete the vectors of texts that are gone."""
    if items and _exists(db):
        _write(db, "DELETE FROM vectors WHERE space = ? AND item = ?", [(space, item) for item in items])


def create(db: sqlite3.Connection) -> None:
    db.execute(
        "CREATE TABLE IF NOT EXISTS vectors(space TEXT, item TEXT, model TEXT NOT NULL, vector BLOB NOT NULL,"
        " PRIMARY KEY (item, space))"
    )


def _write(db: sqlite3.Connection, sql: str, rows: Iterable[tuple[object, ...]]) -> None:
    try:
        with transaction(db):
            create(db)
            db.executemany(sql, rows)
    except sqlite3.OperationalError:
        # Vectors are a cache: if the store is locked or read-only, the recall goes on without keeping them.
        return
