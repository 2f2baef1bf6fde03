"""The loop that every agent runs: recall the last run, check the files, and memorize."""

import os
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from memloop import text
from memloop.agents.checker import Checker, Survey
from memloop.agents.memory import Look, Memory, MemoryConfig, Past, experience_of, recall
from memloop.agents.report import Finding, Report, Result, digest, identified, ranked
from memloop.agents.target import Target
from memloop.errors import InvalidInput
from memloop.redact import redact
from memloop.store import metrics, patterns
from memloop.store.experience import Experience
from memloop.store.experience_store import ExperienceStore
from memloop.version import __version__

AnyPath = str | os.PathLike[str]
Progress = Callable[[int, int], None]
"""Told how many files have been examined, and of how many."""


@dataclass
class Agent:
    """A checker with a memory."""

    name: str
    checker: Checker
    config: MemoryConfig = field(default_factory=MemoryConfig)
    pattern_of: Callable[[Finding], str] = lambda finding: finding.pattern
    """Findings for which this gives the same text are alike."""
    worth_storing: Callable[[Finding], bool] = lambda finding: True
    """Whether a finding becomes an experience. It is reported either way."""
    storage_path: AnyPath | None = None
    version: str = ""
    """When it changes, every file is examined again. `load` makes it a digest of the agent's code."""

    @cached_property
    def memory(self) -> ExperienceStore | None:
        """Its store, opened on first use. None if its memory is off."""
        return self._store() if self.config.enabled else None

    def run(
        self,
        target: AnyPath = ".",
        progress: Progress = lambda done, total: None,
        *,
        profile: AnyPath | None = None,
        coverage: AnyPath | None = None,
    ) -> Report:
        """Check a folder or a file. `profile` is for the optimizer, and `coverage` for the coverage analyzer."""
        started, place = time.perf_counter(), Target(target)
        given = {name: os.fspath(path) for name, path in (("profile", profile), ("coverage", coverage)) if path}
        if unwanted := given.keys() - {self.checker.takes}:
            raise InvalidInput(f"{self.name} does not read a {unwanted.pop()} file; leave it out")
        measurement = self.checker.read_measurement(place, given.get(self.checker.takes))
        run = _Run(self, place, progress, measurement)
        report = run.report
        if not self.config.enabled:
            run.check(Past())
            return replace(report, findings=ranked(report.findings, {}), seconds=time.perf_counter() - started)
        with self._store() as store:
            memory, before = Memory(store, self.config), recall(store.table, place)
            run.check(before)
            memory.apply(before, run.now, report)
            for result in report.findings + report.fixed:
                if result.status != "known" and self.worth_storing(result.finding):
                    run.lessons.append(experience_of(result, place.root))
            memory.keep(place, before, run.now, run.lessons, report)
            report.seconds = time.perf_counter() - started
            memory.record(place, report)
        return report

    execute = run  # amplihack's name for it.

    def feedback(self, finding_id: str, *, useful: bool) -> Finding:
        """Judge a finding. A wrong one is not shown again, and either verdict moves the rank of its kind."""
        with self._store() as store:
            finding = Memory(store, self.config).find(finding_id)
            patterns.judge(store.table, finding.pattern, useful, subject=finding_id)
        return finding

    def metrics(self, days: float = 30) -> dict[str, dict[str, Any]]:
        """How the recorded runs of the last `days` went, and those of as many days before."""
        with self._store() as store:
            current, previous = metrics.compare(store.table, days)
        return {"current": asdict(current), "previous": asdict(previous)}

    def _store(self) -> ExperienceStore:
        threshold = self.config.pattern_recognition_threshold if "pattern" in self.config.experience_types else None
        return ExperienceStore(self.name, self.storage_path, pattern_threshold=threshold)


