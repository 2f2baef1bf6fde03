"""`memloop recall`."""

import os

import click

from memloop import workspace
from memloop.cli import common
from memloop.cli.plain import daily
from memloop.learnings import Learnings
from memloop.match.query import KINDS


@click.command(cls=common.TakesDashes)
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
    daily.recall(common.named_directory() or os.getcwd(), words, as_json, kind=kind, top_k=top_k, strict=strict)
