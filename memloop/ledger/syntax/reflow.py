"""One-line entries that a formatter took for a paragraph, and wrapped or joined."""

import re

_DATE = r"\\?\[\d{4}-\d\d-\d\d\\?\]"
# Text in a cell has `id\:`, so neither of these stands in the middle of a sound line.
_LATER_HEAD = rf" (?={_DATE} id:[A-Z]+-\d)"
_FIELD = r"(?:^|\| )(?:(?:count|prevented|requested|severity|source|key):\S|(?:target|evidence|status): )"
_NEW_BLOCK = rf"\s*$|#+ |<!--|```|~~~|<{{7}}|={{7}}|>{{7}}|\|{{7}}|(?:[-*+] )?{_DATE}"


class Reflowed:
    """The lines from `start` up to `end`, counted from 0, and the entries that they were."""

    def __init__(self, start: int, end: int, entries: list[str]) -> None:
        self.start, self.end, self.entries = start, end, entries


def find(source: str, firsts: list[int]) -> list[Reflowed]:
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
