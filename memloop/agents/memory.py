"""An agent's side of its experience store: what it recalls before a run, and what it keeps of one."""

from __future__ import annotations

import os
from collections.abc import Iterable

from memloop.agents import past
from memloop.agents.finding import Finding
from memloop.agents.memory_config import MemoryConfig
from memloop.agents.report import KnownPattern, Report, Result
from memloop.agents.target import Target
from memloop.errors import MemloopError
from memloop.store import metrics, patterns
from memloop.store.experience import Experience, ExperienceType
from memloop.store.experience_store import ExperienceStore

_SEARCHES = 3


class NoMemory:
    """Recalls nothing and keeps nothing, so that the loop is the same with memory and without."""

    def __init__(self) -> None:
        self.standings: dict[str, patterns.Standing] = {}
        self.verdicts: dict[str, bool] = {}

    def recall(self, target: Target) -> past.Past:
        return past.Past()

    def trusts(self, pattern: str) -> bool:
        return False

    def judge(self, finding_id: str, finding: Finding, useful: bool) -> None:
        self.verdicts[finding_id] = useful

    def relate(self, results: list[Result]) -> list[Experience]:
        return []

    def keep(
        self, target: Target, before: past.Past, now: past.Past, lessons: list[Experience], report: Report
    ) -> None:
        return

    def record(self, target: Target, report: Report) -> None:
        return

    def close(self) -> None:
        return


class Memory(NoMemory):
    def __init__(self, name: str, config: MemoryConfig, storage_path: str | os.PathLike[str] | None) -> None:
        self.config = config
        self.store = open_store(name, config, storage_path)
        self.standings = patterns.standings(self.store.table)
        self.verdicts = patterns.verdicts(self.store.table)

    def recall(self, target: Target) -> past.Past:
        return past.load(self.store.table, target)

    def trusts(self, pattern: str) -> bool:
        """Whether a kind of finding is a pattern that may be applied."""
        standing = self.standings.get(pattern)
        if not standing or not standing.pattern_id or "pattern" not in self.config.experience_types:
            return False
        return standing.confidence >= self.config.min_confidence_to_apply

    def judge(self, finding_id: str, finding: Finding, useful: bool) -> None:
        patterns.judge(self.store.table, finding.pattern, useful, subject=finding_id)
        self.verdicts[finding_id] = useful
        self.standings = patterns.standings(self.store.table)

    def find(self, finding_id: str) -> Finding:
        """A finding of the latest run on any target."""
        if finding := past.open_findings(self.store.table).get(finding_id):
            return finding
        name = self.store.agent_name
        raise MemloopError(f"{name} has no open finding {finding_id!r}; `memloop agent run {name}` prints the ids")

    def relate(self, results: list[Result]) -> list[Experience]:
        """Return the experiences that bear on the new findings, and set `fixed_before` on those they tell of."""
        new = [result for result in results if result.status == "new"]
        limit, least = self.config.max_relevant_experiences, self.config.similarity_threshold
        recalled: dict[str, Experience] = {}
        for kind in self._worth_a_search(new):
            fixes = self.store.retrieve_relevant(f"fixed {kind}", limit, least)
            recalled |= {experience.experience_id: experience for experience in fixes}
        relevant = list(recalled.values())[:limit]
        fixed_at = {one.metadata.get("fixes"): one.metadata.get("place") for one in relevant}
        for result in new:
            result.fixed_before = str(fixed_at.get(result.finding.pattern) or "")
        return relevant

    def _worth_a_search(self, new: list[Result]) -> list[str]:
        """The top kinds with a past fix, or else the top one. A search costs as much as several files."""
        kinds = list(dict.fromkeys(result.finding.pattern for result in new))
        successes = self.store.retrieve_experiences(ExperienceType.SUCCESS, limit=500) if kinds else []
        fixed = {str(one.metadata.get("fixes")) for one in successes}
        return [kind for kind in kinds if kind in fixed][:_SEARCHES] or kinds[:1]

    def keep(
        self, target: Target, before: past.Past, now: past.Past, lessons: list[Experience], report: Report
    ) -> None:
        """Store a run's lessons and what it saw, together or not at all."""
        report.stored = [one for one in lessons if one.experience_type in self.config.experience_types]
        with self.store.table.writing():
            self.store.store_experiences(report.stored)
            past.save(self.store.table, target, before, now)
        if report.stored:
            self.standings = patterns.standings(self.store.table)
        report.patterns = self._patterns(result.finding.pattern for result in report.findings)

    def _prune(self) -> bool:
        config = self.config
        return self.store.prune(
            max_age_days=config.max_age_days,
            max_experiences=config.max_experiences,
            max_size_mb=config.max_size_mb,
            compress_after_days=config.compress_after_days if config.compression_enabled else None,
            delete_strategy=config.delete_strategy,
            min_confidence_to_apply=config.min_confidence_to_apply,
        ).over_limit

    def _patterns(self, kinds: Iterable[str]) -> list[KnownPattern]:
        trusted = [(kind, self.standings[kind]) for kind in dict.fromkeys(kinds) if self.trusts(kind)]
        return [KnownPattern(kind, standing.occurrences, standing.confidence) for kind, standing in trusted]

    def record(self, target: Target, report: Report) -> None:
        """Record the run, and then apply the retention, which drops the notes on targets without one."""
        recognized = sum(result.recognized for result in report.findings)
        metrics.record_run(self.store.table, target.path, report.seconds, len(report.findings), recognized)
        if self._prune():
            report.remarks.append("the store is past its limits with patterns and feedback alone; raise them")

    def close(self) -> None:
        self.store.close()


def open_store(name: str, config: MemoryConfig, storage_path: str | os.PathLike[str] | None) -> ExperienceStore:
    threshold = config.pattern_recognition_threshold if "pattern" in config.experience_types else None
    return ExperienceStore(name, storage_path, pattern_threshold=threshold)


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
