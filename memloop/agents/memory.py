"""An agent's memory: its `memory_config.yaml`, what it recalls before a run, and what it keeps of one."""

from __future__ import annotations

import json
import os
import reprlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from memloop import extras, files, text
from memloop.agents.checker import Notes
from memloop.agents.report import Finding, KnownPattern, Report, Result, ranked
from memloop.agents.target import Target
from memloop.errors import MemloopError
from memloop.store import metrics, patterns
from memloop.store.experience import Experience, ExperienceType
from memloop.store.experience_store import ExperienceStore
from memloop.store.retention import STRATEGIES
from memloop.store.table import Table

CONFIG_FILE = "memory_config.yaml"
_TYPES = tuple(member.value for member in ExperienceType)
# Rows beside those of the files, whose names are JSON strings and so begin with a quote.
_OPEN, _MEMO = "open", "memo"
_SEARCHES = 3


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
        for key, value in _settings(_read_yaml(path), path):
            name, (valid, wanted) = _KEYS[key]
            if not valid(value):
                raise MemloopError(f"{path}: {key} is {reprlib.repr(value)}; use {wanted}")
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


def _read_yaml(path: str) -> object:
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


@dataclass
class Look:
    """The notes on a file, and everything that they depend on."""

    notes: Notes
    context: str
    """A digest of the checker's settings, and of all files if it reads the whole project."""
    digests: dict[str, str]
    """The file itself, and the others that were read for it."""

    def holds(self, target: Target, context: str) -> bool:
        return self.context == context and all(target.digest(path) == was for path, was in self.digests.items())


@dataclass
class Past:
    """What an agent saw of one target last time."""

    looks: dict[str, Look] = field(default_factory=dict)
    open: dict[str, Finding] = field(default_factory=dict)
    settings: str = ""
    memo: dict[str, Any] = field(default_factory=dict)
    dismissed: set[str] = field(default_factory=set)
    """The ids of the findings that were judged wrong."""

    def moved(self, found: dict[str, Finding], present: set[str]) -> dict[str, str]:
        """New id -> old id, for findings that left with their file and turned up in another."""
        gone = defaultdict(list)
        for old_id, finding in self.open.items():
            if finding.path not in present and old_id not in found:
                gone[finding.rule, finding.anchor].append(old_id)
        return {
            new_id: gone[finding.rule, finding.anchor].pop(0)
            for new_id, finding in found.items()
            if new_id not in self.open and gone.get((finding.rule, finding.anchor))
        }


def recall(table: Table, target: Target) -> Past:
    """What `_save_past` wrote. Rows that cannot be read are as good as none: their files are examined again."""
    past = Past(dismissed={finding_id for finding_id, useful in patterns.verdicts(table).items() if not useful})
    select = "SELECT path, data FROM agent_state WHERE agent_name = :agent AND target = :target"
    for name, row in table.query(select, target=text.legible(target.path)):
        try:
            data = json.loads(row)
            if name == _OPEN:
                past.open = {finding_id: Finding(**one) for finding_id, one in dict(data["findings"]).items()}
                past.settings = data["settings"]
            elif name == _MEMO:
                past.memo = dict(data)
            else:
                notes = Notes([Finding(**one) for one in data["findings"]], data["facts"])
                past.looks[json.loads(name)] = Look(notes, data["context"], dict(data["digests"]))
        except (ValueError, TypeError, KeyError):
            continue
    return past


def _save_past(table: Table, target: Target, before: Past, now: Past) -> None:
    """Write what differs from `before`."""
    rows: dict[str, object] = {
        json.dumps(path): {**vars(look.notes), "context": look.context, "digests": look.digests}
        for path, look in now.looks.items()
        if look is not before.looks.get(path)
    }
    if (now.open, now.settings) != (before.open, before.settings):
        rows[_OPEN] = {"settings": now.settings, "findings": now.open}
    if now.memo != before.memo:
        rows[_MEMO] = now.memo
    name = text.legible(target.path)
    for path, data in rows.items():
        row = json.dumps(data, default=vars, separators=(",", ":"))
        table.query("REPLACE INTO agent_state VALUES (:agent, :name, :path, :row)", name=name, path=path, row=row)
    for path in before.looks.keys() - now.looks.keys():
        delete = "DELETE FROM agent_state WHERE agent_name = :agent AND target = :name AND path = :path"
        table.query(delete, name=name, path=json.dumps(path))


