"""What stays the same when an incident recurs: its words, without paths, line numbers, times and hashes."""

from __future__ import annotations

import re

from memloop.match import words
from memloop.text import strip_escapes

PATH = "/"  # stands for any path in `stable_words`

_WRAPPING = "\"'`()[]{}<>,;:.!?*"
_SOURCE_FILES = frozenset(
    "c cc cjs cpp cs css dart go h html java js jsx kt log md mjs php py rb rs swift tmp ts tsx vue".split()  # noqa: SIM905
)
# After these comes a name, even when it looks like a path or a typo.
NAMING = frozenset("module modules package packages named import install require resolve crate image".split())  # noqa: SIM905
# A sentence that starts so tells what to do, and its paths and numbers are part of the advice.
_ADVISING = frozenset(
    "always never don't dont do avoid use prefer edit put keep set run read only must".split()  # noqa: SIM905
)
_BEFORE_NUMBER = frozenset(
    """line lines ln col column row offset position pos char pid process thread job run build attempt request
    id commit sha hash goroutine worker 第""".split()  # noqa: SIM905
)
_AFTER_NUMBER = frozenset(
    "passed failed skipped error errors warning warnings problems tests times bytes am pm 行".split()  # noqa: SIM905
)
_UNITS = frozenset("ns us ms s sec secs second seconds m min mins minute minutes h".split())  # noqa: SIM905
_CONTRACTIONS = {"can't": "cannot", "cant": "cannot", "won't": "wont"}


def stable_words(text: str, *, advice: bool = False) -> list[str]:
    """The words of `text` in lower case and in order, with `PATH` for each path and nothing for the rest.

    In advice, such as a fix, a path or a duration is what is being said, so its name or number stays.
    """
    chunks = words.fold(strip_escapes(text)).casefold().split()
    advice = advice or (bool(chunks) and chunks[0].strip(_WRAPPING) in _ADVISING)
    found: list[str] = []
    for at, chunk in enumerate(chunks):
        if chunk.isalpha() and len(chunk) < 30:
            found.append(_CONTRACTIONS.get(chunk, chunk))
            continue
        before = chunks[at - 1].strip(_WRAPPING) if at else ""
        after = chunks[at + 1].strip(_WRAPPING) if at + 1 < len(chunks) else ""
        found += _chunk_words(chunk, before, after, advice)
    return found


def _chunk_words(chunk: str, before: str, after: str, advice: bool) -> list[str]:
    core = chunk.strip(_WRAPPING)
    if core.isalpha() and len(core) < 30 and chunk[0] not in "<>!":
        return [_CONTRACTIONS.get(core, core)]
    name, equals, value = core.partition("=")
    if equals and name.strip("-").replace("_", "").isalpha() and value[:1].strip("=<>"):
        return [name.strip("-"), *_chunk_words(value.replace("=", " "), name.strip("-"), after, advice)]
    if _is_passing(core, before, after, advice):
        return []
    if "://" in core:
        return [word for word in _pieces(core.partition("?")[0]) if not word.isdigit()]
    if before not in NAMING and is_path(core):
        return _pieces(_without_position(core).replace("\\", "/"), keep_hashes=False) if advice else [PATH]
    return _pieces(_without_position(chunk) if is_path(core) else chunk)


def _is_passing(core: str, before: str, after: str, advice: bool) -> bool:
    """Whether this is a time, a count, a position or an id that the next occurrence would not share."""
    if not core[:1].isdigit() and core[:1] != "#":
        return words.is_hash(core.removeprefix("sha256:")) or (core[:1] == "l" and core[1:].isdigit())
    if re.fullmatch(r"\d{4}[-/]\d\d[-/]\d\d(?:[t_][\d:.,+z-]+)?|\d\d?:\d\d[\d:.,+z-]*(?:[ap]m)?|#\d+", core):
        return True
    number = core.rstrip("abcdefghijklmnopqrstuvwxyz")
    unit = core[len(number) :] or after
    if unit in _UNITS and number.replace(".", "").replace("m", "").isdigit():
        return not advice
    if not core.strip("0123456789:,-") and (before in _BEFORE_NUMBER or after in _AFTER_NUMBER):
        return True
    return words.is_hash(core) and not (advice and core.isdigit())


def is_path(word: str) -> bool:
    """Whether a lower-case word names a file or folder, and not a package, a branch or `and/or`."""
    if word.startswith("@") or "://" in word:
        return False
    bare = _without_position(word).replace("\\", "/").partition("::")[0]
    folder, slash, name = bare.rpartition("/")
    base, _, extension = name.rpartition(".")
    if not slash:
        # A bare `three.js` is as likely a library as a file.
        return (
            bool(base)
            and extension in _SOURCE_FILES
            and (extension != "js" or bare != word or "test" in base)
        )
    if bare.startswith(("/", "./", "../", "~")) or bare[1:3] == ":/":
        return True
    if "." in folder.partition("/")[0].lstrip("."):
        return False
    return not name or "/" in folder or (bool(base) and extension.isalpha())


def _without_position(path: str) -> str:
    """`a.ts:12:5` and `a.ts(12,5)` as `a.ts`."""
    bare = path.rstrip("0123456789:,()")
    rest = path[len(bare) :]
    return bare + re.split("[:(]", rest, maxsplit=1)[0]


def _pieces(chunk: str, *, keep_hashes: bool = False) -> list[str]:
    """Runs of letters, versions, and the operators that carry meaning."""
    chunk = re.sub(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", " ", chunk) if len(chunk) >= 36 else chunk
    pieces = re.findall(
        r"\d+(?:\.\d+)+|c\+\+|[cf]#|[^\s!-/:-@\[-`{-~]+|[<>=!]=|^[<>](?=\d|$)", chunk.replace("'", "")
    )
    return [_CONTRACTIONS.get(piece, piece) for piece in pieces if keep_hashes or not words.is_hash(piece)]
