"""Splits the text of a ledger into units: one-line entries and multi-line entries, as they are written.

The one thing added is a comment on a heading, for a date that its entry inherits.
"""

from __future__ import annotations

import re
from collections import Counter

from memloop.ledger.syntax import multiline
from memloop.ledger.syntax.fences import Fences, fence, starts_entry
from memloop.ledger.syntax.line import is_loose_entry, is_marked
from memloop.ledger.syntax.outline import Outline

# The text without its last line end, the number of its first line (from 1), and whether it is multi-line.
Unit = tuple[str, int, bool]

# Nothing reaches across a marker, so no line that is added below one changes what stands above it.
MARKED = "one-line entries follow -->"
END_MARKER = f"<!-- memloop: {MARKED}"
_CLOSED_MARKER = f"<!-- memloop: closed the block above; {MARKED}"

_CONFLICT_MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")
_DATED = r"[\s\ufeff]*+(?:[-*+•]\s*+|\d{1,4}[.)]\s++)?\[ *+\d{4}[-/.]\d\d?[-/.]\d\d?([T ][\d:.+Z -]{0,24})?\]"

_DATE = r"\\?\[\d{4}-\d\d-\d\d\\?\]"
# Text in a cell has `id\:`, so neither of these stands in the middle of a sound line.
_LATER_HEAD = rf" (?={_DATE} id:[A-Z]+-\d)"
_FIELD = r"(?:^|\| )(?:(?:count|prevented|requested|severity|source|key):\S|(?:target|evidence|status): )"
_NEW_BLOCK = rf"\s*$|#+ |<!--|```|~~~|<{{7}}|={{7}}|>{{7}}|\|{{7}}|(?:[-*+] )?{_DATE}"


def scan(text: str, kind: str) -> list[Unit]:
    """The units of a ledger in order. With conflict markers, those of both sides, each once."""
    lines = text.split("\n")
    sides = _sides(lines) if "<<<<<<<" in text else None
    if not sides:
        return _units(lines, kind)
    ours, theirs = (_side_units(lines, side, kind) for side in sides)
    return sorted(ours + _lacking(ours, theirs), key=lambda unit: unit[1])


def closing(text: str) -> list[str]:
    """The lines to write before one-line entries are appended, so that they land in no fence or entry."""
    marker = max(text.rfind("\n" + END_MARKER), text.rfind("\n" + _CLOSED_MARKER))
    tail = text[marker + 1 :]
    if not any(sign in tail for sign in "#`~<"):
        return []
    part = _parts(tail.split("\n"), "")[-1]
    if part.fences.closer:
        return [part.fences.closer, _CLOSED_MARKER]
    return ["", END_MARKER] if part.spans or conflicted(tail) else []


def conflicted(text: str) -> bool:
    """Whether git left conflict markers in `text`."""
    return "<<<<<<<" in text and _sides(text.split("\n")) is not None


def resolved(text: str) -> str:
    """`text` without conflict markers: our side, and after each disputed stretch what only theirs has."""
    lines = text.split("\n")
    sides = _sides(lines)
    if not sides:
        return text
    ours, theirs = set(sides[0]), set(sides[1])
    our_units, their_units = (_side_units(lines, side, "") for side in sides)
    wanted = _lines_of(_lacking(our_units, their_units), sides[1])
    wanted |= theirs - ours - _lines_of(their_units, sides[1])
    # Git factors out the lines that two rival entries share, so theirs must wait until both are complete.
    inside = _lines_of(our_units, sides[0], skip=1) | _lines_of(their_units, sides[1], skip=1)
    kept: list[str] = []
    waiting: list[str] = []
    for at, line in enumerate(lines):
        if waiting and at in ours and at in theirs and at not in inside:
            kept, waiting = _joined(kept, waiting), []
        if at in ours:
            kept.append(line)
        if at in wanted:
            waiting.append(line)
    return "\n".join(_joined(kept, waiting))


def _joined(kept: list[str], waiting: list[str]) -> list[str]:
    if kept and waiting and waiting[0].startswith("#") and kept[-1].strip():
        kept.append("\r" if kept[-1].endswith("\r") else "")
    kept += waiting
    return kept


