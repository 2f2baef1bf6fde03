"""The lessons in a Markdown file, however its author laid them out.

A section is one lesson if labels (Problem, Rule) or prose stand under its heading. Any other section is a topic,
whose bullets, table rows and paragraphs with a bold lead are a lesson each. `multiline` finds a lesson's parts.
What only points to another file, or tells of the file's upkeep, is marked as doubtful.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from memloop.ledger.entry import SEVERITIES, Entry
from memloop.ledger.syntax import items, labels, line, multiline
from memloop.transfer import sections, unsound
from memloop.transfer.sections import Section, TextBlock, plain_line

_ABOUT_THE_FILE = (
    r"(?i)\W*(?:(?:entry |lesson |log )?(?:templates?|formats?)|(?:table of )?contents|index|purpose|about|usage|"
    r"examples?(?: entry)?|legend|categories|\w+ (?:definitions|levels)|"
    r"references|see also|(?:pruned|archived?|removed|retired)(?: (?:lessons|entries|notes|on \S+))?|"
    r"(?:pruning|maintenance|change) ?(?:log|notes?)|(?:curation|maintenance) (?:rules|guidelines)|"
    r"how to (?:use|add|log|write|maintain)(?: (?:this|an?|new|entries|lessons)\b.*)?|模板|格式|目录)\W*(?:\(.*\))?$"
)
_GOTCHAS = r"(?i)gotcha|pitfall|footgun|\btraps\b|lessons|learnings|mistakes|known (?:issues|quirks)|踩坑|教训|陷阱"
_NO_LESSON = r"(?i)\[[ x]\] |\W*(?:none|n/a|tbd|no(?:ne| \w+) yet)\W*$|[*_]*\([^)]*\)[*_]*$"
_LEGEND = r"\W*\w+\W*[:：]\W*\w+(?: \| \w+){2,}\s*$"
_DOCUMENT = r"\[[^\]]*\]\((?:[^):]*\.mdc?(?:#[^)]*)?|[^):]*/|#[^)]*)\)|\[\[[\w -]+\]\]|(?<![\w./@~-])[\w./@~-]+\.mdc?\b"
# A link or a file's name (NUL): before its description, after a short title, or as where to look.
_POINTER = (
    r"(?i)\W*\0\W*?(?:[-–—] |[:|(]|$)|[^.\0]{0,60}[-–—:→|(]\W*\0\W*(?:$|[-–—|] )|\W*(?:see|read|refer to) [^.]{0,30}\0"
)
_UPKEEP = (
    r"(?i)[\W_]*(?:last )?(?:pruned\b|(?:reviewed|archived|consolidated)\W*(?:on )?\d)|"
    r".{0,200}\bentries\b.{0,60}\b(?:were|been) (?:pruned|archived|consolidated)\b|"
    r"(?=.{0,200}\b(?:pruned|archived|consolidated|(?:re)?moved|trimmed|dropped|deleted|merged)\b)"
    r".{0,200}\b(?:lessons|learnings|this (?:file|list|log)|(?:\d+|old(?:er)?|stale|obsolete) entries)\b(?![/.]\w)"
)
_NUMBER = r"(?i)^(?:(?:lesson|rule|pattern|gotcha)? ?#?\d{1,3}(?:[.:)：]| [-–—])|lesson ?[:：])\s+"
_BRACKETED_DATE = rf"\s*[(\[]{labels.DATE}[)\]]|^{labels.DATE}\s*[-–—:：|]"
_BOLD_LABEL = r"(?m)^(?:[-*] )?\*\*([^*:：\n]{2,30})(?:[:：]\*\*|\*\*[:：])"
_BLANK = r"(?<![\w\]])\[[^\W\d][^\][\d]+\](?![(\[])"  # as in a template's `Rule: [what to do]`
_CAPTION = r"([_*])[^_*\s][^_*]*\1\s*"  # a line in italics, which says what belongs under a heading
_SAMPLE = r"\W+(?:markdown|md)\n|\W+\n#+ .*YYYY"
_ADVICE = ("fix", "lesson")
_COLUMNS_APART = ("date", "source", "severity", "status", "category", "other", "#", "id")
_LIST = 5  # So many bullets are a list of lessons, and the prose above them only introduces it.
_TITLE_WORDS = 5  # A shorter title over bullets names a topic; a longer one states a lesson.


@dataclass
class FoundLesson:
    """A lesson, and all the text that it was read from."""

    entry: Entry
    text: str
    doubtful: bool = False


@dataclass(frozen=True)
class _Inherited:
    """What a lesson inherits from the headings above it."""

    topic: str = ""
    date: str = ""
    withdrawn: bool = False


def doubtful(text: str) -> FoundLesson:
    """A piece that is left out, and named."""
    return FoundLesson(Entry("learning", "", text, ""), text, doubtful=True)


def lessons(source: str, *, only_gotchas: bool = False) -> list[FoundLesson]:
    """The lessons of a document. With `only_gotchas`, just those under a heading such as Gotchas or Pitfalls."""
    document = sections.parse(unsound.with_plain_captions(source))
    _drop_index_rows(document)
    parts = list(_gotchas(document)) if only_gotchas else [document]
    notes = [note for part in parts for note in _take_upkeep(part)]
    found = [lesson for part in parts for lesson in (_in_gotchas(part) if only_gotchas else _in_document(part))]
    # On a page that is mostly pointers, whatever else names a file or is mere prose belongs to that index.
    is_index = 2 * sum(lesson.doubtful for lesson in found) > len(found)
    for lesson in found if is_index else ():
        is_plain_bullet = re.match(sections.BULLET, lesson.text) and not re.search(_DOCUMENT, lesson.text)
        lesson.doubtful |= not (is_plain_bullet or lesson.entry.action)
    return found + notes


def _in_document(document: Section) -> list[FoundLesson]:
    tops = [child for child in document.children if child.heading.level == 1] or document.children
    title = document.children[0] if len(tops) == 1 and tops[0] is document.children[0] else None
    if not title or title.heading.id or title.heading.date or title.heading.level > 1 or _tells_one_story(title):
        return list(_in_topic(document, _Inherited(), is_top=True))
    return list(_in_topic(title, _Inherited(), is_top=True)) or _paragraphs(title)


def whole(source: str) -> FoundLesson:
    """A document that is one lesson."""
    document = sections.parse(source)
    titled = len(document.children) == 1 and document.children[0].heading.level == 1 and not document.blocks
    return _of_section(document.children[0] if titled else document, _Inherited())


def rules(source: str) -> list[str]:
    """The text of each rule in a note that has several: numbered, each with its own `Why`, or in a list."""
    blocks = []
    for section in sections.parse(source).walk():
        own = section.blocks
        if (own or _role(section)) and (title := section.heading.text.rstrip(":.")):  # It becomes a bold lead.
            lines = own.pop(0).lines if own and own[0].shape == "paragraph" and not own[0].label else []
            blocks.append(TextBlock("paragraph", [f"**{title}{':' if _role(section) else '.'}**", *lines]))
        blocks += own
    whys = [at for at, block in enumerate(blocks) if block.label and block.label[0] == "details"]
    head = blocks[: next((at for at, block in enumerate(blocks) if block.label), None)]
    plain = [at for at, block in enumerate(blocks) if block.shape == "paragraph" and not block.label]
    bold = [at for at, block in enumerate(blocks) if block.opening.startswith("**") and not block.label]
    choices = (
        [
            at
            for at, block in enumerate(blocks)
            if re.match(r"(?i)\*\*(?:rule )?\d\b|\d\. \*\*|rule \d", block.lines[0])
        ],
        [at for at, block in enumerate(blocks) if block.label and block.label[1] == "rule"],
        [0, *(at for a, b in pairwise(whys) for at in [one for one in bold + plain if a < one < b][:1])],
        [at for at in bold if at < len(head) and not blocks[at].opening.rstrip("*").endswith(":")],
        list(range(len(head))) if all(block.lines[0].startswith(("- ", "* ")) for block in head) else [],
        [0, *(at for at in plain if at and re.match(r"\W*(?:Also|Second|Separately)\b", blocks[at].opening))],
    )
    # Text above the first rule may only announce the rules. Anything else is the rule, and they are its steps.
    first = int(bool(head and re.match(r"(?i)\W*(?:two|three|four|five|several|\d) ", head[0].opening)))
    starts = next((found for found in choices if found[1:] and found[0] <= first), None)
    if not starts:
        return [source]
    for at in starts:
        opening = plain_line(_on_one_line(blocks[at].lines).replace("\0", ""))
        blocks[at].lines = [re.sub(r"(?i)^(?:rule ?\d*|\d)\s*[-–—.:)]\s+", "", opening)]
    return ["\n\n".join("\n".join(block.lines) for block in blocks[a:b]) for a, b in pairwise([*starts, len(blocks)])]


def loose_paragraphs(rule: str) -> list[str]:
    """The later paragraphs of a rule that nothing announces. Only their meaning tells whether they are other rules."""
    return [
        "\n".join(block.lines)
        for section in sections.parse(rule).walk()
        for before, block in pairwise(section.blocks)
        if block.shape == "paragraph" and not (block.label or re.match(_BOLD_LABEL, block.opening))
        if before.shape != "code" and not re.search(r"[:：][*_\s]*$", before.lines[-1])
    ]


def _take_upkeep(part: Section) -> Iterator[FoundLesson]:
    """Remove the notes on what was pruned, which would pass for lessons or for the end of one."""
    for section in part.walk():
        for block in list(section.blocks):
            said = " ".join([block.opening, *block.lines[1:]])
            may_close = block.shape == "paragraph" or (block.shape == "bullet" and block is section.blocks[-1])
            if may_close and (not block.label or block.label[0] == "notes") and re.match(_UPKEEP, said):
                section.blocks.remove(block)
                section.lines = [one for one in section.lines if one not in block.lines]
                yield doubtful(said)


def _drop_index_rows(document: Section) -> None:
    """Remove the table rows that start with the id of a section, since they only sum it up."""
    ids = {found[0] for one in document.walk() if (found := re.search(r"^\W*\b[A-Z][\w-]*\d\b", one.heading.text))}
    for section in document.walk() if ids else ():
        rows = [block for block in section.blocks if block.shape == "row"]
        if any(row.opening.split("|")[1].strip(" *`") in ids for row in rows):
            section.blocks = [block for block in section.blocks if block.shape != "row"]


def _gotchas(section: Section) -> Iterator[Section]:
    if "memloop" in section.heading.text:
        return
    if re.search(_GOTCHAS, section.heading.text):
        yield section
    else:
        for child in section.children:
            yield from _gotchas(child)


def _in_gotchas(section: Section) -> list[FoundLesson]:
    """The lessons that a section lists. If it lists none, it may tell one in prose."""
    listed = list(_in_topic(section, _Inherited(section.heading.text)))
    points_elsewhere = re.search(_DOCUMENT, " ".join(section.lines))
    if listed or points_elsewhere or not _is_lesson(section, among_lessons=False):
        return listed
    return [_of_section(section, _Inherited())]


def _in_topic(section: Section, place: _Inherited, is_top: bool = False) -> Iterator[FoundLesson]:
    """The lessons of a section that is not one itself."""
    if unsound.is_withdrawn(f"# {section.heading.text}", section.heading.text):
        place = replace(place, withdrawn=True)
    children = [child for child in section.children if not _is_about_the_file(child)]
    if not (is_top and section.children and _is_preface(section.blocks)):
        yield from _of_blocks(section.blocks, place)
    labelled = sum(map(_is_labelled, children))
    # Labels in a language that we lack still show, since one section after another has the same ones.
    recurring = Counter(name for child in children for name in set(_bold_labels(child)))
    for child in children:
        heading = child.heading
        date = heading.date or labels.date_in(heading.text) or place.date
        here = _Inherited(_title(heading) or place.topic, date, place.withdrawn)
        shared = [name for name in _bold_labels(child) if recurring[name] > 1]
        is_form = (len(shared) == len(set(shared)) > 1 or _is_filled_form(child)) and not child.children
        if listed := _with_own_fixes(child):
            yield from _in_topic(Section(heading, blocks=listed), here)
        elif is_form or _is_lesson(child, among_lessons=2 * labelled > len(children) - bool(heading.date)):
            yield _of_section(child, here)
        else:
            yield from _in_topic(child, here)


def _is_preface(blocks: list[TextBlock]) -> bool:
    """Whether what stands above the sections of a file is a sample of its format, or a few words about it."""
    if any(re.match(r"(?i)\W*(format|template)", block.opening) for block in blocks):
        return True
    is_prose = all(block.shape == "paragraph" and not labels.date_in(block.opening[:20]) for block in blocks)
    advises = any(block.label and block.label[0] in _ADVICE for block in blocks)
    return is_prose and not advises and sum(block.has_lead for block in blocks) < 3


def _with_own_fixes(section: Section) -> list[TextBlock]:
    """The bullets of one story that are each a lesson, with a bold lead and a fix below it. None, or several."""
    if not _is_labelled(section):
        return []
    bullets = [block for part in section.walk() for block in part.blocks if block.shape == "bullet" and block.has_lead]
    whole = [block for block in bullets if _split_advice(_on_one_line(block.lines))[1]]
    return bullets if len(whole) > 1 and 2 * len(whole) > len(bullets) else []


def _bold_labels(section: Section) -> list[str]:
    """The few bold words before a colon that start a section's own lines."""
    return re.findall(_BOLD_LABEL, "\n".join(section.lines))


