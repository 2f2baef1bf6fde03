"""Replaying the history: what recall would have shown under other settings, and what that would be worth."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean
from typing import NamedTuple

from memloop import clock
from memloop.config import Config
from memloop.recall import history
from memloop.recall.search import rank

# What a recall earns. A missing hint forgoes RIGHT, so a wrong one costs half as much again.
RIGHT, WRONG, FURTHER_LINE = 1.0, -1.5, -0.05
MOST_CASES = 1000

_HOOK_LINES = 3  # a hook shows no more, whatever `top_k` says
_SURE = 0.8  # the match from which a lesson nearly always applies
_PRIOR_CASES = 10
_DRIFT_CASES = 20, 100  # the fewest and the most recalls that count as recent


class Setting(NamedTuple):
    """The settings that `tune` may change, named as in `config.toml`."""

    strict_threshold: float
    top_k: int
    half_life_days: int

    @classmethod
    def of(cls, config: Config) -> Setting:
        return cls(config.strict_threshold, config.top_k, config.half_life_days)


class Case:
    """One question put to recall, and the lessons that proved to apply, shown or not."""

    def __init__(self, recall: history.Recall, applied: set[str]) -> None:
        self.recall, self.applied = recall, applied
        self._rankings: dict[int, list[history.Weighed]] = {}

    @property
    def match(self) -> float:
        return _closest(self.recall)

    @property
    def succeeded(self) -> bool:
        return not self.applied.isdisjoint(self.recall.shown)

    @property
    def in_reach(self) -> bool:
        """Whether a lesson that applied was among the first few, so that only a threshold could hide it."""
        first = self._ranked(Config.half_life_days)[:_HOOK_LINES]
        return self.succeeded or any(found.key in self.applied for found in first)

    def shown_with(self, setting: Setting) -> list[str]:
        """The keys that recall would have given."""
        least = setting.strict_threshold if self.recall.strict else 0.0
        most = min(setting.top_k, _HOOK_LINES) if self.recall.conversation else setting.top_k
        return [found.key for found in self._ranked(setting.half_life_days) if found.match >= least][:most]

    def _ranked(self, half_life_days: int) -> list[history.Weighed]:
        if half_life_days not in self._rankings:
            config, recall = Config(), self.recall
            config.half_life_days = half_life_days

            def score(found: history.Weighed) -> float:
                then = clock.seconds(found.last_seen)
                age = max(0.0, recall.at - then) / 86400 if then else 0.0
                return rank(found.match, found.count, found.prevented, found.severity, age, config)

            # One that outranked a shown lesson and was passed over is its twin, under any setting.
            last = min((found.score for found in recall.candidates if found.key in recall.shown), default=1.0)
            fit = [found for found in recall.candidates if found.key in recall.shown or found.score <= last]
            self._rankings[half_life_days] = sorted(fit, key=score, reverse=True)
        return self._rankings[half_life_days]


def cases(recalls: Iterable[history.Recall]) -> list[Case]:
    """The latest recalls that settings have a part in, oldest first.

    A conversation that keeps coming back to one lesson, or a query put twice in a day, is one piece of
    evidence: the lesson is shown once, and what follows is put down to only one of those recalls.
    """
    found: dict[object, Case] = {}
    for recall in recalls:
        applied = recall.used | recall.recurred | recall.missed
        if recall.kind == history.TRAP or not (recall.candidates or applied):
            continue
        best = max(recall.candidates, key=lambda candidate: candidate.match, default=None)
        topic = (recall.conversation, best and best.key) if recall.conversation else recall.query
        case = found.setdefault((topic, recall.strict, recall.at // 86400), Case(recall, set()))
        case.applied |= applied
        if _closest(recall) > case.match:
            case.recall = recall
    return list(found.values())[-MOST_CASES:]


def _closest(recall: history.Recall) -> float:
    return max((candidate.match for candidate in recall.candidates), default=0.0)


class Judge:
    """Scores settings on cases, allowing for the outcomes that nobody reports.

    Were every hint that nothing followed taken for wrong, a taciturn agent would tune recall into silence.
    So the surest matches tell how often a lesson that applies is heard of again, and an outcome counts for
    the unreported ones too. Shown and hidden lessons have a rate each: only a shown one can be used.
    """

    def __init__(self, evidence: Sequence[Case]) -> None:
        sure = [case for case in evidence if case.match >= _SURE]
        # With few sure matches, the rates lean toward taking the history at its word.
        self.reported = _rate(sure, prior=1.0, weight=1)
        self.shown_rate, self.hidden_rate = (
            _rate([case for case in sure if bool(case.recall.shown) == shown], self.reported, _PRIOR_CASES)
            for shown in (True, False)
        )

    def worth(self, case: Case, setting: Setting) -> float:
        """What one recall would have earned. An answer that was asked for is never a wrong hint."""
        keys = case.shown_with(setting)
        if not keys:
            return 0.0
        rate = self.shown_rate if case.succeeded else self.hidden_rate
        right = 0.0 if case.applied.isdisjoint(keys) else 1 / rate
        wrong = WRONG if case.recall.strict else 0.0
        return right * RIGHT + (1 - right) * wrong + (len(keys) - 1) * FURTHER_LINE

    def points(self, evidence: Sequence[Case], setting: Setting) -> float:
        """What a hundred recalls would have earned."""
        return 100 * fmean(self.worth(case, setting) for case in evidence)


def _rate(sure: list[Case], prior: float, weight: int) -> float:
    """The outcomes that were reported, as a share of those that the matches promised."""
    heard, promised = sum(case.in_reach for case in sure), sum(case.match for case in sure)
    return min(1.0, (heard + prior * weight) / (promised + weight))


@dataclass(frozen=True)
class Drift:
    """A fall in the share of recalls that succeeded, from `before` to the `recalls` latest."""

    before: float
    recent: float
    recalls: int


def drift(evidence: Sequence[Case]) -> Drift | None:
    """A fall in success of ten points and two standard errors. Silence with nothing amiss does not count."""
    results = [case.succeeded for case in evidence if case.recall.shown or case.applied]
    fewest, most = _DRIFT_CASES
    size = min(most, max(fewest, len(results) // 4))
    before, recent = results[:-size], results[-size:]
    if len(before) < fewest:
        return None
    overall = fmean(results)
    error = sqrt(overall * (1 - overall) * (1 / len(before) + 1 / size))
    if fmean(before) - fmean(recent) < max(0.1, 2 * error):
        return None
    return Drift(round(fmean(before), 3), round(fmean(recent), 3), size)
