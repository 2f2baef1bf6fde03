"""Packing old metadata. It stays a JSON object, so other tools still read the row."""

from __future__ import annotations

import base64
import json
import zlib
from typing import Any

from memloop import files
from memloop.store import rows

_KEY = "zlib_base85"
_SMALLEST = 200  # Shorter metadata is not worth the try.


def pack(metadata: str) -> str | None:
    """A `metadata` column in its packed form, unless it is packed already or would not shrink."""
    if len(metadata) < _SMALLEST or metadata.startswith(f'{{"{_KEY}"'):
        return None
    packed = rows.to_json({_KEY: base64.b85encode(zlib.compress(metadata.encode(), 9)).decode()})
    return packed if len(packed) < len(metadata.encode()) else None


def unpack(metadata: object) -> dict[str, Any]:
    """A `metadata` column, packed or not. What another tool left unreadable is kept as text."""
    try:
        found = _parse(str(metadata or "{}"))
        if isinstance(found, dict) and list(found) == [_KEY]:
            found = _parse(zlib.decompressobj().decompress(base64.b85decode(found[_KEY]), files.MAX_FILE))
    except (ValueError, TypeError, RecursionError, zlib.error):
        found = metadata
    return found if isinstance(found, dict) else {"unreadable": str(metadata)}


def _parse(source: str | bytes) -> Any:
    # Python writes NaN into JSON by default, and strict readers refuse it.
    return json.loads(source, parse_constant=str)
