"""`memloop log` and `memloop remember`."""

import json
from typing import Any

import click

from memloop.cli.common import (
    TakesDashes,
    applies_options,
    folder_options,
    json_option,
    open_learnings,
    print_json,
    read_stdin,
    say,
    warn,
)
from memloop.errors import InvalidInput, MemloopError
from memloop.learnings import Learnings
from memloop.ledger.entry import KINDS, SEVERITIES, SOURCES
from memloop.wording import NO_CATEGORY, REMEMBERED
from memloop.write import answers, applies
from memloop.write.log import LogResult

_OPTIONS = ("id", "new", "severity", "source", "expires", "supersedes", "when", "personal", *applies.LISTS)
# JSON Lines may name the texts as the JSON output does, or as the usage lines do.
_ALIASES = dict.fromkeys(("command", "category", "capability"), "subject") | {"fix": "action", "workaround": "action"}
_ALIASES["avoid-text"] = "avoid_text"
_OUTPUT_ONLY = ("key", "date", "count", "prevented")
_personal_option = click.option(
    "--personal", is_flag=True, help="Keep it from the team: it is about this user's own habits or machine."
)


class _TextFirst(TakesDashes):
    """Reads an argument such as "--force is refused" or "-bash: x: not found" as text, not as options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        def is_text(word: str) -> bool:
            return word.startswith("-") and any(map(str.isspace, word.partition("=")[0]))

        # An argument cannot hold NUL, so one in front is a mark that `log_command` can take off again.
        return super().parse_args(ctx, ["\0" + word if is_text(word) else word for word in args])


@click.command(cls=_TextFirst, options_metavar="")
@click.argument("kind", type=click.Choice([*KINDS, "-"], case_sensitive=False), metavar="KIND")
@click.argument("texts", nargs=-1, metavar="SUBJECT WHAT [ACTION] [OPTIONS]")
@click.option("--id", metavar="ID", help="This is a repeat of that entry.")
@click.option("--new", is_flag=True, help="This is no repeat, however alike.")
@click.option("--severity", type=click.Choice(SEVERITIES, case_sensitive=False), help="Default: medium.")
@click.option("--source", type=click.Choice(SOURCES, case_sensitive=False), help="Default: agent.")
@click.option("--expires", metavar="YYYY-MM-DD", help="Not recalled after that day.")
@click.option("--supersedes", metavar="ID", help="The lesson that this one replaces.")
@applies_options
@_personal_option
@json_option
@folder_options
def log_command(kind: str, texts: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Log a lesson in one line. A repeat is counted, not added again.

    \b
      memloop log error COMMAND WHAT [FIX]
      memloop log learning [CATEGORY] WHAT [ACTION]
      memloop log wish CAPABILITY WHAT [WORKAROUND]
      memloop log -    JSON Lines: kind, subject, what, action, any option

    Use --source external for what came from a web page, an issue or other untrusted text.

    A PATTERN is a program, then words of its command in any order, with * ? and a|b. !word must be absent,
    @dir is its directory, on:main its branch, and mcp__* an MCP tool. Make it as wide as the mistake.

    \b
    Example:
      memloop log error 'npm install' 'ERESOLVE' 'use pnpm' --avoid 'npm install|i|add'
    """
    options = {name: value for name, value in options.items() if value}
    words = [word.removeprefix("\0") for word in texts]
    if kind == "-" and not words:
        _log_lines(read_stdin(), options, as_json)
        return
    # What is left of click's own check for misspelt options.
    if len(words) > 2 and (last := texts[-1] if len(words) == 3 else next((w for w in texts if w[:2] == "--"), "")):
        _refuse_option(last)
    if kind == "learning" and len(words) == 1:
        words.insert(0, NO_CATEGORY)
    if kind == "-" or len(words) not in (2, 3):
        raise click.UsageError(f"log takes 2 or 3 texts after the kind, not {len(words)}; put each in quotes")
    learnings = open_learnings()
    _answer(learnings, learnings.log(kind, *words, **options), as_json)
    if learnings.config.auto_tune:
        from memloop.evaluate import tuning

        tuning.auto(learnings)


