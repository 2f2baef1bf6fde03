"""Takes secrets and the home directory out of text before it is stored.

A secret is known by its shape (a vendor's prefix), by its place (after `password=`, inside a URL), or as a random
word near a telling name. Randomness alone is no sign: commit hashes and UUIDs must survive.
"""

from __future__ import annotations

import os
import re

from memloop.redact import secret_rules as rules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

MARK = "[REDACTED]"
_PASSES = 3  # taking one secret out can change how the text around it reads
_LONGEST_NAME = 80  # characters, with what may stand between it and its sign
_NESTING = 2  # how deep a secret is looked for inside values that are none, as in `key="--token=…"`


def redact(text: str) -> str:
    """`text` with each secret replaced by a mark, and the home directory by `~`."""
    return _shorten_home(_without_secrets(text)[0])


def redact_together(texts: Iterable[str]) -> list[str]:
    """`redact` for the texts of one entry, where one may name the secret that another holds."""
    cleaned = [redact(text) for text in texts]
    line, start = " | ".join(cleaned), 0
    for number, text in enumerate(cleaned):
        spans = list(_spans(rules.LONG_WORD, "is_near_a_name", line, (start, start + len(text)), 0))
        for first, last in reversed(spans):
            cleaned[number] = cleaned[number][: first - start] + MARK + cleaned[number][last - start :]
        start += len(text) + len(" | ")
    return cleaned


def secrets_in(text: str) -> list[str]:
    """The kinds of secret that `redact` would take out."""
    return _without_secrets(text)[1]


def _without_secrets(text: str) -> tuple[str, list[str]]:
    kinds: list[str] = []
    for _ in range(_PASSES):
        before = text
        for kind, pattern, judge, command in _rules_for(text):
            pieces, done = [], 0
            for stretch in _arguments_of(command, text) if command else [(0, len(text))]:
                for start, end in _spans(pattern, judge, text, stretch, _NESTING):
                    pieces += [text[done:start], MARK]
                    done = end
            if pieces:
                kinds.append(kind)
                text = "".join(pieces) + text[done:]
        if text == before:
            break
    return text, list(dict.fromkeys(kinds))


def _rules_for(text: str) -> Iterator[tuple[str, str, str, str | None]]:
    """Kind, pattern, judge and command, if any, of each rule whose cues are in `text`.

    Compiling all the rules would take longer than a hook may.
    """
    lowered = text.lower()
    if "private key" in lowered:
        yield "private key", rules.PRIVATE_KEY, "always", None
    for kind, prefixes, body in rules.TOKENS:
        if found := [*filter(text.__contains__, prefixes.split())]:
            present = "|".join(map(re.escape, found))
            yield kind, f"{rules.WORD_START}(?P<secret>(?:{present})(?P<body>{body}))", "is_token", None
    for kind, cues, pattern, judge in rules.PLACES:
        source = _assigned_names(text) if kind == rules.ASSIGNED else lowered
        if any(map(source.__contains__, cues)):
            yield kind, pattern, judge, None
    if labels := rules.labels_in(lowered):
        yield "labelled password", f"(?P<name>{labels}){rules.AFTER_A_LABEL}", "is_labelled", None
    if labels or any(map(lowered.__contains__, rules.NEAR_CUES)):
        yield "random word near the name of a secret", rules.LONG_WORD, "is_near_a_name", None
    if any(map(lowered.__contains__, rules.PAIR_CUES)) and any(map(lowered.__contains__, rules.NAME_CUES)):
        for pattern in rules.PAIRS:
            yield "named secret", pattern, "is_paired_secret", None
    for cues, command, flag, judge in rules.COMMANDS:
        if any(map(lowered.__contains__, cues)):
            yield "password argument", flag + rules.VALUE, judge, command


def _assigned_names(text: str) -> str:
    """The words that stand before a `:` or `=`, in lower case, with a space after each of their parts."""
    parts = text.replace("=", ":").replace("：", ":").split(":")[:-1]
    words = [part[-_LONGEST_NAME:].rstrip(" \t\\\"']*").rpartition(" ")[2] for part in parts]
    return " ".join(["", *words, ""]).lower().replace("_", " ")


def _arguments_of(command: str, text: str) -> list[tuple[int, int]]:
    """Where the arguments stand, for each use of `command` in `text`."""
    uses = re.finditer(rf"(?<![\w-])(?:{command}){rules.ARGUMENTS}", text, re.ASCII)
    return [use.span("arguments") for use in uses]


def _spans(pattern: str, judge: str, text: str, within: tuple[int, int], depth: int) -> Iterator[tuple[int, int]]:
    """Where the secrets stand that `pattern` finds `within` a stretch of `text`."""
    # The value is the dearest part of a pattern to compile, and most texts lack what comes before it.
    if not re.compile(pattern.partition(rules.VALUE)[0], re.ASCII).search(text, *within):
        return
    from memloop.redact import judges

    for match in re.compile(pattern, re.ASCII).finditer(text, *within):
        span = match.span(judges.secret_group(match))
        if getattr(judges, judge)(match):
            yield span
        elif depth and span != match.span():
            yield from _spans(pattern, judge, text, span, depth - 1)


def _home() -> str:
    return os.path.expanduser("~").rstrip("/\\")


def _shorten_home(text: str) -> str:
    home = _home()
    parts = home.replace("\\", "/").split("/")
    if len(parts) < 2 or parts[-1] not in text:
        return text
    # Windows paths come with either slash, and with doubled backslashes inside JSON.
    spelling = r"(?:/|\\{1,2})".join(map(re.escape, parts)) if "\\" in home else re.escape(home)
    return re.sub(rf"(?<![\w.~-]){spelling}(?![\w-]|\.\w)", "~", text, flags=re.ASCII)
