"""Printing text that may come from anywhere, without importing click."""

import json
import os
import sys
from typing import Any

from memloop import text


def say(message: str = "", **style: Any) -> None:
    """Print a message. Colour reaches only a terminal, and escapes never do."""
    message = text.inert_lines(message)
    if style and not os.environ.get("NO_COLOR"):
        import click

        click.secho(message, **style)
    else:
        print(message, flush=True)


def warn(message: str) -> None:
    """Print to standard error, where it does not mix with data."""
    if sys.stderr:  # Given None for a closed one, `print` would use standard output.
        print(text.inert_lines(message), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    """Print JSON with readable non-ASCII text, unless some of it would be unsafe on a terminal."""
    readable = json.dumps(value, ensure_ascii=False)
    print(readable if readable.isprintable() else json.dumps(value), flush=True)