def _is_filled_form(section: Section) -> bool:
    """Whether a section is prose under several labels, all different and each on a line of its own."""
    names = [block.lines[0].strip() for block in section.blocks if block.shape == "paragraph" and block.lines[1:]]
    names = [name for name in names if re.fullmatch(_BOLD_LABEL, name)]
    return len(names) == len(set(names)) > 2


def _is_about_the_file(section: Section) -> bool:
    """Whether a section tells how to write the file, lists plans, or is a form that is yet to be filled in."""
    heading = section.heading
    if heading.placeholder or heading.announces_plans or re.match(_ABOUT_THE_FILE, heading.text):
        return True
    if heading.date or heading.id or section.children:
        return False
    code = [block.lines for block in section.blocks if block.shape == "code"]
    shows_an_entry = any(re.match(_SAMPLE, "\n".join(lines)) for lines in code)
    only_shows = sum(block.shape != "code" for block in section.blocks) <= len(code)
    if shows_an_entry and only_shows and len(heading.title.split()) < _TITLE_WORDS:
        return True
    texts = [re.sub("`.*?`", "code", " ".join(block.lines)) for block in section.blocks if block.shape != "code"]
    blanks = sum(bool(re.search(rf"[:：]\W*{_BLANK}|^\W*{_BLANK}\W*$", text)) for text in texts)
    return blanks > 0 and 2 * blanks >= len(texts)


