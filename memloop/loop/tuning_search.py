"""The search behind `tune`: fit on the earlier history, and keep only what also wins on the later."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, log
from typing import Any, Literal

from memloop.loop import replay
from memloop.loop.replay import RIGHT, WRONG, Case, Drift, Judge, Setting

THRESHOLDS = tuple(percent / 100 for percent in range(30, 90, 5))
TOP_KS = (2, 3, 4, 5)
HALF_LIVES = (30, 90, 180, 365, 730)

LEAST_RECALLS, LEAST_OUTCOMES = 60, 20
LEAST_REPORTED = 0.2
_LEAST_GAIN = 3  # points, and on fewer than a hundred recalls as many right answers
_SHIFTS = tuple(quarters / 4 for quarters in range(-20, 21))  # of the log odds
_SHIFT_SPREAD = 1.5  # how far one repository is expected to be from those that the match was fitted on


@dataclass(frozen=True)
class Trial:
    """The points of the current setting and of the best one, on one part of the history."""

    recalls: int
    current: float
    best: float


@dataclass
class Advice:
    """What the history says of the current setting."""

    current: Setting
    best: Setting  # on the earlier history; only "better" recommends it
    recalls: int
    outcomes: int  # recalls after which a lesson was used or recurred
    reported: float  # the same, as a share of the surest matches
    drift: Drift | None
    verdict: Literal["too_little", "unreported", "good", "unconfirmed", "better"] = "too_little"
    earlier: Trial | None = None
    later: Trial | None = None

    @property
    def changes(self) -> dict[str, float]:
        """The values to adopt, by name."""
        pairs = zip(Setting._fields, self.current, self.best, strict=True)
        return {name: new for name, old, new in pairs if new != old and self.verdict == "better"}

    def as_json(self) -> dict[str, Any]:
        parts = {"earlier": self.earlier, "later": self.later, "drift": self.drift}
        return {
            "verdict": self.verdict,
            "current": self.current._asdict(),
            "proposed": self.changes,
            "recalls": self.recalls,
            "outcomes": self.outcomes,
        } | {name: part and vars(part) for name, part in parts.items()}


def advise(evidence: Sequence[Case], current: Setting) -> Advice:
    """Look for a better setting than `current`. The later half of `evidence` has no part in choosing it."""
    cut = len(evidence) // 2
    earlier, later = evidence[:cut], evidence[cut:]
    outcomes = sum(bool(case.applied) for case in evidence)
    judge = Judge(evidence)
    advice = Advice(current, current, len(evidence), outcomes, judge.reported, replay.drift(evidence))
    if len(evidence) < LEAST_RECALLS or outcomes < LEAST_OUTCOMES:
        return advice
    if judge.reported < LEAST_REPORTED:
        advice.verdict = "unreported"
        return advice
    best = advice.best = _fit(earlier, current)
    advice.earlier, advice.later = (
        Trial(len(part), round(judge.points(part, current), 1), round(judge.points(part, best), 1))
        for part in (earlier, later)
    )
    if best == current:
        advice.verdict = "good"
    else:
        advice.verdict = "better" if advice.later.best > advice.later.current else "unconfirmed"
    return advice


def _fit(evidence: Sequence[Case], current: Setting) -> Setting:
    """The best setting within bounds, in which each value that differs from `current` earns its change."""
    judge = Judge(evidence)
    best = current._replace(strict_threshold=_threshold(evidence, judge, current.strict_threshold))
    margin = _LEAST_GAIN * max(1, 100 / len(evidence))
    options = [
        best._replace(top_k=k, half_life_days=days)
        for k in (best.top_k, *TOP_KS)
        for days in (best.half_life_days, *HALF_LIVES)
    ]

    def merit(option: Setting) -> float:
        changed = sum(new != old for new, old in zip(option, best, strict=True))
        return judge.points(evidence, option) - margin * changed

    return max(options, key=merit)


def _threshold(evidence: Sequence[Case], judge: Judge, current: float) -> float:
    """The threshold that is expected to earn most.

    The one that did earn most would mostly be luck, since few recalls fall between two thresholds. A curve
    through all of them, from match to the chance of applying, needs far less history.
    """
    strict = [case for case in evidence if case.recall.strict and case.match]
    shift = _shift(strict, judge)
    expected = [(case.match, WRONG + (RIGHT - WRONG) * _chance(case.match, shift)) for case in strict]

    def merit(threshold: float) -> float:
        points = 100 * sum(worth for match, worth in expected if match >= threshold) / len(evidence)
        return points - _LEAST_GAIN * (threshold != current)

    # Of thresholds that would have shown the same, the nearest to where a hint breaks even.
    even = _chance(WRONG / (WRONG - RIGHT), -shift)
    return max([current, *sorted(THRESHOLDS, key=lambda threshold: abs(threshold - even))], key=merit)


def _shift(strict: list[Case], judge: Judge) -> float:
    """How much more often lessons apply here than their match says, as the likeliest shift of log odds."""
    observed = [
        (case.match, case.in_reach, judge.shown_rate if case.recall.shown else judge.hidden_rate)
        for case in strict
    ]

    def likelihood(shift: float) -> float:
        chances = ((rate * _chance(match, shift), heard) for match, heard, rate in observed)
        fit = sum(log(chance if heard else 1 - chance) for chance, heard in chances)
        return fit - (shift / _SHIFT_SPREAD) ** 2 / 2

    return max(_SHIFTS, key=likelihood)


def _chance(match: float, shift: float) -> float:
    match = min(max(match, 0.01), 0.99)
    return match / (match + (1 - match) * exp(-shift))
