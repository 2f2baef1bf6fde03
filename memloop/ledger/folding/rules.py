"""The rule that an entry proposes when nobody has worded one: an instruction, then its reason."""

import re

from memloop.ledger import keys
from memloop.ledger.entry import Entry
from memloop.match.commands import shell, traps
from memloop.redact import redact
from memloop.text import inert

_CATEGORIES = r"(?i)(correction|knowledge|pattern|gotcha|optimi[sz]ation|best.practice|insight|note|category)"
# Agents often report a fix ("used pnpm") where a rule must order it.
_REPORTED = (
    r"(?i)(use|remove|replace|change|move|update|upgrade|create|enable|disable|delete|rename)d"
    r"|(add|install|switch|pass|restart|check|call|export|wait|clear|import|mock|kill)ed"
)
_PRONOUN = r" (it|them|this|these|those|all|both)\b"
_IRREGULAR = {"ran": "run", "reran": "rerun", "pinned": "pin", "rebuilt": "rebuild", "wrapped": "wrap"}
# Characters that take no room on a screen, though a model reads them.
_INVISIBLE = (
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2060-\u2065\u206a-\u206f\u3164"
    "\ufe00-\ufe0f\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)
_JOINERS = ("\u200c", "\u200d", "\ufe0f", "\ufe0f\u200d")  # part of the spelling in Persian, Hindi and emoji
_SENTENCE_END = r"(?<!\be\.g)(?<!\bi\.e)(?<!\s\d)(?<!^\d)[.!?](?= )|[。！？]"
_LONGEST_REASON, _LONGEST_INSTRUCTION = 200, 800


def propose(entry: Entry) -> str:
    """One line, fit for an instruction file. No part of it is cut short: a long reason is left out."""
    subject, action = _clean(entry.subject), _clean(entry.action)
    titled = entry.multiline or entry.note("subject") == "title"
    if entry.kind == "learning" and entry.source == "user" and not action and re.match(_CATEGORIES, subject):
        said = visible(redact(visible(entry.what)))
        return said if len(said) <= _LONGEST_INSTRUCTION else f"{_whole(said, entry)}."
    what = _clean(entry.what.partition(" — ")[0] if entry.multiline else entry.what)
    if len(subject) > _LONGEST_REASON:
        subject, titled = "", True
    failed = entry.kind == "error" and not titled
    command = subject if "`" in subject else f"`{subject}`"
    topic = "" if titled or re.match(_CATEGORIES, subject) else f"{subject}: "
    if not action:
        if failed:
            return f"Before you run {command}, guard against this failure: {_whole(what, entry)}."
        return f"{'Avoid this' if entry.kind == 'error' else 'Remember'}: {topic}{_whole(what or subject, entry)}."
    instruction, reason = _imperative(_whole(action, entry), subject), _opening(what, _LONGEST_REASON)
    if failed:
        reason = f"{command} fails: {reason}" if reason else f"{command} fails otherwise"
    elif _reason_helps(subject, reason, action):
        reason = topic + reason
    else:
        return f"{topic}{instruction}."
    return f"{instruction} ({reason})."


def basis(entry: Entry) -> str:
    """A digest of all that a rule is worded from."""
    return keys.digest(*entry.texts, *entry.files)


def _reason_helps(subject: str, reason: str, action: str) -> bool:
    """A correction's `what` only tells of the slip, so it is kept just where the action refers to it."""
    if not reason or reason.casefold() in action.casefold():
        return False
    return subject.lower() != "correction" or bool(re.search(rf"{_PRONOUN}| (that|instead)$", action))


def visible(text: str) -> str:
    """`text` as one line in which a person sees all that a model would read."""
    return " ".join(inert(without_invisible(text)).split())


def without_invisible(text: str) -> str:
    """`text` without tag characters, zero-width spaces and their like."""

    def kept(run: re.Match[str]) -> str:
        return run[0] if run[0] in _JOINERS and not run.string[run.start() - 1 : run.start()].isascii() else ""

    return text if text.isascii() else re.sub(_INVISIBLE, kept, text)


def _clean(text: str) -> str:
    return re.sub(r"(?<![ .])[.。]$", "", visible(redact(visible(text))))


def _opening(text: str, length: int) -> str:
    """As many of the first sentences as fit in `length`, without the last full stop. It may be none."""
    if len(text) <= length:
        return text
    ends = [end.start() for end in re.finditer(_SENTENCE_END, text[: length + 1])]
    return text[: max((end for end in ends if text.count("`", 0, end) % 2 == 0), default=0)]


def _whole(text: str, entry: Entry) -> str:
    """`text`, or if that is too long for a rule, its first sentences and where to read on."""
    if len(text) <= _LONGEST_INSTRUCTION:
        return text
    if opening := _opening(text, _LONGEST_INSTRUCTION // 2):
        return f"{opening}. For the rest, see `memloop show {entry.key}`"
    return f"see `memloop show {entry.key}`"


def _imperative(action: str, subject: str) -> str:
    """A fix in the imperative, with its command set off."""
    first, space, rest = action.partition(" ")
    if reported := re.fullmatch(_REPORTED, first):
        first = reported[1] or reported[2]
    action = _IRREGULAR.get(first.lower(), first) + space + rest
    for start, end, command in traps.mentions(action)[:1]:
        quoted = action[start] == "`"
        opens = action[:start].lower() == "run " or (start == 0 and (end == len(action) or not quoted))
        if opens and (quoted or _is_command(command, subject)):
            return f"Run `{command}`{action[end:]}"
    first, space, rest = action.partition(" ")
    return (first.capitalize() if first.isalpha() and first.islower() else first) + space + rest


def _is_command(words: str, subject: str) -> bool:
    """True for "pnpm install"; false for "increase timeout" and "convert them"."""
    own = {command.program for command in shell.parse(subject)}
    first = shell.parse(words)[:1]
    return any(command.evident or command.program in own for command in first) and not re.search(_PRONOUN, words)
