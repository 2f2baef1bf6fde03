"""The rule that an entry proposes when nobody has worded one: an instruction, then its reason."""

import re

from memloop.ledger.entry import Entry
from memloop.match.commands import mentions, shell
from memloop.redact import redact
from memloop.text import clip, inert

_CATEGORIES = r"(?i)(correction|knowledge|pattern|gotcha|optimi[sz]ation|best.practice|insight|note|category)"
# Agents often report a fix ("used pnpm") where a rule must order it.
_REPORTED = (
    r"(?i)(use|remove|replace|change|move|update|upgrade|create|enable|disable|delete|rename)d"
    r"|(add|install|switch|pass|restart|check|call|export|wait|clear|import|mock|kill)ed"
)
_PRONOUN = r" (it|them|this|these|those|all|both)\b"
_IRREGULAR = {"ran": "run", "reran": "rerun", "pinned": "pin", "rebuilt": "rebuild", "wrapped": "wrap"}


def propose(entry: Entry) -> str:
    """One line, fit for an instruction file."""
    what, action = _sentence(entry.what.partition(" — ")[0], 200), _sentence(entry.action, 400)
    subject = _sentence(entry.subject, 120)
    titled = entry.multiline or entry.note("subject") == "title"
    if entry.kind == "error" and not titled:
        command = subject if "`" in subject else f"`{subject}`"
        if action:
            return f"{_imperative(action, subject)} ({command} fails: {what})."
        return f"Before you run {command}, guard against this failure: {what}."
    topic = "" if titled or re.match(_CATEGORIES, subject) else f"{subject}: "
    if action:
        return f"{_imperative(action, subject)} ({topic}{what})." if what else f"{_imperative(action, subject)}."
    return f"{'Avoid this' if entry.kind == 'error' else 'Remember'}: {topic}{what or subject}."


def _sentence(text: str, length: int) -> str:
    return re.sub(r"(?<![ .])[.。]$", "", clip(" ".join(inert(redact(text)).split()), length))


def _imperative(action: str, subject: str) -> str:
    """A fix in the imperative, with its command set off."""
    first, space, rest = action.partition(" ")
    if reported := re.fullmatch(_REPORTED, first):
        first = reported[1] or reported[2]
    action = _IRREGULAR.get(first.lower(), first) + space + rest
    for start, end, command in mentions.mentions(action)[:1]:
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
