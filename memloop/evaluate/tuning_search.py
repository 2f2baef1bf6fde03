"""The search behind `tune`: fit on the earlier history, and keep only what also wins on the later."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, log
from typing import Any, Literal

from memloop.evaluate import replay
from memloop.evaluate.replay import RIGHT, WRONG, Case, Drift, Judge, Setting

THRESHOLDS = tuple(percent / 100 for percent in range(30, 90, 5))
TOP_KS = (2, 3, 4, 5)
HALF_LIVES = (30, 90, 180, 365, 730)

LEAST_RECALLS, LEAST_OUTCOMES = 60, 20
LEAST_REPORTED = 0.2
_LEAST_GAIN = 3  # points, and on fewer than a hundred recalls as many right answers
_AS_GOOD = 0.5  # points; of thresholds this close to the best, the one that shows least is taken
_SHIFTS = tuple(quarters / 4 for quarters in range(-20, 21))  # of the log odds
_SHIFT_SPREAD = 1.0  # how far one repository is expected to be from those that the match was fitted on


@dataclass(frozen=True)
class Trial:
    """The points of the current setting and of the best one, on recalls that it was not fitted on."""

    recalls: int
    current: float
    best: float


@dataclass
class Tuning:
    """What the history says of the current setting."""

    current: Setting
    best: Setting  # on the earlier history; only "better" recommends it
    recalls: int
    outcomes: int  # recalls after which a lesson was used or recurred
    reported: float  # the same, as a share of the surest matches
    drift: Drift | None
    verdict: Literal["too_little", "unreported", "good", "unconfirmed", "better"] = "too_little"
    trial: Trial | None = None

    @property
    def changes(self) -> dict[str, float]:
        """The values to adopt, by name."""
        pairs = zip(Setting._fields, self.current, self.best, strict=True)
        return {name: new for name, old, new in pairs if new != old and self.verdict == "better"}

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "current": self.current._asdict(),
            "proposed": self.changes,
            "recalls": self.recalls,
            "outcomes": self.outcomes,
            "trial": self.trial and vars(self.trial),
            "drift": self.drift and vars(self.drift),
        }


def advise(evidence: Sequence[Case], current: Setting) -> Tuning:
    """Look for a better setting than `current`. The later half of `evidence` has no part in choosing it."""
    cut = len(evidence) // 2
    earlier, later = evidence[:cut], evidence[cut:]
    outcomes = sum(bool(case.applied) for case in evidence)
    judge = Judge(evidence)
    advice = Tuning(current, current, len(evidence), outcomes, judge.reported, replay.drift(evidence))
    if len(evidence) < LEAST_RECALLS or outcomes < LEAST_OUTCOMES:
        return advice
    if judge.reported < LEAST_REPORTED:
        advice.verdict = "unreported"
        return advice
    best = advice.best = _fit(earlier, current)
    trial = advice.trial = Trial(len(later), *(round(judge.points(later, one), 1) for one in (current, best)))
    if best == current:
        advice.verdict = "good"
    else:
        advice.verdict = "better" if trial.best > trial.current else "unconfirmed"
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
    points = {
        threshold: 100 * sum(worth for match, worth in expected if match >= threshold) / len(evidence)
        for threshold in (current, *THRESHOLDS)
    }
    most = max(points[threshold] for threshold in THRESHOLDS)
    if most - points[current] < _LEAST_GAIN:
        return current
    return max(threshold for threshold in THRESHOLDS if points[threshold] >= most - _AS_GOOD)


def _shift(strict: list[Case], judge: Judge) -> float:
    """How much more often lessons apply here than their match says, as the likeliest shift of log odds."""
    observed = [
        (case.match, case.in_reach, judge.shown_rate if case.recall.shown else judge.hidden_rate) for case in strict
    ]

    def likelihood(shift: float) -> float:
        chances = ((rate * _chance(match, shift), heard) for match, heard, rate in observed)
        fit = sum(log(chance if heard else 1 - chance) for chance, heard in chances)
        return fit - (shift / _SHIFT_SPREAD) ** 2 / 2

    return max(_SHIFTS, key=likelihood)


def _chance(match: float, shift: float) -> float:
    match = min(max(match, 0.01), 0.99)
    return match / (match + (1 - match) * exp(-shift))
