"""The entries whose traps a command line walks into, less those that a retry has exempted it from."""

import time

from memloop.hooks.lessons import Lessons
from memloop.ledger.entry import SEVERITIES, Entry
from memloop.match.commands.patterns import FROM_ERROR
from memloop.match.commands.shell import Command

_SECONDS = 0.1  # of processor time for the patterns of one line, which may have come with a cloned repo


class Stop:
    """An entry, and the command that walks into one of its traps."""

    def __init__(self, entry: Entry, command: Command, shape: str) -> None:
        self.entry, self.command, self.shape = entry, command, shape


def sprung_by(commands: list[Command], directory: str, lessons: Lessons) -> list[Stop]:
    """The entries that stop a line which starts in `directory`, the gravest first."""
    found: dict[str, Stop] = {}
    spent = 0.0
    for at, (command, traps) in enumerate(zip(commands, lessons.traps_for(commands), strict=True)):
        if not traps:
            continue
        from memloop.hooks.springing import Location, springs
        from memloop.match.commands.changes import shape
        from memloop.recall import exemptions

        place = Location(lessons.workspace.checkout, directory, command)
        keys: dict[str, bool] = {}  # with whether the trap holds outside its entry's own package
        for key, trap in traps:
            began = time.process_time()
            if key not in found and spent < _SECONDS and springs(trap, command, place, commands[:at]):
                keys[key] = keys.get(key, False) or trap.origin == FROM_ERROR or "@" in trap.pattern
            spent += time.process_time() - began
        for entry in lessons.get(keys):
            if not (keys[entry.key] or entry.applies_in(place.directory or ".")):
                continue
            if _is_prepared(entry, command, commands[:at]):
                continue
            stop = Stop(entry, command, shape(command, place.directory, commands[:at]))
            if not exemptions.spares(lessons.workspace, entry, stop.shape):
                found[entry.key] = stop
    return sorted(found.values(), key=lambda stop: (-SEVERITIES.index(stop.entry.severity), -stop.entry.count))


def _is_prepared(entry: Entry, command: Command, earlier: list[Command]) -> bool:
    """Whether the line begins with a step that the fix gives, as in `git submodule update --init && pytest`."""
    if not earlier or entry.binding:
        return False
    from memloop.match.commands import changes, programs
    from memloop.mirror.triggers import lesson_of

    steps = [fix for fix in lesson_of(entry).fixes if not changes.only_looks(fix)]
    steps = [fix for fix in steps if fix.program != command.program]
    steps = [fix for fix in steps if not programs.are_rivals(fix.program, command.program)]
    return any(set(step.words) <= set(other.words) for step in steps for other in earlier)
