"""Reads a hook's JSON input, which may hold a command's whole output, in little time and memory."""

from __future__ import annotations

import json
import re

from memloop import text
from memloop.errors import MemloopError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

    from memloop.hosts.base import Payload

CHUNK = 131_072
MAX_KEPT = 100_000_000


def read(stream: BinaryIO) -> Payload:
    """The object in `stream`. Of a very long string, the middle may be missing."""
    try:
        payload = json.loads(text.decode(b"" if stream.isatty() else _thinned(stream)), strict=False)
    except ValueError:
        payload = None
    if not isinstance(payload, dict):
        raise MemloopError("the host sent no JSON object; run `memloop init --host HOST` to renew the hook")
    return payload


def _thinned(stream: BinaryIO) -> bytes:
    """The bytes, but of each run of chunks that lie within one string only the first and the last."""
    kept, run = [stream.read(CHUNK)], 0
    while len(kept) * CHUNK < MAX_KEPT and (chunk := stream.read(CHUNK)):
        run = run + 1 if _within_a_string(chunk, kept[-1][-2:]) else 0
        if run > 2:
            # The ends are joined at a space, which is never part of an escape or of a longer character.
            kept.pop()
            chunk = chunk[chunk.index(b" ") :]
        if run == 3:
            kept[-1] = kept[-1][: kept[-1].rindex(b" ")]
        kept.append(chunk)
    return b"".join(kept)


def _within_a_string(chunk: bytes, before: bytes) -> bool:
    """Whether it has words, and no quotation mark but those behind a single backslash."""
    ends = b'"' in chunk and re.compile(rb'"(?<![^\\]\\")').search(before + chunk, len(before))
    return b" " in chunk and not ends