def _role(section: Section) -> str:
    return labels.role(section.heading.text, further=True)


def _tells_one_story(section: Section) -> bool:
    """Whether the labelled paragraphs and headings right below a section name one problem, and advice."""
    roles = [block.label[0] for block in section.blocks if block.label and block.shape == "paragraph"]
    roles += map(_role, section.children)
    return roles.count("summary") == 1 and not set(roles).isdisjoint(_ADVICE) and not _runs(section.blocks)[1:]


def _is_labelled(section: Section) -> bool:
    """Whether labels show a section to be one lesson, and not a list of which a few items have one."""
    if list(map(_role, section.children)).count("summary") == 1 and _role(section.children[0]) == "summary":
        return True
    if any(_is_labelled(child) and not _role(child) for child in section.children) and not _tells_one_story(section):
        return False
    marked = [block for block in section.blocks if block.label and block.label[0] in (*labels.TEXT_ROLES, "details")]
    bullets = [block for block in section.blocks if block.shape == "bullet"]
    by_bullets = 2 * len(marked) >= len(bullets) or (len(bullets) <= 5 and not any(one.has_lead for one in bullets))
    if marked and (by_bullets or any(block.shape == "paragraph" for block in marked)):
        return len(_runs(section.blocks)) == 1
    return any(_role(child) in labels.TEXT_ROLES for child in section.children) and _tells_one_story(section)


