"""Reads a facts file. Parsing a line is slow, so a plain search first picks the lines that hold a name."""

import json
import re
import unicodedata
from functools import cached_property

from memloop.facts.format import Assertion, parse
from memloop.ledger.syntax import decoding

_PUNCTUATION = bytes(code for code in range(128) if not chr(code).isalnum() and chr(code) not in '"\n')
_NAME = r'"[^\s"\\][^"\\]*"'
# A line as memloop writes it, on a day that every month has. It needs no parsing to be known as sound.
_SOUND = (
    rf'\{{"subject": {_NAME}, "relation": {_NAME}, "object": {_NAME}, '
    r'"valid_from": "[12][0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])"'
    rf'(, "source": {_NAME}, "recorded": {_NAME})?(, "op": "(replace|retract)")?\}}'
)


class FactFile:
    """The lines of a facts file, as they were when it was opened."""

    def __init__(self, path: str) -> None:
        source = decoding.read(path)
        if "\r" in source:
            source = source.replace("\r\n", "\n").replace("\r", "\n")
        self._source = source

    @cached_property
    def _lines(self) -> list[str]:
        return self._source.split("\n")

    @cached_property
    def _searchable(self) -> str:
        return _searchable(self._source)

    def records(self, names: dict[str, set[str]]) -> list[Assertion]:
        """All records of each subject and relation that has a line with these names, and perhaps others.

        `names` has the names that may stand as "subject", "relation" or "object". A missing role takes any.
        """
        indexes = self._find(names)
        if "object" in names:
            indexes = self._same_relations(indexes)
        return self._parse(indexes)

    def latest_records(self, role: str, names: set[str], most: int) -> list[Assertion]:
        """Like `records`, for the last `most` lines that match; none if five times as many bear on those."""
        indexes = self._find({role: names})
        if role == "object" or len(indexes) > most:
            indexes = self._same_relations(indexes[-most:])
        return self._parse(indexes) if len(indexes) <= 5 * most else []

    def damaged(self) -> list[int]:
        """The numbers of the lines that cannot be read."""
        sound = re.compile(_SOUND).fullmatch
        return [number for number, line in enumerate(self._lines, 1) if not sound(line) and parse(line) is None]

    def _parse(self, indexes: list[int]) -> list[Assertion]:
        return [record for index in indexes for record in parse(self._lines[index]) or ()]

    def _same_relations(self, indexes: list[int]) -> list[int]:
        """The indexes of the lines that may add to or end the facts on these lines."""
        records = self._parse(indexes)
        if not records:
            return []
        subjects, relations = {record.subject for record in records}, {record.relation for record in records}
        return self._find({"subject": subjects, "relation": relations})

    def _find(self, names: dict[str, set[str]]) -> list[int]:
        """The indexes of the lines that seem to have one of the names in each role."""
        # A name such as `["a", "b"]` may stand in the file as a JSON list, which the search cannot see.
        roles = [role for role in names if not any(name.startswith(("[", "{")) for name in names[role])]
        if not roles:
            return list(range(len(self._lines)))
        return sorted(set.intersection(*(self._find_role(role, names[role]) for role in roles)))

    def _find_role(self, role: str, names: set[str]) -> set[int]:
        wanted = set(_searchable("\n".join(map(_without_delimiters, names))).split("\n"))
        # In a large file, a pattern that spells out a few names repays the time that it takes to compile.
        name = "|".join(wanted) if len(wanted) <= 100 and len(self._source) > 200_000 else '[^"\n]*'
        indexes = set()
        index = counted = 0
        for value in re.finditer(f'{role}"(?="?({name})(?![^"\n]))', self._searchable):
            if value[1] in wanted:
                index += self._searchable.count("\n", counted, value.start())
                counted = value.start()
                indexes.add(index)
        return indexes


def _searchable(source: str) -> str:
    """JSON text with only its letters, digits, quotes and line ends: `{"Port": "A-1"}` gives `"port""a1"`."""
    if "\\" in source:
        source = re.sub(r"\\(?:u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*|.)", _unescaped, source)
    if not source.isascii():
        source = unicodedata.normalize("NFKC", source.replace("\uff02", " ")).casefold()
        source = re.sub(r"[^\x00-\x7f\w]", "", source)
    return source.encode().lower().translate(None, _PUNCTUATION).decode()


def _unescaped(escape: re.Match[str]) -> str:
    """The text of a run of `\\uXXXX`. JSON's other escapes are all punctuation or spaces."""
    return _without_delimiters(json.loads(f'"{escape[0]}"')) if len(escape[0]) > 2 else " "


def _without_delimiters(name: str) -> str:
    return name.replace('"', " ").replace("\n", " ").replace("\\", " ")
