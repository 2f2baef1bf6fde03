"""What names an entry when ids collide. These functions are part of the file format: never change them."""

from __future__ import annotations

import os
import re
import sys
from zlib import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hashlib import sha256 as _sha256
else:
    try:  # CPython's own, as in `random`: `hashlib` takes 3 ms to load OpenSSL.
        _sha256 = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
    except ImportError:
        from hashlib import sha256 as _sha256

KEY_LENGTH = 12


def digest(*parts: object, length: int = KEY_LENGTH) -> str:
    """A short hash of `parts`."""
    return _sha256("\0".join(map(str, parts)).encode("utf-8", "replace")).hexdigest()[:length]


def derive(kind: str, date: str, texts: list[str], external: bool) -> str:
    """The key of an entry whose line does not pin one."""
    return digest(kind, date, *[" ".join(text.casefold().split()) for text in texts], int(external))


def variant(key: str, difference: str) -> str:
    """The key of a second hand-written entry that would have had `key`. Its stem keeps the two together."""
    return stem(key) + digest(difference, length=4)


def stem(key: str) -> str:
    return key[:KEY_LENGTH]


def random() -> str:
    """A new key or token."""
    return os.urandom(KEY_LENGTH // 2).hex()


def is_key(value: object) -> bool:
    return isinstance(value, str) and KEY_LENGTH <= len(value) <= 16 and not value.strip("0123456789abcdef")


def sketch(text: str) -> str:
    """A sample of hashed words: enough to know a text again after an edit, too little to give it away."""
    words = re.findall(r"[a-z0-9]+|[^\W\x00-\x7f]", text.casefold())
    return "".join(sorted({f"{crc32(word.encode()) % 4096:03x}" for word in words})[:12])


def likeness(first: str, second: str) -> float:
    """The share of the smaller of two sketches that the other holds too."""
    ours, theirs = ({hashes[at : at + 3] for at in range(0, len(hashes), 3)} for hashes in (first, second))
    return len(ours & theirs) / max(1, min(len(ours), len(theirs)))
