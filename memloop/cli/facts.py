"""`memloop fact`: add, look up and retract exact facts."""

import os
import shlex
from typing import Any

import click

from memloop import text, workspace
from memloop.cli import common
from memloop.cli.common import print_json, say, warn
from memloop.errors import MemloopError
from memloop.facts import answers, fact_store
from memloop.facts.fact_store import Fact, normalised
from memloop.ledger.entry import SOURCES
from memloop.ledger.folder import FACTS

_source_option = click.option(
    "--source",
    type=click.Choice(SOURCES, case_sensitive=False),
    default="agent",
    help="Who says so (default: agent). What is external is never shown unasked.",
)


@click.group("fact")
def fact_command() -> None:
    """Keep exact facts: a subject, a relation and an object.

    \b
    Example:
      memloop fact add staging-db runs_on port-5433
      memloop fact get staging-db
    """


@fact_command.command()
@click.argument("subject")
@click.argument("relation")
@click.argument("object")
@click.option("--replace", is_flag=True, help="End the relation's earlier values.")
@click.option("--valid-from", metavar="DATE", help="Since when it holds (default: today).")
@_source_option
@click.option("--repo", is_flag=True, help="Keep it in the repo even if it is about the user.")
@common.folder_options
@common.json_option
def add(subject: str, relation: str, object: str, repo: bool, as_json: bool, **options: Any) -> None:
    """Add a fact. One whose subject is User goes to your own folder.

    \b
    Example:
      memloop fact add User lives_in Seattle --replace
    """
    here = _workspace()
    if repo and not here:
        raise MemloopError("there is no .learnings/ here for --repo; run `memloop init` first")
    store = fact_store.FactStore(here.path(FACTS)) if repo and here else fact_store.for_subject(here, subject)
    fact, said = answers.save(store, subject, relation, object, **options)
    return print_json(fact) if as_json else say(said)


@fact_command.command()
@click.argument("subject", required=False)
@click.argument("relation", required=False)
@click.option("--object", metavar="NAME", help="Ask in reverse: what points at this?")
@click.option("--as-of", metavar="DATE", help="What held at the end of that day.")
@click.option("--history", is_flag=True, help="Include facts that have ended or not yet begun.")
@click.option("--depth", type=click.IntRange(1), default=1, metavar="N", help="Follow links N steps.")
@common.folder_options
@common.json_option
def get(subject: str | None, relation: str | None, as_json: bool, **options: Any) -> None:
    """Look facts up, in the repo and in your own folder. Names match whatever their case.

    \b
    Example:
      memloop fact get User lives_in --as-of 2025-06-01
      memloop fact get --object port-5433 --depth 2
    """
    stores = fact_store.stores(_workspace())
    found = fact_store.look_up(stores, subject or None, relation or None, **options)
    for store in stores:
        for path in store.paths:
            _warn_of_damage(path)
    if as_json:
        print_json(found)
    else:
        say("\n".join(_described(fact, options["history"]) for fact in found) or "No facts found.")


@fact_command.command()
@click.argument("subject")
@click.argument("relation")
@click.argument("object", required=False)
@_source_option
@common.folder_options
@common.json_option
def retract(subject: str, relation: str, object: str | None, source: str, as_json: bool) -> None:
    """End one value of a relation, or all of them. The history keeps it.

    \b
    Example:
      memloop fact retract staging-db runs_on port-5433
    """
    stores = fact_store.stores(_workspace())
    if normalised(subject) in fact_store.USER:  # A repo that cannot be written must not block the user's own facts.
        stores = [store for store in stores if os.path.exists(store.path)] or stores
    ended = [fact for store in stores for fact in store.retract_fact(subject, relation, object, source=source)]
    if not ended:
        which = "external fact" if source == "external" else "fact"
        asked = " ".join(filter(None, (subject, relation, object)))
        raise MemloopError(f"no current {which} matches {asked!r}; see `memloop fact get {shlex.quote(subject)}`")
    if as_json:
        print_json(ended)
    else:
        say("\n".join(f"Retracted: {text.inert(str(fact))}" for fact in ended))


def _workspace() -> workspace.Workspace | None:
    if common.wants_global():
        return workspace.Workspace(workspace.user_folder())
    return workspace.find(common.named_directory() or os.getcwd())


def _described(fact: Fact, dated: bool) -> str:
    notes = []
    if dated and fact.valid_from:
        notes.append(f"from {fact.valid_from}")
    if fact.valid_to:
        notes.append(f"to {fact.valid_to}")
    return text.inert(f"{fact}  {' '.join(notes)}").rstrip()


def _warn_of_damage(path: str) -> None:
    if lines := fact_store.FactStore(path).damaged():
        more = f" and {text.plural(len(lines) - 1, 'more line')}" if lines[1:] else ""
        warn(
            f"Skipped {path}:{lines[0]}{more}; a fact is one line of JSON with a subject, a relation, "
            "an object and a valid_from as YYYY-MM-DD"
        )
