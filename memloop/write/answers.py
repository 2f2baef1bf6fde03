"""What the commands that write answer, on the command line and over MCP."""

from memloop import clock
from memloop.ledger.entry import Entry
from memloop.text import inert, plural
from memloop.wording import state, within
from memloop.write import stops
from memloop.write.log import LogResult


def counted(entry: Entry) -> str:
    """What to say when an occurrence was counted."""
    said = f"Counted {inert(entry.ref)}: seen {entry.count}×."
    if entry.retired:
        return f"{said} It is retired; if it holds again: memloop retire {inert(entry.ref)} --undo"
    if why := state(entry):
        return f"{said} It is {why}, so it is not recalled."
    return said + _queued(entry)


def _queued(entry: Entry) -> str:
    return " Queued for a person to review." if entry.waiting(clock.today()) else ""


def prevented(entry: Entry) -> str:
    return f"{inert(entry.ref)} has now prevented {plural(entry.prevented, 'mistake')}."


def merged(ref: str, into: Entry) -> str:
    undo = f"To undo: memloop unmerge {inert(ref)}"
    return f"Merged into {inert(into.ref)}: seen {into.count}×.{_queued(into)} {undo}"


def logged(result: LogResult, root: str) -> str:
    """What `log` did, what is now stopped, and the question that only the agent can answer."""
    entry = result.entry
    name = inert(entry.ref) if entry.id else f"{entry.kind} {entry.ref}"
    said = counted(entry) if result.repeated else f"Logged {name}.{_queued(entry)}"
    if result.wording:
        undo = f"memloop unmerge {inert(result.wording.ref)}"
        said += f' Taken for "{within(entry.what, 16)}" in other words; if it is another mistake: {undo}'
    if result.redacted:
        said += " A secret was redacted."
    if result.detail:
        said += f" The whole text is in {result.detail}"
    lines = [said]
    if result.new_patterns:
        lines += stops.outlook(entry, root)
    if result.similar:
        lines.append(_question(result))
    return "\n".join(lines)


def _question(result: LogResult) -> str:
    def named(entry: Entry) -> str:
        contrary = " (seems to say the opposite)" if entry.key in result.opposite else ""
        return f'{inert(entry.ref)} "{within(entry.what, 16)}"{contrary}'

    ref, only = result.entry.ref, inert(result.similar[0].ref) if len(result.similar) == 1 else "ID"
    advice = []
    if any(entry.key not in result.opposite for entry in result.similar):
        advice.append(f"If it is the same lesson: memloop merge {ref} {only}")
    if result.opposite or result.entry.kind == "learning":  # which may well be a correction
        advice.append(f"If it no longer holds: memloop edit {ref} --supersedes {only}")
    return f"Similar: {', '.join(map(named, result.similar))}. " + "\n".join(advice)
