"""How well a text answers a query, and how alike two texts are, each on one scale for logs of any size."""

from __future__ import annotations

import math
from collections import Counter
from functools import cached_property

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from memloop.match.query import Query

# Fitted by scripts/bench/fit_weights.py: a bias for each kind of query, and the weight of the evidence.
WEIGHTS = {
    "keywords": {"task": -4.34, "command": -2.36, "error": -4.66, "evidence": 4.08},
    "semantic": {"task": -4.96, "command": -5.75, "error": -6.5, "evidence": 3.65},
}
_COSINE = 5.0  # the evidence that the same meaning is worth, in shared rare terms

# BM25's saturation and length correction. The usual length is fixed, so that no other entry moves a score.
_SATURATION, _LENGTH_SHARE, _USUAL_LENGTH = 3.0, 0.7, 50
_SHORTEST = 25  # terms; a word in a one-line entry says little more than it does in a short paragraph
_IN_EXTRA = 0.7  # occurrences that a term counts for when only a detail or another wording has it
# A lesson's `when` was written to be matched by tasks: its terms count for more occurrences, and the text's for fewer.
_IN_CUE, _BESIDE_CUE = 1.5, 0.5
# "Adding tests" is everyday prose, yet a cue means it, and the more so the fewer words it has.
_CUE_RARITY, _SHORT_CUE = 0.65, 5
SYNONYM = 0.6
# What is left of the evidence when the command is plainly another one, and when the error quotes other names.
MISMATCH, _OTHER_NAME = 0.2, 0.45


class Document:
    """A text as it is indexed: its terms, further terms, and the terms of its cue.

    A search has it count `only` the terms that it will ask about, which takes a third of the time.
    """

    def __init__(self, terms: str, extra: str = "", cue: str = "", only: set[str] | None = None) -> None:
        self.text, self._extra = terms, extra
        self.cue = set(cue.split())
        self.least_rarity = _CUE_RARITY * math.sqrt(_SHORT_CUE / max(len(self.cue), _SHORT_CUE))  # of a term of the cue
        wanted = None if only is None else only.__contains__
        self.counts: dict[str, float] = dict.fromkeys(filter(wanted, extra.split()), _IN_EXTRA)
        self.counts.update(Counter(filter(wanted, terms.split())))
        # Counted in characters, since an unspaced script has many short terms for few words.
        length = max((len(terms) + 0.3 * len(extra)) / 6.5, _SHORTEST)
        self._damping = _SATURATION * (1 - _LENGTH_SHARE + _LENGTH_SHARE * length / _USUAL_LENGTH)

    @cached_property
    def terms(self) -> set[str]:
        """All its terms, counted or not."""
        return {*self.text.split(), *self._extra.split()}

    def holds(self, term: str) -> bool:
        return term in self.counts or term in self.cue

    def weight(self, term: str, kind: str) -> float:
        """What a term's occurrences count for in a query of this kind: about 1 for one."""
        count = self.counts.get(term, 0.0)
        if self.cue and kind == "task":
            count = _BESIDE_CUE * count + (_IN_CUE if term in self.cue else 0.0)
        elif term in self.cue:
            count = max(count, _IN_EXTRA)
        return count * (_SATURATION + 1) / (count + self._damping)


def evidence(query: Query, document: Document, rarity: Mapping[str, float]) -> float:
    """BM25 with synonyms. One rare term in an entry of usual length gives about 1."""
    kind, total = query.kind, 0.0
    for term, weight in query.weights.items():
        if document.holds(term):
            cued = kind == "task" and term in document.cue and term.isascii()
            total += weight * max(rarity[term], document.least_rarity if cued else 0.0) * document.weight(term, kind)
        elif others := list(filter(document.holds, query.synonyms.get(term, ()))):
            total += weight * max(worth(term, other, rarity) * document.weight(other, kind) for other in others)
    return total * _OTHER_NAME if query.names and not any(map(document.holds, query.names)) else total


def worth(term: str, synonym: str, rarity: Mapping[str, float]) -> float:
    """What a synonym counts for in place of `term`. A Chinese one is a whole word, not half of one."""
    return SYNONYM * min(rarity[word] * (1 if word.isascii() else 2) for word in (term, synonym))


def signals(kind: str, evidence: float, cosine: float | None) -> tuple[str, dict[str, float]]:
    """Which of the `WEIGHTS` apply, and their inputs."""
    total = max(0.0, evidence + _COSINE * (cosine or 0.0))
    return "keywords" if cosine is None else "semantic", {kind: 1.0, "evidence": math.log1p(total)}


def match(kind: str, evidence: float, cosine: float | None = None) -> float:
    """From 0 to 1. At 0.5 a lesson is worth showing unasked."""
    mode, inputs = signals(kind, evidence, cosine)
    return 1 / (1 + math.exp(-sum(WEIGHTS[mode][name] * value for name, value in inputs.items())))


def likeness(first: Document, second: Document, rarity: Mapping[str, float]) -> float:
    """The cosine of two texts' terms, each weighted by the root of its count times its rarity."""
    shared = sum(
        rarity[term] * math.sqrt(count * second.counts[term])
        for term, count in first.counts.items()
        if term in second.counts
    )
    sizes = [sum(rarity[term] * count for term, count in text.counts.items()) for text in (first, second)]
    return shared / math.sqrt(sizes[0] * sizes[1]) if shared else 0.0


def overlap(first: Document, second: Document) -> float:
    """The share of their terms that two texts have in common."""
    shared = len(first.terms & second.terms)
    return shared / (len(first.terms) + len(second.terms) - shared) if shared else 0.0
