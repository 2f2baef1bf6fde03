"""bug-predictor: ranks files by complexity, churn and tests, with weights learnt from past fixes."""

from __future__ import annotations

import math
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from memloop import git
from memloop.agents.builtin import history, regression
from memloop.agents.builtin.code import own_code
from memloop.agents.builtin.history import DAY, Commit
from memloop.agents.checker import Checker, Notes, Survey
from memloop.agents.finding import Finding, digest
from memloop.agents.target import MAX_FILE, Source, is_test

TOP_SHARE = 0.2
YEAR = 365 * DAY
# Training ends on a multiple of this, so that the weights are learnt anew only a few times a year.
_SEASON = 90 * DAY
_MIN_FIXED = 5
_FEATURES = ("size", "complexity", "one complex function", "churn", "past fixes", "many authors", "no test")
_PRIOR = (-1.5, 0.3, 0.3, 0.1, 0.5, 0.3, 0.2, 0.0)
_MINIFIED = 150  # Characters in the average line.
_GENERATED = re.compile(r"@generated|DO NOT EDIT|(?i:auto-?generated)")
_SUFFIXES = "py js jsx mjs cjs ts tsx go rs java kt scala c cc cpp h hpp cs rb php swift m lua"


class Code(NamedTuple):
    lines: int
    complexity: int
    """Cyclomatic, summed over its functions."""
    worst: int
    worst_name: str
    worst_line: int


