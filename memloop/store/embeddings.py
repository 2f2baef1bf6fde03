"""Semantic ranking: which model is in use, and the vectors that a store keeps for it.

The choice lives in the user's own folder, so that no repository can make memloop load or download anything.
"""

from __future__ import annotations

import _sqlite3 as sqlite3
import json
import os

from memloop import files
from memloop.errors import MemloopError
from memloop.workspace import user_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable

    from memloop.store.encoder import Encoder

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# The quantised network is a quarter of the size and loads faster.
NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_BATCH = 64


def enabled() -> bool:
    """Whether there is a model to use, and the extra to run it. Imports none of that extra."""
    if not chosen():
        return False
    from memloop import extras

    return extras.installed("semantic")


def chosen() -> tuple[str, str] | None:
    """The name and the folder of the model to use, if it is on this machine."""
    switch = os.environ.get("MEMLOOP_SEMANTIC", "")
    remembered = _remembered()
    if switch == "0" or not (remembered or switch == "1"):
        return None
    name = os.environ.get("MEMLOOP_MODEL") or remembered.get("model", DEFAULT_MODEL)
    folders = [remembered.get("folder", "")] if name == remembered.get("model") else []
    # A relative name could be a folder that a cloned repository brought along.
    folders.append(name if os.path.isabs(name) else _in_hub_cache(name))
    return next(((name, folder) for folder in folders if network_in(folder)), None)


def _record() -> str:
    return os.path.join(user_folder(), "model.json")


def _remembered() -> dict[str, str]:
    try:
        record = json.loads(files.read_text(_record(), 100_000) or "{}")
        return {name: str(record[name]) for name in ("model", "folder")}
    except (ValueError, KeyError, TypeError, MemloopError):
        return {}


def _in_hub_cache(name: str) -> str:
    """Where the hub's client has put a model. Importing it to ask would take longer than the recall."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(f"~{os.sep}.cache")
    home = os.environ.get("HF_HOME") or os.path.join(cache, "huggingface")
    hub = os.environ.get("HF_HUB_CACHE") or os.path.join(home, "hub")
    repository = os.path.join(os.path.expanduser(hub), "models--" + name.replace("/", "--"))
    revision = files.read_text(os.path.join(repository, "refs", "main"), 1000).strip()
    return os.path.join(repository, "snapshots", revision) if revision else ""


def network_in(folder: str) -> str | None:
    """The ONNX file of a folder that holds a whole model."""
    if not folder or not os.path.isfile(os.path.join(folder, "tokenizer.json")):
        return None
    return next(filter(os.path.isfile, (os.path.join(folder, name) for name in NETWORKS)), None)


def fetch(model: str | None = None) -> str:
    """Download a model or adopt a folder, check that it runs, and remember it. Returns its name."""
    from memloop import extras

    extras.require("semantic")
    from memloop.store import encoder

    name = model or os.environ.get("MEMLOOP_MODEL") or _remembered().get("model") or DEFAULT_MODEL
    if name != DEFAULT_MODEL and (os.path.isdir(name) or name.startswith((".", "~")) or os.path.isabs(name)):
        name = folder = os.path.realpath(os.path.expanduser(name))
    else:
        folder = cached if network_in(cached := _in_hub_cache(name)) else encoder.download(name, NETWORKS)
    if not (network := network_in(folder)):
        raise MemloopError(f"{folder} is no model; name a folder with tokenizer.json and model.onnx")
    encoder.load(name, folder, network).encode("a first sentence")
    files.write(_record(), json.dumps({"model": name, "folder": folder}).encode() + b"\n", private=True)
    return name


def _encoder() -> Encoder:
    from memloop.store import encoder

    if not (model := chosen()) or not (network := network_in(model[1])):
        raise MemloopError("no embedding model is on this machine; run `memloop init --semantic`")
    return encoder.load(*model, network)


def cosines(
    db: sqlite3.Connection,
    space: str,
    items: set[str],
    texts: Callable[[set[str]], dict[str, str]],
    query: str,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, float]:
    """The cosine of `query` with each item. `texts` is asked only for the items that have no vector yet."""
    encoder = _encoder()
    if not encoder.reads(query) or not (wanted := encoder.encode(query)):
        return {}
    stored = _stored(db, space, encoder.name, items)
    missing = list(texts(items - stored.keys()).items()) if items - stored.keys() else []
    for start in range(0, len(missing), _BATCH):
        fresh = {item: encoder.encode(text) for item, text in missing[start : start + _BATCH]}
        _keep(db, space, encoder.name, fresh)
        stored |= fresh
        if progress:
            progress(start + len(fresh), len(missing))
    return encoder.cosines(wanted, {item: vector for item, vector in stored.items() if item in items})


def _exists(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = 'vectors'").fetchone())


def _stored(db: sqlite3.Connection, space: str, model: str, items: set[str]) -> dict[str, bytes]:
    """The vectors of at least `items`: a few are looked up, and for more the table is read through."""
    if not _exists(db):
        return {}
    select = "SELECT item, vector FROM vectors WHERE space = ? AND model = ?"
    if len(items) > _BATCH:
        return dict(db.execute(select, (space, model)))
    return dict(db.execute(f"{select} AND item IN ({','.join('?' * len(items))})", (space, model, *items)))


def _keep(db: sqlite3.Connection, space: str, model: str, vectors: dict[str, bytes]) -> None:
    rows = [(space, item, model, vector) for item, vector in vectors.items()]
    _write(db, "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)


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
    from memloop.store.database import transaction

    try:
        with transaction(db):
            create(db)
            db.executemany(sql, rows)
    except sqlite3.OperationalError:
        # Vectors are a cache: if the store is locked or read-only, the recall goes on without keeping them.
        return