def _side_units(lines: list[str], side: list[int], kind: str) -> list[Unit]:
    units = _units([lines[at] for at in side], kind)
    return [(raw, side[line - 1] + 1, is_multiline) for raw, line, is_multiline in units]


def _lacking(ours: list[Unit], theirs: list[Unit]) -> list[Unit]:
    """Their units that we do not have. A line that one side holds twice stays twice."""
    shared = set(ours) & set(theirs)
    unmatched = Counter(unit[0] for unit in ours if unit not in shared)
    lacking = []
    for unit in theirs:
        if unit not in shared:
            unmatched[unit[0]] -= 1
            if unmatched[unit[0]] < 0:
                lacking.append(unit)
    return lacking


def _lines_of(units: list[Unit], side: list[int], skip: int = 0) -> set[int]:
    """The numbers of the lines that units of one side cover, but for the first `skip` of each."""
    position = {at: index for index, at in enumerate(side)}
    covered: set[int] = set()
    for raw, line, _ in units:
        first = position[line - 1]
        covered.update(side[first + skip : first + raw.count("\n") + 1])
    return covered


def _units(lines: list[str], kind: str) -> list[Unit]:
    parts = _parts(lines, kind)
    units = [unit for part in parts for unit in part.units()]
    dates = {part.offset + at + 1: date for part in parts for at, date in part.dates.items()}
    return _with_dates(units, dates) if dates else units


def _with_dates(units: list[Unit], dates: dict[int, str]) -> list[Unit]:
    """Give each multi-line entry that has no date that of the heading above it. `dates` goes by line number."""
    parsed = {line: multiline.parse(raw, "") for raw, line, is_multiline in units if is_multiline}
    identities = {line: identity.casefold().split() for line, (_, identity) in parsed.items()}
    sharing = Counter(map(tuple, identities.values()))
    # The keys of entries with one identity come from their whole text, which must then stay as it is.
    due = {line for line in dates if not parsed[line][0].date and sharing[tuple(identities[line])] == 1}
    return [
        (multiline.dated(raw, dates[line]) if line in due else raw, line, is_multiline)
        for raw, line, is_multiline in units
    ]


def _parts(lines: list[str], kind: str) -> list[_Part]:
    """The stretches between our markers."""
    prose = (at for at, dated in enumerate(map(re.compile(_DATED).match, lines)) if not dated)
    parts, start = [], 0
    own: list[int] = []
    for at in prose:
        marker = lines[at].strip()
        if marker not in (END_MARKER, _CLOSED_MARKER):
            own.append(at - start)
            continue
        # The closer that we added is not the author's, and must not hide entries that were readable.
        added = marker == _CLOSED_MARKER and own[-1:] == [at - start - 1] and not lines[at - 1].strip("`~->\r")
        if added:
            parts.append(_Part(lines[start : at - 1], own[:-1], start, kind))
        else:
            parts.append(_Part(lines[start:at], own, start, kind))
        start, own = at + 1, []
    return [*parts, _Part(lines[start:], own, start, kind)]


class _Part:
    """A stretch of a ledger. `prose` numbers those of its lines that do not start with a date."""

    def __init__(self, lines: list[str], prose: list[int], offset: int, kind: str) -> None:
        self.lines, self.offset = lines, offset
        self.fences = Fences(lines, prose)
        self.dated = sorted(set(range(len(lines))).difference(prose, self.fences.closed))
        self.spans: list[tuple[int, int]] = []
        self.dates: dict[int, str] = {}
        if kind != "queue":
            one_liners = [at for at in self.dated if _is_one_line_entry(lines[at])]
            outline = Outline(lines, prose, one_liners, self.fences)
            self.spans, self.dates = outline.entries(), outline.dates
        # They take no part in the outline, or they would change the keys of the multi-line entries above them.
        self._loose = [at for at in prose if at not in self.fences.closed and is_loose_entry(lines[at])]

    def units(self) -> list[Unit]:
        lines, first = self.lines, self.offset + 1
        doubtful = self.fences.unclosed.union(*(range(start, end) for start, end in self.spans))
        single = [at for at in self.dated if at not in doubtful or _is_one_line_entry(lines[at])]
        single += [at for at in self._loose if at not in doubtful or is_marked(lines[at])]
        units = [(lines[at].removesuffix("\r"), at + first, False) for at in single]
        units += [("\n".join(lines[a:b]).removesuffix("\r"), a + first, True) for a, b in self.spans]
        return sorted(units, key=lambda unit: unit[1])


