"""What an agent's store does not keep: secrets, and code where a reference to it will do."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import replace
from functools import lru_cache
from typing import Any

from memloop import redact, text
from memloop.errors import InvalidInput
from memloop.store import rows
from memloop.store.experience import Experience

_CODE_KEYS = {"code", "snippet", "code_snippet", "source_code", "file_content", "diff", "patch"}
_MAX_METADATA = 5 * text.MAX_TEXT
_MAX_DEPTH = 50


def clean(experience: Experience) -> Experience:
    """A copy that is fit to be stored. A mirrored entry keeps its code: the command is the lesson."""
    keep_code = rows.MIRRORED in experience.tags
    return replace(
        experience,
        context=_text(experience.context, keep_code),
        outcome=_text(experience.outcome, keep_code),
        metadata=_value(_as_json(experience.metadata), "", keep_code, depth=0),
        tags=[_label(tag) for tag in experience.tags],
    )


def _as_json(metadata: dict[str, Any]) -> Any:
    try:
        encoded = rows.to_json(metadata)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"metadata is not JSON: {error}; use texts, numbers, lists and dicts") from None
    if len(encoded) > _MAX_METADATA:
        raise InvalidInput(f"metadata has more than {_MAX_METADATA:,} characters; store a file's path instead")
    return json.loads(encoded)


def _value(value: Any, key: str, keep_code: bool, depth: int) -> Any:
    if depth > _MAX_DEPTH:
        raise InvalidInput(f"metadata is nested more than {_MAX_DEPTH} deep; flatten it")
    if isinstance(value, dict):
        return {_label(name): _value(item, name, keep_code, depth + 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_value(item, key, keep_code, depth + 1) for item in value]
    if not isinstance(value, str):
        return value
    # A bare word under "code" is a rule or an exit code.
    if key.lower() in _CODE_KEYS and not re.fullmatch(r"[\w./@:-]*|\[code: [\w ,]{1,50}\]", value):
        return _reference(value)
    cleaned = _text(value, keep_code)
    # "hunter2" is known for a secret only by the key above it.
    if _may_name_secret(key) and redact.secrets_in(f"{key}: {rows.to_json(cleaned)}"):
        return redact.MARK
    return cleaned


@lru_cache(maxsize=256)
def _may_name_secret(key: str) -> bool:
    """True for a key such as `password`. Cached, since redaction is most of the cost of storing."""
    return bool(redact.secrets_in(f'{key}: "{"aB3" * 10}"'))


@lru_cache(maxsize=256)
def _label(name: str) -> str:
    """A key or a tag, redacted. Cached, since the same few come with every experience."""
    return redact.redact(name)


def _text(value: str, keep_code: bool) -> str:
    return redact.redact(value if keep_code or "```" not in value else _without_fences(value))


def _without_fences(value: str) -> str:
    """Each fenced block becomes a reference. One that is never closed runs to the end."""
    pieces = value.split("```")
    return "".join(
        (_reference(piece.partition("\n")[2]) if "\n" in piece else f"```{piece}```") if place % 2 else piece
        for place, piece in enumerate(pieces)
    )


def _reference(code: str) -> str:
    digest = hashlib.sha256(code.strip().encode("utf-8", "replace")).hexdigest()[:12]
    return f"[code: {text.plural(len(code.strip().splitlines()), 'line')}, sha256 {digest}]"
