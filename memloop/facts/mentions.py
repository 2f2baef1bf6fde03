"""Which facts a prompt is about. A hook shows these unasked, so a doubtful mention counts as none."""

import re

from memloop.facts.fact_file import FactFile
from memloop.facts.format import USER, Fact, fold, timeline
from memloop.text import both_ends

MOST = 5
_LONGEST_PROMPT = 2000  # characters; pasted logs lie in the middle
_LONGEST_NAME = 8  # words
_MOST_LINES = 500  # that are followed up, for each kind of mention
_FIRST_PERSON = {"i", "me", "my", "mine", "user", "我"}


def about(paths: list[str], prompt: str) -> list[Fact]:
    """The current facts in those files whose subject, or else whose object, the prompt names."""
    prompt = both_ends(prompt, _LONGEST_PROMPT)
    words = _words(prompt)
    phrases = {
        " ".join(words[start : start + length]) for start in range(len(words)) for length in range(1, _LONGEST_NAME + 1)
    }
    ranked = {}
    for file in map(FactFile, paths):
        records = file.latest_records("subject", phrases.union(USER), _MOST_LINES)
        records += file.latest_records("object", phrases, _MOST_LINES)
        for fact in timeline([record for record in records if record.applies("")]):
            if not fact.valid_to and fact.source != "external" and (rank := _rank(fact, prompt, phrases, words)):
                ranked[fold(str(fact))] = rank, fact
    newest_first = reversed(ranked.values())
    return [fact for _, fact in sorted(newest_first, key=lambda pair: -pair[0])[:MOST]]


def _words(name: str) -> list[str]:
    """The words of a name. Chinese and Japanese have no spaces, so there each character is one."""
    if name.isascii():
        return re.findall("[a-z0-9]+", name.lower())
    return re.findall(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+", fold(name))


def _rank(fact: Fact, prompt: str, phrases: set[str], words: list[str]) -> int:
    """How surely the prompt is about a fact; 0 if it is not."""
    subject, object = " ".join(_words(fact.subject)), " ".join(_words(fact.object))
    if fold(fact.subject) in USER:
        # "Fix the user table" is not about the user; "what am I allergic to" is.
        named = "User" in prompt.replace("'", " ").split() or (
            not _FIRST_PERSON.isdisjoint(words) and _names_relation(fact, words)
        )
    else:
        named = len(subject) > 1 and subject in phrases
    pointed_at = object in phrases and _is_a_name(fact.object)
    if not (named or pointed_at):
        return 0
    rank = 2 if named else 0
    return rank + int(pointed_at) + int(_names_relation(fact, words))


def _names_relation(fact: Fact, words: list[str]) -> bool:
    if not fact.relation.isascii():
        return fact.relation in "".join(words)
    stems = tuple(word.removesuffix("s")[:5] for word in _words(fact.relation) if len(word) > 3)
    return any(word.startswith(stems) for word in words)


def _is_a_name(value: str) -> bool:
    """Whether a value picks out one thing, as `port-5433` and `Penicillin` do and `main` or `true` do not."""
    if not value.isascii():
        return len(value) > 1
    return len(value) > 3 and (not value.isalpha() or not value.islower()) and value.lower() not in ("true", "false")
