"""`memloop check`: changes against the rules, for a person, a pre-commit hook or CI. It needs no mirror."""

import os
import re
import shlex
import subprocess
import sys
from typing import Any

import click

from memloop import git, text, wording, workspace
from memloop.cli.common import json_option, named_directory, print_json, say
from memloop.errors import InvalidInput
from memloop.ledger import folder
from memloop.ledger.entry import Entry
from memloop.ledger.folding.fold import fold
from memloop.ledger.syntax import decoding, items
from memloop.match import paths
from memloop.match.commands.patterns import Pattern
from memloop.mirror.scopes import is_fit
from memloop.recall import breaches
from memloop.recall.breaches import Breach
from memloop.redact import redact
from memloop.workspace import FOLDER, Workspace
from memloop.write import answers

Lessons = dict[str, Entry]  # by key


@click.command()
@click.option("--base", metavar="REF", help="Check all since the merge base with REF, and list the changed lessons.")
@click.option("--staged", is_flag=True, help="Check only what is staged.")
@json_option
def check_command(base: str | None, staged: bool, as_json: bool) -> None:
    """Check uncommitted changes for protected files and avoided texts. Exits 1 on a breach.

    With --base, a rule counts as the branch has it and as the base had it.

    \b
    Example:
      memloop check --base origin/main
    """
    start = named_directory() or os.getcwd()
    if not (top := workspace.repository_root(start)):
        raise InvalidInput(f"{start} is in no git repository, so it has no changes to check")
    # A branch may have deleted the whole folder.
    place = workspace.require(start) if base is None else workspace.find(start) or Workspace(top)
    root = place.checkout
    since = _merge_base(root, base) if base is not None else _commit(root, "HEAD") or breaches.empty_tree(root)
    ledgers = {name: decoding.read(place.path(name)) for name in folder.sources(place) if name != folder.PENDING}
    now, before = _folded(ledgers), _folded(_ledgers_at(root, since)) if base else {}
    rules = [entry for entry in (*now.values(), *before.values()) if is_fit(entry)]
    found = _breaches(root, rules, since, staged)
    if not base and (merging := _commit(root, "MERGE_HEAD")):  # What the other side has is not this commit's work.
        found = {name: breach for name, breach in _breaches(root, rules, merging, staged).items() if name in found}
    changed = _changed_lessons(before, _folded(_not_ignored(root, ledgers)), root) if base else []
    if as_json:
        shapes = [{"path": one.path, "line": redact(one.line), "entry": one.entry.as_json()} for one in found.values()]
        print_json({"breaches": shapes, "lessons": [one | {"entry": one["entry"].as_json()} for one in changed]})
    else:
        lines = [line for one in changed for line in _lesson_lines(one)]
        lines += [_breach_line(one, now.get(one.entry.key) is one.entry) for one in found.values()]
        say("\n".join(text.inert_lines(redact(line)) for line in lines + ([] if found else ["No rule is broken."])))
    if found:
        sys.exit(1)


