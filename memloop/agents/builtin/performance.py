"""performance-optimizer: queries and I/O in loops, quadratic patterns and needless work, in Python."""

import ast
import pstats
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from memloop import text
from memloop.agents.builtin.code import CodeChecker, Function, ReportedPaths, dotted, parse
from memloop.agents.builtin.slow_code import ADVICE, MATCHERS, Place, over_rows, walk
from memloop.agents.checker import Notes, Survey
from memloop.agents.report import HOT_SHARE, Finding
from memloop.agents.target import Source, Target
from memloop.errors import InvalidInput
from memloop.store.experience import Experience, ExperienceType

_HOW = "make one with `python -m cProfile -o FILE -m pytest`, or with your own program in place of `-m pytest`"
_MIN_GAIN = 0.2


@dataclass
class Timing:
    """One function's calls and its seconds: of its own, in all, and in each function that it calls."""

    calls: int = 0
    own: float = 0.0
    seconds: float = 0.0
    callees: dict[str, float] = field(default_factory=lambda: defaultdict(float))


class Profile:
    """What a file of cProfile says about the project's functions."""

    def __init__(self, path: str, target: Target) -> None:
        try:
            stats: Any = pstats.Stats(path)
        except Exception as error:  # pstats lets through whatever a file of another kind makes it raise.
            reason = error.strerror if isinstance(error, OSError) else "it is not cProfile's binary output"
            raise InvalidInput(f"cannot read the profile {path}: {reason}; {_HOW}") from None
        self.seconds: float = stats.total_tt
        paths = ReportedPaths(target, path)
        ours = {file: paths.find(file) for file in {file for file, _, _ in stats.stats}}
        self._timings = defaultdict[tuple[str | None, str], dict[int, Timing]](lambda: defaultdict(Timing))
        for (file, line, name), (_, calls, own, seconds, callers) in stats.stats.items():
            timing = self._timings[ours[file], name][line]
            timing.calls, timing.own, timing.seconds = calls, own, seconds
            # C functions have names such as `<method 'pop' of 'list' objects>` and `<built-in method time.sleep>`.
            callee = re.sub(r"<method '(\w+)'.*|<built-in method .*?(\w+)>", r"\1\2", name)
            for (file, line, name), spent in callers.items():
                # The pure-Python `profile` module only counts the calls.
                if isinstance(spent, tuple):
                    self._timings[ours.get(file), name][line].callees[callee] += spent[3]
        if not self.seconds or not any(ours.values()):
            raise InvalidInput(f"the profile {path} shows no time in the code of {target.root}; {_HOW}")

    def timing(self, path: str, name: str, line: int, namesakes: list[int]) -> Timing | None:
        """The timing of the function on `line`, if it ran. `namesakes` are the lines of all that have its name."""
        by_line = self._timings.get((path, name), {})
        if len(by_line) == len(namesakes):
            # All of them ran, so their order tells them apart even if lines have moved since.
            return by_line[sorted(by_line)[sorted(namesakes).index(line)]]
        return by_line.get(line)


class PerformanceChecker(CodeChecker):
    takes = "profile"

    def read_measurement(self, target: Target, path: str | None) -> Profile | None:
        return None if path is None else Profile(path, target)

    def examine(self, source: Source) -> Notes:
        """The facts are the slow lines, and the name and first line of each function by its dotted name."""
        tree = parse(source)
        functions: dict[str, ast.AST] = {"<module>": tree}
        starts = {"<module>": ("<module>", 1)}
        for name, node in _functions(tree, ""):
            while name in functions:  # Such as a property's setter.
                name += "'"
            # cProfile knows a function by the line of its first decorator.
            functions[name], starts[name] = node, (node.name, min(one.lineno for one in (node, *node.decorator_list)))
        return Notes(facts={"slow": list(_slow_lines(source, tree, functions)), "functions": starts})

    def conclude(self, survey: Survey) -> Iterator[Finding]:
        profile: Profile | None = survey.measurement
        # By file, function and kind, what each hot finding took when a profile last showed it.
        watched = {key: was for key, was in survey.memo.get("hot", {}).items() if was["path"] in survey.facts}
        unfixed = set()
        for path, facts in survey.facts.items():
            for line, rule, construct, anchor, reach, function, other_calls in facts["slow"]:
                weight, advice = ADVICE[rule]
                kind = f"{rule}: {construct}"
                finding = Finding(path, line, rule, advice.format(construct), kind, anchor, weight * reach)
                key = f"{path} {function} {kind}"
                if profile:
                    timing = _timing(profile, path, facts, function)
                    finding = _measured(finding, profile, timing, function, other_calls)
                    if timing and finding.hot:
                        figures = {"seconds": timing.seconds, "calls": timing.calls, "total": profile.seconds}
                        watched[key] = {"pattern": kind, "path": path, "function": function, **figures}
                unfixed.add(key)
                yield finding
        for key in sorted(watched.keys() - unfixed):
            was = watched[key]
            # The profile from before the fix says nothing about it.
            if profile and profile.seconds != was["total"] and _judge_fix(survey, profile, was):
                del watched[key]
        survey.memo = {"hot": watched}


