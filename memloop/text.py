"""Bytes to text and text to screen: decoding, and showing text safely."""

import json
import re

from memloop.errors import InvalidInput

MAX_TEXT = 1_000_000
BOMS = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}

# Controls, line separators, direction overrides, the BOM and lone surrogates: none may reach a screen.
UNSAFE = "\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff"
_UNSHOWN = f"[{UNSAFE}\U000e0000-\U000e007f]"  # with the tag characters, which only a model can read
_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][0-9A-B])"


def decode(data: bytes) -> str:
    """The text of UTF-8 or UTF-16 bytes, without a BOM. What is neither becomes U+FFFD."""
    return data.decode(json.detect_encoding(data), "replace")


def encode(text: str) -> bytes:
    """UTF-8, in which bytes that were read with "surrogateescape" come back as they were."""
    return text.encode("utf-8", "surrogateescape")


def legible(text: str) -> str:
    """`text` with U+FFFD for each lone surrogate, which can be neither printed nor stored."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return re.sub("[\ud800-\udfff]", "\ufffd", text)
    return text


def codec(data: bytes) -> str:
    """The encoding to write to a file in: UTF-16 in the byte order of its BOM, or else UTF-8."""
    return BOMS.get(data[:2], "utf-8")


def line_end(data: bytes) -> str:
    """The line end that a file uses, judged by its first line."""
    at = data.find(b"\n")
    return "\r\n" if data[: max(at, 0)].endswith((b"\r", b"\r\0")) else "\n"


def strip_escapes(text: str) -> str:
    """`text` without terminal colours, cursor moves and links."""
    return re.sub(_ESCAPE_SEQUENCE, "", text) if "\x1b" in text else text


def inert(text: str) -> str:
    """`text` as one line that can do nothing to a terminal."""
    if text.isprintable():
        return text
    return re.sub(f"{_UNSHOWN}+", " ", strip_escapes(legible(text))).strip()


def inert_lines(text: str) -> str:
    """Like `inert`, but keeps line breaks and indentation."""
    lines = strip_escapes(legible(text)).replace("\r\n", "\n").expandtabs(4).split("\n")
    return "\n".join(line if line.isprintable() else re.sub(_UNSHOWN, " ", line) for line in lines)


def clip(text: str, length: int) -> str:
    """At most `length` characters, with an ellipsis where some were cut."""
    return text if len(text) <= length else text[: max(0, length - 1)].rstrip() + "…"


def both_ends(text: str, length: int, gap: str = "\n") -> str:
    """`text` without its middle if it is longer than `length`: programs and people say most at the ends."""
    if len(text) <= length:
        return text
    half = (length - len(gap)) // 2
    return text[:half] + gap + text[len(text) - half :]


def count_tokens(text: str) -> int:
    """An estimate of what a model is charged: four ASCII characters a token, any other character one."""
    plain = len(text.encode("ascii", "ignore"))
    return (plain + 3) // 4 + len(text) - plain


def names(text: str) -> frozenset[str]:
    """The words of `text` as a set: long lists read better this way."""
    return frozenset(text.split())


def plural(number: int, noun: str, nouns: str = "") -> str:
    """A number with its noun in the right form."""
    return f"{number:,} {noun if number == 1 else nouns or noun + 's'}"


def check_size(text: str, name: str) -> None:
    """Refuse a text that is past the limit."""
    if len(text) > MAX_TEXT:
        raise InvalidInput(
            f"{name} has {len(text):,} characters and the limit is {MAX_TEXT:,}; pass the lines that matter"
        )


def recoded(text: str) -> str:
    """`text` with undecodable bytes read, line by line, as GBK or else Windows-1252."""
    if text.isascii() or legible(text) == text:
        return text
    return "\n".join(map(_recoded_line, text.split("\n")))


def _recoded_line(line: str) -> str:
    line = re.sub("[\ud800-\udc7f\udd00-\udfff]", "\ufffd", line)
    if not re.search("[\udc80-\udcff]", line):
        return line
    # Western text has lone high bytes, or two inside a word, as in "Größe". GBK has them in pairs.
    if re.search("(?<![A-Za-z])[\udc80-\udcff][^\x00-\x7f]", line):
        try:
            return encode(line).decode("gbk")
        except UnicodeDecodeError:
            pass
    return re.sub("[\udc80-\udcff]+", lambda bad: encode(bad[0]).decode("cp1252", "replace"), line)