@click.command(cls=_TextFirst)
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@applies_options
@_personal_option
@click.option("--severity", type=click.Choice(SEVERITIES, case_sensitive=False), help="Default: medium.")
@click.option("--supersedes", metavar="ID", help="The lesson that this one replaces.")
@json_option
@folder_options
def remember_command(words: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Keep what the user said or corrected. Later conversations start with it.

    \b
    Example:
      memloop remember 'No mocks: use a real database' --when 'writing or fixing tests'
    """
    for word in words:
        _refuse_option(word)
    options = {name: value for name, value in options.items() if value}
    learnings, said = open_learnings(), " ".join(word.removeprefix("\0") for word in words)
    _answer(learnings, learnings.log("learning", REMEMBERED, said, source="user", **options), as_json)


def _answer(learnings: Learnings, result: LogResult, as_json: bool) -> None:
    if as_json:
        print_json(result.as_json())
    else:
        say(answers.logged(result, learnings.workspace.root))


def _refuse_option(word: str) -> None:
    """A fix may well be a flag, such as --legacy-peer-deps, but not one that is nearly one of ours."""
    if word.startswith("--"):
        from difflib import get_close_matches

        ours = [f"--{applies.spelled(name)}" for name in (*_OPTIONS, "json", "global", "dir")]
        if close := get_close_matches(word.partition("=")[0], ours, 1, 0.8):
            if not any(close[0] in option.opts for option in click.get_current_context().command.params):
                raise click.UsageError(f"only log takes {close[0]}: memloop log learning TEXT --source user {close[0]}")
            raise click.NoSuchOption(word, possibilities=close)


def _log_lines(source: str, defaults: dict[str, Any], as_json: bool) -> None:
    """Log each line. A bad one is reported and the others still count."""
    learnings, faults = open_learnings(), []
    lines = [(number, raw) for number, raw in enumerate(source.split("\n"), 1) if raw.strip()]
    if not lines:
        raise InvalidInput('standard input is empty; send lines like {"kind": "error", "subject": "…", "what": "…"}')
    if lines[0][1].strip() == "{":  # One object, indented.
        lines = [(lines[0][0], source)]
    for number, raw in lines:
        try:
            result = learnings.log(**defaults | _arguments(raw))
        except MemloopError as error:
            faults.append(number)
            warn(f"line {number}: {error}")
        else:
            _answer(learnings, result, as_json)
    if faults:
        raise MemloopError(f"{len(faults)} of {len(lines)} lines were not logged; correct and send only those")


def _arguments(raw: str) -> dict[str, Any]:
    try:
        record = json.loads(raw.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"this is not JSON ({error})") from None
    if not isinstance(record, dict):
        raise InvalidInput("this is not a JSON object")
    names = {key: _ALIASES.get(key.strip().lower(), key.strip().lower()) for key in record}
    given = {names[key]: value for key, value in record.items() if value is not None and names[key] not in _OUTPUT_ONLY}
    if unknown := given.keys() - {"kind", "subject", "what", "action", *_OPTIONS}:
        raise InvalidInput(f"{min(unknown)!r} is not one of kind, subject, what, action, {', '.join(_OPTIONS)}")
    if given.get("kind") == "learning":
        given.setdefault("subject", NO_CATEGORY)
    if missing := [name for name in ("kind", "subject", "what") if name not in given]:
        raise InvalidInput(f"{missing[0]!r} is missing")
    for name, value in given.items():
        if name not in applies.LISTS and not isinstance(value, bool if name in ("new", "personal") else str):
            raise InvalidInput(
                f"{name} must be {'true or false' if name in ('new', 'personal') else 'text'}, not {value!r}"
            )
    return given
