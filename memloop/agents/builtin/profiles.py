"""What a file of cProfile says about the project's functions."""

from __future__ import annotations

import pstats
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from memloop.agents.builtin.reported_paths import ReportedPaths
from memloop.agents.target import Target
from memloop.errors import InvalidInput

_HOW = "make one with `python -m cProfile -o FILE -m pytest`, or with your own program in place of `-m pytest`"


@dataclass
class Timing:
    """One function's calls and its seconds: of its own, in all, and in each function that it calls."""

    calls: int = 0
    own: float = 0.0
    seconds: float = 0.0
    callees: dict[str, float] = field(default_factory=lambda: defaultdict(float))


class Profile:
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
