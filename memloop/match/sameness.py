"""Whether two lessons are one incident, or say the opposite."""

from __future__ import annotations

from memloop.match.incident import PATH, stable_words

Lesson = tuple[str, str, str]  # subject, what, action

_NEGATIONS = frozenset({"not", "no", "never", "dont", "avoid", "cannot", "without"})


def fingerprint(subject: str, what: str, action: str = "") -> str:
    """A text that is equal for two wordings of one incident with one fix."""
    fields = (stable_words(subject), stable_words(what), stable_words(action, advice=True))
    return "|".join("".join(word for word in field if word != PATH) for field in fields)


def same(first: Lesson, second: Lesson) -> bool:
    return fingerprint(*first) == fingerprint(*second)


def opposite(first: Lesson, second: Lesson) -> bool:
    ours, theirs = (set(stable_words(" ".join(lesson))) for lesson in (first, second))
    return bool(ours & _NEGATIONS) != bool(theirs & _NEGATIONS) and len(ours ^ theirs) <= 3
