"""An agent's `memory_config.yaml`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from memloop import extras, files, text
from memloop.errors import MemloopError
from memloop.store.experience import ExperienceType
from memloop.store.retention import STRATEGIES

FILE = "memory_config.yaml"
_TYPES = tuple(member.value for member in ExperienceType)


@dataclass(frozen=True)
class MemoryConfig:
    enabled: bool = True
    experience_types: tuple[str, ...] = _TYPES
    min_confidence_to_apply: float = 0.7
    pattern_recognition_threshold: int = 3
    similarity_threshold: float = 0.7
    max_relevant_experiences: int = 10
    max_size_mb: float = 100
    compression_enabled: bool = True
    compress_after_days: float = 30
    max_age_days: float = 90
    max_experiences: int = 10_000
    delete_strategy: str = "oldest_first"

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> MemoryConfig:
        """The settings in a file. Whatever it leaves out has its default, as has all if there is no file."""
        path = os.fspath(path)
        if not os.path.exists(path):
            return cls()
        settings: dict[str, Any] = {}
        for key, value in _settings(_parse(path), path):
            name, (valid, wanted) = _KEYS[key]
            if not valid(value):
                raise MemloopError(f"{path}: {key} is {_shown(value)}; use {wanted}")
            settings[name] = tuple(value) if isinstance(value, list) else value
        return cls(**settings)


_Check = tuple[Callable[[Any], bool], str]
_SWITCH: _Check = (lambda value: type(value) is bool, "true or false")
_SHARE: _Check = (lambda value: type(value) in (int, float) and 0 <= value <= 1, "a number from 0 to 1")
_AMOUNT: _Check = (lambda value: type(value) in (int, float) and 0 < value < 1e9, "a number above 0")
_DAYS: _Check = (lambda value: type(value) in (int, float) and 0 <= value < 1e9, "a number, 0 or more")
_COUNT: _Check = (lambda value: type(value) is int and 0 < value < 1e9, "a whole number, 1 or more")
_TYPE_LIST: _Check = (
    lambda value: isinstance(value, list) and all(one in _TYPES for one in value),
    f"a list of some of {', '.join(_TYPES)}",
)
_STRATEGY: _Check = (lambda value: value in tuple(STRATEGIES), " or ".join(STRATEGIES))
_KEYS = {
    "memory.enabled": ("enabled", _SWITCH),
    "memory.experience_types": ("experience_types", _TYPE_LIST),
    "memory.learning.min_confidence_to_apply": ("min_confidence_to_apply", _SHARE),
    "memory.learning.pattern_recognition_threshold": ("pattern_recognition_threshold", _COUNT),
    "memory.learning.similarity_threshold": ("similarity_threshold", _SHARE),
    "memory.learning.max_relevant_experiences": ("max_relevant_experiences", _COUNT),
    "memory.storage.max_size_mb": ("max_size_mb", _AMOUNT),
    "memory.storage.compression.enabled": ("compression_enabled", _SWITCH),
    "memory.storage.compression.after_days": ("compress_after_days", _DAYS),
    "memory.retention.max_age_days": ("max_age_days", _AMOUNT),
    "memory.retention.max_experiences": ("max_experiences", _COUNT),
    "memory.retention.delete_strategy": ("delete_strategy", _STRATEGY),
}


def _parse(path: str) -> object:
    extras.require("agents")
    import yaml

    try:
        return yaml.safe_load(files.read_text(path, 100_000))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise MemloopError(f"{path} is not valid YAML; mend it, or delete it for the defaults\n{error}") from None


def _settings(document: object, path: str) -> Iterator[tuple[str, object]]:
    """Each setting with its dotted key. A section may stand under `memory:` or at the top of the file."""
    if not isinstance(document, dict):
        yield from _flattened(document, "", path)
        return
    for name, section in document.items():
        yield from _flattened(section if name == "memory" else {name: section}, "memory.", path)


def _flattened(section: object, prefix: str, path: str) -> Iterator[tuple[str, object]]:
    """Each setting under a section, with its dotted key."""
    known = list(dict.fromkeys(key[len(prefix) :].split(".")[0] for key in _KEYS if key.startswith(prefix)))
    if section is None:
        return
    if not isinstance(section, dict):
        raise MemloopError(f"{path}: {prefix[:-1] or 'the file'} must hold keys, such as `{known[0]}:`")
    for name, value in section.items():
        if name not in known:
            raise MemloopError(f"{path}: {prefix}{name} is unknown; the keys there are {', '.join(known)}")
        if prefix + name in _KEYS:
            yield prefix + name, value
        else:
            yield from _flattened(value, f"{prefix}{name}.", path)


def _shown(value: object) -> str:
    # YAML's aliases can nest a small file into a huge value, so only its top is spelt out.
    if isinstance(value, list):
        value = ["…" if isinstance(one, list | dict | tuple) else one for one in value[:8]]
    return "a section" if isinstance(value, dict) else text.clip(repr(value), 60)