class _Run:
    """One look at a target. It knows what the last one saw, and nothing of the store."""

    def __init__(self, agent: Agent, target: Target, progress: Progress, measurement: object) -> None:
        self.agent, self.checker, self.target = agent, agent.checker, target
        self.progress, self.measurement = progress, measurement
        self.report, self.now = Report(agent.name, target.root), Past()
        self.paths = self.checker.select(target.files)
        self.redactions: dict[str, str] = {}
        self.lessons: list[Experience] = []

    def check(self, before: Past) -> None:
        """Examine the files whose notes no longer hold, conclude from the notes on all, and compare with `before`."""
        self.redactions = {words: words for one in before.open.values() for words in (one.message, one.pattern)}
        settings = self.checker.settings(self.target)
        self.now.settings = digest(__version__, sys.version, self.agent.version, *settings)
        context = digest(self.now.settings, *self.checker.surroundings(self.target))
        for path in self.paths:
            if (look := before.looks.get(path)) and look.holds(self.target, context):
                self.now.looks[path] = look
        self.report.unchanged = len(self.now.looks)
        self._examine([path for path in self.paths if path not in self.now.looks], context)

        notes = {path: self.now.looks[path].notes for path in self.paths if path in self.now.looks}
        facts = {path: note.facts for path, note in notes.items()}
        remarks, skipped = self.report.remarks, self.report.skipped
        survey = Survey(self.target, facts, before.memo, self.measurement, self.lessons, remarks, skipped)
        found = [finding for note in notes.values() for finding in note.findings]
        found += map(self._redacted, self.checker.conclude(survey))
        self.now.memo = survey.memo
        self.now.open = identified(map(self._classified, found), self.target.root)
        self._compare(before)

    def _examine(self, stale: list[str], context: str) -> None:
        # Taken first, so that a file which changes while it is examined gets another look next time.
        digests = {path: self.target.digest(path) for path in stale}
        for done, (source, notes) in enumerate(self.checker.examine_all(self.target, stale), 1):
            if notes.problem:
                self.report.skipped[source.path] = redact(notes.problem)
            else:
                notes.findings = list(map(self._redacted, notes.findings))
                read = {source.path: digests[source.path], **source.dependencies}
                self.now.looks[source.path] = Look(notes, context, read)
                self.report.examined += 1
            self.progress(done, len(stale))

    def _classified(self, finding: Finding) -> Finding:
        pattern = self.agent.pattern_of(finding)
        return finding if pattern == finding.pattern else self._redacted(replace(finding, pattern=pattern))

    def _compare(self, before: Past) -> None:
        moved = before.moved(self.now.open, set(self.paths))
        self.now.dismissed = before.dismissed | {new for new, old in moved.items() if old in before.dismissed}
        known = before.open.keys() | moved.keys()
        for finding_id, finding in self.now.open.items():
            if finding_id in self.now.dismissed:
                self.report.dismissed += 1
            else:
                self.report.findings.append(Result(finding_id, finding, "known" if finding_id in known else "new"))
        self._note_fixed(before, self.now.open.keys() | moved.values())

    def _note_fixed(self, before: Past, still_found: set[str]) -> None:
        """A finding that is gone was fixed, unless its file could not be read or only the checker changed."""
        for finding_id, finding in before.open.items():
            if finding_id in still_found:
                continue
            look = before.looks.get(finding.path)
            untouched = look and look.holds(self.target, look.context)
            if finding.path in self.report.skipped:
                self.now.open[finding_id] = finding
            elif finding_id not in before.dismissed and not (untouched and self.now.settings != before.settings):
                self.report.fixed.append(Result(finding_id, finding, "fixed"))

    def _redacted(self, finding: Finding) -> Finding:
        """A checker may quote a secret that it found, and its words are both shown and stored."""
        for words in {finding.message, finding.pattern} - self.redactions.keys():
            self.redactions[words] = redact(text.legible(words))
        return replace(finding, message=self.redactions[finding.message], pattern=self.redactions[finding.pattern])
