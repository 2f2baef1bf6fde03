"""A rule as Markdown that says the same after any formatter: what looks like markup becomes code."""

import re

from memloop.match.commands import mentions

# Code, and the markup that a person plainly meant: bold words and links.
_MEANT = (
    r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)"
    r"|(?<!\S)\*\*\w[^*`<\\\[]*(?<!\s)\*\*(?=[\s.,:;!?)]|$)"
    r"|(?<!\S)\[[\w .-]+\]\([^\s()]+\)"
)
_MARKUP = r"[*\\`\[\]<]|~.*~|&#?\w+;|(?<![^\W_])_|_(?![^\W_])|\$.*\$"


def protected(rule: str) -> str:
    """`rule` with each command or word that holds Markdown's punctuation in a code span."""
    pieces, done = [], 0
    for meant in re.finditer(_MEANT, rule):
        pieces += [_protect_prose(rule[done : meant.start()]), meant[0]]
        done = meant.end()
    pieces.append(_protect_prose(rule[done:]))
    joined = ""
    for piece in filter(None, pieces):  # Two code spans that touch would read as one.
        joined += f" {piece}" if joined.endswith("`") and piece.startswith("`") else piece
    return joined


def _protect_prose(prose: str) -> str:
    pieces, done = [], 0
    for start, end, _ in () if "`" in prose else mentions.mentions(prose):
        if re.search(_MARKUP, prose[start:end]):
            pieces += [_protect_words(prose[done:start]), _code(prose[start:end])]
            done = end
    return "".join(pieces) + _protect_words(prose[done:])


def _protect_words(prose: str) -> str:
    return re.sub(r"\S+", lambda word: _code(word[0]) if re.search(_MARKUP, word[0]) else word[0], prose)


def _code(words: str) -> str:
    """A code span, with the punctuation of the sentence around it left outside."""
    start = 1 if words.startswith("(") and ")" not in words else 0
    body = re.sub(r"(?<![./])[.,;:]$", "", words[start:])
    if body.endswith(")") and "(" not in body:
        body = body[:-1]
    fence = "`" * (max(map(len, re.findall("`+", body)), default=0) + 1)
    pad = " " if "`" in body else ""
    return f"{words[:start]}{fence}{pad}{body}{pad}{fence}{words[start + len(body) :]}"
