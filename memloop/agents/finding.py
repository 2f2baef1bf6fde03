"""What a checker reports, and how a finding keeps its identity while the lines around it move."""

from __future__ import annotations

import hashlib
import keyword
import re
from dataclasses import dataclass

_SCOPE = re.compile(r"\s{0,80}(?:(?:async|export|pub) ){0,2}(?:def|class|function|func|fn) [\w$ ]{1,80}")
_CALL = re.compile(r"(?<![\w$])((?:[A-Za-z_$][\w$]{0,60}\.)?[A-Za-z_$][\w$]{0,60})\(")
_STRING = re.compile(r"""(["'`])(?:\\.|(?!\1)[^\\])*\1?""")
_TOKEN = re.compile(r"[\w$]+|[^\w\s]{1,3}")
# Enough of a line to tell its shape; it also bounds the work on minified code.
_GLANCE = 200
HOT_SHARE = 0.01


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong in one place. Make it with `Source.finding`."""

    path: str
    line: int
    rule: str
    message: str
    pattern: str
    """The kind of finding: the rule, and what sets this case of it apart from others."""
    anchor: str
    """A digest of what was flagged, which stays the same when its line number does not."""
    weight: float = 0.5
    """How much it matters, from 0 to 1."""
    evidence: str = ""
    """A measurement behind the weight. Unlike the message, it may differ from run to run."""
    share: float | None = None
    """Its share of a profile's time, if the run had a profile."""

    @property
    def hot(self) -> bool:
        return self.share is not None and self.share >= HOT_SHARE


def digest(*parts: str) -> str:
    """A short name for some text, from which the text cannot be read back."""
    return hashlib.blake2b("\0".join(parts).encode("utf-8", "replace"), digest_size=8).hexdigest()


def anchors(lines: list[str]) -> list[str]:
    """For each line, its text without spacing and the definition that it follows."""
    found, scope = [], ""
    for line in lines:
        if opening := _SCOPE.match(line):
            scope = opening[0].strip()
        found.append(f"{scope}\0{''.join(line.split())}")
    return found


def shape(code: str) -> str:
    """What flagged code does, without its values: the function it calls, or else its first tokens."""
    code = _STRING.sub(' "" ', code[:_GLANCE])
    if call := _CALL.search(code):
        return f"{call[1]}()"
    return " ".join(map(_abstract, _TOKEN.findall(code.partition("#")[0])[:3]))


def _abstract(token: str) -> str:
    return token if keyword.iskeyword(token) or not re.match(r"[\w$]", token) else "_"
