"""Decides which headings of a ledger start a multi-line entry, and where each entry ends."""

import re
from bisect import bisect_right

from memloop.ledger.syntax import labels
from memloop.ledger.syntax.fences import Fences

_ABOUT_THE_FILE = (
    r"(?i)\W*(?:\w+ ){0,3}(?:templates?|formats?|definitions|levels|legend|categories|statuses|areas|fields|"
    r"entries|index|contents|usage|guidelines?|instructions|conventions|purpose|overview|about|"
    r"statistics|reference|archived?|log|learnings|errors|wishes|requests)\W*$|\W*how to (?:use|log|add)\b|"
    r".{0,12}(?:模板|格式|说明|目录|索引|统计|定义|日志)\W*$"
)
_CONTENT_ROLES = {"summary", "error", "fix", "lesson", "resolution", "details", "command"}


def is_filler(line: str) -> bool:
    """Whether `line` is blank, a rule or a one-line comment."""
    line = line.strip(" \t\r\ufeff")
    rule = len(line) >= 3 and not line.strip("-*_= ")
    return not line or rule or (line.startswith("<!--") and line.endswith("-->"))


class Outline:
    """The headings among `lines`. `one_liners` numbers the one-line entries, which end whatever is above them."""

    def __init__(self, lines: list[str], prose: list[int], one_liners: list[int], fences: Fences) -> None:
        self._lines, self._one_liners = lines, one_liners
        self._hidden = fences.closed | fences.unclosed
        self._headings = {
            at: heading for at in prose if at not in self._hidden and (heading := labels.heading(lines[at]))
        }
        self._places = list(self._headings)
        self.dates: dict[int, str] = {}  # by the first line of an entry, the date of the heading that it is under
        self._has_ids = any(heading.id for heading in self._headings.values())
        self._has_template = any(lines[at].lstrip("-*<!> `\t").startswith("[YYYY") for at in prose)

    def entries(self) -> list[tuple[int, int]]:
        """The first line of each multi-line entry, and the line after its last."""
        spans = []
        done, under_date, date = 0, 0, ""
        for index, at in enumerate(self._places):
            heading = self._headings[at]
            if at < done:
                continue
            under_date = under_date if heading.level > under_date else 0
            if self._starts_entry(index, bool(under_date)):
                done = self._end(index)
                spans.append((at, self._trimmed(at, done)))
                if under_date:
                    self.dates[at] = date
            elif heading.placeholder:
                done = self._end(index)
            elif heading.date:
                under_date, date = heading.level, heading.date
        return spans

    def _limit(self, at: int) -> int:
        """The first one-line entry below line `at`, or the end."""
        index = bisect_right(self._one_liners, at)
        return self._one_liners[index] if index < len(self._one_liners) else len(self._lines)

    def _end(self, index: int) -> int:
        own = self._headings[self._places[index]]
        limit = self._limit(self._places[index])
        for later in range(index + 1, len(self._places)):
            at = self._places[later]
            if at >= limit:
                break
            if self._interrupts(later, own):
                return at
        return limit

    def _interrupts(self, index: int, own: labels.Heading) -> bool:
        """Whether a heading ends the entry above it, rather than being one of its sections."""
        at = self._places[index]
        heading = self._headings[at]
        if heading.id:
            return True
        if heading.level > own.level or labels.role(heading.text):
            return False
        # Pasted output and shell comments also start with `#`, but seldom after a blank line.
        return bool(heading.date) or is_filler(self._lines[at - 1]) or self._starts_entry(index, False)

    def _trimmed(self, start: int, end: int) -> int:
        while end > start + 1 and is_filler(self._lines[end - 1]):
            end -= 1
        return end

    def _starts_entry(self, index: int, under_date: bool) -> bool:
        at = self._places[index]
        heading = self._headings[at]
        if heading.id and not heading.placeholder:
            return True
        has_text, roles, above_one_liners = self._body(index)
        if heading.placeholder:
            return "date" in roles
        if heading.date:
            return bool(roles) or (has_text and (bool(heading.title) or not above_one_liners))
        if labels.role(heading.text) or re.match(_ABOUT_THE_FILE, heading.text[:200]):
            return False
        is_title = heading.level == 1 and index == 0
        content = roles & _CONTENT_ROLES
        if len(content) >= 2 or ("date" in roles and (content or not is_title)):
            return True
        # A title over plain prose is an entry only in a file that knows no other form.
        plain_file = not (self._has_ids or self._one_liners or self._has_template)
        return (has_text or bool(content)) and not (is_title or above_one_liners) and (under_date or plain_file)

    def _body(self, index: int) -> tuple[bool, set[str], bool]:
        """Whether a heading has text under it, the roles of its labels, and whether one-line entries follow."""
        start = self._places[index]
        limit, level = self._limit(start), self._headings[start].level
        has_text = False
        roles: set[str] = set()
        for at in range(start + 1, min(limit, start + 200)):
            line = self._lines[at]
            if heading := self._headings.get(at):
                if heading.level <= level or not (role := labels.role(heading.text)):
                    return has_text, roles, False
                roles.add(role)
            elif at not in self._hidden and not is_filler(line):
                has_text = True
                role, value, _ = labels.field(line) or ("", "", False)
                if role and (role != "date" or labels.date_in(value)):
                    roles.add(role)
        return has_text, roles, limit < len(self._lines)
