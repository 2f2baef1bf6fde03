"""Write references/commands.md from the real help. A test fails when the page is stale."""

from pathlib import Path

import click

from memloop.cli.main import memloop

PAGE = Path(__file__).parent.parent / "references" / "commands.md"
OPENING = """\
# Commands

Generated from the real help by `python scripts/write_commands.py`.

Exit 0 is success (no hits is success), 1 a failure, 2 wrong usage. Commands use the nearest `.learnings/` \
at or above the working directory, up to the repository's root. \
[python-and-json.md](python-and-json.md) has the `--json` shapes.

For completion of commands and ids, add one line to your shell's profile:

```sh
eval "$(_MEMLOOP_COMPLETE=bash_source memloop)"    # bash 4.4 or later; zsh_source for zsh
_MEMLOOP_COMPLETE=fish_source memloop | source     # fish
```
"""


def contexts(command=memloop, parent=None, name="memloop"):
    """A context for the command and for each below it."""
    context = click.Context(command, parent, name, terminal_width=80, **command.context_settings)
    yield context
    for below in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from contexts(command.get_command(context, below), context, below)


def page():
    def title(context):
        return f"{title(context.parent)} {context.info_name}" if context.parent else context.info_name

    return OPENING + "".join(f"\n## {title(one)}\n\n```text\n{one.get_help()}\n```\n" for one in contexts())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