class BugChecker(Checker):
    files = tuple(f"*.{suffix}" for suffix in _SUFFIXES.split())
    libraries = ("lizard",)

    def select(self, paths: list[str]) -> list[str]:
        return own_code(super().select(paths))

    def examine(self, source: Source) -> Notes:
        return Notes(facts=_measure(source.path, source.text))

    def conclude(self, survey: Survey) -> Iterator[Finding]:
        code = {path: Code(*facts) for path, facts in survey.facts.items() if facts[0]}
        if not code:
            return
        root = survey.target.root
        now = int(git.run(root, "log", "-1", "--no-show-signature", "--format=%ct") or 0)
        commits = history.commits(root, now // _SEASON * _SEASON - 4 * YEAR, survey.memo.get("commits", {}))
        if commits.keys() != survey.memo.get("commits", {}).keys():
            survey.memo["commits"] = commits
        weights = self._weights(survey, commits, now)
        changes, tested = history.by_file(list(commits.values())), _tested(survey.target.project_files)
        rows = [_features(code[path], changes[path], now, _stem(path) in tested) for path in code]
        risks = [
            (regression.probability(weights, row), path, row)
            for path, row in zip(code, regression.standardized(rows), strict=True)
        ]
        for risk, path, row in sorted(risks, reverse=True)[: math.ceil(TOP_SHARE * len(code))]:
            message = _explanation(code[path], changes[path], now, _stem(path) in tested)
            pattern = f"risky-file: {_main_causes(weights, row)}"
            yield Finding(path, code[path].worst_line, "risky-file", message, pattern, digest(path), risk)

    def _weights(self, survey: Survey, commits: dict[str, Commit], now: int) -> list[float]:
        """Weights by which the files as they were a year ago best predict the fixes of that year."""
        age = now - min((commit.time for commit in commits.values()), default=now)
        end = now // _SEASON * _SEASON if age > 2 * YEAR else now
        start = end - (YEAR if age > 2 * YEAR else age // 2)
        revision = history.revision_at(survey.target.root, start) if age else ""
        known = {name: commit for name, commit in commits.items() if commit.time <= end}
        key = digest(survey.settings, revision, *sorted(known))
        if survey.memo.get("model", [""])[0] != key:
            learnt = revision and self._learn(survey.target.root, revision, list(known.values()), start)
            survey.memo["model"] = [key, learnt]
        weights: list[float] = survey.memo["model"][1]
        if weights:
            shown = ", ".join(f"{name} {weight:.2f}" for name, weight in zip(_FEATURES, weights[1:], strict=True))
            survey.remarks.append(f"weights learnt from this repository's fixes: {shown}")
        else:
            survey.remarks.append("too few past fixes in git to learn from, so the weights are the defaults")
        return weights or list(_PRIOR)

    def _learn(self, root: str, revision: str, commits: list[Commit], start: int) -> list[float]:
        paths = history.paths_at(root, revision)
        fixed = history.fixed_files([commit for commit in commits if commit.time > start])
        if len(fixed.intersection(self.select(paths))) < _MIN_FIXED:
            return []
        texts = history.texts_at(root, revision, self.select(paths))
        code = dict(_measure_all(texts))
        if len(code) - len(fixed.intersection(code)) < _MIN_FIXED:
            return []
        changes, tested = history.by_file([one for one in commits if one.time <= start]), _tested(paths)
        rows = [_features(code[path], changes[path], start, _stem(path) in tested) for path in code]
        return regression.fit(regression.standardized(rows), [path in fixed for path in code], _PRIOR)


def _measure(path: str, text: str) -> Code:
    """A minified or generated file counts as having no code, since nobody mends it by hand."""
    if len(text) > _MINIFIED * (text.count("\n") + 1) or _GENERATED.search(text[:500]):
        return Code(0, 0, 0, "", 1)
    import lizard

    found = lizard.analyze_file.analyze_source_code(path, text)
    functions = [(one.cyclomatic_complexity, one.name[:60], one.start_line) for one in found.function_list]
    return Code(found.nloc, sum(complexity for complexity, *_ in functions), *max(functions, default=(0, "", 1)))


def _measure_all(texts: dict[str, str]) -> Iterator[tuple[str, Code]]:
    for path, text in texts.items():
        try:
            if len(text) <= MAX_FILE and (code := _measure(path, text)).lines:
                yield path, code
        except Exception:  # A file that lizard cannot read is one example less.
            continue


def _stem(path: str) -> str:
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    name = posixpath.basename(folder) if name in ("__init__", "index", "mod") else name
    return re.sub(r"[\W_]", "", name.lower())


def _tested(paths: list[str]) -> set[str]:
    """The stems that tests are named after: `http/test_retry_after.py` gives http, retry, retryafter…"""
    stems: set[str] = set()
    for path in filter(is_test, paths):
        words = re.findall(r"[a-z\d]+", re.sub("Tests?$", "", posixpath.splitext(path)[0]).lower())[-12:]
        stems.update("".join(words[at : at + length]) for at in range(len(words)) for length in (1, 2, 3, 4))
    return stems


def _features(code: Code, changes: list[Commit], now: int, tested: bool) -> list[float]:
    """In the order of `_FEATURES`. A commit counts half as much for each year of its age."""
    recency = [(0.5 ** (max(now - commit.time, 0) / YEAR), commit.fix) for commit in changes]
    churn, fixes = sum(weight for weight, _ in recency), sum(weight for weight, fix in recency if fix)
    amounts = (
        code.lines,
        code.complexity,
        code.worst,
        churn,
        fixes,
        len({commit.author for commit in changes}),
    )
    return [*map(math.log1p, amounts), float(not tested)]


def _main_causes(weights: list[float], row: list[float]) -> str:
    shares = [
        (weight * value, name) for weight, value, name in zip(weights[1:], row[1:], _FEATURES, strict=True) if value > 0
    ]
    return " and ".join(sorted(name for _, name in sorted(shares, reverse=True)[:2])) or "size"


def _explanation(code: Code, changes: list[Commit], now: int, tested: bool) -> str:
    recent = [commit for commit in changes if now - commit.time < YEAR]
    facts = [f"{code.lines} lines", f"complexity {code.complexity}"]
    if recent:
        facts.append(f"commits in the last year: {len(recent)}, fixes among them: {sum(one.fix for one in recent)}")
    facts += [] if tested else ["no test is named after it"]
    advice = f"review and test {code.worst_name}() first (complexity {code.worst})" if code.worst else "review it"
    return f"likely to need a fix ({'; '.join(facts)}); {advice}"
