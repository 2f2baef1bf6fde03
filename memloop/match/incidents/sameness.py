"""Whether two lessons are one incident with one fix, and whether they seem to say the opposite."""

import re
from functools import lru_cache

from memloop.match.incidents.incident import NAMING, PATH, is_path, is_source, literal_words, stable_words
from memloop.match.words import tokens, vocabulary
from memloop.text import names

Texts = tuple[str, str, str]  # subject, what, action

# A category says how a lesson was learnt, not what it is about.
CATEGORIES = names("correction knowledge pattern gotcha optimization best_practice knowledge_gap insight")
_NEGATIONS = names("not no never dont doesnt isnt shouldnt mustnt wont cant cannot avoid without stop")
# What stands before one of these is preferred to what follows it, or comes first.
_PIVOTS = names("not never instead over rather before after then")
_CHINESE_NEGATIONS = ("不", "别", "勿", "禁止", "避免", "无需")
_CONTRARIES = (
    "before after", "enable disable", "add remove", "allow deny", "allow forbid", "true false", "on off",
    "include exclude", "increase decrease", "upgrade downgrade", "sync async", "first last", "keep delete",
    "required optional", "public private", "absolute relative", "tabs spaces", "min max", "pin unpin",
)  # fmt: skip
_LONGEST = 20_000  # characters compared word by word; longer texts must be equal


def fingerprint(subject: str, what: str, action: str = "") -> str:
    """A text that is equal for two wordings of one incident with one fix."""
    fields = _words(_command(_topic(subject))), _words(what), _words(action, advice=True)
    return "|".join(map(_joined, fields))


def _topic(subject: str) -> str:
    return "" if subject.strip().lower() in CATEGORIES else subject


def _command(subject: str) -> str:
    """`subject` with the path of its program cut to the name, which must not be set aside as a path."""
    program, _, arguments = subject.strip().lower().partition(" ")
    if is_path(program) and not is_source(program):
        return program.replace("\\", "/").rpartition("/")[2] + " " + arguments
    return subject


@lru_cache(maxsize=4096)
def _words(text: str, *, advice: bool = False) -> list[str]:
    return stable_words(text, advice=advice) if len(text) <= _LONGEST else [text]


def _joined(field: list[str]) -> str:
    """Words without spaces, so that `pre-commit` is `precommit`. Numbers stay apart."""
    return "".join([f"{word}," if word[-1].isdigit() else word for word in field if word != PATH])


def same(first: Texts, second: Texts, *, error: bool) -> bool:
    """Whether they differ only in case, punctuation or a typo. One without a fix is the same as one that has it.

    The command and output of an `error` may also differ in paths, positions, times and hashes.
    """
    if _only_flag_case_differs(" ".join(first), " ".join(second)):
        return False
    if not (_same_failure(first, second) if error else _same_lesson(first, second)):
        return False
    if not first[2].strip() or not second[2].strip() or _same_statement(first[2], second[2]):
        return True
    return error and _same_statement(_general_fix(first), _general_fix(second))


def _same_failure(first: Texts, second: Texts) -> bool:
    commands = [_words(_command(_topic(subject))) for subject in (first[0], second[0])]
    outputs = _words(first[1]), _words(second[1])
    if not _joined(outputs[0]):
        return first[1].strip() == second[1].strip() and commands[0] == commands[1]
    return _same_field(commands[0], commands[1], first[0], second[0]) and _same_field(*outputs, first[1], second[1])


def _same_lesson(first: Texts, second: Texts) -> bool:
    if not _letters(first[1]) and first[1].strip() != second[1].strip():
        return False
    return _same_statement(_topic(first[0]), _topic(second[0])) and _same_statement(first[1], second[1])


def _same_statement(ours: str, theirs: str) -> bool:
    """Whether two texts have the same words, paths and numbers."""
    if max(len(ours), len(theirs)) > _LONGEST:
        return ours == theirs
    return _paths(ours) == _paths(theirs) and _same_field(literal_words(ours), literal_words(theirs), ours, theirs)


def _paths(text: str) -> list[str]:
    """The words with a slash in them, whole: `../lib` is not `./lib`."""
    chunks = text.casefold().replace("\\", "/").split()
    return [chunk.lstrip("\"'`([").rstrip("\"'`)],;:.!?/").removeprefix("./") for chunk in chunks if "/" in chunk]


def _same_field(ours: list[str], theirs: list[str], our_text: str, their_text: str) -> bool:
    if _joined(ours) == _joined(theirs):
        return True
    if _letters(our_text) == _letters(their_text) and _bare(our_text) == _bare(their_text):
        return True
    ours, theirs = ([word for word in field if word != PATH] for field in (ours, theirs))
    if len(ours) != len(theirs):
        return False
    differing = [at for at, word in enumerate(ours) if word != theirs[at]]
    return len(differing) <= 1 + len(ours) // 20 and all(
        _is_typo(ours[at], theirs[at], named=_is_name(ours, at, our_text) or _is_name(theirs, at, their_text))
        for at in differing
    )


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _bare(text: str) -> list[str]:
    """Runs of letters and of numbers: equal for texts that differ in case and punctuation alone."""
    kept = re.findall(r"(?<= )-\d|\d+(?:\.\d+)*|[<>=!]==?|[<>+#]|[^\W\d_]+", tokens.fold(text).casefold())
    return _joined(kept).split(",")


def _only_flag_case_differs(ours: str, theirs: str) -> bool:
    """`git branch -d` is not `git branch -D`."""
    if ours == theirs or ours.lower() != theirs.lower():
        return False
    return all(
        word == other or word.lstrip("`")[:1] == "-" for word, other in zip(ours.split(), theirs.split(), strict=True)
    )


