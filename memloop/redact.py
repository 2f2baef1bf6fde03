"""Takes secrets and the home directory out of text before it is stored.

A secret is known by its shape (a vendor's prefix) or by its place (after `password=`, inside a URL).
Randomness alone is no sign: commit hashes and UUIDs must survive.
"""

from __future__ import annotations

import os
import re

from memloop import secret_rules as rules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from memloop.secret_rules import Judge

MARK = "[REDACTED]"
_NESTING = 2  # how deep a secret is looked for inside values that are none, as in `key="--token=…"`


def redact(text: str) -> str:
    """`text` with each secret replaced by a mark, and the home directory by `~`."""
    return _shorten_home(_without_secrets(text)[0])


def secrets_in(text: str) -> list[str]:
    """The kinds of secret that `redact` would take out."""
    return _without_secrets(text)[1]


def _without_secrets(text: str) -> tuple[str, list[str]]:
    kinds = []
    for kind, pattern, judge in _rules_for(text):
        pieces, done = [], 0
        for start, end in _spans(re.compile(pattern, re.ASCII), judge, text, (0, len(text)), _NESTING):
            pieces += [text[done:start], MARK]
            done = end
        if pieces:
            kinds.append(kind)
            text = "".join(pieces) + text[done:]
    return text, list(dict.fromkeys(kinds))


def _rules_for(text: str) -> Iterator[tuple[str, str, Judge]]:
    """The rules whose cues are in `text`. Compiling all of them would take longer than a hook may."""
    lowered = text.lower()
    if "private key" in lowered:
        yield "private key", rules.PRIVATE_KEY, rules.always
    for kind, prefixes, body in rules.TOKENS:
        if present := "|".join(re.escape(prefix) for prefix in prefixes.split() if prefix in text):
            yield kind, f"{rules.WORD_START}(?P<secret>(?:{present})(?P<body>{body}))", rules.is_token
    for kind, cues, pattern, judge in rules.PLACES:
        if any(cue in lowered for cue in cues):
            yield kind, pattern, judge


def _spans(
    pattern: re.Pattern[str], judge: Judge, text: str, within: tuple[int, int], depth: int
) -> Iterator[tuple[int, int]]:
    for match in pattern.finditer(text, *within):
        span = match.span(rules.secret_group(match))
        if judge(match):
            yield span
        elif depth:
            yield from _spans(pattern, judge, text, span, depth - 1)


def _shorten_home(text: str) -> str:
    home = os.path.expanduser("~").rstrip("/\\")
    parts = home.replace("\\", "/").split("/")
    if len(parts) < 2 or parts[-1] not in text:
        return text
    # Windows paths come with either slash, and with doubled backslashes inside JSON.
    spelling = r"(?:/|\\{1,2})".join(map(re.escape, parts)) if "\\" in home else re.escape(home)
    return re.sub(rf"(?<![\w.~-]){spelling}(?![\w-]|\.\w)", "~", text, flags=re.ASCII)