def _is_lesson(section: Section, among_lessons: bool) -> bool:
    heading, blocks = section.heading, section.blocks
    if heading.id or _is_labelled(section):
        return True
    has_examples = section.children and all(map(unsound.is_example, section.children))
    if has_examples and blocks and blocks[0].shape == "paragraph":
        return True
    if section.children:
        titled = bool(heading.date and heading.title)
        return titled and sum(bool(_role(child)) for child in section.children) * 2 >= len(section.children)
    prose = [block for block in blocks if block.shape != "code" and not re.fullmatch(_CAPTION, " ".join(block.lines))]
    leads = sum(block.has_lead for block in prose)
    if not prose or _runs(blocks)[1:] or prose[0].shape == "row" or re.match(_NO_LESSON, prose[0].opening):
        return False
    if any(map(unsound.is_struck_bullet, prose)):
        return False  # What can be struck out alone stands alone.
    if prose[0].shape == "paragraph" and not prose[0].has_lead:
        if sum(block.lines[0][0] in "-*+" for block in prose if block.shape == "bullet") >= _LIST and not among_lessons:
            return False
        has_steps = any(block.lines[0].startswith("1.") for block in prose)
        return leads < 2 or has_steps or among_lessons or len(" ".join(prose[0].lines)) > 200
    states_it = len(re.findall(r"\S*\w\S*", re.sub(r"\(.*?\)", "", _title(heading)))) >= _TITLE_WORDS
    if leads:  # A few bold words among plain bullets are emphasis.
        return states_it and 2 * leads <= len(prose) <= 2 * _LIST
    is_entry = bool((among_lessons and heading.date and heading.title) or re.match(r"(?i)lesson ?\d", heading.text))
    return states_it or is_entry