def _functions(node: ast.AST, prefix: str) -> Iterator[tuple[str, Function]]:
    """Every function under `node` with its dotted name, outer ones first."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function):
            yield prefix + child.name, child
        if isinstance(child, Function | ast.ClassDef):
            yield from _functions(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from _functions(child, prefix)


def _slow_lines(source: Source, tree: ast.Module, functions: dict[str, ast.AST]) -> Iterator[tuple[object, ...]]:
    """Line, rule, construct, anchor, share of the rule's weight, function, and what only its other lines call."""
    lines, loops = set(), set()
    for node, place in walk(tree, Place()):
        for rule, construct in filter(None, (match(node, place) for match in MATCHERS.get(type(node), ()))):
            line = getattr(node.ifs[0] if isinstance(node, ast.comprehension) else node, "lineno", 1)
            loop = place.loops[0].node if place.loops else node
            if (line, rule) not in lines:
                # The first of a loop's findings stands for the rest: one rewrite mends them all.
                reach = (1 if over_rows(place) else 0.8) * (0.5 if (loop, rule) in loops else 1)
                if rule == "write-in-loop" and place.loops[-1].catches:
                    reach /= 2
                function = [name for name, one in functions.items() if one is tree or node in ast.walk(one)][-1]
                other_calls = sorted(_callees(functions[function]) - _callees(node))
                yield line, rule, construct, source.anchor(line), reach, function, other_calls
            lines.add((line, rule))
            loops.add((loop, rule))


def _callees(node: ast.AST) -> set[str]:
    return {dotted(one).rpartition(".")[2] for one in ast.walk(node) if isinstance(one, ast.Call)}


def _timing(profile: Profile, path: str, facts: dict[str, Any], function: str) -> Timing | None:
    name, line = facts["functions"].get(function, ("", 0))
    namesakes = [start for other, start in facts["functions"].values() if other == name]
    return profile.timing(path, name, line, namesakes) if name else None


def _measured(finding: Finding, profile: Profile, timing: Timing | None, function: str, others: list[str]) -> Finding:
    """A finding with its share of the time: its function's, less the calls that only other lines make."""
    name = "the module's own code" if function == "<module>" else f"{function}()"
    cold_weight = finding.weight / 1000  # In cold code, the rule's weight only breaks ties.
    if timing is None:
        return replace(finding, weight=cold_weight, evidence=f"cold: {name} is not in the profile", share=0.0)
    seconds = max(timing.own, timing.seconds - sum(timing.callees.get(callee, 0) for callee in others))
    share = min(seconds / profile.seconds, 1)
    mark, weight = ("hot", 0.5 + share / 2) if share >= HOT_SHARE else ("cold", 10 * share + cold_weight)
    evidence = (
        f"{mark}: up to {share:.1%} of the profiled time; "
        f"all of {name} took {timing.seconds:.3f} of {profile.seconds:.3f} s, in {text.plural(timing.calls, 'call')}"
    )
    return replace(finding, weight=weight, evidence=evidence, share=share)


def _judge_fix(survey: Survey, profile: Profile, was: dict[str, Any]) -> bool:
    """Store the gain of a fix, if it has one. False if the profile lacks the function, and so cannot tell."""
    path, function = was["path"], was["function"]
    timing = _timing(profile, path, survey.facts[path], function)
    if timing is None:
        return False
    before, after = was["seconds"] / was["calls"], timing.seconds / timing.calls
    # Where the rest of the load got quicker too, that much of the gain is the machine's.
    rest = was["total"] - was["seconds"]
    pace = min(1, (profile.seconds - timing.seconds) / rest) if rest > was["total"] / 10 else 1
    if after <= before * pace * (1 - _MIN_GAIN):
        context = f"Fixed {was['pattern']} in {function}() of {path}"
        outcome = f"a call took {before * 1000:.3f} ms before and {after * 1000:.3f} ms after"
        # As feedback, it raises the rank of its kind and outlasts the retention.
        facts = {"pattern": was["pattern"], "feedback": "useful", "before": before, "after": after}
        survey.experiences.append(
            Experience(ExperienceType.SUCCESS, context, outcome, 0.9, metadata=facts, tags=["feedback", "gain"])
        )
        survey.remarks.append(f"{context}: {outcome}; like findings rank higher from now on")
    return True