class Memory:
    """An agent's store, as its runs use it."""

    def __init__(self, store: ExperienceStore, config: MemoryConfig) -> None:
        self.store, self.table, self.config = store, store.table, config

    def find(self, finding_id: str) -> Finding:
        """A finding of the latest run on any target."""
        for (row,) in self.table.query("SELECT data FROM agent_state WHERE agent_name = :agent AND path = :p", p=_OPEN):
            if fields := json.loads(row)["findings"].get(finding_id):
                return Finding(**fields)
        name = self.store.agent_name
        raise MemloopError(f"{name} has no open finding {finding_id!r}; `memloop agent run {name}` prints the ids")

    def apply(self, before: Past, now: Past, report: Report) -> None:
        """Rank a run's findings by feedback, and mark those of a known pattern or like one that was fixed."""
        for finding_id in now.dismissed - before.dismissed:
            patterns.judge(self.table, now.open[finding_id].pattern, useful=False, subject=finding_id)
        ratings = patterns.ratings(self.table)
        report.findings = ranked(report.findings, ratings)
        for result in report.findings:
            result.recognized = self._trusts(ratings.get(result.finding.pattern))
        new = [result for result in report.findings if result.status == "new"]
        report.recalled = self._relevant(new)
        fixed_at = {one.metadata.get("fixes"): one.metadata.get("place") for one in report.recalled}
        for result in new:
            result.fixed_before = str(fixed_at.get(result.finding.pattern) or "")

    def _trusts(self, rating: patterns.Rating | None) -> bool:
        """Whether a kind of finding is a pattern that may be applied."""
        if not rating or not rating.pattern_id or "pattern" not in self.config.experience_types:
            return False
        return rating.confidence >= self.config.min_confidence_to_apply

    def _relevant(self, new: list[Result]) -> list[Experience]:
        """What bears on the top kinds with a past fix, or else on the top kind. Each search is costly."""
        kinds = list(dict.fromkeys(result.finding.pattern for result in new))
        successes = self.store.retrieve_experiences(ExperienceType.SUCCESS, limit=500) if kinds else []
        fixed = {str(one.metadata.get("fixes")) for one in successes}
        limit, least = self.config.max_relevant_experiences, self.config.similarity_threshold
        recalled: dict[str, Experience] = {}
        for kind in [kind for kind in kinds if kind in fixed][:_SEARCHES] or kinds[:1]:
            recalled |= {one.experience_id: one for one in self.store.retrieve_relevant(f"fixed {kind}", limit, least)}
        return list(recalled.values())[:limit]

    def keep(self, target: Target, before: Past, now: Past, lessons: list[Experience], report: Report) -> None:
        """Store a run's lessons and what it saw, together or not at all."""
        report.stored = [one for one in lessons if one.experience_type in self.config.experience_types]
        with self.table.writing():
            self.store.store_experiences(report.stored)
            _save_past(self.table, target, before, now)
        ratings = patterns.ratings(self.table)
        for kind in dict.fromkeys(result.finding.pattern for result in report.findings):
            if self._trusts(ratings.get(kind)):
                report.patterns.append(KnownPattern(kind, ratings[kind].occurrences, ratings[kind].confidence))

    def record(self, target: Target, report: Report) -> None:
        """Record the run, and then apply the retention, which drops the notes on targets without one."""
        config, recognized = self.config, sum(result.recognized for result in report.findings)
        metrics.record_run(self.table, target.path, report.seconds, len(report.findings), recognized)
        pruned = self.store.prune(
            max_age_days=config.max_age_days,
            max_experiences=config.max_experiences,
            max_size_mb=config.max_size_mb,
            compress_after_days=config.compress_after_days if config.compression_enabled else None,
            delete_strategy=config.delete_strategy,
            min_confidence_to_apply=config.min_confidence_to_apply,
        )
        if pruned.over_limit:
            report.remarks.append("the store is past its limits with patterns and feedback alone; raise them")


def experience_of(result: Result, root: str) -> Experience:
    """A new finding as a failure, a fixed one as a success. Both refer to the code and hold none of it."""
    finding = result.finding
    place = f"{os.path.basename(root)}/{finding.path}:{finding.line}"
    if result.status == "fixed":
        kind, outcome = ExperienceType.SUCCESS, f"No longer found: {finding.message}"
        facts = {"pattern": f"fixed {finding.pattern}", "fixes": finding.pattern}
    else:
        kind, outcome = ExperienceType.FAILURE, finding.message.strip() or finding.rule
        facts = {"pattern": finding.pattern}
    metadata = facts | {"finding": result.id, "place": place}
    return Experience(kind, f"{facts['pattern']} at {place}", outcome, 0.7, metadata=metadata, tags=[finding.rule])