def _runs(blocks: list[TextBlock]) -> list[list[TextBlock]]:
    """Blocks in runs, each of which starts where the first label comes again: Mistake, Rule, Mistake, Rule."""
    named = [block.label for block in blocks if block.label]
    runs: list[list[TextBlock]] = [[]]
    for block in blocks:
        if named and block.label == named[0] and any(other.label for other in runs[-1]):
            runs.append([])
        runs[-1].append(block)
    return runs


def _of_blocks(blocks: list[TextBlock], place: _Inherited) -> Iterator[FoundLesson]:
    """The lessons in a list of blocks. What follows one, such as its code or its `Fix:`, is part of it."""
    yield from _of_table([block.lines[0] for block in blocks if block.shape == "row"], place)
    groups: list[list[TextBlock]] = []
    for at, block in enumerate(blocks):
        group = groups[-1] if groups else []
        near = blocks[max(at - 1, 0) : at + 2]
        at_code = any(one.shape == "code" or one.opening.startswith("    ") for one in near)
        if group and (unsound.is_caption(block) or (at_code and block.label and block.label[0] == "notes")):
            group.append(block)
        elif _starts_lesson(block, group):
            groups.append([block])
        elif group and block.shape != "row" and (block.label or at_code or group[0].shape == "paragraph"):
            group.append(block)
        elif not at and place.topic and block.shape == "paragraph" and blocks[-1].shape == "bullet":
            yield doubtful(" ".join(block.lines))  # It may only introduce the list, or be a rule of its own.
    for group in groups:
        if not _is_no_lesson(group):
            yield _of_group(group, place)


def _starts_lesson(block: TextBlock, group: list[TextBlock]) -> bool:
    """Whether a block starts a lesson, rather than going on with the `group` before it."""
    after_paragraph = bool(group) and group[0].shape == "paragraph"
    if block.shape == "bullet" and after_paragraph:  # It spells out `**Rule**:`, but not `Updated: May`.
        return block.has_lead or _is_no_lesson(group)
    if block.label and group:
        tells_anew = block.label[0] not in _ADVICE and not (group[0].label or after_paragraph)
        # `- Mistake: … Rule: …` is whole, so it goes on with nothing, and nothing goes on with it.
        if block.shape == "bullet" and any(_split_advice(plain_line(one.opening))[1] for one in (block, group[0])):
            return True
        return tells_anew or any(other.label == block.label for other in group)
    if block.label or block.has_lead or block.shape == "bullet":
        return True
    return block.shape == "paragraph" and bool(line.parse(block.opening))


