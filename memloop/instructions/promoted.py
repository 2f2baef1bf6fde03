"""Promoted rules in an instruction file: list items under one heading, each ending in its entry's key."""

import os
import re
from collections.abc import Sequence

from memloop.instructions import readers
from memloop.instructions.document import InstructionFile
from memloop.instructions.snippets import START
from memloop.wording import listed_files
from memloop.workspace import Workspace

_HEADING = "<!-- memloop:rules -->"
_KEY = r"<!-- memloop:([0-9a-f]{12,16}) -->\s*$"
_ITEM = r"\s*(?:[-*+]|\d+[.)]) "
_NO_LINT = "<!-- markdownlint-disable-line --> "
# Code, and the markup that a person plainly meant: bold words and links.
_MEANT = (
    r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)"
    r"|(?<!\S)\*\*\w[^*`<\\\[]*(?<!\s)\*\*(?=[\s.,:;!?)]|$)"
    r"|(?<!\S)\[[\w .-]+\]\([^\s()]+\)"
)
_MARKUP = r"[*\\`\[\]<]|~.*~|&#?\w+;|(?<![^\W_])_|_(?![^\W_])|\$.*\$"


def rules_in(document: InstructionFile) -> dict[str, str]:
    """The promoted rules that stand in a file: by key, their text."""
    return {key: "\n".join(document.lines[start:end]) for key, (start, end) in _spans(document).items()}


def _spans(document: InstructionFile) -> dict[str, tuple[int, int]]:
    """By key, where each rule's lines start and end. A formatter may have wrapped it over several."""
    spans, item = {}, None
    for at, line in enumerate(document.lines):
        if re.match(_ITEM, line):
            item = at
        elif line.strip() and not line[0].isspace() and not line.startswith("<!-- memloop:"):
            item = None
        if found := re.search(_KEY, line[-80:]):
            spans[found[1]] = at if item is None else item, at + 1
            item = None
    return spans


def with_rule(workspace: Workspace, name: str, key: str, rule: str, files: Sequence[str] = ()) -> InstructionFile:
    """The file with the rule under memloop's heading, in place of any earlier wording.

    A rule for some `files` names them, unless they are the instruction file's own folder.
    """
    from memloop.ledger import formatters  # Late: hooks import this module.
    from memloop.ledger.folding.rules import visible

    document = InstructionFile(workspace, name)
    if list(files) != [os.path.dirname(name) + "/"]:
        rule = _limited(rule, files)
    words = re.sub(r"<(?=!--\s*/?memloop)", "&lt;", protected(visible(rule)))
    no_lint = _NO_LINT if "markdownlint" in formatters.in_use(workspace) else ""
    bullet = next((line[0] for line in document.lines if line.startswith(("- ", "* ", "+ "))), "-")
    line = f"{bullet} {words} {no_lint}<!-- memloop:{key} -->"
    spans, heading = _spans(document), document.find(_HEADING)
    last = max((end for _, end in spans.values()), default=0)
    if key in spans:
        document.replace(*spans[key], [line])
    elif heading is None:
        readers.add_section(workspace, document, [f"## Learned rules {no_lint}{_HEADING}", "", line])
    elif last > heading:
        document.insert(last, [line])
    else:
        document.insert(heading + 1, ["", line])
    return document


def _limited(rule: str, files: Sequence[str]) -> str:
    """`rule` behind the files that it holds for, unless it names them all itself."""
    globs = [glob for glob in files if glob.startswith("!") or "./" not in files]
    if all(glob.removeprefix("!").rstrip("/") in rule for glob in globs):
        return rule
    return f"In {listed_files(globs, ' and ')}: {rule}"


def without_rule(workspace: Workspace, name: str, key: str) -> InstructionFile:
    """The file without the rule, and without the heading if nothing else stands under it."""
    document = InstructionFile(workspace, name)
    if span := _spans(document).get(key):
        start, end = span
        following = next((line for line in document.lines[end:] if line.strip()), "#")
        after_gap = start >= 2 and not document.lines[start - 1].strip()
        if after_gap and document.find(_HEADING) == start - 2 and (following[0] == "#" or START in following):
            document.cut_paragraph(start - 2, end)
        elif after_gap and end + 1 < len(document.lines) and not document.lines[end].strip():
            document.cut(start, end + 1)
        else:
            document.cut(start, end)
    return document


def caveats(workspace: Workspace, document: InstructionFile, key: str) -> list[str]:
    """Why the rule of `key` in this file may not reach an installed host, one sentence for each reason."""
    name, found = document.name, []
    if not workspace.is_global and readers.is_generated(workspace, name):
        found.append("This file says that it is generated, so the rule would be overwritten. Choose its source.")
    for host in readers.installed(workspace):
        if not readers.reads(host, workspace, name):
            offer = readers.import_line(host, workspace, name)
            remedy = f" It will if {offer[0]} has the line `{offer[1]}`." if offer else ""
            found.append(f"{host.title} does not read this file.{remedy}")
        elif 0 < host.instruction_limit < document.size():
            cut = f"{host.title} reads only the first {host.instruction_limit // 1024} KiB of this file"
            if document.size(_spans(document)[key][1]) > host.instruction_limit:
                found.append(f"{cut}, and the rule lies past that. Shorten the file, or move the rules up.")
            else:
                found.append(f"{cut}. The rule lies within that, and pushes as much of the rest out.")
    return found


def unread(workspace: Workspace, targets: Sequence[str]) -> list[tuple[str, str]]:
    """For each installed host that does not read one of these files of rules, a sentence and its remedy."""
    found = []
    for name in dict.fromkeys(filter(None, targets)):
        for host in readers.missing_it(workspace, name):
            offer = readers.import_line(host, workspace, name)
            remedy = f"add the line `{offer[1]}` to {offer[0]}" if offer else "copy them to a file that it reads"
            found.append((f"{host.title} does not read {name}, so the rules there stay in its brief", remedy))
    return found


def protected(rule: str) -> str:
    """`rule` with each command or word that holds Markdown's punctuation in a code span, safe from formatters."""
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
    from memloop.match.commands import traps

    pieces, done = [], 0
    for start, end, _ in () if "`" in prose else traps.mentions(prose):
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