def _commit(root: str, ref: str) -> str:
    return (git.run(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}") or "").strip()


def _merge_base(root: str, ref: str) -> str:
    """The commit at which HEAD left `ref`, or an error that says what to fetch."""
    if refusal := git.refusal(root):
        raise InvalidInput(refusal)
    if not ref or ref.startswith("-"):
        raise InvalidInput(f"--base takes a branch or a commit, such as origin/main, not {ref!r}")
    if tip := _commit(root, ref):
        if found := git.run(root, "merge-base", tip, "HEAD"):
            return found.strip()
        # Where a shallow history ends, its commits still name their parents.
        if f"\nparent {tip}\n" in (git.run(root, "log", "--max-parents=0", "--pretty=raw", "HEAD", "--") or ""):
            return tip
    shallow = git.run(root, "rev-parse", "--is-shallow-repository") == "true\n"
    remotes = (git.run(root, "remote") or "").split()
    fault = f"{ref} and HEAD have no commit in common here" if tip else f"this clone has no {ref}"
    if not remotes or (tip and not shallow):
        raise InvalidInput(f"{fault}; give --base the branch that this one was made from")
    name = re.split(r"[~^]", ref.removeprefix("refs/remotes/"))[0]
    remote, _, branch = name.partition("/")
    if remote in remotes:
        wanted = f"{branch}:refs/remotes/{name}"
    else:
        remote = "origin" if "origin" in remotes else remotes[0]
        wanted = name if tip or re.fullmatch("HEAD|[0-9a-f]{40,64}", name) else f"{name}:{name}"
    words = ["git", "fetch", *(["--unshallow"] if shallow else []), remote, wanted]
    raise InvalidInput(f"{fault}; run `{shlex.join(words)}`")


def _ledgers_at(root: str, commit: str) -> dict[str, str]:
    """The text of each file of lessons in a commit, by its name from `.learnings/`."""
    ledgers = {}
    for row in filter(None, (git.run(root, "ls-tree", "-r", "-z", commit, "--", f"{FOLDER}/") or "").split("\0")):
        mode, _, blob, path = row.split(maxsplit=3)
        name = path.removeprefix(f"{FOLDER}/")
        if mode.startswith("100") and folder.kind_of(name) and name != folder.PENDING:
            # As bytes, since a ledger need not be UTF-8.
            command, offline = ["git", "-C", root, "cat-file", "blob", blob], os.environ | {"GIT_ALLOW_PROTOCOL": ""}
            shown = subprocess.run(command, capture_output=True, env=offline)
            if shown.returncode:
                raise InvalidInput(f"this clone lacks the old {path}; `git diff --stat {commit}` fetches it")
            ledgers[name] = text.recoded(decoding.decode(shown.stdout))
    return ledgers


def _not_ignored(root: str, ledgers: dict[str, str]) -> dict[str, str]:
    listed = (git.run(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", FOLDER) or "").split("\0")
    return {name: source for name, source in ledgers.items() if f"{FOLDER}/{name}" in listed}


def _folded(ledgers: dict[str, str]) -> Lessons:
    found = [item for name in sorted(ledgers) for _, item in items.read_all(name, ledgers[name])]
    return {record.key: record.entry for record in fold(found, promote_at=sys.maxsize)}


def _breaches(root: str, rules: list[Entry], since: str, staged: bool) -> dict[tuple[str, str, str], Breach]:
    """The breaches since a commit, by path, line and lesson. Of two versions of a lesson, the first has them."""
    changes = breaches.in_git(
        root, ["--cached", since] if staged else [since], untracked=() if staged else breaches.NEW
    )
    found = {(one.path, one.line, one.entry.key): one for one in reversed(breaches.find(rules, changes))}
    return dict(sorted(found.items()))


def _breach_line(breach: Breach, is_current: bool) -> str:
    did = f"adds `{text.clip(text.inert(redact(breach.line[:2000])), 120)}`" if breach.line else "is protected"
    weakened = "" if is_current else "\n  This branch removes or weakens that rule. Merge that change by itself first."
    return f"{text.inert(breach.path)}: {did}\n  {wording.lesson(breach.entry, 60)}{weakened}"


def _changed_lessons(before: Lessons, after: Lessons, root: str) -> list[dict[str, Any]]:
    """What became of each lesson in which more than its counts differ, and what it stops and stopped."""
    found = []
    for key in before | after:
        old, new = before.get(key), after.get(key)
        was, now = (entry.as_json() if entry else {} for entry in (old, new))
        fields = sorted(name for name in (was | now).keys() - {"count", "prevented"} if was.get(name) != now.get(name))
        if old and new:
            change = "retires" if old.active and not new.active else "changes"
        else:
            change, fields = "adds" if new else "removes", []
        if fields or not (old and new):
            shape = {"change": change, "entry": new or old, "fields": fields}
            found.append(shape | {"stops": _effects(new, root), "stopped": _effects(old, root)})
    return sorted(found, key=lambda one: not (one["stops"] or one["stopped"]))


def _effects(entry: Entry | None, root: str) -> list[str]:
    if not (entry and is_fit(entry)):
        return []
    idle = [one for one in entry.avoid if Pattern(one).stops_everything()]
    idle += [one for one in entry.protect if one not in paths.without_catch_alls(entry.protect)]
    found = answers.stops(entry, root) + [f"`{one}` would stop everything, so it does not act." for one in idle]
    return found + [f"Proposes {variable}." for variable in entry.env]


def _lesson_lines(changed: dict[str, Any]) -> list[str]:
    fields = f" [{', '.join(changed['fields'])}]" if changed["change"] == "changes" else ""
    lines = [f"{changed['change'].capitalize()} {wording.lesson(changed['entry'], 60)}{fields}"]
    lines += [f"  {text.inert(one)}" for one in changed["stops"]]
    return lines + [f"  Before: {text.inert(one)}" for one in changed["stopped"] if one not in changed["stops"]]