def _is_no_lesson(group: list[TextBlock]) -> bool:
    """True for a to-do item, a line of a legend, a template's blank and a lone `Updated: DATE`."""
    first = group[0]
    if re.match(f"{_NO_LESSON}|{_LEGEND}", first.opening) or "YYYY-MM" in first.opening[:30]:
        return True
    roles = {block.label[0] if block.label else "summary" for block in group}
    if first.shape == "bullet" and roles & {"notes", "details"}:
        return False
    return roles.isdisjoint(labels.TEXT_ROLES) or bool(re.match(r"(?i)\W*(?:last )?updated\W*\d", first.opening))


def _paragraphs(section: Section) -> list[FoundLesson]:
    """The lessons of a file that has nothing but paragraphs. A single one only says what the file is for."""
    plain = [block for block in section.blocks if block.shape == "paragraph" and block.opening[0] not in ">_*<("]
    return [_of_group([block], _Inherited()) for block in plain] if len(plain) > 2 and not section.children else []


def _title(heading: labels.Heading) -> str:
    return plain_line(re.sub(_NUMBER, "", re.sub(_BRACKETED_DATE, "", heading.title)))


def _of_section(section: Section, place: _Inherited) -> FoundLesson:
    text = "\n".join([f"{'#' * section.heading.level or '#'} {section.heading.text}", *section.body()]).strip()
    kind, told = multiline.kind_in(text) or "learning", unsound.without_doubtful_code(text)
    entry, _ = multiline.parse(told, kind)
    if not entry.action:
        entry, _ = multiline.parse(re.sub(_BOLD_LABEL, _as_advice, told), kind)
    if entry.action or kind == "error":  # The mistake may well be what went wrong.
        entry.what = multiline.parse(text, kind)[0].what if told != text else entry.what
    if entry.what == section.heading.title:  # It has advice but no summary.
        entry.what = " ".join(entry.context.partition("\n\n")[0].split()) or _title(section.heading)
    entry.subject = re.sub("(?i)^category[:：] *", "", _title(section.heading)) or entry.subject
    if marked := re.search(rf"(?i)\s*\[({'|'.join(SEVERITIES)})\]", entry.subject):
        entry.severity, entry.subject = marked[1].lower(), entry.subject.replace(marked[0], "").strip(" :-")
    return _finished(entry, text, place)


def _as_advice(label: re.Match[str]) -> str:
    """A label that we lack, such as `Rules for myself`, cut to its first word if that announces advice."""
    word = label[1].partition(" ")[0].removesuffix("s")
    is_advice = labels.role(word) in _ADVICE and not labels.role(label[1], further=True)
    return label[0].replace(label[1], word) if is_advice else label[0]


def _on_one_line(lines: list[str]) -> str:
    """Lines without their bullets, fences and bold marks, with a NUL between them."""
    bare = [re.sub(rf"^\s*{sections.BULLET}", "", one).strip() for one in lines]
    if bare[1:] and re.fullmatch(r"\*\*.*[\w`]\*\*", bare[0]) and not labels.announces(bare[1]):
        bare[0] += "."  # It is a title, which the next line does not continue.
    return plain_line(" \0 ".join(one for one in bare if not one.startswith(("```", "~~~"))))


def _of_group(group: list[TextBlock], place: _Inherited) -> FoundLesson:
    text = "\n".join(one for block in group for one in block.lines)
    if group[0].opening.count("|") >= 2 and (item := items.read("learnings.md", group[0].opening)):
        entry = Entry(item.kind, *(item.values[name] for name in line.TEXTS))
        entry.date, entry.severity, entry.source = (item.values[name] for name in ("date", "severity", "source"))
        entry.count = item.numbers["count"]
        return _finished(entry, text, place)
    told = unsound.without_doubtful_code(text).split("\n")
    if group[0].label:
        lines = [re.sub(rf"^\s*{sections.BULLET}", "", one).strip() for one in told]
        entry, _ = multiline.parse("\n".join(["# ", *lines]), "learning")
        entry.subject = place.topic
        if not entry.what:  # Only advice, as in `- Rule: …`.
            entry.what, entry.action = entry.action, ""
        if not entry.action:
            entry.what, entry.action = _split_advice(plain_line(entry.what or " ".join(lines)))
        return _finished(entry, text, place)
    said = _on_one_line(told)
    date = re.search(_BRACKETED_DATE, said)
    what, action = _split_advice(said.replace(date[0], "", 1) if date else said)
    entry = Entry("learning", place.topic, what.lstrip(" :-–—"), action)
    entry.date = labels.date_in(date[0]) if date else ""
    return _finished(entry, text, place)


