"""performance-optimizer: queries and I/O in loops, quadratic patterns and needless work, in Python."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator

from memloop.agents.builtin.code import own_code, parse
from memloop.agents.builtin.loops import Place, walk
from memloop.agents.builtin.slow_code import ADVICE, MATCHERS, over_rows
from memloop.agents.checker import Checker, Notes, Survey
from memloop.agents.finding import Finding
from memloop.agents.target import Source
from memloop.store.experience import Experience, ExperienceType


class PerformanceChecker(Checker):
    files = ("*.py",)

    def select(self, paths: list[str]) -> list[str]:
        return own_code(super().select(paths))

    def examine(self, source: Source) -> Notes:
        return Notes(facts=list(_slow_lines(source)))

    def conclude(self, survey: Survey) -> Iterator[Finding]:
        timings = _timings(survey, sorted({rule for found in survey.facts.values() for _, rule, *_ in found}))
        for path, found in survey.facts.items():
            for line, rule, construct, anchor, reach in found:
                before, after = timings[rule]
                message, pattern = ADVICE[rule].format(construct), f"{rule}: {construct}"
                weight = _weight(before - after) * reach
                yield Finding(path, line, rule, message, pattern, anchor, weight, _evidence(before, after))


def _slow_lines(source: Source) -> Iterator[tuple[int, str, str, str, float]]:
    """Line, rule, construct, anchor, and how likely the sample's timing is to carry over."""
    lines, loops = set(), set()
    for node, place in walk(parse(source), Place()):
        for rule, construct in filter(None, (match(node, place) for match in MATCHERS.get(type(node), ()))):
            line = getattr(node.ifs[0] if isinstance(node, ast.comprehension) else node, "lineno", 1)
            loop = place.loops[0].node if place.loops else node
            if (line, rule) not in lines:
                # The first of a loop's findings stands for the rest: one rewrite mends them all.
                reach = (1 if over_rows(place) else 0.8) * (0.5 if (loop, rule) in loops else 1)
                if rule == "write-in-loop" and place.loops[-1].catches:
                    reach /= 2
                yield line, rule, construct, source.anchor(line), reach
            lines.add((line, rule))
            loops.add((loop, rule))


def _timings(survey: Survey, rules: list[str]) -> dict[str, tuple[float, float]]:
    """Seconds before and after each rule's advice: as stored, or else measured now."""
    stored = {one.metadata.get("rule"): one.metadata for one in survey.recall("timing")}
    for rule in rules:
        if not all(isinstance(stored.get(rule, {}).get(key), float) for key in ("before", "after")):
            from memloop.agents.builtin.timings import measure

            before, after = measure(rule)
            stored[rule] = {"rule": rule, "before": before, "after": after}
            context, outcome = f"Timed the advice for {rule}", _evidence(before, after)
            survey.experiences.append(
                Experience(ExperienceType.INSIGHT, context, outcome, 0.9, metadata=stored[rule], tags=["timing"])
            )
    return {rule: (stored[rule]["before"], stored[rule]["after"]) for rule in rules}


def _evidence(before: float, after: float) -> str:
    return f"a sample of 1,000 items took {before * 1000:.2f} ms before and {after * 1000:.2f} ms after"


def _weight(saved: float) -> float:
    """0.2 for each power of ten that is saved, from a microsecond up."""
    return min(1.0, max(0.1, 0.2 * math.log10(max(saved, 1e-6) / 1e-6)))
