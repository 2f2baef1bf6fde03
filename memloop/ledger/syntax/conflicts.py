"""Git's conflict markers: which lines of a text belong to which side."""

from memloop.ledger.syntax import fences

_MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")


def sides(lines: list[str]) -> tuple[list[int], list[int]] | None:
    """The numbers of the lines that make up our version and theirs; None if there is no conflict."""
    ours: list[int] = []
    theirs: list[int] = []
    done = 0
    for start, base, middle, end in _hunks(lines):
        ours += [*range(done, start), *range(start + 1, base)]
        theirs += [*range(done, start), *range(middle + 1, end)]
        done = end + 1
    rest = range(done, len(lines))
    return ([*ours, *rest], [*theirs, *rest]) if done else None


def _hunks(lines: list[str]) -> list[tuple[int, int, int, int]]:
    """The four marker lines of each conflict. Without a diff3 base, the second is the third.

    An entry may quote a conflict in a code fence. But git also splits two rival entries into several
    conflicts, some inside fences, so a fence excuses only the first conflict of an entry.
    """
    hunks = []
    marks: dict[str, int] = {}
    fenced = disputed = False
    for at, line in enumerate(lines):
        marker = _marker(line)
        if marker == "<<<<<<<" and (disputed or not fenced):
            marks = {marker: at}
        elif marker == ">>>>>>>" and "=======" in marks:
            middle = marks["======="]
            hunks.append((marks["<<<<<<<"], min(marks.get("|||||||", middle), middle), middle, at))
            marks, disputed = {}, True
        elif marks:
            marks.setdefault(marker, at)
        elif fences.starts_entry(line) or (line.startswith("[") and " | " in line):
            fenced = disputed = False
        elif fences.fence(line):
            fenced = not fenced
    return hunks


def _marker(line: str) -> str:
    line = line.removeprefix("\ufeff")
    return line[:7] if line.startswith(_MARKERS) and not line[7:8].strip() else ""
