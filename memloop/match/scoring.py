"""How well a text answers a query, and how alike two texts are, each on one scale for logs of any size."""

from __future__ import annotations

import math
from collections import Counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from memloop.match.query import Query
    from memloop.match.shell import Command

# Fitted by scripts/fit_weights.py: a bias for each kind of query, then the weight of each signal.
KEYWORDS = {"task": -4.29, "command": -3.64, "error": -5.37, "evidence": 4.0}
SEMANTIC = {"task": -3.94, "command": -4.04, "error": -5.46, "evidence": 3.51, "cosine": 3.11}

# BM25's saturation and length correction. The usual length is fixed, so that no other entry moves a score.
_SATURATION, _LENGTH_SHARE, _USUAL_LENGTH = 3.0, 0.7, 50
_IN_EXTRA = 0.7  # occurrences that a term counts for when only a detail or another wording has it
SYNONYM = 0.6
_PAIR = 0.3
_MISMATCH = 0.35  # what is left of the evidence when the command or the error is plainly another one


class Document:
    """A text as it is indexed: its terms in order, further terms, and the commands that it names.

    A command is a line of program, subcommand and flags, with tabs between. The subject's starts with `!`.
    """

    def __init__(self, terms: str, extra: str = "", commands: str = "") -> None:
        self.text = f" {terms} {extra} "
        self.commands = commands
        self.counts: dict[str, float] = dict.fromkeys(extra.split(), _IN_EXTRA)
        self.counts.update(Counter(terms.split()))
        # Counted in characters, since an unspaced script has many short terms for few words.
        length = (len(terms) + 0.3 * len(extra)) / 6.5
        self._damping = _SATURATION * (1 - _LENGTH_SHARE + _LENGTH_SHARE * length / _USUAL_LENGTH)

    def weight(self, term: str) -> float:
        count = self.counts[term]
        return count * (_SATURATION + 1) / (count + self._damping)


def evidence(query: Query, document: Document, rarity: Mapping[str, float]) -> float:
    """BM25 with synonyms and adjacent terms. One rare term in an entry of usual length gives about 1."""
    held, total = document.counts, 0.0
    for term, weight in query.weights.items():
        if term in held:
            total += weight * rarity[term] * document.weight(term)
        elif term in query.synonyms and (others := held.keys() & query.synonyms[term]):
            best = max(min(rarity[term], rarity[other]) * document.weight(other) for other in others)
            total += SYNONYM * weight * best
    for first, second in query.pairs:
        if first in held and second in held and f" {first} {second} " in document.text:
            total += _PAIR * min(query.weights[term] * rarity[term] for term in (first, second))
    if any(term not in held for name in query.names for term in name[-1:]):
        total *= _name_agreement(query, document)
    return total * _command_agreement(query, document) if query.commands else total


def _name_agreement(query: Query, document: Document) -> float:
    """An error that quotes other names may be the same mistake, but that takes more to show."""
    return 1.0 if any(name[-1] in document.counts for name in query.names) else 0.75


def _command_agreement(query: Query, document: Document) -> float:
    """More than 1 when the entry names this very command, and less when it names its program for another."""
    factors = [
        _agreement(command, line, query.routine)
        for command in query.commands
        for line in document.commands.splitlines()
        if line.lstrip("!").startswith(f"{command.program}\t")
    ]
    return max(factors, default=_MISMATCH if query.routine else 1.0)


def _agreement(command: Command, line: str, routine: bool) -> float:
    from memloop.match.programs import INTERPRETERS

    _, subcommand, flags = line.split("\t")
    ours, theirs = set(flag_names(command)), set(flags.split())
    if subcommand and command.subcommand and subcommand != command.subcommand:
        return 1.0 if command.program in INTERPRETERS or ours & theirs else _MISMATCH
    if routine and not (line.startswith("!") and subcommand == command.subcommand and theirs <= ours):
        return _MISMATCH
    if theirs and not ours & theirs and not subcommand and command.subcommand and line.startswith("!"):
        return 1.0 if command.program in INTERPRETERS else _MISMATCH
    return 1.1 + 0.2 * bool(subcommand and command.subcommand) + 0.2 * bool(ours & theirs)


def flag_names(command: Command) -> list[str]:
    """A command's flags and variables, without their values."""
    names = [flag.partition("=")[0] for flag in command.flags] + list(command.assignments)
    return [name for name in names if name.isprintable() and " " not in name]


def signals(kind: str, evidence: float, cosine: float | None = None) -> dict[str, float]:
    """The inputs of the logistic model, named like its weights."""
    found = {kind: 1.0, "evidence": math.log1p(evidence)}
    return found if cosine is None else found | {"cosine": cosine}


def match(kind: str, evidence: float, cosine: float | None = None) -> float:
    """From 0 to 1. At 0.5 a lesson is worth showing unasked."""
    weights = KEYWORDS if cosine is None else SEMANTIC
    logit = sum(weights[name] * value for name, value in signals(kind, evidence, cosine).items())
    return 1 / (1 + math.exp(-logit))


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
    shared = len(first.counts.keys() & second.counts.keys())
    return shared / (len(first.counts) + len(second.counts) - shared) if shared else 0.0
