"""An experience: one thing that an agent met, how it turned out, and what of that a store may keep."""

from __future__ import annotations

import hashlib
import itertools
import json
import os
import re
import reprlib
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from functools import lru_cache
from typing import Any

from memloop import redact, text
from memloop.errors import InvalidInput
from memloop.store import database

_LIMITS = {"context": database.MAX_CONTEXT, "outcome": database.MAX_OUTCOME}
_EARLIEST_TIME = 86_400  # Windows cannot convert a time on the first day of 1970.
# Ids count up from a random start, since thousands of random ones in one second would collide.
_serials = itertools.count(int.from_bytes(os.urandom(3)))
_CODE_KEYS = {"code", "snippet", "code_snippet", "source_code", "file_content", "diff", "patch"}
_MAX_METADATA = 5 * text.MAX_TEXT
_MAX_DEPTH = 50


class ExperienceType(StrEnum):
    SUCCESS = "success"
    FAILURE = "failure"
    PATTERN = "pattern"
    INSIGHT = "insight"


def now() -> datetime:
    """The local time, to the second that the store keeps."""
    return datetime.fromtimestamp(int(time.time()))


@dataclass
class Experience:
    """What happened (`context`), what came of it (`outcome`), and how sure the agent is, from 0 to 1."""

    experience_type: ExperienceType = ExperienceType.INSIGHT
    context: str = ""
    outcome: str = ""
    confidence: float = 0.5
    timestamp: datetime = field(default_factory=now)
    experience_id: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.experience_type = checked_type(self.experience_type)
        self.context = _checked_text(self.context, "context")
        self.outcome = _checked_text(self.outcome, "outcome")
        self.confidence = _checked_confidence(self.confidence)
        # amplihack-memory-lib takes None for each default.
        self.timestamp = now() if self.timestamp is None else _checked_time(self.timestamp)
        self.metadata = {} if self.metadata is None else self.metadata
        self.tags = [] if self.tags is None else self.tags
        if not isinstance(self.metadata, dict):
            raise InvalidInput(f"metadata must be a JSON object, not {reprlib.repr(self.metadata)}")
        if not isinstance(self.tags, list) or not all(isinstance(tag, str) for tag in self.tags):
            raise InvalidInput(f"tags must be a list of texts, not {reprlib.repr(self.tags)}")
        if not self.experience_id:
            serial = (next(_serials) + os.getpid() * 40_503) % (1 << 24)
            self.experience_id = f"exp_{self.timestamp:%Y%m%d_%H%M%S}_{serial:06x}"
        if not isinstance(self.experience_id, str) or not self.experience_id.isprintable():
            raise InvalidInput(f"experience_id must be one line of text, not {reprlib.repr(self.experience_id)}")

    def __hash__(self) -> int:
        return hash(self.experience_id)

    def to_dict(self) -> dict[str, Any]:
        """The JSON shape. A text too long for other readers is clipped, and whole in the metadata."""
        texts = {name: database.fit(getattr(self, name), length) for name, length in _LIMITS.items()}
        whole = {f"full_{name}": getattr(self, name) for name in texts if texts[name] != getattr(self, name)}
        return {
            "experience_id": self.experience_id,
            "experience_type": self.experience_type.value,
            **texts,
            "confidence": self.confidence,
            # Local, since amplihack-memory-lib cannot rank a time that has a zone.
            "timestamp": self.timestamp.isoformat(),
            "metadata": self.metadata | whole,
            "tags": self.tags,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Experience:
        """The experience that `to_dict` described. Only type, context, outcome and confidence are needed."""
        if not isinstance(data, Mapping):
            raise InvalidInput(f"an experience must be a JSON object, not {reprlib.repr(data)}")
        fields = {name: data[name] for name in cls.__dataclass_fields__ if data.get(name) is not None}
        for name in ("experience_type", "context", "outcome", "confidence"):
            if name not in fields:
                raise InvalidInput(f"{name} is missing")
        # `memory export` gives the zone apart.
        with suppress(KeyError, TypeError, ValueError):
            fields["timestamp"] = datetime.fromisoformat(fields["timestamp"] + data["utc_offset"])
        if isinstance(fields.get("metadata"), dict):
            metadata = fields["metadata"] = dict(fields["metadata"])
            for name, length in _LIMITS.items():
                whole = metadata.get(f"full_{name}")
                if isinstance(whole, str) and database.fit(whole, length) == fields[name]:
                    fields[name] = metadata.pop(f"full_{name}")
        return cls(**fields)


def checked_type(value: object) -> ExperienceType:
    try:
        return ExperienceType(str(value).strip().lower())
    except ValueError:
        raise InvalidInput(
            f"experience_type {reprlib.repr(value)} is unknown; use one of {', '.join(ExperienceType)}"
        ) from None


def _checked_text(value: object, name: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InvalidInput(f"{name} must be a text that is not empty, not {reprlib.repr(value)}")
    text.check_size(value, name)
    return value.strip()


def _checked_confidence(value: Any) -> float:
    try:
        if not isinstance(value, bool) and 0 <= float(value) <= 1:
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InvalidInput(f"confidence must be a number from 0 to 1, not {reprlib.repr(value)}")


def _checked_time(value: Any) -> datetime:
    """Local time without a zone, as `datetime.now()` gives it, so that any two can be compared."""
    try:
        moment = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
        seconds = moment.timestamp() if isinstance(moment, datetime) else moment
        if seconds >= 0 and (local := datetime.fromtimestamp(max(seconds, _EARLIEST_TIME))).astimezone():
            return local
    except (TypeError, ValueError, OverflowError, OSError):
        pass
    raise InvalidInput(f"timestamp {reprlib.repr(value)} is not a time since 1970; use ISO 8601 or seconds since then")


def clean(experience: Experience) -> Experience:
    """A copy that is fit to be stored. A mirrored entry keeps its code: the command is the lesson."""
    keep_code = database.MIRRORED in experience.tags
    return replace(
        experience,
        context=_clean_text(experience.context, keep_code),
        outcome=_clean_text(experience.outcome, keep_code),
        metadata=_clean_value(_as_json(experience.metadata), "", keep_code, depth=0),
        tags=[_clean_label(tag) for tag in experience.tags],
    )


def _as_json(metadata: dict[str, Any]) -> Any:
    try:
        encoded = database.to_json(metadata)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"metadata is not JSON: {error}; use texts, numbers, lists and dicts") from None
    if len(encoded) > _MAX_METADATA:
        raise InvalidInput(f"metadata has more than {_MAX_METADATA:,} characters; store a file's path instead")
    return json.loads(encoded)


def _clean_value(value: Any, key: str, keep_code: bool, depth: int) -> Any:
    if depth > _MAX_DEPTH:
        raise InvalidInput(f"metadata is nested more than {_MAX_DEPTH} deep; flatten it")
    if isinstance(value, dict):
        return {_clean_label(name): _clean_value(item, name, keep_code, depth + 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_clean_value(item, key, keep_code, depth + 1) for item in value]
    if not isinstance(value, str):
        return value
    # A bare word under "code" is a rule or an exit code.
    if key.lower() in _CODE_KEYS and not re.fullmatch(r"[\w./@:-]*|\[code: [\w ,]{1,50}\]", value):
        return _reference(value)
    cleaned = _clean_text(value, keep_code)
    # "hunter2" is known for a secret only by the key above it.
    if _may_name_secret(key) and redact.secrets_in(f"{key}: {database.to_json(cleaned)}"):
        return redact.MARK
    return cleaned


@lru_cache(maxsize=256)
def _may_name_secret(key: str) -> bool:
    """True for a key such as `password`. Cached, since redaction is most of the cost of storing."""
    return bool(redact.secrets_in(f'{key}: "{"aB3" * 10}"'))


@lru_cache(maxsize=256)
def _clean_label(name: str) -> str:
    """A key or a tag, redacted. Cached, since the same few come with every experience."""
    return redact.redact(name)


def _clean_text(value: str, keep_code: bool) -> str:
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
