"""Cuts a command line into simple commands and their words, in one pass and without running anything.

It reads POSIX shell, and as much of PowerShell as looks alike. An open quote just ends with the line.
"""

from __future__ import annotations

import re

_SPECIAL = frozenset("'\"\\`$;|&()<>#\n")
_PIECE = r"""[^\s'"\\`$;|&()<>]+|\\\r?\n|`\r?\n|\\.|\$\(|&&|\|[|&]?|&>>?|<<[<-]?|[<>]+&?|[ \t]+|."""
_ESCAPED = frozenset(" '\"\\`$;|&()<>#*?!")
_LONGEST_TYPED = 2000  # characters kept of a word as typed, which holds all that is nested in it
_SEPARATORS = frozenset((";", "&", "&&", "||", "|", "|&", "\n", "(", ")"))


class Simple:
    """One simple command: its words without quotes or redirections, and the text that it is fed."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        self.typed = list(words)  # the same words with their quotes
        self.redirections: list[str] = []  # as typed: ">out", "<<'EOF'"
        self.stdin = ""  # a here-document or here-string
        self.then = ""  # the operator after it
        self.nested = False  # inside `$(…)`
        self.writes = False  # whether its output goes to a file


def split(line: str) -> list[Simple]:
    """The simple commands of `line`, in the order in which they would start. One before a `(` has no words."""
    return [Simple(line.split())] if _SPECIAL.isdisjoint(line) else _Reader(line).read()


class _Level:
    """What is being read at one depth of command substitution."""

    def __init__(self, closer: str) -> None:
        self.closer = closer
        self.simple = Simple([])
        self.word: list[str] = []
        self.word_start = 0
        self.quoted = False
        self.redirection = ""


class _Reader:
    def __init__(self, line: str) -> None:
        self.line = line
        self.piece_start = self.at = 0  # the two ends of the piece that is being read
        self.levels = [_Level("")]
        self.found: list[Simple] = []
        self.documents: list[tuple[str, Simple]] = []

    def read(self) -> list[Simple]:
        pieces = re.compile(_PIECE, re.DOTALL)
        while match := pieces.match(self.line, self.at):
            self.piece_start, self.at = match.span()
            level = self.levels[-1]
            if not level.word:
                level.word_start = self.piece_start
            self._take(match[0], level)
        self.piece_start = len(self.line)
        for level in reversed(self.levels):
            self._end_command(level, "")
        return self.found

    def _take(self, piece: str, level: _Level) -> None:
        if piece[0] in "\\`" and piece.endswith("\n"):
            return
        if piece == level.closer and not level.quoted:
            self._end_command(level, "")
            self.levels.pop()
        elif piece in ("$(", "`"):
            level.word.append("$()")
            self.levels.append(_Level(")" if piece == "$(" else "`"))
        elif piece == '"':
            level.quoted = not level.quoted
            level.word.append("")
        elif piece[0] == "\\":
            # Before a letter it stays, since it is more often a Windows path than an escape.
            level.word.append(piece[1:] if piece[1:] in _ESCAPED else piece)
        elif level.quoted:
            level.word.append(piece)
        else:
            self._take_unquoted(piece, level)

    def _take_unquoted(self, piece: str, level: _Level) -> None:
        if piece == "'":
            level.word.append(self._until("'"))
            self.at += 1
        elif piece[0] == "#" and not level.word:
            self._until("\n")
        elif piece in _SEPARATORS:
            self._end_command(level, piece)
            if piece == "\n":
                self._read_documents()
        elif piece[0] in "<>&":
            if "".join(level.word).isdigit():
                level.word.clear()
            self._end_word(level)
            level.redirection = piece
        elif piece.isspace():
            self._end_word(level)
        else:
            level.word.append(piece)

    def _until(self, character: str) -> str:
        start, end = self.at, self.line.find(character, self.at)
        self.at = len(self.line) if end < 0 else end
        return self.line[start : self.at]

    def _end_word(self, level: _Level) -> None:
        if not level.word:
            return
        word, simple = "".join(level.word), level.simple
        typed = self.line[level.word_start : min(self.piece_start, level.word_start + _LONGEST_TYPED)]
        if level.redirection:
            simple.redirections.append(level.redirection + typed)
        else:
            simple.words.append(word)
            simple.typed.append(typed)
        if level.redirection == "<<<":
            simple.stdin = word
        elif level.redirection.startswith("<<"):
            self.documents.append((word, simple))
        elif level.redirection.endswith(">") and word not in ("/dev/null", "$null"):
            simple.writes = True
        level.word, level.redirection = [], ""

    def _end_command(self, level: _Level, operator: str) -> None:
        self._end_word(level)
        level.simple.then, level.simple.nested = operator, bool(level.closer)
        self.found.append(level.simple)
        level.simple, level.redirection = Simple([]), ""

    def _read_documents(self) -> None:
        for marker, simple in self.documents:
            lines = []
            while self.at < len(self.line):
                line = self._until("\n")
                self.at += 1
                if line.strip() == marker:
                    break
                lines.append(line)
            simple.stdin = "\n".join(lines)
        self.documents.clear()
