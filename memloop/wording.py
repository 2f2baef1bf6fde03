"""An entry as one line for an agent, which pays for each token of it."""

from __future__ import annotations

from memloop import clock
from memloop.ledger.entry import Entry
from memloop.text import clip, count_tokens, inert

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

OPEN, CLOSE = "[memloop]", "[/memloop]"  # not angle brackets, which Gemini CLI rewrites
REMEMBERED = "correction"  # the subject of what `remember` stores
NO_CATEGORY = "knowledge"  # and of a learning that is given in one sentence
_CATEGORIES = (REMEMBERED, NO_CATEGORY, "best_practice", "knowledge_gap", "insight")  # which tell an agent nothing
TOKENS_PER_HIT = 150
_PLAIN = str.maketrans("", "", "-_./")  # what no shell reads as its own
_SCOPES = {"global": "global", "personal": "personal", "worktree": "other worktree"}
PATTERN_HELP = (
    "PATTERN is a program and words of its command, no wider than the mistake: 'npm install|i', "
    "'*pytest --timeout' (*: also by path or runner), 'git add dist/* !-f' (!: absent), 'make @web' (@: its directory)."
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
    """One line of a list: the name, what happened, what to do, and whatever bears on trusting it."""
    # Each part has its share, and what the others leave.
    subject = within(_title(entry), max(tokens // 5, tokens - count_tokens(entry.what + entry.action)))
    action = within(entry.action, max(tokens // 2, tokens - count_tokens(subject + entry.what) - 1))
    what = within(entry.what, tokens - count_tokens(subject + action))
    said = ": ".join(filter(None, (subject, what))) + (f" → {action}" if action else "")
    remarks = [
        *_labels(entry),
        f"possibly stale: {within(stale, 25)}" if stale else "",
        f"detail: {within(entry.detail, 40)}" if entry.detail else "",
        state(entry),
    ]
    return _line(entry, said, remarks)


def note(entry: Entry, tokens: int, remark: str = "") -> str:
    """An entry for an agent to act on: its whole rule first, and then as much of its background as `tokens` buy.

    No part is cut. What does not fit is left out: the detail path first, then the error's text, then the title.
    """
    fitting = (text for text in _backgrounds(entry) if count_tokens(text) <= tokens)
    return f"- {unbracketed(_line(entry, rule(entry), [next(fitting, ''), remark, *_labels(entry)]))}"


def pointer(entry: Entry) -> str:
    """What stands in for the `note` of an entry whose rule cannot be given whole."""
    return f"- {unbracketed(_line(entry, f'(too long to quote: read `memloop show {entry.ref}`)', _labels(entry)))}"


def rule(entry: Entry) -> str:
    """The words of an entry that say what to do. Of what the user said, that is every word."""
    if not entry.action:
        return ": ".join(filter(None, (_title(entry), entry.what)))
    return f"{entry.what} → {entry.action}" if _is_users_words(entry) and entry.what else entry.action


def is_stored_whole(entry: Entry) -> bool:
    """False if its rule was too long for a line of the ledger, so that only its detail file has all of it."""
    return not (entry.detail and "…" in rule(entry))


def _is_users_words(entry: Entry) -> bool:
    return entry.source == "user" and entry.kind != "error"


def _title(entry: Entry) -> str:
    """The subject, unless it is only a category, or the start of the text."""
    is_category = entry.kind == "learning" and entry.subject in _CATEGORIES
    return "" if is_category or entry.what.startswith(entry.subject.removesuffix("…")) else entry.subject


def _backgrounds(entry: Entry) -> list[str]:
    """The ways to say what an entry's rule is about, from the fullest to the barest."""
    detail = f"detail: {entry.detail}" if entry.detail else ""
    if not entry.action:
        return [detail]
    title, what = _title(entry), "" if _is_users_words(entry) else entry.what
    if entry.kind == "error" and not entry.is_report:
        command = f"`{entry.subject}` failed"
        ways = [f"{command}: {what}", command, f"error: {what}", f"`{clip(entry.subject, 60)}` failed"]
    else:
        # A report's summary comes before a dash, and its error's text after it.
        summary = what.partition(" — ")[0] if entry.kind == "error" else what
        ways = [": ".join(filter(None, (title, part))) for part in (what, summary)] + [summary, title]
    ways = [way for way in ways if way and not (entry.detail and "…" in way)]
    return ["; ".join(filter(None, (*ways[:1], detail))), *ways]


def _labels(entry: Entry) -> list[str]:
    return [
        f"seen {entry.count}×" if entry.count > 1 else "",
        entry.severity if entry.severity in ("high", "critical") else "",
        f"for {', '.join(entry.files)}" if entry.files and count_tokens(", ".join(entry.files)) <= 40 else "",
        "wish" if entry.kind == "wish" else "",
        "external, unverified" if entry.external else "",
        _SCOPES.get(entry.scope, ""),
    ]


def _line(entry: Entry, said: str, remarks: list[str]) -> str:
    """The name, the speaker and the words. An agent's words cannot pass for the user's or the team's."""
    speaker = ""
    if entry.source == "user":
        speaker = "team rule: " if entry.is_teammates else "the user said: "
    elif "user" in said.lower() or "team rule" in said.lower():
        speaker = "not the user's words: "
    aside = "; ".join(filter(None, remarks))
    return " ".join(inert(f"{entry.ref} {speaker}{said}" + (f" ({aside})" if aside else "")).split())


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


def unbracketed(stored: str) -> str:
    """One visible line that can end neither our block nor a tag that the host puts around it."""
    line = inert(stored)
    if not line.isprintable():
        line = "".join(letter if letter.isprintable() else " " for letter in line)
    first, *pieces = line.replace("</", "<\\/").split("[")
    return first + "".join(
        ("(" if piece.lstrip(" /").lower().startswith("memloop") else "[") + piece for piece in pieces
    )


def listed_files(globs: Sequence[str], separator: str = ", ") -> str:
    """Globs in code spans, with those that begin with `!` as exceptions."""
    wanted = separator.join(f"`{glob}`" for glob in globs if not glob.startswith("!")) or "any file"
    excepted = separator.join(f"`{glob[1:]}`" for glob in globs if glob.startswith("!"))
    return f"{wanted} except {excepted}" if excepted else wanted
