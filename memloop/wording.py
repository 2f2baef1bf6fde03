"""An entry as one line for an agent, which pays for each token of it."""

from memloop import clock
from memloop.ledger.entry import Entry
from memloop.text import clip, count_tokens, inert

TOKENS_PER_HIT = 150
PATTERN_HELP = (
    "PATTERN is a program and words of its command, as wide as the mistake: 'npm install|i', "
    "'pytest !PYTHONPATH=*' (!: absent), 'make @web' (@: its directory)."
)


def quoted(word: str, *, always: bool = False) -> str:
    """`word` as one argument of a line that the agent is to run."""
    if word.isascii() and word.replace("-", "").isalnum() and not always:
        return word
    return "'" + word.replace("'", "'\\''") + "'"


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
        f"for {within(', '.join(entry.folders), 25)}" if entry.folders else "",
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
    """The reasons why an entry is not recalled, joined by commas; empty if it is."""
    states = {
        "retired": entry.retired,
        "archived": entry.archived,
        f"merged into {entry.merged_into}": entry.merged_into,
        f"superseded by {entry.superseded_by}": entry.superseded_by,
        "expired": entry.expired(clock.today()),
    }
    return ", ".join(name for name, holds in states.items() if holds)