def _split_advice(said: str) -> tuple[str, str]:
    """A text before and after the first label such as `Fix:` that starts a line (NUL) or a sentence."""
    for found in re.finditer(r"(?:[\0.!?;—→] |。)([^\0.:：`—→]{2,24})[:：]", said):
        if labels.role(found[1], further=True) in _ADVICE:
            what, action = said[: found.start() + 1].rstrip(";—→"), said[found.end() :]
            return what.replace("\0", ""), action.replace("\0", "")
    return said.replace("\0", ""), ""


def _of_table(rows: list[str], place: _Inherited) -> Iterator[FoundLesson]:
    """A lesson for each row, whose parts the header names. Failing that, the last cell is what to do."""
    roles: list[str] = []
    rules = {at for at, row in enumerate(rows) if not row.strip("|-: \t")}
    for at, row in enumerate(rows):
        cells = [cell.strip().replace("\\|", "|") for cell in re.findall(r"\|((?:\\\||`[^`]*`|[^|])*)", row)]
        if at + 1 in rules and "-" in rows[at + 1]:
            roles = [labels.role(cell, further=True) or cell.lower() for cell in cells]
        elif at not in rules:
            parts = dict(reversed([*zip(roles, cells, strict=False)]))
            apart = [parts.get(role) for role in _COLUMNS_APART]
            texts = [cell for cell in cells if re.search(r"[^\W\d]", cell) and cell not in apart]
            bad = [cell for role, cell in parts.items() if unsound.heads_bad_column(role)]
            last = [cell for cell in texts if cell not in bad][-1:] if texts[1:] else []
            advice = next((parts[role] for role in _ADVICE if parts.get(role) in texts), "".join(last))
            if texts and "YYYY" not in row and not re.match(_NO_LESSON, texts[0]):
                what = " — ".join(cell for cell in texts if cell != advice)
                if not what:
                    what, advice = advice, ""
                entry = Entry("learning", parts.get("category") or place.topic, what, advice)
                entry.date = labels.date_in(parts.get("date") or cells[0][:12])
                entry.source = "user" if parts.get("source", "").lower().startswith("user") else "agent"
                withdrawn = place.withdrawn or unsound.is_withdrawn(f"status: {parts.get('status')}", "")
                yield _finished(entry, row, replace(place, withdrawn=withdrawn))


def _finished(entry: Entry, text: str, place: _Inherited) -> FoundLesson:
    entry.subject, entry.what, entry.action = map(plain_line, entry.texts)
    entry.action = unsound.without_bad_spans(entry.action)
    entry.date = entry.date or place.date
    entry.retired = place.withdrawn or unsound.is_withdrawn(text, " ".join(entry.texts))
    if entry.source == "agent" and re.search(r"(?i)\buser (?:preference|correction|feedback)", place.topic):
        entry.source = "user"
    cited = re.findall(r"(?im)^[^\w\n]*(?:related )?files?\W*[:：](.*)", text)
    entry.files = re.findall(
        r"(?<![\w/.:-])[\w.*-]+(?:/[\w.*-]+)*\.[A-Za-z]\w*\b(?!/)", " ".join(cited).replace("**", "")
    )
    is_row = text.lstrip().startswith("|")
    said = text if is_row and not entry.action else " — ".join(filter(None, (entry.what, entry.action)))
    pointed = re.sub(_DOCUMENT, "\0", re.sub(r"^\W*(?:\[[^\]]*\]\([^)]*\)|https?://\S+)\W*$", "\0", said))
    return FoundLesson(entry, text, doubtful=(is_row or not entry.action) and bool(re.match(_POINTER, pointed)))
