"""documentation-analyzer: broken links, and pages that break Microsoft Learn's style rules."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator
from itertools import groupby, islice, pairwise
from urllib.parse import unquote

from memloop.agents.builtin.markdown import Block, Page
from memloop.agents.checker import Checker, Notes, Survey
from memloop.agents.finding import Finding, digest
from memloop.agents.target import Source, is_test

_PAGES = (".md", ".markdown", ".mdx")
# Another site, the root of an unknown one, or an address that a template fills in.
_NOT_A_PATH = re.compile(r"^(?:[a-zA-Z][\w+.-]{0,30}:|[/~@]|[A-Z]{1,20}_(?:URL|ROOT|PATH|DIR)\b)|[{}$<>*]")
_VAGUE = re.compile(r"(?:misc(?:ellaneous)?|others?|more|stuff|things|info|general|untitled|todo|tbd)\W*", re.I)
_TUTORIAL = re.compile(r"\b(?:tutorial|quick[ -]?start|get(?:ting)?[ -]started|walk-?through)\b", re.I)
_SEQUENCE = re.compile(
    r"(?:first(?:ly)?(?:,| (?!and |class))|second,|third,|next[, ]|then\b|after that|finally|lastly)", re.I
)
_ANNOUNCES_STEPS = re.compile(r"\b(?:(?:these|following|few) steps|steps (?:below|are)|in this order)\b", re.I)
_HISTORY = re.compile(r"change|history|release|news", re.I)


class DocumentationChecker(Checker):
    files = tuple(f"*{suffix}" for suffix in _PAGES)
    libraries = ("markdown_it",)

    def select(self, paths: list[str]) -> list[str]:
        pages = super().select(paths)
        return [path for path in pages if not is_test(posixpath.dirname(path) + "/")] or pages

    def examine(self, source: Source) -> Notes:
        page = Page(source.text)
        rules = _headings, _bulleted_steps, _steps_in_prose, _examples
        findings = [finding for rule in rules for finding in rule(source, page)]
        links = [(line, unquote(address)) for line, address in page.links()]
        local = [(line, _without_query(address)) for line, address in links if not _NOT_A_PATH.search(address)]
        return Notes(findings, {"anchors": page.anchors(), "links": local})

    def conclude(self, survey: Survey) -> Iterator[Finding]:
        site = _Site(survey)
        for path, facts in survey.facts.items():
            seen = set()
            for line, address in facts["links"]:
                if fault := site.fault(path, address):
                    rule, kind, message, weight = fault
                    weight /= 2 if address in seen else 1  # The first stands for the rest.
                    seen.add(address)
                    yield Finding(path, line, rule, message, f"{rule}: {kind}", digest(address), weight)


def _without_query(address: str) -> str:
    path, mark, fragment = address.partition("#")
    return path.partition("?")[0] + mark + fragment


class _Site:
    """Follows links as GitHub does, and as site generators do. A link is broken only if all fail."""

    def __init__(self, survey: Survey) -> None:
        self.target = survey.target
        self.anchors = {path: facts["anchors"] for path, facts in survey.facts.items()}

    def fault(self, page: str, address: str) -> tuple[str, str, str, float] | None:
        path, _, fragment = address.partition("#")
        if path and posixpath.normpath(posixpath.join(posixpath.dirname(page), path)).startswith(".."):
            return None  # Such as ../../issues, which GitHub serves.
        found = next(filter(self._exists, _readings(page, path)), None) if path else page
        if found is None:
            suffix = posixpath.splitext(path)[1].lower()
            kind = f"to a {suffix} file" if suffix else "to a page or folder"
            # Without the suffix of a source file, it may be something that the site's build makes.
            weight = 0.35 if suffix in ("", ".html") else 0.9
            return "broken-link", kind, f"{path} does not exist; mend or remove the link", weight
        anchors = self._anchors(found) if fragment and found.lower().endswith(_PAGES) else None
        if anchors is None or fragment.lower().removeprefix("user-content-") in anchors:
            return None
        if re.fullmatch(r"L\d+(?:-L\d+)?", fragment):
            return None
        message = f"{found if path else 'this page'} has no anchor #{fragment}; {_remedy(fragment, anchors)}"
        return "broken-anchor", "on another page" if path else "on the same page", message, 0.8

    def _exists(self, path: str) -> bool:
        return path in self.anchors or os.path.exists(self.target.locate(path) or "")

    def _anchors(self, path: str) -> dict[str, str] | None:
        if path not in self.anchors:
            text = self.target.read(path)
            self.anchors[path] = None if text is None else Page(text).anchors()
        anchors: dict[str, str] | None = self.anchors[path]
        return anchors


def _readings(page: str, path: str) -> Iterator[str]:
    """The files that a link may mean. Generators serve `guide.md` as `guide/` or as `guide.html`."""
    as_written = path.lower().endswith(_PAGES)
    for base in [posixpath.dirname(page)] + ([] if as_written else [posixpath.splitext(page)[0]]):
        full = posixpath.normpath(posixpath.join(base, path))
        yield full
        if not as_written:
            stem = full.removesuffix(".html")
            yield from (stem + suffix for suffix in (*_PAGES, ".rst", ".ipynb"))


def _remedy(fragment: str, anchors: dict[str, str]) -> str:
    from rapidfuzz import fuzz, process

    candidates = list(islice(anchors, 1000))
    nearest = process.extractOne(fragment.lower(), candidates, scorer=fuzz.ratio, score_cutoff=88)
    return f"did you mean #{anchors[nearest[0]]}?" if nearest else "link to one of its headings"


def _headings(source: Source, page: Page) -> Iterator[Finding]:
    for above, heading in pairwise(page.headings):
        if (expected := int(above.kind[1]) + 1) < int(heading.kind[1]):
            step = f"{above.kind} to {heading.kind}"
            message = f"the heading level jumps from {step}; make it h{expected}"
            yield source.finding(heading.line, "skipped-heading", message, pattern=step, weight=0.5)
    if _HISTORY.search(posixpath.basename(source.path)):
        return  # A change log repeats its headings, and files things under "Other", by design.
    for heading, kind, advice in _unclear(source, page.headings):
        message = f'the heading "{heading.text[:60]}" {advice}'
        yield source.finding(heading.line, "unclear-heading", message, pattern=kind, weight=0.4)


def _unclear(source: Source, headings: list[Block]) -> Iterator[tuple[Block, str, str]]:
    outline: list[Block] = []
    seen = set()
    for heading in headings:
        outline = [*(above for above in outline if above.kind < heading.kind), heading]
        place = (*(above.line for above in outline[:-1]), heading.kind, heading.text)
        if not source.lines[heading.line - 1].strip("# "):
            yield heading, "empty", "is empty; name the section"
        elif _VAGUE.fullmatch(heading.text.strip()):
            yield heading, "vague", "does not say what the section holds; be specific"
        elif place in seen and heading.text.strip():
            yield heading, "repeated", "is used twice in one section; say how the two differ"
        elif len(heading.text.split()) > 15 and not re.search(r"[?(<]", heading.text):
            yield heading, "long", "is a sentence; keep it short, with the main idea first"
        seen.add(place)


def _bulleted_steps(source: Source, page: Page) -> Iterator[Finding]:
    lead = ""
    for _, run in groupby((block for block in page.blocks if block.kind != "nested"), key=_list_of):
        first, *rest = run
        announced = lead.endswith(":") and _ANNOUNCES_STEPS.search(lead[-120:])
        marked = sum(bool(_SEQUENCE.match(block.text)) for block in (first, *rest))
        if first.kind == "bullet" and rest and (announced or marked > 1):
            message = f"these {len(rest) + 1} bullets are steps in order; number them"
            yield source.finding(first.line, "unnumbered-steps", message, pattern="bullets", weight=0.45)
        lead = first.text.strip() if first.kind == "p" else ""


def _list_of(block: Block) -> int:
    return block.group or -block.line


def _steps_in_prose(source: Source, page: Page) -> Iterator[Finding]:
    """A "First," and two more sentences of a sequence, within one section."""
    start, steps = 0, 0
    for block in page.blocks:
        if block.kind.startswith("h"):
            start, steps = 0, 0
        for sentence in block.text.split(". ") if block.kind == "p" else ():
            if _SEQUENCE.match(sentence) and (start or sentence.lower().startswith("first")):
                start, steps = start or block.line, steps + 1
                if steps == 3:
                    message = "steps are told in prose (first, then, finally); make them a numbered list"
                    yield source.finding(start, "unnumbered-steps", message, pattern="prose", weight=0.4)


def _examples(source: Source, page: Page) -> Iterator[Finding]:
    title = page.title or (page.headings[0].text if page.headings else "")
    name = posixpath.basename(source.path).replace("_", "-")
    named = _TUTORIAL.search(f"{title} {name}") or title.lower().startswith("how to ")
    prose = [block for block in page.blocks if not block.kind.startswith("h")]
    # A page of links only introduces the tutorials that it leads to.
    if named and not page.shows_example() and 2 * len(list(page.links())) < len(prose):
        line = page.headings[0].line if page.headings else 1
        message = "this tutorial shows no command, code or picture; add an example to follow"
        yield source.finding(line, "no-example", message, pattern="tutorial", weight=0.55)
