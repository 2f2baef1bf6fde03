"""Any text as a cell of a line. Only what looks like syntax is escaped, so `grep -F` finds most commands."""

import re

from memloop.text import UNSAFE

RESERVED = (
    "id|count|prevented|requested|severity|source|expires|detail|status|supersedes|key|merged|muted|target|evidence"
)
_WORDS = tuple(RESERVED.split("|"))
# Both match any run of backslashes: escaping adds one and reading removes one, so text with them round-trips.
_FREE_PIPE = r"(?<!\S)(\\*)\|(?!\S)"
_RESERVED_KEY = rf"(?i)(?<![a-z0-9_])((?:{RESERVED})\s*)(\\*):"


def escape(text: str) -> str:
    """`text` as one line that holds no separator and no field."""
    if not text.isprintable() or "&#" in text or text != text.strip():
        text = re.sub(rf"[{UNSAFE}]|&(?=#[0-9]{{1,7}};)|\A\s|\s\Z", lambda found: f"&#{ord(found[0])};", text)
    if "</" in text:  # These would end the `<pre>` that keeps formatters off a ledger.
        text = re.sub("(?i)<(?=/(?:pre|script|style|textarea)>)", "&#60;", text)
    if "|" in text:
        text = re.sub(_FREE_PIPE, r"\\\1|", text)
    return re.sub(_RESERVED_KEY, r"\1\\\2:", text) if ":" in text and _may_name_field(text) else text


def _may_name_field(text: str) -> bool:
    """False if no colon follows a reserved word, which is much quicker to see than with the pattern."""
    parts = text.replace("İ", "i").upper().lower().split(":")[:-1]  # as the pattern ignores case
    return any(part.rstrip("\\").rstrip().endswith(_WORDS) for part in parts)


def unescape(cell: str) -> str:
    """The text that `escape` was given."""
    if "\\:" in cell:
        cell = re.sub(_RESERVED_KEY, lambda found: f"{found[1]}{found[2][1:]}:", cell)
    if "\\|" in cell:
        cell = re.sub(_FREE_PIPE, lambda found: f"{found[1][1:]}|", cell)
    return re.sub("&#([0-9]{1,7});", _character, cell) if "&#" in cell else cell


def _character(reference: re.Match[str]) -> str:
    code = int(reference[1])
    return chr(code) if code < 0x110000 and not 0xD800 <= code < 0xE000 else reference[0]
