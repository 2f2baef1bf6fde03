"""`memloop recall`."""

import os

import click

from memloop import workspace
from memloop.cli import common
from memloop.learnings import Learnings, for_recall
from memloop.match.query import KINDS
from memloop.recall import staleness
from memloop.recall.answer import answer


# A query is often a command, so its flags are words of the query, and -h is not ours.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("query", nargs=-1, required=True)
@click.option("--kind", type=click.Choice(KINDS), help="Default: worked out from the query.")
@click.option("--top-k", type=click.IntRange(min=1), metavar="N", help="The most hits to show. Default: 3.")
@click.option("--strict", is_flag=True, help="Only what a hook would show unasked.")
@common.json_option
@common.folder_options
def recall_command(query: tuple[str, ...], kind: str | None, top_k: int | None, strict: bool, as_json: bool) -> None:
    """Find the lessons for a task, a command, an error or a file. `-` reads standard input.

    \b
    Example:
      memloop recall "add a dependency"
      memloop recall src/api/client.ts
      make 2>&1 | memloop recall -
    """
    words = common.read_stdin(ends_only=True) if query == ("-",) else " ".join(query)
    if common.wants_global():
        Learnings.init(workspace.user_folder())
    with for_recall(common.named_directory() or os.getcwd()) as learnings:
        common.warn_of_unknown_settings(learnings)
        words = _from_root(words, learnings.workspace.root)
        hits = learnings.recall(words, kind, top_k, strict)
    if as_json:
        stale = staleness.reasons(learnings.workspace, [hit.entry for hit in hits])
        marks = [{"stale": stale[hit.entry.key]} if hit.entry.key in stale else {} for hit in hits]
        common.print_json([hit.as_json() | mark for hit, mark in zip(hits, marks, strict=True)])
    else:
        common.say(answer(learnings.workspace, words, hits))


def _from_root(words: str, root: str) -> str:
    """A query that is the path of a file below the root, as a path from there. Any other stays as it is."""
    if not os.path.isfile(words) or os.path.realpath(os.curdir) == root:
        return words
    path = os.path.realpath(words)
    return os.path.relpath(path, root) if path.startswith(root + os.sep) else words