def _is_one_line_entry(line: str) -> bool:
    """True for a one-line entry; false for a pasted log line, which has a time of day or no pipes."""
    dated = re.match(_DATED, line)
    return dated is not None and line.count("|") >= 2 and (not (dated[1] or "").strip() or "id:" in line[:60])


def _sides(lines: list[str]) -> tuple[list[int], list[int]] | None:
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
    width = 0  # Git's markers are longer for a renamed file. Within a conflict, a longer run is text.
    for at, line in enumerate(lines):
        run = _conflict_marker(line)
        marker = run[:7] if not marks or len(run) <= width else ""
        if marker == "<<<<<<<" and (disputed or not fenced):
            marks, width = {marker: at}, len(run)
        elif marker == ">>>>>>>" and "=======" in marks:
            middle = marks["======="]
            hunks.append((marks["<<<<<<<"], min(marks.get("|||||||", middle), middle), middle, at))
            marks, disputed = {}, True
        elif marks:
            marks.setdefault(marker, at)
        elif starts_entry(line) or (line.startswith("[") and " | " in line):
            fenced = disputed = False
        elif fence(line):
            fenced = not fenced
    return hunks


def _conflict_marker(line: str) -> str:
    line = line.removeprefix("\ufeff")
    run = line.split()[0] if line.startswith(_CONFLICT_MARKERS) else ""
    return run if len(set(run)) == 1 else ""


class Reflowed:
    """The lines from `start` up to `end`, counted from 0, and the entries that they were."""

    def __init__(self, start: int, end: int, entries: list[str]) -> None:
        self.start, self.end, self.entries = start, end, entries


def find_reflowed(source: str, firsts: list[int]) -> list[Reflowed]:
    """The reflowed stretches of a ledger. `firsts` numbers, from 1, the lines that begin a one-line entry."""
    lines = [line.removesuffix("\r") for line in source.split("\n")]
    # Some formatters escape the date's brackets, and the line is then no entry at all.
    escaped = {number for number, line in enumerate(lines, 1) if line.startswith("\\[")}
    runs, starts = [], set(firsts)
    for start in sorted(number - 1 for number in starts | escaped):
        end = start + 1
        if {end, end + 1} <= starts and lines[start].count(" id:") == 1:
            continue
        while end < len(lines) and not re.match(_NEW_BLOCK, lines[end]):
            end += 1
        whole = " ".join(line.strip() for line in lines[start:end])
        if not re.match(rf"{_DATE} id:", whole):
            continue
        entries = re.split(_LATER_HEAD, whole)
        if len(entries) > 1 or start + 1 in escaped or _is_wrapped(lines[start], lines[start + 1 : end]):
            runs.append(Reflowed(start, end, [re.sub(r"^\\(\[.{10})\\", r"\1", entry) for entry in entries]))
    return runs


def _is_wrapped(first: str, rest: list[str]) -> bool:
    """True if an entry's fields go on below it; false for a remark under a whole entry."""
    return bool(rest) and (first.endswith(" |") or any(re.search(_FIELD, line) for line in rest))


def undone(source: str, runs: list[Reflowed]) -> str:
    """`source` with each entry of `runs` on a line of its own."""
    lines = source.split("\n")
    for run in reversed(runs):
        carriage_return = "\r" if lines[run.start].endswith("\r") else ""
        lines[run.start : run.end] = [entry + carriage_return for entry in run.entries]
    return "\n".join(lines)


def blanked(source: str, runs: list[Reflowed]) -> str:
    """`source` with empty lines in place of `runs`, so that the others keep their numbers."""
    gone = {at for run in runs for at in range(run.start, run.end)}
    return "\n".join("" if at in gone else line for at, line in enumerate(source.split("\n")))
