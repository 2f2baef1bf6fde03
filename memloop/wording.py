"""An entry as one line for an agent, which pays for each token of it."""

from memloop import clock
from memloop.ledger.entry import Entry
from memloop.text import clip, count_tokens, inert

OPEN, CLOSE = "[memloop]", "[/memloop]"  # not angle brackets, which Gemini CLI rewrites
REMEMBERED = "correction"  # the subject of what `remember` stores
NO_CATEGORY = "knowledge"  # and of a learning that is given in one sentence
TOKENS_PER_HIT = 150
_PLAIN = str.maketrans("", "", "-_./")  # what no shell reads as its own
_SCOPES = {"global": "global", "worktree": "other worktree", "spare": "not in this checkout"}
PATTERN_HELP = (
    "PATTERN is a program and words of its command, as wide as the mistake: 'npm install|i', "
    "'*pytest !--ignore*' (*: also by path or runner; !: absent), 'make @web' (@: its directory)."
)


def quoted(word: str, *, always: bool = False, powershell: bool = False) -> str:
    """`word` as one argument of a line that is to be run, in a POSIX shell or in PowerShell."""
    if word.isascii() and word.translate(_PLAIN).isalnum() and not always:
        return word
    # PowerShell takes typographic quotes for quotes too.
    escapes = {ord(mark): mark + mark for mark in "'‘’‚‛"} if powershell else {ord("'"): "'\\''"}
    return f"'{word.translate(escapes)}'"


def within(text: str, tokens: int) -> str:
    """`text` as one inert line that costs about `tokens` at most."""
    text = clip(" ".join(inert(text[: tokens * 16]).split()), tokens * 4)
    cost = count_tokens(text)
    return text if cost <= tokens else clip(text, len(text) * tokens // cost)


def lesson(entry: Entry, tokens: int = TOKENS_PER_HIT, *, stale: str = "") -> str:
    """One line: the name, what happened, what to do, and whatever bears on trusting it."""
    subject = "the user said" if entry.source == "user" and entry.subject == REMEMBERED else entry.subject
    if entry.kind == "learning" and subject == NO_CATEGORY:
        subject = ""
    # Each part has its share, and what the others leave.
    subject = within(subject, max(tokens // 5, tokens - count_tokens(entry.what + entry.action)))
    action = within(entry.action, max(tokens // 2, tokens - count_tokens(subject + entry.what) - 1))
    what = within(entry.what, tokens - count_tokens(subject + action))
    notes = [
        f"seen {entry.count}×" if entry.count > 1 else "",
        entry.severity if entry.severity in ("high", "critical") else "",
        f"for {within(', '.join(entry.folders), 25)}" if entry.folders else "",
        "wish" if entry.kind == "wish" else "",
        "external, unverified" if entry.external else "",
        _SCOPES.get(entry.scope, ""),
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


def block(lines: list[str]) -> str:
    """Lines between the marks that surround all that hooks say to a model."""
    return "\n".join([f"{OPEN} {lines[0]}", *lines[1:], CLOSE])


def note(entry: Entry, tokens: int) -> str:
    """An entry in at most `tokens`, unless its name and labels alone take more."""
    allowed = tokens
    while count_tokens(line := f"- {unbracketed(lesson(entry, allowed))}") > tokens and allowed > 20:
        allowed -= 8
    return line


def unbracketed(stored: str) -> str:
    """One visible line that can end neither our block nor a tag that the host puts around it."""
    line = inert(stored[:3000])
    if not line.isprintable():
        line = "".join(letter if letter.isprintable() else " " for letter in line)
    first, *pieces = line.replace("</", "<\\/").split("[")
    return first + "".join(
        ("(" if piece.lstrip(" /").lower().startswith("memloop") else "[") + piece for piece in pieces
    )
