"""A Markdown page as the documentation analyzer needs it: its blocks, its links and its anchors."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_HTML_ID = re.compile(r"""\b(?:id|name)\s{0,3}=\s{0,3}["']?([^"'\s>]{1,200})""")
_HTML_LINK = re.compile(r"""<(?:a|img)\s[^<>]{0,300}?\b(?:href|src)=["']([^"'<>]{1,500})["']""")
_ATTRIBUTE_ID = re.compile(r"\{[:/* ]{0,4}#([^\s{}]{1,200})[^{}\n]{0,200}\}")
# API references, snippets and templates: the site's generator adds headings that the file does not show.
_INCLUDE = re.compile(r"^ {0,8}(?:::: ?\w+[.-]\w|--8<--|\{%-? ?include|\{\{ ?#include|\{!|```\{(?:incl|eval))", re.M)


@dataclass
class Block:
    """A heading, a paragraph or the first paragraph of a list's item."""

    kind: str
    """h1 to h6, p, bullet, number; or nested, for any other text."""
    line: int
    text: str
    group: int = 0
    """The line on which its list begins."""


class Page:
    def __init__(self, text: str) -> None:
        self.text, self.title = _without_front_matter(text)
        self.tokens = _parser().parse(self.text)
        self.blocks = list(self._blocks())
        self.headings = [block for block in self.blocks if block.kind.startswith("h")]

    def _blocks(self) -> Iterator[Block]:
        group, kind = 0, ""
        for at, token in enumerate(self.tokens):
            if token.type.endswith("list_open") and token.level == 0:
                group, kind = _line(token), "bullet" if token.tag == "ul" else "number"
            elif token.type == "inline":
                parent, text = self.tokens[at - 1], _plain(token)
                if parent.level == 0:
                    yield Block(parent.tag, _line(token), text)
                elif parent.level == 2 and self.tokens[at - 2].type == "list_item_open":
                    yield Block(kind, _line(token), text, group)
                else:
                    yield Block("nested", _line(token), text)

    def _spans(self) -> Iterator[tuple[int, Token]]:
        """Every token, those within a paragraph too, with its line."""
        for token in self.tokens:
            line = _line(token)
            yield line, token
            for child in token.children or ():
                yield line, child
                line += child.type.endswith("break") + child.content.count("\n")

    def links(self) -> Iterator[tuple[int, str]]:
        """The line and the address of every link and image."""
        for line, token in self._spans():
            if token.type in ("link_open", "image"):
                yield line, str(token.attrGet("href") or token.attrGet("src") or "")
            elif token.type.startswith("html") and not token.content.lstrip().startswith("<!--"):
                at = 0
                for link in _HTML_LINK.finditer(token.content):
                    line, at = line + token.content.count("\n", at, link.start()), link.start()
                    yield line, link[1]

    def anchors(self) -> dict[str, str] | None:
        """What may follow `#` in a link here, each with its best spelling. None if only a generator knows."""
        if _INCLUDE.search(self.text):
            return None
        named = ("", "top", "_top", *_HTML_ID.findall(self.text), *_ATTRIBUTE_ID.findall(self.text))
        found, seen = {name.lower(): name for name in named}, Counter[str]()
        for at, token in enumerate(self.tokens):
            if token.type == "heading_open":
                slugs = _slugs(_plain(self.tokens[at + 1]))
                for slug in dict.fromkeys(slugs):
                    numbered = [f"{slug}-{seen[slug]}", f"{slug}_{seen[slug]}"] if seen[slug] else [slug]
                    found |= {name: name.replace(slug, slugs[0], 1) for name in numbered}
                    seen[slug] += 1
        return found

    def shows_example(self) -> bool:
        """Whether it has code or a picture, or takes content from elsewhere."""
        shown = ("fence", "code_block", "code_inline", "image")
        return any(token.type in shown for _, token in self._spans()) or bool(
            _INCLUDE.search(self.text) or re.search("<(?:pre|code|img|iframe|video)", self.text)
        )


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table")


def _without_front_matter(text: str) -> tuple[str, str]:
    """The text with blank lines for its front matter, and the title given there."""
    end = text.find("\n---", 3) if text.startswith("---\n") else -1
    if end < 0:
        return text, ""
    title = re.search(r"^title:(.*)", text[:end], re.M)
    return "\n" * text.count("\n", 0, end + 1) + text[end + 4 :], title[1].strip(" '\"") if title else ""


def _line(token: Token) -> int:
    return token.map[0] + 1 if token.map else 1


def _plain(inline: Token) -> str:
    parts = (
        " " if child.type.endswith("break") else child.content
        for child in inline.children or ()
        if child.type not in ("html_inline", "image")
    )
    return "".join(parts)


def _slugs(heading: str) -> list[str]:
    """The anchor that GitHub gives a heading, then those that Docusaurus, MkDocs and VitePress give it."""
    heading = _ATTRIBUTE_ID.sub("", heading).lower()
    github = ["".join(filter(_is_kept, words)).replace(" ", "-") for words in (heading, heading.strip())]
    plain = unicodedata.normalize("NFKD", heading).encode("ascii", "ignore").decode()
    mkdocs = re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", plain).strip())
    return [*github, mkdocs, re.sub(r"\W+", "-", heading).strip("-")]


def _is_kept(character: str) -> bool:
    """GitHub keeps combining marks too, such as the one that ends many emoji."""
    return character in "-_ " or unicodedata.category(character)[0] in "LMN"
