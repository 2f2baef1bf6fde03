"""Bytes to text and text to screen: decoding files as people save them, and showing text safely."""

from __future__ import annotations

import re

from memloop.errors import InvalidInput

MAX_TEXT = 1_000_000
_BOMS = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}

# Controls, line separators, direction overrides, the BOM and lone surrogates: none may reach a screen.
UNSAFE = "\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff"
_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][0-9A-B])"


def decode(data: bytes) -> str:
    """Text of a file that is UTF-8, UTF-16, or both (PowerShell's `>>` appends UTF-16 to anything).

    Line ends stay as they are, a leading BOM goes, and other bytes survive as surrogates for `encode`.
    """
    if b"\0" not in data:
        return data.decode("utf-8", "surrogateescape").removeprefix("\ufeff")
    return "".join(_decode_run(run, codec) for run, codec in runs(data))


def _decode_run(run: bytes, codec: str) -> str:
    return run.decode(codec, "surrogateescape" if codec == "utf-8" else "replace").removeprefix("\ufeff")


def runs(data: bytes) -> list[tuple[bytes, str]]:
    """The lines of `data`, each with its codec. Joined, they are `data` again."""
    found, start, codec = [], 0, "utf-8"
    while start < len(data):
        codec = _codec_at(data, start, codec)
        end = _line_end(data, start, codec)
        found.append((data[start:end], codec))
        start = end
    return found


def _codec_at(data: bytes, start: int, previous: str) -> str:
    if bom := _BOMS.get(data[start : start + 2]):
        return bom
    end = data.find(b"\n", start)
    line = data[start : end + 2] if end >= 0 else data[start:]
    if previous == "utf-16-be" and b"\0" in line:
        return previous
    if line.endswith(b"\r\0\n\0") or (len(line) > 1 and line[0] and not line[1] and line[3:4] in b"\0"):
        return "utf-16-le"
    # A Chinese character can hold the byte of a line feed, so a first "line" may show no zero byte.
    if previous != "utf-8" and (b"\0" in line[:-1] or not _is_utf8(line[:-1])):
        return previous
    return "utf-8"


def _is_utf8(data: bytes) -> bool:
    return data.decode("utf-8", "ignore").encode() == data


def _line_end(data: bytes, start: int, codec: str) -> int:
    feed = "\n".encode(codec)
    at = data.find(feed, start)
    while at >= 0 and (at - start) % len(feed):
        at = data.find(feed, at + 1)
    return len(data) if at < 0 else at + len(feed)


def encode(text: str) -> bytes:
    """UTF-8, giving back the bytes that `decode` could not read."""
    return text.encode("utf-8", "surrogateescape")


def legible(text: str) -> str:
    """`text` with undecodable bytes read, line by line, as GBK or else Windows-1252."""
    if text.isascii() or not re.search("[\ud800-\udfff]", text):
        return text
    return "\n".join(map(_legible_line, text.split("\n")))


def _legible_line(line: str) -> str:
    line = re.sub("[\ud800-\udc7f\udd00-\udfff]", "\ufffd", line)
    if not re.search("[\udc80-\udcff]", line):
        return line
    # Western text has lone high bytes; GBK has them in pairs.
    if re.search("[\udc80-\udcff][^\x00-\x7f]", line):
        try:
            return encode(line).decode("gbk")
        except UnicodeDecodeError:
            pass
    return re.sub("[\udc80-\udcff]+", lambda bad: encode(bad[0]).decode("cp1252", "replace"), line)


def codec(data: bytes) -> str:
    """The encoding that a file begins in."""
    return _BOMS.get(data[:2], "utf-8")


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
    return re.sub(f"[{UNSAFE}]+", " ", strip_escapes(legible(text))).strip()


def inert_lines(text: str) -> str:
    """Like `inert`, but keeps line breaks and indentation."""
    lines = strip_escapes(legible(text)).replace("\r\n", "\n").expandtabs(4).split("\n")
    return "\n".join(line if line.isprintable() else re.sub(f"[{UNSAFE}]", " ", line) for line in lines)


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


def plural(number: int, noun: str, nouns: str = "") -> str:
    """A number with its noun in the right form."""
    return f"{number:,} {noun if number == 1 else nouns or noun + 's'}"


def check_size(text: str, name: str) -> None:
    """Refuse a text that is past the limit."""
    if len(text) > MAX_TEXT:
        raise InvalidInput(
            f"{name} has {len(text):,} characters and the limit is {MAX_TEXT:,}; pass the lines that matter"
        )
