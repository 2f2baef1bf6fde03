"""The rule that an entry proposes when nobody has worded one: an instruction, then its reason."""

from __future__ import annotations

import re

from memloop.ledger.entry import Entry
from memloop.redact import redact
from memloop.text import clip, inert

_CATEGORIES = r"(?i)(correction|knowledge|pattern|gotcha|optimi[sz]ation|best.practice|insight|note|category)"
_COMMAND = r"[\w./~$-]+( [\w./~$=:@*&|'\"-]+)*"
_PROGRAMS = (
    "apt apt-get bash brew bun bundle cargo cd chmod cmake conda cp docker export git go gradle kubectl make"
    " mkdir mvn node npm npx pip pipx pnpm poetry pytest python python3 rm ruff sed sh source sudo tar uv yarn"
)
# Agents often report a fix ("used pnpm") where a rule must order it.
_IMPERATIVES = {
    "ran": "run",
    "reran": "rerun",
    **{
        verb + "d": verb
        for verb in ["use", "remove", "replace", "change", "move", "update", "upgrade", "create", "enable", "disable"]
    },
    **{verb + "ed": verb for verb in ["add", "install", "switch", "pass", "restart", "check", "call", "export", "wait"]},
}


def propose(entry: Entry) -> str:
    """One line, fit for an instruction file."""
    what, action = _sentence(entry.what.partition(" — ")[0], 200), _sentence(entry.action, 400)
    subject = clip(" ".join(inert(redact(entry.subject)).split()), 120)
    is_command = entry.kind == "error" and not entry.multiline
    shown = f"`{subject}`" if is_command and "`" not in subject else subject
    if not action:
        if entry.kind != "error":
            return f"Remember: {what or subject}."
        return (
            f"Before you run {shown}, guard against this failure: {what}."
            if is_command
            else f"Avoid this: {what}."
        )
    order = _order(action)
    if is_command:
        return f"{order} ({shown} fails: {what})."
    topic = "" if entry.multiline or re.match(_CATEGORIES, subject) else f"{subject}: "
    return f"{order} ({topic}{what})." if what else f"{order}."


def _sentence(text: str, length: int) -> str:
    return clip(" ".join(inert(redact(text)).split()), length).rstrip(".。")


def _order(action: str) -> str:
    first, space, rest = action.partition(" ")
    if re.fullmatch("`[^`]+`", action):
        return f"Run {action}"
    prose = first in ("make", "go") and rest.startswith(("sure", "the ", "a ", "to "))
    if (first in _PROGRAMS.split() or first.startswith("./") or "=" in first) and not prose:
        return (
            f"Run `{action}`"
            if re.fullmatch(_COMMAND, action) and len(action.split()) <= 8
            else f"Run {action}"
        )
    first = _IMPERATIVES.get(first.lower(), first)
    return (first.capitalize() if first.isalpha() and first.islower() else first) + space + rest
