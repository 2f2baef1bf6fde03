"""The entries whose error a command's output holds."""

from memloop.ledger.entry import Entry
from memloop.match.incidents.occurrence import Output
from memloop.match.words import tokens
from memloop.mirror.mirror import Mirror

_CANDIDATES = 8  # for the lines that read like a failure, and as many for all the lines
_MOST_TERMS = 300
_MOST_WORDINGS = 5


def telling(mirror: Mirror, output: Output) -> list[tuple[Entry, int]]:
    """The trusted errors that tell of `output`, in their own words or a recent repeat's, each with how surely."""
    index, without = mirror.index, mirror.hidden(external=True)
    numbers: list[int] = []
    for text in dict.fromkeys("\n".join(lines) for lines in (output.failures, output.lines)):
        numbers += index.nearest(dict.fromkeys(tokens.search_terms(text)[:_MOST_TERMS], 1.0), _CANDIDATES, without)
    found = []
    for entry in mirror.load(dict.fromkeys(numbers)).values():
        if entry.kind == "error" and (sureness := _sureness(entry, output)):
            found.append((entry, sureness))
    return found


def _sureness(entry: Entry, output: Output) -> int:
    wordings = [entry.texts, *entry.wordings[-_MOST_WORDINGS:]]
    # Most candidates share a word or two by chance, and their command is not worth parsing.
    near = [(subject, what) for subject, what, _ in wordings if output.may_tell(what)]
    if not near:
        return 0
    from memloop.match.commands.traps import failing_commands

    return max(output.tells(what, failing_commands(subject, entry.context)) for subject, what in near)
