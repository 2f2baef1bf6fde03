"""What in a file of lessons is no advice: examples of the mistake, and what its author has withdrawn."""

import re

from memloop.ledger.entry import Entry
from memloop.ledger.syntax import labels
from memloop.ledger.syntax.outline import is_filler
from memloop.transfer.sections import Section, TextBlock, plain_line

# What captions an example of the mistake, and one of the cure, in prose or in a comment.
_BAD_WORDS = (
    r"(?i:bad|wrong|incorrect|broken|don.?t|do not|what not to|never|avoid|before|old|anti-?pattern|instead of|错误)"
)
_BAD = f"(?:[❌✗✘🚫⛔👎].*|{_BAD_WORDS})"
_GOOD_WORDS = r"(?i:good|right|correct|fixed|do|better|prefer(?:red)?|after|new|instead|正确)"
_GOOD = f"(?:[✅✓✔👍].*|{_GOOD_WORDS})"
_CAPTION_END = r"(?i:(?: (?:examples?|code|way|usage|pattern|approach|do|this))*)[*_]*\s*(?:[-–—:：(,!].*|\W*)$"
_BAD_CAPTION = rf"(?:^\W*?|[.:*] +[*_]*){_BAD}{_CAPTION_END}"
_CAPTION_HEADING = r"(?im)^#{2,6} (\W*(?:bad|wrong|incorrect|good|right|correct|before|after)(?: \w+)?):?(?=\s*\n```)"
_EXAMPLE = (
    r"\W*(?:\w+(?: \w+)?[*_]*(?: \(.*\))?[:：][*_]*)?\s*(?:`[^`]*`\W*)?"  # a caption, alone or with only its code
)
_BAD_SPAN = rf"(?:- )?(?<!\w)(?:[❌✗✘] ?{_BAD_WORDS}?:?|{_BAD_WORDS}:) ?`[^`]*`[\s.,;]*"
_CODE = (  # a fence, closed or not, or indented lines after a colon
    r"(?m)^[ \t]*(?:[-*+] )?(`{3,}+|~{3,}+)[^`~\n]*\n(?P<fenced>(?s:.*?))(?:^[ \t]*\1[`~]*[ \t]*$|\Z)|"
    r"(?:(?<=:\n)|(?<=:\*\*\n))\n* {4}(?!\s*(?:[-*+] |\d+[.)] |```|~~~)).*(?:\n+ {4}.*)*"
)
_COMMENT_OR_DIFF = r"(?:^|\s)(?://|#|\{?/\*|<!--)|(?:\n|;|  ) *-- |[❌✗✘🚫⛔👎]|\A\W+diff|(?m:^\s*-(?s:.*)^\s*\+)"
_CODE_APART = "[code in detail]"
_STRUCK = r"(?<!~)~~[^~\s](?s:.*?)~~|<(del|s|strike)>(?s:.*?)</\1>"
_OUT = "(?:superseded|deprecated|archived|retired)"
# Only as a status or a bare tag, since a lesson may well say that an API is deprecated, or superseded by another.
_WITHDRAWN = (
    rf"(?im)^[^\w\n]*status\W+{_OUT}|\A[\W\d]*\[{_OUT}\]|^[>*_ ]*superseded by\b"
    r"|[(\[]superseded(?:[)\]]|\W+(?:on )?\d)|^#+(?:.*[-–—:])? \W*superseded\W*$"
)


def is_withdrawn(text: str, line: str) -> bool:
    """Whether a lesson's `text` is marked as superseded, or strikes through any of what its `line` would say."""
    prose, line = (re.sub(f"{_CODE}|`[^`\n]*`", "code", one) for one in (text, line))
    return bool(re.search(_WITHDRAWN, prose) or (re.search(_STRUCK, prose) and re.search(f"~~|{_STRUCK}", line)))


def has_code_apart(text: str, entry: Entry) -> bool:
    """Whether a lesson's `text` has code that its entry lacks."""
    said = " ".join(entry.texts)
    lines = [one for found in re.finditer(_CODE, text) for one in (found["fenced"] or found[0]).split("\n")]
    lacks = any(plain_line(one).removeprefix("- ") not in said for one in lines)
    return lacks or _CODE_APART in said or bool(re.search(_BAD_SPAN, text))


def without_doubtful_code(text: str) -> str:
    """`text` with a pointer to the detail file in place of any code that might be an example of the mistake.

    Code stays only if it is the one block outside the problem's description, has no comment, stands right under
    a label or a lesson's first line, and no note or warning follows it. Short captions go with their code.
    """
    blocks = list(re.finditer(_CODE, text))
    above = [text[: found.start()].rstrip().rpartition("\n")[2] for found in blocks]
    is_alone = sum(labels.announces(one) not in ("summary", "error", "command", "details") for one in above) < 2
    for found, caption in reversed(list(zip(blocks, above, strict=True))):
        before, after = text[: found.start()].rstrip(), text[found.end() :]
        below = next((one for one in after.split("\n") if not is_filler(one)), "")
        is_announced = labels.announces(caption) or "\n" not in before
        is_marked = re.search(_COMMENT_OR_DIFF, found[0]) or re.search(_BAD_CAPTION, caption)
        role = labels.announces(below)
        has_verdict = role in ("fix", "notes") or (not role and re.search(rf"(?<!\w){_BAD}(?!\w)", below))
        if is_marked or has_verdict or not (is_alone and is_announced):
            if not is_announced and len(caption.split()) < 4 and re.search(r"[:：]\W*$", caption):
                before = before.removesuffix(caption).rstrip()
            text = before + ("" if below == _CODE_APART else f"\n{_CODE_APART}") + after
    return text


def is_example(section: Section) -> bool:
    """Whether a section has nothing but code, or is titled as the wrong or the right way."""
    only_code = {block.shape for block in section.blocks} == {"code"} and not section.children
    return only_code or bool(re.fullmatch(rf"\W*(?:{_BAD_WORDS}|{_GOOD_WORDS})\W*", section.heading.text))


def is_caption(block: TextBlock) -> bool:
    """Whether a block only says that an example is good or bad, as `Bad:` does, or has the example beside that."""
    return bool(re.match(f"[*_]*(?:{_BAD}|{_GOOD})", block.opening) and re.fullmatch(_EXAMPLE, block.opening))


def is_struck_bullet(block: TextBlock) -> bool:
    return block.shape == "bullet" and bool(re.match(_STRUCK, block.opening.lstrip("*_")))


def heads_bad_column(title: str) -> bool:
    return bool(re.match(_BAD + _CAPTION_END, title))


def with_plain_captions(source: str) -> str:
    """`source` with a caption in place of each heading that only says whether the code below it is good."""
    return re.sub(_CAPTION_HEADING, r"\1:", source)


def without_bad_spans(fix: str) -> str:
    return re.sub(_BAD_SPAN, "", fix)
