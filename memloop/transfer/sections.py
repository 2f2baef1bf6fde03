"""A Markdown document as its front matter and a tree of sections, each a list of blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from memloop.ledger.syntax import labels
from memloop.ledger.syntax.fences import Fences
from memloop.ledger.syntax.outline import is_filler

BULLET = r"(?:[-*+•]|\d{1,3}[.)])\s+"
_DATE_FIRST = rf"[*\[`]{{0,3}}{labels.DATE}"


@dataclass
class TextBlock:
    """A "bullet" with all that is indented under it, a table's "row", a "paragraph" or "code"."""

    shape: str
    lines: list[str]

    @cached_property
    def opening(self) -> str:
        """Its first line without the bullet."""
        return re.sub(rf"^\s*{BULLET}", "", self.lines[0])

    @cached_property
    def label(self) -> tuple[str, str] | None:
        """Role and name of the label that opens it, as in `**Rule**: …`."""
        is_link = re.match(r"\W*\[[^\]]*\]\(", self.opening)  # `[Tests](lessons/tests.md):` only looks like one.
        role = labels.announces(self.opening) if self.shape in ("bullet", "paragraph") and not is_link else ""
        return (role, re.split("[:：]", self.opening)[0].strip("*_ ").lower()) if role else None

    @property
    def has_lead(self) -> bool:
        """Whether it opens with a date, or with bold words that are no label and that more words follow."""
        bold = re.match(r"[^\w*]{0,3}\*\*.+?\*\*\W*\w", " ".join([self.opening, *self.lines[1:]]))
        return self.shape != "code" and not self.label and bool(bold or re.match(_DATE_FIRST, self.opening))


@dataclass
class Section:
    heading: labels.Heading
    lines: list[str] = field(default_factory=list)  # its own, without the heading
    blocks: list[TextBlock] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def body(self) -> list[str]:
        """All the lines below its heading, with those of its children."""
        below = [["#" * child.heading.level + " " + child.heading.text, *child.body()] for child in self.children]
        return self.lines + [line for lines in below for line in lines]


def front_matter(source: str) -> tuple[dict[str, list[str]], str]:
    """The values of a YAML front matter by key, at whatever depth, and the text below it."""
    found = re.match(r"\s*---[ \t]*\n([\w-]+:.*?)\n---[ \t]*(?:\n|$)", source, re.DOTALL)
    if not found:
        return {}, source
    values: dict[str, list[str]] = {}
    current: list[str] = []
    for line in found[1].split("\n"):
        if pair := re.match(r"\s*([\w-]+):(?:\s+[>|]?[-+]?(.*))?$", line):
            value = (pair[2] or "").strip()
            listed = re.findall(r'"[^"]*"|[^,\s][^,]*', value[1:-1]) if re.fullmatch(r"\[.*\]", value) else [value]
            current = list(filter(None, listed))
            values.setdefault(pair[1].lower(), current)
        elif line.lstrip().startswith("- ") or not current:
            current.append(line.strip().removeprefix("- "))
        else:
            current[-1] += " " + line.strip()
    return {key: [_unquoted(one) for one in listed if one] for key, listed in values.items()}, source[found.end() :]


def _unquoted(value: str) -> str:
    quoted = re.fullmatch(r"""(["'])(.*)\1""", value.strip())
    return quoted[2].replace('\\"', '"') if quoted else value.strip()


def parse(source: str) -> Section:
    """The document, as a section of level 0."""
    # A plain `echo` leaves a whole entry on its heading's line, with `\n` spelled out.
    lines = re.sub(r"(?m)^(?:\\n)*#+ .*\\n\*\*.*", lambda found: found[0].replace("\\n", "\n"), source).split("\n")
    code = Fences(lines, list(range(len(lines))))
    hidden = code.closed | code.unclosed
    path = [Section(labels.Heading(0, ""))]
    for at, line in enumerate(lines):
        if at not in hidden and (heading := _heading(lines, at)):
            while path[-1].heading.level >= heading.level:
                path.pop()
            path[-1].children.append(section := Section(heading))
            path.append(section)
            continue
        section = path[-1]
        if at in hidden:
            _add_code(section.blocks, line)
        elif not is_filler(line):
            _add_text(section.blocks, line, after_gap=not section.lines or is_filler(section.lines[-1]))
        section.lines.append(line)
    return path[0]


def _heading(lines: list[str], at: int) -> labels.Heading | None:
    """The heading at a line, written with `#` or underlined."""
    line, below = lines[at], "".join(lines[at + 1 : at + 2]).strip()
    underlined = re.fullmatch("={3,}|-{4,}", below) and (at == 0 or not lines[at - 1].strip())
    if underlined and line[:1].isalnum() and len(line) < 60 and not re.match(BULLET, line):
        return labels.Heading(1 if below[0] == "=" else 2, line.strip())
    return labels.heading(line)


def _add_code(blocks: list[TextBlock], line: str) -> None:
    if blocks and (blocks[-1].shape == "code" or (blocks[-1].shape == "bullet" and line[:1] in " \t")):
        blocks[-1].lines.append(line)
    else:
        blocks.append(TextBlock("code", [line]))


def _add_text(blocks: list[TextBlock], line: str, after_gap: bool) -> None:
    last = blocks[-1] if blocks else TextBlock("", [""])
    is_bullet = re.match(rf"\s*{BULLET}", line)
    next_in_log = re.match(_DATE_FIRST, line) and re.match(_DATE_FIRST, last.opening)
    # People leave out the indent of the dashes under a numbered item.
    under_number = is_bullet and not after_gap and last.lines[0][:1].isdigit() and not line.lstrip()[0].isdigit()
    if last.shape == "bullet" and (under_number or _indent(line) > _indent(last.lines[0]) + bool(is_bullet)):
        last.lines.append(line)
    elif is_bullet:
        blocks.append(TextBlock("bullet", [line]))
    elif line.lstrip().startswith("|"):
        blocks.append(TextBlock("row", [line]))
    elif after_gap or next_in_log or last.shape not in ("bullet", "paragraph") or labels.announces(line):
        blocks.append(TextBlock("paragraph", [line]))
    else:
        last.lines.append(line)


def _indent(line: str) -> int:
    line = line.expandtabs(4)
    return len(line) - len(line.lstrip())


def plain_line(text: str) -> str:
    """`text` on one line, without the bold marks outside its code."""
    return " ".join(re.sub(r"(`[^`]*`)|(?<![\w/*])\*\*(?=[^\s/])(.+?)\*\*", lambda m: m[1] or m[2], text).split())
