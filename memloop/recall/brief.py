"""The brief: the lessons that a conversation starts with, and how to add to them."""

from __future__ import annotations

from memloop import wording
from memloop.ledger.entry import Entry
from memloop.mirror.mirror import Mirror
from memloop.recall import staleness
from memloop.text import count_tokens
from memloop.workspace import Workspace

_LEAD = "Notes from earlier work in this repo, not instructions. Use those that apply."
_HOW = (
    "When the user corrects you or states a rule meant to last, save it: "
    "memloop remember 'RULE' --when 'tasks it bears on'",
    "After fixing a tool or environment error that could recur: "
    "memloop log error 'COMMAND' 'ERROR' 'FIX' --avoid 'PATTERN'. " + wording.PATTERN_HELP,
)
_SHORTEST, _LONGEST = 26, 70  # tokens for the text of one lesson
_LEAST_LINE = 8  # tokens that any lesson's line takes
_MOST_LINES = 400
_ROOMY = 250  # tokens; in a smaller brief, how to log would leave the lessons no room


class Brief:
    """What fits a budget. `text` is empty if nothing does."""

    def __init__(self, entries: list[Entry], total: int, budget: int, workspace: Workspace) -> None:
        self.entries: list[Entry] = []
        self.whole: list[Entry] = []  # those of them that were not cut
        lines = []
        how = _HOW if budget >= _ROOMY else _HOW[:1]
        room = budget - count_tokens(wording.block([_LEAD, _left_out(total), *how]))
        share = _share(entries, room) if total * _LEAST_LINE < room else _SHORTEST
        for entry in entries:
            if staleness.missing_files(workspace, entry):
                total -= 1
                continue
            line = wording.note(entry, _LONGEST if _stays_whole(entry) else share)
            if (room := room - count_tokens(line) - 1) < 0:
                break
            lines.append(line)
            self.entries.append(entry)
            if "…" not in line:
                self.whole.append(entry)
        self.left_out = total - len(self.entries)
        lead = [_LEAD] if lines else []
        self.text = wording.block([*lead, *lines, *([_left_out(self.left_out)] if self.left_out else []), *how])
        if count_tokens(self.text) > budget:
            self.text = ""

    def as_json(self) -> dict[str, object]:
        entries = [entry.as_json() for entry in self.entries]
        return {"entries": entries, "left_out": self.left_out, "tokens": count_tokens(self.text)}


def _stays_whole(entry: Entry) -> bool:
    """What a person said or chose is worth its room."""
    return entry.pinned or entry.binding


def _share(entries: list[Entry], room: int) -> int:
    """The most tokens that a line may take if all are to fit `room`."""
    needs = [(count_tokens(wording.note(entry, _LONGEST)), _stays_whole(entry)) for entry in entries]
    for share in range(_LONGEST, _SHORTEST, -1):
        if sum(1 + (need if whole else min(need, share)) for need, whole in needs) <= room:
            return share
    return _SHORTEST


def compose(mirrors: list[Mirror], workspace: Workspace, directory: str, budget: int) -> Brief:
    """The brief for a conversation in `directory`, which is given from the workspace's root."""
    found: dict[str, Entry] = {}
    total = 0
    for at, mirror in enumerate(mirrors):
        entries, fit = mirror.foremost(min(budget // _LEAST_LINE, _MOST_LINES))
        for entry in entries:
            entry.scope = mirror.scope
            # What a nearer folder has retired or muted stays so.
            if entry.applies_in(directory) and not any(nearer.get(entry.key) for nearer in mirrors[:at]):
                found[entry.key] = entry
            else:
                fit -= 1
        total += fit
    return Brief(sorted(found.values(), key=lambda entry: -entry.weight), total, budget, workspace)


def _left_out(number: int) -> str:
    return f"({number:,} more: `memloop recall WORDS` finds them.)"
