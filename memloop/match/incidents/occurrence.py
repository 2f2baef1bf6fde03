"""Whether a failure that has just happened is, beyond doubt, the one that an entry tells of."""

from __future__ import annotations

from memloop.match.commands import shell
from memloop.match.commands.programs import INTERPRETERS
from memloop.match.incidents import errors
from memloop.match.incidents.incident import PATH, stable_words
from memloop.match.query import quoted_names
from memloop.match.words import vocabulary

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_LONGEST = 6000


class Failure:
    """A command and the output with which it failed."""

    def __init__(self, command: str, output: str) -> None:
        failures = errors.failure_lines(output)
        self.commands = shell.parse(command)
        self.lines = [_run(line) for line in failures]
        self.output = _run(" ".join(failures)) + _run(" ".join(errors.telling_lines(output)[-15:]))
        self.names = [_run(name) for line in failures for name in quoted_names(line)]

    def is_told_by(self, subject: str, what: str, context: str = "", wordings: Sequence[Sequence[str]] = ()) -> bool:
        """Whether an entry, in its own words or those of a recent repeat, tells of this failure."""
        return any(self._matches(text[0], text[1], context) for text in ((subject, what), *wordings[-5:]))

    def _matches(self, subject: str, what: str, context: str) -> bool:
        """Whether a text has this command, and quotes this output or is quoted by it, names included."""
        told = _run(what[:_LONGEST])
        everything = told + _run(context[:_LONGEST])
        if not all(name in everything for name in self.names):
            return False
        quoted = [line for line in self.lines if line in everything and len(line.split()) > 2]
        quoted += [told] if told in self.output else []
        named = [command for command in shell.commands_in(subject) if command.evident or command.arguments]
        if named and not any(_same(ours, theirs) for ours in self.commands for theirs in named):
            return False
        # Under a title instead of a command, the words alone have to single the failure out.
        return any(_is_specific(run.split(), 4 if named else 7) for run in quoted)


def _run(text: str) -> str:
    """The stable words of `text`, spaced so that `in` finds only whole words."""
    return f" {' '.join(word for word in stable_words(text) if word != PATH)} "


def _same(ours: shell.Command, theirs: shell.Command) -> bool:
    same_job = ours.subcommand == theirs.subcommand or ours.program in INTERPRETERS
    return ours.program == theirs.program and same_job


def _is_specific(run: list[str], enough: int) -> bool:
    """Whether these words say more than "it failed": a rare one counts as four."""
    return sum(4 if len(word) > 3 and not vocabulary.is_common(word) else 1 for word in run) >= enough
