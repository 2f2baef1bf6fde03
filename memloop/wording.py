"""Answers for agents, the same on the command line and over MCP. An agent pays for each token of them."""

from __future__ import annotations

from memloop import clock
from memloop.text import clip, count_tokens, inert, plural

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memloop.ledger.entry import Entry
    from memloop.recall.search import Hits
    from memloop.write.log import LogResult

TOKENS_PER_HIT = 150
_MOST_TOKENS = 2000


def within(text: str, tokens: int) -> str:
    """`text` as one inert line that costs about `tokens` at most."""
    text = clip(" ".join(inert(text[: tokens * 16]).split()), tokens * 4)
    cost = count_tokens(text)
    return text if cost <= tokens else clip(text, len(text) * tokens // cost)


def lesson(entry: Entry, tokens: int = TOKENS_PER_HIT, *, stale: str = "") -> str:
    """One line: the name, what happened, what to do, and whatever bears on trusting it."""
    subject, action = within(entry.subject, tokens // 5), within(entry.action, tokens // 2)
    what = within(entry.what, tokens - count_tokens(subject + action))
    notes = [
        f"seen {entry.count}×" if entry.count > 1 else "",
        entry.severity if entry.severity in ("high", "critical") else "",
        "wish" if entry.kind == "wish" else "",
        "external, unverified" if entry.external else "",
        {"global": "global", "worktree": "other worktree"}.get(entry.scope, ""),
        f"possibly stale: {within(stale, 25)}" if stale else "",
        f"detail: {within(entry.detail, 40)}" if entry.detail else "",
        state(entry),
    ]
    said = ": ".join(filter(None, (subject, what))) + (f" → {action}" if action else "")
    return f"{inert(entry.ref)} {said}" + (f" ({'; '.join(filter(None, notes))})" if any(notes) else "")


def state(entry: Entry) -> str:
    """Why an entry is not recalled, if it is not."""
    states = {
        "retired": entry.retired,
        "archived": entry.archived,
        f"merged into {entry.merged_into}": entry.merged_into,
        f"superseded by {entry.superseded_by}": entry.superseded_by,
        "expired": entry.expired(clock.today()),
    }
    return ", ".join(name for name, holds in states.items() if holds)


def recalled(hits: Hits, stale: dict[str, str] | None = None) -> str:
    """The hits, a line each, within a budget. `stale` has, by key, why one may no longer hold."""
    lines: list[str] = []
    spent = 0
    for hit in hits:
        line = lesson(hit.entry, stale=(stale or {}).get(hit.entry.key, ""))
        if (spent := spent + count_tokens(line)) > _MOST_TOKENS:
            break
        lines.append(line)
    if left_out := hits.left_out + len(hits) - len(lines):
        lines.append(f"({left_out} more left out; {'see --json' if len(lines) < len(hits) else 'raise --top-k'})")
    return "\n".join(lines) or "No lesson matches."


def counted(entry: Entry) -> str:
    """What to say when an occurrence was counted."""
    said = f"Counted {inert(entry.ref)}: seen {entry.count}×."
    if entry.retired:
        return f"{said} It is retired; if it holds again: memloop retire {inert(entry.ref)} --undo"
    if why := state(entry):
        return f"{said} It is {why}, so it is not recalled."
    return said + _queued(entry)


def _queued(entry: Entry) -> str:
    return " Queued for a person to review." * entry.waiting(clock.today())


def prevented(entry: Entry) -> str:
    return f"{inert(entry.ref)} has now prevented {plural(entry.prevented, 'mistake')}."


def merged(ref: str, into: Entry) -> str:
    undo = f"To undo: memloop unmerge {inert(ref)}"
    return f"Merged into {inert(into.ref)}: seen {into.count}×.{_queued(into)} {undo}"


def logged(result: LogResult) -> str:
    """What `log` did, and on a second line the question that only the agent can answer."""
    entry = result.entry
    name = inert(entry.ref) if entry.id else f"{entry.kind} {entry.ref}"
    said = counted(entry) if result.repeated else f"Logged {name}.{_queued(entry)}"
    said += " A secret was redacted." * result.redacted
    said += f" The whole text is in {result.detail}" if result.detail else ""
    return f"{said}\n{_question(result)}" if result.similar else said


def _question(result: LogResult) -> str:
    def named(entry: Entry) -> str:
        contrary = " (seems to say the opposite)" * (entry.key in result.opposite)
        return f'{inert(entry.ref)} "{within(entry.what, 16)}"{contrary}'

    ref, only = result.entry.ref, inert(result.similar[0].ref) if len(result.similar) == 1 else "ID"
    merge = f"If it is the same lesson: memloop merge {ref} {only}"
    replace = f"If it no longer holds: memloop edit {ref} --supersedes {only}"
    contrary = [entry.key in result.opposite for entry in result.similar]
    advice = [merge] * (not all(contrary)) + [replace] * any(contrary)
    return f"Similar: {', '.join(map(named, result.similar))}. {' | '.join(advice)}"