def _general_fix(error: Texts) -> str:
    """An error's fix without the paths, hashes and times that it repeats from the command or the output."""
    subject, what, action = error
    incident = f"{subject} {what}"[:_LONGEST]
    chunks = action[:_LONGEST].split()[:200]
    own = [chunk for chunk in chunks if stable_words(chunk) in ([PATH], []) and chunk.strip("`'\",.;") in incident]
    return " ".join(chunk for chunk in action.split() if chunk not in own)


def _is_name(field: list[str], at: int, text: str) -> bool:
    """Whether a word is quoted, part of an identifier or installed: one letter then makes another thing."""
    if at and field[at - 1] in NAMING | {"add", "use"}:
        return True
    word, text = field[at], text.lower()
    return any(mark + word in text for mark in "'\"`_@/.-") or any(word + mark in text for mark in "'\"`_(")


def _is_typo(first: str, second: str, *, named: bool) -> bool:
    """Whether two words are one slip of the keyboard apart, and not two real words or names."""
    shorter, longer = sorted((first, second), key=len)
    if len(longer) < 4 or not (first + second).isascii() or not (first + second).isalpha():
        return False
    slip = _slip(shorter, longer)
    if not slip or {first, second} & _NEGATIONS:
        return False
    if len(shorter) > 12 and any(word.endswith(("error", "exception")) for word in (first, second)):
        return True
    if slip == "double" and len(shorter) > 4 and not named:
        return True
    known = [word for word in (first, second) if vocabulary.is_word(word)]
    if len(known) == 2 and tokens.stem(first) != tokens.stem(second):
        return False
    # Names that differ by a letter mostly do so at an end: react and preact, http and https.
    same_start = first[0] == second[0]
    if not known:
        return not named and slip != "change" and len(longer) >= 6 and same_start and first[-1] == second[-1]
    if slip == "swap" or (len(known) == 1 and len(longer) >= 10):
        return True
    if named and "named" not in known:
        return False
    if slip == "change" and len(longer) < 7:
        return same_start and len(longer) > 4 and vocabulary.is_common(known[0])
    return len(longer) >= 7 or (same_start and longer[:-1] != shorter)


def _slip(shorter: str, longer: str) -> str:
    """How one edit turns one word into the other: a swap, a change, a double or a gap. Empty if none does."""
    at = next((at for at, letter in enumerate(shorter) if letter != longer[at]), len(shorter))
    if len(shorter) < len(longer):
        gap = "double" if longer[at] == longer[at - 1 : at] else "gap"
        return gap if shorter[at:] == longer[at + 1 :] else ""
    if shorter[at + 1 :] == longer[at + 1 :]:
        return "change"
    swapped = shorter[at : at + 2] == longer[at : at + 2][::-1] and shorter[at + 2 :] == longer[at + 2 :]
    return "swap" if swapped else ""


def opposite(first: Texts, second: Texts, *, error: bool) -> bool:
    """Whether two lessons are worded alike but for a negation, an order, a number or a contrary word."""
    words = _words if error else literal_words
    if _contradict(words(first[1][:_LONGEST]), words(second[1][:_LONGEST])):
        return True
    return _contradict(_words(first[2][:_LONGEST], advice=True), _words(second[2][:_LONGEST], advice=True))


def stance(fix: str) -> tuple[set[str], set[str]]:
    """The terms of what a fix recommends, and of what it warns of: the rest of a clause after a negation."""
    advised: list[str] = []
    warned_of: list[str] = []
    for clause in re.split(r"[,;，；。]|\. ", fix[:_LONGEST]):
        words = literal_words(clause)
        turns = (at for at, word in enumerate(words) if _negated([word]) or word in ("instead", "rather"))
        turn = next(turns, len(words))
        advised += words[:turn]
        warned_of += words[turn:]
    return _claim(advised), _claim(warned_of)


def _contradict(ours: list[str], theirs: list[str]) -> bool:
    if ours == theirs:
        return False
    our_terms, their_terms = (_claim(field) for field in (ours, theirs))
    if not our_terms or len(our_terms & their_terms) < 0.6 * max(len(our_terms), len(their_terms)):
        return False
    only_ours, only_theirs = set(ours) - set(theirs), set(theirs) - set(ours)
    # Two accounts of one failure often differ in a "not", so it counts only if little else differs.
    nearly_equal = len(our_terms ^ their_terms) <= (1 if "".join(ours).isascii() else 6)
    if nearly_equal and _negated(ours) != _negated(theirs):
        return True
    leading = _leading(ours), _leading(theirs)
    if our_terms == their_terms and all(leading) and leading[0] != leading[1]:
        return True
    if only_ours and only_theirs and all(word.lstrip("v")[:1].isdigit() for word in only_ours | only_theirs):
        return True
    return any(
        (one in only_ours and other in only_theirs) or (other in only_ours and one in only_theirs)
        for one, other in map(str.split, _CONTRARIES)
    )


def _claim(field: list[str]) -> set[str]:
    """The terms of a sentence without those that turn it round."""
    turning = {*_NEGATIONS, *_PIVOTS, "always", *" ".join(_CONTRARIES).split()}
    return set(tokens.search_terms(" ".join(word for word in field if word not in turning and not word[0].isdigit())))


def _leading(field: list[str]) -> set[str]:
    """The terms before the word that sets one thing against another, if there are such words."""
    at = next((at for at, word in enumerate(field) if word in _PIVOTS), 0)
    return _claim(field[:at])


def _negated(field: list[str]) -> bool:
    text = "".join(field)
    return not _NEGATIONS.isdisjoint(field) or any(negation in text for negation in _CHINESE_NEGATIONS)
